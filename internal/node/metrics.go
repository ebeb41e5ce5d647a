package node

import (
	"context"
	"math"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/node/store"
)

// metrics has no label whose values a buyer or an agent chooses.
type metrics struct {
	handler  http.Handler
	attempts *prometheus.HistogramVec
	problems *prometheus.CounterVec
	rescues  prometheus.Counter
}

func newMetrics(n *Node) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	add.NewGauge(prometheus.GaugeOpts{Name: "acpseller_slots", Help: "Jobs that this node can run at once."}).Set(float64(n.config.Slots))
	for _, state := range []store.State{store.Queued, store.Running} { // counting the rest would cost more as the table grows
		add.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "acpseller_jobs", Help: "Jobs in hand, on all nodes of this database.", ConstLabels: prometheus.Labels{"state": string(state)},
		}, func() float64 {
			count, err := n.store.Count(context.Background(), state)
			if err != nil {
				return math.NaN()
			}
			return float64(count)
		})
	}
	return &metrics{
		handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		attempts: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "acpseller_attempt_seconds", Help: "Attempts that this node ran.", Buckets: prometheus.ExponentialBuckets(0.25, 4, 8),
		}, []string{"outcome"}),
		problems: add.NewCounterVec(prometheus.CounterOpts{Name: "acpseller_problems_total", Help: "Admitted requests that were refused or failed."}, []string{"code"}),
		rescues:  add.NewCounter(prometheus.CounterOpts{Name: "acpseller_rescues_total", Help: "Lost attempts that this node noticed."}),
	}
}

func (m *metrics) attempted(outcome engine.Outcome, took time.Duration) {
	m.attempts.WithLabelValues(string(outcome)).Observe(took.Seconds())
}
