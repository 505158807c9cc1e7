package input

import (
	"context"

	"github.com/pivotkit/pivotkit/olap"
)

// backlog is the rows that a cursor has set aside. All are added before the first is read.
type backlog struct {
	spool  spool
	open   []byte // the rows that are in no block yet
	blocks int    // that have been read
	reader blockReader
}

func newBacklog() *backlog { return &backlog{spool: spool{news: make(chan struct{})}} }

func (b *backlog) add(values []olap.Value) error {
	for _, v := range values {
		b.open = appendValue(b.open, v)
	}
	if len(b.open) < spoolBlock {
		return nil
	}
	return b.flush()
}

func (b *backlog) flush() (err error) {
	if len(b.open) > 0 {
		err = b.spool.add(b.open)
	}
	b.open = b.open[:0]
	return err
}

// end follows the last row.
func (b *backlog) end() { b.spool.end(b.flush()) }

// next fills in a row, and reports whether there was one.
func (b *backlog) next(into []olap.Value) (bool, error) {
	if b.reader.at == len(b.reader.data) {
		data, err := b.spool.block(context.Background(), b.blocks) // it has ended, so nothing is waited for
		if data == nil || err != nil {
			return false, err
		}
		b.reader = blockReader{data: data, text: string(data)}
		b.blocks++
	}
	for i := range into {
		into[i] = b.reader.value()
	}
	return true, nil
}
