package infer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/olap"
)

// reference is a column whose values are the keys of another table.
type reference struct {
	via     *column
	to      *table
	orphans bool // some of them are not
}

// findKey returns the column that identifies a table's rows, or nil.
func findKey(t *table) *column {
	about := strings.Join(subject(t.name), "")
	for i, c := range t.columns {
		name := strings.Join(words(without(codeWords, c.name)), "")
		own := name == about || name == about+"id" || len(c.words) == 1 && c.isCode()
		if c.isUnique() && (own || i == 0 && classify(c) != amount && classify(c) != reading) {
			return c
		}
	}
	return nil
}

// namesKey reports whether a column is called as a reference to a table would be.
func namesKey(via *column, to *table) bool {
	name, key, about := strings.Join(via.words, ""), strings.Join(to.key.words, ""), strings.Join(subject(to.name), "")
	general := len(to.key.words) == 1 && anyIn("id key code no nr num number name # index", to.key.words)
	return !general && key != "" && strings.HasSuffix(name, key) || name == about || strings.HasSuffix(name, about+key) ||
		via.isCode() && strings.HasSuffix(strings.Join(words(without(codeWords, via.name)), ""), about)
}

// rowsByKey finds a table's rows by the text of their key, whatever its type.
func rowsByKey(t *table) map[string]int {
	rows := make(map[string]int, t.rows)
	for row, v := range t.key.values {
		rows[v.String()] = row
	}
	return rows
}

// findReferences relates tables by names that match and values that bear it out.
func findReferences(tables []*table) {
	for _, t := range tables {
		t.key = findKey(t)
	}
	for _, from := range tables {
		for _, via := range from.columns {
			if ref, ok := bestReference(tables, from, via); ok {
				from.references = append(from.references, ref)
				ref.to.referenced = true
			}
		}
	}
}

func bestReference(tables []*table, from *table, via *column) (best reference, found bool) {
	bestScore := 0.0
	for _, to := range tables {
		if to == from || to.key == nil || !namesKey(via, to) || via == from.key && !isAbout(to, via) ||
			via == from.key && isAbout(from, via) {
			continue
		}
		keys := rowsByKey(to)
		matched := via.share(func(v olap.Value) bool {
			_, ok := keys[v.String()]
			return ok
		})
		score := matched
		if isAbout(to, via) {
			score++
		}
		if (matched > 0.5 || to.partial && matched > 0) && score > bestScore {
			best = reference{via: via, to: to, orphans: matched < 1 && !to.partial}
			bestScore = score
			found = true
		}
	}
	return best, found
}

// isAbout reports whether a column has a table's subject for its name, as product_id has for products.
func isAbout(t *table, c *column) bool {
	name, about := strings.Join(words(without(codeWords, c.name)), ""), strings.Join(subject(t.name), "")
	return name == about || name == about+"id"
}

func (t *table) referenceBy(c *column) *reference {
	for i := range t.references {
		if t.references[i].via == c {
			return &t.references[i]
		}
	}
	return nil
}

// isHeader reports whether a table holds events, such as orders, whose dates and
// parties belong to the lines that refer to them.
func (t *table) isHeader() bool {
	return endsIn(eventWords, subject(t.name)) && (len(t.references) > 0 || t.has(day))
}

func (t *table) has(u use) bool {
	return slices.ContainsFunc(t.columns, func(c *column) bool { return classify(c) == u && t.referenceBy(c) == nil })
}

// withHeaders returns facts joined to the headers that they refer to. A
// header's amounts stay out, or they would count once for each line.
func (g *guesser) withHeaders(facts *table) *table {
	joined := &table{name: facts.name, rows: facts.rows, partial: facts.partial, columns: slices.Clone(facts.columns), key: facts.key}
	items := []string{"f.*"}
	from := g.quoteTable(facts.name) + " f"
	for i, ref := range facts.references {
		if !ref.to.isHeader() {
			joined.references = append(joined.references, ref)
			continue
		}
		from += fmt.Sprintf("\nLEFT JOIN %s h%d ON h%[2]d.%s = f.%s",
			g.quoteTable(ref.to.name), i+1, g.quote(ref.to.key.name), g.quote(ref.via.name))
		rows := rowsByKey(ref.to)
		for _, c := range ref.to.columns {
			further := ref.to.referenceBy(c)
			if u := classify(c); c == ref.to.key || joined.column(c.name) != nil ||
				further == nil && u != day && u != category && u != code {
				continue
			}
			copied := lookUp(c, rows, ref.via)
			items = append(items, fmt.Sprintf("h%d.%s", i+1, g.quote(c.name)))
			joined.columns = append(joined.columns, copied)
			if further != nil {
				joined.references = append(joined.references, reference{via: copied, to: further.to, orphans: further.orphans})
			}
		}
	}
	if len(items) == 1 {
		return facts
	}
	joined.name = g.tables.take(facts.name + "_joined")
	g.def.Tables = append(g.def.Tables, definition.Table{Name: joined.name, SQL: "SELECT " + strings.Join(items, ", ") + "\nFROM " + from})
	return joined
}

// lookUp returns the values of c in the rows that via refers to.
func lookUp(c *column, rows map[string]int, via *column) *column {
	copied := newColumn(c.name, c.kind, c.scale)
	for _, id := range via.ids {
		var v olap.Value
		if row, ok := rows[via.values[id].String()]; ok {
			v = c.values[c.ids[row]]
		}
		copied.add(v)
	}
	return copied
}

func (g *guesser) quote(name string) string {
	mark := `"`
	if g.dialect == "mysql" {
		mark = "`"
	}
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

func (g *guesser) quoteTable(name string) string {
	if schema, rest, found := strings.Cut(name, "."); found && g.dialect != "sqlite" {
		return g.quote(schema) + "." + g.quote(rest)
	}
	return g.quote(name)
}
