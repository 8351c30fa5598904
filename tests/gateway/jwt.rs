use std::sync::Arc;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{self, KeySize};
use aws_lc_rs::signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaEncoding};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp};
use parking_lot::Mutex;

use crate::console::Browser;
use crate::support::*;

struct Key {
    id: &'static str,
    pair: Ed25519KeyPair,
}

impl Key {
    fn new(id: &'static str) -> Self {
        Self { id, pair: Ed25519KeyPair::generate().unwrap() }
    }

    fn jwk(&self) -> Value {
        json!({"kty": "OKP", "crv": "Ed25519", "kid": self.id, "x": URL_SAFE_NO_PAD.encode(self.pair.public_key())})
    }

    fn sign(&self, changes: Value) -> String {
        let key = EncodingKey::from_ed_der(self.pair.to_pkcs8v1().unwrap().as_ref());
        sign(Algorithm::EdDSA, self.id, &key, changes)
    }
}

/// A good agent's claims, but for `changes`, in which null removes one.
fn claims(changes: Value) -> Value {
    let mut claims = json!({"iss": "idp", "aud": "gate", "sub": "default", "exp": get_current_timestamp() + 600, "access": {"roles": "agent"}});
    let all = claims.as_object_mut().unwrap();
    all.extend(changes.as_object().unwrap().clone());
    all.retain(|_, value| !value.is_null());
    claims
}

fn sign(algorithm: Algorithm, key_id: &str, key: &EncodingKey, changes: Value) -> String {
    let mut header = Header::new(algorithm);
    header.kid = Some(key_id.into());
    jsonwebtoken::encode(&header, &claims(changes), key).unwrap()
}

async fn trusting(keys: Value) -> (Gateway, Stub, Arc<Mutex<Value>>) {
    let published = Arc::new(Mutex::new(keys));
    let current = published.clone();
    let issuer =
        Stub::start(move |_| std::future::ready(axum::Json(json!({"keys": *current.lock()}))))
            .await;
    let setup = Setup::new().await.env("AAA_JWT_ISSUER", "idp").env("AAA_JWT_AUDIENCE", "gate");
    (
        setup
            .env("AAA_JWT_JWKS_URL", &issuer.url)
            .env("AAA_JWT_ROLE_CLAIM", "access.roles")
            .env("AAA_JWT_REVIEWER_ROLE", "reviewer")
            .start()
            .await,
        issuer,
        published,
    )
}

#[tokio::test]
async fn the_role_comes_from_a_claim_and_the_subject_is_no_local_name() {
    let key = Key::new("one");
    let (gateway, issuer, _) = trusting(json!([{"kty": "unknown"}, key.jwk()])).await;
    let agent = gateway.caller(&key.sign(json!({})));
    let reviewer = gateway
        .caller(&key.sign(json!({"sub": "Ann@corp", "access": {"roles": ["staff", "reviewer"]}})));
    let task = agent.ask("deploy").await;
    agent.approve(&task).await.refused(403, "reviewer");
    reviewer.get("/operator/agents").await.refused(403, "admin");
    let sealed = reviewer.approve(&task).await.ok();
    assert_eq!(
        (&sealed["sender"], &sealed["basis"]["reviewers"]),
        (&json!("jwt:default"), &json!(["jwt:Ann@corp"]))
    );
    assert_eq!(gateway.agent().get("/a2a/rest/tasks").await.ok()["totalSize"], 0);
    assert_eq!(issuer.received().len(), 1);

    gateway.admin().post("/operator/agents/jwt:default/suspend", "").await.ok();
    agent.try_ask("deploy").await.refused(403, "suspended");
}

