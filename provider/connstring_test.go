package provider

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/olap"
)

var connections = map[string]Config{
	"shop.cub":                      {DataSource: "shop.cub"},
	` C:\Data\a=b.cub ; timeout=5`:  {DataSource: `C:\Data\a=b.cub`, Timeout: 5 * time.Second},
	"ws://ann:s%40cret@host:1/sync": {DataSource: "ws://host:1/sync", User: "ann", Password: "s@cret"},
	"https://host/xmla?a=b":         {DataSource: "https://host/xmla?a=b"},

	"DATASOURCE=a;data_source=b;Timeout=x;Timeout=0x10": {DataSource: "b", Timeout: 16 * time.Second},
	"Provider=MSOLAP;Provider=SQLOLEDB;DSN=a":           {DataSource: "a"},
	`a;Extended Properties="UID=bo;PWD='x;y'"`:          {DataSource: "a", User: "bo", Password: "x;y"},
	"a;Client Cache Size=0;Auto Synch Period=0":         {DataSource: "a", CacheBytes: Unlimited, SyncPeriod: NoSync},
	"a;Client Cache Size=100;Auto Synch Period=40":      {DataSource: "a", CacheBytes: 100 << 10, SyncPeriod: 40 * time.Millisecond},
	"a;Client Cache=off;Execution Location=3":           {DataSource: "a", NoCache: true, OnServer: true},
	"a;Roles= North, South ;Locale Identifier=de-DE":    {DataSource: "a", Roles: []string{"North", "South"}, Language: 1031},
	"a;Default Isolation Mode=1;Connect Timeout=1.5s":   {DataSource: "a", Isolated: true, ConnectTimeout: 1500 * time.Millisecond},
	"a;UseExistingFile=T;Max Cells=9":                   {DataSource: "a", UseExistingFile: true, Limits: Limits{Cells: 9}},

	// In the shapes that Excel writes.
	"OLEDB;Provider=MSOLAP.8;Integrated Security=SSPI;Persist Security Info=True;Initial Catalog=Shop;Data Source=http://host/xmla;" +
		"MDX Compatibility=1;Safety Options=2;MDX Missing Member Mode=Error;Update Isolation Level=2": {
		DataSource: "http://host/xmla", Catalog: "Shop",
	},
	`Provider=MSOLAP.2;Data Source=C:\My Cubes\shop.cub;Client Cache Size=25;Auto Synch Period=10000`: {
		DataSource: `C:\My Cubes\shop.cub`, CacheBytes: memory.Percent(25), SyncPeriod: 10 * time.Second,
	},
}

func TestParseConfig(t *testing.T) {
	for text, want := range connections {
		if got, err := ParseConfig(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %#v, %v\nwant %#v", text, got, err, want)
		}
	}
}

func TestPathWithSemicolonIsTakenWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a;b=c.cub")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := ParseConfig(path); err != nil || got.DataSource != path {
		t.Errorf("got %q, %v", got.DataSource, err)
	}
}

var mistakes = map[string]string{
	"a;Client Cash Size=5":           "did you mean Client Cache Size?",
	"Data Sorce=a":                   "did you mean Data Source?",
	"a;Auto Sync Period=5":           "did you mean Auto Synch Period?",
	"a;Timeout=soon":                 `Timeout: "soon" is neither`,
	"a;Max Cells=-1":                 "not a whole number",
	"a;Execution Location=moon":      "neither Server nor Client",
	"Provider=SQLOLEDB;DSN=a":        "not an OLAP provider",
	"a;VisualMode=1":                 "VisualTotals",
	"a;Encryption Password=hunter2":  "not encrypted",
	"a;Timeout=5 Password=hunter2":   `put ";"`,
	"ws://host/sync, pwd = hunter2":  `put ";"`,
	"a;Password=x;hunter2=y":         "quote a password",
	`a;Password="hunter2`:            "never closed",
	"ws://ann:hunter2/x@host:1/sync": "malformed",
}

func TestMistakesAreNamedWithoutThePassword(t *testing.T) {
	for text, want := range mistakes {
		_, err := ParseConfig(text)
		if !errors.Is(err, olap.ErrBadRequest) && !errors.Is(err, olap.ErrUnsupported) ||
			!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestStringHidesSecrets(t *testing.T) {
	for text, want := range map[string]string{
		"ws://ann:hunter2@host:1/sync":               "Data Source=ws://host:1/sync;User ID=ann",
		"postgres://ann:hunter2@host/db?password=x":  "Data Source=postgres://host/db",
		"a;PWD=hunter2;Bearer Token=t;Source_DSN=db": "Data Source=a",
	} {
		if got, err := ParseConfig(text); got.String() != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestManualListsEveryKey(t *testing.T) {
	page, err := os.ReadFile("../docs/reference/connections.md")
	if err != nil {
		t.Fatal(err)
	}
	keys := append([]string(nil), ignoredKeys...)
	for _, s := range new(Config).settings() {
		keys = append(keys, s.keys...)
	}
	for _, key := range keys {
		if !strings.Contains(strings.Join(strings.Fields(string(page)), " "), "`"+key+"`") {
			t.Errorf("docs/reference/connections.md lacks %s", key)
		}
	}
}

// What String writes reads back as itself.
func FuzzParseConfig(f *testing.F) {
	for text := range connections {
		f.Add(text)
	}
	for text := range mistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		config, err := ParseConfig(text)
		if err != nil || strings.Contains(config.DataSource, "://") { // String shortens a URL
			return
		}
		if again, err := ParseConfig(config.String()); err != nil || again.String() != config.String() {
			t.Errorf("%q became %q, %v", config, again, err)
		}
	})
}
