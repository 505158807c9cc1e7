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

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// converter reads a value that is not null.
type converter func(parquet.Value) olap.Value

// typeOf leaves the column's type Empty where it depends on the values.
func typeOf(t parquet.Type) (source.Column, converter) {
	var logical format.LogicalTypeValue
	if l := t.LogicalType(); l != nil {
		logical = l.Value
	}
	switch l := logical.(type) {
	case *format.DecimalType:
		return typing.DecimalColumn(int(l.Scale)), func(v parquet.Value) olap.Value { return decimal(v, int(l.Scale)) }
	case *format.DateType:
		return source.Column{Type: olap.Date}, func(v parquet.Value) olap.Value {
			return olap.DateValue(time.UnixMicro(integer(v) * typing.Day).UTC())
		}
	case *format.TimestampType:
		return source.Column{Type: olap.Date}, func(v parquet.Value) olap.Value { return olap.DateValue(instant(v, l.Unit)) }
	case *format.TimeType:
		return source.Column{Type: olap.Text}, func(v parquet.Value) olap.Value {
			return olap.TextValue(instant(v, l.Unit).Format("15:04:05.999999"))
		}
	case *format.UUIDType:
		return source.Column{Type: olap.Text}, func(v parquet.Value) olap.Value {
			b := v.ByteArray()
			return olap.TextValue(fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]))
		}
	case *format.Float16Type:
		return source.Column{Type: olap.Float}, half
	case *format.IntType:
		if !l.IsSigned {
			return source.Column{}, unsigned
		}
	}
	return physicalType(t.Kind())
}

func physicalType(kind parquet.Kind) (source.Column, converter) {
	switch kind {
	case parquet.Boolean:
		return source.Column{Type: olap.Boolean}, func(v parquet.Value) olap.Value { return olap.BoolValue(v.Boolean()) }
	case parquet.Int32, parquet.Int64:
		return source.Column{Type: olap.Integer}, func(v parquet.Value) olap.Value { return olap.IntValue(integer(v)) }
	case parquet.Int96:
		return source.Column{Type: olap.Date}, legacyTimestamp
	case parquet.Float:
		return source.Column{Type: olap.Float}, func(v parquet.Value) olap.Value { return float(typing.Widen(v.Float())) }
	case parquet.Double:
		return source.Column{Type: olap.Float}, func(v parquet.Value) olap.Value { return float(v.Double()) }
	default:
		return source.Column{Type: olap.Text}, func(v parquet.Value) olap.Value {
			if !utf8.Valid(v.ByteArray()) {
				return olap.TextValue(hex.EncodeToString(v.ByteArray()))
			}
			return olap.TextValue(string(v.ByteArray()))
		}
	}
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

func instant(v parquet.Value, unit format.TimeUnit) time.Time {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.UnixMilli(integer(v)).UTC()
	case *format.NanoSeconds:
		return time.Unix(0, integer(v)).UTC()
	}
	return time.UnixMicro(integer(v)).UTC()
}

// legacyTimestamp reads what Spark and Impala write: nanoseconds, then a Julian day.
func legacyTimestamp(v parquet.Value) olap.Value {
	const unixEpoch = 2440588
	words := v.Int96()
	return olap.DateValue(time.Unix((int64(words[2])-unixEpoch)*24*60*60, int64(words[1])<<32|int64(words[0])).UTC())
}

func decimal(v parquet.Value, scale int) olap.Value {
	var n big.Int
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		if scale >= 0 && scale <= olap.MaxScale {
			return olap.DecimalValue(integer(v), uint8(scale))
		}
		n.SetInt64(integer(v))
	} else if b := v.ByteArray(); n.SetBytes(b).Sign() > 0 && b[0] >= 0x80 { // two's complement
		n.Sub(&n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	if n.IsInt64() && scale >= 0 && scale <= olap.MaxScale {
		return olap.DecimalValue(n.Int64(), uint8(scale))
	}
	places := min(max(scale, 0), 100)
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil)
	return typing.Exact(new(big.Rat).SetFrac(&n, power).FloatString(places))
}
