//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

const teaDefinition = `name: Tea
source: .
cubes:
  - name: Sales
    from: sales
    dimensions:
      - {name: Date, date: day}
      - name: Geo
        levels: [{name: Country, column: country}, {name: City, column: city}]
    measures:
      - {name: Revenue, sum: revenue, format: "#,##0"}
      - {name: Cost, sum: cost, format: "#,##0"}
    calculated:
      - {name: Margin, mdx: "1 - [Measures].[Cost] / [Measures].[Revenue]", format: "0.0%"}
`

const teaSales = `day,country,city,revenue,cost
2024-01-10,Switzerland,Zürich,1000,400
2024-04-10,Switzerland,Zürich,600,200
2024-07-10,Switzerland,St. Gallen [SG],400,300
2024-01-11,日本,東京,3000,1500
2024-01-12,Oddity,Red` + "\x1b" + `[31m,7,7
`

func teaShop(t *testing.T) (dir string) {
	t.Helper()
	t.Parallel()
	dir = t.TempDir()
	writeTo(t, dir, "tea.yaml", teaDefinition)
	writeTo(t, dir, "sales.csv", teaSales)
	pivotIn(t, dir, "build", "tea.yaml", "-o", "tea.cub")
	return dir
}

func writeTo(t *testing.T, dir, name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
}

func readFrom(t *testing.T, dir, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func pivotIn(t *testing.T, dir string, args ...string) {
	t.Helper()
	command := exec.Command("pivot", args...)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("pivot %v: %v\n%s", args, err, output)
	}
}

func startShell(t *testing.T, dir string, environment ...string) *terminal {
	t.Helper()
	return startTerminal(t, dir, environment, "repl", "tea.cub").at("Tea> ")
}

func TestClosedPipeLeavesNoTemporaryCube(t *testing.T) {
	dir := teaShop(t)
	temporary := t.TempDir()
	for _, name := range []string{"query", "repl"} {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		reader.Close()
		var complaints strings.Builder
		command := exec.Command("pivot", name, filepath.Join(dir, "tea.yaml"))
		command.Env = append(os.Environ(), "TMPDIR="+temporary)
		command.Stdin = strings.NewReader("SELECT FROM Sales;")
		command.Stdout = writer
		command.Stderr = &complaints
		err = command.Run()
		writer.Close()
		if left, _ := os.ReadDir(temporary); err == nil || len(left) > 0 || complaints.Len() > 0 {
			t.Errorf("%s: %v, and it left %v and said %q", name, err, left, &complaints)
		}
	}
}

func TestShellAnalysis(t *testing.T) {
	dir := teaShop(t)
	term := startShell(t, dir)
	term.run(`\d`, enter).shows("[Geo] Country › City")
	term.run(`\find zuri`, enter).shows("[Geo].[Switzerland].[Zürich]")

	term.send("SELECT {rev", tab, ", marg", tab, "} ON col", tab, ",", enter)
	term.send("Order([Geo].swi", tab, ".childr", tab, ", ").shows("Order(set")
	term.send("[Measures].[Revenue], bd", tab, ") ON 1 FROM ", tab)
	term.shows("SELECT {[Measures].[Revenue], [Measures].[Margin]} ON COLUMNS,\n" +
		" Order([Geo].[Switzerland].Children, [Measures].[Revenue], BDESC) ON 1 FROM [Sales]")
	term.run(";", enter).shows("│ Zürich │ 1,600 │ 62.5% │\n│ St. Gallen [SG] │ 400 │ 25.0% │") // 1 - 600/1600 and 1 - 300/400

	term.run(`\why zurich margin`, enter).shows("= 62.5%", "formula: 1 - [Measures].[Cost] / [Measures].[Revenue]",
		"[Measures].[Cost] = 600", "[Measures].[Revenue] = 1,600")
	term.run(`\export top.csv`, enter)
	if got, want := readFrom(t, dir, "top.csv"), "City,Revenue,Margin\nZürich,1600,0.625\nSt. Gallen [SG],400,0.25\n"; got != want {
		t.Errorf("exported %q, want %q", got, want)
	}
	term.run(`\drill 1 1`, enter).shows("2 facts behind")
	term.run(`\chart revenue`, enter).shows("1,600 │"+strings.Repeat("█", 66)+"\n", "400 │"+strings.Repeat("█", 16)+"▌\n")
	term.run(`\save swiss.cub Geo.Switzerland`, enter).shows("Saved ")
	term.run(`\c swiss.cub`, enter).run("SELECT Revenue ON 0 FROM Sales;", enter).shows("│ 2,000 │")
	if term.send(ctrlD).exitStatus() != 0 {
		t.Error("Ctrl-D is not a clean end")
	}

	// The statement comes back whole in another run, and Up then walks its lines.
	term = startShell(t, dir)
	term.send(ctrlR, "bdesc swi").shows("> SELECT {").send(enter).at("[Sales];")
	term.send(up).at("ON COLUMNS")
	term.run(enter).shows("│ Zürich │ 1,600 │ 62.5% │")
}

