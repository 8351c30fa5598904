//! `aaa serve`: puts the parts together, runs them, and takes them down in order.

pub mod backup;
mod banner;
mod connections;
mod data_dir;
mod database;
mod database_record;
pub mod doctor;
mod listener;
mod notices;
mod secrets;
mod settings;
mod traffic;
mod url_file;
mod watched;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use sqlx::postgres::PgConnectOptions;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

pub use data_dir::DataDir;
pub use database::DatabaseSetting;
pub use secrets::{ADMIN_TOKEN, AGENT_KEY, AGENT_TOKEN, given_secret, read_secret};
pub use settings::Settings;

use crate::api;
use crate::audit::Keyring;
use crate::delivery::Courier;
use crate::domain::EventKey;
use crate::governance::rules::RuleSet;
use crate::governance::{GovernanceAdapter, Judge};
use crate::outbound::AddressGuard;
use crate::service::{Configuration, Service};
use crate::store::Store;
use crate::store::private::PrivatePostgres;
use database_record::{Location, RecordUpdater};
use listener::Listener;
use secrets::Missing;
use url_file::UrlFile;
use watched::Watched;

/// Beyond the judge's deadline: time to commit the last verdicts and send the last replies.
const DRAIN_MARGIN: Duration = Duration::from_secs(10);

pub async fn serve(settings: Settings, data_dir: DataDir) -> anyhow::Result<()> {
    // All that a setting can get wrong comes first, before the database costs any time.
    let listener = Listener::bind(&settings).await?;
    let public_url = settings.public_url.clone().map_or_else(|| listener.url(), Ok)?;
    let destinations = settings.notices.destinations(settings.plain_http)?;
    let guard = AddressGuard::allowing(&settings.outbound_allow);
    let location = settings.database.validate_location(&data_dir)?;
    database_record::initialize_record(&data_dir)?;
    let configuration = Configuration {
        public_url: public_url.clone(),
        credentials: secrets::credentials(&settings, &data_dir, Missing::Generate)?,
        address_guard: guard.clone(),
        limits: settings.limits(),
        channels: destinations.channels(),
        checkpoint_interval: settings.notices.checkpoint_interval(),
    };
    let keys = secrets::signing_keys(&settings, &data_dir, Missing::Generate)?;
    let governance =
        GovernanceAdapter::new(settings.judge()?.as_ref().map(Judge::new).transpose()?);
    let rules_file = settings.rules.clone().map(|path| (Watched::new([path.clone()]), path));
    let rules = settings.rules.as_deref().map(RuleSet::load_to_enforce);
    let rules = rules.transpose().context("AAA_RULES")?;

    let (store, private_postgres) =
        open_store(settings.database.outside()?, &data_dir, keys.current.event_key()).await?;
    let keyring = Keyring::establish(&store, keys).await?;
    let record_updater = RecordUpdater::start(store.clone(), data_dir.clone(), location).await?;
    let service = Service::new(store.clone(), governance, keyring, configuration).await?;
    if let Some((rules, (watched, path))) = rules.zip(rules_file) {
        let host = nix::unistd::gethostname()?.to_string_lossy().into_owned();
        let port = listener.url()?.port_or_known_default().unwrap_or_default();
        service.start_with_rule_file(rules, host, port).await.context("AAA_RULES")?;
        tokio::spawn(keep_rules_current(service.clone(), watched, path));
    } else {
        service.start_without_rule_file().await?;
    }
    // Only now, so that no task is taken over without the rules.
    service.start();
    let router = api::router(service.clone())?;
    let stop = CancellationToken::new();
    let deliveries =
        tokio::spawn(Courier::new(store, service.clone(), destinations, guard)?.run(stop.clone()));

    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut asked_to_stop =
        async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };
    let local_url = listener.url()?;
    // A certificate is for the public name.
    let urls = if local_url.scheme() == "https" {
        [&public_url, &local_url]
    } else {
        [&local_url, &public_url]
    };
    // Without it, as in a read-only data directory, commands need AAA_URL and a token.
    let url_file = UrlFile::publish(&data_dir, urls).ok();
    banner::print(&settings, &local_url, &public_url, &data_dir, &service).await;
    let mut serving = Box::pin(listener.serve(router, stop.clone()));
    tokio::select! {
        failed = &mut serving => return failed.context("the listener failed"),
        () = asked_to_stop() => tracing::info!("stopping: finishing the requests in flight"),
    }

    service.begin_draining();
    if let Some(delay) = settings.traffic.drain_delay {
        tokio::select! {
            failed = &mut serving => return failed.context("the listener failed"),
            () = tokio::time::sleep(delay) => {}
            () = asked_to_stop() => {}
        }
    }
    drop(url_file);
    service.begin_closing();
    stop.cancel();
    let drained = async {
        serving.await.ok();
        service.finish().await;
        record_updater.stop().await;
        deliveries.await.ok();
    };
    tokio::select! {
        () = drained => {}
        () = tokio::time::sleep(service.limits().judge_deadline + DRAIN_MARGIN) => {
            tracing::warn!("stopping with requests still in flight");
        }
        () = asked_to_stop() => {}
    }
    Ok(spawn_blocking(|| drop(private_postgres)).await?)
}

async fn open_store(
    outside: Option<PgConnectOptions>,
    data_dir: &DataDir,
    event_key: EventKey,
) -> anyhow::Result<(Arc<Store>, Option<PrivatePostgres>)> {
    let open = async |location, options| {
        database_record::validate_database(data_dir, location, &options).await?;
        Store::open(options, event_key).await
    };
    if let Some(options) = outside {
        return Ok((open(Location::External, options).await.context("DATABASE_URL")?.into(), None));
    }
    let folder = data_dir.create()?.to_owned();
    let postgres = spawn_blocking(move || PrivatePostgres::start(&folder)).await??;
    let store =
        open(Location::Embedded, postgres.options()).await.context("the private Postgres")?;
    Ok((store.into(), Some(postgres)))
}

async fn keep_rules_current(service: Arc<Service>, mut file: Watched, path: PathBuf) {
    loop {
        let load = || async { tokio::task::block_in_place(|| RuleSet::load_to_enforce(&path)) };
        service.reload_rule_file(file.reload(load).await).await;
    }
}
