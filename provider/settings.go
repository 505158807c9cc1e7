package provider

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/internal/cube/numfmt"
	"github.com/pivotkit/pivotkit/olap"
)

// setting ties a key of connection strings to a field of one [Config].
type setting struct {
	keys   []string // the first is the one to write
	secret bool
	codec
}

// codec reads and writes one field as text. It writes a default as "".
type codec struct {
	set func(string) error
	get func() string
}

// ignoredKeys are written by Excel and other OLE DB clients, and change no answer here.
var ignoredKeys = []string{
	"Application Name", "Cache Authentication", "Cache Policy", "Cache Ratio", "Cache Ratio2",
	"Character Encoding", "Compression Level", "Dbprop Msmd Flattened2", "Dbprop Msmd Optimize Response",
	"Do Not Apply Commands", "Encrypt Password", "Impersonation Level", "Integrated Security", "Location",
	"Mask Password", "MDX Compatibility", "MDX Object Qualification", "MDX Unique Name Style", "Mining Location",
	"Mode", "Optimize Response", "Packet Size", "Persist Encrypted", "Persist Security Info",
	"Preferred Query Patterns", "Prompt", "Protection Level", "Protocol Format", "Safety Options",
	"Secured Cell Value", "SQL Compatibility", "SSPI", "SspropInitAppName", "SubQueries",
	"Transport Compression", "Update Isolation Level", "Use Encryption for Data", "Writeback Timeout",
}

func (c *Config) settings() []setting {
	key := func(field codec, keys ...string) setting { return setting{keys: keys, codec: field} }
	secret := func(field codec, keys ...string) setting { return setting{keys, true, field} }
	return []setting{
		key(codec{checkProvider, unwritten}, "Provider"),
		key(text(&c.DataSource), "Data Source", "DSN"),
		key(text(&c.Catalog), "Initial Catalog", "Catalog", "Database"),
		key(text(&c.Cube), "Cube"),
		key(text(&c.User), "User ID", "UID", "User"),
		secret(text(&c.Password), "Password", "PWD"),
		secret(text(&c.Token), "Bearer Token"),
		key(list(&c.Roles), "Roles"),
		key(text(&c.CustomData), "CustomData"),
		key(text(&c.CAFile), "TLS CA File"),
		key(text(&c.CertFile), "TLS Certificate File"),
		key(text(&c.KeyFile), "TLS Key File"),
		key(cacheSize(&c.CacheBytes), "Client Cache Size"),
		key(choice(&c.NoCache, no, yes), "Client Cache"),
		key(seconds(&c.CacheExpiry), "Cache Expiry"),
		key(count(&c.LargeLevel), "Large Level Threshold"),
		key(syncPeriod(&c.SyncPeriod), "Auto Synch Period"),
		key(choice(&c.Isolated, yes, no), "Default Isolation Mode"),
		key(choice(&c.OnServer, []string{"Server", "3"}, []string{"Client", "Default", "Automatic", "0", "1", "2"}), "Execution Location"),
		key(text(&c.OfflineFile), "Offline File"),
		key(choice(&c.PartialAnswers, yes, no), "Partial Answers"),
		key(seconds(&c.ConnectTimeout), "Connect Timeout"),
		key(seconds(&c.Timeout), "Timeout"),
		key(count(&c.Limits.Statement), "Max Statement Size"),
		key(count(&c.Limits.Tokens), "Max Tokens"),
		key(count(&c.Limits.Nesting), "Max Nesting"),
		key(count(&c.Limits.Terms), "Max Terms"),
		key(count(&c.Limits.Tuples), "Max Tuples"),
		key(count(&c.Limits.Cells), "Max Cells"),
		key(count(&c.Limits.Recursion), "Max Recursion"),
		key(count(&c.Limits.Memory), "Max Query Memory"),
		key(choice(&c.IgnoreMissingMembers, []string{"Ignore"}, []string{"Error", "Default"}), "MDX Missing Member Mode"),
		key(locale(&c.Language), "Locale Identifier", "LCID"),
		key(choice(&c.AllowSources, yes, no), "Allow Sources"),
		key(text(&c.CreateCube), "CreateCube"),
		key(text(&c.InsertInto), "InsertInto"),
		secret(text(&c.SourceDSN), "Source_DSN"),
		secret(text(&c.SourceDSNSuffix), "Source_DSN_Suffix"),
		key(choice(&c.UseExistingFile, yes, no), "UseExistingFile"),

		// To ignore these would give other numbers, or less protection, than was asked for.
		key(refused("use the function VisualTotals or a subselect", "0", "2"), "Default MDX Visual Mode", "VisualMode"),
		secret(refused("cube files are not encrypted; keep them on an encrypted disk"), "Encryption Password"),
		key(refused("connect as that user, or name their Roles"), "EffectiveUserName"),
	}
}

