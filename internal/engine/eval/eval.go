package eval

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/internal/base/recycle"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/fetch"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// Settings is what a connection decides for its statements.
type Settings struct {
	User, CustomData string
	Language         int
	Params           map[string]olap.Value
	Now              time.Time // what [Eval.Clock] returns: the wall's time, as if it were UTC

	Lacks Lacks // what the snapshot lacks of the cube that it stands in for

	MaxTuples, MaxRecursion int
	MaxMemory               int64
	// Exhaustive turns off pruning, memos and every other short cut. Tests
	// compare its answers with the usual ones.
	Exhaustive bool
	// Eager takes blocks even for the smallest sets, so that tests on small cubes reach the operators.
	Eager bool
	// Explains keeps the [Usage] of each expression.
	Explains bool
}

// Host is what evaluation asks of the binder.
type Host interface {
	// Compile binds an expression that a formula has built as text.
	Compile(text string, want Type) *Node
	// Calculated lists the visible calculated members of a hierarchy.
	Calculated(h *space.Hierarchy) []space.Member
	// Measures lists the stored measures that the statement and its formulas name.
	Measures() []space.Member
	// KPI returns the member that computes a part of a KPI, such as "Goal".
	KPI(name, part string) space.Member
	// Expect notes a member property that the statement reads.
	Expect(property string)
	// Watch notes that an expression asks where an iteration is.
	Watch(*Cursor)
	// NamedSet returns a set by its place among those that are defined.
	NamedSet(number int) *NamedSet
	// Lookup evaluates an expression in another cube.
	Lookup(cube, text string) scalar.Value
}

// Eval is the state of one statement's evaluation. It is not safe for concurrent use.
type Eval struct {
	Settings
	*fault.Watcher
	Cube      *space.Cube
	Reader    *space.Reader
	Store     *fetch.Store
	Comparer  scalar.Comparer
	Host      Host
	Axes      []*NamedSet
	Warnings  []string
	Declared  map[string]*Node // what Parameter has declared, by lower-case name
	ReadClock bool
	CalledOut bool
	// ParametersRead rises whenever a parameter is asked for.
	ParametersRead int

	frame
	cur   []space.Member // by hierarchy
	trail []space.Member // the members that moves have replaced
	tracking

	misses   int // cells found pending so far
	round    int
	reserved int64 // the bytes that the request's account has been charged
	work     int   // cells and tuples visited so far

	made     []*Formula    // by tier ID, counted from the cube's last; nil for a stand-in
	locals   map[*byte]any // see [Local]
	script   script
	initial  *Space
	spaces   uint64
	nesting  int         // texts being bound or run inside one another
	catching bool        // a call of Fails is in progress
	cycle    *olap.Error // the last failure of a formula that needs its own value

	// What blocks keep.
	columns
	loan       recycle.Loan[int64] // the arrays of the columns
	operands   []scalar.Value      // see [Func.Elementwise]
	failedCell *olap.Error         // the last failure of a cell that a block was sure to need
	wholes     map[string]wholeColumn
	usage      map[*Node]Usage

	// Each of these has one job, and its own state.
	rules      rules
	byCell     cellEvaluator
	facts      facts
	relatives  relatives
	selections selections
	calendar   calendar
	subset     subsetRules
	pruner     pruner
	styles     styles
}

// frame is the state that a call changes and puts back, and that [Eval.Try]
// puts back for a call that fails.
type frame struct {
	space     *Space
	inFormula bool
	depth     int // formulas inside one another
	stack     int // bytes, by estimate
	landmark  *landmark
	tracer    *tracer
	blocking

	calculation *Rank // of the innermost formula or assignment, or nil
	shifting    *shifting
	fromRow     bool // see [fromRow]
	listsTicked bool // the list that is being made will be cut down to the ticked periods
	// strict says that the cube's script is computing a stored cell. A role then takes nothing
	// for the whole that is only the part which it shows: see [subsetRules.tighten].
	strict bool

	horizon    int         // how many assignments count for the cells that formulas read
	activation *activation // the innermost assignment being computed under that horizon, or nil
	direct     bool        // its own formula is running, and no cell that this reads
}

// wholeScript is the horizon under which every assignment counts.
const wholeScript = math.MaxInt

