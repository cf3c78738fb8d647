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

func addExpandFlag(flags *pflag.FlagSet) *expandFlag {
	var kinds expandFlag
	flags.Var(&kinds, "expand", "carry out Flux's objects ourselves: flux, or one of HelmRelease and Kustomization")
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
		name = strings.TrimSpace(name)
		named := slices.DeleteFunc(slices.Clone(fluxKinds), func(kind v1alpha1.Expandable) bool {
			return !strings.EqualFold(name, "flux") && !strings.EqualFold(name, string(kind))
		})
		if len(named) == 0 {
			return errors.New("use flux, HelmRelease or Kustomization")
		}
		*f = append(*f, named...)
	}
	slices.Sort(*f)
	*f = slices.Compact(*f)
	return nil
}
