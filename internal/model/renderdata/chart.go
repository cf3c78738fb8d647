package renderdata

// ChartReference names a chart in an http(s):// or oci:// repository. Version may be empty or a range.
type ChartReference struct {
	Repository, Name, Version string
	// IsTag says that Version is a registry's tag, whatever it looks like.
	IsTag bool
	// Filter is a regular expression that the tags in a range must match, or "".
	Filter string
}

// Chart is a chart that has been fetched.
type Chart struct {
	Archive []byte
	// Warning says what is odd about it, or is "".
	Warning string
	// IsPinned says that the reference names one exact version.
	IsPinned bool
}

// Lookup holds the arguments of a template's call of `lookup`. An empty Name asks for a list.
type Lookup struct{ APIVersion, Kind, Namespace, Name string }
