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
	d := &documentCoder{coder: c, fields: map[reflect.Type][]field{}}
	root := reflect.ValueOf(p).Elem()
	if !c.reading {
		start := len(c.data)
		d.writeRecord(root)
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
	d.readRecord(root)
	return slices.Sorted(maps.Keys(d.passedOver))
}

type documentCoder struct {
	*coder
	names  []string
	fields map[reflect.Type][]field

	// These are for reading.
	memory     uint64   // what may still be allocated
	path       []string // the names of the fields that are open
	passedOver map[string]bool
}

type field struct {
	feature.Field
	number uint64 // of its name, from 1, once that has been written
}

func (d *documentCoder) fieldsOf(t reflect.Type) []field {
	fields, ok := d.fields[t]
	if ok {
		return fields
	}
	for _, f := range feature.Fields(t) {
		fields = append(fields, field{Field: f})
	}
	d.fields[t] = fields
	return fields
}

func (d *documentCoder) writeRecord(v reflect.Value) {
	fields := d.fieldsOf(v.Type())
	for i := range fields {
		value := v.FieldByIndex(fields[i].Index)
		if value.IsZero() {
			continue
		}
		d.number(d.numberOf(&fields[i]))
		start := len(d.data)
		d.value(value)
		var length [binary.MaxVarintLen64]byte
		d.insert(start, binary.AppendUvarint(length[:0], uint64(len(d.data)-start)))
	}
	d.number(0)
}

func (d *documentCoder) numberOf(f *field) uint64 {
	if f.number == 0 {
		if !slices.Contains(d.names, f.Name) {
			d.names = append(d.names, f.Name)
		}
		f.number = uint64(slices.Index(d.names, f.Name)) + 1
	}
	return f.number
}

func (d *documentCoder) readRecord(v reflect.Value) {
	if len(d.path) > maxNesting {
		d.fail("records are nested too deeply")
	}
	fields := d.fieldsOf(v.Type())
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
		if at := slices.IndexFunc(fields, func(f field) bool { return f.Name == name }); at >= 0 {
			d.readField(v.FieldByIndex(fields[at].Index), data)
		} else if len(d.passedOver) < maxPassedOver {
			d.passedOver[strings.Join(d.path, ".")] = true
		}
		d.path = d.path[:len(d.path)-1]
	}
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
	switch p := v.Addr().Interface().(type) {
	case *olap.Set:
		set(d.coder, p)
	case *[]uint32:
		deltas(d.coder, p)
	case *time.Time:
		instant(d.coder, p)
	case *olap.Value:
		value(d.coder, p)
	default:
		d.valueByKind(v)
	}
}

func (d *documentCoder) valueByKind(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct && d.reading:
		d.readRecord(v)
	case kind == reflect.Struct:
		d.writeRecord(v)
	case kind == reflect.Slice:
		d.slice(v)
	case kind == reflect.Map:
		d.dictionary(v)
	case kind == reflect.Pointer:
		d.pointer(v)
	case kind == reflect.String:
		scalar(d, v.String(), v.SetString, text)
	case kind == reflect.Bool:
		scalar(d, v.Bool(), v.SetBool, func(c *coder, p *bool) { flags(c, p) })
	case v.CanFloat():
		scalar(d, v.Float(), v.SetFloat, float)
	case v.CanInt():
		if v.OverflowInt(scalar(d, v.Int(), v.SetInt, signed)) {
			d.fail("a number is too large")
		}
	case v.CanUint():
		if v.OverflowUint(scalar(d, v.Uint(), v.SetUint, unsigned)) {
			d.fail("a number is too large")
		}
	default:
		d.stop(fmt.Errorf("a document cannot hold a %s", v.Type()))
	}
}

// scalar writes a value, or reads one in its place and stores that.
func scalar[T any](d *documentCoder, value T, store func(T), layout func(*coder, *T)) T {
	layout(d.coder, &value)
	if d.reading {
		store(value)
	}
	return value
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
