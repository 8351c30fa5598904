//! Bearers that an outside issuer has signed.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use arc_swap::ArcSwapOption;
use jsonwebtoken::errors::ErrorKind as JwtError;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Header, Validation};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::Instant;
use url::Url;

use super::unauthenticated;
use crate::domain::{Name, Principal, Role};
use crate::outbound;
use crate::service::{Error, ErrorKind, Result};

pub(super) const EXPIRED: &str = "the JWT has expired";
/// A key that the issuer withdraws stops working within this time.
const KEYS_FRESH_FOR: Duration = Duration::from_secs(60);
/// Known keys carry the gateway through an outage of the issuer this long.
const KEYS_USABLE_FOR: Duration = Duration::from_secs(3600);
/// Made-up key ids cannot cause fetches more often than this.
const FETCH_INTERVAL: Duration = Duration::from_secs(1);
const FETCH_DEADLINE: Duration = Duration::from_secs(3);
const MAX_JWKS_BYTES: usize = 1 << 20;
const CLOCK_LEEWAY_SECONDS: u64 = 5;

#[derive(Debug, Clone)]
pub struct JwtSettings {
    pub issuer: String,
    pub audience: String,
    pub jwks_url: Url,
    pub role_claim: String,
    /// The values of `role_claim` that grant these roles. With `None`, no JWT has the role.
    pub reviewer_role: Option<String>,
    pub admin_role: Option<String>,
}

impl JwtSettings {
    /// Identifies each way in which a JWT becomes a reviewer or an admin.
    pub(super) fn list_role_mappings(&self) -> Vec<String> {
        let roles = [("reviewer", &self.reviewer_role), ("admin", &self.admin_role)];
        let to_mapping = |(role, value): (&str, &Option<String>)| {
            let mapping =
                json!([self.issuer, self.audience, self.role_claim, value.as_ref()?, role]);
            Some(mapping.to_string())
        };
        roles.into_iter().filter_map(to_mapping).collect()
    }
}

pub(super) struct Issuer {
    settings: JwtSettings,
    client: reqwest::Client,
    keys: ArcSwapOption<KeySet>,
    last_fetch: Mutex<Option<Instant>>,
}

struct KeySet {
    keys: Vec<Key>,
    fetched: Instant,
}

struct Key {
    id: Option<String>,
    algorithm: Option<Algorithm>,
    key: DecodingKey,
}

impl Issuer {
    pub(super) fn new(settings: JwtSettings) -> reqwest::Result<Self> {
        let client = outbound::client().timeout(FETCH_DEADLINE).build()?;
        Ok(Self { settings, client, keys: ArcSwapOption::empty(), last_fetch: Mutex::new(None) })
    }

