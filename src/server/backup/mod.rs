//! `aaa backup` and `aaa restore`: the database and the data folder's secrets, as one file.

mod archive;

use std::collections::BTreeMap;
use std::io::{Read, Write};

use anyhow::{Context, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::postgres::PgConnectOptions;

use super::secrets::{PREVIOUS_KEY_FILE, SECRET_FILES, SIGNING_KEY_FILE};
use super::{ADMIN_TOKEN, DataDir, DatabaseSetting, database_record};
use crate::audit::{Keys, SigningKey};
use crate::domain::Secret;
use crate::domain::text::quoted;
use crate::store::{Checkup, Layout, Loader, Snapshot};

const MANIFEST: &str = "aaa-backup.json";
const KEY_FILES: [&str; 2] = [SIGNING_KEY_FILE, PREVIOUS_KEY_FILE];

/// The first entry. Each of the others is `TABLE/NUMBER`, and holds rows.
#[derive(Serialize, Deserialize)]
struct Manifest {
    taken_at: Timestamp,
    layout: Layout,
    /// By their files' names.
    secrets: BTreeMap<String, Secret>,
}

/// What a backup holds.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Contents {
    pub taken_at: Timestamp,
    /// Whether a gateway was running, in which case the backup cannot be used for a move.
    pub live: bool,
    pub tasks: u64,
    pub secrets: Vec<String>,
}

impl Contents {
    fn of(manifest: &Manifest) -> Self {
        let secrets = manifest.secrets.keys().cloned().collect();
        Self { taken_at: manifest.taken_at, live: manifest.layout.live, tasks: 0, secrets }
    }

    pub fn has_signing_key(&self) -> bool {
        self.secrets.iter().any(|file| KEY_FILES.contains(&file.as_str()))
    }
}

pub async fn back_up(
    database: &DatabaseSetting,
    data_dir: &DataDir,
    output: impl Write,
) -> anyhow::Result<Contents> {
    let database = database.reach(data_dir).await?;
    let (snapshot, layout) = Snapshot::take(&database.options).await.context(database.name)?;
    let mut secrets = BTreeMap::new();
    for file in SECRET_FILES {
        secrets.extend(data_dir.secret_if_any(file)?.map(|secret| (file.to_owned(), secret)));
    }
    if keys_are_foreign(&secrets, &database.options).await {
        secrets.retain(|file, _| !KEY_FILES.contains(&file.as_str()));
    }
    let manifest = Manifest { taken_at: Timestamp::now(), layout, secrets };
    let mut contents = Contents::of(&manifest);

    let mut archive = archive::Writer::new(output);
    archive.add(MANIFEST, &serde_json::to_vec_pretty(&manifest)?)?;
    let mut pieces = 0;
    let save = |table: &str, rows: &[u8]| {
        pieces += 1;
        if table == "tasks" {
            contents.tasks += memchr::memchr_iter(b'\n', rows).count() as u64;
        }
        archive.add(&format!("{table}/{pieces:06}"), rows)
    };
    snapshot.read(save).await?;
    archive.finish()?;
    Ok(contents)
}

/// A data folder may hold a key that a setting has replaced, or another gateway's. Saved with the
/// database, it would pass for the key that a restore needs.
async fn keys_are_foreign(secrets: &BTreeMap<String, Secret>, database: &PgConnectOptions) -> bool {
    let Ok(Checkup { keyring: Some(keyring), .. }) = Checkup::of(database).await else {
        return false;
    };
    let keys = KEY_FILES.iter().filter_map(|file| SigningKey::from_pem(secrets.get(*file)?).ok());
    !keys
        .map(|current| Keys { current, previous: None, replace_lost: false })
        .any(|keys| keys.ensure_accepted_by(&keyring).is_ok())
}

/// All or nothing, and only into an unused database. Unless `is_move`, the database is
/// quarantined and a generated admin token is replaced.
pub async fn restore(
    database: &DatabaseSetting,
    data_dir: &DataDir,
    input: impl Read,
    is_move: bool,
) -> anyhow::Result<Contents> {
    let mut tar = tar::Archive::new(input);
    let mut archive = archive::Reader::new(&mut tar)?;
    let manifest = archive.next().ok().flatten().filter(|(name, _)| name == MANIFEST);
    let mut manifest: Manifest = manifest
        .and_then(|(_, text)| serde_json::from_slice(&text).ok())
        .context("this is not a file that `aaa backup` wrote; if it is compressed, unpack it")?;
    manifest.layout.schema.ensure_known().context("the backup")?;
    ensure!(
        !(is_move && manifest.layout.live),
        "--move needs a backup that was taken with no gateway running, and this one may lack later \
         redemptions and revocations: stop every replica and back up again, or omit --move"
    );
    let mut contents = Contents::of(&manifest);
    // The backup's token may have been replaced since, because it leaked.
    let replaces_admin_token = !is_move
        && (manifest.secrets.remove(ADMIN_TOKEN.file).is_some()
            || data_dir.path().join(ADMIN_TOKEN.file).exists());
    for (file, secret) in &manifest.secrets {
        ensure!(SECRET_FILES.contains(&file.as_str()), "the backup has a file {}", quoted(file));
        ensure!(
            data_dir.secret_if_any(file)?.is_none_or(|present| present == *secret),
            "{} is not the backup's, and a restore overwrites nothing: give it a new AAA_DATA_DIR",
            data_dir.path().join(file).display()
        );
    }

    let database = database.reach_or_make(data_dir).await?;
    let mut loader =
        Loader::begin(&database.options, &manifest.layout).await.context(database.name)?;
    while let Some((name, rows)) = archive.next()? {
        let table = name.split('/').next().unwrap_or_default();
        let loaded = loader.load(table, &rows).await;
        let count =
            loaded.with_context(|| format!("cannot load the backup's {}", quoted(&name)))?;
        if table == "tasks" {
            contents.tasks += count;
        }
    }
    let cause = format!("Restored from a backup taken at {:.0}.", manifest.taken_at);
    let quarantine_cause = (!is_move).then_some(cause.as_str());
    let identity = loader.finish_loading(quarantine_cause).await.context(database.name)?;
    database_record::validate_restore(data_dir, &identity)?;
    // First, since a restore that stops in between can then be run again.
    database_record::save_record(data_dir, database.location, identity)?;
    for (file, secret) in manifest.secrets {
        data_dir.create_file(&file, secret.expose())?;
    }
    if replaces_admin_token {
        data_dir.replace_file(ADMIN_TOKEN.file, Secret::token(rand::random()).expose())?;
    }
    loader.commit().await.context(database.name)?;
    Ok(contents)
}
