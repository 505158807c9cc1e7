package input

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/delimited"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/frame"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/pinned"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

const headBytes = 64 << 10

// textFile is a delimited file that has been read as far as its header.
type textFile struct {
	frame.Frame
	settings *settings
	delimited.Syntax
	pin  *pinned.File
	file *os.File
	sum  *pinned.Reader
	text io.Reader // UTF-8, from the first line after the header
	// plain says that text is the file's own bytes, from offset on.
	plain  bool
	offset int64
	line   int64

	headerLine []byte // as written, to know it where files were joined end to end
	width      int    // the fields of the header, with any empty ones at its end
}

func openTextFile(p *pinned.File, name string, with *settings) (*textFile, error) {
	file, err := p.Open()
	if err != nil {
		return nil, err
	}
	t := &textFile{Frame: frame.New(name, "line", &with.frame), settings: with, pin: p, file: file, sum: pinned.NewReader(file, p.Size)}
	if err = t.decode(p.Size); err == nil {
		err = t.readHeader()
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return t, nil
}

func (t *textFile) columns() []source.Column { return t.Header }
func (t *textFile) Close() error             { return t.file.Close() }

// decode sets up the way from the file's bytes to UTF-8.
func (t *textFile) decode(size int64) error {
	raw := bufio.NewReader(t.sum)
	t.text = raw
	t.plain = true
	if magic, _ := raw.Peek(2); string(magic) == pinned.GzipMagic {
		unpacked, err := gzip.NewReader(raw)
		if err != nil {
			return fmt.Errorf("%s: %w", t.Name, err)
		}
		raw = bufio.NewReader(&bounded{Reader: unpacked, limit: t.settings.unpackedLimit(size)})
		t.text = raw
		t.plain = false
	}
	// Text that is plain UTF-8 is spared the copy.
	if first, _ := raw.Peek(1); t.settings.encoding != nil || len(first) == 1 && first[0] >= 0xef {
		t.text = transform.NewReader(raw, unicode.BOMOverride(cmp.Or(t.settings.encoding, encoding.Nop).NewDecoder()))
		t.plain = false
	}
	return nil
}

const byteOrderMark = "\ufeff"

// bounded fails once it has given more than limit bytes.
type bounded struct {
	io.Reader
	limit, read int64
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if b.read += int64(n); b.read > b.limit {
		return n, fmt.Errorf("%w: it unpacks to more than %d bytes (the setting is `maxUnpackedBytes`)", olap.ErrLimit, b.limit)
	}
	return n, err
}

// readHead reads enough for a few lines. If that is all, it ends with a newline.
func (t *textFile) readHead() (head []byte, size int, err error) {
	for want := int64(headBytes); ; want *= 4 {
		more, err := io.ReadAll(io.LimitReader(t.text, want))
		head = append(head, more...)
		if err != nil {
			return nil, 0, fmt.Errorf("%s: %w", t.Name, err)
		}
		if at := bytes.IndexByte(head[:min(len(head), 512)], 0); at >= 0 {
			return nil, 0, fmt.Errorf(
				"%s is not a text file in UTF-8, since line %d has a NUL byte: remove that, or %w, or whichever encoding the file has",
				t.Name, 1+bytes.Count(head[:at], []byte("\n")), errs.ReadAdvice{Key: "encoding", Value: "utf-16le"})
		}
		t.Newline = delimited.Newline(head)
		if int64(len(more)) < want {
			return append(head, t.Newline), len(head), nil
		}
		if bytes.Count(head, []byte{t.Newline}) > max(20, t.settings.HeaderRow) || int64(len(head)) > t.settings.MaxRowBytes {
			return head, len(head), nil
		}
	}
}

func (t *textFile) readHeader() error {
	head, size, err := t.readHead()
	if err != nil {
		return err
	}
	start := len(head) - len(bytes.TrimLeft(head, byteOrderMark))
	body := head[start:]
	declared, hinted := separatorHint(body)
	if t.Separator = cmp.Or(t.settings.separator, declared); t.Separator == 0 {
		t.Separator = delimited.Separator(body, t.Newline)
	}
	lines := t.Lines(body, frame.EdgeLines+t.settings.frame.HeaderRow)
	if len(lines) == 0 {
		return fmt.Errorf("%s, line 1 never ends: look for a quote that is not closed, or raise `maxRowBytes`", t.Name)
	}
	if hinted {
		lines[0].Fields = []string{""}
	}
	if err := t.FindHeader(lines); err != nil {
		return err
	}
	t.line = 1
	t.width = t.Width()
	if t.BodyAt > 0 {
		header := lines[t.HeaderAt]
		end := lines[t.BodyAt-1].End
		t.headerLine = bytes.Clone(bytes.TrimRight(body[header.Start:header.End], "\r\n"))
		t.line += int64(bytes.Count(body[:end], []byte{t.Newline}))
		start += end
	}
	t.offset = int64(min(start, size))
	t.text = io.MultiReader(bytes.NewReader(head[t.offset:size]), t.text)
	return nil
}

// separatorHint reads the line "sep=;" that Excel understands.
func separatorHint(head []byte) (byte, bool) {
	rest, ok := bytes.CutPrefix(bytes.TrimPrefix(head, []byte(`"`)), []byte("sep="))
	if !ok || len(rest) < 2 || bytes.IndexByte([]byte("\"\r\n"), rest[1]) < 0 {
		return 0, false
	}
	return rest[0], true
}

func (t *textFile) splitter(tail func([]delimited.Line) int) *delimited.Splitter {
	return &delimited.Splitter{Syntax: t.Syntax, Reader: t.text, Line: t.line, MaxRecord: int(t.settings.MaxRowBytes), Tail: tail}
}

// walk opens the file once more, since t is in the middle of a read.
func (t *textFile) walk(ctx context.Context, visit func(int64, [][]byte) bool) error {
	again, err := openTextFile(t.pin, t.Name, t.settings)
	if err != nil {
		return err
	}
	defer again.Close()
	splitter := again.splitter(func(lines []delimited.Line) int {
		end, _ := again.FindEnd(lines) // the read reports a last row of totals
		return end
	})
	row := newTextRow(again)
	for block := []byte(nil); ctx.Err() == nil; {
		line := splitter.Line
		if block, err = splitter.Next(block, rowsPerCheck); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", t.Name, err)
		}
		for at := 0; at < len(block); {
			_, next := row.split(block, at)
			if !visit(line, row.fields) {
				return nil
			}
			at, line = next, line+int64(bytes.Count(block[at:next], []byte{again.Newline}))
		}
	}
	return ctx.Err()
}

