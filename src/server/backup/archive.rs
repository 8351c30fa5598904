//! A backup as a file: a tar whose last entry is a hash of the others.
//!
//! It is written and read in one pass, an entry at a time, so it can go through a pipe.

use std::io::{self, Read, Write};

use anyhow::{Context, ensure};
use aws_lc_rs::digest::{self, SHA256};
use jiff::Timestamp;

const CHECKSUM: &str = "checksum";
/// Far above the largest entry that is written, which is a few rows.
const MAX_ENTRY_BYTES: u64 = 1 << 30;
const DAMAGED: &str = "the backup is damaged or cut short";

struct Checksum(digest::Context);

impl Checksum {
    fn new() -> Self {
        Self(digest::Context::new(&SHA256))
    }

    fn add(&mut self, name: &str, contents: &[u8]) {
        self.0.update(format!("{name} {}\n", contents.len()).as_bytes());
        self.0.update(contents);
    }

    fn so_far(&self) -> Vec<u8> {
        const_hex::encode(self.0.clone().finish()).into()
    }
}

pub(super) struct Writer<W: Write> {
    tar: tar::Builder<W>,
    checksum: Checksum,
}

impl<W: Write> Writer<W> {
    pub(super) fn new(output: W) -> Self {
        Self { tar: tar::Builder::new(output), checksum: Checksum::new() }
    }

    pub(super) fn add(&mut self, name: &str, contents: &[u8]) -> anyhow::Result<()> {
        self.checksum.add(name, contents);
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        header.set_mode(0o600);
        header.set_mtime(Timestamp::now().as_second().unsigned_abs());
        self.tar.append_data(&mut header, name, contents).context("cannot write the backup")
    }

    pub(super) fn finish(mut self) -> anyhow::Result<()> {
        self.add(CHECKSUM, &self.checksum.so_far())?;
        self.tar
            .into_inner()
            .and_then(|mut output| output.flush())
            .context("cannot write the backup")
    }
}

pub(super) struct Reader<'a, R: Read> {
    entries: tar::Entries<'a, R>,
    checksum: Checksum,
}

impl<'a, R: Read> Reader<'a, R> {
    pub(super) fn new(tar: &'a mut tar::Archive<R>) -> io::Result<Self> {
        Ok(Self { entries: tar.entries()?, checksum: Checksum::new() })
    }

    /// An entry's name and contents. None says that all before it were as they were written.
    pub(super) fn next(&mut self) -> anyhow::Result<Option<(String, Vec<u8>)>> {
        // The parser's own message is dropped: it quotes what it read, which may be a key.
        let mut entry = self.entries.next().and_then(Result::ok).context(DAMAGED)?;
        ensure!(entry.size() <= MAX_ENTRY_BYTES, DAMAGED);
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let mut contents = Vec::new();
        entry.read_to_end(&mut contents).context("cannot read the backup")?;
        ensure!(contents.len() as u64 == entry.size(), DAMAGED);
        if name == CHECKSUM {
            ensure!(contents == self.checksum.so_far(), DAMAGED);
            return Ok(None);
        }
        self.checksum.add(&name, &contents);
        Ok(Some((name, contents)))
    }
}
