//go:build bench

package main

import "slices"

// The subjects.
const (
	ours      = "ours"
	floor     = "floor"
	baseline  = "baseline"
	kustomize = "kustomize"
)

// The cases.
const (
	firstSync      = "first-sync"
	oneChange      = "change"
	idle           = "idle"
	requestedPass  = "pass"
	drift          = "drift"
	restart        = "restart"
	peakMemory     = "memory"
	split          = "split"
	afterChain     = "after"
	dependsOnChain = "depends-on"
	coldRender     = "render"
	coldDiff       = "diff"
	rulesRender    = "rules"
	helperRules    = "helper-rules"
	pageOpen       = "page"
	pageChange     = "page-change"
	manyPageOpen   = "many-page"
	manyPageChange = "many-page-change"
	libraryRender  = "library"
	libraryChange  = "library-change"
	rulesChange    = "rules-change"
	manySyncs      = "many"
	manyEdits      = "many-edit"
	manyPrunes     = "many-prune"
	manyMemory     = "many-memory"
	rootRender     = "root-render"
	rootChange     = "root-change"
	fetchMemory    = "fetch-memory"
	valuesChange   = "values"
)

// firstSyncOf names the first sync that precedes a case's changes.
func firstSyncOf(name string) string {
	if name == oneChange {
		return firstSync
	}
	return name + "-" + firstSync
}

// scenario measures one subject in the cases that can share a control plane.
type scenario struct {
	subject string
	cases   []string
	sizes   func(options) []int
	run     func(*trial) error
}

func byApps(o options) []int   { return o.apps }
func byLinks(o options) []int  { return []int{o.links} }
func bySyncs(o options) []int  { return o.syncs }
func byTenants(options) []int  { return []int{fetchingTenants} }
func byReleases(options) []int { return []int{releaseCount} }

var scenarios = []scenario{
	{ours, []string{firstSync, oneChange, idle, requestedPass, drift, restart}, byApps, measureFleet},
	{floor, []string{firstSync}, byApps, floorOf(firstSync)},
	{ours, []string{peakMemory}, byApps, measureMemory},
	{ours, []string{split}, byApps, measureSplit},
	{ours, []string{afterChain}, byLinks, measureAfterChain},
	{ours, []string{dependsOnChain}, byLinks, measureDependsOnChain},
	{ours, []string{coldRender, coldDiff, rulesRender, helperRules, libraryRender, rootRender}, byApps, measureCommands},
	{ours, []string{rulesChange}, byApps, measureChangeUnderRules},
	{ours, []string{libraryChange}, byApps, measureChangeUnderLibrary},
	{ours, []string{manySyncs}, bySyncs, measureManySyncs},
	{floor, []string{manySyncs}, bySyncs, floorOf(firstSyncOf(manySyncs))},
	{ours, []string{manyMemory, manyEdits, manyPrunes}, bySyncs, measureManyPrunes},
	{ours, []string{rootChange}, byApps, measureChangeUnderRoot},
	{ours, []string{fetchMemory}, byTenants, measureFetchMemory},
	{ours, []string{valuesChange}, byReleases, measureReleases},
	{ours, []string{pageOpen, pageChange}, byApps, measurePageOfOneSync},
	{ours, []string{manyPageOpen, manyPageChange}, bySyncs, measurePageOfManySyncs},
	{baseline, []string{firstSync, oneChange}, byApps, measureBaseline},
	{baseline, []string{split}, byApps, measureSplitBaseline},
	{kustomize, []string{coldRender, coldDiff}, byApps, measureKustomize},
}

func allCases() (names []string) {
	for _, s := range scenarios {
		for _, name := range s.cases {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
