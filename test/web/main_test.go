// Package web_test uses the page in a real Chromium, against a real API server and the real controller.
// Pods are simulated, and a loopback server stands in for the OIDC provider.
package web_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"github.com/gitops-ops/gitops-ops/internal/testing/testbrowser"
	"github.com/gitops-ops/gitops-ops/internal/testing/testcluster"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

var (
	cluster     *testcluster.Cluster
	screenshots = flag.String("screenshots", "", "a folder for a picture of each view")
)

func TestMain(m *testing.M) {
	os.Exit(testsync.Main(m, testcluster.Options{SimulatePods: true}, &cluster))
}

type files = testsync.Files

type lab struct{ *testsync.Harness }

var installCRD sync.Once

func newLab(t *testing.T) lab {
	t.Parallel()
	l := lab{testsync.New(t, cluster)}
	l.Kubectl("create", "namespace", "$NS-sync")
	installCRD.Do(func() { l.Run(0, "install", "--crds-only") })
	return l
}

func (l lab) startController() *testsync.Process {
	return l.Start("controller", "--watch-label-selector=shard=$NS", "--metrics-addr=0", "--health-addr=0", "--receiver-addr=0")
}

// addSync adds a Sync of the folder that has its name. The fields are members of a flow map.
func (l lab) addSync(name string, fields ...string) {
	fields = append(fields, fmt.Sprintf("git: {url: %q}, interval: 300ms", l.Git.URL()))
	if !strings.Contains(strings.Join(fields, ""), "path:") {
		fields = append(fields, "path: "+name)
	}
	l.Apply(fmt.Sprintf(`{apiVersion: gitops-ops.dev/v1alpha1, kind: Sync, metadata: {name: %s, labels: {shard: $NS}}, spec: {%s}}`,
		name, strings.Join(fields, ", ")), "-n", "$NS-sync")
}

// startPage returns the process of `ui`, and the address that it prints.
func (l lab) startPage(flags ...string) (process *testsync.Process, address string) {
	process = l.Start(append([]string{"ui"}, flags...)...)
	l.Eventually(func() string {
		if !strings.HasSuffix(process.Stdout(), "\n") {
			return "it has printed no address: " + process.Output()
		}
		return ""
	})
	return process, strings.TrimSuffix(strings.TrimSpace(process.Stdout()), "/")
}

// as returns the lab with another user's kubeconfig.
func (l lab) as(user string, groups ...string) lab {
	other := lab{l.For(l.Name)}
	var err error
	other.Kubeconfig, _, err = cluster.User(l.Expand(user), groups...)
	l.Must(err)
	return other
}

// tab is a browser's tab on the page.
type tab struct {
	lab
	page    *rod.Page
	address string
}

func (l lab) openTab(address string) tab {
	browser, err := testbrowser.Start()
	l.Must(err)
	l.T.Cleanup(browser.Stop)
	page, err := browser.Page(proto.TargetCreateTarget{})
	l.Must(err)
	opened := tab{l, page, address}
	opened.resize(1200, 760)
	return opened
}

func (b tab) resize(width, height int) {
	b.Must(b.page.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: width, Height: height, DeviceScaleFactor: 1}))
}

// visit takes a path below the page's address. One with no slash first is below the namespace's syncs.
func (b tab) visit(path string) tab {
	b.T.Helper()
	if !strings.HasPrefix(path, "/") {
		path = "/syncs/$NS-sync/" + path
	}
	b.Must(b.page.Navigate(b.address + b.Expand(path)))
	b.Must(b.page.WaitLoad())
	return b
}

// eval returns "" while the tab is between two documents.
func (b tab) eval(function string, args ...any) string {
	result, err := b.page.Eval(function, args...)
	if err != nil {
		return ""
	}
	return result.Value.Str()
}

func (b tab) text(selector string) string {
	const visibleText = `(s) => [...document.querySelectorAll(s)].filter((e) => e.checkVisibility()).map((e) => e.textContent).join(" ")`
	return strings.Join(strings.Fields(b.eval(visibleText, selector)), " ")
}

// shows waits, with no reload, until the visible elements that match have each text.
func (b tab) shows(selector string, texts ...string) tab {
	b.T.Helper()
	b.Eventually(func() string {
		shown := b.text(selector)
		for _, text := range texts {
			if !strings.Contains(shown, b.Expand(text)) {
				return fmt.Sprintf("%s lacks %q; the page has: %s", selector, text, b.text("body"))
			}
		}
		return ""
	})
	return b
}

func (b tab) lacks(texts ...string) tab {
	b.T.Helper()
	html := b.eval(`() => document.documentElement.outerHTML`)
	for _, text := range texts {
		if strings.Contains(html, b.Expand(text)) || html == "" {
			b.T.Errorf("the page has %q: %s", text, b.text("body"))
		}
	}
	return b
}

// click waits for a link or a button with this text.
func (b tab) click(text string) tab {
	b.T.Helper()
	b.shows("a, button", text)
	element, err := b.page.ElementR("a, button", regexp.QuoteMeta(b.Expand(text)))
	b.Must(err)
	b.Must(element.Click(proto.InputMouseButtonLeft, 1))
	return b
}

// giveReason types into the form, and sends it by the keyboard.
func (b tab) giveReason(reason string) tab {
	b.T.Helper()
	b.shows("label", "Reason")
	field, err := b.page.Element("input[name=reason]")
	b.Must(err)
	b.Must(field.Input(reason))
	b.Must(field.Type(input.Enter))
	return b
}

// picture checks that the view fits a phone, and saves pictures of it if that is asked for.
func (b tab) picture(name string) tab {
	b.T.Helper()
	save := func(suffix, scheme string) {
		if *screenshots == "" {
			return
		}
		features := []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		b.Must(proto.EmulationSetEmulatedMedia{Features: features}.Call(b.page))
		data, err := b.page.Screenshot(false, nil)
		b.Must(err)
		b.Must(os.WriteFile(filepath.Join(*screenshots, name+suffix+".png"), data, 0o600))
	}
	save("", "light")
	save("-dark", "dark")
	b.resize(375, 760)
	if width := b.eval(`() => String(document.documentElement.scrollWidth > innerWidth)`); width != "false" {
		b.T.Errorf("the view %s is wider than a phone", name)
	}
	save("-phone", "dark")
	b.resize(1200, 760)
	return b
}

func configMap(name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: $NS}\ndata: {key: %q}\n", name, value)
}

// workload takes further fields of its pod's spec.
func workload(kind, name, tag string, replicas int, fields string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %[2]s, namespace: $NS}, spec: {replicas: %[4]d,
  selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: main, image: "example.com/%[2]s:%[3]s"}], %[5]s}}}}
`, kind, name, tag, replicas, fields)
}
