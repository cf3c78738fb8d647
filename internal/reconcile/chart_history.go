package reconcile

import (
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

// adaptCharts returns a revision's objects, with those of its charts adapted to their history.
func (l *loop) adaptCharts(resolved revision.Resolved, live map[object.ID]object.Object) release.Adapted {
	past := l.chartHistory(live)
	past.Expanded = nil // the record has nothing to learn from its own objects
	return release.Adapt(resolved.Objects, resolved.Output, past)
}

// chartHistory returns the earlier hooks and first generated values of a revision's charts.
// The live objects fill in what the record does not know.
func (l *loop) chartHistory(live map[object.ID]object.Object) release.Past {
	past := l.state.Record.Past(l.state.Key, live)
	if l.state.Doubt.Unverified { // nothing of such a record may be carried past policy
		past.Expanded, past.Releases = nil, l.trustedRecord(nil).Accepted.Releases
	}
	recorded := past.Object
	past.Object = func(id object.ID) object.Object {
		if secret, isCached := l.secrets.lookup(l.state.Record, id); isCached {
			return withLiveOnlyKeys(live[id], secret)
		}
		return recorded(id)
	}
	return past
}

// uncachedSecrets returns the Secrets with random values whose first values only the cluster has.
func (l *loop) uncachedSecrets(resolved revision.Resolved) (secrets []object.Object) {
	for _, field := range resolved.RandomFields {
		o := resolved.Objects[field.Object]
		_, isCached := l.secrets.lookup(l.state.Record, o.ID())
		if o.ID().IsSecret() && !isCached {
			secrets = append(secrets, o)
		}
	}
	return secrets
}

// unwrittenSecrets returns the Secrets with random values whose accepted content is not in the cluster yet.
// That content may lack a first value that the live Secret has.
func (l *loop) unwrittenSecrets(resolved revision.Resolved) (secrets []object.Object) {
	for _, field := range resolved.RandomFields {
		o := resolved.Objects[field.Object]
		entry := l.state.Record.Entries[o.ID()]
		isUnwritten := entry != nil && entry.Applied != nil && entry.Applied.Digest != entry.Digest
		if o.ID().IsSecret() && isUnwritten {
			secrets = append(secrets, o)
		}
	}
	return secrets
}

// withLiveOnlyKeys returns a Secret with the keys added that only the live Secret has.
func withLiveOnlyKeys(live, secret object.Object) object.Object {
	if live.Content == nil {
		return secret
	}
	secret = secret.DeepCopy()
	for key, value := range object.Map(live.Content, "data") {
		if object.Field(secret.Content, "data", key) == nil && object.Field(secret.Content, "stringData", key) == nil {
			object.Set(secret.Content, value, "data", key)
		}
	}
	return secret
}
