package forge

import (
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/notice"
)

func TestTheAPIAndTheRepositoryFollowFromTheGitURL(t *testing.T) {
	for _, c := range []struct {
		provider       v1alpha1.Provider
		git, api, want string
	}{
		{"github", "https://GitHub.com/o/r.git/", "", "https://api.github.com o r"},
		{"github", "git@github.com:o/r.git", "", "https://api.github.com o r"},
		{"github", "ssh://git@ssh.github.com:443/o/r", "", "https://api.github.com o r"},
		{"github", "acme@acme.ghe.com:o/r", "", "https://api.acme.ghe.com o r"},
		{"github", "https://x.test:8443/o/r", "", "https://x.test:8443/api/v3 o r"},
		{"gitlab", "ssh://git@x.test:2222/a/b/c/r.git", "", "https://x.test/api/v4 a/b/c r"},
		{"gitlab", "https://x.test/lab/a/r", "https://x.test/lab/api/v4/", "https://x.test/lab/api/v4 a r"},
		{"gitlab", "git@x.test:lab/r", "https://x.test/lab/api/v4", "https://x.test/lab/api/v4 lab r"},
		{"gitea", "http://u:p@x.test:3000/git/o/r.git", "", "http://x.test:3000/git/api/v1 o r"},
		{"gitea", "ssh://git@[::1]:22/o/r", "", "https://[::1]/api/v1 o r"},
	} {
		got, err := Locate(notice.Forge{Provider: c.provider, Repository: c.git, APIURL: c.api})
		if err != nil || got.API+" "+got.Owner+" "+got.Name != c.want {
			t.Errorf("%s: got %+v, %v", c.git, got, err)
		}
	}
}

func TestAURLThatNamesNoRepositoryIsRefusedWithoutBeingQuoted(t *testing.T) {
	for _, to := range []notice.Forge{
		{Repository: "/s3cret/repo"},
		{Repository: "https://s3cret@x.test/repo"},
		{Repository: "https://x.test/s3cret/.."},
		{Repository: "https://x.test/o/r", APIURL: "https://s3cret@x.test"},
	} {
		to.Provider = v1alpha1.GitHub
		if _, err := Locate(to); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%+v: got %v", to, err)
		}
	}
}
