//! `aaa backup` and `aaa restore`. They work on the database itself, and not through a gateway.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use tempfile::NamedTempFile;

use super::Context;
use super::output::{self, Sheet, time};
use crate::server::DatabaseSetting;
use crate::server::backup::{self, Contents};

const QUARANTINE_NOTE: &str = "\
The restore withdraws receipts, standing approvals and votes, ends console sessions, and replaces
a generated admin token. The gateway starts halted, with every account but `admin` suspended.
Repeat the revocations made since the backup, then run `aaa resume --accounts` and `aaa resume`.";

#[derive(clap::Args)]
pub struct Backup {
    /// The file to make, or - for standard output
    file: PathBuf,
    #[command(flatten)]
    database: DatabaseSetting,
}

#[derive(clap::Args)]
pub struct Restore {
    /// The backup, or - for standard input
    file: PathBuf,
    /// Keep receipts, standing approvals, accounts and tokens, and do not halt. Only if no gateway has run since the backup
    #[arg(long = "move")]
    is_move: bool,
    #[command(flatten)]
    database: DatabaseSetting,
}

impl Backup {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        let (data_dir, file) = (context.data_dir()?, &self.file);
        if file == Path::new("-") {
            ensure!(
                !io::stdout().is_terminal(),
                "a backup holds keys: send it to a file or a pipe"
            );
            let contents = backup::back_up(&self.database, &data_dir, io::stdout().lock()).await?;
            output::note(describe(&contents).trim_end());
            return Ok(());
        }
        ensure!(!file.exists(), "{} exists already", file.display());
        let cannot_write = || format!("cannot write {}", file.display());
        let folder = std::path::absolute(file)?.parent().with_context(cannot_write)?.to_owned();
        // For its owner alone, and under its name only once it is whole.
        let draft = NamedTempFile::new_in(&folder).with_context(cannot_write)?;
        let contents = backup::back_up(&self.database, &data_dir, draft.as_file()).await?;
        let keep = || {
            draft.as_file().sync_all()?;
            draft.persist_noclobber(file)?;
            File::open(&folder)?.sync_all()
        };
        keep().with_context(cannot_write)?;
        context.show(&contents, describe)
    }
}

impl Restore {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        let input: Box<dyn io::Read> = if self.file == Path::new("-") {
            Box::new(io::stdin().lock())
        } else {
            let file = File::open(&self.file);
            Box::new(file.with_context(|| format!("cannot read {}", self.file.display()))?)
        };
        let contents =
            backup::restore(&self.database, &context.data_dir()?, input, self.is_move).await?;
        if !self.is_move {
            output::note(QUARANTINE_NOTE);
        }
        context.show(&contents, describe)
    }
}

fn describe(contents: &Contents) -> String {
    let no_key = "the key that signs the log is not in this backup: keep AAA_SIGNING_KEY with it";
    let live = "a gateway was running, so `aaa restore --move` does not accept this backup";
    Sheet::default()
        .line("Taken", time(contents.taken_at))
        .line("Tasks", contents.tasks)
        .line_if("Secrets", Some(contents.secrets.join(", ")).filter(|files| !files.is_empty()))
        .line_if("Note", contents.live.then_some(live))
        .line_if("Note", (!contents.has_signing_key()).then_some(no_key))
        .finish()
}
