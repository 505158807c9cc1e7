package soap

import (
	"encoding/json"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/olap"
)

// MembersRequest is the type of a Discover that asks our server for members as a file is
// asked, since MDSCHEMA_MEMBERS can neither page nor search. Only a packed reply answers it.
const MembersRequest = "PIVOTKIT_MEMBERS"

// MemberQueryRestriction is the one restriction of a [MembersRequest].
const MemberQueryRestriction = "QUERY"

// FormatMemberQuery returns the value of [MemberQueryRestriction]. It is JSON, which
// can hold the control characters of a name, as XML cannot.
func FormatMemberQuery(query olap.MemberQuery) string {
	text, _ := json.Marshal(query) // its fields always encode
	return string(text)
}

// ReadMemberQuery returns the query in the restrictions of a [MembersRequest].
func ReadMemberQuery(restrictions map[string][]string) (query olap.MemberQuery, err error) {
	values := restrictions[MemberQueryRestriction]
	if len(values) != 1 || json.Unmarshal([]byte(values[0]), &query) != nil || query.Offset < 0 || query.Limit < 0 {
		return query, errs.New(olap.ErrBadRequest,
			"%s needs one restriction %s, a member query in JSON", MembersRequest, MemberQueryRestriction)
	}
	return query, nil
}
