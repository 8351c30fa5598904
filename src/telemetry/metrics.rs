//! This process's counters, in the OpenMetrics form. Labels are fixed words and route patterns:
//! counting allocates nothing, and no caller can add a series.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::LazyLock;
use std::time::Duration;

use axum::extract::MatchedPath;
use prometheus_client::encoding::{EncodeLabelSet, EncodeLabelValue, LabelValueEncoder, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const SECONDS: [f64; 12] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1., 2.5, 10., 60.];

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

type Labels<const N: usize> = [(&'static str, &'static str); N];
type Timings<L> = Family<L, Histogram, fn() -> Histogram>;

pub struct Metrics {
    requests: Timings<Answered>,
    verdicts: Family<Labels<2>, Counter>,
    judge_calls: Timings<Labels<1>>,
    commits: Histogram,
    shed: Family<Labels<1>, Counter>,
    deliveries: Family<Labels<1>, Counter>,
    pub failed_sign_ins: Counter,
    pub failed_rule_reloads: Counter,
    pub connections: Gauge,
}

/// What made the gateway turn a request away.
#[derive(Clone, Copy)]
pub enum Limit {
    Rate,
    Requests,
    Bytes,
    Listings,
    Connections,
    SignIns,
}

/// A gauge that is read when it is asked for: its name, its help and its value.
pub type Reading = (&'static str, &'static str, f64);

impl Metrics {
    fn new() -> Self {
        let timing: fn() -> Histogram = || Histogram::new(SECONDS);
        let metrics = Self {
            requests: Family::new_with_constructor(timing),
            verdicts: Family::default(),
            judge_calls: Family::new_with_constructor(timing),
            commits: timing(),
            shed: Family::default(),
            deliveries: Family::default(),
            failed_sign_ins: Counter::default(),
            failed_rule_reloads: Counter::default(),
            connections: Gauge::default(),
        };
        // An alert cannot see the first increase of a series that did not exist before it.
        drop(metrics.deliveries.get_or_create(&[("outcome", "abandoned")]));
        metrics
    }

    pub fn answered(&self, route: Route, status: u16, took: Duration) {
        self.requests.get_or_create(&Answered { route, status }).observe(took.as_secs_f64());
    }

    pub fn verdict(&self, verdict: &'static str, basis: &'static str) {
        self.verdicts.get_or_create(&[("verdict", verdict), ("basis", basis)]).inc();
    }

    pub fn judge_called(&self, outcome: &'static str, took: Duration) {
        self.judge_calls.get_or_create(&[("outcome", outcome)]).observe(took.as_secs_f64());
    }

    pub fn committed(&self, took: Duration) {
        self.commits.observe(took.as_secs_f64());
    }

    pub fn delivery(&self, outcome: &'static str) {
        self.deliveries.get_or_create(&[("outcome", outcome)]).inc();
    }

    pub fn shed(&self, limit: Limit) {
        let limit = match limit {
            Limit::Rate => "rate",
            Limit::Requests => "requests",
            Limit::Bytes => "bytes",
            Limit::Listings => "listings",
            Limit::Connections => "connections",
            Limit::SignIns => "sign_ins",
        };
        self.shed.get_or_create(&[("limit", limit)]).inc();
    }

    #[rustfmt::skip]
    pub fn encode(&self, readings: &[Reading]) -> Result<String, fmt::Error> {
        let mut all = Registry::with_prefix("aaa");
        all.register("build", "The running version", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
        all.register("request_seconds", "From a request's headers to its answer's", self.requests.clone());
        all.register("verdicts", "Verdicts committed", self.verdicts.clone());
        all.register("judge_call_seconds", "Calls to the judge", self.judge_calls.clone());
        all.register("commit_seconds", "Batches of task changes committed", self.commits.clone());
        all.register("shed", "Requests and connections turned away", self.shed.clone());
        all.register("deliveries", "Attempts to send something out", self.deliveries.clone());
        all.register("failed_sign_ins", "Credentials that were not valid", self.failed_sign_ins.clone());
        all.register("failed_rule_reloads", "Changes to the rules file that were refused", self.failed_rule_reloads.clone());
        all.register("connections", "Open connections", self.connections.clone());
        for (name, help, value) in readings {
            all.register(*name, *help, ConstGauge::new(*value));
        }
        let mut document = String::new();
        text::encode(&mut document, &all).map(|()| document)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Answered {
    route: Route,
    status: u16,
}

/// The pattern that a request matched, such as `/a2a/tasks/{id}`.
#[derive(Debug, Clone)]
pub struct Route(pub Option<MatchedPath>);

impl Route {
    pub fn as_str(&self) -> &str {
        self.0.as_ref().map_or("none", MatchedPath::as_str)
    }
}

impl PartialEq for Route {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Route {}

impl Hash for Route {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl EncodeLabelValue for Route {
    fn encode(&self, encoder: &mut LabelValueEncoder) -> fmt::Result {
        EncodeLabelValue::encode(&self.as_str(), encoder)
    }
}
