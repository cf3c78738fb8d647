// Package policy evaluates CUE rules over rendered objects.
// Load takes the policy files of the platform and the repository, and adds the built-in rules. Policy.Evaluate takes
// the objects, and returns a policydata.Result: plain data with a decision for each object, and the violations.
//
// The three layers are evaluated apart, so a repository cannot weaken a rule by declaring another of the same name.
// Built-in and repository rules see an object as rendered. The platform's rules see it with what those two add, and see
// related objects with what the repository adds. A layer may waive its own rules and built-in ones. A repository that
// waives a rule in forbidWaive, or replaces that rule's health, is denied.
//
// Policy fails closed. Load refuses a misspelt field, even in a pod template or inside an `if` that is never true,
// unless the field's name is computed. It also refuses a value of the wrong type, a policy file whose name begins with
// _ or is misnamed, and a blank .cue file in a folder that policy is loaded or imported from. Evaluate denies an object
// for which a rule cannot be evaluated. CUE by itself would skip an `if` that reads a missing field, and the `deny`
// with it.
package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/policies"
)

// Sources locates the two layers that users write: the repository's and the platform's.
type Sources struct {
	// Repository is the whole repository, and Path the synced folder in it.
	Repository fs.FS
	Path       string
	// Platform has its .cue files at the top and their imports below. It is nil if there is no platform policy.
	Platform fs.FS
}

// Policy holds the built-in, platform and repository layers. It is safe for concurrent use.
// It caches the outcomes of its last evaluation, so keep it for as long as Digest stays the same.
type Policy struct {
	builtIn, platform, repository *layer
	settings                      policydata.Settings
	digest                        string
	allRelations                  []policydata.Relation
	// dir is the synced folder.
	dir string

	// mutex guards the fields below.
	mutex        sync.Mutex
	context      *cue.Context
	lastOutcomes map[outcomeKey]*outcome
}

// Load reads and checks a policy. Its error is an object.Problems that lists everything wrong.
func Load(sources Sources) (*Policy, error) { return embeddedLibrary().load(sources) }

// library is the schema and the policy files that are embedded in the binary. Reading them is most of the cost of
// loading a small policy, so they are read once.
type library struct {
	files   fs.FS
	schema  schema
	builtIn *layer
	digest  []byte
	err     error
}

var embeddedLibrary = sync.OnceValue(func() library { return readLibrary(policies.Files) })

// libraryLabel is the folder under which positions show the library's files.
const libraryLabel = "gitops-ops.dev"

func readLibrary(files fs.FS) library {
	libraryFiles := newRecordingFS(files)
	l := loader{context: cuecontext.New(), library: libraryFiles}
	var err error
	l.schema, err = loadSchema(l.context, files)
	if err != nil {
		return library{err: err}
	}
	builtIn := l.loadLayer(policydata.BuiltIn, builtInFolder(libraryFiles))
	if len(l.problems) > 0 {
		return library{err: sortProblems(l.problems)}
	}
	return library{files: files, schema: l.schema, builtIn: builtIn, digest: libraryFiles.digest()}
}

func (lib library) load(sources Sources) (*Policy, error) {
	if lib.err != nil {
		return nil, lib.err
	}
	libraryFiles := newRecordingFS(lib.files)
	platformFiles := newRecordingFS(sources.Platform)
	repositoryFiles := newRecordingFS(sources.Repository)
	l := loader{context: cuecontext.New(), library: libraryFiles, schema: lib.schema}
	p := &Policy{
		builtIn:    lib.builtIn,
		platform:   &layer{},
		repository: &layer{},
		context:    l.context,
		dir:        path.Clean(strings.Trim(sources.Path, "/")),
	}
	for _, r := range p.builtIn.rules {
		l.builtInNames = append(l.builtInNames, r.Name)
	}
	if sources.Platform != nil {
		p.platform = l.loadLayer(policydata.Platform, platformFolder(platformFiles))
	}
	if sources.Repository != nil {
		p.repository = l.loadLayer(policydata.Repository, repositoryFolder(repositoryFiles, sources.Path))
	}
	l.problems = slices.Concat(l.problems, p.checkDuplicateGroups(), p.checkDuplicateDomains())
	if len(l.problems) > 0 {
		return nil, sortProblems(l.problems)
	}
	p.settings = policydata.Settings{
		StoresData:    p.storedDataMatches(),
		PlatformData:  p.platformDataMatches(),
		HaltOnError:   p.builtIn.haltOnError || p.platform.haltOnError || p.repository.haltOnError,
		PlatformHalts: p.platform.haltOnError,
		OutsideHealth: p.outsideHealth(time.Time{}),
		Endings:       p.endings(),
		Windows:       p.Windows(),
	}
	p.allRelations = p.numberRelations()
	sum := sha256.Sum256(fmt.Appendf(nil, "%x %x %x %x %x %q %q",
		l.schema.digest, lib.digest, libraryFiles.digest(), platformFiles.digest(), repositoryFiles.digest(),
		p.platform.paths, p.repository.paths))
	p.digest = hex.EncodeToString(sum[:])
	return p, nil
}

// isInSyncedFolder reports whether a group or trust domain is declared in the synced folder itself.
// A policy further up serves other folders too, so it may rightly match nothing here.
func (p *Policy) isInSyncedFolder(origin policydata.Rule) bool {
	return origin.Layer == policydata.Repository && path.Dir(origin.Position.File) == p.dir
}

// RuleNames returns the names of the repository's rules.
func (p *Policy) RuleNames() (names []string) {
	for _, r := range p.repository.rules {
		names = append(names, r.Name)
	}
	return names
}

// Digest changes when any file of any layer does, imports included.
func (p *Policy) Digest() string { return p.digest }

// sortProblems sorts problems by position and drops duplicates, since the check of the syntax and the check of the
// value can find the same problem.
func sortProblems(problems object.Problems) object.Problems {
	slices.SortFunc(problems, func(a, b object.Problem) int {
		return cmp.Or(
			strings.Compare(a.Position.File, b.Position.File),
			cmp.Compare(a.Position.Line, b.Position.Line),
			strings.Compare(a.Message, b.Message),
		)
	})
	return slices.Compact(problems)
}
