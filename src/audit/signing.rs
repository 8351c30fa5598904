//! The gateway's Ed25519 keys, and the JWS that they sign.

use anyhow::{Context, anyhow};
use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::domain::{Digest, EventKey, Invalid, Secret};

/// The claims of one kind of JWS. The type is signed too, so that none can pass for another.
pub trait Claims: Serialize + DeserializeOwned {
    const TYPE: &str;
}

pub struct SigningKey {
    pair: Ed25519KeyPair,
    public: Jwk,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Jwk {
    kty: String,
    crv: String,
    x: String,
    pub kid: String,
    alg: String,
    r#use: String,
}

/// A JWK set.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PublicKeys {
    pub keys: Vec<Jwk>,
}

impl SigningKey {
    /// A new key, as `openssl genpkey -algorithm ed25519` would write it.
    pub fn generate_pem() -> anyhow::Result<Secret> {
        let pkcs8 = Ed25519KeyPair::generate()?.to_pkcs8v1()?;
        Ok(Secret::new(pem::encode(&pem::Pem::new("PRIVATE KEY", pkcs8.as_ref()))))
    }

    pub fn from_pem(text: &Secret) -> anyhow::Result<Self> {
        // The parser's message is dropped, since it may quote the key.
        let pem = pem::parse(text.expose()).map_err(|_| anyhow!("not in PEM form"))?;
        let pair =
            Ed25519KeyPair::from_pkcs8(pem.contents()).context("not an Ed25519 private key")?;
        let x = URL_SAFE_NO_PAD.encode(pair.public_key());
        // The RFC 7638 thumbprint.
        let kid = URL_SAFE_NO_PAD
            .encode(Digest::of(format!(r#"{{"crv":"Ed25519","kty":"OKP","x":"{x}"}}"#)).0);
        let [kty, crv, alg, r#use] = ["OKP", "Ed25519", "EdDSA", "sig"].map(str::to_owned);
        Ok(Self { pair, public: Jwk { kty, crv, x, kid, alg, r#use } })
    }

    pub fn public(&self) -> &Jwk {
        &self.public
    }

    /// Derived from a signature that is never published: no JWS signs text without a dot.
    pub fn event_key(&self) -> EventKey {
        EventKey::new(self.pair.sign(b"aaa-gateway event key").as_ref())
    }

    pub fn sign<C: Claims>(&self, claims: &C) -> serde_json::Result<String> {
        let payload = serde_json::to_string(claims)?;
        let (protected, signature) = self.sign_detached(json!({"typ": C::TYPE}), &payload);
        Ok(format!("{protected}.{}.{signature}", URL_SAFE_NO_PAD.encode(payload)))
    }

    /// A JWS with a detached payload: its protected header and its signature, both encoded.
    pub fn sign_detached(&self, mut header: Value, payload: &str) -> (String, String) {
        header["alg"] = self.public.alg.clone().into();
        header["kid"] = self.public.kid.clone().into();
        let protected = URL_SAFE_NO_PAD.encode(header.to_string());
        let signed = format!("{protected}.{}", URL_SAFE_NO_PAD.encode(payload));
        (protected, URL_SAFE_NO_PAD.encode(self.pair.sign(signed.as_bytes())))
    }
}

impl PublicKeys {
    pub fn only(key: &SigningKey) -> Self {
        Self { keys: vec![key.public.clone()] }
    }

    /// The claims of a JWS of this kind that one of these keys signed. Times are not checked.
    pub fn verify<C: Claims>(&self, jws: &str) -> Result<C, Invalid> {
        let header =
            jsonwebtoken::decode_header(jws).map_err(|_| Invalid::new("it is not a JWT"))?;
        if header.typ.as_deref() != Some(C::TYPE) {
            return Err(Invalid(format!("it is not of the type {}", C::TYPE)));
        }
        let jwk = self.keys.iter().find(|jwk| Some(&jwk.kid) == header.kid.as_ref());
        let key = jwk.and_then(|jwk| DecodingKey::from_ed_components(&jwk.x).ok());
        let key = key.ok_or_else(|| Invalid::new("it was signed by an unknown key"))?;
        let mut validation = Validation::new(Algorithm::EdDSA);
        validation.required_spec_claims.clear();
        validation.validate_exp = false;
        let decoded = jsonwebtoken::decode(jws, &key, &validation);
        Ok(decoded.map_err(|_| Invalid::new("its signature is wrong"))?.claims)
    }
}
