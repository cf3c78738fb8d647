package v1alpha1

// Handling says how objects are kept and judged, in the words of Flux. A policy's rules can say the same, and more.
type Handling struct {
	// Ignore leaves fields to others, once their object exists.
	// +kubebuilder:validation:MaxItems=100
	Ignore []IgnoreRule `json:"ignore,omitempty"`

	// HealthChecks are objects that must have been healthy for the Sync to be Ready, also if wait is false.
	// They need not be the Sync's own.
	// +kubebuilder:validation:MaxItems=100
	HealthChecks []HealthCheck `json:"healthChecks,omitempty"`

	// HealthCheckExprs judge the health of kinds, in CEL. A policy's own rule for health wins.
	// +kubebuilder:validation:MaxItems=100
	HealthCheckExprs []HealthExpressions `json:"healthCheckExprs,omitempty"`
}

// IgnoreRule names fields of some objects.
type IgnoreRule struct {
	// Paths are JSON pointers, such as /spec/replicas. With "", changes in git are applied, and drift is not repaired.
	Paths []string `json:"paths,omitempty"`
	// JQPaths are jq expressions that select fields of the manifest, such as .webhooks[].clientConfig.caBundle.
	JQPaths []string `json:"jqPaths,omitempty"`
	// Target is by default every object.
	Target *Selector `json:"target,omitempty"`
}

// HealthCheck names an object.
type HealthCheck struct {
	// APIVersion is by default apps/v1.
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	// Namespace is needed unless the kind has none.
	Namespace string `json:"namespace,omitempty"`
}

// HealthExpressions judge one kind. They are tried in the order inProgress, failed, current.
type HealthExpressions struct {
	APIVersion string `json:"apiVersion"`
	// Kind is by default every kind of the group.
	Kind       string `json:"kind,omitempty"`
	Current    string `json:"current"`
	InProgress string `json:"inProgress,omitempty"`
	Failed     string `json:"failed,omitempty"`
}
