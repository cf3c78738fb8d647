package repourl_test

import (
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
)

func TestTheLongestMirrorOfWholeNamesApplies(t *testing.T) {
	var mirrors repourl.Mirrors
	for _, setting := range []string{
		"https://example.com/team/app.git=/srv/app", "https://example.com/team/=http://mirror/t/",
		"oci://=oci://mirror:5000", "git@example.com:=https://mirror/ssh",
	} {
		if err := mirrors.Set(setting); err != nil {
			t.Fatal(err)
		}
	}
	for written, want := range map[string]string{
		"https://example.com/team":          "http://mirror/t",
		"https://example.com/team/app":      "/srv/app",
		"https://example.com/team/app.git":  "/srv/app",
		"https://example.com/team/app2":     "http://mirror/t/app2",
		"https://example.com/team?a=1":      "http://mirror/t?a=1",
		"https://example.com/team2":         "https://example.com/team2",
		"oci://example.com/charts":          "oci://mirror:5000/example.com/charts",
		"git@example.com:team/app.git":      "https://mirror/ssh/team/app.git",
		"https://example.com/team/app/../x": "",
		"https://example.com/team/%2e%2e/x": "",
	} {
		if got, err := mirrors.Apply(written); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", written, got, err, want)
		}
	}
	for _, setting := range []string{"", "https://example.com", "example.com=https://mirror", "https://example.com=mirror"} {
		if mirrors.Set(setting) == nil {
			t.Errorf("%q was accepted", setting)
		}
	}
}
