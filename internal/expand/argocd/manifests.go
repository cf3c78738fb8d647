package argocd

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	strictjson "sigs.k8s.io/json"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// needless is a field that changes nothing that a sync does.
type needless = json.RawMessage

// unread is a field of which only its presence matters.
type unread = *json.RawMessage

// applicationSpec has every field of an Application's spec, so that any other is known to be a mistake.
type applicationSpec struct {
	Project           string               `json:"project"`
	Source            *source              `json:"source"`
	Sources           []source             `json:"sources"`
	SourceHydrator    unread               `json:"sourceHydrator"`
	Destination       v1alpha1.Destination `json:"destination"`
	SyncPolicy        syncPolicy           `json:"syncPolicy"`
	IgnoreDifferences []ignoredDifferences `json:"ignoreDifferences"`

	Info                 needless `json:"info"`
	RevisionHistoryLimit needless `json:"revisionHistoryLimit"`
}

// source adds to the fields that a Sync has those that end here.
type source struct {
	v1alpha1.ApplicationSource
	Name      needless `json:"name"`
	TagPrefix string   `json:"tagPrefix"`
	Plugin    unread   `json:"plugin"`

	Directory struct {
		v1alpha1.DirectoryOptions
		Jsonnet                map[string]json.RawMessage `json:"jsonnet"`
		DisableExtensionFilter bool                       `json:"disableExtensionFilter"`
	} `json:"directory"`

	Helm struct {
		v1alpha1.HelmOptions
		ValuesObject    map[string]json.RawMessage `json:"valuesObject"`
		PassCredentials bool                       `json:"passCredentials"`
		Version         needless                   `json:"version"`
		SkipTests       needless                   `json:"skipTests"`
	} `json:"helm"`

	Kustomize struct {
		v1alpha1.KustomizeOptions
		CommonAnnotationsEnvsubst bool     `json:"commonAnnotationsEnvsubst"`
		KubeVersion               string   `json:"kubeVersion"`
		APIVersions               []string `json:"apiVersions"`
		Version                   needless `json:"version"`
		ForceCommonLabels         needless `json:"forceCommonLabels"`
		ForceCommonAnnotations    needless `json:"forceCommonAnnotations"`
	} `json:"kustomize"`
}

type syncPolicy struct {
	Automated *struct {
		Enabled  *bool `json:"enabled"`
		Prune    bool  `json:"prune"`
		SelfHeal *bool `json:"selfHeal"`
		// An empty render is always held for approval.
		AllowEmpty needless `json:"allowEmpty"`
	} `json:"automated"`
	SyncOptions              []string                 `json:"syncOptions"`
	ManagedNamespaceMetadata *v1alpha1.CommonMetadata `json:"managedNamespaceMetadata"`
	// A failed step is tried again for as long as it fails.
	Retry needless `json:"retry"`
}

type ignoredDifferences struct {
	Group                 string   `json:"group"`
	Kind                  string   `json:"kind"`
	Namespace             string   `json:"namespace"`
	Name                  string   `json:"name"`
	JSONPointers          []string `json:"jsonPointers"`
	JQPathExpressions     []string `json:"jqPathExpressions"`
	ManagedFieldsManagers []string `json:"managedFieldsManagers"`
}

// projectSpec has every field of an AppProject's spec.
type projectSpec struct {
	v1alpha1.Project
	SourceRepos      []string     `json:"sourceRepos"`
	SourceNamespaces []string     `json:"sourceNamespaces"`
	SyncWindows      []syncWindow `json:"syncWindows"`

	SignatureKeys                   []json.RawMessage `json:"signatureKeys"`
	SourceIntegrity                 unread            `json:"sourceIntegrity"`
	DestinationServiceAccounts      []json.RawMessage `json:"destinationServiceAccounts"`
	PermitOnlyProjectScopedClusters bool              `json:"permitOnlyProjectScopedClusters"`

	Description       needless `json:"description"`
	Roles             needless `json:"roles"`
	OrphanedResources needless `json:"orphanedResources"`
}

type syncWindow struct {
	Applications []string `json:"applications"`
	Namespaces   []string `json:"namespaces"`
	Clusters     []string `json:"clusters"`
	AndOperator  bool     `json:"andOperator"`

	// Any window makes a revision wait for a person, whenever it is open.
	Kind        needless `json:"kind"`
	Schedule    needless `json:"schedule"`
	Duration    needless `json:"duration"`
	TimeZone    needless `json:"timeZone"`
	ManualSync  needless `json:"manualSync"`
	SyncOverrun needless `json:"syncOverrun"`
	Description needless `json:"description"`
}

// decodeSpec reads as much of an object's spec as it can, and returns a note for each field that is wrong or unknown.
func decodeSpec[T applicationSpec | projectSpec](o object.Object, into *T) (problems []Note) {
	text, _ := json.Marshal(o.Content["spec"]) // it holds only JSON's values
	unknown, err := strictjson.UnmarshalStrict(text, into, strictjson.DisallowUnknownFields)
	if wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return []Note{{fieldOfError(wrongType.Field), "it must be " + describeType(wrongType.Type)}}
	}
	if err != nil {
		return []Note{{specField(), "it has a field of the wrong type"}}
	}
	for _, each := range unknown {
		at := specField()
		if located, ok := each.(strictjson.FieldError); ok { //nolint:errorlint // the library returns these unwrapped
			at = fieldOfError(located.FieldPath())
		}
		problems = append(problems, Note{at, "the field is unknown; check its spelling and its indentation"})
	}
	return problems
}

// fieldOfError takes a path such as sources[1].helm, in which the decoder also names each embedded Go type.
func fieldOfError(path string) Field {
	at := specField()
	for _, key := range strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		isEmbedded := key == "ApplicationSource" || key == "Project" || (strings.HasSuffix(key, "Options") && key[0] < 'a')
		if !isEmbedded {
			at = append(at, key)
		}
	}
	return at
}

func describeType(wanted reflect.Type) string {
	switch wanted.Kind() {
	case reflect.String:
		return "a string; quote a number, true or false"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a map"
	default:
		return "a whole number"
	}
}
