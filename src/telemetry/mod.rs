//! What the gateway tells its operator: logs, metrics and traces.

pub mod metrics;
pub mod traces;

use std::io::{self, IsTerminal};

use clap::builder::BoolishValueParser;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer, fmt};

use traces::Exporter;

/// The target of each request's span and log line. With nobody to read them, neither is made.
pub const REQUEST: &str = "aaa_request";

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Watching")]
pub struct LogSettings {
    /// The form of the log on standard error
    #[arg(long, env = "AAA_LOG_FORMAT", default_value = "text", ignore_case = true)]
    log_format: LogFormat,
    /// Log a line for every request
    #[arg(long, env = "AAA_LOG_REQUESTS", value_parser = BoolishValueParser::new())]
    log_requests: bool,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

/// Keep the result: dropping it sends the last traces.
pub fn start(settings: &LogSettings) -> anyhow::Result<Option<Exporter>> {
    let wanted = variable("RUST_LOG");
    // The span is an error-level one, so that it stays when RUST_LOG asks only for errors.
    let requests = match (settings.log_requests, settings.log_format) {
        (true, _) => "info",
        (false, LogFormat::Json) => "error",
        (false, LogFormat::Text) => "off",
    };
    // The last module logs the lines of `.pgpass` that it cannot parse, passwords included.
    let filter = EnvFilter::new(format!(
        "{},{REQUEST}={requests},{}=off,sqlx_postgres::options=off",
        wanted.as_deref().unwrap_or("info,sqlx=error,reqwest_retry=error,rmcp=error"),
        traces::ONLY,
    ));
    let log = fmt::layer().with_target(false).with_writer(io::stderr);
    let log = match settings.log_format {
        LogFormat::Json => log.json().flatten_event(true).with_span_list(false).boxed(),
        LogFormat::Text => {
            log.with_ansi(io::stderr().is_terminal() && variable("NO_COLOR").is_none()).boxed()
        }
    };
    let (exporter, registry) = (Exporter::from_environment()?, tracing_subscriber::registry());
    match &exporter {
        Some(exporter) => registry.with(log.with_filter(filter)).with(exporter.layer()).init(),
        None => registry.with(log).with(filter).init(),
    }
    Ok(exporter)
}

/// A blank variable counts as unset.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}
