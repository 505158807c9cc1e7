package engine_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/funcs"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// oddities has, for each type, arguments that lie at its edges.
var oddities = map[eval.Type][]string{
	eval.Scalar: {"0", "1", "-1", "2.5", "1e300", "-9223372036854775807", "0/0", "NULL", `""`,
		`"x"`, `"[Geo].[Places]"`, "[Units]", "[First]", "TRUE"},
	eval.Member: {"NULL", "[Units]", "[Per Unit]", "[Geo].[Places].[All]", "[Geo].[Places].[Made]",
		"[Geo].[Places].[City 0]", "[Geo].[Places].[All].Parent",
		"[Staff].[Reports].[Chief 0]", "[Staff].[Reports].[Chief 0].DataMember",
		"[Time].[Calendar].[Month 2]", "[Time].[Calendar].CurrentMember"},
	eval.Tuple: {
		"NULL", "[Geo].[Places].[City 0]", "([Units], [Geo].[Size].[Size 1])", "([Geo].[Places].[Made], [Time].[Calendar].[Year 0])",
	},
	eval.Set: {
		"{}",
		"[Measures].AllMembers",
		"[Geo].[Places].AllMembers",
		"[Staff].[Reports].Members",
		"[Time].[Calendar].[Month].Members",
		"([Geo].[Size].Members * [Geo].[Places].[Country].Members)",
		"[Named]",
	},
	eval.Level: {
		"[Geo].[Places].[State]",
		"[Time].[Calendar].[Quarter]",
		"[Measures].Levels(0)",
		"[Geo].[Places].Levels(0)",
		"[Geo].[Places].[All].Parent.Level",
		"[Staff].[Reports].Levels(1)",
	},
	eval.Hierarchy: {"[Measures]", "[Geo].[Places]", "[Geo].[Size]", "[Staff].[Reports]", "[Time].[Calendar]"},
	eval.Dimension: {"[Measures]", "[Geo]", "[Tag]"},
	eval.Null:      {"NULL"},
}

// anyCall returns a call of any function that gives a type, on odd arguments and on more calls.
func (p picker) anyCall(forms []*eval.Func, want eval.Type, depth int) string {
	fitting := slices.DeleteFunc(slices.Clone(forms), func(f *eval.Func) bool { return f.Returns != want })
	if leaves := oddities[want]; len(fitting) == 0 || leaves != nil && (depth <= 0 || depth < 3 && p.IntN(2) == 0) {
		return leaves[p.IntN(len(leaves))]
	}
	f := fitting[p.IntN(len(fitting))]
	var args []string
	for i := 0; f.Param(i) != nil && (!f.Param(i).Optional || p.IntN(3) > 0); i++ {
		if flags := f.Param(i).Flags; flags != nil {
			args = append(args, flags[p.IntN(len(flags))])
		} else {
			args = append(args, p.anyCall(forms, f.Param(i).Type, depth-1))
		}
	}
	list := strings.Join(args, ", ")
	switch {
	case f.Syntax == eval.Call:
		return f.Name + "(" + list + ")"
	case f.Syntax == eval.Method && len(args) == 1:
		return "(" + list + ")." + f.Name
	case f.Syntax == eval.Method:
		return "(" + args[0] + ")." + f.Name + "(" + strings.Join(args[1:], ", ") + ")"
	case f.Syntax == eval.Infix:
		return "(" + args[0] + " " + f.Name + " " + args[1] + ")"
	case f.Syntax == eval.Prefix:
		return "(" + f.Name + " " + list + ")"
	case f.Syntax == eval.Postfix:
		return "(" + list + " " + f.Name + ")"
	default:
		return f.Name[:1] + list + f.Name[1:]
	}
}

// FuzzCalls checks that whatever is called on whatever, the outcome is an
// answer or a message for the user.
func FuzzCalls(f *testing.F) {
	var forms []*eval.Func
	for _, topic := range funcs.Standard().Topics {
		forms = append(forms, topic.Funcs...)
	}
	for seed := range uint64(8) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		p := picker{olaptest.Rand(seed), olaptest.Random(seed % 4)}
		if seed%2 == 1 {
			p.db.Schema.Dialect = olap.Mondrian
		}
		snap := olaptest.Pin(t, olaptest.NewSource(p.db))
		session := engine.NewSession(engine.Options{Limits: engine.Limits{Tuples: 20_000, Recursion: 100}})
		for range 200 {
			with := "WITH MEMBER [Geo].[Places].[Made] AS 1 SET [Named] AS [Geo].[Places].[Country].Members "
			mdx := with + "SELECT " + p.anyCall(forms, []eval.Type{eval.Set, eval.Set, eval.Member, eval.Tuple}[p.IntN(4)], 3) +
				" ON 0 FROM [Sales]"
			if p.IntN(2) == 0 {
				mdx = with + "MEMBER [Measures].[X] AS " + p.anyCall(forms, eval.Scalar, 3) + " SELECT [Measures].[X] ON 0 FROM [Sales]"
			}
			var message *olap.Error
			if err := briefly(t, session, snap, mdx); err != nil && !errors.As(err, &message) && !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%v\n%s", err, strings.TrimPrefix(mdx, with))
			}
		}
	})
}

// briefly runs a statement under a timeout, since random loops inside one another may take very long.
func briefly(t *testing.T, s *engine.Session, snap olap.Snapshot, mdx string) error {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	statement, err := mdxparse.Parse(mdx)
	if err == nil {
		_, err = run.Evaluate(ctx, s, snap, statement)
	}
	return err
}
