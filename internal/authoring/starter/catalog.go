package starter

import (
	"encoding/json"
	"fmt"
	"sync"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	embedded "github.com/gitops-ops/gitops-ops/policies/starter"
)

// catalog lists the products that this package recognises. It is read from policies/starter/starter.cue, which explains
// its fields.
type catalog struct {
	systems, owners, issuers, servers []product
	injected                          []object.Pattern
	instanceLabel                     string
	library                           []libraryRule
	example                           suggestion
}

// libraryRule is a preset that is a rule. Of several with one name, the first that passes is taken.
type libraryRule struct{ Name, Preset, Title string }

// product is an entry of any of the catalog's lists.
type product struct {
	title, preset, advice, label string
	// match is always set. The other patterns are nil where the entry does not set them.
	match, unless, voter, sure *object.Pattern
	spans, execs               bool
	port                       struct {
		Names   []string
		Default int64
	}
	secret, issuer object.Path
}

var loadCatalog = sync.OnceValue(func() catalog {
	root := cuecontext.New().CompileString(embedded.Source)
	must(root.Validate())
	var c catalog
	c.systems = readProducts(root, "systems")
	c.owners = readProducts(root, "owners")
	c.issuers = readProducts(root, "issuers")
	c.servers = readProducts(root, "servers")
	for _, item := range itemsAt(root, "injected") {
		c.injected = append(c.injected, *patternOf(item))
	}
	decodeAt(root, "library", &c.library)
	decodeAt(root, "releaseLabel", &c.instanceLabel)
	decodeAt(root, "example.comment", &c.example.comment)
	decodeAt(root, "example.code", &c.example.code)
	return c
})

func readProducts(root cue.Value, list string) (products []product) {
	for _, item := range itemsAt(root, list) {
		products = append(products, readProduct(item))
	}
	return products
}

func readProduct(source cue.Value) (p product) {
	decodeAt(source, "title", &p.title)
	decodeAt(source, "preset", &p.preset)
	decodeAt(source, "advice", &p.advice)
	decodeAt(source, "label", &p.label)
	p.match = patternOf(source.LookupPath(cue.ParsePath("match")))
	p.unless = patternOf(source.LookupPath(cue.ParsePath("unless")))
	p.voter = patternOf(source.LookupPath(cue.ParsePath("voter")))
	p.sure = patternOf(source.LookupPath(cue.ParsePath("sure")))
	decodeAt(source, "spans", &p.spans)
	decodeAt(source, "execs", &p.execs)
	decodeAt(source, "port", &p.port)
	decodeAt(source, "secret", &p.secret)
	decodeAt(source, "issuer", &p.issuer)
	return p
}

func itemsAt(parent cue.Value, path string) (items []cue.Value) {
	list, err := parent.LookupPath(cue.ParsePath(path)).List()
	must(err)
	for list.Next() {
		items = append(items, list.Value())
	}
	return items
}

func decodeAt[T any](parent cue.Value, path string, into *T) {
	if value := parent.LookupPath(cue.ParsePath(path)); value.Exists() {
		data, err := value.MarshalJSON()
		must(err)
		must(json.Unmarshal(data, into))
	}
}

func patternOf(value cue.Value) *object.Pattern {
	if !value.Exists() {
		return nil
	}
	pattern, err := object.CompilePattern(value)
	must(err)
	return &pattern
}

func must(err error) {
	if err != nil {
		panic(fmt.Sprintf("the embedded starter.cue is broken: %v", err))
	}
}

// matchesIfSet reports whether the pattern is set and matches the content.
func matchesIfSet(pattern *object.Pattern, content map[string]any) bool {
	return pattern != nil && pattern.Matches(content)
}
