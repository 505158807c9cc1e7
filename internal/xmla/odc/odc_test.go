package odc

import (
	"bytes"
	"testing"

	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/provider"
)

func TestNamesStayText(t *testing.T) {
	c := Connection{
		URL:      "https://olap.example/xmla?a=1&b=2",
		Database: `R&D "<1>";x=y`,
		Cube:     "</xml>%s",
		User:     "o'neil",
		Roles:    "North,South",
	}
	page, err := soap.Parse(bytes.NewReader(c.File()), 100)
	if err != nil {
		t.Fatal(err)
	}
	parts := page.Child("head").All()
	connection := parts[len(parts)-1].Child("OfficeDataConnection", "Connection")
	config, err := provider.ParseConfig(connection.Value("ConnectionString"))
	if err != nil || config.DataSource != c.URL || config.Catalog != c.Database || config.User != c.User ||
		len(config.Roles) != 2 || connection.Value("CommandText") != c.Cube {
		t.Errorf("%v, from %s", err, c.File())
	}
}
