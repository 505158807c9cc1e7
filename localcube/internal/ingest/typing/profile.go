package typing

import (
	"cmp"
	"fmt"
	"math"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/olap"
)

// Sums are 64-bit, so long fractions are floats: exact ones would overflow.
const (
	moneyScale   = 4  // always exact
	finestScale  = 10 // exact up to here, in numbers of at most...
	finestDigits = 13 // ...this many digits
)

// Profile is what is known of a column's values. The zero value knows nothing,
// and a copy is independent.
type Profile struct {
	values   int64
	missing  int64
	numbers  [2]tally // read with a decimal point, and with a decimal comma
	marked   bool
	codes    bool
	currency string
	mixed    bool     // more than one currency
	dates    [4]int64 // by Order
	ordered  bool
	dotted   bool // 03.04.2025, which nobody writes month first
	booleans int64

	doubtfulNumber, doubtfulDate string // the first that can be read two ways
}

type tally struct {
	count   int64
	scale   int
	written int
	largest float64
	wide    bool // some whole number is beyond 64 bits
}

func (t *tally) add(n *number) {
	t.count++
	t.scale = max(t.scale, n.scale)
	t.written = max(t.written, n.written)
	t.largest = max(t.largest, n.approx)
	if n.approx > 1e18 && n.scale == 0 {
		_, fits := n.scaled(0)
		t.wide = t.wide || !fits
	}
}

// Add takes note of trimmed text that is not empty.
func (p *Profile) Add(s []byte) {
	if IsMissing(s) {
		p.missing++
		return
	}
	p.values++
	if p.addNumber(s) {
		return
	}
	if _, ok := parseBool(s, true); ok {
		p.booleans++
	} else if _, ok := isoDate(s); ok {
		p.addPlainDate()
	} else if d, ok := parseDate(s); ok && !d.partial() {
		p.addDate(&d, s)
	}
}

// AddValue takes note of a value that is neither empty nor Text.
func (p *Profile) AddValue(v olap.Value) {
	p.values++
	switch v.Type() {
	case olap.Boolean:
		p.booleans++
	case olap.Date:
		p.addPlainDate()
	default:
		if finite(v.Float()) {
			n := numberOf(v)
			p.numbers[0].add(&n)
			p.numbers[1].add(&n)
		}
	}
}

func (p *Profile) addNumber(s []byte) bool {
	point, pointOK := parseNumber(s, '.')
	comma := point
	commaOK := pointOK
	if point.marked || !pointOK {
		comma, commaOK = parseNumber(s, ',')
	}
	n := &point
	if pointOK {
		p.numbers[0].add(&point)
	}
	if commaOK {
		n = &comma
		p.numbers[1].add(&comma)
	}
	if !pointOK && !commaOK {
		return false
	}
	if pointOK && commaOK && n.marked && p.doubtfulNumber == "" {
		p.doubtfulNumber = string(s)
	}
	p.marked = p.marked || n.marked
	p.codes = p.codes || n.code
	p.addCurrency(n.currency)
	return true
}

func (p *Profile) addCurrency(currency string) {
	p.currency = cmp.Or(p.currency, currency)
	p.mixed = p.mixed || currency != "" && currency != p.currency
}

func (p *Profile) addPlainDate() {
	for order := DMY; order <= YMD; order++ {
		p.dates[order]++
	}
}

func (p *Profile) addDate(d *date, s []byte) {
	if !d.needsOrder() {
		if _, ok := d.in(NoOrder); ok {
			p.addPlainDate()
		}
		return
	}
	readings := 0
	for order := DMY; order <= YMD; order++ {
		if _, ok := d.in(order); ok && d.usual(order) {
			p.dates[order]++
			readings++
		}
	}
	if _, plain := d.inAnyOrder(); plain || readings == 0 {
		return
	}
	p.ordered = true
	p.dotted = p.dotted || d.separator == '.'
	if readings > 1 && p.doubtfulDate == "" {
		p.doubtfulDate = string(s)
	}
}

// Merge adds what q knows, of rows that come later.
func (p *Profile) Merge(q *Profile) {
	p.values += q.values
	p.missing += q.missing
	p.booleans += q.booleans
	for i, u := range q.numbers {
		t := p.numbers[i]
		p.numbers[i] = tally{t.count + u.count, max(t.scale, u.scale), max(t.written, u.written), max(t.largest, u.largest), t.wide ||
			u.wide}
	}
	for i, n := range q.dates {
		p.dates[i] += n
	}
	p.marked = p.marked || q.marked
	p.codes = p.codes || q.codes
	p.mixed = p.mixed || q.mixed
	p.ordered = p.ordered || q.ordered
	p.dotted = p.dotted || q.dotted
	p.addCurrency(q.currency)
	p.doubtfulNumber = cmp.Or(p.doubtfulNumber, q.doubtfulNumber)
	p.doubtfulDate = cmp.Or(p.doubtfulDate, q.doubtfulDate)
}

// Blank reports whether no value has been seen.
func (p *Profile) Blank() bool { return p.values == 0 }

// HasTwoReadings reports whether some values depend on a habit that the settings leave open.
func (p *Profile) HasTwoReadings(set Habits) bool {
	return p.ordered && set.Order == NoOrder || p.doubtfulNumber != "" && set.Mark == 0
}

func (p *Profile) mostDates() int64 { return max(p.dates[DMY], p.dates[MDY], p.dates[YMD]) }

