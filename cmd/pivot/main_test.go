package main

import (
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pivotkit/pivotkit/internal/app/demo"
)

var update = flag.Bool("update", false, "rewrite the files that test scripts compare with")

// TestMain puts this binary on the PATH as pivot.
func TestMain(m *testing.M) {
	if err := os.Setenv("GORACE", "atexit_sleep_ms=0"); err != nil {
		panic(err)
	}
	testscript.Main(m, map[string]func(){"pivot": main})
}

// TestScripts runs testdata/script/*.txtar. Beside testscript's own commands there are:
//
//	sample          write the demo's shop.yaml, sales.csv and product.csv
//	listening ADDR  wait for a server; $ADDR is a free loopback address
//	status N ARG... run pivot, and expect that exit status
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:           filepath.Join("testdata", "script"),
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			port, err := freePort()
			env.Setenv("ADDR", "127.0.0.1:"+port)
			env.Setenv("GORACE", os.Getenv("GORACE"))
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"sample":    func(ts *testscript.TestScript, _ bool, _ []string) { ts.Check(demo.Write(ts.MkAbs("."))) },
			"listening": func(ts *testscript.TestScript, _ bool, args []string) { ts.Check(awaitServer(args[0])) },
			"status":    expectStatus,
		},
	})
}

func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec("pivot", args[1:]...)
	if exit, ok := err.(interface{ ExitCode() int }); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}

func awaitServer(address string) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			return conn.Close()
		} else if time.Now().After(deadline) {
			return err
		}
	}
}
