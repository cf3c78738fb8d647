package inputs

import (
	"cmp"
	"context"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
)

// ClusterStore is the Store that reads a Sync's namespace in a cluster. It is safe for concurrent use.
type ClusterStore struct {
	Namespace string
	// Home reads keys and credentials.
	Home *kube.Client
	// Own has the sync's identity. It reads variables, since their values end up in the sync's objects.
	Own *kube.Client
	// Target has the sync's identity in the cluster of its objects. It reads what HelmReleases name.
	Target *kube.Client
	// Watches, if set, serves each object from its first read on.
	Watches *kube.NamedReader

	mu sync.Mutex
	// versions holds the resource version at which each object was last read.
	versions map[kube.Named]string
}

// Read implements Store. It sends no request once the object's watch is up to date.
func (s *ClusterStore) Read(ctx context.Context, ref Ref) (map[string][]byte, error) {
	resource := corev1.SchemeGroupVersion.WithResource(strings.ToLower(ref.Kind) + "s")
	named := kube.Named{Client: s.Home, Resource: resource, Namespace: cmp.Or(ref.Namespace, s.Namespace), Name: ref.Name}
	if ref.OfRelease {
		named.Client = s.Target
	} else if ref.Variables {
		named.Client = s.Own
	}
	content, err := s.get(ctx, named)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.versions == nil {
		s.versions = map[kube.Named]string{}
	}
	s.versions[named] = versionOf(content)
	return DataOf(content), nil
}

func (s *ClusterStore) get(ctx context.Context, named kube.Named) (map[string]any, error) {
	if content, current := s.getFromWatch(named); current {
		return content, nil
	}
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	client := named.Client.Dynamic.Resource(named.Resource).Namespace(named.Namespace)
	live, err := client.Get(ctx, named.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return live.Object, nil
}

func (s *ClusterStore) getFromWatch(named kube.Named) (content map[string]any, current bool) {
	if s.Watches == nil {
		return nil, false
	}
	return s.Watches.Get(named)
}

func versionOf(content map[string]any) string {
	return object.String(content, "metadata", "resourceVersion")
}

// Changed reports whether an object has changed since it was last read. It reports each change only once.
func (s *ClusterStore) Changed() (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for named, version := range s.versions {
		content, current := s.getFromWatch(named)
		if current && versionOf(content) != version {
			s.versions[named] = versionOf(content)
			changed = true
		}
	}
	return changed
}

// DataOf returns the data of a ConfigMap or Secret, or nil for no object.
func DataOf(content map[string]any) map[string][]byte {
	if content == nil {
		return nil
	}
	data := map[string][]byte{}
	for _, field := range []string{"data", "stringData"} {
		for key, value := range object.StringMap(content, field) {
			data[key] = form.Value(content, key)
			if object.IsCiphertext(value) {
				data[key] = []byte(value)
			}
		}
	}
	return data
}

// CapabilitiesOf returns a function that asks a cluster for its version and APIs, which charts see as .Capabilities.
func CapabilitiesOf(client *kube.Client) func(context.Context) (helm.Capabilities, error) {
	return func(ctx context.Context) (served helm.Capabilities, err error) {
		served.KubeVersion, err = client.Version(ctx)
		if err == nil {
			err = client.Discover(ctx)
		}
		served.APIVersions = client.Catalog().APIVersions()
		served.FromCluster = true
		return served, err
	}
}
