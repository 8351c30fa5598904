//! The standard input of `aaa run`'s command, read before the request so that the action holds it.

use std::io::{self, BufRead, IsTerminal, Read, Seek, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context as _, ensure};

use crate::cli::output::note;

const MAX_INPUT_BYTES: usize = 1024 * 1024;
/// Agents' shells and CI jobs often leave a pipe open and never write to it.
const FIRST_BYTE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct InputArgs {
    /// Wait for standard input, even if it does not start within 5 seconds
    #[arg(long)]
    stdin: bool,
    /// Connect standard input to the command, for its prompts. The reviewer is told, but does not see the input
    #[arg(long, short)]
    interactive: bool,
}

pub enum Input {
    Text(String),
    Interactive,
}

impl InputArgs {
    pub fn read_input(&self) -> anyhow::Result<Input> {
        if self.interactive {
            return Ok(Input::Interactive);
        }
        if !self.stdin {
            if io::stdin().is_terminal() {
                note("The command gets no input. If it prompts, use --interactive.");
                return Ok(Input::Text(String::new()));
            }
            wait_for_input()?;
        }
        let mut bytes = Vec::new();
        let mut reader = io::stdin().take(MAX_INPUT_BYTES as u64 + 1);
        reader.read_to_end(&mut bytes).context("cannot read standard input")?;
        let advice =
            "so a reviewer cannot read it: name a file in the command, or use --interactive";
        ensure!(
            bytes.len() <= MAX_INPUT_BYTES,
            "standard input exceeds {MAX_INPUT_BYTES} bytes, {advice}"
        );
        let text = String::from_utf8(bytes).ok();
        Ok(Input::Text(text.with_context(|| format!("standard input is not UTF-8, {advice}"))?))
    }
}

/// Waits for the first byte or EOF. An idle pipe and a slow writer cannot be told apart, so the
/// timeout is an error: empty input would lose the slow writer's data.
fn wait_for_input() -> anyhow::Result<()> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(io::stdin().lock().fill_buf().map(drop)));
    let result = receiver.recv_timeout(FIRST_BYTE_TIMEOUT).ok().with_context(|| {
        format!(
            "the command was not run, because standard input is open but had no data for \
             {FIRST_BYTE_TIMEOUT:?}: add </dev/null for no input, --stdin to wait for it, or \
             --interactive to connect it to the command"
        )
    })?;
    result.context("cannot read standard input")
}

impl Input {
    pub fn text(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Interactive => "",
        }
    }

    pub fn open_stdio(&self) -> anyhow::Result<Stdio> {
        if matches!(self, Self::Interactive) {
            return Ok(Stdio::inherit());
        }
        if self.text().is_empty() {
            return Ok(Stdio::null());
        }
        // A pipe would need a writer, and `exec` leaves none.
        let mut file = tempfile::tempfile().context("cannot store standard input")?;
        file.write_all(self.text().as_bytes())?;
        file.rewind()?;
        Ok(file.into())
    }
}