func TestShellEditing(t *testing.T) {
	dir := teaShop(t)
	writeTo(t, dir, "editor", "#!/bin/sh\nsed s/Cost/Revenue/ \"$1\" > edited && cat edited > \"$1\"\n")
	term := startShell(t, dir, "EDITOR=./editor")

	term.send("üñ東京é", "\x1bj", left, left, "x").at("> üñ東x").shows("üñ東x京é").run(ctrlC)
	term.send("SELECT {[Geo].[日本].",
		"[東", tab, ", [Geo].[Switzerland].[st. g", tab).at("{[Geo].[日本].[東京], [Geo].[Switzerland].[St. Gallen [SG]]]")
	term.run("} ON 0 FROM Sales;", enter).shows("│ 3,000 │ 400 │")

	term.send("SELECT [Measures].", "[", tab).shows("Revenue measure").send(tab, tab).shows("> Cost").at("[Measures].[Cost]")
	term.send(enter, " ON 0", enter).run(`\cubes`, enter).shows("│ Sales │").at("> SELECT [Measures].[Cost] ON 0 ")
	term.send("FROM Sales;", altEnter).run(enter).shows("│ 2,407 │")
	term.run(`\e`, enter).shows("│ 5,007 │")

	// A paste runs nothing and completes nothing until Enter.
	term.send(paste("select\tCost on 0 from Sales\nwhere [Geo].[Oddity];\n")).at("where [Geo].[Oddity];")
	term.run(enter).shows("│ 7 │")
	term.run(`\fmt`, enter).at("WHERE [Geo].[Oddity];").run(ctrlC)

	term.send("SELECT [Geo].[Oddity].[", tab).at("[Red␛[31m]").run(" ON 0 FROM Sales;", enter).shows(`│ Red\x1b[31m │`)
	if strings.Contains(term.output(), "Red\x1b[31m") {
		t.Error("a name's escape reached the terminal")
	}
	term.run("SELECT [Geo].[Switzerlnd] ON 0 FROM Sales;", enter).shows("did you mean [Geo].[Switzerland]?", "^^^")
	if term.send("exit", enter).exitStatus() != 0 {
		t.Error("exit is not a clean end")
	}
}

func TestShellScrollsAnEntryTallerThanTheScreen(t *testing.T) {
	term := startShell(t, teaShop(t))
	term.send(paste("WITH MEMBER x AS 1\n" + strings.Repeat("+ 10\n", 60) + "SELECT x ON 0 FROM Sales;")).shows("line 62 of 62")
	term.send(strings.Repeat(up, 61)).shows("WITH MEMBER x AS 1", "line 1 of 62").send(ctrlE, "000").at("AS 1000")
	term.run(enter).shows("+ 10\n SELECT x ON 0 FROM Sales;", "│ 1600 │")
	term.send(up).shows("line 62 of 62").run(ctrlC)

	term.send("SELECT [Geo ON 0;", enter).shows("The [ on line 1 is not closed.").run(ctrlC)
	term.send(ctrlR, "SELECT").shows("Ctrl-G").send(ctrlG, " Cost ON 0 FROM Sales;").run(enter).shows("│ 2,407 │")
}

func TestShellInterruptCancelsOnlyTheQuery(t *testing.T) {
	term := startShell(t, teaShop(t))
	term.run("CREATE MEMBER Sales.Measures.Kept AS 6 * 7;", enter)
	// 366 to the fourth power steps, each of which depends on all the loops around it.
	slow := "WITH MEMBER x AS Sum([Date].[Day].Members AS a, Sum([Date].[Day].Members AS b, " +
		"Sum([Date].[Day].Members AS c, Sum([Date].[Day].Members," +
		" Len(a.Current.Item(0).Name + b.Current.Item(0).Name + c.Current.Item(0).Name + [Date].CurrentMember.Name)))))\n" +
		"SELECT x ON 0 FROM Sales;"
	term.send(paste(`SELECT Measures.Kept * 1 ON 0 FROM Nowhere;`)).run(ctrlC) // at the prompt it drops the text
	term.send(paste("SELECT Cost ON 0 FROM Sales;\n"+slow), enter).shows("│ 2,407 │")
	term.run(ctrlC).shows("Cancelled.")
	term.run("SELECT Kept ON 0 FROM Sales;", enter).shows("│ 42 │")
	if err := term.command.Process.Signal(syscall.SIGTERM); err != nil || term.exitStatus() != exitFailed {
		t.Errorf("SIGTERM at the prompt: %v, %v", err, term.command.ProcessState)
	}
}

