package bind

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// Plan is a cube's script and a connection's definitions, compiled for one state of the members. Any number of
// statements may start from it at once. Its assignments are bound, and their regions computed and indexed.
// The formula of a member or a set is bound by the first statement that needs it, for all.
type Plan struct {
	compiled *eval.Compiled
	members  []*memberDefinition
	sets     []*setDefinition
	known    map[*setDefinition]space.Set // the static sets that computing a region or a default member has needed
	kpis     []kpi
	passes   int
	mentions []mention
}

// mention is something that binding does for the statement at hand, such as noting a measure that it
// will need. It is done again for each statement that takes what was bound from a plan.
type mention func(*Binder)

// record is what the binding of one definition, or of a plan, has come across.
type record struct {
	mentions []mention
	private  bool // it may come out otherwise in another statement
}

func (b *Binder) mention(m mention) {
	if b.record != nil {
		b.record.mentions = append(b.record.mentions, m)
	}
	m(b)
}

// keepPrivate keeps what is being bound from being shared.
func (b *Binder) keepPrivate() {
	if b.record != nil {
		b.record.private = true
	}
}

// recorded returns what some binding comes across.
func (b *Binder) recorded(bind func()) *record {
	outer := b.record
	defer func() { b.record = outer }()
	own := &record{}
	b.record = own
	parameters := b.e.ParametersRead
	bind()
	own.private = own.private || b.e.ParametersRead != parameters
	return own
}

func (b *Binder) repeat(mentions []mention) {
	defer b.e.Unwind(b.e.Deepen(termStack))
	b.recorded(func() {
		for _, m := range mentions {
			b.e.Check()
			m(b)
		}
	})
}

// Plan returns what some work defines, which must be all that the binder has. It reports whether that holds for any statement.
func (b *Binder) Plan(define func()) (p *Plan, shared bool) {
	b.planning = true
	r := b.recorded(define)
	p = &Plan{compiled: b.e.Compile(), known: map[*setDefinition]space.Set{}, passes: b.passes, mentions: r.mentions}
	for _, m := range b.members {
		p.members = append(p.members, m.memberDefinition)
	}
	for _, s := range b.setOrder {
		p.sets = append(p.sets, s.setDefinition)
		if value, known := s.set.Known(); known && s.static {
			p.known[s.setDefinition] = value
		}
	}
	for _, k := range b.kpis {
		p.kpis = append(p.kpis, kpi{calculation: k.calculation, measures: k.measures})
	}
	return p, !r.private && len(b.e.Declared) == 0
}

// Cube returns the cube that the plan is for.
func (p *Plan) Cube() *space.Cube { return p.compiled.Cube() }

// Bytes estimates the memory that the plan takes.
func (p *Plan) Bytes() int64 {
	const perDefinition = 4 << 10
	bytes := p.compiled.Bytes() + perDefinition*int64(1+len(p.members)+len(p.sets)+p.passes)
	for _, value := range p.known {
		bytes += int64(value.Bytes())
	}
	return bytes
}

// Resume gives a new binder, and its evaluation, all that a plan has.
func (b *Binder) Resume(p *Plan) {
	b.e.Resume(p.compiled)
	b.passes = p.passes
	for _, def := range p.members {
		b.e.Define(&b.addMember(def).Formula)
	}
	for _, def := range p.sets {
		s := b.addSet(def)
		if value, known := p.known[def]; known {
			s.set.Know(value)
		}
	}
	for _, k := range p.kpis {
		b.kpis = append(b.kpis, &k)
	}
	b.repeat(p.mentions)
	b.e.Store.ForgetExpected() // a script names many measures that a statement has no use for
}

// attempt lets a definition be bound once in a statement, and be named while that goes on.
type attempt struct {
	binding, bound bool
	private        bool // see [record]
	err            *olap.Error
}

// once runs bind, or fails as it did before. Whatever names a definition that is private, or is being bound, is private too.
func (b *Binder) once(a *attempt, scope eval.Scope, what func() string, bind func()) {
	if !a.bound && !a.binding {
		a.binding = true
		a.err = fault.Try(func() {
			if scope == eval.QueryScope {
				bind()
			} else {
				elsewhere(what, bind)
			}
		})
		a.binding = false
		a.bound = true
	}
	if a.private || a.err != nil || a.binding && b.innermost != a {
		b.keepPrivate()
	}
	if a.err != nil {
		fault.Throw(a.err)
	}
}

// bound is a definition's formulas, with what binding them has mentioned.
type bound[T any] struct {
	formulas T
	mentions []mention
}

// bindShared returns a definition's formulas: those that some statement has bound, or else what bind gives.
func bindShared[T any](b *Binder, a *attempt, shared *eval.Shared[bound[T]], bind func() T) T {
	outer := b.innermost
	defer func() { b.innermost = outer }()
	b.innermost = a
	if known := shared.Get(); known != nil {
		b.repeat(known.mentions)
		return known.formulas
	}
	own := &bound[T]{}
	r := b.recorded(func() { own.formulas = bind() })
	own.mentions = r.mentions
	a.private = r.private
	if !r.private {
		shared.Set(own)
	}
	return own.formulas
}

// mentionMember notes that the statement names a stored measure or a calculated member.
func (b *Binder) mentionMember(m space.Member) {
	if m.Kind == space.CalculatedTier {
		b.mention(func(b *Binder) { b.e.FormulaOf(m).Bind() })
		return
	}
	b.mention(func(b *Binder) {
		b.e.Expect(m)
		if !slices.Contains(b.named, m) {
			b.named = append(b.named, m)
		}
	})
}

// Expect implements [eval.Host].
func (b *Binder) Expect(property string) { b.mention(func(b *Binder) { b.e.Reader.Expect(property) }) }

// Watch implements [eval.Host].
func (b *Binder) Watch(cursor *eval.Cursor) { b.mention(func(b *Binder) { cursor.Watch(b.e) }) }

// NamedSet implements [eval.Host].
func (b *Binder) NamedSet(number int) *eval.NamedSet { return &b.setOrder[number].set }

func (b *Binder) addMember(def *memberDefinition) *member {
	m := &member{memberDefinition: def}
	m.Formula = eval.Formula{Rank: def.rank, Member: def.member, Text: def.text, Bind: func() { b.bindMember(m) }}
	key := strings.ToLower(def.member.Calculated.Name)
	b.members = append(b.members, m)
	b.byName[key] = append(b.byName[key], m)
	return m
}

func (b *Binder) addSet(def *setDefinition) *namedSet {
	s := &namedSet{setDefinition: def, number: len(b.setOrder), set: eval.NamedSet{Name: def.quoted, Static: def.static}}
	key := strings.ToLower(def.Name)
	b.sets[key] = append(b.sets[key], s)
	b.setOrder = append(b.setOrder, s)
	return s
}
