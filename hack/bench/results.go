//go:build bench

package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"github.com/gitops-ops/gitops-ops/internal/testing/testcluster"
)

const (
	resultsFile = "performance.json"
	tableFile   = "performance-table.md"
	chartFile   = "performance.svg"
)

// key says which earlier measurement a new one replaces.
type key struct {
	Case    string `json:"case"`
	Subject string `json:"subject"`
	// Size counts apps, or a chain's links.
	Size int `json:"size"`
}

type measurement struct {
	key
	Seconds         float64   `json:"seconds,omitempty"`
	SecondsPerLink  float64   `json:"secondsPerLink,omitempty"`
	Requests        int       `json:"requests,omitempty"`
	ManagedWrites   int       `json:"managedWrites,omitempty"`
	RSSMiB          float64   `json:"rssMiB,omitempty"`
	PSSMiB          float64   `json:"pssMiB,omitempty"`
	AddedGoroutines int       `json:"addedGoroutines,omitempty"`
	AddedWatches    int       `json:"addedWatches,omitempty"`
	Runs            int       `json:"runs"`
	Taken           time.Time `json:"taken"`
	Machine         string    `json:"machine"`

	requests []testcluster.Request
}

func (m measurement) String() string {
	line := fmt.Sprintf("%-24s %-9s %5d", m.Case, m.Subject, m.Size)
	for _, q := range []quantity{duration, durationPerLink, requestCount, summedRSS, summedPSS, goroutinesPerSync, watchCount} {
		if value := q.of(m); value != 0 {
			line += "   " + q.format(value)
		}
	}
	return line
}

type results []measurement

func load(dir string) (all results, err error) {
	path := filepath.Join(dir, resultsFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(content, &all)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return all, nil
}

// store saves each measurement as it is made, so that an interrupted run keeps what it has.
func store(dir string, m measurement) error {
	all, err := load(dir)
	if err != nil {
		return err
	}
	all = append(slices.DeleteFunc(all, func(old measurement) bool { return old.key == m.key }), m)
	slices.SortFunc(all, func(a, b measurement) int {
		return cmp.Or(cmp.Compare(a.Case, b.Case), cmp.Compare(a.Size, b.Size), cmp.Compare(a.Subject, b.Subject))
	})
	content, err := json.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	return writeTree(dir, map[string]string{resultsFile: string(content) + "\n"})
}

func (all results) find(wanted key) (measurement, bool) {
	if index := slices.IndexFunc(all, func(m measurement) bool { return m.key == wanted }); index >= 0 {
		return all[index], true
	}
	return measurement{}, false
}

// oursIn returns our measurements of a case, the smallest size first.
func (all results) oursIn(name string) results {
	return slices.DeleteFunc(slices.Clone(all), func(m measurement) bool { return m.Case != name || m.Subject != ours })
}

func publish(dir string) error {
	all, err := load(dir)
	if err != nil {
		return err
	}
	fmt.Println("The table is in", filepath.Join(dir, tableFile))
	return writeTree(dir, map[string]string{tableFile: table(all), chartFile: chart(all)})
}

func describeMachine() string {
	text := fmt.Sprintf("%s/%s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if processors, err := proc.CPUInfo(); err == nil && len(processors) > 0 {
			text += " of " + processors[0].ModelName
		}
	}
	return text + ", " + runtime.Version()
}
