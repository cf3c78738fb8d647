// Package testbrowser starts the machine's own Chromium, headless, with nothing but loopback in its reach.
package testbrowser

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
)

// Browser is a running Chromium with a profile of its own.
type Browser struct {
	*rod.Browser
	process *launcher.Launcher
}

// Start runs the program that $CHROMIUM names, or else chromium from the PATH. It never downloads one.
func Start() (*Browser, error) {
	program, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		return nil, fmt.Errorf("install Chromium, or name it in $CHROMIUM: %w", err)
	}
	process := launcher.New().Bin(program).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update").Set("no-proxy-server").
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	address, err := process.Launch()
	if err != nil {
		return nil, fmt.Errorf("starting Chromium: %w", err)
	}
	b := &Browser{Browser: rod.New().ControlURL(address).NoDefaultDevice(), process: process}
	if err := b.Connect(); err != nil {
		b.Stop()
		return nil, errors.Join(errors.New("connecting to Chromium"), err)
	}
	return b, nil
}

// Stop ends the browser, and removes its profile.
func (b *Browser) Stop() {
	b.process.Kill()
	b.process.Cleanup()
}
