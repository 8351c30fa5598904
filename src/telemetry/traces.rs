//! Traces over OTLP, when the standard `OTEL_*` variables name a collector.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{anyhow, ensure};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use tracing::{Span, Subscriber};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::registry::LookupSpan;

use super::{REQUEST, variable};
use crate::outbound::parse_url;

/// The target of spans that are for traces and not for the log.
pub const ONLY: &str = "aaa_trace";
pub const HEADER: &str = "traceparent";
const NAME: &str = "aaa-gateway";

static EXPORTING: AtomicBool = AtomicBool::new(false);

pub fn are_on() -> bool {
    EXPORTING.load(Ordering::Relaxed)
}

/// Makes the span a part of the caller's trace. `tracestate` and baggage are left out: they
/// would carry an agent's own words to the judge, outside the action.
pub fn continue_from(span: &Span, traceparent: &str) {
    let headers = HashMap::from([(HEADER.to_owned(), traceparent.to_owned())]);
    span.set_parent(TraceContextPropagator::new().extract(&headers)).ok();
}

/// The header for a call that is made now.
pub fn traceparent() -> Option<String> {
    let mut headers = are_on().then(HashMap::new)?;
    TraceContextPropagator::new().inject_context(&Span::current().context(), &mut headers);
    headers.remove(HEADER)
}

pub struct Exporter(SdkTracerProvider);

impl Exporter {
    pub fn is_wanted() -> anyhow::Result<bool> {
        let is = |name, word| variable(name).is_some_and(|it| it.eq_ignore_ascii_case(word));
        let for_traces = |setting| {
            let names =
                ["TRACES_", ""].map(|signal| format!("OTEL_EXPORTER_OTLP_{signal}{setting}"));
            names.into_iter().find_map(|name| Some((variable(&name)?, name)))
        };
        let off = is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
        let Some((endpoint, name)) = for_traces("ENDPOINT").filter(|_| !off) else {
            return Ok(false);
        };
        parse_url(&endpoint).map_err(|cause| anyhow!("{name}: {cause}"))?;
        if let Some((protocol, name)) = for_traces("PROTOCOL") {
            ensure!(
                protocol == "http/protobuf",
                "{name} must be http/protobuf, usually on port 4318"
            );
        }
        Ok(true)
    }

    pub(super) fn from_environment() -> anyhow::Result<Option<Self>> {
        if !Self::is_wanted()? {
            return Ok(None);
        }
        let otlp = opentelemetry_otlp::SpanExporter::builder().with_http().build();
        let otlp = otlp.map_err(|cause| anyhow!("OTEL_EXPORTER_OTLP_*: {cause}"))?;
        let attributes = variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
        let named = variable("OTEL_SERVICE_NAME").is_some() || attributes.contains("service.name=");
        let resource = Resource::builder();
        let resource = if named { resource } else { resource.with_service_name(NAME) };
        let provider = SdkTracerProvider::builder()
            .with_resource(resource.build())
            .with_batch_exporter(Reporting { otlp, failing: AtomicBool::new(false) });
        EXPORTING.store(true, Ordering::Relaxed);
        Ok(Some(Self(provider.build())))
    }

    /// Takes our own spans, and no log lines.
    pub(super) fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(&self) -> impl Layer<S> + use<S> {
        tracing_opentelemetry::layer()
            .with_tracer(self.0.tracer(NAME))
            .with_location(false)
            .with_threads(false)
            .with_target(false)
            .with_tracked_inactivity(false)
            .with_filter(filter_fn(|site| {
                site.is_span() && [REQUEST, ONLY].contains(&site.target())
            }))
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        self.0.shutdown_with_timeout(Duration::from_secs(2)).ok();
    }
}

/// The library drops spans in silence when the collector does not take them.
#[derive(Debug)]
struct Reporting {
    otlp: opentelemetry_otlp::SpanExporter,
    failing: AtomicBool,
}

impl SpanExporter for Reporting {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let exported = self.otlp.export(batch).await;
        // The error is left out, since it quotes the URL, which may hold a secret.
        match (self.failing.swap(exported.is_err(), Ordering::Relaxed), &exported) {
            (false, Err(_)) => tracing::warn!("the OTLP collector is not taking traces"),
            (true, Ok(())) => tracing::info!("the OTLP collector is taking traces again"),
            _ => {}
        }
        exported
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}