    pub(super) async fn verify(&self, token: &str) -> Result<Principal> {
        let header = jsonwebtoken::decode_header(token).map_err(refuse)?;
        let keys = self.keys_for(&header).await?;
        let key = keys.find(&header).ok_or_else(|| {
            unauthenticated("the issuer publishes no key for the JWT's key id and algorithm")
        })?;
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.settings.issuer]);
        validation.set_audience(&[&self.settings.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        validation.validate_nbf = true;
        validation.leeway = CLOCK_LEEWAY_SECONDS;
        let claims: Value = jsonwebtoken::decode(token, key, &validation).map_err(refuse)?.claims;
        let name = Name::issued(claims["sub"].as_str().unwrap_or_default())
            .map_err(|invalid| unauthenticated(invalid.0))?;
        Ok(Principal { name, role: self.role(&claims)? })
    }

    /// The claim is a word or a list of words, under its own name or a dotted path.
    fn role(&self, claims: &Value) -> Result<Role> {
        let path = &self.settings.role_claim;
        let claim =
            claims.get(path).unwrap_or_else(|| path.split('.').fold(claims, |at, key| &at[key]));
        let has = |word: &str| {
            claim == word || claim.as_array().is_some_and(|all| all.iter().any(|w| w == word))
        };
        let is_reviewer = self.settings.reviewer_role.as_deref().is_some_and(has);
        let is_admin = self.settings.admin_role.as_deref().is_some_and(has);
        match (has("agent"), is_reviewer, is_admin) {
            (true, false, false) => Ok(Role::Agent),
            (false, _, true) => Ok(Role::Admin),
            (false, true, false) => Ok(Role::Reviewer),
            _ => Err(unauthenticated(format!(
                "the JWT's {path} claim must contain either agent, or the value of \
                 AAA_JWT_REVIEWER_ROLE or AAA_JWT_ADMIN_ROLE"
            ))),
        }
    }

    async fn keys_for(&self, header: &Header) -> Result<Arc<KeySet>> {
        let usable =
            || self.keys.load_full().filter(|keys| keys.fetched.elapsed() < KEYS_USABLE_FOR);
        let turn = match usable().filter(|keys| keys.find(header).is_some()) {
            Some(keys) if keys.fetched.elapsed() < KEYS_FRESH_FOR => return Ok(keys),
            // One request renews the keys; the rest need not wait for it.
            Some(_) => self.last_fetch.try_lock().ok(),
            None => Some(self.last_fetch.lock().await),
        };
        if let Some(mut last_fetch) = turn
            && last_fetch.is_none_or(|at| at.elapsed() >= FETCH_INTERVAL)
        {
            // Set before as well as after: the caller may hang up in between.
            *last_fetch = Some(Instant::now());
            match self.fetch().await {
                Ok(keys) => self.keys.store(Some(keys.into())),
                Err(error) => tracing::warn!("cannot fetch AAA_JWT_JWKS_URL: {error:#}"),
            }
            *last_fetch = Some(Instant::now());
        }
        usable().ok_or_else(|| {
            Error::new(ErrorKind::Unavailable, "the JWT issuer's keys are unavailable")
        })
    }

    async fn fetch(&self) -> anyhow::Result<KeySet> {
        #[derive(Deserialize)]
        struct Jwks {
            keys: Vec<Value>,
        }
        let response = self.client.get(self.settings.jwks_url.clone()).send().await;
        let response = response.and_then(reqwest::Response::error_for_status);
        let body =
            outbound::read_body(response.map_err(reqwest::Error::without_url)?, MAX_JWKS_BYTES);
        let jwks: Jwks = serde_json::from_slice(&body.await?).context("not a key set")?;
        Ok(KeySet {
            keys: jwks.keys.into_iter().filter_map(Key::read).collect(),
            fetched: Instant::now(),
        })
    }
}

impl Key {
    /// None for a key that cannot check signatures, which must not spoil the others. A shared
    /// secret is one: published, it would let anyone sign.
    fn read(published: Value) -> Option<Self> {
        let algorithm = published["alg"].as_str().map(str::parse).transpose().ok()?;
        let jwk: Jwk = serde_json::from_value(published).ok()?;
        let key = DecodingKey::from_jwk(&jwk).ok()?;
        let signs = matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature));
        (signs && key.family() != AlgorithmFamily::Hmac).then_some(Self {
            id: jwk.common.key_id,
            algorithm,
            key,
        })
    }
}

impl KeySet {
    fn find(&self, header: &Header) -> Option<&DecodingKey> {
        let fits = |key: &&Key| {
            (header.kid.is_none() || key.id == header.kid)
                && key.algorithm.is_none_or(|algorithm| algorithm == header.alg)
                && key.key.family().algorithms().contains(&header.alg)
        };
        self.keys.iter().find(fits).map(|key| &key.key)
    }
}

fn refuse(error: jsonwebtoken::errors::Error) -> Error {
    unauthenticated(match error.kind() {
        JwtError::ExpiredSignature => EXPIRED.into(),
        JwtError::ImmatureSignature => "the JWT is not valid yet".into(),
        JwtError::InvalidIssuer => "the JWT is from another issuer".into(),
        JwtError::InvalidAudience => "the JWT is for another audience".into(),
        JwtError::MissingRequiredClaim(claim) => format!("the JWT has no {claim} claim"),
        JwtError::InvalidSignature => "the JWT's signature is wrong".into(),
        _ => "the token is not valid".into(),
    })
}
