//! Secrets: from a setting, from the file that `NAME_FILE` names, or generated once.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use url::Url;

use super::{DataDir, Settings};
pub(super) use crate::api::DEV_TOKENS;
use crate::audit::{Keys, SigningKey};
use crate::domain::Secret;
use crate::outbound::{is_loopback, parse_url};
use crate::service::Credentials;

const SHORT_TOKEN: usize = 16;

/// A token's setting, and its file in the data folder.
pub struct TokenSource {
    pub setting: &'static str,
    pub file: &'static str,
}

pub const AGENT_TOKEN: TokenSource = TokenSource { setting: "A2A_TOKEN", file: "a2a-token" };
pub const AGENT_KEY: TokenSource = TokenSource { setting: "A2A_API_KEY", file: "a2a-api-key" };
pub const ADMIN_TOKEN: TokenSource =
    TokenSource { setting: "AAA_ADMIN_TOKEN", file: "admin-token" };

pub(super) const SIGNING_KEY_FILE: &str = "signing-key.pem";
pub(super) const PREVIOUS_KEY_FILE: &str = "previous-signing-key.pem";
/// All that the data folder may hold.
pub(super) const SECRET_FILES: [&str; 5] =
    [SIGNING_KEY_FILE, PREVIOUS_KEY_FILE, AGENT_TOKEN.file, AGENT_KEY.file, ADMIN_TOKEN.file];

/// What to do for a secret that is neither set nor in the data folder.
#[derive(Clone, Copy)]
pub(super) enum Missing {
    Generate,
    /// Generate one but do not keep it, to see what a start would do.
    Imagine,
}

impl Missing {
    fn supply(
        self,
        data_dir: &DataDir,
        file: &str,
        generate: fn() -> anyhow::Result<Secret>,
    ) -> anyhow::Result<Secret> {
        match self {
            Self::Generate => data_dir.secret_or_generate(file, generate),
            Self::Imagine => data_dir.secret_if_any(file)?.map_or_else(generate, Ok),
        }
    }
}

/// The setting's own `value`, or else the contents of the file in `NAME_FILE`.
pub fn given_secret(name: &str, value: Option<&Secret>) -> anyhow::Result<Option<Secret>> {
    let value = value.map(|value| value.expose().trim()).filter(|value| !value.is_empty());
    match (value, std::env::var_os(format!("{name}_FILE")).filter(|path| !path.is_empty())) {
        (Some(_), Some(_)) => bail!("{name} and {name}_FILE are both set: keep one"),
        (None, Some(path)) => {
            read_secret(path.as_ref()).map(Some).with_context(|| format!("{name}_FILE"))
        }
        (value, None) => Ok(value.map(Secret::new)),
    }
}

pub(super) fn secret_url(name: &str, value: Option<&Secret>) -> anyhow::Result<Option<Url>> {
    let url = given_secret(name, value)?.map(|url| parse_url(url.expose()));
    url.transpose().map_err(|cause| anyhow!("{name}: {cause}"))
}

pub(super) fn is_given(name: &str, value: Option<&Secret>) -> bool {
    matches!(given_secret(name, value), Ok(Some(_)))
}

pub fn read_secret(path: &Path) -> anyhow::Result<Secret> {
    let text =
        std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = text.trim_start_matches('\u{feff}').trim();
    ensure!(!text.is_empty(), "{} is empty", path.display());
    Ok(Secret::new(text))
}

pub(super) fn credentials(
    settings: &Settings,
    data_dir: &DataDir,
    missing: Missing,
) -> anyhow::Result<Credentials> {
    let exposed = !settings.host.is_loopback()
        || settings.public_url.as_ref().is_some_and(|url| !is_loopback(url));
    let token = |source: TokenSource, value: &Option<Secret>| {
        let token = match given_secret(source.setting, value.as_ref())? {
            Some(token) => token,
            None => missing.supply(data_dir, source.file, || Ok(Secret::token(rand::random())))?,
        };
        vet_token(source.setting, &token, settings.dev, exposed).map(|()| token)
    };
    let mut default_agent =
        vec![token(AGENT_TOKEN, &settings.a2a_token)?, token(AGENT_KEY, &settings.a2a_api_key)?];
    if settings.dev {
        ensure_dev_mode_is_local(settings)?;
        default_agent.extend(DEV_TOKENS.map(Secret::new));
    }
    let first_admin = token(ADMIN_TOKEN, &settings.admin_token)?;
    ensure!(
        !default_agent.contains(&first_admin),
        "AAA_ADMIN_TOKEN is also an agent's token, which would let that agent approve itself"
    );
    let scraper = given_secret("AAA_METRICS_TOKEN", settings.metrics_token.as_ref())?;
    if let Some(token) = &scraper {
        vet_token("AAA_METRICS_TOKEN", token, false, exposed)?;
        ensure!(
            *token != first_admin && !default_agent.contains(token),
            "AAA_METRICS_TOKEN is also a caller's token, which would let the scraper act as them"
        );
    }
    Ok(Credentials { default_agent, first_admin, scraper, jwt: settings.jwt()? })
}

fn ensure_dev_mode_is_local(settings: &Settings) -> anyhow::Result<()> {
    let remote_setting = if settings.public_url.as_ref().is_some_and(|url| !is_loopback(url)) {
        "AAA_PUBLIC_URL"
    } else if !settings.host.is_loopback() && !settings.published_on_loopback {
        "AAA_HOST"
    } else {
        return Ok(());
    };
    bail!(
        "--dev (AAA_DEV) accepts published tokens, and {remote_setting} is not loopback: remove \
         --dev and use the generated tokens, or set {remote_setting} to loopback"
    )
}

pub(super) fn is_short(token: &Secret) -> bool {
    token.expose().len() < SHORT_TOKEN
}

fn vet_token(setting: &str, secret: &Secret, dev: bool, exposed: bool) -> anyhow::Result<()> {
    let token = secret.expose();
    ensure!(
        dev || !DEV_TOKENS.contains(&token),
        "{setting} is a published development token: unset it to have one generated, or pass --dev"
    );
    ensure!(
        token.bytes().all(|byte| byte.is_ascii_graphic()),
        "{setting} must be printable ASCII with no spaces"
    );
    if is_short(secret) {
        ensure!(
            !exposed,
            "{setting} is short enough to guess, and the gateway can be reached from other \
             machines: give it at least {SHORT_TOKEN} characters"
        );
        tracing::warn!("{setting} is short enough to guess: unset it to have one generated");
    }
    Ok(())
}

pub(super) fn signing_keys(
    settings: &Settings,
    data_dir: &DataDir,
    missing: Missing,
) -> anyhow::Result<Keys> {
    let read = |setting: &str, pem: Secret| {
        SigningKey::from_pem(&pem).with_context(|| {
            format!("{setting} (make one with `openssl genpkey -algorithm ed25519`)")
        })
    };
    let current = match given_secret("AAA_SIGNING_KEY", settings.signing_key.as_ref())? {
        Some(pem) => pem,
        None => missing.supply(data_dir, SIGNING_KEY_FILE, SigningKey::generate_pem)?,
    };
    let previous =
        match given_secret("AAA_PREVIOUS_SIGNING_KEY", settings.previous_signing_key.as_ref())? {
            None => data_dir.secret_if_any(PREVIOUS_KEY_FILE)?,
            given => given,
        };
    Ok(Keys {
        current: read("AAA_SIGNING_KEY", current)?,
        previous: previous.map(|pem| read("AAA_PREVIOUS_SIGNING_KEY", pem)).transpose()?,
        replace_lost: settings.replace_lost_signing_key,
    })
}
