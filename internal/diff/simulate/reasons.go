package simulate

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/certs"
	"github.com/gitops-ops/gitops-ops/internal/model/delta"
	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// maxNamedFields is how many of a template's changed fields a reason names.
const maxNamedFields = 5

var fieldOfPod = regexp.MustCompile(`^(?:spec\.|metadata\.)?(?:\w*[cC]ontainers\[[^\]]*\]\.)?([^.\[]*)`)

// restartReasons says why a write replaces a workload's pods. It returns nil if the pods stay.
func (c *cluster) restartReasons(old, written object.Object, recreated bool) (reasons []string) {
	kind := kinds.Of(old.ID())
	if !kind.Rolls() || replicasOf(old.Content) == 0 || replicasOf(written.Content) == 0 {
		return nil
	}
	if recreated && !kind.KeepsPods {
		reasons = append(reasons, "it is deleted and created again")
	}
	was, is := form.Of(old.Content), form.Of(written.Content)
	if hasSameTemplate(old, written) && was.Restarted == is.Restarted && slices.Equal(domainsOf(was), domainsOf(is)) {
		return reasons
	}
	reasons = append(reasons, changedImages(old, written)...)
	reasons = append(reasons, c.changedSources(old, written)...)
	for _, id := range slices.SortedFunc(maps.Keys(is.Watched), object.ID.Compare) {
		if before, known := was.Watched[id]; known && before != is.Watched[id] {
			reasons = appendUnique(reasons, nameOf(id)+" changes")
		}
	}
	reasons = append(reasons, c.changedTrust(old, written)...)
	if changed := changedFields(old, written); len(changed) > 0 {
		reasons = append(reasons, "a change to "+strings.Join(changed, ", "))
	}
	if len(reasons) == 0 {
		reasons = []string{"its pod template changes"}
	}
	return reasons
}

func hasSameTemplate(a, b object.Object) bool {
	return reflect.DeepEqual(form.Template(a, nil), form.Template(b, nil))
}

func domainsOf(f form.Form) []string { return slices.Sorted(maps.Keys(f.Trust)) }

func nameOf(source object.ID) string { return source.Kind + " " + source.Name }

func containersOf(workload object.Object) []any {
	spec := object.Field(workload.Content, append(slices.Clone(kinds.Of(workload.ID()).Pod), "spec")...)
	return slices.Concat(object.List(spec, "initContainers"), object.List(spec, "containers"))
}

func changedImages(old, written object.Object) (reasons []string) {
	for i, after := range containersOf(written) {
		for j, before := range containersOf(old) {
			isSameContainer := object.String(before, "name") == object.String(after, "name")
			if isSameContainer && object.String(before, "image") != object.String(after, "image") {
				reasons = appendUnique(reasons, "image "+shownImage(old, j)+" → "+shownImage(written, i))
			}
		}
	}
	return reasons
}

// shownImage returns the image of one of a workload's containers, unless that is secret.
func shownImage(workload object.Object, container int) string {
	workload.Content = workload.ReplaceSecretFields(func(any) any { return nil })
	containers := containersOf(workload)
	if container >= len(containers) {
		return object.Redacted
	}
	return cmp.Or(object.String(containers[container], "image"), object.Redacted)
}

// asApplied returns an object of the model with the fields marked that are secret before or after this revision.
func (s *simulation) asApplied(id object.ID, content map[string]any) object.Object {
	entry := s.record.Entries[id]
	last, _ := entry.LastApplied()
	secret := slices.Concat(last.SecretFields, entry.Decision.Object.SecretFields, s.Existing[id].SecretFields)
	return object.Object{Content: content, SecretFields: secret}
}

// sourcesOf returns what a workload mounts for each of its sources, by their names without a generator's hash.
func (c *cluster) sourcesOf(workload object.Object) map[object.ID]object.ID {
	mounted := map[object.ID]object.ID{}
	for _, use := range form.Uses(workload) {
		source := use.Source
		if pinned := c.copies[source]; pinned != nil {
			source.Name = form.SourceOf(pinned)
		}
		mounted[kinds.WithoutHashSuffix(source)] = use.Source
	}
	return mounted
}

