package export

import (
	"cmp"
	"context"
	"fmt"
	"image/color"
	"io"
	"math"
	"slices"
	"strings"

	pretty "github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/number"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/render/series"
	"github.com/pivotkit/pivotkit/olap"
)

const (
	chartWidth, chartHeight = 720 * vg.Inch / 72, 405 * vg.Inch / 72

	maxSeries     = 20
	maxCategories = 10_000
	maxBars       = 100
	maxLabels     = 36
)

// chart is the plot of one group of series.
type chart struct {
	*plot.Plot
	series.Group
	categories []string
}

// writeChart draws the groups of a result one above the other.
func writeChart(ctx context.Context, w io.Writer, result *olap.Cellset, format render.Format, kind render.ChartKind) error {
	if err := render.Fits(result); err != nil {
		return err
	}
	grid, err := render.NewGrid(ctx, result)
	if err != nil {
		return err
	}
	data, err := series.New(ctx, grid, series.Options{Kind: kind, MaxBars: maxBars})
	if err != nil {
		return err
	}
	footnote := wrapNotes(render.Footnotes(result))
	names := append([]string{footnote}, data.Categories...)
	count := 0
	for _, group := range data.Groups {
		names = append(names, group.Title)
		count += len(group.Series)
		for _, s := range group.Series {
			names = append(names, s.Name)
		}
	}
	if count > maxSeries || len(data.Categories) > maxCategories {
		return fmt.Errorf("%w: a chart shows at most %d series of %d points, and this has %d of %d; select fewer",
			olap.ErrLimit, maxSeries, maxCategories, count, len(data.Categories))
	}

	const noteHeight = 14 // of a line, in points
	height := chartHeight*vg.Length(1+len(data.Groups))/2 + vg.Length(noteHeight*strings.Count(footnote, "\n"))
	var canvas vg.CanvasWriterTo = vgsvg.New(chartWidth, height)
	if format == render.PNG {
		if i := slices.IndexFunc(names, lacksGlyph); i >= 0 {
			return fmt.Errorf("the font of png charts cannot write %q; use svg", names[i])
		}
		canvas = vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(chartWidth, height), vgimg.UseDPI(144))}
	}
	whole := draw.New(canvas)
	whole.SetColor(color.White)
	whole.Fill(whole.Rectangle.Path())
	for i, group := range data.Groups {
		c := &chart{plot.New(), group, data.Categories}
		if i == len(data.Groups)-1 {
			c.X.Label.Text = footnote
		}
		if err := c.fill(data.Lines); err != nil {
			return err
		}
		c.draw(draw.Tiles{Rows: len(data.Groups), Cols: 1}.At(whole, 0, i))
	}
	_, err = canvas.WriteTo(w)
	return err
}

// wrapNotes puts each note on lines of its own, which fit a chart's width.
func wrapNotes(notes []string) string {
	const width = 100
	lines := make([]string, len(notes))
	for i, note := range notes {
		lines[i] = pretty.WrapSoft(render.Visible(note), width)
	}
	return strings.Join(lines, "\n")
}

// lacksGlyph reports whether a name has a character that a picture would leave out.
func lacksGlyph(name string) bool {
	sans := plot.DefaultFont
	sans.Variant = "Sans"
	face := font.DefaultCache.Lookup(sans, 10).Face
	return strings.ContainsFunc(name, func(r rune) bool {
		index, err := face.GlyphIndex(nil, r)
		return r != '\n' && (err != nil || index == 0)
	})
}

func (c *chart) fill(lines bool) error {
	c.decorate()
	add := c.addBars
	if lines {
		add = c.addLine
	}
	for i, s := range c.Series {
		if err := add(i); err != nil {
			return fmt.Errorf("draw %s: %w", cmp.Or(s.Name, c.Group.Title), err)
		}
	}
	c.X.Min = -0.5
	c.X.Max = float64(len(c.categories)) - 0.5
	c.Y.Min = min(c.Y.Min, 0)
	c.Y.Max = max(c.Y.Max, 0)
	return nil
}

