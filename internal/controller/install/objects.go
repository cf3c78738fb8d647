package install

import (
	_ "embed" // for go:embed
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
)

//go:embed controller.yaml
var controllerYAML string

// Each object but the Sync carries this label.
const (
	partOfLabel = "app.kubernetes.io/part-of"
	partOf      = "gitops-ops"
)

// Each object but the policy's ConfigMap carries this annotation.
// A controller that syncs its own installation then needs approval to prune itself.
const (
	pruneAnnotation = "gitops-ops.dev/prune"
	pruneHold       = "hold"
)

// Objects are manifests, in the order in which they can be applied.
type Objects []*unstructured.Unstructured

// CRDs returns the definitions alone.
func CRDs() (Objects, error) {
	definition := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(v1alpha1.CRD), definition); err != nil {
		return nil, fmt.Errorf("reading the built-in CRD: %w", err)
	}
	addPartOf(definition)
	holdPrune(definition)
	return Objects{definition}, nil
}

// Controller returns a whole installation.
func Controller(options Options) (Objects, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	objects, err := CRDs()
	if err != nil {
		return nil, err
	}
	builtIn, err := decodeManifests(controllerYAML)
	if err != nil {
		return nil, err
	}
	for _, typed := range builtIn {
		options.fillIn(typed)
		deployment, isDeployment := typed.(*appsv1.Deployment)
		if isDeployment {
			needed, err := options.configurePod(&deployment.Spec.Template.Spec)
			if err != nil {
				return nil, err
			}
			objects = append(objects, needed...)
		}
		manifest, err := toManifest(typed)
		if err != nil {
			return nil, err
		}
		addPartOf(manifest)
		objects = append(objects, manifest)
	}
	if len(options.UIArguments) > 0 {
		ofUI, err := options.uiObjects()
		if err != nil {
			return nil, err
		}
		objects = append(objects, ofUI...)
	}
	if options.Sync == nil {
		return objects, nil
	}
	manifest, err := toManifest(options.Sync.toSync(options.Namespace))
	return append(objects, manifest), err
}

func decodeManifests(text string) (objects []runtime.Object, err error) {
	decoder := serializer.NewCodecFactory(scheme.Scheme, serializer.EnableStrict).UniversalDeserializer()
	for document := range strings.SplitSeq(text, "\n---\n") {
		typed, _, err := decoder.Decode([]byte(document), nil, nil)
		if err != nil {
			return nil, fmt.Errorf("reading the built-in manifests: %w", err)
		}
		objects = append(objects, typed)
	}
	return objects, nil
}

// fillIn sets the namespace, image and replicas in one of the built-in objects.
func (o Options) fillIn(typed runtime.Object) {
	switch typed := typed.(type) {
	case *corev1.Namespace:
		typed.Name = o.Namespace
	case *corev1.ServiceAccount:
		typed.Namespace = o.Namespace
	case *corev1.Service:
		typed.Namespace = o.Namespace
	case *rbacv1.ClusterRoleBinding:
		// If all installations shared one name, a mistyped -n would take the running controller's rights away.
		typed.Name = "gitops-ops:" + o.Namespace
		typed.Subjects[0].Namespace = o.Namespace
	case *appsv1.Deployment:
		typed.Namespace = o.Namespace
		typed.Spec.Replicas = &o.Replicas
		typed.Spec.Template.Spec.Containers[0].Image = o.Image
	}
}

// configurePod gives the controller's pod its kept settings and its policy.
// It returns the further objects that the pod needs.
func (o Options) configurePod(pod *corev1.PodSpec) (Objects, error) {
	if o.Running != nil {
		running := o.Running.Spec.Template.Spec
		keepSettings(pod, running)
		index := slices.IndexFunc(running.Volumes, isPolicyVolume)
		if o.Policy == nil && index >= 0 {
			mountPolicy(pod, running.Volumes[index])
		}
	}
	container := &pod.Containers[0]
	if o.Policy != nil {
		container.Args = withoutPolicyFlag(container.Args)
	}
	if len(o.Policy) == 0 {
		return nil, nil
	}
	configMap, volume := o.Policy.configMap(o.Namespace)
	mountPolicy(pod, volume)
	container.Args = append(container.Args, policyFlag+"="+policyMount)
	// The ConfigMap's prune is not held, since each change of policy replaces it.
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(configMap)
	if err != nil {
		return nil, err
	}
	manifest := &unstructured.Unstructured{Object: content}
	addPartOf(manifest)
	return Objects{manifest}, nil
}

func (s FirstSync) toSync(namespace string) *v1alpha1.Sync {
	gitSpec := &v1alpha1.Git{URL: s.URL, Insecure: s.Insecure}
	if s.Branch != "" {
		gitSpec.Ref = &v1alpha1.GitRef{Branch: s.Branch}
	}
	if s.SecretRef != "" {
		gitSpec.SecretRef = &v1alpha1.LocalReference{Name: s.SecretRef}
	}
	return &v1alpha1.Sync{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: s.Name},
		Spec:       v1alpha1.SyncSpec{Git: gitSpec, Path: s.Path, Rendering: v1alpha1.Rendering{Expand: s.Expand}},
	}
}

// toManifest converts an object to a manifest whose prune is held.
// It drops the status and an empty spec, which the Go types cannot omit.
func toManifest(typed runtime.Object) (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return nil, err
	}
	delete(content, "status")
	if spec, _ := content["spec"].(map[string]any); len(spec) == 0 {
		delete(content, "spec")
	}
	manifest := &unstructured.Unstructured{Object: content}
	holdPrune(manifest)
	return manifest, nil
}

func holdPrune(manifest *unstructured.Unstructured) {
	annotations := map[string]string{pruneAnnotation: pruneHold}
	maps.Copy(annotations, manifest.GetAnnotations())
	manifest.SetAnnotations(annotations)
}

func addPartOf(manifest *unstructured.Unstructured) {
	labels := manifest.GetLabels()
	if labels == nil {
		labels = map[string]string{}
	}
	labels[partOfLabel] = partOf
	manifest.SetLabels(labels)
}

// Export writes the objects as one YAML stream.
func (objects Objects) Export(out io.Writer) error {
	for _, manifest := range objects {
		document, err := yaml.Marshal(manifest.Object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "---\n%s", document); err != nil {
			return err
		}
	}
	return nil
}

// find returns the first object of a kind, or nil.
func (objects Objects) find(kind string) *unstructured.Unstructured {
	for _, manifest := range objects {
		if manifest.GetKind() == kind {
			return manifest
		}
	}
	return nil
}
