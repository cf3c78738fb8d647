package sandbox

import (
	"k8s.io/utils/lru"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// maxCachedTables is how many policies a Runner keeps the tables of.
const maxCachedTables = 16

// tables are the settings that depend on the policy alone. They are far larger than the rest of a small result, so a
// child sends them once for all the syncs that have one policy.
type tables struct {
	outsideHealth []policydata.MatchedHealth
	storesData    []object.Pattern
}

func tablesOf(settings policydata.Settings) tables {
	return tables{outsideHealth: settings.OutsideHealth, storesData: settings.StoresData}
}

func (t tables) copyTo(settings *policydata.Settings) {
	settings.OutsideHealth = t.outsideHealth
	settings.StoresData = t.storesData
}

// tableCache holds tables by the digest of their policy. It is safe for concurrent use.
type tableCache struct{ byDigest *lru.Cache }

func newTableCache() tableCache { return tableCache{lru.New(maxCachedTables)} }

func (c tableCache) get(digest string) (tables, bool) {
	cached, _ := c.byDigest.Get(digest)
	found, isCached := cached.(tables)
	return found, isCached
}

func (c tableCache) add(digest string, added tables) { c.byDigest.Add(digest, added) }
