//! `aaa audit verify`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use indicatif::{MultiProgress, ProgressBar};
use serde::Serialize;
use serde_json::Value;

use super::{latest_checkpoint, public_keys};
use crate::api::operator::audit::Period;
use crate::audit::{Verified, Verifier};
use crate::cli::Context;
use crate::cli::output::{Sheet, progress, time};
use crate::client::Client;
use crate::service::CheckProgress;

#[derive(clap::Args)]
pub struct Verify {
    /// An export in JSON Lines [default: the live log]
    file: Option<PathBuf>,
    /// A saved copy of /.well-known/jwks.json [default: ask the gateway]
    #[arg(long, value_name = "FILE")]
    keys: Option<PathBuf>,
    /// A checkpoint saved earlier, which the log must still hold
    #[arg(long, value_name = "FILE")]
    checkpoint: Vec<PathBuf>,
    /// Accept an export that starts later than the log does
    #[arg(long, requires = "file")]
    partial: bool,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    log: Verified,
    /// Only the live log has tasks to check.
    tasks: Option<u64>,
}

impl Verify {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        let mut verifier =
            Verifier::new(public_keys(context, self.keys.as_deref()).await?, self.partial);
        for file in &self.checkpoint {
            let expected = saved_checkpoint(file).and_then(|saved| verifier.expect(&saved));
            expected.with_context(|| file.display().to_string())?;
        }
        let report = match &self.file {
            Some(file) => Report { log: verify_file(verifier, file)?, tasks: None },
            None => {
                let client = context.as_reviewer()?;
                let bars = MultiProgress::new();
                let (events, tasks) =
                    (bars.add(progress("Events")?), bars.add(progress("Tasks ")?));
                // Both at once, but a fault in the chain is the one to report: it explains others.
                let tasks = async { Ok(check_tasks(&client, tasks).await) };
                let (log, tasks) = tokio::try_join!(verify_live(verifier, &client, events), tasks)?;
                Report { log, tasks: Some(tasks?) }
            }
        };
        // Every log has at least the event that set its key.
        ensure!(report.log.events > 0, "there are no events to verify");
        context.show(&report, Report::describe)
    }
}

/// As `aaa audit checkpoint` prints it, with or without `--json`, or as the webhook got it.
fn saved_checkpoint(file: &Path) -> anyhow::Result<String> {
    let text = fs::read_to_string(file)?;
    let text = text.trim_start_matches('\u{feff}').trim();
    let json: Value = serde_json::from_str(text).unwrap_or_default();
    Ok(json["checkpoint"]
        .as_str()
        .or(json["data"]["checkpoint"].as_str())
        .unwrap_or(text)
        .to_owned())
}

fn verify_file(mut verifier: Verifier, path: &Path) -> anyhow::Result<Verified> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let bar = progress("Verifying")?;
    bar.set_length(file.metadata()?.len());
    let (mut reader, mut line) =
        (BufReader::with_capacity(1 << 18, bar.wrap_read(file)), Vec::new());
    while reader.read_until(b'\n', &mut line)? > 0 {
        verifier.read(&String::from_utf8_lossy(&line))?;
        line.clear();
    }
    verifier.finish()
}

async fn verify_live(
    mut verifier: Verifier,
    client: &Client,
    bar: ProgressBar,
) -> anyhow::Result<Verified> {
    // If this one is damaged, reading the log finds it, and says where.
    let latest = latest_checkpoint(client)
        .await?
        .checkpoint
        .and_then(|latest| verifier.expect(&latest).ok());
    bar.set_length(latest.map_or(0, |latest| latest.size.unsigned_abs()));
    let read = |line: &str| {
        bar.inc(line.starts_with(r#"{"seq""#).into());
        verifier.read(line)
    };
    client.lines(&["operator", "audit", "export"], &Period::default(), read).await?;
    verifier.finish()
}

async fn check_tasks(client: &Client, bar: ProgressBar) -> anyhow::Result<u64> {
    bar.unset_length();
    let mut last = CheckProgress::default();
    let read = |line: &str| {
        last = serde_json::from_str(line)?;
        bar.set_position(last.tasks);
        Ok(())
    };
    client.lines(&["operator", "audit", "check"], &(), read).await?;
    match last {
        CheckProgress { fault: Some(fault), .. } => bail!("{fault}"),
        CheckProgress { done: false, .. } => bail!("the check of the stored tasks did not finish"),
        CheckProgress { tasks, .. } => Ok(tasks),
    }
}

impl Report {
    fn describe(&self) -> String {
        let (first, events) = (self.log.first_event.unwrap_or(1), self.log.events);
        Sheet::default()
            .line(
                "Verified",
                format_args!("{events} events, from {first} to {}", first + events - 1),
            )
            .line_if("Signed", self.log.last_checkpoint.as_ref().map(|last| time(last.at)))
            .line_if("Tasks", self.tasks.map(|tasks| format!("all {tasks} match the log")))
            .finish()
    }
}
