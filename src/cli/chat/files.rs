//! `a2a-sessions/`. A file is replaced whole, under a lock, so a reader never sees half of one.

use std::fs::{self, DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::session::{Exchange, Session, SessionId, last_or_new};
use crate::cli::openclaw::folder::write_private;
use crate::cli::output::note;

pub struct Files(PathBuf);

impl Files {
    pub fn in_folder(openclaw_dir: &Path) -> Self {
        Self(openclaw_dir.join("a2a-sessions"))
    }

    pub fn sessions(&self) -> anyhow::Result<Vec<Session>> {
        Ok(Records::read(self.path(SessionId::INDEX))?.reporting_damage())
    }

    pub fn exchanges(&self, id: &SessionId) -> anyhow::Result<Vec<Exchange>> {
        Ok(Records::read(self.path(id.as_str()))?.reporting_damage())
    }

    pub fn has_history(&self, id: &SessionId) -> bool {
        self.path(id.as_str()).exists()
    }

    /// Changes the stored session that has the id of `session`, storing it first if none has.
    pub fn save(
        &self,
        session: &Session,
        change: impl FnOnce(&mut Session),
    ) -> anyhow::Result<Session> {
        let (id, _lock) = (&session.session_id, self.lock()?);
        if !self.has_history(id) {
            Records::<Exchange>::read(self.path(id.as_str()))?.write()?;
        }
        Records::update(self.path(SessionId::INDEX), |all: &mut Vec<Session>| {
            let stored = last_or_new(all, |stored| stored.session_id == *id, || session.clone());
            change(stored);
            stored.clone()
        })
    }

    /// Changes a session's history, unless the session has been deleted meanwhile.
    pub fn record(
        &self,
        id: &SessionId,
        change: impl FnOnce(&mut Vec<Exchange>),
    ) -> anyhow::Result<()> {
        let _lock = self.lock()?;
        let index = Records::<Session>::read(self.path(SessionId::INDEX))?;
        if index.good.iter().any(|session| session.session_id == *id) {
            Records::update(self.path(id.as_str()), change)?;
        }
        Ok(())
    }

    pub fn delete(&self, id: &SessionId) -> anyhow::Result<()> {
        let _lock = self.lock()?;
        let history = self.path(id.as_str());
        if self.has_history(id) {
            fs::remove_file(&history)
                .with_context(|| format!("cannot remove {}", history.display()))?;
        }
        Records::update(self.path(SessionId::INDEX), |all: &mut Vec<Session>| {
            all.retain(|session| session.session_id != *id);
        })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.join(format!("{name}.jsonl"))
    }

    /// Held until dropped, and never across a call to the gateway.
    fn lock(&self) -> anyhow::Result<File> {
        let lock = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
            let file = File::options().create(true).append(true).open(self.0.join(".lock"))?;
            file.lock().map(|()| file)
        };
        lock().with_context(|| format!("cannot write to {}", self.0.display()))
    }
}

/// A file of JSON records.
struct Records<T> {
    path: PathBuf,
    good: Vec<T>,
    damaged: Vec<Damaged>,
}

/// A line that cannot be read. It is written back as it is, for a person to repair.
struct Damaged {
    number: usize,
    /// How many good records precede it.
    after: usize,
    bytes: Vec<u8>,
}

impl<T: Clone + PartialEq + Serialize + DeserializeOwned> Records<T> {
    /// A record may span lines: the original script indents the index when it deletes from it.
    fn read(path: PathBuf) -> anyhow::Result<Self> {
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let (mut good, mut damaged) = (Vec::new(), Vec::new());
        let mut rest = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let (mut number, mut counted) = (1, 0);
        while let text @ [_, ..] = rest.trim_ascii_start() {
            let mut records = serde_json::Deserializer::from_slice(text).into_iter();
            let length = if let Some(Ok(record)) = records.next() {
                good.push(record);
                records.byte_offset()
            } else {
                let start = bytes.len() - text.len();
                number += memchr::memchr_iter(b'\n', &bytes[counted..start]).count();
                counted = start;
                let line = &text[..memchr::memchr(b'\n', text).unwrap_or(text.len())];
                damaged.push(Damaged { number, after: good.len(), bytes: line.to_vec() });
                line.len()
            };
            rest = &text[length..];
        }
        Ok(Self { path, good, damaged })
    }

    fn reporting_damage(self) -> Vec<T> {
        for Damaged { number, .. } in &self.damaged {
            note(format_args!("Skipped line {number} of {}: it is damaged", self.path.display()));
        }
        self.good
    }

    fn update<R>(path: PathBuf, change: impl FnOnce(&mut Vec<T>) -> R) -> anyhow::Result<R> {
        let mut records = Self::read(path)?;
        let before = records.good.clone();
        let result = change(&mut records.good);
        if records.good != before {
            records.write()?;
        }
        Ok(result)
    }

    fn write(&self) -> anyhow::Result<()> {
        let mut lines = self.good.iter().map(serde_json::to_vec).collect::<Result<Vec<_>, _>>()?;
        for line in self.damaged.iter().rev() {
            lines.insert(line.after.min(self.good.len()), line.bytes.clone());
        }
        lines.iter_mut().for_each(|line| line.push(b'\n'));
        write_private(&self.path, lines.concat())
    }
}
