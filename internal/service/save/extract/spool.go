package extract

import (
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// spool keeps records in a temporary file, to be read any number of times.
type spool struct {
	file   *os.File
	writer *csv.Writer
}

func (s *spool) open() (err error) {
	if s.file, err = os.CreateTemp("", "pivot-facts-*.csv"); err == nil {
		s.writer = csv.NewWriter(s.file)
	}
	return err
}

func (s *spool) write(record []string) error { return s.writer.Write(record) }

func (s *spool) flush() error {
	s.writer.Flush()
	return s.writer.Error()
}

func (s *spool) records() iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		reader := csv.NewReader(io.NewSectionReader(s.file, 0, math.MaxInt64))
		reader.ReuseRecord = true
		for {
			record, err := reader.Read()
			if errors.Is(err, io.EOF) || !yield(record, err) || err != nil {
				return
			}
		}
	}
}

func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	return errors.Join(s.file.Close(), os.Remove(s.file.Name()))
}

// numbers finds the type that holds all of a measure's values. Servers send
// amounts of money as doubles; those with few digits are kept as decimals, so
// that they add up exactly.
type numbers struct {
	widest       olap.Type
	whole, scale int // the most digits before and after the point
}

// note takes account of v, and returns its text.
func (n *numbers) note(v olap.Value) string {
	const doubleDigits = 12 // of its 15; a longer one has probably been rounded
	text := v.String()
	t := v.Type()
	if t == olap.Float && !math.IsInf(v.Float(), 0) && !math.IsNaN(v.Float()) {
		if plain := strconv.FormatFloat(v.Float(), 'f', -1, 64); len(plain) <= doubleDigits+len("-.") {
			text = plain
			t = olap.Decimal
		}
	}
	if t == olap.Integer || t == olap.Decimal {
		whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
		n.whole = max(n.whole, len(whole))
		n.scale = max(n.scale, len(fraction))
	}
	n.widest = max(n.widest, t)
	return text
}

func (n *numbers) column(name string) source.Column {
	const maxScale, maxDigits = 6, 18
	switch {
	case n.widest == olap.Empty:
		return source.Column{Name: name, Type: olap.Integer}
	case n.widest != olap.Decimal:
		return source.Column{Name: name, Type: n.widest}
	case n.scale > maxScale || n.whole+n.scale > maxDigits:
		return source.Column{Name: name, Type: olap.Float}
	}
	return source.Column{Name: name, Type: olap.Decimal, Scale: uint8(n.scale)}
}
