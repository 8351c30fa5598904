//! Signing in. A session or a link stands for a reviewer's credential, and never outlives it.

use aws_lc_rs::hmac;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use crate::domain::{Digest, Name, Principal, Role, Secret};
use crate::service::auth::as_reviewer;
use crate::service::{Error, ErrorKind, Result, Service, now};
use crate::store::console::{Pass, PassKind};

const SESSION_LASTS: SignedDuration = SignedDuration::from_hours(7 * 24);
const LINK_LASTS: SignedDuration = SignedDuration::from_mins(15);

/// The only time that a pass's secret is seen.
#[derive(Debug)]
pub struct IssuedPass {
    pub secret: Secret,
    pub expires_at: Timestamp,
}

/// A reviewer's credential that has just been checked.
struct Credential {
    holder: Principal,
    /// None for a JWT.
    token: Option<Digest>,
    expires_at: Option<Timestamp>,
}

impl Service {
    pub async fn sign_in(&self, token: &Secret) -> Result<IssuedPass> {
        self.issue(PassKind::Session, self.credential(token).await?).await
    }

    /// Spends the link.
    pub async fn sign_in_by_link(&self, link: &Secret) -> Result<IssuedPass> {
        let spent =
            || Error::new(ErrorKind::Unauthenticated, "this link is used up or has expired");
        if !self.made(link) {
            self.gate.throttle.note_failure()?;
            return Err(spent());
        }
        let pass = self.store.take_pass(PassKind::Link, link.digest()).await?;
        let credential = self.behind(link, pass).await?.ok_or_else(spent)?;
        self.issue(PassKind::Session, credential).await
    }

    pub async fn link_for(&self, token: &Secret) -> Result<IssuedPass> {
        self.issue(PassKind::Link, self.credential(token).await?).await
    }

    /// For whoever started this process, and so holds the first admin's token already.
    pub async fn link_for_first_admin(&self) -> Result<IssuedPass> {
        let holder = Principal { name: Name::first_admin(), role: Role::Admin };
        let token = self.gate.roster.current().await?.token_of(&holder);
        self.issue(PassKind::Link, Credential { holder, token, expires_at: None }).await
    }

    /// Admits one request of a session, under the same limits as its reviewer's token.
    pub async fn admit_session(&self, session: &Secret) -> Result<Principal> {
        let holder = self.session_holder(session).await?;
        self.gate.throttle.admit(&holder).map(|()| holder)
    }

    pub(super) async fn session_holder(&self, session: &Secret) -> Result<Principal> {
        let ended = || Error::new(ErrorKind::Unauthenticated, "the session has ended");
        if !self.made(session) {
            return Err(ended());
        }
        let pass = self.store.pass(PassKind::Session, session.digest()).await?;
        Ok(self.behind(session, pass).await?.ok_or_else(ended)?.holder)
    }

    pub async fn sign_out(&self, session: &Secret) -> Result<()> {
        Ok(self.store.take_pass(PassKind::Session, session.digest()).await.map(drop)?)
    }

    async fn credential(&self, token: &Secret) -> Result<Credential> {
        let holder = self.admit(&[token.expose()]).await?;
        Ok(if as_reviewer(&holder)?.is_issued() {
            Credential { holder, token: None, expires_at: Some(expiry_of_verified_jwt(token)?) }
        } else {
            Credential { holder, token: Some(token.digest()), expires_at: None }
        })
    }

    /// The credential that a pass came from, if both are still good.
    async fn behind(&self, secret: &Secret, pass: Option<Pass>) -> Result<Option<Credential>> {
        let Some(pass) = pass.filter(|pass| now() < pass.expires_at) else { return Ok(None) };
        let roster = self.gate.roster.refresh().await?;
        let token = roster.token_of(&pass.holder);
        let good = roster.is_active(&pass.holder) && binding(secret, token) == pass.binding;
        let expires_at = pass.credential_expires_at;
        Ok(good.then_some(Credential { holder: pass.holder, token, expires_at }))
    }

    async fn issue(&self, kind: PassKind, credential: Credential) -> Result<IssuedPass> {
        let lasts = match kind {
            PassKind::Session => SESSION_LASTS,
            PassKind::Link => LINK_LASTS,
        };
        let expires_at = (now() + lasts).min(credential.expires_at.unwrap_or(Timestamp::MAX));
        let secret = self.pass_secret(rand::random());
        let pass = Pass {
            holder: credential.holder,
            binding: binding(&secret, credential.token),
            expires_at,
            credential_expires_at: credential.expires_at,
        };
        self.store.add_pass(kind, secret.digest(), &pass).await?;
        Ok(IssuedPass { secret, expires_at })
    }

    /// Half of it is a keyed hash of the other half, so that guesses never reach the database.
    fn pass_secret(&self, mut bytes: [u8; 32]) -> Secret {
        let (random, tag) = bytes.split_at_mut(16);
        let hash = hmac::sign(&self.task_id_key, &[b"console pass", &*random].concat());
        tag.copy_from_slice(&hash.as_ref()[..16]);
        Secret::token(bytes)
    }

    fn made(&self, secret: &Secret) -> bool {
        let digits = secret.expose().strip_prefix(Secret::TOKEN_PREFIX).unwrap_or_default();
        const_hex::decode_to_array(digits)
            .is_ok_and(|bytes| self.pass_secret(bytes).digest() == secret.digest())
    }
}

/// The pass's secret goes in too, or the database would hold a hash to guess a weak
/// `AAA_ADMIN_TOKEN` against.
fn binding(secret: &Secret, token: Option<Digest>) -> Digest {
    Digest::of([secret.expose().as_bytes(), &token.map_or([0; 32], |token| token.0)].concat())
}

fn expiry_of_verified_jwt(jwt: &Secret) -> Result<Timestamp> {
    #[derive(Deserialize)]
    struct Claims {
        exp: f64,
    }
    let read = jsonwebtoken::dangerous::insecure_decode::<Claims>(jwt.expose());
    let seconds = read.map_err(Error::internal)?.claims.exp;
    Ok(Timestamp::from_second(seconds as i64).unwrap_or(Timestamp::MAX))
}
