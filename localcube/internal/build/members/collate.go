package members

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
)

// asciiOrder is the printable ASCII characters in the order of Unicode's root
// collation, without the capitals, which sort with their small letters.
const asciiOrder = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz"

// sortKeys returns bytes that sort as the distinct texts of a column should. Where all
// are printable ASCII it needs no memory for them, and is some twenty times as fast as the collator.
func sortKeys(ctx context.Context, c *rowset.Column, groups rowset.Groups) (keyWords, error) {
	ascii := true
	err := cancel.Chunks(ctx, len(groups.First), func(from, to int) {
		for i := from; i < to && ascii; i++ {
			ascii = !bytes.ContainsFunc(c.Text(int(groups.First[i])), func(r rune) bool { return r < ' ' || r > '~' })
		}
	})
	if err != nil {
		return nil, err
	}
	if ascii {
		return asciiKeys(c), nil
	}
	return unicodeKeys(ctx, c, groups)
}

// collatedChunk is how many keys lie together, so that no large slice is grown.
const collatedChunk = 4096

func unicodeKeys(ctx context.Context, c *rowset.Column, groups rowset.Groups) (keyWords, error) {
	collator := collate.New(language.Und)
	buffer := &collate.Buffer{}
	var chunks []*rowset.Column
	for rows := range slices.Chunk(groups.First, collatedChunk) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		keys := &rowset.Column{Kind: c.Kind}
		for _, row := range rows {
			buffer.Reset()
			keys.AddText(collator.Key(buffer, c.Text(int(row))))
		}
		chunks = append(chunks, keys.Take(vector.Sequence(0, len(rows)))) // a copy with no room to spare
	}
	return func(row uint32, offset int) (uint64, bool) {
		var word [8]byte
		key := chunks[groups.Of[row]/collatedChunk].Text(int(groups.Of[row] % collatedChunk))
		copy(word[:], key[min(offset, len(key)):])
		return binary.BigEndian.Uint64(word[:]), len(key) > offset+8
	}, nil
}

// An ASCII key is a weight for each character, a zero, and then a byte for
// each character that puts a small letter before its capital.
func asciiKeys(c *rowset.Column) keyWords {
	var weights, capitals [256]byte
	for i, char := range asciiOrder {
		capital := strings.ToUpper(string(char))[0]
		weights[char] = byte(i + 1)
		weights[capital] = byte(i + 1)
		if capital != byte(char) {
			capitals[capital] = 1
		}
	}
	return func(row uint32, offset int) (word uint64, more bool) {
		text := c.Text(int(row))
		for at := offset; at < offset+8; at++ {
			word <<= 8
			if at < len(text) {
				word |= uint64(weights[text[at]])
			} else if again := at - len(text) - 1; again >= 0 && again < len(text) {
				word |= uint64(capitals[text[again]])
			}
		}
		return word, 2*len(text)+1 > offset+8
	}
}
