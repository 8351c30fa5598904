//! Which OpenClaw folder is meant, and what `aaa openclaw install` left in it.

use std::collections::BTreeMap;
use std::fs::DirBuilder;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use url::Url;

use super::config::expand_home;
use crate::domain::{Name, json};

pub const STATE_DIR: &str = "OPENCLAW_STATE_DIR";
/// In the home folder. The original `a2a-chatting.sh` keeps the same file.
const CHOICE_FILE: &str = ".a2a-chatting.conf";

/// The folder of the OpenClaw that runs this command, else the chosen one, else the usual one.
pub fn find() -> anyhow::Result<PathBuf> {
    if let Some(dir) = from_environment() {
        return Ok(dir);
    }
    chosen()?.map_or_else(|| Ok(home()?.join(".openclaw")), Ok)
}

pub fn from_environment() -> Option<PathBuf> {
    env::var_os(STATE_DIR).filter(|dir| !dir.is_empty()).map(|dir| expand_home(dir.as_ref()))
}

/// What `aaa chat config` was given.
pub fn chosen() -> anyhow::Result<Option<PathBuf>> {
    let text = read_if_present(&home()?.join(CHOICE_FILE))?.unwrap_or_default();
    let dir = text.trim_start_matches('\u{feff}').trim();
    Ok((!dir.is_empty()).then(|| expand_home(dir.as_ref())))
}

pub fn choose(dir: &Path) -> anyhow::Result<()> {
    let line = dir.to_str().filter(|dir| !dir.contains('\n'));
    let line = line.context("the folder's path must be one line of UTF-8")?;
    let file = home()?.join(CHOICE_FILE);
    fs::write(&file, format!("{line}\n"))
        .with_context(|| format!("cannot write {}", file.display()))
}

fn home() -> anyhow::Result<PathBuf> {
    dirs::home_dir().context("this user has no home folder: set HOME")
}

fn read_if_present(file: &Path) -> anyhow::Result<Option<String>> {
    match fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {}", file.display())),
    }
}

/// For its owner alone, and in one step, since another program may be reading it.
pub fn write_private(path: &Path, contents: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(path);
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut draft = NamedTempFile::new_in(folder)?;
        draft.write_all(contents.as_ref())?;
        draft.as_file().sync_all()?;
        draft.persist(path).map(drop).map_err(|lost| lost.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// `aaa/gateway.json`: the gateway that the folder's agents are registered with.
#[derive(Serialize, Deserialize)]
pub struct Installation {
    pub url: Url,
    /// Each agent's name on the gateway, by its OpenClaw id.
    pub agents: BTreeMap<String, Name>,
    /// The gateway's rules file, if it is on this machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<PathBuf>,
    /// Keeps the token files apart from those for the gateway that was used before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub series: Option<u32>,
}

impl Installation {
    pub fn file(dir: &Path) -> PathBuf {
        dir.join("aaa").join("gateway.json")
    }

    pub fn token_file(&self, dir: &Path, agent_id: &str) -> PathBuf {
        let series = self.series.map(|series| format!(".{series}")).unwrap_or_default();
        dir.join("aaa").join(format!("{agent_id}{series}.token"))
    }

    /// Whether `path` is the agent's token file in any series.
    pub fn is_token_file(dir: &Path, agent_id: &str, path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension == "token")
            && path.with_extension("").with_extension("") == dir.join("aaa").join(agent_id)
    }

    /// Empty before `install`.
    pub fn names(dir: &Path) -> anyhow::Result<BTreeMap<String, Name>> {
        Ok(Self::read(dir)?.map(|installed| installed.agents).unwrap_or_default())
    }

    pub fn read(dir: &Path) -> anyhow::Result<Option<Self>> {
        let file = Self::file(dir);
        let Some(text) = read_if_present(&file)? else { return Ok(None) };
        let damaged = || format!("{} is damaged: run `aaa openclaw install`", file.display());
        let read: Self = json::parse(text.as_bytes()).with_context(damaged)?;
        ensure!(matches!(read.url.scheme(), "http" | "https"), damaged());
        Ok(Some(read))
    }
}
