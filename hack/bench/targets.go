//go:build bench

package main

// The sizes that the targets speak of: 1,010 and 10,100 objects.
const (
	smallApps = 250
	largeApps = 2500
)

// The numbers of Syncs that the targets speak of.
const (
	fewerSyncs = 250
	moreSyncs  = 1000
)

// target is a row of the table, at each size that was measured. Without a limit or a factor, the figure is only reported.
type target struct {
	name     string
	text     string
	quantity quantity
	// reference is what the figure stands beside. An empty case or size means the row's own.
	reference key
	// factor times the reference is the most allowed.
	factor float64
	limit  *float64
	// onlyAt restricts the row to one size, and judgedAt only its verdict.
	onlyAt, judgedAt int
}

var targets = []target{
	{name: firstSync, text: "within 1.25 × the floor", quantity: duration, reference: key{Subject: floor}, factor: 1.25},
	{name: firstSync, quantity: duration, reference: key{Subject: baseline}},
	{name: firstSync, text: "at most 1.3 requests per object", quantity: requestsPerObject, reference: key{Subject: baseline}, limit: new(1.3)},
	{name: oneChange, text: "20 × faster than the baseline", quantity: duration, reference: key{Subject: baseline}, factor: 1.0 / 20},
	{name: oneChange, text: "at most 20 requests", quantity: requestCount, reference: key{Subject: baseline}, limit: new(20.0)},
	{name: oneChange, text: "within 3 × ours at 1,010", quantity: duration, reference: key{Subject: ours, Size: smallApps}, factor: 3, onlyAt: largeApps},
	{name: firstSyncOf(split), quantity: duration, reference: key{Subject: baseline}},
	{name: split, text: "10 × faster than the baseline", quantity: duration, reference: key{Subject: baseline}, factor: 1.0 / 10},
	{name: split, quantity: requestCount, reference: key{Subject: baseline}},
	{name: idle, text: "no request", quantity: requestCount, limit: new(0.0)},
	{name: requestedPass, text: "at most 3 requests", quantity: requestCount, limit: new(3.0)},
	{name: restart, text: "no write to a managed object", quantity: managedWriteCount, limit: new(0.0)},
	{name: drift, text: "repaired within 1 s", quantity: duration, limit: new(1.0)},
	{name: afterChain, text: "under 100 ms per link", quantity: durationPerLink, limit: new(0.1)},
	{name: dependsOnChain, text: "under 100 ms per link", quantity: durationPerLink, limit: new(0.1)},
	{name: coldRender, text: "20 × faster than `kustomize build`", quantity: duration, reference: key{Subject: kustomize}, factor: 1.0 / 20, judgedAt: largeApps},
	{name: coldRender, text: "within 15 × ours at 1,010", quantity: duration, reference: key{Subject: ours, Size: smallApps}, factor: 15, onlyAt: largeApps},
	{name: coldDiff, text: "20 × faster than `kustomize build`", quantity: duration, reference: key{Case: coldRender, Subject: kustomize}, factor: 1.0 / 20, judgedAt: largeApps},
	{name: coldDiff, text: "within 15 × ours at 1,010", quantity: duration, reference: key{Subject: ours, Size: smallApps}, factor: 15, onlyAt: largeApps},
	{name: rulesRender, text: "within 2 × ours without them", quantity: duration, reference: key{Case: coldRender, Subject: ours}, factor: 2},
	{name: helperRules, text: "within 2 × ours without them", quantity: duration, reference: key{Case: coldRender, Subject: ours}, factor: 2},
	{name: libraryRender, text: "within 2 × ours without them", quantity: duration, reference: key{Case: coldRender, Subject: ours}, factor: 2},
	{name: pageOpen, text: "usable within 1 s", quantity: duration, limit: new(1.0)},
	{name: pageChange, text: "shown within 1 s", quantity: duration, limit: new(1.0)},
	{name: manyPageOpen, text: "usable within 1 s", quantity: duration, limit: new(1.0)},
	{name: manyPageChange, text: "shown within 1 s", quantity: duration, limit: new(1.0)},
	{name: libraryChange, quantity: duration, reference: key{Case: oneChange, Subject: ours}},
	{name: rulesChange, quantity: duration, reference: key{Case: oneChange, Subject: ours}},
	{name: rootRender, text: "within 15 × ours at 1,010", quantity: duration, reference: key{Subject: ours, Size: smallApps}, factor: 15, judgedAt: largeApps},
	{name: rootChange, text: "within 2 × ours with a plain root", quantity: duration, reference: key{Case: oneChange, Subject: ours}, factor: 2},
	{name: peakMemory, text: "at most 200 MiB", quantity: summedPSS, limit: new(200.0), onlyAt: smallApps},
	{name: peakMemory, text: "at most 400 MiB", quantity: summedPSS, limit: new(400.0), onlyAt: largeApps},
	{name: peakMemory, quantity: summedRSS},
	{name: firstSyncOf(manySyncs), text: "within 2 × the floor", quantity: duration, reference: key{Subject: floor}, factor: 2},
	{name: firstSyncOf(manySyncs), text: "at most 15 requests per Sync", quantity: requestsPerSync, limit: new(15.0)},
	{name: firstSyncOf(manySyncs), quantity: goroutinesPerSync},
	{name: firstSyncOf(manySyncs), quantity: watchCount},
	{name: manySyncs, text: "within 2 × ours with one Sync", quantity: duration, reference: key{oneChange, ours, smallApps}, factor: 2},
	{name: manySyncs, quantity: requestCount},
	{name: manyMemory, text: "at most 200 MiB", quantity: summedPSS, limit: new(200.0), onlyAt: fewerSyncs},
	{name: manyMemory, text: "at most 400 MiB", quantity: summedPSS, limit: new(400.0), onlyAt: moreSyncs},
	{name: manyPrunes, text: "within 2 × a commit that edits them", quantity: duration, reference: key{Case: manyEdits, Subject: ours}, factor: 2},
	{name: manyPrunes, text: "within 2 × a commit that edits them", quantity: summedPSS, reference: key{Case: manyEdits, Subject: ours}, factor: 2},
	{name: fetchMemory, quantity: summedPSS},
	{name: firstSyncOf(valuesChange), quantity: duration, reference: key{firstSync, ours, smallApps}},
	{name: valuesChange, text: "within 2 × ours with plain objects", quantity: duration, reference: key{oneChange, ours, smallApps}, factor: 2},
}

