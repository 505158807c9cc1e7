// Package wire lays out the messages of docs/internals/protocol.md: those of the
// sync protocol, and the packed replies that our XMLA client asks our server for.
//
// Each layout is one function that both writes and reads, so the two cannot
// disagree. A layout assigns to its argument only when reading: what is written
// may be shared with other goroutines.
//
// Requests, slices and cellsets have fixed layouts. What describes a server or a
// database goes as a [document], which can gain fields.
package wire

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// ErrMalformed marks bytes that are not the message that they should be.
var ErrMalformed = errors.New("malformed message")

// Message is the body of a frame.
type Message interface{ layout(*coder) }

// Append appends the bytes of m.
func Append(data []byte, m Message) []byte {
	c := coder{data: data}
	m.layout(&c)
	return c.data
}

// Encode returns the bytes of m, and whether they are at most limit and ctx has
// not ended. It stops soon after either, since a small request can name a large
// thing many times.
func Encode(ctx context.Context, m Message, limit int64) (data []byte, whole bool) {
	c := coder{ctx: ctx, limit: limit}
	m.layout(&c)
	return c.data, c.err == nil && !c.full()
}

// Decode fills m, which keeps no reference to data. What it allocates is in
// proportion to len(data).
func Decode(ctx context.Context, data []byte, m Message) error { return DecodeWithin(ctx, data, m, 0) }

// DecodeWithin is [Decode], but refuses with [olap.ErrLimit] a result that has more
// than maxCells cells, tuples on an axis, or values in a table. With 0 it refuses none.
func DecodeWithin(ctx context.Context, data []byte, m Message, maxCells int) error {
	c := coder{ctx: ctx, data: data, reading: true, maxCells: maxCells}
	m.layout(&c)
	if len(c.data) > 0 {
		c.fail("bytes are left over")
	}
	return c.err
}

// coder appends to data, or consumes it. After a failure all reads give zeros.
type coder struct {
	ctx      context.Context // or nil
	items    int             // of all lists so far
	data     []byte
	reading  bool
	limit    int64 // for writing; 0 for none
	maxCells int   // for reading; 0 for none
	err      error
}

func (c *coder) full() bool { return c.limit > 0 && int64(len(c.data)) > c.limit }

// goesOn reports whether there is any use in another item of a list.
func (c *coder) goesOn() bool {
	const step = 1 << 12
	c.items++
	if c.items%step == 0 {
		c.pause()
	}
	return c.err == nil && !c.full()
}

// pause looks whether the context has ended. It also doubles the room of a long
// message, which append would copy many more times as it grows by quarters.
func (c *coder) pause() {
	const ahead = 256 << 10
	if c.ctx != nil && c.ctx.Err() != nil {
		c.stop(c.ctx.Err())
	} else if n := len(c.data); !c.reading && n > ahead && cap(c.data)-n < ahead {
		c.data = append(make([]byte, 0, 2*n), c.data...)
	}
}

func (c *coder) fail(why string) { c.stop(fmt.Errorf("%w: %s", ErrMalformed, why)) }

func (c *coder) stop(err error) {
	c.data = nil
	c.err = cmp.Or(c.err, err)
}

// number writes n, or reads a number in its place.
func (c *coder) number(n uint64) uint64 {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, n)
		return n
	}
	n, size := binary.Uvarint(c.data)
	if size <= 0 {
		c.fail("a number is cut off")
		return 0
	}
	c.data = c.data[size:]
	return n
}

