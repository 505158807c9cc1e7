// Package packed has the pieces that the blobs of a cube file are written in:
// varints, sets, arrays and compression. Reading trusts nothing.
package packed

import (
	"encoding/binary"
	"fmt"
	"math"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/pivotkit/pivotkit/olap"
)

// MaxRatio bounds what a blob may unpack to, so that no small one causes a
// large allocation. A writer pads a blob that compresses better than this.
const MaxRatio = 1024

var errMalformed = fmt.Errorf("%w: a blob is malformed", olap.ErrDamaged)

// Reader takes values from the front of some bytes. After the first that is
// malformed it returns zeros, and Err says so.
type Reader struct {
	data   []byte
	failed bool
}

// NewReader reads bytes that are not compressed.
func NewReader(data []byte) *Reader { return &Reader{data: data} }

// Err returns an error of kind [olap.ErrDamaged] if any read has failed.
func (r *Reader) Err() error {
	if r.failed {
		return errMalformed
	}
	return nil
}

// Require fails the reader unless a condition holds.
func (r *Reader) Require(condition bool) {
	if !condition {
		r.data = nil
		r.failed = true
	}
}

// Len returns the number of bytes left.
func (r *Reader) Len() int { return len(r.data) }

// Below reads an unsigned varint that is less than limit.
func (r *Reader) Below(limit uint64) uint64 {
	v, n := binary.Uvarint(r.data)
	if n <= 0 || v >= limit {
		r.Require(false)
		return 0
	}
	r.data = r.data[n:]
	return v
}

// Count reads the number of some things that take at least a byte each.
func (r *Reader) Count() int { return int(r.Below(uint64(len(r.data)))) }

// Int reads a signed varint.
func (r *Reader) Int() int64 {
	v, n := binary.Varint(r.data)
	if n <= 0 {
		r.Require(false)
		return 0
	}
	r.data = r.data[n:]
	return v
}

// Bytes reads n bytes, without copying.
func (r *Reader) Bytes(n int) []byte {
	r.Require(n >= 0 && n <= len(r.data))
	if r.failed {
		return nil
	}
	taken := r.data[:n:n]
	r.data = r.data[n:]
	return taken
}

// AppendSet appends the number of ranges, then each one's gap and length.
func AppendSet(data []byte, s olap.Set) []byte {
	data = binary.AppendUvarint(data, uint64(len(s)))
	var end uint32
	for _, r := range s {
		data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(r.Lo-end)), uint64(r.Hi-r.Lo))
		end = r.Hi
	}
	return data
}

// Set reads a set whose members are less than limit.
func (r *Reader) Set(limit uint32) (s olap.Set) {
	var end uint32
	for i := range r.Count() {
		lo := end + uint32(r.Below(uint64(limit-end)))
		hi := lo + uint32(r.Below(uint64(limit-lo)+1))
		r.Require(lo < hi && (i == 0 || lo > end))
		if r.failed {
			return nil
		}
		s = append(s, olap.Range{Lo: lo, Hi: hi})
		end = hi
	}
	return s
}

// AppendArray appends the length of an array, then the difference of each
// entry from the one before it, modulo 2^32.
func AppendArray(data []byte, array []uint32) []byte {
	data = binary.AppendUvarint(data, uint64(len(array)))
	var last uint32
	for _, v := range array {
		data = binary.AppendVarint(data, int64(int32(v-last)))
		last = v
	}
	return data
}

// Array reads what [AppendArray] wrote.
func (r *Reader) Array() []uint32 {
	array := make([]uint32, r.Count())
	var last uint32
	data := r.data
	for i := range array {
		if len(data) > 0 && data[0] < 0x80 { // most differences are small
			last += uint32(data[0]>>1) ^ -uint32(data[0]&1)
			data = data[1:]
		} else if v, n := binary.Varint(data); n > 0 {
			last += uint32(v)
			data = data[n:]
		} else {
			r.Require(false)
			return nil
		}
		array[i] = last
	}
	r.data = data
	return array
}

// Compress returns a blob for data that queries read, and that must unpack fast.
func Compress(data []byte) []byte { return frame(len(data), s2.EncodeBetter(nil, data)) }

// Decompress reads what [Compress] wrote.
func Decompress(blob []byte) *Reader {
	size, body := unframe(blob)
	if n, err := s2.DecodedLen(body); err != nil || n != size {
		return &Reader{failed: true}
	}
	data, err := s2.Decode(nil, body)
	return &Reader{data: data, failed: err != nil}
}

var zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
	// Only invalid options fail.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
		zstd.WithEncoderConcurrency(2), zstd.WithWindowSize(1<<18), zstd.WithAllLitEntropyCompression(true))
	return encoder
})

var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	// Only invalid options fail.
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(2), zstd.WithDecodeAllCapLimit(true))
	return decoder
})

// Squeeze returns a blob for data that is seldom read, and should be small.
func Squeeze(data []byte) []byte { return frame(len(data), zstdEncoder().EncodeAll(data, nil)) }

// Unsqueeze reads what [Squeeze] wrote.
func Unsqueeze(blob []byte) *Reader {
	size, body := unframe(blob)
	data, err := zstdDecoder().DecodeAll(body, make([]byte, 0, size))
	if err != nil || len(data) != size {
		return &Reader{failed: true}
	}
	return &Reader{data: data}
}

// frame puts the unpacked and the packed size before a compressed body, and padding after it.
func frame(size int, body []byte) []byte {
	blob := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(size)), uint64(len(body)))
	blob = append(blob, body...)
	return append(blob, make([]byte, max(0, size/MaxRatio+1-len(blob)))...)
}

func unframe(blob []byte) (size int, body []byte) {
	r := NewReader(blob)
	size = int(r.Below(min(uint64(len(blob))*MaxRatio, math.MaxInt)))
	return size, r.Bytes(r.Count())
}