// New starts an evaluation at the top of every hierarchy, and the first measure.
func New(watcher *fault.Watcher, snap olap.Snapshot, cube *space.Cube, settings Settings) *Eval {
	e := &Eval{
		Settings: settings, Cube: cube, Watcher: watcher, Declared: map[string]*Node{},
		Reader:   space.NewReader(watcher, snap),
		Store:    fetch.NewStore(watcher, cube.Schema),
		Comparer: scalar.Comparer{EmptyIsZero: cube.Rules.EmptyIsZero, IgnoreCase: cube.Rules.IgnoreCase},
		cur:      make([]space.Member, len(cube.Hierarchies)),
		trail:    make([]space.Member, 0, 32),
	}
	e.loan.Bin = &columnArrays
	e.horizon = wholeScript
	e.rules.e = e
	e.byCell.e = e
	e.facts.e = e
	e.relatives.e = e
	e.selections.e = e
	e.calendar.e = e
	e.subset.e = e
	e.pruner.e = e
	e.styles.e = e
	e.bits = make([]uint64, len(e.cur))
	for i, h := range cube.Hierarchies {
		e.cur[i] = h.Top()
		if h.HasOperators() {
			e.rules.operated = append(e.rules.operated, h)
		}
		if isCoarse(h) {
			e.facts.coarse = append(e.facts.coarse, h)
		}
	}
	for _, id := range cube.Measures {
		def := &cube.Schema.Measures[id]
		signed := slices.ContainsFunc(e.rules.operated, func(h *space.Hierarchy) bool { return e.rules.hasSigns(def, h) })
		coarse := slices.ContainsFunc(e.facts.coarse, func(h *space.Hierarchy) bool { return e.facts.linkTo(def, h) != nil })
		e.rules.ruled = append(e.rules.ruled, signed || coarse)
	}
	e.initial = &Space{base: slices.Clone(e.cur), defaults: slices.Clone(e.cur)}
	e.space = e.initial
	e.facts.coarseSums = slices.ContainsFunc(cube.Schema.Groups, func(g olap.MeasureGroup) bool { return g.Repeats == olap.RatesRepeat })
	e.subset.enterCut()
	for _, h := range cube.Hierarchies {
		e.SetDefault(firstStored(h))
	}
	return e
}

// columnArrays takes the arrays of one statement's columns to the next.
var columnArrays recycle.Bin[int64]

// Close ends an evaluation, and lets others reuse the memory of its columns.
func (e *Eval) Close() {
	e.columns = columns{}
	e.wholes = nil
	e.loan.End()
}

// Again returns a new evaluation that has what this one has read.
func (e *Eval) Again() *Eval {
	next := New(e.Watcher, nil, e.Cube, e.Settings)
	next.Reader = e.Reader
	next.Store = e.Store
	next.Declared = e.Declared
	next.ReadClock = e.ReadClock
	next.CalledOut = e.CalledOut
	next.reserved = e.reserved
	return next
}

// Expect notes that the statement names a stored measure, and so is likely to read its facts, unless the script assigns to it.
func (e *Eval) Expect(measure space.Member) {
	if !e.script.measures[measure] {
		e.Store.Expect(measure.MeasureID())
	}
}

// firstStored returns the default member of a hierarchy that declares none.
func firstStored(h *space.Hierarchy) space.Member {
	if roots := h.Roots(); roots.Len() > 0 {
		return roots.Member(0, 0)
	}
	return h.Top()
}

// Settle runs f until it misses no cell, fetching after each round what it missed.
func (e *Eval) Settle(f func()) {
	before := e.misses
	for rounds := 0; ; rounds++ {
		start := e.misses
		if err := e.Try(f); err != nil {
			fault.Throw(err)
		}
		if e.misses == start {
			e.misses = before
			return
		}
		if rounds == e.MaxRecursion {
			fault.Limit("the statement needs more than %d rounds of fetching; "+
				"simplify its recursive formulas, or raise Max Recursion", rounds)
		}
		e.Store.Fetch(func(requests []olap.Request) olap.Reply {
			return e.Reader.Read(e.Cube, olap.Batch{Slices: requests})
		})
		e.round++
		e.Reserve(0)
	}
}

// Try runs f and returns its failure. One that came after a miss proves nothing
// and is dropped: see [Eval.Misses].
func (e *Eval) Try(f func()) *olap.Error {
	err := e.catch(f)
	if err != nil && (errors.Is(err, errLeadsBack) || errors.Is(err, errGivesUp)) {
		fault.Throw(err)
	}
	return err
}

// catch is Try that also stops a reference which leads back to an assignment, and an operator that gives up.
func (e *Eval) catch(f func()) *olap.Error {
	frame := e.frame
	mark := e.Mark()
	reads := e.reads
	misses := e.misses
	active := len(e.script.active)
	volatile := e.volatile
	traced := e.tracer.depth()
	err := fault.Try(f)
	if err == nil {
		return nil
	}
	// The failure has cut short the watching of what f read.
	e.frame = frame
	e.reads = reads | readsContext | readsEpoch | readsScript
	if e.volatile != volatile {
		e.reads |= readsVolatile
	}
	e.Restore(mark)
	e.script.unwind(active)
	e.tracer.unwind(traced)
	if e.misses != misses {
		return nil
	} else if errors.Is(err, olap.ErrLimit) {
		fault.Abort(err)
	}
	return err
}

