package shell

import (
	"context"
	"fmt"
	"strings"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/shell/style"
)

// node is a line of a tree.
type node struct {
	label    string
	detail   string // dimmed
	notes    []string
	children []node
}

func (s *shell) showTree(ctx context.Context, root node) error {
	var out strings.Builder
	s.drawNode(&out, root, "", "")
	return s.page(ctx, out.String())
}

func (s *shell) drawNode(out *strings.Builder, n node, branch, indent string) {
	dim := func(text string) string { return s.paint.Paint(style.Dim, text) }
	label := render.Visible(n.label)
	if branch == "" {
		label = s.paint.Paint(style.Bold, label)
	}
	trunk := "  "
	if len(n.children) > 0 {
		trunk = "│ "
	}
	detail := render.Visible(n.detail)
	below := ""
	if width, _ := s.size(); width > 0 && detail != "" && render.Width(branch+render.Visible(n.label)+"  "+detail) > width {
		detail, below = "", s.wrap(detail, indent+trunk)
	}
	if detail != "" {
		label += "  " + dim(detail)
	}
	fmt.Fprintln(out, dim(branch)+label)
	for line := range strings.Lines(below) {
		fmt.Fprintln(out, dim(strings.TrimSuffix(line, "\n")))
	}
	for _, note := range n.notes {
		for line := range strings.SplitSeq(note, "\n") {
			fmt.Fprintln(out, dim(indent+trunk)+line)
		}
	}
	for i, child := range n.children {
		if i == len(n.children)-1 {
			s.drawNode(out, child, indent+"└─ ", indent+"   ")
		} else {
			s.drawNode(out, child, indent+"├─ ", indent+"│  ")
		}
	}
}

// formula returns MDX as a note of a node.
func (s *shell) formula(mdx string) string {
	return s.paint.MDX(render.Lines(strings.NewReplacer("\r\n", "\n", "\t", "  ").Replace(strings.TrimSpace(mdx))))
}
