//! The plugin's files, compiled in.

use std::fs;
use std::path::{Path, PathBuf};

use super::folder::write_private;

macro_rules! files {
    ($($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("../../../openclaw/", $name)))),+]
    };
}

const FILES: &[(&str, &str)] = files![
    "accounts.js",
    "channel.js",
    "exec.js",
    "gate.js",
    "gateway.js",
    "inbox.js",
    "index.js",
    "openclaw.plugin.json",
    "package.json",
    "probe.js",
    "skills/aaa-ask/SKILL.md",
    "skills/aaa-chat/SKILL.md",
    "tools.js",
    "wording.js",
];

pub fn folder(openclaw_dir: &Path) -> PathBuf {
    openclaw_dir.join("aaa").join("plugin")
}

pub fn unpack(folder: &Path) -> anyhow::Result<()> {
    FILES.iter().try_for_each(|(name, text)| write_private(&folder.join(name), text))
}

/// The files in `folder` that are missing, or are not as this binary has them.
pub fn differing(folder: &Path) -> Vec<&'static str> {
    let differs =
        |name, text: &str| !fs::read(folder.join(name)).is_ok_and(|is| is == text.as_bytes());
    FILES.iter().filter(|(name, text)| differs(name, text)).map(|(name, _)| *name).collect()
}
