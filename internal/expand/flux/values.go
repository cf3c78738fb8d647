package flux

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
)

// The Sync CRD's limits, where Flux's are wider.
const (
	maxItems      = 100
	maxPathLength = 1024
	maxURLLength  = 2048
	maxDuration   = 99999 * time.Hour
)

// requiredText returns the field's text. If the text is missing, it adds a note that suspends the Sync.
func (f field) requiredText() string {
	if !f.present() || f.value == "" {
		f.note(Held, "it is missing; set it")
	}
	return f.text()
}

// validName returns text if it passes check.
// For a text that the API server would refuse, it adds a note and returns "".
func (f field) validName(text string, check func(string) []string) string {
	switch {
	case text == "" || len(check(text)) == 0:
		return text
	case strings.Contains(text, "${"):
		f.note(Held,
			"it holds a variable; import from the cluster, where it has its value, or copy it into the Sync by hand")
	default:
		f.note(Held, "%q is not a valid name; correct it", text)
	}
	return ""
}

func (f field) localReference() *v1alpha1.LocalReference {
	if !f.present() {
		return nil
	}
	name := f.at("name")
	valid := name.validName(name.requiredText(), validation.IsDNS1123Subdomain)
	if valid == "" {
		return nil
	}
	return &v1alpha1.LocalReference{Name: valid}
}

// oneOf returns the field's text. It returns "" if the field is absent or has a value that is not allowed.
func (f field) oneOf(allowed ...string) string {
	text := f.text()
	if text != "" && !slices.Contains(allowed, text) {
		f.note(Held, "%q is not one of %s; correct it", text, strings.Join(allowed, ", "))
		return ""
	}
	return text
}

func (f field) duration(minimum time.Duration) *metav1.Duration {
	f.markHandled()
	if !f.present() {
		return nil
	}
	text, _ := f.value.(string)
	duration, err := time.ParseDuration(text)
	if err != nil || duration < minimum || duration > maxDuration {
		f.note(Dropped, "a Sync takes a duration from %s to 99999h, such as 5m; its default applies", minimum)
		return nil
	}
	return &metav1.Duration{Duration: duration}
}

// limitedItems returns as many of a list's items as the Sync CRD allows.
func (f field) limitedItems() []field {
	items := f.items()
	if len(items) > maxItems {
		f.markHandled().note(Held, "a Sync takes %d entries, and the rest are left out; shorten the list", maxItems)
		return items[:maxItems]
	}
	return items
}
