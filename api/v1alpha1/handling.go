package v1alpha1

// Handling says how objects are kept and judged, in the words of Flux. A policy's rules can say the same, and more.
type Handling struct {
	// Ignore lists fields that the Sync leaves to others once their object exists.
	// +kubebuilder:validation:MaxItems=100
	Ignore []IgnoreRule `json:"ignore,omitempty"`

	// HealthChecks lists objects that must have been healthy before the Sync is Ready, even if `wait` is false. The
	// objects need not belong to this Sync.
	// +kubebuilder:validation:MaxItems=100
	HealthChecks []HealthCheck `json:"healthChecks,omitempty"`

	// HealthCheckExprs defines the health of kinds with CEL expressions, as in Flux. They are tried in the order
	// `inProgress`, `failed`, `current`. A policy's `health` rule for the same object wins.
	// +kubebuilder:validation:MaxItems=100
	HealthCheckExprs []HealthExpressions `json:"healthCheckExprs,omitempty"`
}

// IgnoreRule names fields of some objects.
type IgnoreRule struct {
	// Paths lists the fields as JSON pointers, such as `/spec/replicas`. The empty path `""` turns off drift repair for
	// the whole object, while changes in git are still applied.
	Paths []string `json:"paths,omitempty"`
	// JQPaths lists the fields as jq expressions on the manifest, such as `.webhooks[].clientConfig.caBundle`.
	JQPaths []string `json:"jqPaths,omitempty"`
	// Target selects the objects whose fields are ignored. The default is every object.
	Target *Selector `json:"target,omitempty"`
}

// HealthCheck names an object.
type HealthCheck struct {
	// APIVersion is the object's API version. The default is `apps/v1`.
	APIVersion string `json:"apiVersion,omitempty"`
	// Kind is the object's kind.
	Kind string `json:"kind"`
	// Name is the object's name.
	Name string `json:"name"`
	// Namespace is the object's namespace. It is required unless the kind is cluster-wide.
	Namespace string `json:"namespace,omitempty"`
}

// HealthExpressions judge one kind. They are tried in the order inProgress, failed, current.
type HealthExpressions struct {
	// APIVersion is the API version of the objects to judge.
	APIVersion string `json:"apiVersion"`
	// Kind is the kind of the objects to judge. The default is every kind of the API group.
	Kind string `json:"kind,omitempty"`
	// Current is a CEL expression that is true when the object is healthy.
	Current string `json:"current"`
	// InProgress is a CEL expression that is true while the object is still on its way to health.
	InProgress string `json:"inProgress,omitempty"`
	// Failed is a CEL expression that is true when the object has failed.
	Failed string `json:"failed,omitempty"`
}
