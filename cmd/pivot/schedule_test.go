package main

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
)

func TestAScheduledRefreshLogsAnEditedDefinition(t *testing.T) {
	const yaml = "cubes: [{name: Shop, from: sales, dimensions: [{name: Date, date: day}], measures: [{name: Amount, sum: amount}]}]"
	dir := t.TempDir()
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("sales.csv", "day,amount\n2025-01-05,1\n")
	write("shop.yaml", yaml)
	cube := filepath.Join(dir, "shop.cub")
	def, err := localcube.ReadDefinition(filepath.Join(dir, "shop.yaml"))
	if err == nil {
		_, err = localcube.Build(t.Context(), def, cube, localcube.BuildOptions{})
	}
	if err != nil {
		t.Fatal(err)
	}
	write("shop.yaml", strings.Replace(yaml, "sum", "max", 1))
	var log strings.Builder
	new(scheduleFlags).refresh(t.Context(), cube, slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	if got := log.String(); !strings.Contains(got, "shop.yaml has been edited") || strings.Contains(got, "up to date") {
		t.Errorf("the log says: %s", got)
	}
}
