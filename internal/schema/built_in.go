package schema

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/version"
	clientscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	apiregistrationv1 "github.com/gitops-ops/gitops-ops/internal/schema/apiregistration/v1"
)

// builtInKind is one version of one of Kubernetes' own kinds.
type builtInKind struct {
	runtimeschema.GroupVersionKind
	// goType is nil for a version that k8s.io/api no longer has.
	goType reflect.Type
	// Each of these is 0 if it has not happened, or is not known.
	introduced, deprecated, removed Version
	// replacement is the kind that takes this one's place. successorText is set if no kind does.
	replacement   runtimeschema.GroupKind
	successorText string
}

// builtInCatalog holds Kubernetes' own kinds.
type builtInCatalog struct {
	kinds map[runtimeschema.GroupVersionKind]*builtInKind
	// versions lists the versions of each kind, the most stable first.
	versions map[runtimeschema.GroupKind][]*builtInKind
	groups   map[string]bool
}

var builtIns = sync.OnceValue(func() *builtInCatalog {
	catalog := &builtInCatalog{
		kinds:    map[runtimeschema.GroupVersionKind]*builtInKind{},
		versions: map[runtimeschema.GroupKind][]*builtInKind{},
		groups:   map[string]bool{},
	}
	for kind, goType := range builtInTypes() {
		catalog.add(kind).describe(goType)
	}
	for apiVersion, retiredKinds := range kinds.Schemas().Retired {
		for name, retired := range retiredKinds {
			kind := catalog.add(runtimeschema.FromAPIVersionAndKind(apiVersion, name))
			kind.deprecated = Version(retired.Deprecated)
			kind.removed = Version(retired.Removed)
			kind.successorText = retired.Successor
		}
	}
	for _, versions := range catalog.versions {
		slices.SortFunc(versions, func(a, b *builtInKind) int {
			return version.CompareKubeAwareVersionStrings(b.Version, a.Version)
		})
	}
	return catalog
})

// IsBuiltIn reports whether a kind is one of Kubernetes' own.
func IsBuiltIn(kind runtimeschema.GroupKind) bool { return builtIns().versions[kind] != nil }

// builtInTypes returns the Go type of each kind that a manifest can have.
func builtInTypes() map[runtimeschema.GroupVersionKind]reflect.Type {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientscheme.AddToScheme(scheme))
	utilruntime.Must(apiextensionsv1.AddToScheme(scheme))
	utilruntime.Must(apiextensionsv1beta1.AddToScheme(scheme))

	apiService := runtimeschema.GroupVersionKind{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"}
	types := map[runtimeschema.GroupVersionKind]reflect.Type{apiService: reflect.TypeFor[apiregistrationv1.APIService]()}
	for kind, goType := range scheme.AllKnownTypes() {
		if _, isObject := goType.FieldByName("ObjectMeta"); isObject {
			types[kind] = goType
		}
	}
	return types
}

func (c *builtInCatalog) add(kind runtimeschema.GroupVersionKind) *builtInKind {
	if c.kinds[kind] == nil {
		added := &builtInKind{GroupVersionKind: kind, replacement: kind.GroupKind()}
		c.kinds[kind] = added
		c.versions[kind.GroupKind()] = append(c.versions[kind.GroupKind()], added)
		c.groups[kind.Group] = true
	}
	return c.kinds[kind]
}

// describe takes a kind's lifetime from the methods that Kubernetes generates for its type.
func (k *builtInKind) describe(goType reflect.Type) {
	k.goType = goType
	minor := func(_, minor int) Version { return Version(minor) }
	value := reflect.New(goType).Interface()
	if v, ok := value.(interface{ APILifecycleIntroduced() (int, int) }); ok {
		k.introduced = minor(v.APILifecycleIntroduced())
	}
	if v, ok := value.(interface{ APILifecycleDeprecated() (int, int) }); ok {
		k.deprecated = minor(v.APILifecycleDeprecated())
	}
	if v, ok := value.(interface{ APILifecycleRemoved() (int, int) }); ok {
		k.removed = minor(v.APILifecycleRemoved())
	}
	if v, ok := value.(replaced); ok {
		k.replacement = v.APILifecycleReplacement().GroupKind()
	}
}

type replaced interface {
	APILifecycleReplacement() runtimeschema.GroupVersionKind
}

func (k *builtInKind) isRemovedAt(v Version) bool { return k.removed != 0 && v.orNewest() >= k.removed }

func (k *builtInKind) isServedAt(v Version) bool {
	return v.orNewest() >= k.introduced && !k.isRemovedAt(v)
}

// bestVersion returns the most stable version of a kind that Kubernetes serves, or nil.
func (c *builtInCatalog) bestVersion(kind runtimeschema.GroupKind, at Version) *builtInKind {
	for _, each := range c.versions[kind] {
		if each.isServedAt(at) {
			return each
		}
	}
	return nil
}

// checkLifetime reports a version that is too new, removed or deprecated.
func (k *builtInKind) checkLifetime(at Version) (faults []Fault, isServed bool) {
	fault := Fault{Field: Path{{Key: "apiVersion"}}}
	name := k.GroupVersion().String() + " " + k.Kind
	switch {
	case k.isRemovedAt(at):
		fault.problem = fmt.Sprintf("%s was removed in Kubernetes %s", name, k.removed)
	case !k.isServedAt(at):
		fault.problem = fmt.Sprintf("%s needs Kubernetes %s, not %s", name, k.introduced, at)
	case k.deprecated != 0 && at.orNewest() >= k.deprecated:
		fault.IsWarning = true
		fault.problem = fmt.Sprintf("%s is deprecated since Kubernetes %s", name, k.deprecated)
		if k.removed != 0 {
			fault.problem += fmt.Sprintf(", and is removed in %s", k.removed)
		}
	default:
		return nil, true
	}
	if successor := cmp.Or(k.successorText, k.successorAt(at)); successor != "" {
		fault.advice = "use " + successor
	}
	return []Fault{fault}, fault.IsWarning
}

// successorAt names what to use instead. The replacement that Kubernetes names may itself be gone by now.
func (k *builtInKind) successorAt(at Version) string {
	best := cmp.Or(builtIns().bestVersion(k.replacement, at), builtIns().bestVersion(k.GroupKind(), at))
	if best == nil || best == k {
		return ""
	}
	if best.Kind != k.Kind {
		return best.GroupVersion().String() + " " + best.Kind
	}
	return best.GroupVersion().String()
}
