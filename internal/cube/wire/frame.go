package wire

import (
	"encoding/binary"
	"fmt"
)

// Protocol is the WebSocket subprotocol that names this version. The names of all versions start with ProtocolFamily.
const (
	ProtocolFamily = "pivotkit.v"
	Protocol       = ProtocolFamily + "2"
)

// The bounds that both sides keep.
const (
	// MaxCalls is the most calls, besides one Check, that a client may have open.
	MaxCalls = 4096
	// FewCalls is as many as any server takes. It may refuse those beyond as busy.
	FewCalls = 64
	// MaxEntries is the most slices, the most pages and the most searches in a Read.
	MaxEntries = 100_000
	// MaxPart is the most bytes of a reply that one frame carries.
	MaxPart = 32 << 10
	// MaxHeader is the most bytes that come before a frame's body.
	MaxHeader = 1 + 2*binary.MaxVarintLen64
	// Window is the chunks of facts that a server may send ahead of their use.
	Window = 4
)

// Kind is the first byte of a frame.
type Kind uint8

// What a client sends. The first four start a call.
const (
	KindCheck Kind = 1 + iota
	KindRead
	KindFacts
	KindExecute
	KindCancel
	KindNext // a chunk of facts was used
	KindKeep
	KindDone // a statement has ended; its number stands in place of a call's
)

// What a server sends. Every call ends with one Result or one Failure.
const (
	KindWelcome Kind = 0x81 + iota
	KindPart         // bytes to put before the body of the call's next frame
	KindChunk
	KindResult
	KindFailure
)

// inStatement is added to the kind of a client's frame that names its statement.
const inStatement = 0x40

// Frame is one binary WebSocket message.
type Frame struct {
	Kind Kind
	Call uint64 // 0 if it belongs to none
	// Statement numbers the calls that are to read one state of a database that
	// has facts in it. It is 0 for a call that stands alone.
	Statement uint64
	Body      []byte
}

// Bytes returns the frame as it is sent.
func (f Frame) Bytes() []byte {
	data := append(make([]byte, 0, MaxHeader+len(f.Body)), byte(f.Kind))
	data = binary.AppendUvarint(data, f.Call)
	if f.Statement != 0 {
		data[0] |= inStatement
		data = binary.AppendUvarint(data, f.Statement)
	}
	return append(data, f.Body...)
}

var errCutOff = fmt.Errorf("%w: a frame's header is cut off", ErrMalformed)

// ParseFrame returns a frame whose body lies in data.
func ParseFrame(data []byte) (Frame, error) {
	if len(data) == 0 {
		return Frame{}, errCutOff
	}
	f := Frame{Kind: Kind(data[0]), Body: data[1:]}
	numbers := []*uint64{&f.Call}
	if called := f.Kind ^ inStatement; called >= KindCheck && called <= KindExecute {
		f.Kind = called
		numbers = append(numbers, &f.Statement)
	}
	for _, n := range numbers {
		var size int
		if *n, size = binary.Uvarint(f.Body); size <= 0 {
			return Frame{}, errCutOff
		}
		f.Body = f.Body[size:]
	}
	return f, nil
}
