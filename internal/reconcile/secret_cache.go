package reconcile

import (
	"maps"
	"reflect"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// secretCache holds, in memory only, the Secrets whose sealed forms are in the record.
type secretCache struct {
	byDigest map[string]object.Object
	// variables are the secret variables of the last render. earlierVariables are the ones that they replaced.
	variables, earlierVariables []object.Object
	redactor                    object.Redactor
	// sealed holds the objects, other than Secrets, that lack the value of a secret field.
	sealed map[object.ID]bool
	// renderedAccepted says that the accepted commit has been rendered again for its values.
	renderedAccepted bool
}

// hideVariables adds secret variables to what the redactor hides. It takes effect at the next trim.
func (c *secretCache) hideVariables(secrets []object.Object) {
	if !reflect.DeepEqual(secrets, c.variables) {
		c.earlierVariables = c.variables
		c.variables = secrets
	}
}

// lookup returns the Secret whose sealed form is in a record's entry.
func (c *secretCache) lookup(record plan.Record, id object.ID) (secret object.Object, found bool) {
	if entry := record.Entries[id]; entry != nil {
		secret, found = c.byDigest[entry.Digest]
	}
	return secret, found
}

// add caches the Secrets among the decisions' objects.
func (c *secretCache) add(key object.Key, decisions []policydata.Decision) {
	if c.byDigest == nil {
		c.byDigest = map[string]object.Object{}
	}
	for _, decision := range decisions {
		if decision.Object.ID().IsSecret() && !decision.IsKept {
			c.byDigest[plan.Digest(key, decision)] = decision.Object
		}
	}
}

// trim drops the Secrets that the record does not name, and rebuilds the redactor to hide the remaining secret values.
func (c *secretCache) trim(record plan.Record) {
	maps.DeleteFunc(c.byDigest, func(digest string, secret object.Object) bool {
		entry := record.Entries[secret.ID()]
		if entry == nil {
			return true
		}
		isApplied := entry.Applied != nil && entry.Applied.Digest == digest
		return entry.Digest != digest && !isApplied
	})
	hidden := slices.Concat(slices.Collect(maps.Values(c.byDigest)), c.variables, c.earlierVariables)
	for id, entry := range record.Entries {
		if entry.HasSecretFields() && !id.IsSecret() {
			last, _ := entry.LastApplied()
			hidden = append(hidden, entry.Decision.Object, last)
		}
	}
	c.redactor = object.NewRedactor(hidden...)
}

// isMissingAny reports whether the accepted revision has a Secret that is not cached.
func (c *secretCache) isMissingAny(record plan.Record) bool {
	for id, entry := range record.Entries {
		_, isCached := c.byDigest[entry.Digest]
		if id.IsSecret() && !entry.Departed && !isCached {
			return true
		}
	}
	return false
}

// unseal puts a Secret's values into an action that writes it. It reports false if the values are not available.
func (c *secretCache) unseal(action *plan.Action, key object.Key) bool {
	if !action.ID.IsSecret() || !slices.Contains([]plan.Verb{plan.Create, plan.Update, plan.Adopt}, action.Verb) {
		return true
	}
	secret, found := c.byDigest[action.Digest]
	if !found && action.Write.Former != nil {
		secret = key.Unseal(action.Write.Manifest, object.Object{Content: action.Write.Former.Content})
		found = reflect.DeepEqual(key.Seal(secret), action.Write.Manifest) // true only if every value was recovered
	}
	if found {
		action.Write.Manifest = secret
	}
	if found && action.Write.Previous != nil { // so that it shows which keys were empty already
		action.Write.Previous = new(key.Unseal(*action.Write.Previous, secret))
	}
	return found
}
