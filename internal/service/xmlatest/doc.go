// Package xmlatest has only tests: those that join the XMLA client, the server and the provider.
package xmlatest
