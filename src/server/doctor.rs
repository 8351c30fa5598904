//! `aaa doctor`: what would stop `aaa serve` with these settings, or should worry its operator.
//! It stores nothing and makes nothing.

use std::os::unix::fs::MetadataExt;

use anyhow::{Context, ensure};
use jiff::SignedDuration;
use serde::Serialize;

use super::secrets::{self, Missing, SECRET_FILES, is_given};
use super::{ADMIN_TOKEN, AGENT_KEY, AGENT_TOKEN, DataDir, Settings, listener};
use crate::domain::duration::roughly;
use crate::governance::Judge;
use crate::governance::rules::RuleSet;
use crate::store::{Backlog, CONNECTIONS, Checkup, FSYNC_OFF, OLDEST_POSTGRES, Schema, describe};
use crate::telemetry::traces::Exporter;

/// Leases and expiries compare the replicas' clocks with margins of about this.
const CLOCK_TOLERANCE: SignedDuration = SignedDuration::from_secs(2);

#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub level: Level,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    Warn,
    Fail,
}

/// An error is a failure.
type Outcome = anyhow::Result<(Level, String)>;

pub async fn examine(settings: &Settings, data_dir: &DataDir) -> Vec<Finding> {
    let checkup = checkup(settings, data_dir).await;
    let mut outcomes = vec![
        ("network", network(settings).await),
        ("data folder", folder(data_dir)),
        ("tokens", tokens(settings, data_dir)),
        ("rules", rules(settings, checkup.as_ref().ok().and_then(Option::as_ref))),
        ("judge", judge(settings).await),
        ("notices", notices(settings)),
        ("traces", traces()),
    ];
    let keyring = checkup.as_ref().ok().and_then(|checkup| checkup.as_ref()?.keyring.as_deref());
    outcomes.push(("signing key", signing_key(settings, data_dir, keyring)));
    match checkup {
        Err(error) => outcomes.push(("database", Err(error))),
        Ok(None) => outcomes.push(("database", judged("a private one is made at the start", []))),
        Ok(Some(checkup)) => {
            outcomes.extend([("database", database(&checkup)), ("schema", schema(&checkup))]);
            outcomes.extend(checkup.backlog.map(|waiting| ("backlog", backlog(&waiting))));
        }
    }
    let finding = |(check, outcome): (_, Outcome)| {
        let (level, detail) = outcome.unwrap_or_else(|error| (Level::Fail, describe(&error)));
        Finding { check, level, detail }
    };
    outcomes.into_iter().map(finding).collect()
}

/// The worries that apply, or else that all is `well`.
fn judged<const N: usize>(well: impl Into<String>, worries: [(bool, &str); N]) -> Outcome {
    let worries: Vec<&str> =
        worries.into_iter().filter_map(|(applies, worry)| applies.then_some(worry)).collect();
    Ok(if worries.is_empty() {
        (Level::Ok, well.into())
    } else {
        (Level::Warn, worries.join("\n"))
    })
}

async fn network(settings: &Settings) -> Outcome {
    let tls = listener::load_tls(settings).await?.is_some();
    let exposed = !settings.host.is_loopback();
    let connections = settings.traffic.connections();
    judged(
        format!(
            "{} on {}, up to {connections} connections",
            if tls { "HTTPS" } else { "HTTP" },
            settings.host
        ),
        [
            (
                exposed
                    && settings.public_url.as_ref().is_none_or(|url| url.scheme() != "https")
                    && !tls,
                "plain HTTP off loopback, and AAA_PUBLIC_URL names no HTTPS proxy in front",
            ),
            (
                connections < 4096.min(settings.traffic.max_connections),
                &format!("the limit on open files leaves room for only {connections} connections"),
            ),
        ],
    )
}

fn folder(data_dir: &DataDir) -> Outcome {
    let path = data_dir.path();
    if !path.try_exists().with_context(|| format!("cannot read {}", path.display()))? {
        return judged(format!("{} is made when it is needed", path.display()), []);
    }
    ensure!(path.is_dir(), "AAA_DATA_DIR {} is not a folder", path.display());
    let is_open = |name: &&str| path.join(name).metadata().is_ok_and(|it| it.mode() & 0o077 != 0);
    let open: Vec<&str> = SECRET_FILES.into_iter().chain(["postgres"]).filter(is_open).collect();
    let worry = format!("other users have access to {} in {}", open.join(", "), path.display());
    judged(path.display().to_string(), [(!open.is_empty(), &worry)])
}

fn tokens(settings: &Settings, data_dir: &DataDir) -> Outcome {
    let credentials = secrets::credentials(settings, data_dir, Missing::Imagine)?;
    let mut all = credentials
        .default_agent
        .iter()
        .chain([&credentials.first_admin])
        .chain(&credentials.scraper);
    // Whoever sets the key, and does not take the folder's, has replicas with folders of their own.
    let shares_key = matches!(settings.database.outside(), Ok(Some(_)))
        && is_given("AAA_SIGNING_KEY", settings.signing_key.as_ref());
    let unshared: Vec<&str> = [
        (AGENT_TOKEN.setting, &settings.a2a_token),
        (AGENT_KEY.setting, &settings.a2a_api_key),
        (ADMIN_TOKEN.setting, &settings.admin_token),
    ]
    .into_iter()
    .filter_map(|(name, value)| (shares_key && !is_given(name, value.as_ref())).then_some(name))
    .collect();
    judged(
        "none is published or short",
        [
            (settings.dev, "AAA_DEV accepts two tokens that anyone can know"),
            (
                all.any(secrets::is_short),
                "one is short enough to guess: unset it to have it generated",
            ),
            (
                !unshared.is_empty(),
                &format!(
                    "set {}, or replicas with other data folders generate other tokens",
                    unshared.join(", ")
                ),
            ),
        ],
    )
}

