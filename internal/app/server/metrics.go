package server

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pivotkit/pivotkit/cache"
)

type metrics struct {
	handler      http.Handler
	requests     *prometheus.CounterVec
	seconds      *prometheus.HistogramVec
	failedLogins prometheus.Counter
}

// registrar adds metrics that are read when they are scraped.
type registrar struct{ promauto.Factory }

func (r registrar) gauge(name, help string, read func() int64) {
	r.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
}

func (r registrar) counter(name, help string, labels prometheus.Labels, read func() int64) {
	r.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(read()) })
}

func newMetrics(s *Server) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	r := registrar{promauto.With(registry)}
	r.gauge("pivot_connections", "Clients connected to /sync.", s.clients.Load)
	r.gauge("pivot_workers", "Requests that may run at once.", func() int64 { return int64(s.options.Workers) })
	r.gauge("pivot_workers_busy", "Requests that are running.", func() int64 { return int64(s.pool.Stats().Running) })
	r.gauge("pivot_queue_length", "Requests that are under way, and have no worker.", func() int64 { return int64(s.pool.Stats().Waiting) })
	r.counter("pivot_queue_refused_total", "Requests refused as busy.", nil, func() int64 { return s.pool.Stats().Refused })
	for _, db := range s.library.databases {
		labelled := prometheus.WrapRegistererWith(prometheus.Labels{"database": db.name}, registry)
		registrar{promauto.With(labelled)}.database(s.library, db)
	}
	m := &metrics{
		handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests: r.NewCounterVec(prometheus.CounterOpts{Name: "pivot_queries_total", Help: "Requests that have ended."},
			[]string{"kind", "outcome"}),
		seconds: r.NewHistogramVec(prometheus.HistogramOpts{
			Name: "pivot_query_seconds", Help: "The time that requests took, waiting included.",
			Buckets: prometheus.ExponentialBuckets(0.0001, 4, 11),
		}, []string{"kind"}),
		failedLogins: r.NewCounter(prometheus.CounterOpts{Name: "pivot_logins_failed_total", Help: "Logins that were refused."}),
	}
	for _, kind := range []string{"read", "facts", "execute", "xmla"} {
		m.requests.WithLabelValues(kind, "ok") // so that a rate has a start
	}
	return m
}

func (r registrar) database(l *library, db *database) {
	total := func(pick func(cache.Stats) int64) func() int64 {
		return func() int64 { return pick(l.views.stats(db)) }
	}
	r.counter("pivot_rows_read_total", "Rows of facts and of aggregations that were read for slices.", nil, db.rowsRead.Load)
	r.gauge("pivot_cache_bytes", "The size of the caches.", total(func(s cache.Stats) int64 { return s.Bytes }))
	r.gauge("pivot_cache_entries", "Slices, member pages and searches in the caches.",
		total(func(s cache.Stats) int64 { return s.Entries }))
	r.counter("pivot_cache_evictions_total", "Entries dropped for want of room.",
		nil, total(func(s cache.Stats) int64 { return s.Evictions }))
	for answer, pick := range map[string]func(cache.Stats) int64{
		"direct":  func(s cache.Stats) int64 { return s.DirectHits },
		"filter":  func(s cache.Stats) int64 { return s.FilterHits },
		"rollup":  func(s cache.Stats) int64 { return s.RollUpHits },
		"partial": func(s cache.Stats) int64 { return s.PartialHits },
		"miss":    func(s cache.Stats) int64 { return s.Misses },
	} {
		r.counter("pivot_cache_requests_total", "Slice requests, by how the caches answered them.",
			prometheus.Labels{"answer": answer}, total(pick))
	}
}
