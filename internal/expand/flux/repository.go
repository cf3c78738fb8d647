package flux

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/model/safehttp"
)

// repository is a GitRepository, or an OCIRepository of manifests.
// It is read when a Kustomization first uses it, so that its notes appear once, and only if they matter.
type repository struct {
	*objectReader
	used           bool
	allowPlainHTTP bool

	git      *v1alpha1.Git // nil if it has no usable URL
	oci      *v1alpha1.OCI
	interval *metav1.Duration
	ignore   string
}

func (r *repository) readOnce() {
	if r.used {
		return
	}
	r.used = true
	metadata := readMetadata(r.objectReader)
	if len(metadata.Labels)+len(metadata.Annotations) > 0 {
		r.root().at("metadata").noteNeedless(
			"a Sync has its Kustomization's labels and annotations; add these if something reads them")
	}
	spec := r.root().at("spec")
	r.interval = spec.at("interval").duration(100 * time.Millisecond)
	if r.ID().GroupKind() == OCIRepository {
		r.readArtifact(spec)
	} else {
		r.readGit(spec)
	}
	spec.at("suspend").noteUnsupported(Held,
		"Flux still enforces the last revision that it fetched, and a Sync would fetch the newest; "+
			"to stay, name that commit or digest in ref")
	r.root().noteUnknown()
}

func (r *repository) readArtifact(spec field) {
	r.noteListed()
	ref := readOCIRef(spec.at("ref"))
	r.oci = &v1alpha1.OCI{
		URL:       spec.at("url").requiredText(),
		Ref:       &ref,
		SecretRef: spec.at("secretRef").localReference(),
		Insecure:  spec.at("insecure").boolean(),
	}
	spec.at("ref").at("semverFilter").noteUnsupported(Held, "a Sync would choose among all tags; narrow the range")
	if certificates := spec.at("certSecretRef"); r.oci.SecretRef == nil {
		r.oci.SecretRef = certificates.localReference()
	} else {
		certificates.noteUnsupported(Dropped, "a Sync has one Secret; put these keys in that of secretRef")
	}
}

// readOCIRef keeps only the field that wins in Flux.
func readOCIRef(f field) v1alpha1.OCIRef {
	digest, semver, tag := f.at("digest").text(), f.at("semver").text(), f.at("tag").text()
	switch {
	case digest != "":
		return v1alpha1.OCIRef{Digest: digest}
	case semver != "":
		return v1alpha1.OCIRef{Semver: semver}
	}
	return v1alpha1.OCIRef{Tag: cmp.Or(tag, "latest")}
}

func (r *repository) readGit(spec field) {
	git := &v1alpha1.Git{
		URL:               readURL(spec.at("url")),
		Ref:               readRef(spec.at("ref")),
		SecretRef:         spec.at("secretRef").localReference(),
		RecurseSubmodules: spec.at("recurseSubmodules").boolean(),
		Verify:            readVerification(spec.at("verify")),
	}
	if git.URL != "" {
		r.git = git
	}
	if git.SecretRef != nil && isRemotePlainHTTP(git.URL) {
		git.Insecure = r.allowPlainHTTP
		if !git.Insecure {
			spec.at("url").note(Dropped, "a Sync sends no credentials over plain HTTP, so it cannot fetch; "+
				"use HTTPS, or import with --allow-insecure-http")
		}
	}
	r.ignore = spec.at("ignore").text()
	noteUnsupportedRepositoryFields(spec)
}

func noteUnsupportedRepositoryFields(spec field) {
	// The API server writes the default timeout into every object.
	timeout := spec.at("timeout")
	if timeout.value != "60s" && timeout.value != "1m0s" {
		timeout.noteNeedless("a Sync has no setting for how long a fetch may take; its timeout is for waits")
	}
	provider := spec.at("provider")
	if provider.value != "generic" && provider.value != "github" { // a GitHub App is known by its Secret's keys
		provider.noteUnsupported(Dropped, "a Sync cannot sign in through a cloud; "+
			"put a token or an SSH key in a Secret, and name it in git.secretRef")
	}
	spec.at("serviceAccountName").noteUnsupported(Dropped,
		"a Sync cannot fetch with a workload identity; use git.secretRef")
	spec.at("proxySecretRef").noteUnsupported(Held, "a Sync has no proxy of its own; set HTTPS_PROXY on the controller")
	spec.at("sparseCheckout").noteUnsupported(Held,
		"the Sync sees the whole repository; if its path holds more than these folders, name the rest in .sourceignore")
	spec.at("include").noteUnsupported(Held, "a Sync reads one repository; "+
		"give the other a Sync of its own, or make it a submodule and set git.recurseSubmodules")
	spec.at("gitImplementation").noteNeedless("there is only one; nothing is needed")
	spec.at("accessFrom").noteNeedless("Syncs share no source object; nothing is needed")
}

