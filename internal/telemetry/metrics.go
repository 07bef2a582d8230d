package telemetry

import (
	"cmp"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// maxServiceLabels bounds the series of a gateway whose services are added and removed over time.
const maxServiceLabels = 2000

type metrics struct {
	registry                  *prometheus.Registry
	activeRuns                prometheus.Gauge
	runs, calls, rejections   *prometheus.CounterVec
	runDuration, callDuration *prometheus.HistogramVec
	getHandler                func() http.Handler

	mu       sync.Mutex
	services map[string]bool
}

func newMetrics(version string) *metrics {
	newCounter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	newHistogram := func(name, help, label string) *prometheus.HistogramVec {
		buckets := []float64{.001, .005, .025, .1, .25, 1, 2.5, 10, 30}
		options := prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}
		return prometheus.NewHistogramVec(options, []string{label})
	}
	m := &metrics{
		registry:     prometheus.NewRegistry(),
		activeRuns:   prometheus.NewGauge(prometheus.GaugeOpts{Name: "harbor_runs_active", Help: "Runs in progress."}),
		runs:         newCounter("harbor_runs_total", "Finished runs.", "tool", "outcome"),
		calls:        newCounter("harbor_calls_total", "Upstream calls, sent or rejected.", "service", "outcome"),
		rejections:   newCounter("harbor_refusals_total", "Requests rejected before a run.", "code"),
		runDuration:  newHistogram("harbor_run_duration_seconds", "Time from a run's start to its result.", "tool"),
		callDuration: newHistogram("harbor_call_duration_seconds", "Time that an upstream call took.", "service"),
		services:     map[string]bool{},
	}
	// Most processes are never scraped, so registering waits for the first scrape.
	m.getHandler = sync.OnceValue(func() http.Handler {
		build := prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "harbor_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version},
		})
		build.Set(1)
		m.registry.MustRegister(build, m.activeRuns, m.runs, m.calls, m.rejections, m.runDuration, m.callDuration,
			collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
	})
	return m
}

// GetMetricsHandler serves the metrics in Prometheus's format. It checks no token.
func (t *Telemetry) GetMetricsHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { t.metrics.getHandler().ServeHTTP(w, r) })
}

// AddGauge adds a metric that is read at each scrape. Each name may be used once.
func (t *Telemetry) AddGauge(name, help string, read func() float64) {
	t.metrics.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read))
}

func (m *metrics) endRun(r *RunRecord) {
	m.activeRuns.Dec()
	m.runs.WithLabelValues(r.Tool, cmp.Or(string(r.ErrorCode), r.Status)).Inc()
	m.runDuration.WithLabelValues(r.Tool).Observe(r.Duration.Seconds())
}

func (m *metrics) endCall(c *CallRecord) {
	service := m.getServiceLabel(c)
	m.calls.WithLabelValues(service, cmp.Or(string(c.ErrorCode), StatusOK)).Inc()
	m.callDuration.WithLabelValues(service).Observe(c.Duration.Seconds())
}

// getServiceLabel bounds the labels. A call to an unknown service has no Service.
func (m *metrics) getServiceLabel(c *CallRecord) string {
	const other = "(other)"
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.services[c.Service] {
		if c.Service == "" || len(m.services) == maxServiceLabels {
			return other
		}
		m.services[c.Service] = true
	}
	return c.Service
}
