package xmlaserver

import (
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/cube/numfmt"
	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// bytesPerElement bounds the elements of a request by its allowed size, since
// each takes far more memory than text.
const bytesPerElement = 32

// request is a SOAP message, read but not yet acted on.
type request struct {
	method       string // Discover or Execute
	sessionVerb  string // BeginSession, Session, EndSession or ""
	sessionID    string
	rowset       string
	restrictions discover.Restrictions
	command      *soap.Element
	parameters   map[string]*soap.Element // the Value elements, by name without the @
	settings
}

// settings are the properties of a request. Those that we do not know are ignored, but see [refusal].
type settings struct {
	catalog        string
	roles          []string
	schema, data   bool // what Content asks for
	tabular        bool
	first, last    int // the range of cell ordinals
	timeout        time.Duration
	language       int
	customData     string
	ignoreMissing  bool
	impactAnalysis bool
	detailed       bool
}

func readRequest(body io.Reader, maxBytes int64) (r request, err error) {
	envelope, err := parseXML(body, maxBytes)
	if err != nil {
		return r, err
	}
	for _, header := range envelope.Child("Header").All() {
		if header.Name == "BeginSession" || header.Name == "Session" || header.Name == "EndSession" {
			r.sessionVerb = header.Name
			r.sessionID = header.Attr("SessionId")
		}
	}
	method := envelope.Child("Body", "Discover")
	if method != nil {
		r.rowset = method.Value("RequestType")
		r.restrictions = readRestrictions(method.Child("Restrictions", "RestrictionList"))
	} else if method = envelope.Child("Body", "Execute"); method != nil {
		err = r.readExecute(method, maxBytes)
	} else {
		return r, errs.New(olap.ErrBadRequest, "the request must be a SOAP envelope whose body holds Discover or Execute")
	}
	r.method = method.Name
	if err == nil {
		r.settings, err = readSettings(method.Child("Properties", "PropertyList"))
	}
	return r, err
}

func parseXML(input io.Reader, maxBytes int64) (*soap.Element, error) {
	root, err := soap.Parse(input, int(max(maxBytes/bytesPerElement, 100)))
	if err != nil && !errors.Is(err, olap.ErrLimit) {
		return nil, errs.New(olap.ErrBadRequest, "the request is not valid XML: %v", err)
	}
	return root, err
}

// readRestrictions takes a list both as repeated elements and as Value children.
func readRestrictions(list *soap.Element) discover.Restrictions {
	restrictions := discover.Restrictions{}
	for _, e := range list.All() {
		values := e.Children
		if len(values) == 0 {
			values = []*soap.Element{e}
		}
		for _, value := range values {
			restrictions[e.Name] = append(restrictions[e.Name], strings.Trim(value.Text, "\t\r\n"))
		}
	}
	return restrictions
}

func (r *request) readExecute(execute *soap.Element, maxBytes int64) (err error) {
	r.parameters = map[string]*soap.Element{}
	for _, p := range execute.Child("Parameters").All() {
		r.parameters[strings.TrimPrefix(p.Value("Name"), "@")] = p.Child("Value")
	}
	commands := execute.Child("Command").All()
	if len(commands) != 1 {
		return errs.New(olap.ErrBadRequest, "Execute needs a Command that holds one element, such as Statement")
	}
	r.command = commands[0]
	if text := r.command.Value(); r.command.Name == "Statement" && strings.HasPrefix(text, "<") { // as ADOMD.NET sends a script
		r.command, err = parseXML(strings.NewReader(text), maxBytes)
	}
	return err
}

// values returns the parameters of a statement. One with no xsi:type is text.
func (r *request) values() (map[string]olap.Value, error) {
	values := make(map[string]olap.Value, len(r.parameters))
	for name, e := range r.parameters {
		v, err := e.Typed(olap.Text)
		if err != nil {
			return nil, errs.New(olap.ErrBadRequest, "the parameter @%s: %v", name, err)
		}
		values[name] = v
	}
	return values, nil
}

func readSettings(list *soap.Element) (settings, error) {
	s := settings{schema: true, data: true, last: math.MaxInt32}
	for _, property := range list.All() {
		name := strings.ToLower(property.Name)
		value := property.Value()
		if value == "" {
			continue
		}
		if instead := refusal(name, value); instead != "" {
			return s, errs.New(olap.ErrUnsupported, "the property %s is not supported: %s", property.Name, instead)
		}
		if want := s.set(name, value); want != "" {
			return s, errs.New(olap.ErrBadRequest, "the property %s must be %s, not %q", property.Name, want, value)
		}
	}
	return s, nil
}

// refusal says what to do in place of a property that we cannot honour, where
// ignoring it would give other numbers, or show more, than was asked for.
func refusal(name, value string) (instead string) {
	switch name {
	case "effectiveusername", "effectiveroles", "role":
		return "connect as the user, or name their roles in the property Roles"
	case "visualmode", "defaultmdxvisualmode", "mdpropvisualmode":
		const asDefault, off = "0", "2"
		if value != asDefault && value != off {
			return "use the function VisualTotals or a subselect"
		}
	}
	return ""
}

// set applies a property. If its value will not do, it returns what would.
func (s *settings) set(name, value string) (want string) {
	word := strings.ToLower(value)
	switch name {
	case "catalog":
		s.catalog = value
	case "roles":
		for role := range strings.SplitSeq(value, ",") {
			s.roles = append(s.roles, strings.TrimSpace(role))
		}
	case "customdata":
		s.customData = value
	case "content":
		s.schema = strings.HasPrefix(word, "schema") || word == "metadata"
		s.data = word == "data" || word == "schemadata"
		return oneOf(value, "None", "Schema", "Data", "SchemaData", "Metadata")
	case "format":
		s.tabular = word == "tabular"
		return oneOf(value, "Native", "Multidimensional", "Tabular")
	case "axisformat":
		return oneOf(value, "TupleFormat", "CustomFormat")
	case "mdxmissingmembermode":
		s.ignoreMissing = word == "ignore"
		return oneOf(value, "Default", "Error", "Ignore")
	case "impactanalysis":
		s.impactAnalysis = word == "true" || word == "1"
		return oneOf(value, "true", "false", "1", "0")
	case strings.ToLower(soap.DetailProperty):
		s.detailed = word == "true"
	case "localeidentifier":
		if s.language, _ = strconv.Atoi(value); s.language == 0 {
			s.language, _ = numfmt.LanguageID(strings.ReplaceAll(value, "_", "-"))
		}
	case "beginrange", "endrange", "timeout":
		return s.setNumber(name, value)
	}
	return ""
}

func (s *settings) setNumber(name, value string) (want string) {
	n, err := strconv.ParseInt(value, 10, 32)
	switch {
	case err != nil:
		return "a whole number"
	case name == "beginrange":
		s.first = int(max(n, 0))
	case name == "endrange" && n < 0: // XMLA's way to say no end
		s.last = math.MaxInt32
	case name == "endrange":
		s.last = int(n)
	default:
		s.timeout = time.Duration(max(n, 0)) * time.Second
	}
	return ""
}

// oneOf returns "" if value is one of the choices, and otherwise lists them.
func oneOf(value string, choices ...string) string {
	for _, choice := range choices {
		if strings.EqualFold(value, choice) {
			return ""
		}
	}
	return strings.Join(choices, " or ")
}
