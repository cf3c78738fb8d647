package helm

import (
	"bytes"
	"errors"
	"slices"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"sigs.k8s.io/yaml"
)

// renderVariants renders the chart again with other random values and at other times, and adds the renderings that
// differ from the first.
func (r *release) renderVariants(rendering *Rendering, first *randomSource) error {
	if !first.used {
		return nil
	}
	shiftsToTry := clockShifts
	if !first.mayRepeat {
		shiftsToTry = clockShifts[:1]
	}
	manifests := rendering.Manifests
	failures := 0
	for _, shift := range shiftsToTry {
		next := newRandomSource(first, shift)
		other, err := r.render(next.functions())
		if err != nil {
			// A chart may refuse one of the shifted dates, say because a licence ends.
			failures++
			if failures < len(shiftsToTry) {
				continue
			}
			if chartErr, ok := errors.AsType[*Error](err); ok {
				chartErr.Message = "with other random values or at another time: " + chartErr.Message
			}
			return err
		}
		if file, found := findVaryingTemplate(manifests, other); found {
			return errorf(file, "which objects it renders depends on chance or on the time")
		}
		if !slices.EqualFunc(manifests, other, func(a, b Manifest) bool { return bytes.Equal(a.Text, b.Text) }) {
			rendering.Variants = append(rendering.Variants, other)
			rendering.RandomValues = append(rendering.RandomValues, next.generated)
		}
	}
	if len(rendering.Variants) == 0 {
		return nil
	}
	// A chart may parse a certificate that it has made, and then fails on the constant.
	steady, _ := r.render(steadyFunctions())
	if _, differs := findVaryingTemplate(manifests, steady); !differs {
		rendering.Steady = steady
	}
	return nil
}

// findVaryingTemplate returns a template whose manifests differ in number, kind or order between two renderings. A
// different name does not count, since a name is a field like any other.
func findVaryingTemplate(a, b []Manifest) (file string, found bool) {
	surplus := map[string]int{}
	for _, m := range a {
		surplus[m.File]++
	}
	for _, m := range b {
		surplus[m.File]--
	}
	for _, m := range slices.Concat(a, b) {
		if surplus[m.File] != 0 {
			return m.File, true
		}
	}
	for i := range a {
		if a[i].File != b[i].File {
			return a[i].File, true
		}
		if !bytes.Equal(a[i].Text, b[i].Text) && kindOf(a[i]) != kindOf(b[i]) {
			return a[i].File, true
		}
	}
	return "", false
}

func kindOf(m Manifest) string {
	var head releaseutil.SimpleHead
	_ = yaml.Unmarshal(m.Text, &head) // Helm has already parsed this text to sort it
	return head.Version + " " + head.Kind
}