var (
	yes = []string{"True", "On", "Yes", "T", "Y", "1"}
	no  = []string{"False", "Off", "No", "F", "N", "0"}
)

func unwritten() string { return "" }

func checkProvider(value string) error {
	name, _, _ := strings.Cut(value, ".")
	if !oneOf(name, []string{"MSOLAP", "pivot", "pivotkit", ""}) {
		return badSetting("%q is not an OLAP provider; write MSOLAP, or leave the key out", value)
	}
	return nil
}

func oneOf(value string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, value) })
}

func refused(instead string, harmless ...string) codec {
	return codec{get: unwritten, set: func(value string) error {
		if value == "" || oneOf(value, harmless) {
			return nil
		}
		return &Error{Kind: olap.ErrUnsupported, Message: "not supported: " + instead}
	}}
}

func text(field *string) codec {
	return codec{func(value string) error {
		*field = value
		return nil
	}, func() string { return *field }}
}

func list(field *[]string) codec {
	set := func(value string) error {
		*field = nil
		for item := range strings.SplitSeq(value, ",") {
			if item = strings.TrimSpace(item); item != "" {
				*field = append(*field, item)
			}
		}
		return nil
	}
	return codec{set, func() string { return strings.Join(*field, ",") }}
}

// scalar makes a codec for a field whose zero value is its default.
func scalar[T comparable](field *T, parse func(string) (T, error), write func(T) string) codec {
	var zero T
	return codec{
		set: func(value string) (err error) {
			*field = zero
			if value != "" {
				*field, err = parse(value)
			}
			return err
		},
		get: func() string {
			if *field == zero {
				return ""
			}
			return write(*field)
		},
	}
}

func choice(field *bool, set, unset []string) codec {
	return scalar(field, func(value string) (bool, error) {
		if !oneOf(value, set) && !oneOf(value, unset) {
			return false, badSetting("%q is neither %s nor %s", value, set[0], unset[0])
		}
		return oneOf(value, set), nil
	}, func(bool) string { return set[0] })
}

// whole reads a decimal, 0x hexadecimal or 0 octal number, times unit.
func whole(value string, unit int64) (int64, error) {
	n, err := strconv.ParseInt(value, 0, 64)
	if err != nil || n < 0 || n > math.MaxInt64/unit {
		return 0, badSetting("%q is not a whole number from 0 to %d", value, math.MaxInt64/unit)
	}
	return n * unit, nil
}

func count[T int | int64](field *T) codec {
	return scalar(field, func(value string) (T, error) {
		n, err := whole(value, 1)
		return T(n), err
	}, func(n T) string { return fmt.Sprint(n) })
}

// duration reads a number of units, or a duration with its own, such as 1.5s.
func duration(value string, unit time.Duration) (time.Duration, error) {
	if d, err := time.ParseDuration(value); err == nil && d >= 0 {
		return d, nil
	}
	n, err := whole(value, int64(unit))
	if err != nil {
		return 0, badSetting("%q is neither a whole number nor a duration such as 1.5s", value)
	}
	return time.Duration(n), nil
}

func seconds(field *time.Duration) codec {
	return scalar(field, func(value string) (time.Duration, error) { return duration(value, time.Second) }, func(d time.Duration) string {
		if d%time.Second != 0 {
			return d.String()
		}
		return fmt.Sprint(int64(d / time.Second))
	})
}

func syncPeriod(field *time.Duration) codec {
	return scalar(field, func(value string) (time.Duration, error) {
		if strings.EqualFold(value, "NULL") {
			return NoSync, nil
		}
		period, err := duration(value, time.Millisecond)
		if period == 0 {
			return NoSync, err
		}
		return max(period, time.Millisecond).Truncate(time.Millisecond), nil
	}, func(d time.Duration) string { return fmt.Sprint(max(d, 0).Milliseconds()) })
}

// cacheSize reads 0 as no limit, 1 to 99 as percent of memory, and more as kilobytes.
func cacheSize(field *int64) codec {
	const kilobyte, leastKilobytes = 1024, 100
	return scalar(field, func(value string) (int64, error) {
		size, err := whole(value, kilobyte)
		switch {
		case size == 0:
			return Unlimited, err
		case size < leastKilobytes*kilobyte:
			return memory.Percent(int(size / kilobyte)), nil
		}
		return size, nil
	}, func(size int64) string {
		if size < 0 {
			return "0"
		}
		return fmt.Sprint(max(size/kilobyte, leastKilobytes))
	})
}

func locale(field *int) codec {
	return scalar(field, func(value string) (int, error) {
		if id, ok := numfmt.LanguageID(value); ok {
			return id, nil
		}
		id, err := whole(value, 1)
		if err != nil {
			return 0, badSetting("%q is neither a locale id such as 1031 nor a known language such as de-DE", value)
		}
		return int(id), nil
	}, strconv.Itoa)
}