func (c *cluster) changedSources(old, written object.Object) (reasons []string) {
	before, after := c.sourcesOf(old), c.sourcesOf(written)
	for _, source := range slices.SortedFunc(maps.Keys(after), object.ID.Compare) {
		was, used := before[source]
		is := after[source]
		if was == is {
			continue
		}
		switch {
		case !used:
			reasons = append(reasons, "it now reads "+nameOf(source))
		case c.copies[was] == nil && c.copies[is] != nil:
			reasons = append(reasons, nameOf(source)+" is pinned for the first time")
		case c.copies[was] != nil && c.copies[is] == nil:
			reasons = append(reasons, nameOf(source)+" is no longer pinned")
		case !isTrustMaterial(is, form.Of(written.Content)) || len(c.changedTrust(old, written)) == 0:
			reasons = append(reasons, nameOf(source)+" changes")
		}
	}
	return reasons
}

// isTrustMaterial reports whether a pinned copy holds the roots or a key pair of one of the workload's trust domains.
func isTrustMaterial(pinned object.ID, f form.Form) bool {
	for _, material := range f.Trust {
		isKeyPair := pinned.IsSecret() && slices.Contains(material.Pairs, pinned.Name)
		if material.Roots == pinned || isKeyPair {
			return true
		}
	}
	return false
}

func (c *cluster) changedTrust(old, written object.Object) (reasons []string) {
	was, is := form.Of(old.Content), form.Of(written.Content)
	for _, domain := range domainsOf(was) {
		if _, stays := is.Trust[domain]; !stays {
			reasons = append(reasons, "it leaves the trust domain "+domain)
		}
	}
	for _, domain := range domainsOf(is) {
		before, joined := was.Trust[domain]
		if !joined {
			reasons = append(reasons, "it joins the trust domain "+domain)
			continue
		}
		for _, change := range c.describeRootChanges(c.rootsOf(before), c.rootsOf(is.Trust[domain])) {
			reasons = append(reasons, "it "+change)
		}
		presented := c.chainsOf(old.ID().Namespace, before)
		for _, chain := range c.chainsOf(old.ID().Namespace, is.Trust[domain]) {
			if !slices.ContainsFunc(presented, func(other certs.Chain) bool { return other.ID() == chain.ID() }) {
				reasons = append(reasons, "it presents the new certificate "+c.describe(chain[0]))
			}
		}
	}
	return reasons
}

func (c *cluster) rootsOf(material form.TrustMaterial) certs.Roots {
	// The error is ignored, since a pod that verifies nothing has no roots.
	roots, _ := certs.ParseRoots(form.Value(c.copies[material.Roots], material.Key))
	return roots
}

func (c *cluster) chainsOf(namespace string, material form.TrustMaterial) (chains []certs.Chain) {
	for _, name := range material.Pairs {
		secret := c.copies[object.ID{Kind: "Secret", Namespace: namespace, Name: name}]
		if chain, err := certs.ParseChain(form.Value(secret, certs.CertificateKey)); err == nil {
			chains = append(chains, chain)
		}
	}
	return chains
}

func (c *cluster) describeRootChanges(before, after certs.Roots) (changes []string) {
	for _, root := range after {
		if !before.Has(root) {
			changes = append(changes, "gains the root "+c.describe(root))
		}
	}
	for _, root := range before {
		if !after.Has(root) {
			changes = append(changes, "drops the root "+c.describe(root))
		}
	}
	return changes
}

// changedFields names the fields that differ in two pod templates, apart from images, sources and our own marks.
func changedFields(old, written object.Object) (names []string) {
	for _, edit := range delta.Compare(strippedTemplate(old), strippedTemplate(written), object.Redactor{}) {
		names = appendUnique(names, fieldOfPod.FindStringSubmatch(edit.Path)[1])
	}
	if more := len(names) - maxNamedFields; more > 0 {
		names = append(names[:maxNamedFields], fmt.Sprintf("and %d more", more))
	}
	return names
}

// strippedTemplate returns a pod template without its images, its sources' names, and our labels and annotations.
func strippedTemplate(workload object.Object) delta.Version {
	renamed := form.Form{Pins: map[object.ID]string{}}
	for _, use := range form.Uses(workload) {
		renamed.Pins[use.Source] = "source"
	}
	domains := form.Of(workload.Content).Trust
	workload = renamed.Shape(workload).DeepCopy()
	for _, container := range containersOf(workload) {
		delete(object.Map(container), "image")
	}
	template := form.Template(workload, nil)
	for _, field := range []string{"labels", "annotations"} {
		marks := object.Map(template, "metadata", field)
		delete(marks, form.RestartAnnotation)
		for domain := range domains {
			delete(marks, form.DomainKey(domain))
		}
	}
	return delta.Version{Content: template}
}
