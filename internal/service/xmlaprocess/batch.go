package xmlaprocess

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/service/xmlaserver"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
)

// batch is a job in the words of localcube. What cannot be honoured is refused,
// since to ignore it would load other rows than were meant.
type batch struct {
	job      xmlaserver.Job
	database string
	commands []localcube.Command
	options  localcube.ProcessOptions
	bindings []*soap.Element
	pushes   bool // a PushedDataSource was met
}

func readBatch(job xmlaserver.Job) (*batch, error) {
	b := &batch{job: job, options: localcube.ProcessOptions{DryRun: job.DryRun}}
	if err := b.read(job.Command); err != nil {
		return nil, err
	}
	if len(b.commands) == 0 {
		return nil, errs.New(olap.ErrBadRequest, "the %s holds no Process command", job.Command.Name)
	}
	for _, binding := range b.bindings {
		if err := b.bind(binding); err != nil {
			return nil, err
		}
	}
	return b, b.push()
}

func (b *batch) read(e *soap.Element) error {
	switch e.Name {
	case "Batch":
		if e != b.job.Command {
			return errs.New(olap.ErrBadRequest, "a Batch cannot hold another")
		}
		transaction, err := flag(e, "Transaction", true)
		if err != nil {
			return err
		}
		b.options.Separately = !transaction
		if b.options.Affected, err = flag(e, "ProcessAffectedObjects", false); err != nil {
			return err
		}
	case "Parallel":
		if err := b.limitParallel(cmp.Or(e.Attr("MaxParallel"), e.Attr("maxParallel"), "0")); err != nil {
			return err
		}
	case "Process":
		if err := b.addCommand(e); err != nil {
			return err
		}
	default:
		return b.readSetting(e)
	}
	for _, child := range e.Children {
		if e.Name == "Process" && (child.Name == "Object" || child.Name == "Type") {
			continue
		}
		if err := b.read(child); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) readSetting(e *soap.Element) error {
	switch e.Name {
	case "Bindings":
		b.bindings = append(b.bindings, e.Children...)
	case "DataSource":
		b.pushes = true
		if typeOf(e) != "PushedDataSource" {
			return errs.New(olap.ErrUnsupported, "a command cannot name another data source: only a PushedDataSource is supported")
		}
	case "WriteBackTableCreation": // there are no such tables
	case "ErrorConfiguration":
		return errs.New(olap.ErrUnsupported, "ErrorConfiguration is not supported: set badRows in the cube's definition")
	default:
		return errs.New(olap.ErrUnsupported, "%s is not supported in a Process or a Batch", e.Name)
	}
	return nil
}

func flag(e *soap.Element, name string, otherwise bool) (bool, error) {
	text := e.Attr(name)
	if text == "" {
		return otherwise, nil
	}
	value, err := strconv.ParseBool(strings.TrimSpace(text))
	if err != nil {
		return false, errs.New(olap.ErrBadRequest, "%s must be true or false, not %q", name, text)
	}
	return value, nil
}

// limitParallel keeps the lowest limit, since a batch runs as one graph of jobs.
func (b *batch) limitParallel(text string) error {
	limit, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || limit < 0 {
		return errs.New(olap.ErrBadRequest, "MaxParallel must be a whole number, or 0 for no limit, not %q", text)
	}
	if limit > 0 {
		b.options.MaxParallel = min(limit, cmp.Or(b.options.MaxParallel, limit))
	}
	return nil
}

func (b *batch) addCommand(e *soap.Element) error {
	name := e.Value("Type")
	kind := localcube.ProcessType(strings.TrimPrefix(strings.ToLower(name), "process"))
	if !slices.Contains([]localcube.ProcessType{
		localcube.ProcessFull, localcube.ProcessDefault, localcube.ProcessData, localcube.ProcessIndexes,
		localcube.ProcessAdd, localcube.ProcessUpdate, localcube.ProcessClear, localcube.ProcessStructure,
	}, kind) {
		return errs.New(olap.ErrBadRequest, "the Type of a Process must be ProcessFull, ProcessDefault, ProcessData, ProcessIndexes, "+
			"ProcessAdd, ProcessUpdate, ProcessClear or ProcessStructure, not %q", name)
	}
	reference := e.Child("Object")
	if reference == nil {
		return errs.New(olap.ErrBadRequest, "a Process needs an Object, with at least a DatabaseID")
	}
	object, err := b.object(reference)
	b.commands = append(b.commands, localcube.Command{Type: kind, Object: object, Label: e.Attr("Label")})
	return err
}

// object names what the IDs in an element refer to. IDs are names.
func (b *batch) object(e *soap.Element) (string, error) {
	for _, id := range e.Children {
		switch {
		case id.Name == "Source" && e.Name == "Binding":
		case !slices.Contains([]string{"DatabaseID", "DimensionID", "CubeID", "MeasureGroupID", "PartitionID"}, id.Name):
			return "", errs.New(olap.ErrUnsupported, "%s is not supported in %s", id.Name, e.Name)
		case id.Value() == "": // or else the command would apply to all of the object above it
			return "", errs.New(olap.ErrBadRequest, "%s is empty", id.Name)
		}
	}
	database, err := b.job.Database(e.Value("DatabaseID"))
	if err != nil {
		return "", err
	}
	if b.database = cmp.Or(b.database, database); b.database != database {
		return "", errs.New(olap.ErrUnsupported, "a Batch works on one database, and this names %s and %s", b.database, database)
	}
	switch group := e.Value("MeasureGroupID"); {
	case e.Value("PartitionID") != "":
		return cmp.Or(group, e.Value("CubeID")) + "/" + e.Value("PartitionID"), nil
	case group != "":
		return "group:" + group, nil
	case e.Value("DimensionID") != "":
		return "dimension:" + e.Value("DimensionID"), nil
	case e.Value("CubeID") != "":
		return "cube:" + e.Value("CubeID"), nil
	}
	return "", nil
}

// typeOf returns an element's xsi:type without its prefix.
func typeOf(e *soap.Element) string {
	name := e.Attr("type")
	return name[strings.IndexByte(name, ':')+1:]
}
