//! `aaa openclaw doctor`. OpenClaw starts without a plugin that fails to load, and then runs
//! every tool ungated, so the running server is asked and the config is not taken at its word.

use std::path::Path;
use std::process::ExitCode;
use std::thread;

use anyhow::{Context as _, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::folder::Installation;
use super::program::openclaw;
use super::separation::{self, reviewer_variables};
use super::{Target, exposure, plugin};
use crate::cli::Context;
use crate::server::doctor::{Finding, Level};

/// Each probe is a Node process.
const PROBES_AT_ONCE: usize = 4;
/// A model reads this only if the plugin is missing.
const PROMPT: &str = "This is a check by aaa openclaw doctor. Use no tool, and answer OK.";

/// What the plugin answers in place of the model: see `openclaw/probe.js`.
#[derive(Deserialize)]
struct Report {
    identity: Identity,
    variables: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Identity {
    Name(String),
    Error(String),
}

pub fn run(context: &Context, target: &Target) -> anyhow::Result<ExitCode> {
    let config = target.config()?;
    let installation = Installation::read(&config.dir)?.with_context(|| {
        format!("{} is not gated: run `aaa openclaw install`", config.dir.display())
    })?;
    let (mut findings, mut variables) = (Vec::new(), Vec::new());
    for agents in config.agents()?.chunks(PROBES_AT_ONCE) {
        let reports: Vec<_> = thread::scope(|scope| {
            let probes: Vec<_> =
                agents.iter().map(|agent| scope.spawn(|| probe(&config.dir, &agent.id))).collect();
            probes
                .into_iter()
                .map(|probe| probe.join().unwrap_or_else(|_| bail!("the probe failed")))
                .collect()
        });
        for (agent, report) in agents.iter().zip(reports) {
            findings.push(gate(&agent.id, &report));
            variables.extend(report.into_iter().flat_map(|report| report.variables));
        }
    }

    let stale = plugin::differing(&plugin::folder(&config.dir)).into_iter();
    let stale =
        stale.map(|name| format!("{name} is not this version's: run `aaa openclaw install`"));
    findings.extend(each("plugin", Level::Fail, stale.collect(), "its files are this version's"));

    let rules = target.rules.as_deref().or(installation.rules.as_deref());
    let data_dir = context.data_dir().ok();
    let mut breaches = separation::breaches(&config, &installation.url, data_dir.as_ref(), rules);
    for name in reviewer_variables() {
        if variables.contains(&name) {
            breaches.push(format!("OpenClaw runs with {name} set"));
        } else if !name.ends_with("_FILE")
            && std::env::var_os(&name).is_some_and(|it| !it.is_empty())
        {
            breaches.push(format!("{name} is set in this user's shell"));
        }
    }
    let level = if target.same_user { Level::Warn } else { Level::Fail };
    findings.extend(each("separation", level, breaches, "no way to self-approval was found"));
    if !rules.is_some_and(|rules| rules.exists()) {
        let unseen = "no rules file was checked: if there is one on this machine, give --rules";
        findings.push(Finding {
            check: "separation",
            level: Level::Warn,
            detail: unseen.to_owned(),
        });
    }

    let (owners, tools) = (exposure::peer_owners(&config), exposure::broad_tools(&config)?);
    findings.extend(each("owner", Level::Fail, owners, "no other agent is a command owner"));
    findings.extend(each("tools", Level::Warn, tools, "no DM reaches broad tools"));

    crate::cli::doctor::report(context, &findings)
}

/// Starts a turn of this agent in the running OpenClaw.
fn probe(dir: &Path, id: &str) -> anyhow::Result<Report> {
    let turn = json!({
        "agentId": id,
        "sessionKey": format!("agent:{id}:aaa-doctor"),
        "message": PROMPT,
        "idempotencyKey": const_hex::encode(rand::random::<[u8; 16]>()),
    })
    .to_string();
    let call = ["gateway", "call", "agent", "--expect-final", "--json", "--timeout", "120000"];
    let printed = openclaw(dir, &[&call[..], &["--params", &turn]].concat(), "")
        .context("cannot be tried, which takes a running OpenClaw")?;
    let answer: Value = serde_json::from_str(&printed).context("OpenClaw's answer is not JSON")?;
    let text = answer["result"]["payloads"][0]["text"].as_str().unwrap_or_default();
    serde_json::from_str(text).ok().context(
        "its turn did not reach the plugin, so its tools may run ungated: restart OpenClaw, and \
         see `openclaw plugins inspect aaa --runtime`",
    )
}

fn gate(id: &str, report: &anyhow::Result<Report>) -> Finding {
    let (level, detail) = match report.as_ref().map(|report| &report.identity) {
        Ok(Identity::Name(name)) => (Level::Ok, format!("gated, as {name}")),
        Ok(Identity::Error(cause)) => (Level::Fail, format!("every call is blocked: {cause}")),
        Err(error) => (Level::Fail, format!("{error:#}")),
    };
    Finding { check: "gate", level, detail: format!("{id}: {detail}") }
}

/// A finding for each of `problems`, or else one that all is well.
fn each(check: &'static str, level: Level, problems: Vec<String>, well: &str) -> Vec<Finding> {
    if problems.is_empty() {
        return vec![Finding { check, level: Level::Ok, detail: well.to_owned() }];
    }
    problems.into_iter().map(|detail| Finding { check, level, detail }).collect()
}
