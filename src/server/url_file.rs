//! The data directory's `url` file, by which the CLI finds the gateway that may receive the
//! directory's tokens. The gateway locks it while it listens. The lock ends with the process, so
//! a file left by a crash, or copied with the directory, is ignored.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use url::Url;

use super::DataDir;
use crate::outbound::is_same_server;

pub(super) const URL_FILE: &str = "url";

/// Removes the file when dropped.
pub(super) struct UrlFile {
    path: PathBuf,
    locked_file: File,
}

impl UrlFile {
    /// The CLI uses the first of `urls`.
    pub(super) fn publish(data_dir: &DataDir, urls: [&Url; 2]) -> anyhow::Result<Self> {
        let path = data_dir.path().join(URL_FILE);
        let locked_file = data_dir.write_file(&urls.map(Url::as_str).join("\n"), |draft| {
            draft.as_file().lock()?;
            Ok(draft.persist(&path)?)
        })?;
        Ok(Self { path, locked_file })
    }
}

impl Drop for UrlFile {
    fn drop(&mut self) {
        // A replica that shares the directory may have replaced it.
        if let (Ok(own), Ok(current)) = (self.locked_file.metadata(), self.path.metadata())
            && own.ino() == current.ino()
        {
            fs::remove_file(&self.path).ok();
        }
    }
}

impl DataDir {
    /// Empty unless a gateway is running on this directory.
    pub fn read_gateway_urls(&self) -> Vec<Url> {
        let is_locked =
            |file: &File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        let file = File::open(self.path().join(URL_FILE)).ok().filter(is_locked);
        let text = file.and_then(|file| io::read_to_string(file).ok()).unwrap_or_default();
        text.lines().filter_map(|line| line.parse().ok()).collect()
    }

    /// Where to connect if `requested` names this directory's running gateway. Another process can
    /// listen on the same port of another loopback address, so without TLS that is the recorded URL.
    pub fn resolve_gateway_url(&self, requested: &Url) -> Option<Url> {
        let recorded =
            self.read_gateway_urls().into_iter().find(|url| is_same_server(url, requested))?;
        Some(if requested.scheme() == "https" { requested.clone() } else { recorded })
    }

    pub fn belongs_to(&self, url: &Url) -> bool {
        self.resolve_gateway_url(url).is_some()
    }
}
