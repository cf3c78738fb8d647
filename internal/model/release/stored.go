package release

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/gitops-ops/gitops-ops/internal/model/limit"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// The label by which Helm finds a release's Secrets, and its values.
const (
	OwnerLabel = "owner"
	HelmOwner  = "helm"
	// SetAsideOwner is for a release that a sync has taken over. Helm no longer sees it.
	SetAsideOwner = "gitops-ops"
)

// SecretsSelector returns the label selector of a release's Secrets, whether they have been set aside or not.
func SecretsSelector(name string) string {
	return fmt.Sprintf("%s in (%s,%s),name=%s", OwnerLabel, HelmOwner, SetAsideOwner, name)
}

// Stored is the newest version of a release, as Helm has stored it.
type Stored struct {
	Revision     int
	ChartVersion string
	// Objects are what Helm would uninstall. There are none if it has done that already.
	Objects []object.Object
	// IsPending says that Helm had not finished an install, upgrade or rollback.
	IsPending  bool
	IsSetAside bool
}

// storedRelease is the part of Helm's format that we use.
// Helm's own storage driver is not used: it skips a version that it cannot decode, and it imports a SQL client.
type storedRelease struct {
	Namespace string `json:"namespace"`
	Manifest  string `json:"manifest"`
	Info      struct {
		Status string `json:"status"`
	} `json:"info"`
	Chart struct {
		Metadata struct {
			Version string `json:"version"`
		} `json:"metadata"`
	} `json:"chart"`
}

// RevisionOf returns the version that one of a release's Secrets holds. A label that is no number counts as the oldest.
func RevisionOf(secret object.Object) int {
	number, _ := strconv.Atoi(object.String(secret.Content, "metadata", "labels", "version"))
	return number
}

// ReadStored decodes the newest of a release's Secrets, of which there must be one.
func ReadStored(secrets []object.Object) (Stored, error) {
	newest := slices.MaxFunc(secrets, func(a, b object.Object) int { return cmp.Compare(RevisionOf(a), RevisionOf(b)) })
	// A decoder's error may quote the release, which holds the values of Secrets.
	damaged := fmt.Errorf("%s should hold a Helm release", newest.ID())
	decoded, err := decodeRelease(object.String(newest.Content, "data", "release"))
	if err != nil {
		return Stored{}, damaged
	}
	stored := Stored{
		Revision:     RevisionOf(newest),
		ChartVersion: decoded.Chart.Metadata.Version,
		IsPending:    strings.HasPrefix(decoded.Info.Status, "pending-"),
		IsSetAside:   object.String(newest.Content, "metadata", "labels", OwnerLabel) == SetAsideOwner,
	}
	if decoded.Info.Status == "uninstalled" {
		return stored, nil
	}
	stored.Objects, err = splitManifest(decoded.Manifest, cmp.Or(decoded.Namespace, newest.ID().Namespace))
	if err != nil {
		return Stored{}, damaged
	}
	return stored, nil
}

// Wrapper returns the HelmRelease whose labels helm-controller has put on the release's objects. Its name may be "".
func (s Stored) Wrapper() object.ID {
	const group = "helm.toolkit.fluxcd.io"
	id := object.ID{Group: group, Kind: "HelmRelease"}
	if len(s.Objects) > 0 {
		labels := object.StringMap(s.Objects[0].Content, "metadata", "labels")
		id.Namespace, id.Name = labels[group+"/namespace"], labels[group+"/name"]
	}
	return id
}

// IDs returns the objects of the release. The scope of a kind is not stored, so each is there with no namespace too.
func (s Stored) IDs() map[object.ID]bool {
	ids := map[object.ID]bool{}
	for _, o := range s.Objects {
		id := o.ID()
		ids[id] = true
		id.Namespace = ""
		ids[id] = true
	}
	return ids
}

// decodeRelease undoes the Secret's base64, then Helm's own, then gzip.
func decodeRelease(stored string) (release storedRelease, err error) {
	inner := base64.NewDecoder(base64.StdEncoding, strings.NewReader(stored))
	packed, err := io.ReadAll(base64.NewDecoder(base64.StdEncoding, inner))
	if err != nil {
		return release, err
	}
	var text io.Reader = bytes.NewReader(packed)
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil { // early versions of Helm did not compress
		text = unpacked
	}
	err = json.NewDecoder(io.LimitReader(text, limit.ChartSize.Value())).Decode(&release)
	return release, err
}

// splitManifest returns the named objects of a YAML stream, with lists flattened. namespace is their default.
func splitManifest(manifest, namespace string) (objects []object.Object, err error) {
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest))
	for {
		var document map[string]any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, err
		}
		items := []any{document}
		if strings.HasSuffix(object.String(document, "kind"), "List") && document["items"] != nil {
			items = object.List(document, "items")
		}
		for _, item := range items {
			o := object.Object{Content: object.Map(item)}
			if o.ID().Name != "" {
				object.Set(o.Content, cmp.Or(o.ID().Namespace, namespace), "metadata", "namespace")
				objects = append(objects, o)
			}
		}
	}
}
