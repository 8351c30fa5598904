//! `aaa audit export`.

use std::io::{self, BufWriter, Write};

use anyhow::Context as _;
use jiff::Timestamp;
use serde_json::Value;

use crate::api::operator::audit::Period;
use crate::audit::event_in;
use crate::cli::Context;
use crate::cli::time::parse_time;
use crate::domain::text::visible;

/// The CSV's columns after `seq`, and where an event holds each.
const COLUMNS: [(&str, &str); 12] = [
    ("at", "/at"),
    ("kind", "/kind"),
    ("actor", "/actor"),
    ("task", "/task/id"),
    ("sender", "/task/sender"),
    ("verdict", "/task/verdict"),
    ("basis", "/task/basis/kind"),
    ("rule", "/task/basis/rule"),
    ("reviewers", "/task/basis/reviewers"),
    ("account", "/account/name"),
    ("action_digest", "/task/actionDigest"),
    ("rules_digest", "/rulesDigest"),
];

#[derive(clap::Args)]
pub struct Export {
    /// From this time: a timestamp, a date in UTC, or how long ago, such as 7d
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Up to this time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Timestamp>,
    /// JSON Lines can be verified; CSV is for a spreadsheet
    #[arg(long, default_value = "jsonl", ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Jsonl,
    Csv,
}

impl Export {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        let (client, period) =
            (context.as_reviewer()?, Period { since: self.since, until: self.until });
        let (path, mut out) =
            (&["operator", "audit", "export"], BufWriter::new(io::stdout().lock()));
        match self.format {
            Format::Jsonl => {
                client.lines(path, &period, |line| Ok(writeln!(out, "{line}")?)).await?
            }
            Format::Csv => {
                let mut csv = csv::Writer::from_writer(&mut out);
                csv.write_record(["seq"].into_iter().chain(COLUMNS.map(|(name, _)| name)))?;
                client
                    .lines(path, &period, |line| {
                        row(line, period)?.map_or(Ok(()), |row| Ok(csv.write_record(row)?))
                    })
                    .await?;
                csv.flush()?;
            }
        }
        Ok(out.flush()?)
    }
}

/// None for a checkpoint, and for an event that only shares a block with the period.
fn row(line: &str, period: Period) -> anyhow::Result<Option<Vec<String>>> {
    let Some((number, event)) = event_in(line) else { return Ok(None) };
    let damaged = || format!("event {number} is damaged: run `aaa audit verify`");
    let event: Value = serde_json::from_str(event).with_context(damaged)?;
    let at: Timestamp =
        event["at"].as_str().and_then(|at| at.parse().ok()).with_context(damaged)?;
    let within = period.since.is_none_or(|since| at >= since)
        && period.until.is_none_or(|until| at <= until);
    let cells =
        COLUMNS.iter().map(|(_, pointer)| cell(event.pointer(pointer).unwrap_or(&Value::Null)));
    Ok(within.then(|| [number.to_string()].into_iter().chain(cells).collect()))
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. Some
/// split cells at a semicolon, whatever the file does.
fn cell(value: &Value) -> String {
    let words: Vec<&str> = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str)
        .collect();
    let defused = |piece: &str| {
        let apostrophe = if piece.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
            "'"
        } else {
            ""
        };
        format!("{apostrophe}{piece}")
    };
    visible(&words.join(" ")).split(';').map(defused).collect::<Vec<_>>().join(";")
}
