//! What an operator relies on: backups, the schema, metrics, logs, traces and limits.

mod backup;
mod clients;
mod data_directory;
mod doctor;
mod logs;
mod metrics;
mod overload;
mod restore;
mod schema;
mod upgrade;
mod url_file;

use crate::support::*;

const SCRAPER: &str = "token-of-the-scraper";

async fn watched() -> Setup {
    Setup::new().await.env("AAA_METRICS_TOKEN", SCRAPER)
}

async fn scrape(gateway: &Gateway) -> String {
    let reply = gateway.caller(SCRAPER).get("/metrics").await;
    assert_eq!(reply.status, 200, "{}", reply.text);
    reply.text
}

/// The value of one series, named with its labels.
async fn metric(gateway: &Gateway, series: &str) -> Option<f64> {
    let document = scrape(gateway).await;
    document.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
}

async fn reaches(gateway: &Gateway, series: &str, value: impl Into<f64>) {
    let value = Some(value.into());
    until(&format!("{series} {value:?}"), async || metric(gateway, series).await == value).await;
}

async fn stop(mut gateway: Gateway) {
    gateway.terminate();
    gateway.exited_cleanly().await;
}
