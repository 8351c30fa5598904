//! `aaa doctor`.

use std::process::ExitCode;

use serde_json::{Value, json};

use super::Context;
use crate::domain::text::visible;
use crate::server::Settings;
use crate::server::doctor::{self, Finding, Level};

pub async fn run(settings: &Settings, context: &Context) -> anyhow::Result<ExitCode> {
    let mut findings = doctor::examine(settings, &context.data_dir()?).await;
    findings.push(gateway(context).await?);
    report(context, &findings)
}

pub fn report(context: &Context, findings: &[Finding]) -> anyhow::Result<ExitCode> {
    context.show(&json!({"checks": findings}), |_| findings.iter().map(line).collect())?;
    let failed = findings.iter().any(|finding| finding.level == Level::Fail);
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Asks only a gateway that is known to be this one: whatever has the usual port may be another.
async fn gateway(context: &Context) -> anyhow::Result<Finding> {
    let (level, detail) = match context.known_url() {
        None => (Level::Ok, "none is running on this data folder".to_owned()),
        Some(url) => match context.anonymous()?.get::<Value>(&["ready"], &()).await {
            Ok(_) => (Level::Ok, format!("ready at {}", url.origin().ascii_serialization())),
            Err(error) => (Level::Warn, error.to_string()),
        },
    };
    Ok(Finding { check: "gateway", level, detail })
}

fn line(Finding { check, level, detail }: &Finding) -> String {
    let level = match level {
        Level::Ok => "ok",
        Level::Warn => "warn",
        Level::Fail => "FAIL",
    };
    let detail = detail.lines().map(visible).collect::<Vec<_>>().join(&format!("\n{:19}", ""));
    format!("{level:6}{check:13}{detail}\n")
}
