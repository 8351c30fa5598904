//! Which Postgres the settings name, and reaching it from a command other than `aaa serve`.

mod connection_url;

use anyhow::{Context, ensure};
use sqlx::postgres::PgConnectOptions;
use tokio::task::spawn_blocking;

use super::database_record::{self, Location};
use super::{DataDir, given_secret};
use crate::domain::Secret;
use crate::store::private::{PrivatePostgres, Visit};
use connection_url::parse_database_url;

#[derive(Debug, clap::Args)]
pub struct DatabaseSetting {
    /// An outside Postgres [default: a private one in the data folder]
    #[arg(long, env = "DATABASE_URL", value_name = "URL")]
    database_url: Option<Secret>,
}

/// A Postgres that can be connected to for as long as this lives.
pub(super) struct Reached {
    pub options: PgConnectOptions,
    /// What errors call it.
    pub name: &'static str,
    pub location: Location,
    _private: Option<Visit>,
}

impl DatabaseSetting {
    /// None is the private Postgres.
    pub(super) fn outside(&self) -> anyhow::Result<Option<PgConnectOptions>> {
        let url = given_secret("DATABASE_URL", self.database_url.as_ref())?;
        url.map(|url| parse_database_url(url.expose())).transpose()
    }

    /// Fails if it is an embedded Postgres and the data directory's data is elsewhere.
    pub(super) fn validate_location(&self, data_dir: &DataDir) -> anyhow::Result<Location> {
        if self.outside()?.is_some() {
            return Ok(Location::External);
        }
        database_record::validate_embedded_location(data_dir).map(|()| Location::Embedded)
    }

    /// Whether it is a private Postgres that has yet to be made.
    pub(super) fn is_unmade(&self, data_dir: &DataDir) -> anyhow::Result<bool> {
        Ok(self.outside()?.is_none() && !PrivatePostgres::exists(data_dir.path())?)
    }

    pub(super) async fn reach(&self, data_dir: &DataDir) -> anyhow::Result<Reached> {
        let location = self.validate_location(data_dir)?;
        ensure!(
            !self.is_unmade(data_dir)?,
            "{} holds no database: set AAA_DATA_DIR or DATABASE_URL as for `aaa serve`",
            data_dir.path().display()
        );
        let database = self.reach_or_make(data_dir).await?;
        let validation = database_record::validate_database(data_dir, location, &database.options);
        validation.await.context(database.name)?;
        Ok(database)
    }

    pub(super) async fn reach_or_make(&self, data_dir: &DataDir) -> anyhow::Result<Reached> {
        if let Some(options) = self.outside()? {
            return Ok(Reached {
                options,
                name: "DATABASE_URL",
                location: Location::External,
                _private: None,
            });
        }
        let folder = data_dir.create()?.to_owned();
        let visit = spawn_blocking(move || PrivatePostgres::visit(&folder)).await??;
        Ok(Reached {
            options: visit.options(),
            name: "the private Postgres",
            location: Location::Embedded,
            _private: Some(visit),
        })
    }
}
