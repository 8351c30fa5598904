//! OpenClaw's `openclaw.json`, read as OpenClaw 2026.9 reads it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, bail, ensure};
use regex::{Captures, Regex};
use serde_json::Value;

use crate::domain::text::quoted;

pub const CONFIG_FILE: &str = "openclaw.json";
const INCLUDE: &str = "$include";
const MAX_INCLUDE_DEPTH: usize = 10;
/// The one agent of a config that lists none.
const IMPLICIT_AGENT: &str = "main";

pub struct OpenClawConfig {
    /// OpenClaw's folder, usually `~/.openclaw`.
    pub dir: PathBuf,
    /// The whole config, with every `$include` in place. `${VARIABLES}` are left as written.
    pub value: Value,
}

#[derive(Debug, Clone, PartialEq)]
pub struct LocalAgent {
    /// As OpenClaw normalises it, which makes it safe in a file name.
    pub id: String,
    pub workspace: PathBuf,
    /// True of exactly one agent, if there are any.
    pub is_default: bool,
}

impl OpenClawConfig {
    /// A folder with no config has OpenClaw's defaults.
    pub fn read(dir: &Path) -> anyhow::Result<Self> {
        ensure!(dir.is_dir(), "OpenClaw's folder {} does not exist", dir.display());
        let file = dir.join(CONFIG_FILE);
        let value = if file.exists() { load(&file, 0)? } else { serde_json::json!({}) };
        ensure!(value.is_object(), "{} does not hold an object", file.display());
        Ok(Self { dir: dir.to_owned(), value })
    }

    /// Each agent's id and its own settings, from `agents.entries` or the older `agents.list`.
    pub fn entries(&self) -> anyhow::Result<Vec<(String, &Value)>> {
        let agents = &self.value["agents"];
        let written: Vec<(&str, &Value)> = match (&agents["entries"], &agents["list"]) {
            (Value::Object(entries), _) => {
                entries.iter().map(|(id, entry)| (id.as_str(), entry)).collect()
            }
            (Value::Null, Value::Array(list)) => {
                list.iter().map(|entry| (entry["id"].as_str().unwrap_or_default(), entry)).collect()
            }
            (Value::Null, Value::Null) => vec![(IMPLICIT_AGENT, &Value::Null)],
            _ => bail!("in {CONFIG_FILE}, agents.entries must be an object, agents.list an array"),
        };
        let mut entries: Vec<(String, &Value)> = Vec::new();
        for (id, entry) in written {
            let id = agent_id(id);
            if entries.iter().all(|(seen, _)| *seen != id) {
                entries.push((id, entry));
            }
        }
        Ok(entries)
    }

    pub fn agents(&self) -> anyhow::Result<Vec<LocalAgent>> {
        let (entries, settings) = (self.entries()?, &self.value["agents"]);
        let ids = || entries.iter().map(|(id, _)| id);
        let is_fleet = settings["ownership"] == "explicit";
        let marked = entries.iter().find(|(_, entry)| !is_fleet && entry["default"] == true);
        let first_leads = entries.len() == 1 || (!is_fleet && settings["entries"].is_null());
        // The agent that has the plain workspace. A fleet has none.
        let leader = marked.map(|(id, _)| id).or(ids().next().filter(|_| first_leads));
        let system = settings["defaults"]["systemAgent"]["agentId"].as_str().map(agent_id);
        let default = leader
            .or_else(|| ids().find(|id| Some(*id) == system.as_ref()))
            .or_else(|| ids().find(|id| *id == IMPLICIT_AGENT))
            .or(ids().next());

        let shared = self.path(&settings["defaults"]["workspace"]);
        let agent = |(id, entry): &(String, &Value)| LocalAgent {
            id: id.clone(),
            workspace: self.path(&entry["workspace"]).unwrap_or_else(|| {
                match (&shared, leader == Some(id)) {
                    (Some(shared), true) => shared.clone(),
                    (Some(shared), false) => shared.join(id),
                    (None, true) => self.dir.join("workspace"),
                    (None, false) => self.dir.join(format!("workspace-{id}")),
                }
            }),
            is_default: default == Some(id),
        };
        Ok(entries.iter().map(agent).collect())
    }

    /// A path as the config writes it, with `~` and `${VARIABLES}`.
    fn path(&self, written: &Value) -> Option<PathBuf> {
        #[expect(clippy::expect_used, reason = "the pattern is a constant, and tested")]
        static VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$(\$)?\{([A-Z_][A-Z0-9_]*)\}").expect("valid"));
        let written = written.as_str().map(str::trim).filter(|text| !text.is_empty())?;
        let path = VARIABLE.replace_all(written, |found: &Captures| match found.get(1) {
            Some(_escape) => found[0][1..].to_owned(),
            None => std::env::var(&found[2])
                .ok()
                .filter(|value| !value.is_empty())
                .unwrap_or_else(|| found[0].to_owned()),
        });
        Some(self.dir.join(expand_home(Path::new(&*path))))
    }
}

pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// The id that OpenClaw makes of what a person wrote.
pub fn agent_id(written: &str) -> String {
    let lower = written.trim().to_lowercase();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    let words: Vec<_> = lower.split(|c| !is_allowed(c)).filter(|word| !word.is_empty()).collect();
    let joined = words.join("-");
    let is_valid = joined == lower && lower.starts_with(|c: char| c.is_ascii_alphanumeric());
    match if is_valid { &joined } else { joined.trim_matches('-') } {
        "" => IMPLICIT_AGENT.to_owned(),
        id => id.chars().take(64).collect(),
    }
}

fn load(file: &Path, depth: usize) -> anyhow::Result<Value> {
    let text =
        fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut value = json5::from_str(text.trim_start_matches('\u{feff}'))
        .with_context(|| format!("{} is not JSON5", file.display()))?;
    include(&mut value, file, depth)?;
    Ok(value)
}

/// Replaces each `$include` under `value` by the files that it names. Its siblings win.
fn include(value: &mut Value, file: &Path, depth: usize) -> anyhow::Result<()> {
    let members = match value {
        Value::Array(items) => return items.iter_mut().try_for_each(|v| include(v, file, depth)),
        Value::Object(members) => members,
        _ => return Ok(()),
    };
    let named = members.remove(INCLUDE);
    members.values_mut().try_for_each(|member| include(member, file, depth))?;
    let names = match named {
        None => return Ok(()),
        Some(Value::Array(names)) => names,
        Some(name) => vec![name],
    };
    let mut whole = serde_json::json!({});
    for name in names {
        let Some(name) = name.as_str() else {
            bail!("in {}, {INCLUDE} takes a path or a list of paths", file.display());
        };
        ensure!(
            depth < MAX_INCLUDE_DEPTH,
            "in {}, {INCLUDE} {} is circular or more than {MAX_INCLUDE_DEPTH} deep",
            file.display(),
            quoted(name)
        );
        merge(&mut whole, load(&file.with_file_name(name), depth + 1)?);
    }
    if !members.is_empty() {
        merge(&mut whole, value.take());
    }
    *value = whole;
    Ok(())
}

fn merge(earlier: &mut Value, later: Value) {
    match (earlier, later) {
        (Value::Object(earlier), Value::Object(later)) => {
            for (key, value) in later {
                merge(earlier.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(earlier), Value::Array(later)) => earlier.extend(later),
        (earlier, later) => *earlier = later,
    }
}