// Habits are a decimal mark and a date order, each zero if it is not known.
type Habits struct {
	Mark  byte
	Order Order
	Epoch int // as in [Format]; values never prove it
}

// habits returns what the values prove.
func (p *Profile) habits() Habits {
	var h Habits
	if point, comma := p.numbers[0].count, p.numbers[1].count; point > comma || point == comma && p.marked && p.doubtfulNumber == "" {
		h.Mark = '.'
	} else if comma > point {
		h.Mark = ','
	}
	for order := DMY; order <= YMD && p.ordered; order++ {
		if p.dates[order] < p.mostDates() {
			continue
		}
		if h.Order == NoOrder {
			h.Order = order
		} else if !p.dotted && p.doubtfulDate != "" {
			return Habits{Mark: h.Mark}
		}
	}
	return h
}

// Shared returns the habits that some columns prove and none contradicts.
func Shared(columns []*Profile) Habits {
	marks := map[byte]bool{}
	orders := map[Order]bool{}
	var shared Habits
	for _, p := range columns {
		h := p.habits()
		if h.Mark != 0 && p.tally(h.Mark).count == p.values && !p.codes {
			marks[h.Mark] = true
			shared.Mark = h.Mark
		}
		if h.Order != NoOrder && p.dates[h.Order] == p.values {
			orders[h.Order] = true
			shared.Order = h.Order
		}
	}
	if len(marks) > 1 {
		shared.Mark = 0
	}
	if len(orders) > 1 {
		shared.Order = NoOrder
	}
	return shared
}

func (p *Profile) tally(mark byte) *tally {
	if mark == ',' {
		return &p.numbers[1]
	}
	return &p.numbers[0]
}

// Request is what a reader wants of a column.
type Request struct {
	// Type is Empty to have it found. Number narrows that to the numeric types.
	Type   olap.Type
	Number bool
	Scale  uint8
	Days   bool
	// Set are the user's settings, which overrule the values. Shared settles
	// what the values leave open.
	Set, Shared Habits
}

// Doubt is a value that can be read in two ways, with nothing to settle it.
type Doubt struct {
	Value string
	Date  bool
}

// Error names the value and the setting that decides it.
func (d *Doubt) Error() string {
	if d.Date {
		return fmt.Sprintf("no date tells which part of %s is the day: %v, or mdy or ymd", Quote(d.Value), d.Unwrap())
	}
	return fmt.Sprintf(`no number tells whether %s has decimals or thousands: %v or ","`, Quote(d.Value), d.Unwrap())
}

// Unwrap returns that setting.
func (d *Doubt) Unwrap() error {
	if d.Date {
		return errs.ReadAdvice{Key: "dateOrder", Value: "dmy"}
	}
	return errs.ReadAdvice{Key: "decimal", Value: `"."`}
}

// Format settles how to read the column. With a doubt, the format is the
// likelier one: a decimal point, and the day first.
func (p *Profile) Format(r Request) (Format, *Doubt) {
	own := p.habits()
	mark := cmp.Or(r.Set.Mark, own.Mark)
	order := cmp.Or(r.Set.Order, own.Order)
	var numberDoubt, dateDoubt *Doubt
	if mark == 0 && p.marked {
		if mark = r.Shared.Mark; mark == 0 {
			mark = '.'
			numberDoubt = &Doubt{Value: p.doubtfulNumber}
		}
	}
	if order == NoOrder && p.ordered {
		if order = r.Shared.Order; order == NoOrder || p.dates[order] < p.mostDates() {
			order = DMY
			dateDoubt = &Doubt{Value: p.doubtfulDate, Date: true}
		}
	}
	f := Format{Type: r.Type, Found: r.Type == olap.Empty && !r.Number}
	if f.Found {
		f.Type = p.commonType(mark, order)
	}
	switch f.Type {
	case olap.Text:
		return Format{Type: olap.Text}, nil
	case olap.Boolean:
		return f, nil
	case olap.Date:
		f.Order = order
		f.Days = r.Days
		f.Epoch = r.Set.Epoch
		return f, dateDoubt
	case olap.Decimal:
		f.Scale = r.Scale
	case olap.Empty:
		f.Type, f.Scale = p.tally(mark).narrowest()
	}
	f.Mark = mark
	f.Currency = p.currency
	return f, numberDoubt
}

// commonType returns the type that all values have, with Empty for numbers.
func (p *Profile) commonType(mark byte, order Order) olap.Type {
	switch t := p.tally(mark); {
	case p.values == 0:
		return olap.Text
	case t.count == p.values && !p.codes && !p.mixed && !t.wide:
		return olap.Empty
	case p.dates[cmp.Or(order, DMY)] == p.values || order == YMD && p.mostDates() == p.values:
		return olap.Date
	case p.booleans == p.values:
		return olap.Boolean
	}
	return olap.Text
}

func (t *tally) narrowest() (olap.Type, uint8) {
	switch {
	case t.largest >= 1e19 && !t.wide:
		return olap.Float, 0
	case t.scale == 0:
		return olap.Integer, 0
	case t.written <= moneyScale && t.largest*math.Pow10(t.written) < 1e18:
		return olap.Decimal, uint8(t.written)
	case t.scale <= moneyScale || t.scale <= finestScale && t.largest < math.Pow10(finestDigits-t.scale):
		return olap.Decimal, uint8(t.scale)
	}
	return olap.Float, 0
}
