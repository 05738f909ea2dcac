//! The Prometheus metrics. Every label comes from a fixed set or from the mappings, never from a request.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

/// Seconds. A small call takes tens of microseconds, and a stream may take minutes.
const BUCKETS: [f64; 13] =
    [0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0, 600.0];

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub struct Metrics {
    registry: Registry,
    calls: Family<Labels<2>, Counter>,
    refusals: Family<Labels<1>, Counter>,
    methods: Vec<MethodMetrics>,
    cells: Vec<Counter>,
    rows: [Counter; 2],
    budget_used: Gauge,
    spill_used: Gauge,
    spill_files: Counter,
    spill_written: Counter,
    pub connections: Gauge,
    pub mappings: MappingMetrics,
}

#[derive(Default)]
pub struct MappingMetrics {
    in_use: Family<[(&'static str, String); 2], Gauge>,
    changes: Family<Labels<1>, Counter>,
    stale: Gauge,
}

impl MappingMetrics {
    fn register(registry: &mut Registry) -> Self {
        let own = Self::default();
        registry.register(
            "mapping",
            "1 for each mapping that is in use, with its digest",
            own.in_use.clone(),
        );
        registry.register(
            "mapping_changes",
            "Changes to the folder of mappings, by outcome",
            own.changes.clone(),
        );
        registry.register(
            "mappings_stale",
            "1 while that folder has a fault, and older mappings are in use",
            own.stale.clone(),
        );
        for outcome in ["applied", "refused"] {
            own.changes.get_or_create_owned(&[("outcome", outcome)]);
        }
        own
    }

    /// Replaces the names and the digests.
    pub fn list<'a>(&self, mappings: impl Iterator<Item = (&'a str, &'a str)>) {
        self.in_use.clear();
        for (name, digest) in mappings {
            self.in_use.get_or_create(&[("name", name.to_owned()), ("digest", digest.to_owned())]).set(1);
        }
    }

    pub fn changed(&self, is_applied: bool) {
        self.changes.get_or_create(&[("outcome", if is_applied { "applied" } else { "refused" })]).inc();
        self.stale.set((!is_applied).into());
    }
}

/// One method's series, looked up once.
pub struct MethodMetrics {
    name: &'static str,
    ok: Counter,
    duration: Histogram,
    pub in_flight: Gauge,
    pub received: Counter,
    pub sent: Counter,
}

impl Metrics {
    pub fn new(
        methods: &[&'static str],
        cell_types: &[&'static str],
        budget: u64,
        spill_budget: u64,
    ) -> Self {
        let mut registry = Registry::with_prefix("tensorwire");
        let calls = Family::<Labels<2>, Counter>::default();
        let duration = Family::<Labels<1>, _>::new_with_constructor(|| Histogram::new(BUCKETS));
        let in_flight = Family::<Labels<1>, Gauge>::default();
        let [received, sent, cells, rows] = std::array::from_fn(|_| Family::<Labels<1>, Counter>::default());
        let (refusals, budget_used, connections): (Family<_, Counter>, Gauge, Gauge) = Default::default();
        registry.register("calls", "Calls that have ended, by method and final status", calls.clone());
        registry.register(
            "call_duration_seconds",
            "Time from a call's headers to its status",
            duration.clone(),
        );
        registry.register("calls_in_flight", "Calls that are open", in_flight.clone());
        registry.register("received_bytes", "Bytes of request messages, as sent", received.clone());
        registry.register("sent_bytes", "Bytes of reply messages", sent.clone());
        registry.register("cells", "Cells of finished tensors, by cell type", cells.clone());
        registry.register("rows", "Rows that have been answered, by outcome", rows.clone());
        registry.register("refusals", "Failed calls and refused connections, by reason", refusals.clone());
        registry.register("memory_budget_bytes", "The memory budget", ConstGauge::new(budget as i64));
        registry.register(
            "memory_budget_used_bytes",
            "The part of the budget that calls hold",
            budget_used.clone(),
        );
        let (spill_used, spill_files, spill_written): (Gauge, Counter, Counter) = Default::default();
        registry.register(
            "spill_budget_bytes",
            "The budget of temporary files",
            ConstGauge::new(spill_budget as i64),
        );
        registry.register(
            "spill_budget_used_bytes",
            "The part of that budget that calls hold",
            spill_used.clone(),
        );
        registry.register("spill_files", "Temporary files that calls have made", spill_files.clone());
        registry.register("spill_written_bytes", "Bytes written to those files", spill_written.clone());
        registry.register("connections", "Open gRPC connections", connections.clone());

        let method = |&name: &&'static str| MethodMetrics {
            name,
            ok: calls.get_or_create_owned(&[("method", name), ("code", "OK")]),
            duration: duration.get_or_create_owned(&[("method", name)]),
            in_flight: in_flight.get_or_create_owned(&[("method", name)]),
            received: received.get_or_create_owned(&[("method", name)]),
            sent: sent.get_or_create_owned(&[("method", name)]),
        };
        let methods = methods.iter().map(method).collect();
        let cells =
            cell_types.iter().map(|&name| cells.get_or_create_owned(&[("cell_type", name)])).collect();
        let rows = ["ok", "failed"].map(|outcome| rows.get_or_create_owned(&[("outcome", outcome)]));
        Self {
            mappings: MappingMetrics::register(&mut registry),
            registry,
            calls,
            refusals,
            methods,
            cells,
            rows,
            budget_used,
            spill_used,
            spill_files,
            spill_written,
            connections,
        }
    }

    /// The series of the method at `index` in the list given to [`new`](Self::new).
    pub fn method(&self, index: usize) -> &MethodMetrics {
        &self.methods[index]
    }

    pub fn call_ended(&self, method: &MethodMetrics, code: &'static str, duration: Duration) {
        match code {
            "OK" => method.ok.inc(),
            _ => self.calls.get_or_create(&[("method", method.name), ("code", code)]).inc(),
        };
        method.duration.observe(duration.as_secs_f64());
    }

    /// Counts a call's cells by type, and its rows that succeeded and failed.
    pub fn work_done(&self, cells: &[u64], rows: &[u64; 2]) {
        let counts = self.cells.iter().zip(cells).chain(self.rows.iter().zip(rows));
        for (counter, &count) in counts.filter(|&(_, &count)| count > 0) {
            counter.inc_by(count);
        }
    }

    pub fn refused(&self, reason: &'static str) {
        self.refusals.get_or_create(&[("reason", reason)]).inc();
    }

    /// Takes over the counts of temporary files.
    pub fn spilled(&self, used: u64, files: u64, written: u64) {
        self.spill_used.set(used as i64);
        self.spill_files.inner().fetch_max(files, Relaxed);
        self.spill_written.inner().fetch_max(written, Relaxed);
    }

    /// All metrics in Prometheus's text format.
    pub fn render(&self, budget_used: u64) -> String {
        self.budget_used.set(budget_used as i64);
        let mut text = String::new();
        prometheus_client::encoding::prometheus_text::encode(&mut text, &self.registry)
            .expect("a string takes all that is written to it");
        text
    }
}