#[tokio::test]
async fn only_the_configured_claim_values_grant_reviewer_and_admin() {
    let key = Key::new("one");
    let (gateway, _issuer, _) = trusting(json!([key.jwk()])).await;
    let default_setup = gateway.setup.clone().without("AAA_JWT_REVIEWER_ROLE");
    let custom_setup = (default_setup.clone().env("AAA_JWT_REVIEWER_ROLE", "aaa-reviewer"))
        .env("AAA_JWT_ADMIN_ROLE", "aaa-admin");
    let (default, custom) = (default_setup.start().await, custom_setup.start().await);
    // The statuses of a reviewer's route and of an admin's.
    for (gateway, roles, expected) in [
        (&default, json!("admin"), [401, 401]),
        (&default, json!(["staff", "reviewer"]), [401, 401]),
        (&default, json!(["agent", "admin"]), [403, 403]),
        (&custom, json!(["admin", "reviewer"]), [401, 401]),
        (&custom, json!("aaa-admin-trainee"), [401, 401]),
        (&custom, json!(["agent", "aaa-admin"]), [401, 401]),
        (&custom, json!(["admin", "aaa-reviewer"]), [200, 403]),
        (&custom, json!("aaa-admin"), [200, 200]),
    ] {
        let caller = gateway.caller(&key.sign(json!({"access": {"roles": roles}})));
        let replies = [caller.get("/operator/holds").await, caller.get("/operator/agents").await];
        assert_eq!(replies.map(|reply| reply.status.as_u16()), expected, "{roles}");
    }
    for role in ["agent", "aaa-reviewer"] {
        let output = custom_setup.clone().env("AAA_JWT_ADMIN_ROLE", role).run(&["serve"]).await;
        assert_mentions(&output.stderr, "AAA_JWT_ADMIN_ROLE");
    }
}

#[tokio::test]
async fn every_part_of_a_token_is_checked() {
    let (key, secret) = (Key::new("one"), b"a secret that the issuer published by mistake");
    let (gateway, _issuer, _) = trusting(
        json!([key.jwk(), {"kty": "oct", "kid": "shared", "k": URL_SAFE_NO_PAD.encode(secret)}]),
    )
    .await;
    let good = key.sign(json!({}));
    let unsigned = format!(
        "{}.{}.",
        URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#),
        good.split('.').nth(1).unwrap()
    );
    let hmac = |id, secret: &[u8]| {
        sign(Algorithm::HS256, id, &EncodingKey::from_secret(secret).unwrap(), json!({}))
    };
    for (token, cause) in [
        (key.sign(json!({"iss": "other"})), "another issuer"),
        (key.sign(json!({"aud": "other"})), "another audience"),
        (key.sign(json!({"exp": get_current_timestamp() - 30})), "expired"),
        (key.sign(json!({"nbf": get_current_timestamp() + 300})), "not valid yet"),
        (key.sign(json!({"exp": null})), "no exp"),
        (key.sign(json!({"aud": null})), "no aud"),
        (key.sign(json!({"iss": null})), "no iss"),
        (key.sign(json!({"sub": ""})), "subject"),
        (key.sign(json!({"access": null})), "access.roles"),
        (key.sign(json!({"access": {"roles": ["agent", "reviewer"]}})), "either agent"),
        (Key::new("one").sign(json!({})), "signature"),
        (hmac("one", key.pair.public_key().as_ref()), "no key"),
        (hmac("shared", secret), "no key"),
        (unsigned, "not valid"),
    ] {
        gateway.caller(&token).try_ask("deploy").await.refused(401, cause);
    }
    gateway.caller(&good).ask("deploy").await;
}

/// Put together without the library that the gateway checks it with.
fn signed_by(algorithm: &str, key_id: &str, sign: impl Fn(&[u8]) -> Vec<u8>) -> String {
    let parts = [json!({"alg": algorithm, "kid": key_id}), claims(json!({}))];
    let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(sign(signed.as_bytes())))
}

