package wire

import (
	"encoding/binary"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/feature"
	"github.com/pivotkit/pivotkit/olap"
)

// A document is a struct whose fields go by name, so that a reader can pass over
// those that it does not know. The names are the JSON tags, and the layout of a value
// follows from its Go type. A new field therefore needs no code here.
//
// The names come first, once each. A struct is then a record: for each field that is
// not zero, the number of its name, the length of its value and the value; then a 0.
// olap.Property{Label: olap.Label{Name: "Id"}, Type: olap.Integer} is:
//
//	03 04 "Name" 04 "Type"   two names
//	01 03 02 "Id"            Name, in 3 bytes
//	02 01 02                 Type, in 1 byte
//	00                       no more fields

// The bounds on a document that is read.
const (
	maxNameBytes  = 100
	maxNesting    = 32
	maxPassedOver = 100 // the paths that are reported

	// An empty record takes one byte, and may stand for a large struct. So the
	// memory for lists is bounded: to some that is free, and a multiple of the bytes.
	freeMemory    = 16 << 20
	memoryPerByte = 32
)

// document lays out the struct that p points at. When reading, it returns the
// paths of the fields that it passed over, such as "Schema.Cubes.Actions".
func document[T any](c *coder, p *T) (passedOver []string) {
	d := &documentCoder{coder: c, records: map[reflect.Type]*record{}}
	root := reflect.ValueOf(p).Elem()
	if !c.reading {
		start := len(c.data)
		d.structure(root)
		var names coder
		list(&names, &d.names, text)
		c.insert(start, names.data)
		return nil
	}
	d.memory = freeMemory + memoryPerByte*uint64(len(c.data))
	d.passedOver = map[string]bool{}
	shortList(c, &d.names, text)
	if slices.ContainsFunc(d.names, func(name string) bool { return len(name) > maxNameBytes }) {
		c.fail("a field's name is too long")
	}
	d.structure(root)
	return slices.Sorted(maps.Keys(d.passedOver))
}

type documentCoder struct {
	*coder
	names   []string
	records map[reflect.Type]*record

	// These are for reading.
	memory     uint64   // what may still be allocated
	path       []string // the names of the fields that are open
	passedOver map[string]bool
}

// record is how one document numbers the fields of a struct.
type record struct {
	fields  []feature.Field
	numbers []uint64 // of their names, from 1; 0 until the document has used one
}

func (d *documentCoder) recordOf(t reflect.Type) *record {
	r := d.records[t]
	if r == nil {
		r = &record{fields: feature.Fields(t)}
		r.numbers = make([]uint64, len(r.fields))
		d.records[t] = r
	}
	return r
}

func (d *documentCoder) writeRecord(v reflect.Value, r *record) {
	for i := range r.fields {
		f := &r.fields[i]
		value := v.FieldByIndex(f.Index)
		if value.IsZero() {
			continue
		}
		if r.numbers[i] == 0 {
			r.numbers[i] = d.numberOf(f.Name)
		}
		d.number(r.numbers[i])
		start := len(d.data)
		d.number(0) // room for the length, which mostly takes one byte
		d.value(value)
		d.setLength(start)
	}
	d.number(0)
}

// setLength replaces the byte at start with the number of bytes that follow it.
func (d *documentCoder) setLength(start int) {
	if d.err != nil {
		return
	}
	var room [binary.MaxVarintLen64]byte
	length := binary.AppendUvarint(room[:0], uint64(len(d.data)-start-1))
	d.data[start] = length[0]
	if len(length) > 1 {
		d.insert(start+1, length[1:])
	}
}

func (d *documentCoder) numberOf(name string) uint64 {
	if !slices.Contains(d.names, name) {
		d.names = append(d.names, name)
	}
	return uint64(slices.Index(d.names, name)) + 1
}

func (d *documentCoder) readRecord(v reflect.Value, r *record) {
	if len(d.path) > maxNesting {
		d.fail("records are nested too deeply")
	}
	for d.goesOn() {
		number := d.number(0)
		if number == 0 {
			return
		}
		if number > uint64(len(d.names)) {
			d.fail("a field has no name")
			return
		}
		name := d.names[number-1]
		data := d.take(d.number(0))
		d.path = append(d.path, name)
		if f := r.field(number, name); f != nil {
			d.readField(v.FieldByIndex(f.Index), data)
		} else if len(d.passedOver) < maxPassedOver {
			d.passedOver[strings.Join(d.path, ".")] = true
		}
		d.path = d.path[:len(d.path)-1]
	}
}

// field returns the one that has a name with a number, or nil.
func (r *record) field(number uint64, name string) *feature.Field {
	at := slices.Index(r.numbers, number)
	if at < 0 {
		at = slices.IndexFunc(r.fields, func(f feature.Field) bool { return f.Name == name })
	}
	if at < 0 {
		return nil
	}
	r.numbers[at] = number
	return &r.fields[at]
}

