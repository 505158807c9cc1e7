package remote

import (
	"context"
	"net/http"
	"net/netip"
)

type userKey struct{}

// WithUser returns a context whose work counts as that of a user, wherever users
// share something fairly. The name is a login, or what [AddressOf] returns.
func WithUser(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, userKey{}, name)
}

// UserOf returns the name that [WithUser] gave a context, or "".
func UserOf(ctx context.Context) string {
	name, _ := ctx.Value(userKey{}).(string)
	return name
}

// SenderOf returns the user of a request's context, or else its address.
func SenderOf(r *http.Request) string {
	if name := UserOf(r.Context()); name != "" {
		return name
	}
	return AddressOf(r)
}

// AddressOf names the computer that a request comes from. All that have no address count as one.
func AddressOf(r *http.Request) string {
	from, _ := netip.ParseAddrPort(r.RemoteAddr)
	return NetworkOf(from.Addr()).String()
}

// NetworkOf returns the addresses that may all belong to the computer that has one of them.
func NetworkOf(address netip.Addr) netip.Prefix {
	const ownBits = 64 // of IPv6
	address = address.Unmap()
	network, _ := address.Prefix(min(address.BitLen(), ownBits))
	return network
}