#[tokio::test]
async fn rsa_and_ecdsa_keys_sign_only_what_they_are_published_for() {
    let random = SystemRandom::new();
    let [ours, other] = [(); 2].map(|()| rsa::KeyPair::generate(KeySize::Rsa2048).unwrap());
    let by_rsa = |pair: &rsa::KeyPair, algorithm, id, padding: &'static dyn RsaEncoding| {
        signed_by(algorithm, id, |text| {
            let mut signature = vec![0; pair.public_modulus_len()];
            pair.sign(padding, &random, text, &mut signature).unwrap();
            signature
        })
    };
    let (p256, p384) =
        (&signature::ECDSA_P256_SHA256_FIXED_SIGNING, &signature::ECDSA_P384_SHA384_FIXED_SIGNING);
    let [p256, p384, stranger] =
        [p256, p384, p256].map(|curve| EcdsaKeyPair::generate(curve).unwrap());
    let by_ec = |pair: &EcdsaKeyPair, algorithm, id| {
        signed_by(algorithm, id, |text| pair.sign(&random, text).unwrap().as_ref().to_vec())
    };
    let ec_jwk = |pair: &EcdsaKeyPair, curve: &str| {
        let point = &pair.public_key().as_ref()[1..];
        let (x, y) = point.split_at(point.len() / 2);
        json!({"kty": "EC", "crv": curve, "kid": curve, "x": URL_SAFE_NO_PAD.encode(x), "y": URL_SAFE_NO_PAD.encode(y)})
    };
    let n = URL_SAFE_NO_PAD.encode(ours.public_key().modulus().big_endian_without_leading_zero());
    let (gateway, _issuer, _) = trusting(json!([
        {"kty": "RSA", "kid": "any", "n": n, "e": "AQAB"},
        {"kty": "RSA", "kid": "rs256", "n": n, "e": "AQAB", "alg": "RS256", "use": "sig"},
        {"kty": "RSA", "kid": "enc", "n": n, "e": "AQAB", "use": "enc"},
        ec_jwk(&p256, "P-256"),
        ec_jwk(&p384, "P-384"),
    ]))
    .await;

    let (pkcs1, pss) = (&signature::RSA_PKCS1_SHA256, &signature::RSA_PSS_SHA256);
    for token in [
        by_rsa(&ours, "RS256", "rs256", pkcs1),
        by_rsa(&ours, "RS512", "any", &signature::RSA_PKCS1_SHA512),
        by_rsa(&ours, "PS256", "any", pss),
        by_ec(&p256, "ES256", "P-256"),
        by_ec(&p384, "ES384", "P-384"),
    ] {
        let task = gateway.caller(&token).ask("deploy").await;
        assert_eq!(gateway.admin().inspect(&task).await["sender"], "jwt:default");
    }
    let as_secret = EncodingKey::from_secret(ours.public_key().as_ref()).unwrap();
    for (token, cause) in [
        (by_rsa(&other, "RS256", "rs256", pkcs1), "signature"),
        (by_rsa(&ours, "RS256", "any", pss), "signature"),
        (by_ec(&stranger, "ES256", "P-256"), "signature"),
        (by_rsa(&ours, "PS256", "rs256", pss), "no key"),
        (by_rsa(&ours, "RS256", "enc", pkcs1), "no key"),
        (by_ec(&p256, "ES256", "any"), "no key"),
        (sign(Algorithm::HS256, "any", &as_secret, json!({})), "no key"),
    ] {
        gateway.caller(&token).try_ask("deploy").await.refused(401, cause);
    }
}

#[tokio::test]
async fn a_rotated_key_is_picked_up_and_the_old_one_dropped() {
    let (old, new) = (Key::new("old"), Key::new("new"));
    let (gateway, _issuer, published) = trusting(json!([old.jwk()])).await;
    gateway.caller(&old.sign(json!({}))).ask("deploy").await;
    *published.lock() = json!([new.jwk()]);
    until("the new key", async || {
        gateway.caller(&new.sign(json!({}))).try_ask("deploy").await.status == 200
    })
    .await;
    gateway.caller(&old.sign(json!({}))).try_ask("deploy").await.refused(401, "no key");
}

