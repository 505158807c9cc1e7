package wire

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/pivotkit/pivotkit/olap"
)

// MediaType names a reply over HTTP that is a [Result] or a [MemberList], in place of XML.
const MediaType = "application/vnd." + Protocol

// NewPackedWriter returns the writer of such a reply's body, which is in Snappy's framing format.
// Gzip would take as long as laying the message out and reading it.
func NewPackedWriter(out io.Writer) io.WriteCloser {
	return s2.NewWriter(out, s2.WriterSnappyCompat(), s2.WriterConcurrency(1))
}

// NewPackedReader undoes [NewPackedWriter].
func NewPackedReader(in io.Reader) io.Reader {
	const snappyBlock = 64 << 10
	return s2.NewReader(in, s2.ReaderMaxBlockSize(snappyBlock), s2.ReaderAllocBlock(1<<10))
}

// Result is a [Cellset] with its version, which an XMLA client does not know beforehand.
type Result olap.Cellset

func (m *Result) layout(c *coder) {
	text(c, &m.Version)
	(*Cellset)(m).layout(c)
}

// blockSize is the number of members in each block of a [MemberList] but the last.
const blockSize = 32

// MemberList is members in blocks that can be read singly. So a client can keep a long
// list as it came, in a fraction of the memory, and a page costs the same wherever it lies.
type MemberList struct {
	Version string
	Count   int
	Blocks  []string
}

func (m *MemberList) layout(c *coder) {
	text(c, &m.Version)
	signed(c, &m.Count)
	list(c, &m.Blocks, text)
}

// NewMemberList packs members.
func NewMemberList(ctx context.Context, version string, members []*olap.Member) (*MemberList, error) {
	packed := &MemberList{Version: version, Count: len(members)}
	c := coder{ctx: ctx}
	for block := range slices.Chunk(members, blockSize) {
		c.data = c.data[:0]
		list(&c, &block, pointer(memberSequence()))
		if c.err != nil {
			return nil, c.err
		}
		packed.Blocks = append(packed.Blocks, string(c.data))
	}
	return packed, nil
}

// Check refuses a list whose blocks cannot hold its members.
func (m *MemberList) Check() error {
	if m.Count < 0 || m.Count > len(m.Blocks)*blockSize {
		return fmt.Errorf("%w: %d members do not fit in %d blocks", ErrMalformed, m.Count, len(m.Blocks))
	}
	return nil
}

// Bytes returns about how much memory the list takes.
func (m *MemberList) Bytes() (n int64) {
	const perBlock = 64
	for _, block := range m.Blocks {
		n += perBlock + int64(len(block))
	}
	return n
}

// AppendTo appends new copies of the members from position from up to to, which is at most Count.
func (m *MemberList) AppendTo(ctx context.Context, members []*olap.Member, from, to int) ([]*olap.Member, error) {
	for from < to {
		start := from - from%blockSize
		var block memberBlock
		if err := Decode(ctx, []byte(m.Blocks[start/blockSize]), &block); err != nil {
			return nil, err
		}
		if len(block) != min(blockSize, m.Count-start) {
			return nil, fmt.Errorf("%w: a block has %d members", ErrMalformed, len(block))
		}
		for end := min(to, start+blockSize); from < end; from++ {
			members = append(members, &block[from-start])
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return members, nil
}

type memberBlock []olap.Member

func (m *memberBlock) layout(c *coder) { list(c, m, memberSequence()) }
