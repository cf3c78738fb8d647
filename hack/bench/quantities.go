//go:build bench

package main

import (
	"fmt"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/gitops-ops/gitops-ops/internal/testing/testfleet"
)

// quantity is one figure of a measurement.
type quantity struct {
	of     func(measurement) float64
	format func(float64) string
}

var (
	duration          = quantity{func(m measurement) float64 { return m.Seconds }, formatSeconds}
	durationPerLink   = quantity{func(m measurement) float64 { return m.SecondsPerLink }, func(v float64) string { return formatSeconds(v) + " per link" }}
	requestCount      = quantity{func(m measurement) float64 { return float64(m.Requests) }, counted("request")}
	requestsPerObject = quantity{func(m measurement) float64 { return float64(m.Requests) / float64(objectsIn(m.Size)) }, formatAs("%.2f requests per object")}
	managedWriteCount = quantity{func(m measurement) float64 { return float64(m.ManagedWrites) }, counted("write")}
	summedRSS         = quantity{func(m measurement) float64 { return m.RSSMiB }, formatAs("%.0f MiB RSS")}
	summedPSS         = quantity{func(m measurement) float64 { return m.PSSMiB }, formatAs("%.0f MiB PSS")}
	goroutinesPerSync = quantity{func(m measurement) float64 { return float64(m.AddedGoroutines) / float64(m.Size) }, formatAs("%.1f goroutines per Sync")}
	requestsPerSync   = quantity{func(m measurement) float64 { return float64(m.Requests) / float64(m.Size) }, formatAs("%.1f requests per Sync")}
	watchCount        = quantity{func(m measurement) float64 { return float64(m.AddedWatches) }, formatAs("%.0f watches")}
)

// english groups thousands.
var english = message.NewPrinter(language.English)

func objectsIn(apps int) int { return testfleet.Fleet{Apps: apps}.Objects() }

func formatAs(format string) func(float64) string {
	return func(value float64) string { return english.Sprintf(format, value) }
}

func counted(noun string) func(float64) string {
	return func(value float64) string {
		if value == 1 {
			return "1 " + noun
		}
		return english.Sprintf("%.0f %ss", value, noun)
	}
}

func formatSeconds(seconds float64) string {
	switch {
	case seconds < 1:
		return fmt.Sprintf("%.0f ms", seconds*1000)
	case seconds < 10:
		return fmt.Sprintf("%.2f s", seconds)
	default:
		return fmt.Sprintf("%.1f s", seconds)
	}
}