#[tokio::test]
async fn a_console_session_ends_with_the_jwt_that_opened_it() {
    let key = Key::new("one");
    let (gateway, _issuer, _) = trusting(json!([key.jwk()])).await;
    let expiry = get_current_timestamp() + 600;
    let token = key.sign(json!({"exp": expiry, "access": {"roles": "reviewer"}}));
    let link = gateway.caller(&token).post("/console/links", "").await.ok();
    let link = text(&link["url"]).rsplit('=').next().unwrap();
    let browsers = [
        Browser::signing_in(&gateway, &[("link", link)]).await,
        Browser::signing_in(&gateway, &[("token", &token)]).await,
    ];
    let ending_then = format!("console_passes WHERE expires_at = to_timestamp({expiry})");
    assert_eq!(gateway.database().count(&ending_then).await, 2);
    assert!(browsers[0].is_signed_in().await);
    gateway.admin().post("/operator/reviewers/jwt:default/suspend", "").await.ok();
    assert!(!browsers[1].is_signed_in().await);
}

#[tokio::test]
async fn after_a_restore_no_subject_is_admitted_until_an_admin_resumes_the_accounts() {
    let key = Key::new("one");
    let (original, _issuer, _) = trusting(json!([key.jwk()])).await;
    original.cli(&["backup", "saved"]).await.ok();
    original.cli(&["reviewers", "suspend", "jwt:mallory"]).await.ok();
    let target = original.setup.clone().env("DATABASE_URL", Database::new().await.url());
    target.run(&["restore", "saved"]).await.ok();
    let restored = target.env("AAA_JWT_ADMIN_ROLE", "admin").start().await;

    let admin = restored.caller(&key.sign(json!({"sub": "mallory", "access": {"roles": "admin"}})));
    let agent = restored.caller(&key.sign(json!({})));
    admin.post("/operator/resume", "").await.refused(403, "suspended");
    agent.try_ask("deploy").await.refused(403, "suspended");
    restored.cli(&["reviewers", "suspend", "jwt:mallory"]).await.ok();
    restored.cli(&["resume", "--accounts"]).await.ok();
    admin.post("/operator/resume", "").await.refused(403, "suspended");
    agent.try_ask("deploy").await.ok();
}

#[tokio::test]
async fn removing_a_role_setting_revokes_what_jwt_reviewers_hold() {
    let key = Key::new("one");
    let (mut gateway, _issuer, _) = trusting(json!([key.jwk()])).await;
    let token = key.sign(json!({"sub": "ann", "access": {"roles": "reviewer"}}));
    let (agent, reviewer) = (gateway.agent(), gateway.caller(&token));
    let standing = json!({"standing": {"scope": "action", "expiresIn": "1h"}});
    reviewer.decide(&agent.ask("deploy").await, "approve", standing).await.ok();
    let task = agent.ask("migrate").await;
    reviewer.approve(&task).await.ok();
    let receipt =
        agent.get(&format!("/receipts/{}", text(&task["id"]))).await.ok()["receipt"].take();
    gateway.cli(&["reviewers", "link", "jwt:ann", "--telegram", "7"]).await.ok();
    assert!(Browser::signing_in(&gateway, &[("token", &token)]).await.is_signed_in().await);
    let database = gateway.database().clone();
    let count_credentials = async || {
        let link_count = database.count("accounts WHERE telegram_user IS NOT NULL").await;
        (database.count("console_passes").await, link_count)
    };

    gateway.setup = gateway.setup.clone().env("AAA_JWT_ADMIN_ROLE", "aaa-admin");
    gateway.crash_and_restart().await;
    assert_eq!(gateway.agent().verdict_on("deploy").await, "SEAL");
    assert_eq!(count_credentials().await, (1, 1));

    gateway.setup = gateway.setup.clone().without("AAA_JWT_REVIEWER_ROLE");
    gateway.crash_and_restart().await;
    let agent = gateway.agent();
    assert_eq!(agent.verdict_on("deploy").await, "HOLD_888");
    assert_eq!(count_credentials().await, (0, 0));
    let redemption = json!({"receipt": receipt, "parts": [{"text": "migrate"}]});
    assert_mentions(&agent.post("/receipts/redeem", redemption).await.text, "withdrawn");
    assert_eq!(database.count("audit_log WHERE events LIKE '%jwt_roles_revoked%'").await, 1);
    gateway.cli(&["audit", "verify"]).await.ok();
}
