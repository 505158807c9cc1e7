package input

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/delimited"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/frame"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/pinned"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// listing is the files of a table.
type listing struct {
	parts  []part
	schema []source.Column // from a Delta log, or nil
}

// part is one file of a table.
type part struct {
	name string // relative to the source's folder
	pin  *pinned.File
	// constants are the values that its path or a log gives to all of its rows.
	constants []constant
	// logged says that a Delta log lists it. A column that it lacks is then null.
	logged bool
	// generated says that it is one of many that a program wrote, some of which may be empty.
	generated bool
}

type constant struct {
	column string
	value  olap.Value
}

// fileSet is a table made of files, whose columns may come in any order.
type fileSet struct {
	folder   *folder
	parts    []part
	names    []string       // of the parts
	index    map[string]int // by name
	stamps   uint64         // see [stampsOf]
	settings *settings
	header   []source.Column
	// commas says that the first file is separated by commas, which are then
	// hardly its decimal mark.
	commas bool
	// distinct says that no file is a copy of another. The table's learning guards it.
	distinct bool

	mu    sync.Mutex
	sheet *sheetFile // the last that was loaded, since loading is slow
}

// dataFile is one open file of any format.
type dataFile interface {
	columns() []source.Column
	// send feeds the rows to a scan, but for those that an earlier read saw. The
	// pattern says where each of the table's columns is.
	send(ctx context.Context, s *scan, pattern chunk, earlier *fileMark) (fileMark, error)
	Close() error
}

// openFileSet pins all files before it reads any, so that the table is read as it was at one time.
func openFileSet(ctx context.Context, dir *folder, files listing, with *settings) (*fileSet, error) {
	set := &fileSet{folder: dir, parts: files.parts, index: map[string]int{}, settings: with, header: files.schema}
	deadline := time.Now().Add(pinned.WritersPause)
	for i := range set.parts {
		p := &set.parts[i]
		var err error
		if p.pin, err = dir.pins.Pin(ctx, dir.path(p.name), p.name, isText(p.name), deadline); err != nil {
			return nil, err
		}
		set.names = append(set.names, p.name)
		set.index[p.name] = i
	}
	set.stamps = stampsOf(set.parts)
	if set.header == nil {
		if err := set.readHeader(ctx); err != nil {
			return nil, set.explain(ctx, err)
		}
	}
	return set, nil
}

// readHeader takes the columns of the first file, and those of the paths.
func (f *fileSet) readHeader(ctx context.Context) error {
	first, err := f.open(ctx, f.parts[0])
	for i := 1; errors.Is(err, frame.ErrEmpty) && f.parts[i-1].generated && i < len(f.parts); i++ {
		first, err = f.open(ctx, f.parts[i])
	}
	if err != nil {
		return err
	}
	f.header = slices.Clone(first.columns())
	if text, ok := first.(*textFile); ok {
		f.commas = text.Separator == ','
	}
	if len(f.parts) > 1 { // another file may declare a wider type
		for i, c := range f.header {
			if c.Type == olap.Integer || c.Type == olap.Decimal {
				f.header[i] = source.Column{Name: c.Name}
			}
		}
	}
	seen := map[string]bool{}
	for _, p := range f.parts {
		for _, c := range p.constants {
			if !seen[c.column] && !Has(f.header, c.column) {
				f.header = append(f.header, source.Column{Name: c.column})
			}
			seen[c.column] = true
		}
	}
	return first.Close()
}

func (f *fileSet) columns() []source.Column { return f.header }

func (f *fileSet) open(ctx context.Context, p part) (dataFile, error) {
	switch _, extension := splitName(p.name); {
	case isWorkbook(p.name):
		return f.openSheet(ctx, p)
	case extension == ".parquet" || p.logged || extension == "" && startsAsParquet(p.pin):
		return openTypedFile(p, f.settings)
	case slices.Contains(unsupportedExtensions, extension):
		return nil, fmt.Errorf("%s: %w: save it as .xlsx, .csv or .parquet", p.name, olap.ErrUnsupported)
	}
	return openTextFile(p.pin, p.name, f.settings)
}

var unsupportedExtensions = []string{".xls", ".xlsb", ".ods", ".numbers", ".json", ".zip", ".mdb", ".accdb", ".orc", ".avro"}

// isText reports whether a file's name lets it be text.
func isText(name string) bool {
	_, extension := splitName(name)
	return !isWorkbook(name) && extension != ".parquet"
}

// chosen returns all the files, or the one that a query names.
func (f *fileSet) chosen(only string) ([]part, error) {
	if only == "" {
		return f.parts, nil
	}
	at, ok := f.index[only]
	if !ok {
		return nil, fmt.Errorf("%s is not among the table's files, which are %s", only, list(f.names))
	}
	return f.parts[at : at+1], nil
}

func (f *fileSet) size(q *Query) int64 {
	parts, _ := f.chosen(q.File)
	earlier, _ := q.Since.parse()
	var total int64
	for _, p := range parts {
		total += max(0, p.pin.Size-earlier[p.name].Size)
	}
	return total
}

func (f *fileSet) scan(ctx context.Context, s *scan) error {
	parts, err := f.chosen(s.File)
	if err != nil {
		return err
	}
	earlier, _ := s.Since.parse()
	for _, p := range parts {
		mark, seen := earlier[p.name]
		var since *fileMark
		if seen {
			since = &mark
		}
		if !seen || p.pin.Size != mark.Size {
			if mark, err = f.scanFile(ctx, s, p, since); err != nil {
				return err
			}
		}
		mark.Name = p.name
		s.marks = append(s.marks, mark)
	}
	return nil
}

func (f *fileSet) scanFile(ctx context.Context, s *scan, p part, since *fileMark) (fileMark, error) {
	file, err := f.open(ctx, p)
	if errors.Is(err, frame.ErrEmpty) && p.generated {
		return reread(ctx, p.pin)
	}
	if err != nil {
		return fileMark{}, err
	}
	defer file.Close()
	own := namesOf(file.columns())
	pattern := chunk{name: p.name, places: make([]place, len(f.header)), constants: make([]olap.Value, len(f.header))}
	found := make([]bool, len(f.header))
	for i, c := range f.header {
		pattern.places[i], pattern.constants[i], found[i] = p.locate(c.Name, own)
	}
	for _, pick := range s.picks {
		if !found[pick.column] {
			return fileMark{}, notFound(p.name, "column", f.header[pick.column].Name, own)
		}
	}
	return file.send(ctx, s, pattern, since)
}

// locate returns the place of a column among the file's own, or else its value in all rows.
func (p part) locate(column string, own []string) (at place, value olap.Value, found bool) {
	if i, ok := findName(column, own); ok && (!p.logged || strings.EqualFold(own[i], column)) {
		at = place{i, true}
	}
	for _, c := range p.constants {
		if p.logged && c.column == column || !p.logged && !at.inRow && squeeze(c.column) == squeeze(column) {
			return place{}, c.value, true
		}
	}
	return at, olap.Value{}, at.inRow || p.logged
}

// explain blames an error on a file that has changed, if one has: half of one
// version and half of another make any nonsense.
func (f *fileSet) explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, errWider) || errors.As(err, new(pinned.ChangedError)) {
		return err
	}
	for _, p := range f.parts {
		if changed := p.pin.Check(ctx, errors.Is(err, delimited.ErrOpenQuote)); changed != nil {
			return changed
		}
	}
	return err
}
