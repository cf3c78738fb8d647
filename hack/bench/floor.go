//go:build bench

package main

import (
	"maps"
	"slices"
	"strings"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-ops/gitops-ops/internal/testing/testfleet"
)

const parallelApplies = 16

func floorOf(name string) func(*trial) error {
	return func(t *trial) error { return measureFloor(t, name) }
}

// measureFloor times what no reconciler can avoid: one apply of each object, and the Deployment controller's answer.
func measureFloor(t *trial, name string) error {
	files := testfleet.Fleet{Apps: t.size, Plain: true}.Files()
	var namespaces, contents []*unstructured.Unstructured
	for _, path := range slices.Sorted(maps.Keys(files)) {
		objects, err := ssautils.ReadObjects(strings.NewReader(files[path]))
		if err != nil {
			return err
		}
		if ssautils.IsNamespace(objects[0]) {
			namespaces = append(namespaces, objects...)
		} else {
			contents = append(contents, objects...)
		}
	}
	p, err := startPlane(t)
	if err != nil {
		return err
	}
	applier, err := client.New(p.config, client.Options{})
	if err != nil {
		return err
	}
	deployments, err := observe(p, &appsv1.Deployment{}, &appsv1.DeploymentList{}, "")
	if err != nil {
		return err
	}
	apply := func(object *unstructured.Unstructured) error {
		return applier.Apply(t.ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(floor), client.ForceOwnership)
	}
	applyAndWait := func() error {
		for _, stage := range [][]*unstructured.Unstructured{namespaces, contents} {
			if err := inParallel(parallelApplies, stage, apply); err != nil {
				return err
			}
		}
		return deployments.await(t.ctx, t.size, func(d *appsv1.Deployment) (bool, error) { return d.Status.ObservedGeneration == d.Generation, nil })
	}
	return t.record(name, 1, func() (measurement, error) { return p.cost(applyAndWait) })
}

func inParallel[T any](limit int, items []T, work func(T) error) error {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error { return work(item) })
	}
	return group.Wait()
}