func (c *coder) signedNumber(n int64) int64 {
	zigzag := c.number(uint64(n<<1 ^ n>>63))
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (c *coder) take(n uint64) []byte {
	if n > uint64(len(c.data)) {
		c.fail("it is cut off")
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

// insert puts bytes before others that have been written.
func (c *coder) insert(at int, data []byte) {
	if c.err == nil {
		c.data = slices.Insert(c.data, at, data...)
	}
}

func unsigned[T ~uint8 | ~uint32 | ~uint64](c *coder, p *T) {
	n := c.number(uint64(*p))
	if c.reading {
		*p = T(n)
		if uint64(*p) != n {
			c.fail("a number is too large")
		}
	}
}

func signed[T ~int | ~int32 | ~int64](c *coder, p *T) {
	n := c.signedNumber(int64(*p))
	if c.reading {
		*p = T(n)
		if int64(*p) != n {
			c.fail("a number is too large")
		}
	}
}

// flags packs up to 64 booleans in one number, the first in its lowest bit.
func flags(c *coder, all ...*bool) {
	var bits uint64
	for i, p := range all {
		if *p {
			bits |= 1 << i
		}
	}
	bits = c.number(bits)
	if !c.reading {
		return
	}
	for i, p := range all {
		*p = bits>>i&1 == 1
	}
	if bits>>len(all) != 0 {
		c.fail("an unknown flag is set")
	}
}

func float(c *coder, p *float64) {
	if !c.reading {
		c.data = binary.LittleEndian.AppendUint64(c.data, math.Float64bits(*p))
		return
	}
	if b := c.take(8); b != nil {
		*p = math.Float64frombits(binary.LittleEndian.Uint64(b))
	}
}

func text(c *coder, p *string) {
	n := c.number(uint64(len(*p)))
	if c.reading {
		*p = string(c.take(n))
	} else {
		c.data = append(c.data, *p...)
	}
}

func texts(c *coder, all ...*string) {
	for _, p := range all {
		text(c, p)
	}
}

func instant(c *coder, p *time.Time) {
	seconds := p.Unix()
	nanoseconds := uint32(p.Nanosecond())
	signed(c, &seconds)
	unsigned(c, &nanoseconds)
	if c.reading {
		*p = time.Unix(seconds, int64(nanoseconds)).UTC()
	}
}

// length tells a list that is absent from one that is empty, as olap does.
func (c *coder) length(n int, present bool) (uint64, bool) {
	var code uint64
	if present {
		code = uint64(n) + 1
	}
	code = c.number(code)
	if code == 0 {
		return 0, false
	}
	return code - 1, true
}

// list relies on every item taking a byte at least.
func list[L ~[]T, T any](c *coder, p *L, item func(*coder, *T)) {
	const ahead = 1 << 16 // the items to make room for before they are seen
	n, present := c.length(len(*p), *p != nil)
	switch {
	case !c.reading:
		for i := 0; i < len(*p) && c.goesOn(); i++ {
			item(c, &(*p)[i])
		}
	case n > uint64(len(c.data)):
		c.fail("a list is cut off")
	case present:
		items := make(L, 0, min(n, ahead))
		for i := 0; i < int(n) && c.goesOn(); i++ {
			if i == cap(items) {
				items = append(make(L, 0, min(int(n), 4*i)), items...)
			}
			items = items[:i+1]
			item(c, &items[i])
		}
		*p = items
	}
}

// shortList refuses a list of more than [MaxEntries] before it reads any.
func shortList[L ~[]T, T any](c *coder, p *L, item func(*coder, *T)) {
	if code, _ := binary.Uvarint(c.data); c.reading && code > MaxEntries+1 {
		c.stop(fmt.Errorf("%w: a list passes the limit of %d entries", olap.ErrLimit, MaxEntries))
	}
	list(c, p, item)
}

func bitmap(c *coder, p *[]bool) {
	if c.err != nil {
		return
	}
	n, present := c.length(len(*p), *p != nil)
	if !c.reading {
		start := len(c.data)
		c.data = append(c.data, make([]byte, (n+7)/8)...)
		for i, on := range *p {
			if on {
				c.data[start+i/8] |= 1 << (i % 8)
			}
		}
		return
	}
	packed := c.take(n/8 + min(n%8, 1))
	if present && c.err == nil {
		*p = make([]bool, n)
		for i := range *p {
			(*p)[i] = packed[i/8]>>(i%8)&1 == 1
		}
	}
}

// deltas suits numbers that mostly lie near the one before.
func deltas(c *coder, p *[]uint32) {
	var previous uint32
	list(c, p, func(c *coder, n *uint32) {
		step := int32(*n - previous)
		signed(c, &step)
		previous += uint32(step)
		if c.reading {
			*n = previous
		}
	})
}

func dictionary[T any](c *coder, p *map[string]T, item func(*coder, *T)) {
	var keys []string
	if len(*p) > 0 {
		keys = slices.AppendSeq(make([]string, 0, len(*p)), maps.Keys(*p))
		slices.Sort(keys)
	}
	list(c, &keys, func(c *coder, key *string) {
		value := (*p)[*key]
		text(c, key)
		item(c, &value)
		if c.reading {
			if *p == nil {
				*p = map[string]T{}
			}
			(*p)[*key] = value
		}
	})
}

func optional[T any](c *coder, p **T, item func(*coder, *T)) {
	present := *p != nil
	flags(c, &present)
	if present {
		pointer(item)(c, p)
	}
}

// pointer lays out what a pointer that is never nil points at.
func pointer[T any](item func(*coder, *T)) func(*coder, **T) {
	return func(c *coder, p **T) {
		if c.reading {
			*p = new(T)
		}
		item(c, *p)
	}
}
