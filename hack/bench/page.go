//go:build bench

package main

import (
	"bufio"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/proto"

	"github.com/gitops-ops/gitops-ops/internal/testing/testbrowser"
	"github.com/gitops-ops/gitops-ops/internal/testing/testfleet"
)

func measurePageOfOneSync(t *trial) error {
	f, err := startFleet(t, testfleet.Fleet.Files)
	if err != nil {
		return err
	}
	f.addSync("fleet", ".")
	return f.recordPage(pageOpen, pageChange)
}

func measurePageOfManySyncs(t *trial) error {
	f, err := startFleet(t, folderPerApp, testfleet.Fleet{Apps: t.size}.Namespaces()...)
	if err != nil {
		return err
	}
	for app := range t.size {
		f.addSync(testfleet.Name(app), testfleet.Name(app))
	}
	return f.recordPage(manyPageOpen, manyPageChange)
}

func (f *fleetRig) recordPage(openCase, changeCase string) error {
	if _, err := f.syncFleet(); err != nil {
		return err
	}
	server := exec.CommandContext(f.ctx, f.binary, "ui", "--kubeconfig", f.cluster.Kubeconfig)
	stdout, err := server.StdoutPipe()
	if err := errors.Join(err, server.Start()); err != nil {
		return err
	}
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	address, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		return err
	}
	browser, err := testbrowser.Start()
	if err != nil {
		return err
	}
	defer browser.Stop()
	tab, err := browser.Context(f.ctx).Page(proto.TargetCreateTarget{})
	if err != nil {
		return err
	}
	address = strings.TrimSpace(address)
	if err := f.trial.record(openCase, f.repeats, func() (measurement, error) { return f.openSlowestView(tab, address) }); err != nil {
		return err
	}
	if err := openView(tab, address, "#syncs"); err != nil {
		return err
	}
	isSuspended := false
	return f.trial.record(changeCase, f.repeats, func() (measurement, error) {
		isSuspended = !isSuspended
		return f.showChange(tab, isSuspended)
	})
}

func (f *fleetRig) openSlowestView(tab *rod.Page, address string) (slowest measurement, err error) {
	sync := "syncs/" + f.syncs[0].Namespace + "/" + f.syncs[0].Name
	views := [][2]string{{"", "#syncs"}, {"?q=busybox", "#matches"}, {sync, "#plan"}, {sync + "/objects", "#objects"}}
	for _, view := range views {
		m, err := timed(func() error { return openView(tab, address+view[0], view[1]) })
		if err != nil {
			return m, err
		}
		if m.Seconds > slowest.Seconds {
			slowest = m
		}
	}
	return slowest, nil
}

// openView returns once the view has its content, is live, and has been painted.
func openView(tab *rod.Page, address, content string) error {
	if err := tab.Navigate(address); err != nil {
		return err
	}
	return awaitPainted(tab, fmt.Sprintf(`document.querySelector(%q) && document.querySelector("#connection.ready")`, content))
}

func awaitPainted(tab *rod.Page, condition string) error {
	_, err := tab.Eval(`() => new Promise((done) => {
		const check = () => requestAnimationFrame(` + condition + ` ? done : check);
		check();
	})`)
	return err
}

// showChange times the way from a write to a Sync to the page that shows it. Each time a pause comes first, in which
// the controller finishes with the change before.
func (f *fleetRig) showChange(tab *rod.Page, suspend bool) (measurement, error) {
	if err := f.pause(5 * time.Second); err != nil {
		return measurement{}, err
	}
	return timed(func() error {
		if err := f.patch(f.syncs[0], fmt.Sprintf(`{"spec":{"suspend":%t}}`, suspend)); err != nil {
			return err
		}
		return awaitPainted(tab, fmt.Sprintf(`Boolean(document.querySelector("#syncs .paused")) === %t`, suspend))
	})
}
