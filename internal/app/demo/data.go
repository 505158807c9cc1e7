// Package demo makes the sample data: two years of sales of an imaginary chain
// of coffee shops. The data is the same on every run and every machine.
package demo

import (
	"bytes"
	_ "embed"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

// DefinitionFile is the name under which [Write] stores the cube's definition.
const DefinitionFile = "shop.yaml"

//go:embed shop.yaml
var definition []byte

// Write stores sales.csv, product.csv and their definition in a folder,
// replacing files of those names.
func Write(dir string) error {
	for name, content := range Files() {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Files returns the sample's files by name.
func Files() map[string][]byte {
	return map[string][]byte{DefinitionFile: definition, "product.csv": productTable(), "sales.csv": salesTable()}
}

type product struct {
	name, category string
	price, cost    int // in cents
	popularity     int
}

var products = []product{
	{"Espresso Blend", "Coffee", 1450, 690, 22},
	{"House Filter", "Coffee", 1190, 520, 20},
	{"Ethiopia Sidamo", "Coffee", 1840, 1010, 11},
	{"Colombia Huila", "Coffee", 1620, 850, 9},
	{"Decaf", "Coffee", 1350, 740, 5},
	{"Sencha", "Tea", 1275, 480, 6},
	{"Earl Grey", "Tea", 890, 270, 8},
	{"Rooibos", "Tea", 760, 240, 4},
	{"Hand Grinder", "Equipment", 6900, 4450, 3},
	{"Gooseneck Kettle", "Equipment", 5450, 3620, 2},
	{"Moka Pot", "Equipment", 3290, 1980, 3},
	{"Tasting Box", "Gifts", 3900, 1710, 2},
	{"Stoneware Mug", "Gifts", 1600, 560, 4},
}

type shop struct {
	country, city string
	traffic       int
	opened        string
}

var shops = []shop{
	{"Canada", "Montréal", 7, ""},
	{"Canada", "Toronto", 10, ""},
	{"France", "Lyon", 6, ""},
	{"France", "Paris", 16, ""},
	{"Germany", "Berlin", 13, ""},
	{"Germany", "Köln", 5, ""},
	{"Germany", "München", 9, ""},
	{"Japan", "Osaka", 8, "2025-03-01"},
	{"Japan", "Tokyo", 14, ""},
	{"Norway", "Bergen", 4, ""},
	{"Norway", "Oslo", 9, ""},
	{"Norway", "Tromsø", 3, "2024-09-01"},
}

// season is each month's trade, in percent of a usual month's.
var season = [12]int{96, 94, 100, 98, 95, 86, 78, 82, 101, 108, 122, 150}

func productTable() []byte {
	table := bytes.NewBufferString("product,category,list_price\n")
	for _, p := range products {
		fmt.Fprintf(table, "%s,%s,%s\n", p.name, p.category, money(p.price))
	}
	return table.Bytes()
}

func salesTable() []byte {
	dice := dice{rand.NewPCG(2024, 2025)}
	table := bytes.NewBufferString("date,country,city,channel,product,customer_id,units,revenue,cost\n")
	first := time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)
	for age := range 731 {
		day := first.AddDate(0, 0, age)
		date := day.Format(time.DateOnly)
		for i, s := range shops {
			if date < s.opened {
				continue
			}
			// In hundredths of a sale: trade grows by about a seventh a year.
			expected := s.traffic * season[day.Month()-1] * (2500 + age) / 10000
			for range (expected + dice.roll(100)) / 100 {
				p := dice.product(s, day.Month())
				channel, units, percentPaid := dice.order(p, age)
				customer := i*1000 + min(dice.roll(s.traffic*40), dice.roll(s.traffic*40))
				fmt.Fprintf(table, "%s,%s,%s,%s,%s,C%05d,%d,%s,%s\n", date, s.country, s.city, channel, p.name,
					customer, units, money(units*p.price*percentPaid/100), money(units*p.cost))
			}
		}
	}
	return table.Bytes()
}

// dice reads the generator directly, because only its output is promised to stay the same.
type dice struct{ source *rand.PCG }

func (d dice) roll(sides int) int { return int(d.source.Uint64() % uint64(sides)) }

func (d dice) product(s shop, month time.Month) product {
	for {
		p := products[d.roll(len(products))]
		weight := p.popularity
		switch {
		case p.category == "Gifts" && month >= time.November:
			weight *= 4
		case p.category == "Tea" && s.country == "Japan":
			weight *= 3
		}
		if d.roll(24) < weight {
			return p
		}
	}
}

func (d dice) order(p product, age int) (channel string, units, percentPaid int) {
	switch roll := d.roll(100); {
	case roll < 4 && (p.category == "Coffee" || p.category == "Tea"):
		return "Wholesale", 6 * (1 + d.roll(5)), 75
	case roll < 24+age/45:
		return "Online", 1 + d.roll(3), 100 - 10*(d.roll(4)/3)
	}
	return "Shop", 1 + d.roll(5)/3, 100
}

func money(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }
