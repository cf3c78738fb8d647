package repourl

import (
	"io/fs"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

var commitHash = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

// CommitLink returns the forge's page for a commit, or "" if the repository can have none.
func CommitLink(repository, commit string) string {
	home := homeOf(repository, commit)
	if home == nil {
		return ""
	}
	if home.Host == "bitbucket.org" {
		return home.JoinPath("commits", commit).String()
	}
	return home.JoinPath("commit", commit).String()
}

// FileLink returns the forge's page for a line of a file, or "". GitLab and Gitea take GitHub's form too.
func FileLink(repository, commit, file string, line int) string {
	page := homeOf(repository, commit)
	if page == nil || !fs.ValidPath(file) {
		return ""
	}
	view, anchor := "blob", "L"
	if page.Host == "bitbucket.org" {
		view, anchor = "src", "lines-"
	}
	page.Path += "/" + view + "/" + commit + "/" + file
	if line > 0 {
		page.Fragment = anchor + strconv.Itoa(line)
	}
	return page.String()
}

func homeOf(repository, commit string) *url.URL {
	if parts := scpPattern.FindStringSubmatch(repository); parts != nil && Scheme(repository) == "" {
		repository = "ssh://" + parts[2] + "/" + strings.TrimPrefix(parts[3], "/")
	}
	parsed, err := url.Parse(repository)
	if err != nil || !commitHash.MatchString(commit) {
		return nil
	}
	home := &url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: strings.TrimSuffix(strings.TrimSuffix(parsed.Path, "/"), ".git")}
	switch parsed.Scheme {
	case "http", "https":
		return home
	case "ssh":
		home.Scheme, home.Host = "https", parsed.Hostname()
		return home
	}
	return nil
}
