package xlsx

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/klauspost/compress/flate"
)

// book is an open workbook: a zip file of XML parts, which name each other through relationships.
type book struct {
	path     string
	archive  *zip.ReadCloser
	parts    map[string]*zip.File // by name, in lower case
	unpacked int64                // the size of them all

	sheets   []sheetEntry
	from1904 bool
	looks    []look // by style
	texts    *sharedTexts
	// hasChain says that it lists the order in which its formulas were worked out.
	hasChain bool
}

// sheetEntry is what the workbook's own part says of a sheet.
type sheetEntry struct {
	Name         string `xml:"name,attr"`
	State        string `xml:"state,attr"`
	Relationship string `xml:"id,attr"`

	part *zip.File // or nil
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

var errNoWorkbook = errors.New("it is not an .xlsx workbook, or has a password, or is cut short: open it and save it as .xlsx")

func openBook(ctx context.Context, file string, limit int64) (*book, error) {
	archive, err := zip.OpenReader(file)
	if errors.Is(err, zip.ErrFormat) {
		return nil, errNoWorkbook
	} else if err != nil {
		return nil, err
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	b := &book{path: file, archive: archive, parts: map[string]*zip.File{}}
	for _, part := range archive.File {
		if part.UncompressedSize64 > uint64(limit-b.unpacked) {
			return nil, errors.Join(tooLarge(limit), archive.Close())
		}
		b.unpacked += int64(part.UncompressedSize64)
		b.parts[partKey(part.Name)] = part
	}
	if err := b.readContents(ctx); err != nil {
		return nil, errors.Join(err, archive.Close())
	}
	return b, nil
}

func (b *book) close() {
	b.texts.close()
	_ = b.archive.Close() // it was only read
}

func partKey(name string) string {
	return strings.ToLower(path.Join("/", strings.ReplaceAll(name, `\`, "/")))
}

// relationships returns those of a part, or for "" those of the file, with the key of a part for each target.
func (b *book) relationships(ctx context.Context, of string) ([]relationship, error) {
	var list struct{ Relationship []relationship }
	folder, name := path.Split(of)
	if err := decodePart(ctx, b.parts[partKey(folder+"_rels/"+name+".rels")], &list); err != nil {
		return nil, err
	}
	for i, r := range list.Relationship {
		if !strings.HasPrefix(r.Target, "/") {
			r.Target = folder + r.Target
		}
		list.Relationship[i].Target = partKey(r.Target)
	}
	return list.Relationship, nil
}

// find returns the part that has some relationship, or else the one with the usual name, or nil.
func (b *book) find(list []relationship, kind, usual string) *zip.File {
	for _, r := range list {
		if path.Base(r.Type) == kind && b.parts[r.Target] != nil {
			return b.parts[r.Target]
		}
	}
	return b.parts[partKey(usual)]
}

func (b *book) readContents(ctx context.Context) error {
	top, err := b.relationships(ctx, "")
	if err != nil {
		return err
	}
	main := b.find(top, "officeDocument", "xl/workbook.xml")
	if main == nil {
		return errNoWorkbook
	}
	var contents struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []sheetEntry `xml:"sheets>sheet"`
	}
	if err := decodePart(ctx, main, &contents); err != nil {
		return err
	}
	related, err := b.relationships(ctx, partKey(main.Name))
	if err != nil {
		return err
	}
	b.from1904 = contents.Properties.From1904
	b.sheets = contents.Sheets
	targets := map[string]string{}
	for _, r := range related {
		targets[r.ID] = r.Target
	}
	for i := range b.sheets {
		b.sheets[i].part = b.parts[targets[b.sheets[i].Relationship]]
	}
	b.hasChain = b.find(related, "calcChain", "xl/calcChain.xml") != nil
	b.texts = &sharedTexts{part: b.find(related, "sharedStrings", "xl/sharedStrings.xml")}
	b.looks, err = readLooks(ctx, b.find(related, "styles", "xl/styles.xml"))
	return err
}

// damaged names the part in which something could not be read.
func damaged(part *zip.File, err error) error {
	return fmt.Errorf("the workbook's part %s is damaged: %w", part.Name, err)
}
