package repourl

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// Mirrors say where to fetch from instead of the URLs that are written. They are a pflag.Value.
type Mirrors []mirror

type mirror struct{ from, to string }

func (m *Mirrors) Type() string   { return "FROM=TO" }
func (m *Mirrors) String() string { return "" }

// Set adds a mirror. FROM begins a URL. TO begins a URL, or is an absolute path.
func (m *Mirrors) Set(setting string) error {
	from, to, _ := strings.Cut(setting, "=")
	if !IsURL(from) || (!IsURL(to) && !strings.HasPrefix(to, "/")) {
		return errors.New("want FROM=TO, where both begin a URL, as in oci://example.com=oci://mirror.example.com/copy")
	}
	if from != Scheme(from) {
		from = strings.TrimSuffix(strings.TrimRight(from, "/"), ".git")
	}
	*m = append(*m, mirror{from: from, to: strings.TrimRight(to, "/")})
	return nil
}

// Apply returns the URL to fetch. Of the mirrors that cover it, the one with the longest FROM wins.
func (m Mirrors) Apply(written string) (string, error) {
	var best mirror
	for _, each := range m {
		if each.covers(written) && len(each.from) >= len(best.from) {
			best = each
		}
	}
	if best.from == "" {
		return written, nil
	}
	rest := strings.TrimPrefix(written, best.from)
	if rest == "" || rest == ".git" {
		return best.to, nil
	}
	// Whoever can commit writes the URL, and must reach nothing on the mirror's server or disk outside TO.
	unescaped, err := url.PathUnescape(rest)
	if err != nil || slices.Contains(strings.Split(unescaped, "/"), "..") {
		return "", errors.New(`a URL that has a mirror may hold neither ".." nor a broken %-escape`)
	}
	if rest[0] == '?' {
		return best.to + rest, nil
	}
	return best.to + "/" + strings.TrimPrefix(rest, "/"), nil
}

// covers compares whole names, so that a mirror of example.com/team is none of example.com/team2.
func (m mirror) covers(written string) bool {
	rest, hasPrefix := strings.CutPrefix(written, m.from)
	endsInSeparator := strings.HasSuffix(m.from, "/") || strings.HasSuffix(m.from, ":")
	nameEnds := rest == "" || rest == ".git" || rest[0] == '/' || rest[0] == '?'
	return hasPrefix && (endsInSeparator || nameEnds)
}