fn rules(settings: &Settings, checkup: Option<&Checkup>) -> Outcome {
    let active = checkup.and_then(|checkup| checkup.active_rules.as_ref());
    let active_digest = active.map(|active| active.digest);
    let replica_files = checkup.map_or(&[][..], |checkup| &checkup.rule_files);
    let differences: Vec<String> =
        replica_files.iter().filter_map(|file| file.describe_difference(active_digest)).collect();
    let differences = (!differences.is_empty(), &*differences.join("\n"));
    let Some(path) = &settings.rules else {
        if !replica_files.is_empty() {
            return judged("those of the running replicas", [differences]);
        }
        let warning = "AAA_RULES is not set, so a start removes the rules that are active";
        return judged("none", [(active.is_some(), warning)]);
    };
    let rules = RuleSet::load_to_enforce(path).context("AAA_RULES")?;
    if let Some(active) = active.and_then(|active| RuleSet::parse(active.source.as_ref()?).ok()) {
        rules.ensure_not_truncated(&active).context("AAA_RULES")?;
    }
    let writable = path.metadata()?.mode() & 0o002 != 0;
    judged(
        format!("{} in {}", rules.len(), path.display()),
        [
            (
                writable,
                &format!("every user can write {}, and so approve anything", path.display()),
            ),
            (
                !replica_files.is_empty() && active_digest != Some(rules.digest()),
                &format!("{} differs from the rules of the running replicas", path.display()),
            ),
            differences,
        ],
    )
}

async fn judge(settings: &Settings) -> Outcome {
    let Some(judge) = settings.judge()? else {
        return judged("none, so what the rules leave open is held", []);
    };
    let origin = judge.url.origin().ascii_serialization();
    let word = Judge::new(&judge)?.try_out().await.context(origin.clone())?;
    judged(format!("{origin} answered a trial question with {word}"), [])
}

fn notices(settings: &Settings) -> Outcome {
    let channels = settings.notices.destinations(settings.plain_http)?.channels();
    let names: Vec<String> = channels.iter().map(|channel| format!("{channel:?}")).collect();
    judged(if names.is_empty() { "none".to_owned() } else { names.join(", ") + " (not tried)" }, [])
}

fn traces() -> Outcome {
    judged(if Exporter::is_wanted()? { "over OTLP (not tried)" } else { "none" }, [])
}

fn signing_key(settings: &Settings, data_dir: &DataDir, keyring: Option<&str>) -> Outcome {
    let keys = secrets::signing_keys(settings, data_dir, Missing::Imagine)?;
    let Some(keyring) = keyring else { return judged("there is no log to check it against", []) };
    keys.ensure_accepted_by(keyring)?;
    judged(format!("{} may sign this log", keys.current.public().kid), [])
}

async fn checkup(settings: &Settings, data_dir: &DataDir) -> anyhow::Result<Option<Checkup>> {
    settings.database.validate_location(data_dir)?;
    if settings.database.is_unmade(data_dir)? {
        return Ok(None);
    }
    let database = settings.database.reach(data_dir).await?;
    Checkup::of(&database.options).await.context(database.name).map(Some)
}

fn database(Checkup { server, at, .. }: &Checkup) -> Outcome {
    let version = server.version;
    ensure!(
        version >= OLDEST_POSTGRES.cast_signed(),
        "Postgres {version} is older than {OLDEST_POSTGRES}"
    );
    ensure!(!server.standby, "it is read-only: point DATABASE_URL at the primary");
    ensure!(server.fsync, FSYNC_OFF);
    let encoding = server.encoding.as_str();
    ensure!(matches!(encoding, "UTF8" | "SQL_ASCII"), "its encoding is {encoding}, and not UTF8");
    let (skew, free) = (server.clock.duration_since(*at).abs(), server.free_connections);
    judged(
        format!("Postgres {version}, durable, with {free} connections free"),
        [
            (
                free < CONNECTIONS.into(),
                &format!("only {free} connections are free, and a replica takes {CONNECTIONS}"),
            ),
            (skew > CLOCK_TOLERANCE, &format!("its clock is {} off this one", roughly(skew))),
        ],
    )
}

fn schema(Checkup { schema, server, .. }: &Checkup) -> Outcome {
    schema.ensure_known().context("the database")?;
    let (version, latest) = (schema.version(), Schema::latest_version());
    if version == latest {
        return judged(format!("version {version}, up to date"), []);
    }
    ensure!(server.may_create_tables, "this database user may not create tables");
    judged(format!("version {version}; the start migrates it to {latest}"), [])
}

fn backlog(backlog: &Backlog) -> Outcome {
    let age = |seconds| roughly(SignedDuration::try_from_secs_f64(seconds).unwrap_or_default());
    judged(
        format!("{} open holds, {} deliveries due", backlog.open_holds, backlog.outbox),
        [
            (backlog.halted, "the gateway is halted, until `aaa resume`"),
            (
                backlog.oldest_delivery > 900.0,
                &format!("a delivery has been due for {}", age(backlog.oldest_delivery)),
            ),
            (
                backlog.oldest_unsealed_event > 60.0,
                &format!("an event has been unsealed for {}", age(backlog.oldest_unsealed_event)),
            ),
        ],
    )
}