// readField reads a value that must take up all of some data.
func (d *documentCoder) readField(v reflect.Value, data []byte) {
	rest := d.data
	d.data = data
	d.value(v)
	if len(d.data) > 0 {
		d.fail("a field has bytes left over")
	}
	if d.err == nil {
		d.data = rest
	}
}

// value lays out a variable by its type.
func (d *documentCoder) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct, reflect.Slice:
		d.composite(v)
	case reflect.Map:
		d.dictionary(v)
	case reflect.Pointer:
		d.pointer(v)
	case reflect.String:
		s := v.String()
		text(d.coder, &s)
		if d.reading {
			v.SetString(s)
		}
	case reflect.Bool:
		b := v.Bool()
		flags(d.coder, &b)
		if d.reading {
			v.SetBool(b)
		}
	default:
		d.numeric(v)
	}
}

func (d *documentCoder) composite(v reflect.Value) {
	switch v.Type() {
	case reflect.TypeFor[olap.Set]():
		set(d.coder, v.Addr().Interface().(*olap.Set))
	case reflect.TypeFor[[]uint32]():
		deltas(d.coder, v.Addr().Interface().(*[]uint32))
	case reflect.TypeFor[time.Time]():
		instant(d.coder, v.Addr().Interface().(*time.Time))
	case reflect.TypeFor[olap.Value]():
		value(d.coder, v.Addr().Interface().(*olap.Value))
	default:
		if v.Kind() == reflect.Slice {
			d.slice(v)
		} else {
			d.structure(v)
		}
	}
}

func (d *documentCoder) structure(v reflect.Value) {
	if d.reading {
		d.readRecord(v, d.recordOf(v.Type()))
	} else {
		d.writeRecord(v, d.recordOf(v.Type()))
	}
}

func (d *documentCoder) numeric(v reflect.Value) {
	switch {
	case v.CanInt():
		if n := d.signedNumber(v.Int()); v.OverflowInt(n) {
			d.fail("a number is too large")
		} else if d.reading {
			v.SetInt(n)
		}
	case v.CanUint():
		if n := d.number(v.Uint()); v.OverflowUint(n) {
			d.fail("a number is too large")
		} else if d.reading {
			v.SetUint(n)
		}
	case v.CanFloat():
		f := v.Float()
		float(d.coder, &f)
		if d.reading {
			v.SetFloat(f)
		}
	default:
		d.stop(fmt.Errorf("a document cannot hold a %s", v.Type()))
	}
}

// allocate reports whether there are bytes and memory for some items, each of a size.
func (d *documentCoder) allocate(items uint64, size uintptr) bool {
	switch {
	case items > uint64(len(d.data)):
		d.fail("a list is cut off")
	case items*uint64(size) > d.memory:
		d.fail("it would take far more memory than it has bytes")
	default:
		d.memory -= items * uint64(size)
	}
	return d.err == nil
}

func (d *documentCoder) slice(v reflect.Value) {
	n, present := d.length(v.Len(), !v.IsNil())
	if d.reading {
		if !present || !d.allocate(n, v.Type().Elem().Size()) {
			return
		}
		v.Set(reflect.MakeSlice(v.Type(), int(n), int(n)))
	}
	for i := 0; i < v.Len() && d.goesOn(); i++ {
		d.value(v.Index(i))
	}
}

func (d *documentCoder) pointer(v reflect.Value) {
	present := !v.IsNil()
	flags(d.coder, &present)
	if !present {
		return
	}
	if d.reading {
		if !d.allocate(1, v.Type().Elem().Size()) {
			return
		}
		v.Set(reflect.New(v.Type().Elem()))
	}
	d.value(v.Elem())
}

// dictionary lays out a map as a list of keys and values, in the order of the keys' texts.
func (d *documentCoder) dictionary(v reflect.Value) {
	t := v.Type()
	n, present := d.length(v.Len(), !v.IsNil())
	key := reflect.New(t.Key()).Elem()
	item := reflect.New(t.Elem()).Elem()
	if !d.reading {
		byText := func(a, b reflect.Value) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }
		for _, each := range slices.SortedFunc(v.Seq(), byText) {
			key.Set(each)
			item.Set(v.MapIndex(each))
			d.value(key)
			d.value(item)
		}
		return
	}
	if !present || !d.allocate(n, 2*(t.Key().Size()+t.Elem().Size())) {
		return
	}
	v.Set(reflect.MakeMap(t))
	for ; n > 0 && d.goesOn(); n-- {
		key.SetZero()
		item.SetZero()
		d.value(key)
		d.value(item)
		v.SetMapIndex(key, item)
	}
}
