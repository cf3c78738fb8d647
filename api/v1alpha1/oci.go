package v1alpha1

// The validation rule for OCI.URL is on OCI itself.
// If it were on the field, the API server's error would quote the URL.

// OCI is a repository of artifacts, as `flux push artifact` makes them, and the one to follow in it.
// +kubebuilder:validation:XValidation:rule="self.url.matches('^oci://[^/@?#]+(/[a-z0-9][a-z0-9._-]*)+$')",fieldPath=".url",message="use oci://HOST/PATH, in lower case; put a tag or digest in ref, and credentials in a Secret"
type OCI struct {
	// URL has the form oci://HOST/PATH.
	// +kubebuilder:validation:MaxLength=2048
	URL string `json:"url"`

	// Ref is the artifact to follow. By default it is the tag "latest".
	Ref *OCIRef `json:"ref,omitempty"`

	// SecretRef names a Secret in the Sync's namespace, with username and password, or .dockerconfigjson;
	// and ca.crt, tls.crt and tls.key.
	SecretRef *LocalReference `json:"secretRef,omitempty"`

	// Insecure reaches the registry by plain HTTP, where others on the network can read and change everything.
	Insecure bool `json:"insecure,omitempty"`
}

// OCIRef selects an artifact.
// +kubebuilder:validation:XValidation:rule="[has(self.tag), has(self.semver), has(self.digest)].filter(x, x).size() <= 1",message="set one of tag, semver and digest"
type OCIRef struct {
	// +kubebuilder:validation:Pattern=`^\w[\w.-]{0,127}$`
	Tag string `json:"tag,omitempty"`
	// Semver follows the highest tag in a range.
	// +kubebuilder:validation:MinLength=1
	Semver string `json:"semver,omitempty"`
	// +kubebuilder:validation:Pattern=`^sha256:[0-9a-f]{64}$`
	Digest string `json:"digest,omitempty"`
}
