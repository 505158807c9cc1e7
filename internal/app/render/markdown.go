package render

import (
	"bufio"
	"context"
	"strings"
)

// writeMarkdown writes a GitHub table, padded so that the source reads well too.
func writeMarkdown(ctx context.Context, out *bufio.Writer, grid *Grid, notes []string) {
	lines := [][]string{grid.header()}
	for r, heads := range until(ctx, grid.Rows) {
		line := make([]string, 0, len(lines[0]))
		for _, head := range heads {
			line = append(line, strings.Repeat("\u2003", head.Indent)+head.Text)
		}
		for _, cell := range grid.Row(r) {
			line = append(line, cell.Formatted())
		}
		lines = append(lines, line)
	}

	widths := make([]int, len(lines[0]))
	right := make([]bool, len(lines[0]))
	rule := make([]string, len(widths))
	for c := range until(ctx, widths) {
		widths[c] = len("--:")
		for _, line := range until(ctx, lines) {
			line[c] = escapeMarkdown(line[c])
			widths[c] = max(widths[c], Width(line[c]))
		}
		rule[c] = strings.Repeat("-", widths[c])
		if right[c] = c >= len(grid.Titles) && !grid.textual(c-len(grid.Titles)); right[c] {
			rule[c] = rule[c][1:] + ":"
		}
	}
	for i, line := range until(ctx, lines) {
		writeMarkdownLine(out, line, widths, right)
		if i == 0 {
			writeMarkdownLine(out, rule, widths, right)
		}
	}
	for _, note := range notes {
		out.WriteString("\n" + escapeMarkdown(note) + "\n")
	}
}

func writeMarkdownLine(out *bufio.Writer, line []string, widths []int, right []bool) {
	for c, text := range line {
		out.WriteString("| ")
		writePadded(out, text, widths[c], right[c])
		out.WriteByte(' ')
	}
	out.WriteString("|\n")
}

func isMarkup(r rune) bool {
	switch r {
	case '\\', '`', '*', '_', '[', ']', '<', '>', '|', '&', '~', '!', '\u2003':
		return true
	}
	return false
}

func escapeMarkdown(text string) string {
	if text = Visible(text); !strings.ContainsFunc(text, isMarkup) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		switch {
		case r == '\u2003':
			escaped.WriteString("&emsp;") // a table trims the character itself
			continue
		case isMarkup(r):
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}
