package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
)

// expandFlag is the value of --expand.
type expandFlag []v1alpha1.Expandable

var fluxKinds = []v1alpha1.Expandable{v1alpha1.HelmRelease, v1alpha1.Kustomization}

// kindsByName holds what each word of the flag stands for, in lower case.
var kindsByName = map[string][]v1alpha1.Expandable{
	"flux":          fluxKinds,
	"helmrelease":   {v1alpha1.HelmRelease},
	"kustomization": {v1alpha1.Kustomization},
	"argocd":        {v1alpha1.Application},
	"application":   {v1alpha1.Application},
}

func addExpandFlag(flags *pflag.FlagSet) *expandFlag {
	var kinds expandFlag
	flags.Var(&kinds, "expand",
		"do the work of Flux or Argo CD for these kinds: flux, argocd, HelmRelease, Kustomization or Application")
	return &kinds
}

func (*expandFlag) Type() string { return "KINDS" }

func (f *expandFlag) String() string {
	names := make([]string, len(*f))
	for i, kind := range *f {
		names[i] = string(kind)
	}
	return strings.Join(names, ",")
}

func (f *expandFlag) Set(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		named := kindsByName[strings.ToLower(strings.TrimSpace(name))]
		if len(named) == 0 {
			return errors.New("use flux, argocd, HelmRelease, Kustomization or Application")
		}
		*f = append(*f, named...)
	}
	slices.Sort(*f)
	*f = slices.Compact(*f)
	return nil
}
