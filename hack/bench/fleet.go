//go:build bench

package main

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-ops/gitops-ops/internal/testing/testfleet"
)

const (
	idlePeriod   = 10 * time.Second
	idleInterval = time.Second
)

// fleetRig is a rig whose repository holds the fleet.
type fleetRig struct {
	*rig
	fleet  testfleet.Fleet
	layout func(testfleet.Fleet) map[string]string
	// changes counts the commits so far, so that each touches another app.
	changes int
}

func startFleet(t *trial, layout func(testfleet.Fleet) map[string]string, namespaces ...string) (*fleetRig, error) {
	r, err := startRig(t, namespaces...)
	return &fleetRig{rig: r, fleet: testfleet.Fleet{Apps: t.size}, layout: layout}, err
}

func (f *fleetRig) syncFleet() (measurement, error) { return f.firstSync(f.layout(f.fleet)) }

func (f *fleetRig) nextChangedApp() int { return (f.size/2 + f.changes) % f.size }

func (f *fleetRig) changeOne() (measurement, error) {
	f.fleet = f.fleet.Changed(f.nextChangedApp())
	f.changes++
	return f.change(f.layout(f.fleet))
}

func (f *fleetRig) recordSyncAndChanges(name string) error {
	if err := f.record(firstSyncOf(name), 1, f.syncFleet); err != nil {
		return err
	}
	return f.record(name, f.repeats, f.changeOne)
}

func measureFleet(t *trial) error {
	f, err := startFleet(t, testfleet.Fleet.Files)
	if err != nil {
		return err
	}
	f.addSync("fleet", ".")
	steps := []struct {
		name    string
		times   int
		measure func() (measurement, error)
	}{
		{firstSync, 1, f.syncFleet},
		{oneChange, t.repeats, f.changeOne},
		{requestedPass, t.repeats, func() (measurement, error) { return f.cost(f.requestPass) }},
		{drift, t.repeats, f.drift},
		{idle, 1, f.idle},
	}
	for _, step := range steps {
		if step.name != firstSync && !t.wants(step.name) {
			continue
		}
		if err := f.record(step.name, step.times, step.measure); err != nil {
			return err
		}
	}
	if !t.wants(restart) {
		return nil
	}
	return t.record(restart, 1, f.restart) // no profile can span two processes
}

func measureSplit(t *trial) error {
	f, err := startFleet(t, testfleet.Fleet.Files)
	if err != nil {
		return err
	}
	for _, namespace := range f.fleet.Namespaces() {
		f.addSync(namespace, namespace)
	}
	return f.recordSyncAndChanges(split)
}

func measureChangeUnderRules(t *trial) error { return measureChange(t, withRules, rulesChange) }

func measureChangeUnderLibrary(t *trial) error { return measureChange(t, withLibrary, libraryChange) }

func measureChangeUnderRoot(t *trial) error { return measureChange(t, withBusyRoot, rootChange) }

func measureChange(t *trial, layout func(testfleet.Fleet) map[string]string, name string) error {
	f, err := startFleet(t, layout)
	if err != nil {
		return err
	}
	f.addSync("fleet", ".")
	return f.recordSyncAndChanges(name)
}

// idle shortens the interval, so that the period holds several looks at git.
func (f *fleetRig) idle() (measurement, error) {
	if err := f.patch(f.syncs[0], fmt.Sprintf(`{"spec":{"interval":%q}}`, idleInterval)); err != nil {
		return measurement{}, err
	}
	if _, err := f.cost(f.requestPass); err != nil {
		return measurement{}, err
	}
	return f.cost(func() error { return f.pause(idlePeriod) })
}

// restart asks for a pass, since the old process left the status Ready.
func (f *fleetRig) restart() (measurement, error) {
	if err := f.controller.stop(); err != nil {
		return measurement{}, err
	}
	return f.cost(func() (err error) {
		f.controller, err = startController(f.plane)
		if err != nil {
			return err
		}
		return f.requestPass()
	})
}

func (f *fleetRig) drift() (measurement, error) {
	var original corev1.ConfigMap
	if err := f.admin.Get(f.ctx, client.ObjectKey{Namespace: f.fleet.Namespace(0), Name: testfleet.Name(0)}, &original); err != nil {
		return measurement{}, err
	}
	configMaps, err := observe(f.plane, &corev1.ConfigMap{}, &corev1.ConfigMapList{}, original.Namespace)
	if err != nil {
		return measurement{}, err
	}
	return f.cost(func() error {
		if err := f.patch(original.DeepCopy(), `{"data":{"release":"drifted"}}`); err != nil {
			return err
		}
		return configMaps.await(f.controller.alive, 1, func(live *corev1.ConfigMap) (bool, error) {
			return live.Name == original.Name && live.ResourceVersion != original.ResourceVersion && live.Data["release"] == original.Data["release"], nil
		})
	})
}