var fleetTitles = map[string]string{
	firstSync:          "First sync",
	oneChange:          "One change",
	firstSyncOf(split): "First sync, a Sync per namespace",
	split:              "One change, a Sync per namespace",
	idle:               "Idle",
	requestedPass:      "Requested pass",
	restart:            "Restart",
	drift:              "Drift",
	coldRender:         "Cold render",
	coldDiff:           "Cold diff",
	rulesRender:        "Cold render, five rules",
	helperRules:        "Cold render, five rules with a helper",
	libraryRender:      "Cold render, the library's rules",
	pageOpen:           "The page opens",
	pageChange:         "The page shows a change",
	libraryChange:      "One change, the library's rules",
	rulesChange:        "One change, five rules",
	peakMemory:         "Peak memory",
	rootRender:         "Cold render, a root with transformers",
	rootChange:         "One change, a root with transformers",
}

var otherTitles = map[string]string{
	afterChain:                "Chain of %d `after` edges",
	dependsOnChain:            "Chain of %d `dependsOn` edges",
	firstSyncOf(manySyncs):    "First sync, %d Syncs",
	manySyncs:                 "One change, %d Syncs",
	manyMemory:                "Peak memory, %d Syncs",
	fetchMemory:               "Peak memory, %d fetches of a history with a 120 MiB file",
	firstSyncOf(valuesChange): "First sync, %d HelmReleases",
	valuesChange:              "One change of values, %d HelmReleases",
	manyEdits:                 "25 of %d Syncs edit an object",
	manyPrunes:                "25 of %d Syncs prune an object",
	manyPageOpen:              "The page opens, %d Syncs",
	manyPageChange:            "The page shows a change, %d Syncs",
}

func (k key) title() string {
	if title, found := fleetTitles[k.Case]; found {
		return english.Sprintf("%s, %d objects", title, objectsIn(k.Size))
	}
	return english.Sprintf(otherTitles[k.Case], k.Size)
}
