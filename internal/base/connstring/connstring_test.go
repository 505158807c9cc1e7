package connstring

import (
	"slices"
	"strings"
	"testing"
)

var valid = map[string][]Pair{
	"":                             nil,
	" ; a b = c d ;; e=;":          {{"a b", "c d"}, {"e", ""}},
	`a=" x;y " ; b='"'`:            {{"a", " x;y "}, {"b", `"`}},
	`a="say ""hi""";b='it''s'`:     {{"a", `say "hi"`}, {"b", "it's"}},
	`a==b=c;d=x = y 'z'`:           {{"a=b", "c"}, {"d", "x = y 'z'"}},
	`a={x;y}}};b={z};c={;d=1`:      {{"a", "x;y}"}, {"b", "{z}"}, {"c", "{"}, {"d", "1"}},
	`a=C:\dir\;a=2`:                {{"a", `C:\dir\`}, {"a", "2"}},
	"Source_DSN=\"DSN=x;PWD=y\"\n": {{"Source_DSN", "DSN=x;PWD=y"}},
}

func TestParse(t *testing.T) {
	for text, want := range valid {
		if got, err := Parse(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}

func TestErrorsGiveAPlaceAndNoText(t *testing.T) {
	for text, want := range map[string]string{
		"pwd=sec;ret": "character 9", `pwd="secret`: "never closed", `pwd="sec"ret`: "character 10", "=secret": "key=value",
	} {
		_, err := Parse(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sec") ||
			strings.Contains(err.Error(), "ret") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func FuzzRoundTrip(f *testing.F) {
	for text := range valid {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		pairs, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(Format(pairs)); err != nil || !slices.Equal(again, pairs) {
			t.Errorf("%q became %q, %v", pairs, again, err)
		}
	})
}
