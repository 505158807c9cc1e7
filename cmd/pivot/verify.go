package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/localcube"
)

type verifyCommand struct {
	File   string `arg:"" help:"The cube file."`
	Origin bool   `help:"Also compare a saved file's totals with those of the cube that it was saved from."`
	Source string `placeholder:"CONNECTION" help:"Where that cube is, in place of what the file names."`
}

func (c *verifyCommand) Run(ctx context.Context, env *environment) error {
	if c.Source != "" && !c.Origin {
		return usagef("--source goes with --origin")
	}
	damages, err := localcube.Verify(ctx, c.File)
	if err != nil {
		return err
	}
	if len(damages) > 0 {
		saved, _ := localcube.ProvenanceOf(c.File) // a file too damaged to say is taken to be built
		return errors.Join(writeDamages(env.stdout, damages),
			fmt.Errorf("%s is damaged: %s", c.File, remedy(c.File, damages, saved != nil)))
	}
	if _, err := fmt.Fprintf(env.stdout, "%s is sound\n", render.Visible(c.File)); err != nil || !c.Origin {
		return err
	}
	return verifySaved(ctx, env, c.File, c.Source)
}

func writeDamages(w io.Writer, damages []localcube.Damage) error {
	var rows [][]string
	for _, d := range damages {
		rows = append(rows, []string{d.Object + ":", d.Cause})
	}
	return writeColumns(w, rows)
}

// remedy names the one command that repairs all of some damage.
func remedy(path string, damages []localcube.Damage, saved bool) string {
	if saved {
		return "save it again, or try: pivot refresh " + shellWord(path)
	}
	kind := localcube.ProcessIndexes
	objects := ""
	all := false
	for _, d := range damages {
		if d.Repair == nil {
			return "build it again"
		}
		if d.Repair.Type != localcube.ProcessIndexes {
			kind = d.Repair.Type
		}
		objects += " " + shellWord(d.Repair.Object)
		all = all || d.Repair.Object == ""
	}
	if all {
		objects = ""
	}
	return fmt.Sprintf("to repair it, run: pivot process %s%s --type %s", shellWord(path), objects, kind)
}

// shownDifferences is enough to show the coarsest totals, since one fact changes many.
const shownDifferences = 12

// verifySaved is "pivot verify --origin".
func verifySaved(ctx context.Context, env *environment, path, connection string) error {
	conn, err := connectToOrigin(ctx, path, connection)
	if err != nil {
		return err
	}
	defer conn.Close()
	comparison, err := conn.VerifySaved(ctx, path)
	if err != nil {
		return withWayIn(err)
	}
	for _, difference := range comparison.Differences[:min(len(comparison.Differences), shownDifferences)] {
		fmt.Fprintln(env.stdout, render.Lines(difference))
	}
	switch differing := len(comparison.Differences); {
	case differing > 0 && comparison.Current:
		return fmt.Errorf("%d of %d totals differ from the origin's, though it has not changed: "+
			"unless a role's totals include members that it hides, save %s again", differing, comparison.Totals, path)
	case differing > 0:
		return fmt.Errorf("%d of %d totals differ from the origin's, which has changed: run \"pivot refresh\"",
			differing, comparison.Totals)
	case !comparison.Current:
		env.warnf(`the origin has changed since %s was saved: run "pivot refresh"`, path)
	}
	_, err = fmt.Fprintf(env.stdout, "%d totals equal the origin's\n", comparison.Totals)
	return err
}
