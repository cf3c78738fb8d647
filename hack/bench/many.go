//go:build bench

package main

import (
	"errors"
	"fmt"

	"github.com/gitops-ops/gitops-ops/internal/testing/testfleet"
)

func folderPerApp(fleet testfleet.Fleet) map[string]string {
	files := map[string]string{}
	for app := range fleet.Apps {
		files[testfleet.Name(app)+"/app.yaml"] = fleet.Manifests(app)
	}
	return files
}

func measureManySyncs(t *trial) error {
	f, err := startFleet(t, folderPerApp, testfleet.Fleet{Apps: t.size}.Namespaces()...)
	if err != nil {
		return err
	}
	for app := range t.size {
		f.addSync(testfleet.Name(app), testfleet.Name(app))
	}
	if err := f.record(firstSyncOf(manySyncs), 1, f.syncAndCountGrowth); err != nil {
		return err
	}
	return f.record(manySyncs, t.repeats, f.changeOneOfMany)
}

// changeOneOfMany ends its time when the changed app's Sync is Ready. It counts the requests until all are.
func (f *fleetRig) changeOneOfMany() (measurement, error) {
	f.timedSync = testfleet.Name(f.nextChangedApp())
	defer func() { f.timedSync = "" }()
	return f.changeOne()
}

// pruningSyncs is how many of the Syncs edit a ConfigMap in one commit, and drop it in the next.
const pruningSyncs = 25

func measureManyPrunes(t *trial) error {
	f, err := startFleet(t, folderPerApp, testfleet.Fleet{Apps: t.size}.Namespaces()...)
	if err != nil {
		return err
	}
	for app := range t.size {
		f.addSync(testfleet.Name(app), testfleet.Name(app))
	}
	sync := func() (measurement, error) { return f.firstSync(f.withExtraConfigMaps("first")) }
	if err := f.record(manyMemory, 1, func() (measurement, error) { return f.withPeakMemory(sync) }); err != nil {
		return err
	}
	record := func(name string, files map[string]string) error {
		change := func() (measurement, error) { return f.change(files) }
		return f.record(name, 1, func() (measurement, error) { return f.withPeakMemory(change) })
	}
	if err := record(manyEdits, f.withExtraConfigMaps("second")); err != nil {
		return err
	}
	return record(manyPrunes, folderPerApp(f.fleet))
}

func (f *fleetRig) withExtraConfigMaps(value string) map[string]string {
	const manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s-extra, namespace: %s}, data: {key: %s}}\n"
	files := folderPerApp(f.fleet)
	for app := range min(pruningSyncs, f.size) {
		name := testfleet.Name(app)
		files[name+"/extra.yaml"] = fmt.Sprintf(manifest, name, f.fleet.Namespace(app), value)
	}
	return files
}

func (f *fleetRig) syncAndCountGrowth() (measurement, error) {
	goroutinesBefore, watchesBefore, err := f.holdings()
	if err != nil {
		return measurement{}, err
	}
	m, err := f.syncFleet()
	if err != nil {
		return m, err
	}
	goroutines, watches, err := f.holdings()
	m.AddedGoroutines, m.AddedWatches = goroutines-goroutinesBefore, watches-watchesBefore
	return m, err
}

func (r *rig) holdings() (goroutines, watches int, err error) {
	goroutines, controllerErr := r.controller.goroutines()
	watches, serverErr := r.openWatches()
	return goroutines, watches, errors.Join(controllerErr, serverErr)
}
