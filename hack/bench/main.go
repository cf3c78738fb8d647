//go:build bench

// Command bench measures the real binary beside Flux's libraries, kustomize and bare applies. See docs/performance.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	crlog "sigs.k8s.io/controller-runtime/pkg/log"
)

type options struct {
	cases, subjects []string
	apps, syncs     []int
	links, repeats  int
	timeout         time.Duration

	binary, kustomize string
	controllerFlags   []string

	out, profiles string
	listRequests  bool
}

func main() {
	klog.SetLogger(logr.Discard())
	crlog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	chosen, err := parseFlags()
	if err == nil {
		err = run(ctx, chosen)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags() (o options, err error) {
	subjects := []string{ours, floor, baseline, kustomize}
	pflag.StringSliceVar(&o.cases, "cases", allCases(), "what to measure")
	pflag.StringSliceVar(&o.subjects, "subjects", subjects, "whom to measure; baseline and kustomize are slow, and an empty list only rewrites the table and the chart")
	pflag.IntSliceVar(&o.apps, "apps", []int{smallApps, largeApps}, "sizes of the fleet")
	pflag.IntSliceVar(&o.syncs, "syncs", []int{fewerSyncs, moreSyncs}, "numbers of Syncs in the case "+manySyncs)
	pflag.IntVar(&o.links, "links", 20, "links in a chain")
	pflag.IntVar(&o.repeats, "repeats", 5, "how often a short case is measured, for its median")
	pflag.DurationVar(&o.timeout, "timeout", time.Hour, "longest time on one control plane")
	pflag.StringVar(&o.binary, "binary", "bin/gitops-ops", "the program to measure")
	pflag.StringVar(&o.kustomize, "kustomize", "kustomize", "the real kustomize")
	pflag.StringArrayVar(&o.controllerFlags, "controller-flag", nil, "one more flag for the controller")
	pflag.StringVar(&o.out, "out", "bin/bench", "folder of performance.json, which is updated, and of the table and chart made from it")
	pflag.StringVar(&o.profiles, "profiles", "", "folder for each case's CPU and heap profile, if the controller's metrics address serves /debug/pprof")
	pflag.BoolVar(&o.listRequests, "requests", false, "list each case's requests by verb and resource")
	pflag.Parse()
	if pflag.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q", pflag.Arg(0))
	}
	if slices.Min(slices.Concat(o.syncs, o.apps, []int{o.links, o.repeats})) < 1 {
		return o, errors.New("--apps, --syncs, --links and --repeats must be positive")
	}
	o.binary, err = filepath.Abs(o.binary)
	return o, errors.Join(err, checkNames("--cases", o.cases, allCases()), checkNames("--subjects", o.subjects, subjects))
}

func checkNames(flag string, given, known []string) error {
	for _, name := range given {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s: %q is not one of %s", flag, name, strings.Join(known, ", "))
		}
	}
	return nil
}

func (o options) wants(name string) bool { return slices.Contains(o.cases, name) }

// run carries on after a scenario fails, since the others may have taken an hour to reach.
func run(ctx context.Context, chosen options) error {
	var failures []error
	for _, s := range scenarios {
		if !slices.Contains(chosen.subjects, s.subject) || !slices.ContainsFunc(s.cases, chosen.wants) {
			continue
		}
		for _, size := range s.sizes(chosen) {
			if err := runTrial(ctx, chosen, s, size); err != nil {
				failures = append(failures, fmt.Errorf("%s, %s, size %d: %w", s.cases[0], s.subject, size, err))
			}
			if ctx.Err() != nil {
				return errors.New("interrupted")
			}
		}
	}
	return errors.Join(append(failures, publish(chosen.out))...)
}