func (c *chart) decorate() {
	styles := []*text.Style{&c.Plot.Title.TextStyle, &c.Legend.TextStyle, &c.X.Label.TextStyle, &c.X.Tick.Label, &c.Y.Tick.Label}
	for _, style := range styles {
		style.Font.Variant = "Sans"
		style.Color = color.Gray{Y: 50}
	}
	c.Plot.Title.Text = c.Group.Title
	c.Plot.Title.TextStyle.Font.Size = 14
	c.Plot.Title.Padding = 10
	c.X.Label.TextStyle.Font.Size = 9
	c.X.Label.Padding = 8
	c.Legend.Top = true
	c.Legend.Left = true
	c.Legend.TextStyle.Font.Size = 10
	c.Legend.Padding = 4

	every := (len(c.categories) + maxLabels - 1) / maxLabels
	needed := vg.Length(0)
	var ticks plot.ConstantTicks
	for i := 0; i < len(c.categories); i += every {
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: strings.TrimSpace(c.categories[i])})
		needed = max(needed, c.X.Tick.Label.Width(c.categories[i])+6)
	}
	if needed*vg.Length(len(ticks)) > chartWidth*0.7 {
		c.X.Tick.Label.Rotation = math.Pi / 4
		c.X.Tick.Label.XAlign = text.XRight
		c.X.Tick.Label.YAlign = text.YCenter
	}
	_, highest := series.Extremes(c.Series)
	c.X.Tick.Marker = ticks
	c.Y.Tick.Marker = valueTicks{percent: strings.HasSuffix(highest.Formatted(), "%")}
	c.X.Color = color.Gray{Y: 170}
	c.X.Tick.Color = color.Gray{Y: 170}
	c.Y.Color = color.Transparent
	c.Y.Tick.Color = color.Transparent
	grid := plotter.NewGrid()
	grid.Vertical.Color = nil
	grid.Horizontal.Color = color.Gray{Y: 225}
	c.Add(grid)
}

// valueTicks marks round numbers, with their thousands grouped.
type valueTicks struct{ percent bool }

func (v valueTicks) Ticks(low, high float64) []plot.Tick {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/5)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > 8 {
			step *= factor
		}
	}
	var ticks []plot.Tick
	printer := message.NewPrinter(language.English)
	for n := math.Ceil(low / step); n*step <= high; n++ {
		value := n*step + 0 // never minus zero
		label := number.Decimal(value, number.Precision(12))
		if v.percent {
			label = number.Percent(value, number.MaxFractionDigits(6))
		}
		ticks = append(ticks, plot.Tick{Value: value, Label: printer.Sprint(label)})
	}
	return ticks
}

func seriesColor(i int) color.Color {
	palette := [...]uint32{0x3b6fd4, 0xe8833a, 0x2f9e77, 0xc94f7c, 0x8a63d2, 0xc9a227, 0x38a6c9, 0xd1493f, 0x7a9a3a, 0x7b8494}
	rgb := palette[i%len(palette)]
	alpha := uint8(255 - 110*(i/len(palette)))
	return color.NRGBA{R: uint8(rgb >> 16), G: uint8(rgb >> 8), B: uint8(rgb), A: alpha}
}

func (c *chart) addBars(i int) error {
	heights := make([]float64, len(c.categories))
	for j, cell := range c.Series[i].Cells {
		if series.Drawable(cell) {
			heights[j] = cell.Value.Float()
		}
	}
	width := min(chartWidth*0.55/vg.Length(len(c.categories)*len(c.Series)), 60)
	bars, err := plotter.NewBarChart(plotter.Values(heights), width)
	if err != nil {
		return err
	}
	bars.Color = seriesColor(i)
	bars.LineStyle.Width = 0
	bars.Offset = width * vg.Length(2*i+1-len(c.Series)) / 2
	c.Add(bars)
	c.Legend.Add(c.Series[i].Name, bars)
	return nil
}

// addLine draws a series, with a gap where it has no number.
func (c *chart) addLine(i int) error {
	style := draw.LineStyle{Color: seriesColor(i), Width: 1.75}
	var run plotter.XYs
	for x, cell := range append(c.Series[i].Cells, olap.Cell{}) {
		if series.Drawable(cell) {
			run = append(run, plotter.XY{X: float64(x), Y: cell.Value.Float()})
		} else if len(run) > 0 {
			line, points, err := plotter.NewLinePoints(run)
			if err != nil {
				return err
			}
			line.LineStyle = style
			points.GlyphStyle = draw.GlyphStyle{Color: style.Color, Radius: 2, Shape: draw.CircleGlyph{}}
			c.Add(line)
			if len(run) == 1 || len(c.categories) <= maxLabels {
				c.Add(points)
			}
			run = nil
		}
	}
	c.Legend.Add(c.Series[i].Name, &plotter.Line{LineStyle: style})
	return nil
}

// draw puts the legend beside the plot, where it hides nothing.
func (c *chart) draw(canvas draw.Canvas) {
	const margin = 16
	canvas = draw.Crop(canvas, margin, -margin, margin, -margin)
	legend := c.Legend
	c.Legend = plot.NewLegend()
	if len(c.Series) > 1 {
		width := min(legend.Rectangle(canvas).Size().X, chartWidth/3)
		legend.Draw(draw.Crop(canvas, canvas.Size().X-width, 0, 0, 0))
		canvas = draw.Crop(canvas, 0, -width-margin, 0, 0)
	}
	c.Draw(canvas)
}
