package schema

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// Newest is the version of Kubernetes whose types are built in. It follows k8s.io/api in go.mod.
const Newest Version = 37

// Version is a minor version of Kubernetes 1. The zero value means Newest.
type Version int

// ParseVersion reads a version such as 1.31 or v1.31.2-eks.1. It takes "" for Newest.
func ParseVersion(text string) (Version, error) {
	if text == "" {
		return Newest, nil
	}
	parsed, err := version.ParseGeneric(text)
	if err != nil || parsed.Major() != 1 || parsed.Minor() == 0 {
		return 0, fmt.Errorf("%q is not a Kubernetes version, such as %s", text, Newest)
	}
	return Version(parsed.Minor()), nil
}

func (v Version) String() string { return fmt.Sprintf("1.%d", int(v.orNewest())) }

func (v Version) orNewest() Version { return cmp.Or(v, Newest) }

func (v Version) isNewerThanKnown() bool { return v > Newest }
