// Package odc writes Office Data Connection files, which open a served cube as
// a pivot table in Excel.
package odc

import (
	"fmt"
	"html"

	"github.com/pivotkit/pivotkit/internal/base/connstring"
)

// Connection is what Excel needs to find a cube. It asks for the password itself.
type Connection struct {
	URL, Database, Cube string
	User                string // "" if the server needs none
	Roles               string // with commas between; "" for all of the user's
}

const page = `<html xmlns:o="urn:schemas-microsoft-com:office:office" xmlns="http://www.w3.org/TR/REC-html40">
<head>
<meta http-equiv="Content-Type" content="text/x-ms-odc; charset=utf-8"/>
<meta name="ProgId" content="ODC.Cube"/>
<meta name="SourceType" content="OLEDB"/>
<meta name="Catalog" content="%[1]s"/>
<meta name="Table" content="%[2]s"/>
<title>%[1]s %[2]s</title>
<xml id="docprops"><o:DocumentProperties xmlns:o="urn:schemas-microsoft-com:office:office" xmlns="http://www.w3.org/TR/REC-html40">
  <o:Name>%[1]s %[2]s</o:Name>
 </o:DocumentProperties>
</xml>
<xml id="msodc"><odc:OfficeDataConnection xmlns:odc="urn:schemas-microsoft-com:office:odc" xmlns="http://www.w3.org/TR/REC-html40">
  <odc:Connection odc:Type="OLEDB">
   <odc:ConnectionString>%[3]s</odc:ConnectionString>
   <odc:CommandType>Cube</odc:CommandType>
   <odc:CommandText>%[2]s</odc:CommandText>
  </odc:Connection>
 </odc:OfficeDataConnection>
</xml>
</head>
</html>
`

// File returns the content of the .odc file.
func (c Connection) File() []byte {
	pairs := []connstring.Pair{
		{Key: "Provider", Value: "MSOLAP"}, {Key: "Data Source", Value: c.URL}, {Key: "Initial Catalog", Value: c.Database},
	}
	if c.User != "" {
		pairs = append(pairs, connstring.Pair{Key: "User ID", Value: c.User})
	}
	if c.Roles != "" {
		pairs = append(pairs, connstring.Pair{Key: "Roles", Value: c.Roles})
	}
	return fmt.Appendf(nil, page, html.EscapeString(c.Database), html.EscapeString(c.Cube), html.EscapeString(connstring.Format(pairs)))
}
