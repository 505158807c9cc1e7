package infer

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The words by which a column's name tells its use. They are hints only, and
// mostly English: the values decide where the name says nothing.
const (
	codeWords = "id key code no nr num number # zip zipcode postcode postal plz phone fax mobile sku ean upc gtin isbn iban " +
		"ssn uuid guid ref reference index idx pk fk sk nummer numéro código codigo"
	// A whole number under one of these names a thing, and is no amount.
	thingWords = "customer client store shop branch outlet product item article order invoice receipt ticket account employee " +
		"user member vendor supplier dept department region district zone category class type status flag group level tier " +
		"grade version batch line row floor room channel priority rank segment plant warehouse hour weekday period"
	amountWords = "amount total sales revenue cost costs profit income expense spend budget actual quantity qty units count " +
		"value tax fee salary population volume sum subtotal extended paid umsatz betrag menge montant importe"
	// These do not add up.
	averageWords = "price rate ratio percent percentage pct % age score rating temperature temp avg average mean median per " +
		"speed height humidity pressure preis prix precio"
	// Nor do these, over time.
	standingWords = "balance saldo solde cumulative running ytd"
	currencyWords = "currency ccy währung devise moneda"
	dateWords     = "date datum fecha"
	placeWords    = "lat latitude lon lng long longitude"
	remarkWords   = "note notes comment comments remark remarks memo email url"
	parentWords   = "parent manager supervisor boss reports"
	eventWords    = "order invoice receipt transaction sale ticket shipment purchase header"
)

// ladders list things from the large to the small. Words of equal rank are joined by "|".
var ladders = []struct{ name, rungs string }{
	{"Geography", "continent country|land|pays state|province county|district city|town|stadt|ville zip|zipcode|postal|postcode"},
	{"Geography", "region city|town|stadt|ville"},
	{"Product", "family department category subcategory product|item|article|sku"},
	{"", "company division department team employee"},
}

// rung returns how far down a ladder a column stands, or -1.
func rung(rungs string, c *column) int {
	name := strings.Split(strings.ReplaceAll(strings.Join(c.words, " "), "sub category", "subcategory"), " ")
	return slices.IndexFunc(strings.Fields(rungs), func(r string) bool { return anyIn(strings.ReplaceAll(r, "|", " "), name) })
}

// split cuts a name into words at punctuation and in camelCase.
func split(name string) []string {
	var all []string
	for _, part := range strings.FieldsFunc(name, func(r rune) bool { return r == '_' || unicode.IsSpace(r) }) {
		start := 0
		previous := ' '
		for i, r := range part {
			if unicode.IsUpper(r) && unicode.IsLower(previous) && i-start > 1 {
				all = append(all, part[start:i])
				start = i
			}
			previous = r
		}
		all = append(all, part[start:])
	}
	return all
}

func words(name string) []string {
	spaced := strings.NewReplacer("%", " % ", "#", " # ").Replace(strings.ToLower(strings.Join(split(name), " ")))
	return strings.FieldsFunc(spaced, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '%' && r != '#' })
}

func anyIn(list string, names []string) bool {
	return slices.ContainsFunc(names, func(w string) bool { return strings.Contains(" "+list+" ", " "+w+" ") })
}

func endsIn(list string, names []string) bool { return anyIn(list, names[max(len(names)-1, 0):]) }

// title turns unit_price, unitPrice and UNIT_PRICE into Unit Price.
func title(name string) string {
	parts := split(name)
	shouting := name == strings.ToUpper(name)
	for i, part := range parts {
		switch lower := strings.ToLower(part); {
		case anyIn("id sku ean upc isbn url vat gdp usd eur gbp", []string{lower}):
			parts[i] = strings.ToUpper(part)
			continue
		case i > 0 && anyIn("of per in to by", []string{lower}):
			parts[i] = lower
			continue
		case shouting:
			part = lower
		}
		first, size := utf8.DecodeRuneInString(part)
		parts[i] = string(unicode.ToUpper(first)) + part[size:]
	}
	if len(parts) == 0 {
		return "Column"
	}
	return strings.Join(parts, " ")
}

// without returns a name's title less a last word from the list, unless that is all of it.
func without(list, name string) string {
	parts := strings.Fields(title(name))
	if len(parts) > 1 && endsIn(list, words(parts[len(parts)-1])) {
		parts = parts[:len(parts)-1]
	}
	return strings.Join(parts, " ")
}

// subject returns what a table is about: product, for dim_products.
func subject(table string) []string {
	all := words(table[strings.LastIndexByte(table, '.')+1:])
	kept := slices.DeleteFunc(slices.Clone(all), func(w string) bool { return anyIn("dim dimension d tbl lookup", []string{w}) })
	if len(kept) == 0 {
		return all
	}
	switch last := &kept[len(kept)-1]; {
	case strings.HasSuffix(*last, "ies"):
		*last = strings.TrimSuffix(*last, "ies") + "y"
	case strings.HasSuffix(*last, "sses"), strings.HasSuffix(*last, "ches"):
		*last = strings.TrimSuffix(*last, "es")
	case !strings.HasSuffix(*last, "ss") && !strings.HasSuffix(*last, "us"):
		*last = strings.TrimSuffix(*last, "s")
	}
	return kept
}

// names hands out names that differ from each other, ignoring case.
type names map[string]bool

// take returns the first choice that is free, or else the last with a number.
func (n names) take(choices ...string) string {
	for i := 0; ; i++ {
		name := choices[min(i, len(choices)-1)]
		if i >= len(choices) {
			name = fmt.Sprintf("%s %d", name, i-len(choices)+2)
		}
		if !n[strings.ToLower(name)] {
			n[strings.ToLower(name)] = true
			return name
		}
	}
}
