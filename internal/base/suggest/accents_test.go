package suggest

import "testing"

func TestAppendUnaccented(t *testing.T) {
	if got, want := string(AppendUnaccented([]byte("> "), "Tromsø Łódź Đà Nẵng Ħal 東京")), "> Tromso Lodz Da Nang Hal 東京"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
