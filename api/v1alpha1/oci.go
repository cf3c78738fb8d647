package v1alpha1

// The validation rule for OCI.URL is on OCI itself.
// If it were on the field, the API server's error would quote the URL.

// OCI is a repository of artifacts, as `flux push artifact` makes them, and the one to follow in it.
// +kubebuilder:validation:XValidation:rule="self.url.matches('^oci://[^/@?#]+(/[a-z0-9][a-z0-9._-]*)+$')",fieldPath=".url",message="use oci://HOST/PATH, in lower case; put a tag or digest in ref, and credentials in a Secret"
type OCI struct {
	// URL is the address of the artifact's repository, as `oci://HOST/PATH` in lower case. It holds no tag, digest or
	// credentials.
	// +kubebuilder:validation:MaxLength=2048
	URL string `json:"url"`

	// Ref selects the artifact to follow, by one of `tag`, `semver` and `digest`. The default is the tag `latest`.
	Ref *OCIRef `json:"ref,omitempty"`

	// SecretRef names a Secret in the Sync's namespace that holds `username` and `password`, or `.dockerconfigjson`.
	// For TLS it may also hold `ca.crt`, `tls.crt` and `tls.key`.
	SecretRef *LocalReference `json:"secretRef,omitempty"`

	// Insecure reaches the registry by plain HTTP. Others on the network can then read and change everything that is
	// sent.
	Insecure bool `json:"insecure,omitempty"`
}

// OCIRef selects an artifact.
// +kubebuilder:validation:XValidation:rule="[has(self.tag), has(self.semver), has(self.digest)].filter(x, x).size() <= 1",message="set one of tag, semver and digest"
type OCIRef struct {
	// Tag follows this tag.
	// +kubebuilder:validation:Pattern=`^\w[\w.-]{0,127}$`
	Tag string `json:"tag,omitempty"`
	// Semver follows the highest tag in this range of versions, such as `1.x`.
	// +kubebuilder:validation:MinLength=1
	Semver string `json:"semver,omitempty"`
	// Digest selects one artifact by its digest, which begins with `sha256:`.
	// +kubebuilder:validation:Pattern=`^sha256:[0-9a-f]{64}$`
	Digest string `json:"digest,omitempty"`
}
