package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/cells"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// converter reads a value that is not null.
type converter func(parquet.Value) olap.Value

// conversion is how the values of a column become cells.
type conversion struct {
	convert converter
	// kind is not Empty where a page's array says all that convert does: its integers
	// times unit are the cells' bits, or it holds doubles, or bytes that may be text.
	kind cells.Kind
	unit int64
}

// typeOf leaves the column's type Empty where it depends on the values.
func typeOf(t parquet.Type) (source.Column, conversion) {
	var logical format.LogicalTypeValue
	if l := t.LogicalType(); l != nil {
		logical = l.Value
	}
	isInteger := t.Kind() == parquet.Int32 || t.Kind() == parquet.Int64
	switch l := logical.(type) {
	case *format.DecimalType:
		column := typing.DecimalColumn(int(l.Scale))
		if isInteger && l.Scale >= 0 && l.Scale <= olap.MaxScale {
			return column, scaled(olap.Decimal, uint8(l.Scale), 1)
		}
		return column, conversion{convert: func(v parquet.Value) olap.Value { return decimal(v, int(l.Scale)) }}
	case *format.DateType:
		return source.Column{Type: olap.Date}, scaled(olap.Date, 0, typing.Day)
	case *format.TimestampType:
		return source.Column{Type: olap.Date}, timestamps(l.Unit)
	case *format.TimeType:
		return source.Column{Type: olap.Text}, conversion{convert: func(v parquet.Value) olap.Value {
			return olap.TextValue(timestamps(l.Unit).convert(v).Time().Format("15:04:05.999999"))
		}}
	case *format.UUIDType:
		return source.Column{Type: olap.Text}, conversion{convert: uuid}
	case *format.Float16Type:
		return source.Column{Type: olap.Float}, conversion{convert: half}
	case *format.IntType:
		if !l.IsSigned {
			return source.Column{}, conversion{convert: unsigned}
		}
	}
	return physicalType(t.Kind())
}

func physicalType(kind parquet.Kind) (source.Column, conversion) {
	switch kind {
	case parquet.Boolean:
		return source.Column{Type: olap.Boolean}, conversion{convert: boolean}
	case parquet.Int32, parquet.Int64:
		return source.Column{Type: olap.Integer}, scaled(olap.Integer, 0, 1)
	case parquet.Int96:
		return source.Column{Type: olap.Date}, conversion{convert: legacyTimestamp}
	case parquet.Float:
		return source.Column{Type: olap.Float}, conversion{convert: single}
	case parquet.Double:
		return source.Column{Type: olap.Float}, conversion{convert: double, kind: cells.Float}
	default:
		return source.Column{Type: olap.Text}, conversion{convert: text, kind: cells.Text}
	}
}

// scaled converts integers that count some unit.
func scaled(t olap.Type, scale uint8, unit int64) conversion {
	convert := func(v parquet.Value) olap.Value { return vector.Value(t, scale, integer(v)*unit) }
	return conversion{convert: convert, kind: cells.KindOf(t, scale), unit: unit}
}

func timestamps(unit format.TimeUnit) conversion {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return scaled(olap.Date, 0, 1000)
	case *format.NanoSeconds:
		return conversion{convert: func(v parquet.Value) olap.Value { return olap.DateValue(time.Unix(0, integer(v)).UTC()) }}
	}
	return scaled(olap.Date, 0, 1)
}

func boolean(v parquet.Value) olap.Value { return olap.BoolValue(v.Boolean()) }
func single(v parquet.Value) olap.Value  { return float(typing.Widen(v.Float())) }
func double(v parquet.Value) olap.Value  { return float(v.Double()) }
func text(v parquet.Value) olap.Value    { return olap.TextValue(string(asText(v.ByteArray()))) }

// asText spells in hexadecimal what is not UTF-8.
func asText(b []byte) []byte {
	if utf8.Valid(b) {
		return b
	}
	return hex.AppendEncode(nil, b)
}

func uuid(v parquet.Value) olap.Value {
	b := v.ByteArray()
	return olap.TextValue(fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]))
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func unsigned(v parquet.Value) olap.Value {
	if v.Kind() == parquet.Int32 {
		return olap.IntValue(int64(v.Uint32()))
	}
	if v.Int64() < 0 {
		return olap.TextValue(strconv.FormatUint(v.Uint64(), 10))
	}
	return olap.IntValue(v.Int64())
}

// float takes NaN for a missing value, which is what data frames mean by it.
func float(f float64) olap.Value {
	if math.IsNaN(f) {
		return olap.Value{}
	}
	return olap.FloatValue(f)
}

func half(v parquet.Value) olap.Value {
	bits := binary.LittleEndian.Uint16(v.ByteArray())
	sign := 1 - 2*float64(bits>>15)
	exponent := int(bits >> 10 & 31)
	fraction := float64(bits & 1023)
	switch exponent {
	case 0:
		return float(sign * math.Ldexp(fraction, -24))
	case 31:
		return float(sign * math.Inf(1) * max(0, 1-fraction)) // NaN unless the fraction is 0
	}
	return float(sign * math.Ldexp(1024+fraction, exponent-25))
}

// legacyTimestamp reads what Spark and Impala write: nanoseconds, then a Julian day.
func legacyTimestamp(v parquet.Value) olap.Value {
	const unixEpoch = 2440588
	words := v.Int96()
	return olap.DateValue(time.Unix((int64(words[2])-unixEpoch)*24*60*60, int64(words[1])<<32|int64(words[0])).UTC())
}

func decimal(v parquet.Value, scale int) olap.Value {
	unscaled, fits := unscaledOf(v)
	if fits && scale >= 0 && scale <= olap.MaxScale {
		return olap.DecimalValue(unscaled, uint8(scale))
	}
	var n big.Int
	if fits {
		n.SetInt64(unscaled)
	} else if b := v.ByteArray(); n.SetBytes(b).Sign() > 0 && b[0] >= 0x80 { // two's complement
		n.Sub(&n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	places := min(max(scale, 0), 100)
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil)
	return typing.Exact(new(big.Rat).SetFrac(&n, power).FloatString(places))
}

// unscaledOf returns the digits of a decimal, if they fit 64 bits.
func unscaledOf(v parquet.Value) (n int64, fits bool) {
	if kind := v.Kind(); kind == parquet.Int32 || kind == parquet.Int64 {
		return integer(v), true
	}
	for i, b := range v.ByteArray() { // the highest comes first, and has the sign
		switch {
		case i == 0:
			n = int64(int8(b))
		case n<<8>>8 != n:
			return 0, false
		default:
			n = n<<8 | int64(b)
		}
	}
	return n, true
}
