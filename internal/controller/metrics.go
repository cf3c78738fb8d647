package controller

import (
	"sync"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/prometheus/client_golang/prometheus"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/reconcile"
)

// The label `namespace` would collide with the one that Prometheus gives the controller's pod.
var syncLabels = []string{"sync_namespace", "sync"}

var groupLabels = append([]string{"group"}, syncLabels...)

// stateDone is the state under which stepsMetric counts healthy objects.
const stateDone status.State = "done"

var stepStates = []status.State{stateDone, status.Working, status.Waiting, status.Blocked, status.Held, status.Failed}

var (
	readyMetric = prometheus.NewDesc("gitops_ops_sync_ready",
		"1 if the Sync is Ready, else 0.", append([]string{"reason"}, syncLabels...), nil)
	stepsMetric = prometheus.NewDesc("gitops_ops_sync_steps",
		"Steps of the Sync, by state. Healthy objects count as done.",
		append([]string{"state"}, syncLabels...), nil)
	oldestWaitMetric = prometheus.NewDesc("gitops_ops_sync_oldest_wait_seconds",
		"Age of the Sync's oldest waiting, blocked or held step.", syncLabels, nil)
	expiryMetric = prometheus.NewDesc("gitops_ops_trust_expiry_timestamp_seconds",
		"When the trust domain's first certificate in use, or one above it, expires.",
		append([]string{"domain"}, syncLabels...), nil)
	votersMetric = prometheus.NewDesc("gitops_ops_group_voters",
		"Voters of the group, by the system's own count if that is larger.", groupLabels, nil)
	healthyVotersMetric = prometheus.NewDesc("gitops_ops_group_healthy_voters",
		"Voters of the group that are up.", groupLabels, nil)
	quorumMetric = prometheus.NewDesc("gitops_ops_group_quorum",
		"How many voters of the group must be up.", groupLabels, nil)
)

// metrics is a prometheus.Collector, so that the age of a wait is computed at each scrape.
type metrics struct {
	durations *prometheus.HistogramVec
	repairs   *prometheus.CounterVec

	mu    sync.Mutex
	syncs map[object.Owner]*syncMetrics
}

// syncMetrics holds the last measurements of one Sync.
type syncMetrics struct {
	ready      float64
	reason     string
	steps      map[status.State]int
	oldestWait time.Time
	domains    []status.Trust
	groups     []status.Group
	// revision has been on its way to Ready since began. began is zero once that duration has been observed.
	revision string
	began    time.Time
}

func newMetrics() *metrics {
	return &metrics{
		syncs: map[object.Owner]*syncMetrics{},
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "gitops_ops_sync_duration_seconds",
			Help:    "Time from accepting a revision until it is Ready.",
			Buckets: prometheus.ExponentialBuckets(0.25, 3, 10),
		}, syncLabels),
		repairs: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "gitops_ops_sync_drift_repairs_total",
			Help: "Objects that were changed or deleted by others, and restored.",
		}, syncLabels),
	}
}

// forSync returns a Sync's measurements, and creates them if needed. The caller must hold m.mu.
func (m *metrics) forSync(key object.Owner) *syncMetrics {
	if m.syncs[key] == nil {
		m.syncs[key] = &syncMetrics{}
		m.repairs.WithLabelValues(key.Namespace, key.Name) // so that the first repair is an increase
	}
	return m.syncs[key]
}

// observe updates a Sync's measurements from its loop's report.
// Only a group with voters has group metrics. Its count of voters is the system's own, if that is larger than ours.
func (m *metrics) observe(key object.Owner, report reconcile.Report, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	sync := m.forSync(key)
	current := report.Status
	sync.countSteps(report)
	sync.domains = current.Trust
	sync.groups = current.Groups
	if current.Phase == status.Suspended {
		sync.groups = nil // no one watches the members of a suspended sync
	}
	if current.Revision != sync.revision && current.Revision != current.LastAppliedRevision {
		sync.revision = current.Revision
		sync.began = now
	}
	if current.Phase == status.Ready && sync.revision == current.Revision && !sync.began.IsZero() {
		m.durations.WithLabelValues(key.Namespace, key.Name).Observe(now.Sub(sync.began).Seconds())
		sync.began = time.Time{}
	}
}

// countSteps counts a report's steps by state, and finds the oldest wait that has no known end.
func (s *syncMetrics) countSteps(report reconcile.Report) {
	s.steps = map[status.State]int{stateDone: report.Status.Healthy}
	s.oldestWait = time.Time{}
	for _, step := range report.AllSteps {
		s.steps[step.State]++
		if !isWait(step.State) || !step.Until.IsZero() {
			continue
		}
		if s.oldestWait.IsZero() || step.Since.Before(s.oldestWait) {
			s.oldestWait = step.Since
		}
	}
}

func (m *metrics) setReady(key object.Owner, current v1alpha1.SyncStatus) {
	m.mu.Lock()
	defer m.mu.Unlock()
	sync := m.forSync(key)
	sync.reason = eventStateOf(current).reason
	sync.ready = 0
	if apimeta.IsStatusConditionTrue(current.Conditions, meta.ReadyCondition) {
		sync.ready = 1
	}
}

func (m *metrics) countRepair(key object.Owner) {
	m.repairs.WithLabelValues(key.Namespace, key.Name).Inc()
}

func (m *metrics) forget(key object.Owner) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.syncs, key)
	m.durations.DeleteLabelValues(key.Namespace, key.Name)
	m.repairs.DeleteLabelValues(key.Namespace, key.Name)
}

func (m *metrics) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- readyMetric
	descriptions <- stepsMetric
	descriptions <- oldestWaitMetric
	descriptions <- expiryMetric
	descriptions <- votersMetric
	descriptions <- healthyVotersMetric
	descriptions <- quorumMetric
	m.durations.Describe(descriptions)
	m.repairs.Describe(descriptions)
}

func (m *metrics) Collect(samples chan<- prometheus.Metric) {
	m.durations.Collect(samples)
	m.repairs.Collect(samples)
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, sync := range m.syncs {
		sync.collect(key, samples)
	}
}

func (s *syncMetrics) collect(key object.Owner, samples chan<- prometheus.Metric) {
	gauge := func(metric *prometheus.Desc, value float64, labels ...string) {
		labels = append(labels, key.Namespace, key.Name)
		samples <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value, labels...)
	}
	if s.reason != "" {
		gauge(readyMetric, s.ready, s.reason)
	}
	for _, state := range stepStates {
		gauge(stepsMetric, float64(s.steps[state]), string(state))
	}
	age := 0.0
	if !s.oldestWait.IsZero() {
		age = time.Since(s.oldestWait).Seconds()
	}
	gauge(oldestWaitMetric, age)
	for _, group := range s.groups {
		gauge(votersMetric, float64(group.Voters), group.Name)
		gauge(healthyVotersMetric, float64(group.HealthyVoters), group.Name)
		gauge(quorumMetric, float64(group.Quorum), group.Name)
	}
	for _, domain := range s.domains {
		if !domain.ExpiresAt.IsZero() {
			gauge(expiryMetric, float64(domain.ExpiresAt.Unix()), domain.Name)
		}
	}
}
