//! The folder that holds the private Postgres and the generated secrets.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use nix::unistd::{AccessFlags, access};
use tempfile::NamedTempFile;

use super::database_record::RECORD_FILE;
use super::secrets::{SECRET_FILES, read_secret};
use super::url_file::URL_FILE;
use crate::domain::Secret;

#[derive(Debug, Clone)]
pub struct DataDir(PathBuf);

impl DataDir {
    pub fn at(given: Option<PathBuf>) -> anyhow::Result<Self> {
        let usual = || Some(dirs::data_local_dir()?.join("aaa-gateway"));
        given.or_else(usual).map(Self).context("this user has no data folder: set AAA_DATA_DIR")
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// A folder that already holds other things keeps its mode. What the gateway puts there is
    /// for its owner alone in any case.
    pub(super) fn create(&self) -> anyhow::Result<&Path> {
        let create = || {
            fs::create_dir_all(&self.0)?;
            if fs::read_dir(&self.0)?.next().is_none() {
                // A mounted volume may be writable without being ours.
                fs::set_permissions(&self.0, Permissions::from_mode(0o700)).ok();
            }
            io::Result::Ok(self.path())
        };
        create().with_context(|| format!("cannot make AAA_DATA_DIR {}", self.0.display()))
    }

    pub fn secret(&self, file: &str) -> anyhow::Result<Secret> {
        read_secret(&self.0.join(file))
    }

    pub(super) fn secret_if_any(&self, file: &str) -> anyhow::Result<Option<Secret>> {
        match self.0.join(file).try_exists() {
            Ok(false) => Ok(None),
            _ => self.secret(file).map(Some),
        }
    }

    /// The secret in `file`, generated first if there is none. Of replicas that start together
    /// on one folder, all end up with the same.
    pub(super) fn secret_or_generate(
        &self,
        file: &str,
        generate: impl FnOnce() -> anyhow::Result<Secret>,
    ) -> anyhow::Result<Secret> {
        if !self.0.join(file).exists() {
            self.create_file(file, generate()?.expose())?;
        }
        self.secret(file)
    }

    /// Does nothing if `file` exists.
    pub(super) fn create_file(&self, file: &str, contents: &str) -> anyhow::Result<()> {
        self.write_file(contents, |draft| match draft.persist_noclobber(self.0.join(file)) {
            Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
            _ => Ok(()),
        })
    }

    pub(super) fn replace_file(&self, file: &str, contents: &str) -> anyhow::Result<()> {
        self.write_file(contents, |draft| Ok(draft.persist(self.0.join(file)).map(drop)?))
    }

    /// Writes a temporary file with mode 0600, which `persist` renames, and syncs both steps.
    pub(super) fn write_file<T>(
        &self,
        contents: &str,
        persist: impl FnOnce(NamedTempFile) -> io::Result<T>,
    ) -> anyhow::Result<T> {
        let path = self.create()?;
        let write = || {
            let mut draft = NamedTempFile::new_in(path)?;
            writeln!(draft, "{}", contents.trim_end())?;
            draft.as_file().sync_all()?;
            let persisted = persist(draft)?;
            fs::File::open(path)?.sync_all().map(|()| persisted)
        };
        write().with_context(|| format!("cannot write to AAA_DATA_DIR {}", path.display()))
    }

    pub(super) fn is_writable(&self) -> bool {
        access(&self.0, AccessFlags::W_OK).is_ok()
    }

    pub(super) fn has_secrets(&self) -> bool {
        SECRET_FILES.iter().any(|file| self.0.join(file).exists())
    }

    /// Whether a gateway has ever started on it.
    pub fn is_used(&self) -> bool {
        self.has_secrets() || [RECORD_FILE, URL_FILE].iter().any(|file| self.0.join(file).exists())
    }
}
