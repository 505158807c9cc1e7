package server

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// ParseProxies reads addresses and networks for [Options.Proxies].
func ParseProxies(texts []string) (proxies []netip.Prefix, err error) {
	for _, text := range texts {
		network, err := netip.ParsePrefix(text)
		if err != nil {
			address, err := netip.ParseAddr(text)
			if err != nil {
				return nil, fmt.Errorf("%q is neither an address, such as 127.0.0.1, nor a network, such as 10.0.0.0/8", text)
			}
			address = address.Unmap()
			network = netip.PrefixFrom(address, address.BitLen())
		}
		proxies = append(proxies, network)
	}
	return proxies, nil
}

// behindProxies gives a request that came through the server's proxies the address
// of its client, so that their clients do not share one allowance of logins.
//
// Each proxy appends the address that it was called from. So the client is the last
// that is no proxy's, and whatever stands before that may be made up.
func (s *Server) behindProxies(next http.Handler) http.Handler {
	isProxy := func(from netip.AddrPort) bool {
		return slices.ContainsFunc(s.options.Proxies, func(network netip.Prefix) bool { return network.Contains(from.Addr().Unmap()) })
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		from, _ := netip.ParseAddrPort(r.RemoteAddr)
		if !isProxy(from) {
			next.ServeHTTP(w, r)
			return
		}
		for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
			earlier := parseHop(strings.TrimSpace(hop))
			if !isProxy(from) || !earlier.IsValid() {
				break
			}
			from = earlier
		}
		forwarded := r.WithContext(r.Context())
		forwarded.RemoteAddr = from.String()
		next.ServeHTTP(w, forwarded)
	})
}

// parseHop reads an address, to which some proxies add a port. Other text gives none that is valid.
func parseHop(text string) netip.AddrPort {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.AddrPortFrom(address, 0)
	}
	hop, _ := netip.ParseAddrPort(text)
	return hop
}
