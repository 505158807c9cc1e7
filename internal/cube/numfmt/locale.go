package numfmt

import (
	"strconv"
	"strings"

	"github.com/go-playground/locales"
)

// locale is a region's conventions, as format strings.
type locale struct {
	id           int // Windows'; its low ten bits are the language
	tag          string
	names        func() locales.Translator // of months and days
	point, group string
	currency     string
	shortDate    string
	longDate     string
	longTime     string
}

const languageBits = 0x3ff

func localeOf(id int) *locale {
	nearest := &knownLocales[0]
	for i := range knownLocales {
		switch l := &knownLocales[i]; {
		case l.id == id:
			return l
		case l.id&languageBits == id&languageBits && nearest.id&languageBits != id&languageBits:
			nearest = l
		}
	}
	if id&languageBits == 0 || id == nearest.id&languageBits { // the default, or a language with no region
		return nearest
	}
	// Another region's currency sign would mislabel the amount.
	borrowed := *nearest
	borrowed.currency = "¤#,##0.00"
	return &borrowed
}

// LanguageID returns the Windows locale id of a name such as "de-CH", "pt_BR" or
// "fr", or of an id in decimal. It reports false for a locale that is not known.
func LanguageID(name string) (int, bool) {
	if id, err := strconv.Atoi(name); err == nil {
		return id, id >= 0
	}
	name = strings.ReplaceAll(name, "_", "-")
	for _, l := range knownLocales {
		if strings.EqualFold(name, l.tag) || strings.EqualFold(name, l.language()) {
			return l.id, true
		}
	}
	return 0, false
}

func (l *locale) language() string { return l.tag[:2] }

// groupsAt reports whether a separator follows the digit worth ten to the given power.
func (l *locale) groupsAt(power int) bool {
	if strings.HasSuffix(l.tag, "-IN") { // lakhs and crores
		return power >= 3 && power%2 == 1
	}
	return power > 0 && power%3 == 0
}

func (l *locale) dateSeparator() string {
	i := strings.IndexAny(l.shortDate, "/.-")
	return l.shortDate[i : i+1]
}

// expand returns what a named format stands for, and any other as it is.
func (l *locale) expand(format string) string {
	switch strings.ToLower(strings.TrimSpace(format)) {
	case "general number", "general":
		return ""
	case "currency":
		return l.currency
	case "euro currency":
		return "€#,##0.00"
	case "fixed":
		return "0.00"
	case "standard":
		return "#,##0.00"
	case "percent":
		return "0.00%"
	case "scientific":
		return "0.00E+00"
	case "yes/no":
		return l.choice(0)
	case "true/false":
		return l.choice(1)
	case "on/off":
		return l.choice(2)
	case "general date":
		return "c"
	case "long date":
		return l.longDate
	case "medium date":
		return "dd-mmm-yy"
	case "short date":
		return l.shortDate
	case "long time":
		return l.longTime
	case "medium time":
		return "hh:nn AM/PM"
	case "short time":
		return "hh:nn"
	}
	return format
}

// choice returns the format for Yes/No (0), True/False (1) or On/Off (2).
func (l *locale) choice(which int) string {
	pairs := "Yes/No True/False On/Off"
	switch l.language() {
	case "de":
		pairs = "Ja/Nein Wahr/Falsch Ein/Aus"
	case "es":
		pairs = "Sí/No Verdadero/Falso Activado/Desactivado"
	case "fr":
		pairs = "Oui/Non Vrai/Faux Actif/Inactif"
	case "it":
		pairs = "Sì/No Vero/Falso Attivo/Inattivo"
	case "nl":
		pairs = "Ja/Nee Waar/Onwaar Aan/Uit"
	case "pt":
		pairs = "Sim/Não Verdadeiro/Falso Ativado/Desativado"
	}
	yes, no, _ := strings.Cut(strings.Fields(pairs)[which], "/")
	return `"` + yes + `";"` + yes + `";"` + no + `"`
}

// Currency returns the format string that "Currency" stands for in a language.
func Currency(language int) string { return localeOf(language).currency }
