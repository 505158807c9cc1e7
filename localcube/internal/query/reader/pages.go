package reader

import (
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/pivotkit/pivotkit/internal/cube/check"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/pages"
	"github.com/pivotkit/pivotkit/olap"
)

// pageCache keeps decoded pages, up to a number of bytes. A nil cache keeps none.
type pageCache struct {
	mu    sync.Mutex
	pages *simplelru.LRU[catalog.Ref, *olap.Page]
	room  int64
}

func newPageCache(limit int64) *pageCache {
	pages, _ := simplelru.NewLRU[catalog.Ref, *olap.Page](math.MaxInt, nil) // fails only for a size below 1
	return &pageCache{pages: pages, room: limit}
}

func pageBytes(p *olap.Page) int64 { return int64(len(p.Text) + 4*len(p.Ends) + 8*len(p.Nulls) + 200) }

func (c *pageCache) get(ref catalog.Ref) *olap.Page {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	page, _ := c.pages.Get(ref)
	return page
}

func (c *pageCache) add(ref catalog.Ref, page *olap.Page) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pages.Contains(ref) {
		return
	}
	c.pages.Add(ref, page)
	c.room -= pageBytes(page)
	for c.room < 0 && c.pages.Len() > 0 {
		_, oldest, _ := c.pages.RemoveOldest()
		c.room += pageBytes(oldest)
	}
}

func (v *Version) page(request olap.PageRequest) (*olap.Page, error) {
	if err := check.PageRequest(v.schema, request); err != nil {
		return nil, err
	}
	l := &v.schema.Levels[request.Level]
	left := int64(l.Count) - int64(request.Page)*olap.PageSize
	table, index := v.place(request.Level)
	blobs, err := v.tables[table].levelBlobs(v.blobs, index)
	if err != nil {
		return nil, err
	}
	var ref catalog.Ref // the zero one reads as damage
	if f := pages.FieldIndex(request.Field); f < len(blobs.Fields) && int(request.Page) < len(blobs.Fields[f]) {
		ref = blobs.Fields[f][request.Page]
	}
	count := int(min(left, olap.PageSize))
	if page := v.shared.pages.get(ref); page != nil && len(page.Ends) == count {
		return page, nil
	}
	blob, err := ref.Read(v.blobs)
	if err != nil {
		return nil, fmt.Errorf("level %s: %w", l.Name, err)
	}
	page, err := pages.Decode(blob, count)
	if err == nil {
		v.shared.pages.add(ref, page)
	}
	return page, err
}

func (v *Version) search(ctx context.Context, s olap.Search) (olap.Set, error) {
	if err := check.Search(v.schema, s); err != nil {
		return nil, err
	}
	matches := pages.Matcher(s.Match, s.Text)
	var found []uint32
	for member := s.Within.Lo; member < s.Within.Hi; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		number := member / olap.PageSize
		page, err := v.page(olap.PageRequest{Level: s.Level, Field: s.Field, Page: number})
		if err != nil {
			return nil, err
		}
		for end := min(s.Within.Hi, (number+1)*olap.PageSize); member < end; member++ {
			if !matches(page.At(int(member % olap.PageSize))) {
				continue
			}
			found = append(found, member)
			if len(found) == s.Limit {
				return olap.SetOf(found...), nil
			}
		}
	}
	return olap.SetOf(found...), nil
}
