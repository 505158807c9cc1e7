package main

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/internal/xmla/odc"
	"github.com/pivotkit/pivotkit/provider"
)

// xmlaCommands help XMLA clients to connect.
type xmlaCommands struct {
	ODC odcCommand `cmd:"" name:"odc" help:"Write the .odc file that opens a served cube in Excel."`
}

type odcCommand struct {
	Connection string `arg:"" help:"The server's XMLA address as Excel will reach it, or a connection string."`
	Cube       string `placeholder:"NAME" help:"The cube to open, if the database has several."`
	Output     string `short:"o" placeholder:"FILE.odc" help:"Write to this file, in place of standard output."`
}

func (*odcCommand) Help() string {
	return `The server must be running. The file holds no password: Excel asks for it.

Examples:

  pivot odc http://localhost:8790/xmla -o sales.odc
  pivot odc "Data Source=https://olap.example.com/xmla;Initial Catalog=Shop;User ID=ann" --cube Sales -o sales.odc`
}

func (c *odcCommand) Run(ctx context.Context, env *environment) error {
	config, err := provider.ParseConfig(c.Connection)
	if err != nil {
		return err
	}
	address, err := url.Parse(config.DataSource)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return usagef("Excel opens a cube through a server: run pivot serve, and give its address as http://HOST:PORT/xmla")
	}
	conn, err := connect(ctx, c.Connection)
	if err != nil {
		return err
	}
	defer conn.Close()
	status, err := conn.Status(ctx)
	if err != nil {
		return err
	}
	cube, err := conn.Cube(ctx, c.Cube)
	if err != nil {
		return err
	}
	user := cmp.Or(config.User, address.User.Username())
	address.User = nil
	file := odc.Connection{URL: address.String(), Database: status.Database, Cube: cube.Name, User: user,
		Roles: strings.Join(config.Roles, ",")}.File()
	if c.Output == "" {
		_, err = env.stdout.Write(file)
		return err
	}
	return safefile.Replace(c.Output, file, 0o666)
}
