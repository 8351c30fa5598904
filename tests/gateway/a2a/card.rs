use axum::http::Method;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::{Algorithm, DecodingKey};

use crate::support::*;

const CARD: &str = "/.well-known/agent-card.json";

#[tokio::test]
async fn the_card_is_public_and_its_urls_come_from_the_setting() {
    let gateway =
        Setup::new().await.env("AAA_PUBLIC_URL", "https://gate.example/aaa/").start().await;
    let card =
        Reply::to(gateway.caller("").request(Method::GET, CARD).header("host", "evil.example"))
            .await
            .ok();
    let urls = [
        "https://gate.example/aaa/a2a",
        "https://gate.example/aaa/a2a/rest",
        "gate.example:443",
        "https://gate.example/aaa/a2a",
    ];
    assert_eq!(each(&card["supportedInterfaces"], "/url"), urls);
    assert_eq!(card["securitySchemes"]["apiKey"]["apiKeySecurityScheme"]["name"], "x-a2a-key");

    let older = gateway.caller("").get("/.well-known/agent.json").await.ok();
    assert_eq!((&older["url"], &older["protocolVersion"]), (&json!(urls[0]), &json!("0.3.0")));
    assert_eq!(gateway.caller("").get(&format!("{CARD}?A2A-Version=0.3")).await.ok(), older);
}

#[tokio::test]
async fn an_unchanged_card_is_not_sent_again() {
    let gateway = Gateway::start().await;
    let first = gateway.caller("").get(CARD).await;
    assert_mentions(first.headers["cache-control"].to_str().unwrap(), "max-age=300");
    let [etag, modified] =
        ["etag", "last-modified"].map(|name| first.headers[name].to_str().unwrap());
    for (header, value, status) in [
        ("if-none-match", etag, 304),
        ("if-none-match", &format!("\"old\", W/{etag}"), 304),
        ("if-none-match", "\"old\"", 200),
        ("if-modified-since", modified, 304),
        ("if-modified-since", "Mon, 01 Jan 2001 00:00:00 GMT", 200),
    ] {
        let reply =
            Reply::to(gateway.caller("").request(Method::GET, CARD).header(header, value)).await;
        assert_eq!(
            (reply.status.as_u16(), reply.text.is_empty()),
            (status, status == 304),
            "{value}"
        );
        assert_eq!(reply.headers["etag"], etag);
    }
}

#[tokio::test]
async fn the_signature_covers_the_card_and_the_key_outlives_a_restart() {
    let mut gateway = Gateway::start().await;
    let mut card = gateway.caller("").get(CARD).await.ok();
    gateway.crash_and_restart().await;
    let jwk = gateway.caller("").get("/.well-known/jwks.json").await.ok()["keys"][0].take();
    let key = DecodingKey::from_jwk(&serde_json::from_value(jwk).unwrap()).unwrap();
    let signature = card.as_object_mut().unwrap().remove("signatures").unwrap()[0].take();

    // With ASCII keys and no fractions, sorted compact JSON is the RFC 8785 form.
    card.sort_all_objects();
    let verifies = |payload: &str| {
        let signed =
            format!("{}.{}", text(&signature["protected"]), URL_SAFE_NO_PAD.encode(payload));
        jsonwebtoken::crypto::verify(
            text(&signature["signature"]),
            signed.as_bytes(),
            &key,
            Algorithm::EdDSA,
        )
        .unwrap()
    };
    assert!(!card.to_string().is_ascii() && verifies(&card.to_string()));
    assert!(!verifies(&card.to_string().replace("Gateway", "Getaway")));
}
