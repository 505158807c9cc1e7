package roles_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

func TestAHeldVersionDoesNotKeepTheRulesThatCameWithIt(t *testing.T) {
	f := newFirm(t, "")
	held := f.ws() + ";Default Isolation Mode=True;Client Cache=Off"
	tightened := connect(t, held, "France")
	spared := connect(t, held, "Mid")
	tightened.sees(totalPay, "Pay=3")
	spared.sees(totalPay, "Pay=14")
	f.rewrite(t, "firm.yaml", func(text string) string { return strings.Replace(text, "[Geo].[France]", "[Geo].[France].[Lyon]", 1) })
	f.rewrite(t, "pay.csv", func(rows string) string { return rows + "2,USA,Paris,Actual,64,0\n" })
	succeeds(t, f.build(t, "firm.yaml"))
	var err error
	for deadline := time.Now().Add(20 * time.Second); err == nil && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		_, err = tightened.conn.Query(t.Context(), totalPay)
	}
	if !errors.Is(err, olap.ErrVersionGone) {
		t.Fatalf("the earlier version gives %v", err)
	}
	tightened.ask("REFRESH CUBE Pay")
	tightened.sees(totalPay, "Pay=2")
	spared.sees(totalPay, "Pay=14")
}
