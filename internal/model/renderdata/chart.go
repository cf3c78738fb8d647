package renderdata

// ChartReference names a chart in an http(s):// or oci:// repository. Version may be empty or a range.
type ChartReference struct{ Repository, Name, Version string }

// Chart is a chart that has been fetched.
type Chart struct {
	Archive []byte
	// Warning says what is odd about it, or is "".
	Warning string
}