func TestShellHistoryHoldsNoPassword(t *testing.T) {
	dir := teaShop(t)
	term := startShell(t, dir)
	for _, entry := range []string{
		`\c Data Source=tea.cub;User ID=ada;Password=hunter2`, `\conect ws://ada:hunter2@localhost/sync`,
		`\c tea.cub;pwd="hunter2`, `Data Source=x;PWD = hunter2;`, `\set password hunter2`,
	} {
		term.run(entry, enter)
	}
	info, err := os.Stat(filepath.Join(dir, "history"))
	if history := readFrom(t, dir, "history"); err != nil || strings.Contains(history, "hunter2") ||
		!strings.Contains(history, "User ID=ada") || info.Mode() != 0o600 {
		t.Errorf("the history has mode %v, and holds:\n%s", info.Mode(), history)
	}
}

func TestShellPagesAndKeepsPlain(t *testing.T) {
	dir := teaShop(t)
	writeTo(t, dir, "pager", "#!/bin/sh\necho paged $(wc -l) lines\n")
	term := startShell(t, dir, "NO_COLOR=1", "PIVOT_PAGER=./pager")
	term.run("SELECT Geo.Members * Measures.Members ON 0, [Date].[Day].Members ON 1 FROM Sales; -- # a year",
		enter).shows("paged 371 lines") // 366 days and the frame
	term.run("SELECT [Date].[Month].Members ON 0 FROM Sales;", enter).shows("│ Jan 2024 │", "│ Dec 2024 │")
	if color := regexp.MustCompile(`\x1b\[([1-9]|3[0-8]|9\d)(;[\d;]*)?m`).FindString(term.output()); color != "" {
		t.Errorf("NO_COLOR let %q through", color)
	}

	term = startShell(t, dir, "TERM=dumb")
	term.send("SELECT Cost ON 0", enter, "FROM Sales;", enter).shows("│ 2,407 │").at("Tea> ")
	if term.send(ctrlD).exitStatus() != 0 || strings.Contains(term.output(), "\x1b") {
		t.Errorf("a dumb terminal got %q", term.output())
	}
}

type teaServer struct {
	*terminal
	address string
}

func serveTea(t *testing.T, dir string, flags ...string) teaServer {
	t.Helper()
	port, err := freePort()
	if err != nil {
		t.Fatal(err)
	}
	address := "127.0.0.1:" + port
	server := startTerminal(t, dir, nil, append([]string{"serve", "tea.cub", "--listen", address}, flags...)...)
	if err := awaitServer(address); err != nil {
		t.Fatal(err)
	}
	return teaServer{server, address}
}

func TestShellFollowsAServer(t *testing.T) {
	dir := teaShop(t)
	server := serveTea(t, dir)
	term := startTerminal(t, dir, nil, "repl", "ws://"+server.address+"/sync").at("Tea> ")
	term.run("SELECT Revenue ON 0 FROM Sales;", enter).shows("│ 5,007 │")

	writeTo(t, dir, "sales.csv", teaSales+"2024-02-01,日本,東京,993,1\n")
	term.send("half typed")
	pivotIn(t, dir, "refresh", "tea.cub")
	term.shows("The data has changed").at("> half typed").run(ctrlC)
	term.run(`\why`, enter).shows("that cell has changed")
	term.run(`\g`, enter).shows("│ 6,000 │")

	server.send(ctrlC).exitStatus()
	term.at("Tea (offline)> ")
}

func TestShellAsksForAPassword(t *testing.T) {
	dir := teaShop(t)
	add := exec.Command("pivot", "user", "add", filepath.Join(dir, "users.yaml"), "ada")
	add.Stdin = strings.NewReader("open sesame\n")
	if output, err := add.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	connect := `\c ws://ada@` + serveTea(t, dir, "--users", "users.yaml").address + "/sync"
	term := startShell(t, dir)
	term.send(connect, enter).at("Password for ada: ").run("open", ctrlC).shows("Cancelled.")
	term.send(connect, enter).at("Password for ada: ").run("open sesame", enter)
	term.run(`\c`, enter).shows("ws://")
	if strings.Contains(term.output()+readFrom(t, dir, "history"), "sesame") || strings.Contains(term.output(), "error") {
		t.Errorf("the password was shown, kept or refused:\n%s", term.output())
	}
}
