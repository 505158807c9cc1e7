package typing

import (
	"bytes"
	"unicode"
)

// Total is the way in which a label calls its row a total. The zero value says
// that it does not.
type Total struct {
	Word string // in lower case
	// Plain is for "Total" and "Grand total". A firm or a product is more
	// likely to be called "Total Wine", for which Leads is set, or "Colgate Total".
	Plain, Leads bool
}

var totalWords = [...]string{
	"total", "totals", "subtotal", "sub-total", "sous-total", "sum", "summe", "zwischensumme", "gesamt", "gesamtsumme", "gesamtergebnis",
	"ergebnis", "totale", "totaal", "totalt", "totaux", "summa", "suma", "razem", "итого", "合计", "合計", "总计",
}

// totalEdges marks the pairs of bytes that those words start (1) and end (2)
// with. It spares nearly every field of a file a closer look.
var totalEdges = func() (edges [1 << 16]uint8) {
	for _, word := range totalWords {
		edges[pair(word[0], word[1])] |= 1
		edges[pair(word[len(word)-2], word[len(word)-1])] |= 2
	}
	return edges
}()

// pair joins two bytes, whatever their case.
func pair(a, b byte) uint16 { return uint16(a)<<8 | uint16(b) | 0x2020 }

func isOrnament(c byte) bool { return c <= ' ' || c == ':' || c == '*' || c == '=' }

// TotalIn looks for a word such as "Total" at either end of a label.
func TotalIn(label []byte) Total {
	for len(label) > 0 && isOrnament(label[0]) {
		label = label[1:]
	}
	for len(label) > 0 && isOrnament(label[len(label)-1]) {
		label = label[:len(label)-1]
	}
	if n := len(label); n < 3 || totalEdges[pair(label[0], label[1])]&1|totalEdges[pair(label[n-2], label[n-1])]&2 == 0 {
		return Total{}
	}
	var first, last []byte
	words := 0
	for word := range bytes.FieldsFuncSeq(label, unicode.IsSpace) {
		last = word
		words++
		if words == 1 {
			first = word
		}
	}
	if word := totalWord(first); word != "" {
		plain := words == 1 || words == 2 && last[0]|0x20 == 'g' // Total général
		return Total{Word: word, Plain: plain, Leads: !plain}
	}
	if word := totalWord(last); word != "" {
		return Total{Word: word, Plain: words == 2 && (bytes.EqualFold(first, []byte("grand")) || last[0]|0x20 == 'g')}
	}
	return Total{}
}

func totalWord(text []byte) string {
	for _, word := range totalWords {
		if len(word) == len(text) && bytes.EqualFold(text, []byte(word)) {
			return word
		}
	}
	return ""
}
