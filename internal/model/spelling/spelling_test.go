package spelling

import "testing"

func TestClosest(t *testing.T) {
	known := []string{"name", "port", "ports", "replicas", "image"}
	for written, want := range map[string]string{
		"replica": "replicas", "Replicas": "replicas", "naem": "name", "portss": "ports", "prot": "port",
		"x": "", "": "", "registry": "",
	} {
		if got := Closest(written, known); got != want {
			t.Errorf("Closest(%q) = %q, want %q", written, got, want)
		}
	}
}
