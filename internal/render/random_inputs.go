package render

import (
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
)

var checksum = regexp.MustCompile(`^[0-9a-f]{8,128}$`)

// findInputs sets the Inputs of random fields, from the objects of the steady variant. count is how many objects the
// first variant has.
func findInputs(all []renderdata.RandomFields, steady []object.Object, count int) {
	if len(steady) != count {
		return
	}
	for i, random := range all {
		all[i].Inputs = make([]string, len(random.Fields))
		for j, field := range random.Fields {
			all[i].Inputs[j] = inputsOf(steady[random.Object], field, random.Texts[j] != nil)
		}
	}
}

// inputsOf returns what a random field depends on besides chance, if it is safe to give the field a new value when that
// changes. It is not safe for a key that is derived from a random value, since data may be encrypted with it.
func inputsOf(steady object.Object, field object.Path, hasRandomText bool) string {
	text := strings.Join(renderdata.Strings(field.Values(steady.Content)), "\n")
	decoded, _ := base64.StdEncoding.DecodeString(text) // most fields are not base64
	if hashes := helm.SteadyHash.FindAllString(text+string(decoded), -1); hasRandomText {
		return strings.Join(hashes, " ")
	}
	isAnnotationOrLabel := len(field) > 2 && field[len(field)-3].Key == "metadata"
	if isAnnotationOrLabel || (checksum.MatchString(text) && !steady.ID().IsSecret()) {
		return text
	}
	return ""
}