var (
	remoteURL  = regexp.MustCompile(`^((https?|ssh)://[^/]|[A-Za-z0-9._-]+@[A-Za-z0-9.-]+:.)`)
	commitHash = regexp.MustCompile(`^[0-9a-fA-F]{40}$`)
)

func isRemotePlainHTTP(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && safehttp.Exposes(parsed)
}

func readURL(f field) string {
	usable := func(url string) bool {
		return len(url) <= maxURLLength && remoteURL.MatchString(url) && repourl.CheckRemote(url) == nil
	}
	url := f.requiredText()
	if url == "" || usable(url) {
		return url
	}
	if clean := repourl.CleanURL(url); usable(clean) {
		f.note(Held, "its credentials or query are left out, since whoever may view a Sync sees its URL; "+
			"put them in a Secret, and name that in git.secretRef")
		return clean
	}
	f.note(Held, "a Sync cannot use this URL; "+
		"set git to one that begins with https://, http:// or ssh:// and holds no credentials")
	return ""
}

// winningRefField returns the field of a ref that Flux follows, and its text. It notes the other fields as dropped.
func winningRefField(f field) (winner, text string) {
	for _, key := range []string{"commit", "name", "semver", "tag", "branch"} {
		value := f.at(key).text()
		if value == "" {
			continue
		}
		if winner == "" {
			winner, text = key, value
			continue
		}
		isBranchOfCommit := winner == "commit" && key == "branch"
		if !isBranchOfCommit {
			f.at(key).noteNeedless("Flux follows " + winner + " when both are set, and so does the Sync")
		}
	}
	return winner, text
}

// readRef keeps only the field that wins in Flux, because a Sync takes only one.
func readRef(f field) *v1alpha1.GitRef {
	winner, text := winningRefField(f)
	switch winner {
	case "commit":
		if commitHash.MatchString(text) {
			return &v1alpha1.GitRef{Commit: text, Branch: f.at("branch").text()}
		}
		f.at(winner).note(Held, "a Sync takes a hash of 40 digits; set git.ref.commit")
	case "name":
		if branch, found := strings.CutPrefix(text, "refs/heads/"); found && branch != "" {
			return &v1alpha1.GitRef{Branch: branch}
		}
		if tag, found := strings.CutPrefix(text, "refs/tags/"); found && tag != "" {
			return &v1alpha1.GitRef{Tag: tag}
		}
		f.at(winner).note(Held, "a Sync follows only branches and tags; set git.ref to one, or to a commit")
	case "semver":
		return &v1alpha1.GitRef{Semver: text}
	case "tag":
		return &v1alpha1.GitRef{Tag: text}
	case "branch":
		return &v1alpha1.GitRef{Branch: text}
	default:
		f.note(Differs,
			"with no ref, Flux follows master and a Sync the repository's default branch; so the Sync names master")
		return &v1alpha1.GitRef{Branch: "master"}
	}
	return nil
}

func readVerification(f field) *v1alpha1.Verification {
	if !f.present() {
		return nil
	}
	mode := strings.Replace(f.at("mode").oneOf("head", "HEAD", "Tag", "TagAndHEAD"), "head", "HEAD", 1)
	secret := f.at("secretRef")
	if !secret.present() {
		secret.requiredText() // notes that it is missing
		return nil
	}
	reference := secret.localReference()
	if reference == nil {
		return nil
	}
	return &v1alpha1.Verification{Mode: mode, SecretRef: *reference}
}