// Fails is Try for a formula that goes on after a failure. Only the outermost
// call catches a cycle: if each turn of one went on, they would multiply. None
// catches the want of something that is hidden or was not saved.
func (e *Eval) Fails(f func()) bool {
	nested := e.catching
	e.catching = true
	err := e.Try(f)
	e.catching = nested
	if err != nil && (nested && err == e.cycle || errors.Is(err, olap.ErrMissing)) {
		fault.Throw(err)
	}
	if err != nil && errors.Is(err, olap.ErrUnknownName) && (e.Lacks.Names() || e.Lacks.Cubes) {
		fault.Missing("%s; it may not have been saved", err.Message)
	}
	return err != nil
}

// Misses counts the pending cells met so far. What was computed while it rose
// is provisional, so a function must choose no branch by it.
func (e *Eval) Misses() int { return e.misses }

// Step accounts for work, and ends the statement if it has been cancelled.
func (e *Eval) Step(n int) {
	e.work += n
	e.CheckAfter(n)
}

const memberBytes = 16

// Admit returns s if it is small enough to be written out or walked.
func (e *Eval) Admit(s space.Set) space.Set {
	e.AdmitSize(s.Len(), s.Arity())
	e.Step(s.Len())
	return s
}

// AdmitSize ends the statement if a set of so many tuples would pass a limit.
func (e *Eval) AdmitSize(tuples, arity int) {
	if tuples > e.MaxTuples {
		e.RequireNeeded()
		fault.Limit("a set has %d tuples, and the limit is %d; use NON EMPTY or smaller sets, or raise Max Tuples", tuples, e.MaxTuples)
	}
	e.Reserve(int64(tuples) * int64(arity) * memberBytes)
}

// Reserve ends the statement if it cannot have so many bytes besides its slices
// and memos. Nothing says when such bytes are garbage, so the request's account
// is charged with the most that the statement has needed at one time.
func (e *Eval) Reserve(bytes int64) {
	need := e.Store.Bytes + e.remembered + bytes
	if need > e.MaxMemory {
		e.RequireNeeded()
		fault.Limit("the statement needs over %d MB of memory, and the limit is %d MB; ask for less, or raise Max Query Memory",
			need>>20, e.MaxMemory>>20)
	}
	if more := need - e.reserved; more >= memory.Smallest {
		e.AbortOn(memory.Reserve(e.Context(), more))
		e.reserved = need
	}
}

// AdmitText ends the statement if a text of so many bytes is too long to build.
func (e *Eval) AdmitText(bytes int64) {
	const share = 16
	if bytes > e.MaxMemory/share {
		if e.operators > 0 {
			giveUp("a text would be too long") // perhaps in a cell that is not needed
		}
		fault.Limit("a formula builds a text of more than %d bytes; "+
			"make it shorter, or raise Max Query Memory, of which a text may have 1/%d", e.MaxMemory/share, share)
	}
	e.Check()
}

// Hold accounts for bytes that the statement keeps until it ends.
func (e *Eval) Hold(bytes int) {
	e.remembered += int64(bytes)
	e.Reserve(0)
}

// Parameter returns the value that was passed under a name, in any letter case.
func (e *Eval) Parameter(name string) (scalar.Value, bool) {
	e.ParametersRead++
	if v, ok := e.Params[name]; ok {
		return scalar.Of(v), true
	}
	for _, key := range slices.Sorted(maps.Keys(e.Params)) {
		if strings.EqualFold(strings.TrimPrefix(key, "@"), name) {
			return scalar.Of(e.Params[key]), true
		}
	}
	return scalar.Value{}, false
}

// Clock returns the time at which the statement started, and notes that the result depends on it.
func (e *Eval) Clock() time.Time {
	e.ReadClock = true
	return e.Now
}

// CallOut comes before a call of the application's own code, which may give another result each time.
// No operator makes such a call, since one that gives up would have it made again.
func (e *Eval) CallOut() {
	if e.operators > 0 {
		giveUp("it calls the application")
	}
	e.CalledOut = true
}

// Warn adds a warning to the result, once.
func (e *Eval) Warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(e.Warnings, text) {
		e.Warnings = append(e.Warnings, text)
	}
}

// nextID returns the first of n new tier IDs.
func (e *Eval) nextID(n int) uint32 {
	e.made = append(e.made, make([]*Formula, n)...)
	return e.Cube.TierCount + uint32(len(e.made)-n)
}
