package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

const (
	// wrappersInFull is how many wrappers get a line each. If there are more, each line holds wrappersPerLine.
	wrappersInFull  = 10
	wrappersPerLine = 25
	// wrappersPerFile is how many of the wrappers that point to a file are named with it.
	wrappersPerFile = 2
)

func describeUnread(file review.UnreadFile) string {
	if file.State == review.FileEncrypted {
		return file.File + ": encrypted, and may differ from what was applied; --decrypt tells"
	}
	state := string(file.State)
	if file.State == review.FileUnreadable {
		state = "cannot be read (a submodule needs --recurse-submodules)"
	}
	if len(file.Behind) == 0 {
		return file.File + ": " + state + ", and no render here uses it"
	}
	named := file.Behind[:min(wrappersPerFile, len(file.Behind))]
	text := file.File + ": " + state + ", behind " + strings.Join(mapStrings(named, object.ID.String), ", ")
	if more := len(file.Behind) - len(named); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

// describeWrappers names every wrapper. Where there are many, those of one kind share lines.
func describeWrappers(wrappers []review.Wrapper) (lines []string) {
	if len(wrappers) <= wrappersInFull {
		return mapStrings(wrappers, func(w review.Wrapper) string {
			return w.Object.String() + " (" + w.Position.String() + ")" + whyNotExpanded(w)
		})
	}
	var kinds []string
	names := map[string][]string{}
	for _, w := range wrappers {
		kind, name, _ := strings.Cut(w.Object.String(), "/")
		kind += whyNotExpanded(w)
		if names[kind] == nil {
			kinds = append(kinds, kind)
		}
		names[kind] = append(names[kind], name)
	}
	for _, kind := range kinds {
		for chunk := range slices.Chunk(names[kind], wrappersPerLine) {
			lines = append(lines, kind+": "+strings.Join(chunk, ", "))
		}
	}
	return lines
}

const fluxAdvice = "to look into Flux's objects, pass --expand flux -R"

// adviceByWrapperKind says how to see inside the kinds that can be expanded.
var adviceByWrapperKind = map[string]string{
	string(v1alpha1.HelmRelease):   fluxAdvice,
	string(v1alpha1.Kustomization): fluxAdvice,
	string(v1alpha1.Application):   "to look into Argo CD's Applications, pass --expand argocd -R",
	v1alpha1.Kind:                  "to look into Syncs, pass -R with --base, or run diff --live on each one's folder",
}

func howToLookInto(wrappers []review.Wrapper) (lines []string) {
	for _, wrapper := range wrappers {
		advice := adviceByWrapperKind[wrapper.Object.Kind]
		if advice != "" && wrapper.NotExpanded == "" && !slices.Contains(lines, advice) {
			lines = append(lines, advice)
		}
	}
	return lines
}

func whyNotExpanded(wrapper review.Wrapper) string {
	if wrapper.NotExpanded == "" {
		return ""
	}
	return ", not expanded, since " + wrapper.NotExpanded
}
