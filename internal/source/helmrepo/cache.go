package helmrepo

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
)

// store keeps bytes under a name. It may evict them at any time.
type store interface {
	read(name string) (data []byte, found bool)
	write(name string, data []byte)
}

// cache stores each archive once, by its digest, but finds it only through the key of a target that has fetched it.
// Knowing a digest is no proof of access: a tenant's own index could name the digest of another tenant's chart.
type cache struct{ store store }

const (
	keySuffix     = ".ref"
	archiveSuffix = ".tgz"
)

var hexDigest = regexp.MustCompile(`^[0-9a-f]{64}$`)

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// get reads the key's file, which holds the archive's digest, and then any that the index gave.
func (c cache) get(key string) (cached download, found bool) {
	digests, found := c.store.read(key + keySuffix)
	digest, listedDigest, _ := strings.Cut(string(digests), " ")
	if !found || !hexDigest.MatchString(digest) {
		return download{}, false
	}
	archive, found := c.store.read(digest + archiveSuffix)
	return download{archive, listedDigest}, found && digestOf(archive) == digest
}

func (c cache) put(key string, fetched download) {
	digest := digestOf(fetched.archive)
	c.store.write(digest+archiveSuffix, fetched.archive)
	c.store.write(key+keySuffix, []byte(digest+" "+fetched.listedDigest))
}
