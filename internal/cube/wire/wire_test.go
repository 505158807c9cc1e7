package wire

import (
	"bytes"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

var update = flag.Bool("update", false, "rewrite testdata/messages.txt")

// notSent lists the fields that the protocol leaves out on purpose.
var notSent = []string{
	"Schema.Roles", "Origin.Cached", "Cellset.Version", "Cellset.Freshness", "Result.Freshness", "Style.Format",
	"Stats.Elapsed", "Stats.CacheHits", "Stats.RoundTrips",
}

// fill gives every field a value of its own, so that one which a layout forgets shows.
func fill(v reflect.Value, count *int) {
	*count++
	n := *count%100 + 1
	set := olap.SetOf(1, uint32(n)+2)
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		*p = time.Unix(int64(n), 5).UTC()
	case *olap.Set:
		*p = set
	case *olap.Filter:
		*p = olap.AnyOf(olap.Product{{Level: 1, Members: set}}, olap.Product{{Level: 2, Members: set}})
	case *olap.Value:
		*p = []olap.Value{
			olap.TextValue("é"), olap.IntValue(-3), olap.DecimalValue(1234, 2), olap.FloatValue(0.1),
			olap.BoolValue(true), olap.DateValue(time.Unix(86400, 0).UTC()),
		}[n%6]
	case *[]olap.Value:
		*p = make([]olap.Value, 7)
		for i := range 6 {
			fill(reflect.ValueOf(&(*p)[i]).Elem(), count)
		}
	case *error:
		*p = olap.ErrDenied
	default:
		fillKind(v, n, count)
	}
}

func fillKind(v reflect.Value, n int, count *int) {
	switch kind := v.Kind(); {
	case v.CanInt():
		v.SetInt(int64(-n))
	case v.CanUint():
		v.SetUint(uint64(n))
	case v.CanFloat():
		v.SetFloat(float64(n) / 8)
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString(fmt.Sprint(n))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), count)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), count)
	case kind == reflect.Map:
		value := reflect.New(v.Type().Elem()).Elem()
		fill(value, count)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("key"), value)
	default:
		for field, value := range v.Fields() {
			if !slices.Contains(notSent, v.Type().Name()+"."+field.Name) {
				fill(value, count)
			}
		}
	}
}

func blanks() []Message {
	return []Message{
		&Welcome{}, &Check{}, &State{}, &Keep{}, &Read{}, &Reply{}, &Facts{}, &Chunk{}, &End{}, &Execute{}, &Cellset{}, &Failure{},
		&Result{}, &MemberList{},
	}
}

func samples() []Message {
	all := blanks()
	for _, m := range all {
		fill(reflect.ValueOf(m).Elem(), new(int))
		if state, ok := m.(*State); ok {
			state.Schema.PassedOver = state.PassedOver // which is how it travels
		}
	}
	return all
}

func TestEveryFieldSurvives(t *testing.T) {
	for i, sent := range samples() {
		data := Append(nil, sent)
		got := blanks()[i]
		if err := Decode(t.Context(), data, got); err != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("%T comes back otherwise (%v):\n got %+v\nwant %+v", sent, err, got, sent)
		}
		for end := range data {
			if Decode(t.Context(), data[:end], blanks()[i]) == nil {
				t.Errorf("%T is accepted without its last %d bytes", sent, len(data)-end)
			}
		}
	}
}

// A change to the bytes of a fixed layout needs a new name for the protocol. A document
// may gain fields, so its recorded bytes need only be read in full and written again alike.
func TestTheBytesStayAsTheyAre(t *testing.T) {
	const golden = "testdata/messages.txt"
	want, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.Fields(string(want))
	got := Protocol + "\n"
	for i, m := range samples() {
		name := reflect.TypeOf(m).Elem().Name()
		if isDocument(m) && recorded[0] == Protocol {
			m = blanks()[i]
			data, err := hex.DecodeString(strings.TrimSuffix(recorded[slices.Index(recorded, name)+2], "."))
			if err := errors.Join(err, Decode(t.Context(), data, m)); err != nil {
				t.Fatalf("the recorded %s: %v", name, err)
			}
		}
		got += fmt.Sprintln(name, "=", hex.EncodeToString(Append(nil, m))+".")
	}
	if *update {
		if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if !slices.Equal(strings.Fields(got), recorded) {
		t.Errorf("the messages differ from %s:\n%s", golden, got)
	}
}

func isDocument(m Message) bool {
	switch m.(type) {
	case *Welcome, *State:
		return true
	}
	return false
}

// This is the example in docs/internals/protocol.md.
func TestARequestByHand(t *testing.T) {
	request := olap.Request{
		Measures: []olap.MeasureID{1}, Grain: []olap.LevelID{2}, Filter: olap.AnyOf(olap.Product{{Level: 0, Members: olap.SetOf(1, 2)}}),
	}
	frame := Frame{Kind: KindRead, Call: 7, Body: Append(nil, &Read{Version: "v1", Batch: olap.Batch{Slices: []olap.Request{request}}})}
	if got, want := fmt.Sprintf("% x", frame.Bytes()), "02 07 02 76 31 02 00 02 02 02 04 02 02 00 02 01 01 00 00"; got != want {
		t.Errorf("got %s; want %s", got, want)
	}
}

func FuzzDecode(f *testing.F) {
	for i, m := range samples() {
		f.Add(uint8(i), Append(nil, m))
	}
	state := uint8(slices.IndexFunc(blanks(), func(m Message) bool { return reflect.TypeOf(m) == reflect.TypeFor[*State]() }))
	f.Add(state, Append(nil, &laterState))
	for _, data := range faultyStates() {
		if len(data) < 1<<10 { // long seeds slow the search
			f.Add(state, data)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		i := int(which) % len(blanks())
		first := blanks()[i]
		second := blanks()[i]
		if Decode(t.Context(), data, first) != nil {
			return
		}
		again := Append(nil, first)
		if err := Decode(t.Context(), again, second); err != nil || !bytes.Equal(Append(nil, second), again) {
			t.Errorf("%T does not survive a second trip: %v", first, err)
		}
	})
}
