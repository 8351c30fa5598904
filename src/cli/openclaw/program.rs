//! OpenClaw's own command, which knows how to edit its config and sign in to its server.

use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};

use super::folder::STATE_DIR;
use super::separation::reviewer_variables;

/// Runs `openclaw` on the folder `dir`, and gives what it printed.
pub fn openclaw(dir: &Path, arguments: &[&str], input: &str) -> anyhow::Result<String> {
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;

    let mut command = Command::new("openclaw");
    command.args(arguments).stdin(stdin).env(STATE_DIR, dir).env("NO_COLOR", "1");
    for name in reviewer_variables() {
        command.env_remove(name);
    }
    let output = command.output().context("cannot run `openclaw`: is it on the PATH?")?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    ensure!(
        output.status.success(),
        "`openclaw {}` failed: {}",
        arguments[..arguments.len().min(2)].join(" "),
        format!("{stderr}\n{stdout}").trim()
    );
    Ok(stdout.into_owned())
}
