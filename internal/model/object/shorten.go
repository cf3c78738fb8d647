package object

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// ShortenName replaces the end of a name that is too long by a hash, as helm-controller does for a release's name.
func ShortenName(name string, limit int) string {
	const hashLength = 12
	if len(name) <= limit {
		return name
	}
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	return strings.TrimSuffix(name[:limit-hashLength-1], ".") + "-" + hash[:hashLength]
}
