package web

import (
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"strings"
)

// LocalGuard admits whoever has the secret in its address, with the rights of the process.
// The secret is not kept in a cookie, since a browser would send that to every other port of the machine.
// It also refuses other host names than loopback's, and the page refuses requests from other sites.
type LocalGuard struct {
	listening string
	secret    string
}

// NewLocalGuard returns a guard for a listener on loopback.
func NewLocalGuard(listening net.Addr) *LocalGuard {
	return &LocalGuard{listening: listening.String(), secret: strings.ToLower(rand.Text())}
}

// URL is the page's address.
func (g *LocalGuard) URL() string { return "http://" + g.listening + g.base() + "/" }

func (g *LocalGuard) base() string { return "/" + g.secret }

func (g *LocalGuard) admit(w http.ResponseWriter, r *http.Request) *user {
	// The port may differ, as it does through a tunnel. Any other name may be one that a hostile page controls.
	host, _, err := net.SplitHostPort(r.Host)
	if err != nil || (host != "localhost" && !net.ParseIP(host).IsLoopback()) {
		http.Error(w, "This page is served only under a loopback address.", http.StatusForbidden)
		return nil
	}
	if isFromOtherOrigin(r, "http://"+r.Host) {
		http.Error(w, "Other pages may not use this one.", http.StatusForbidden)
		return nil
	}
	given, _, hasSlash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if subtle.ConstantTimeCompare([]byte(given), []byte(g.secret)) != 1 {
		http.Error(w, "Open the address that `gitops-ops ui` has printed. It changes at each start.", http.StatusForbidden)
		return nil
	}
	if !hasSlash {
		http.Redirect(w, r, g.base()+"/", http.StatusSeeOther)
		return nil
	}
	return &user{}
}

func isFromOtherOrigin(r *http.Request, own string) bool {
	origin := r.Header.Get("Origin")
	return origin != "" && origin != own
}
