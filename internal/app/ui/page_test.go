//go:build browser

package ui

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
)

// patience is how long the page may take to show what is expected.
const patience = 30 * time.Second

// page drives a headless browser as a person would: by what things are called.
type page struct {
	*testing.T
	ctx       context.Context
	downloads string
}

func openPage(t *testing.T, url string) *page {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		if path, err = exec.LookPath("google-chrome"); err != nil {
			t.Skip("there is no chromium or google-chrome on the PATH")
		}
	}
	p := &page{T: t, downloads: t.TempDir()}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))...)
	t.Cleanup(stopBrowser)
	p.ctx, _ = chromedp.NewContext(ctx) // it ends with the browser
	must(chromedp.Run(p.ctx, chromedp.EmulateViewport(1200, 760)))
	must(chromedp.CallBrowser(p.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: "allow", DownloadPath: p.downloads,
	}))

	console, stopConsole := context.WithCancel(p.ctx)
	messages := chromedp.Console(console)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Type == "error") {
				t.Errorf("the console says: %s", message)
			}
		}
	}()
	t.Cleanup(func() {
		stopConsole()
		<-done
	})
	p.do(chromedp.Navigate(url))
	return p
}

func (p *page) do(actions ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, actions...); err != nil {
		p.Fatal(err)
	}
}

// await evaluates a script, whenever the page is at rest, until its text is satisfactory.
func (p *page) await(script string, satisfied func(string) bool, want string) string {
	p.Helper()
	script = fmt.Sprintf(`document.body?.getAttribute('aria-busy') === 'false' ? String((%s) ?? '') : '(busy)'`, script)
	for deadline := time.Now().Add(patience); ; time.Sleep(15 * time.Millisecond) {
		got, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](script))
		if err == nil && got != "(busy)" && satisfied(got) {
			return got
		}
		if time.Now().After(deadline) {
			p.capture("failure")
			p.Fatalf("the page shows\n%s\nwant\n%s\nerror: %v", got, want, err)
		}
	}
}

// locate returns the middle of the last thing with a name inside a part of the page.
func (p *page) locate(part, name string) (x, y float64) {
	p.Helper()
	found := p.await(fmt.Sprintf(`(() => {
		const named = (e) => e.ariaLabel === %[2]s || e.innerText.split('\n').some((line) => line.trim() === %[2]s);
		const element = [...document.querySelectorAll('%[1]s :is(button, label, td, input, textarea, .shelf)')].findLast(named);
		element?.scrollIntoView({ block: 'nearest' });
		const box = element?.getBoundingClientRect();
		return box && (box.x + box.width / 2) + ' ' + (box.y + box.height / 2);
	})()`, part, strconv.Quote(name)), func(got string) bool { return got != "" }, name+" in "+part)
	must(fmt.Sscan(found, &x, &y))
	return x, y
}

func (p *page) click(part, name string) {
	p.Helper()
	p.do(chromedp.MouseClickXY(p.locate(part, name)))
}

func (p *page) drag(field, shelf string) {
	p.Helper()
	fromX, fromY := p.locate("nav", field)
	toX, toY := p.locate("#shelves", shelf)
	p.do(chromedp.DragAndDropXY(fromX, fromY, toX, toY))
}

func (p *page) press(keys string, options ...chromedp.KeyOption) {
	p.Helper()
	p.do(chromedp.KeyEvent(keys, options...))
}

// says waits until a part of the page holds a text.
func (p *page) says(part, want string) {
	p.Helper()
	script := fmt.Sprintf(`((e) => e?.value ?? e?.innerText)(document.querySelector('%s'))`, part)
	p.await(script, func(got string) bool { return strings.Contains(got, want) }, want)
}

// shows waits until the table in a part of the page has these rows.
func (p *page) shows(part string, rows ...string) {
	p.Helper()
	want := strings.Join(rows, "\n")
	p.await(fmt.Sprintf(`[...document.querySelectorAll('%s tbody tr')]
		.map((row) => [...row.cells].map((cell) => cell.textContent).filter(Boolean).join(' ')).join('\n')`, part),
		func(got string) bool { return got == want }, want)
}

func (p *page) downloaded(name string) string {
	p.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(15 * time.Millisecond) {
		content, err := os.ReadFile(filepath.Join(p.downloads, name))
		if len(content) > 0 {
			return string(content)
		}
		if time.Now().After(deadline) {
			p.Fatalf("%s did not arrive: %v", name, err)
		}
	}
}

// capture saves a screenshot, if PIVOT_TEST_SCREENSHOTS names a folder.
func (p *page) capture(name string) {
	if dir := os.Getenv("PIVOT_TEST_SCREENSHOTS"); dir != "" {
		if err := os.WriteFile(filepath.Join(dir, name+".png"),
			must(chromedp.Run(p.ctx, chromedp.CaptureScreenshot())), 0o644); err != nil {
			p.Error(err)
		}
	}
}