func (t *textFile) send(ctx context.Context, s *scan, pattern chunk, earlier *fileMark) (fileMark, error) {
	whole := true // no line is left out at the end
	var ofLastRow error
	splitter := t.splitter(func(lines []delimited.Line) (end int) {
		end, ofLastRow = t.FindEnd(lines)
		whole = end == len(lines)
		return end
	})
	var sent int64
	if earlier != nil {
		if err := pinned.Skip(ctx, t.text, earlier.Size-t.offset); err != nil {
			return fileMark{}, err
		}
		splitter.Line = earlier.NextLine
		sent = earlier.Size
	}
	pattern.unit = t.Unit
	pattern.file = t
	pattern.places = placesInLines(&t.Frame, pattern.places)
	for {
		c, err := s.next(ctx, &pattern)
		if err != nil {
			return fileMark{}, err
		}
		c.firstLine = splitter.Line
		c.text, err = splitter.Next(c.text, s.BatchRows)
		if ofLastRow != nil {
			return fileMark{}, t.ExplainEnd(ctx, ofLastRow, t.walk)
		} else if err != nil {
			s.recycle(c)
			if !errors.Is(err, io.EOF) {
				return fileMark{}, fmt.Errorf("%s: %w", t.Name, err)
			}
			break
		}
		c.rows = int(min(splitter.Line-c.firstLine, int64(s.BatchRows)))
		c.bytes = max(0, t.sum.Size-sent)
		sent = max(sent, t.sum.Size)
		s.send(c)
	}
	if err := pinned.Skip(ctx, t.sum, t.pin.Size-t.sum.Size); err != nil {
		return fileMark{}, err
	}
	mark, err := finish(t.pin, t.sum)
	if t.plain && whole && t.sum.Last == t.Newline {
		mark.NextLine = splitter.Line
	}
	return mark, err
}
