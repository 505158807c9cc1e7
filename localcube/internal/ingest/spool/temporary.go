package spool

import (
	"fmt"
	"os"
)

// temporary is a file that is made when it is first written to.
type temporary struct {
	*os.File
	size int64
}

func (t *temporary) write(data []byte) (err error) {
	if t.File == nil {
		if t.File, err = os.CreateTemp("", "pivot-rows-"); err == nil {
			_ = os.Remove(t.Name()) // where the system allows that, so that a crash leaves nothing
		}
	}
	if err == nil {
		t.size += int64(len(data))
		_, err = t.Write(data)
	}
	if err != nil {
		return fmt.Errorf("keep the rows in a temporary file: %w", err)
	}
	return nil
}

func (t *temporary) remove() error {
	if t.File == nil {
		return nil
	}
	err := t.Close()
	_ = os.Remove(t.Name()) // it may be gone already
	return err
}
