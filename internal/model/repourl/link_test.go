package repourl

import (
	"strings"
	"testing"
)

func TestAFileLinkLeadsToTheForge(t *testing.T) {
	commit := strings.Repeat("a", 40)
	for repository, want := range map[string]string{
		"https://token@github.com/acme/shop.git": "https://github.com/acme/shop/blob/HASH/a%20b/c%3F.yaml#L3",
		"git@gitlab.com:acme/team/shop.git":      "https://gitlab.com/acme/team/shop/blob/HASH/a%20b/c%3F.yaml#L3",
		"ssh://git@example.com:2222/acme/shop":   "https://example.com/acme/shop/blob/HASH/a%20b/c%3F.yaml#L3",
		"https://bitbucket.org/acme/shop":        "https://bitbucket.org/acme/shop/src/HASH/a%20b/c%3F.yaml#lines-3",
		"oci://example.com/shop":                 "",
		"/srv/shop":                              "",
		"javascript://example.com/%0aalert(1)":   "",
	} {
		if got := strings.ReplaceAll(FileLink(repository, commit, "a b/c?.yaml", 3), commit, "HASH"); got != want {
			t.Errorf("%s: got %s, want %s", repository, got, want)
		}
	}
}
