//go:build browser

package ui

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pivotkit/pivotkit/internal/app/demo"
	"github.com/pivotkit/pivotkit/localcube"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

// The numbers are sums of the seven rows of provider/testdata/sales.csv.
func TestBrowserAnalysis(t *testing.T) {
	p := openPage(t, serve(t, buildShop(t, t.TempDir(), "")).URL())
	p.says("#result", "Choose a measure")
	p.capture("welcome")

	p.click("nav", "Amount")
	p.drag("Geo", "Rows")
	p.shows("#result", "France 100.75", "Norway 180.00", "Total 280.75")
	p.click("nav", "Find a field")
	p.press("date" + kb.ArrowDown + "c")
	p.shows("#result", "France 60.75 40.00 100.75", "Norway 50.00 130.00 180.00", "Total 110.75 170.00 280.75")

	p.click("#result", "Expand France")
	expanded := []string{
		"France 60.75 40.00 100.75",
		"Lyon 30.25 40.00 70.25",
		"Paris 30.50 30.50",
		"Norway 50.00 130.00 180.00",
		"Total 110.75 170.00 280.75",
	}
	p.shows("#result", expanded...)
	p.do(chromedp.Reload())
	p.shows("#result", expanded...)
	p.click("#result", "Collapse France")
	p.click("#columns", "Remove Date")
	p.click("#result thead", "Amount")
	p.shows("#result", "Norway 180.00", "France 100.75", "Total 280.75")

	p.click("#result", "100.75")
	p.says("dialog", "4 facts")
	p.says("dialog table", "10.50")
	p.capture("facts")
	p.press(kb.Escape)

	p.drag("Geo", "Filters")
	p.click("dialog", "Expand France")
	p.click("dialog", "Paris")
	p.await(`document.querySelector('.members input').indeterminate`, func(got string) bool { return got == "true" }, "France half ticked")
	p.capture("filter")
	p.click("dialog", "Search members")
	p.press("trom")
	p.click("dialog", "Tromsø")
	p.click("dialog", "Apply")
	p.shows("#result", "Norway 70.00", "France 30.50", "Total 100.50")
	p.click("#filters", "Remove Geo")

	p.drag("City", "Rows")
	p.click("#rows", "City")
	p.capture("menu")
	p.click("dialog", "Top or bottom…")
	p.press("2" + kb.Enter)
	p.click("nav", "Buyers")
	p.click("nav", "Price")
	p.shows("#result", "Oslo 110.00 2 10.00", "Lyon 70.25 2 10.04", "Total of all 280.75 4 10.03")
	p.click("#result", "10.04")
	p.says("dialog", "[Measures].[Amount] / [Measures].[Units]")
	p.says("dialog", "70.25")
	p.capture("why")
	p.press(kb.Escape)

	p.click("header", "Bars")
	p.await(`[...document.querySelectorAll('#chart rect')].map((bar) => bar.textContent)`,
		func(got string) bool { return got == "Oslo: 110.00,Lyon: 70.25" }, "a bar for each city")
	p.click("header", "Export")
	p.click("dialog", "CSV")
	if got := p.downloaded(
		"Sales.csv"); got[:len("Geo,Amount,Buyers,Price\nOslo,110,2,10\n")] != "Geo,Amount,Buyers,Price\nOslo,110,2,10\n" {
		t.Errorf("the export holds %q", got)
	}

	p.click("header", "MDX")
	p.says("#mdx", "TopCount")
	p.capture("editor")
	write := func(mdx string) {
		p.click("#editor", "MDX")
		p.press("a", chromedp.KeyModifiers(kb.ModifierCtrl))
		p.press(mdx)
		p.click("#editor", "Run")
	}
	write("SELECT Geo.Norway.Olso ON 0 FROM Sales")
	p.says("#result", "did you mean [Geo].[Norway].[Oslo]")
	p.capture("error")
	write("SELECT Measures.Units ON 0, Date.Day.Members ON 1 FROM Sales")
	p.says("#status", "1–200 of 731 rows")
	p.click("#status", "Next rows")
	p.says("#result tbody tr", "2024-07-19")
	p.click("#editor", "Back to the fields")
	p.says("#result", "Total of all")
}

func TestBrowserFollowsTheData(t *testing.T) {
	dir := t.TempDir()
	file := must(localcube.Open(buildShop(t, dir, ""), localcube.OpenOptions{}))
	defer file.Close()
	handler := pivotsync.NewHandler(pivotsync.HandlerOptions{
		Open: func(*http.Request, string, []string) (pivotsync.Access, error) {
			return pivotsync.Access{Source: file}, nil
		},
	})
	server := httptest.NewServer(handler)
	defer server.Close()
	defer handler.Close()

	p := openPage(t, serve(t, "ws://"+server.Listener.Addr().String()+";Auto Synch Period=20").URL())
	p.click("#result", "Start with Amount")
	p.click("#columns", "Remove Date")
	p.shows("#result", "France 100.75", "Norway 180.00", "Total 280.75")

	const markup = "<img src=x onerror=alert(1)>]"
	buildShop(t, dir, "2025-01-01,"+markup+",Here,Tea,Ann,1,1000\n")
	after := []string{markup + " 1,000.00", "France 100.75", "Norway 180.00", "Total 1,280.75"}
	p.shows("#result", after...)

	server.Listener.Close()
	handler.Close()
	p.says("#notice", "offline, as of ")
	p.shows("#result", after...)
	p.click("header", "Switch between light and dark")
	p.capture("offline")
}

// This draws the picture in the manual.
func TestBrowserDemo(t *testing.T) {
	p := openPage(t, serve(t, must(demo.Build(t.Context(), t.TempDir()))).URL())
	p.click("#result", "Start with Revenue")
	p.click("nav", "Margin")
	p.click("#result", "Expand Norway")
	p.click("header", "Bars")
	p.drag("Channel", "Filters")
	p.click("dialog", "Online")
	p.click("dialog", "Shop")
	p.click("dialog", "Apply")
	p.says("#filters", "Online, Shop")
	p.says("#result", "Tromsø")
	p.do(chromedp.MouseClickXY(600, 20), chromedp.EmulateViewport(1200, 780, chromedp.EmulateScale(1.5)))
	p.capture("ui")
	p.click("header", "Switch between light and dark")
	p.click("header", "Lines")
	p.drag("Month", "Columns")
	p.says("#result", "Dec 2025")
	p.capture("dark")
}
