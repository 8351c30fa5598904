//! Receipts and exports of the log. Nothing passes that says other than what was signed.

use jiff::Timestamp;
use serde_json::json;

use super::{Fuzzer, JSON_WORDS};
use crate::audit::{PublicKeys, Receipt, SigningKey, Verifier, export_block, seal};
use crate::domain::{Digest, Secret, TaskId};
use crate::store::{Block, Commit};

/// The same on every run, and so are its signatures.
fn key() -> SigningKey {
    let ed25519_in_pkcs8 = const_hex::decode("302e020100300506032b657004220420").unwrap();
    let pem = pem::Pem::new("PRIVATE KEY", [ed25519_in_pkcs8, vec![8; 32]].concat());
    SigningKey::from_pem(&Secret::new(pem::encode(&pem))).unwrap()
}

#[test]
fn only_the_receipt_that_was_signed_verifies() {
    let claims = json!({
        "iss": "https://gateway.example", "sub": "bot", "jti": TaskId(uuid::Uuid::nil()),
        "actionDigest": Digest::of("deploy"), "basis": {"kind": "rule", "rule": "r"},
        "approvers": [], "iat": 0, "exp": 60,
    });
    let key = key();
    let (signed, keys) = (
        key.sign(&serde_json::from_value::<Receipt>(claims).unwrap()).unwrap(),
        PublicKeys::only(&key),
    );
    // The last word is the header `{"alg":"none"}`.
    let words = ". .. = == - _ + / A e30 \n é eyJhbGciOiJub25lIn0";
    Fuzzer { samples: &[signed.as_bytes()], words, cases: 3000 }
        .run_on_text(|jws| keys.verify::<Receipt>(jws).map(|_| assert_eq!(jws, signed)));
}

#[test]
fn only_the_events_that_were_signed_verify() {
    let (key, mut export, mut last) = (key(), String::new(), None::<Block>);
    for events in ["{\"n\":1}\n{\"n\":2}", "{\"n\":3}", "{\"n\":4}\n{\"n\":5}"] {
        let commit = Commit { id: 0, events: events.into(), tags: Vec::new() };
        let block = seal(&key, last.as_ref(), &[commit], Timestamp::UNIX_EPOCH).unwrap().block;
        export_block(&mut export, block.clone(), events);
        last = Some(block);
    }
    let checkpoint = last.unwrap().checkpoint;
    let words =
        format!("{JSON_WORDS} \n + {{\"seq\":6,\"event\":{{}}}}\n ,\"seq\":6,\"event\":{{}}");
    // What a reader of JSON Lines finds, and not what the verifier's own cutting does.
    let events = |text: &str| -> Vec<(serde_json::Value, serde_json::Value)> {
        let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim_end());
        let read = |line: &str| line.parse::<serde_json::Value>().unwrap();
        let lines = lines.filter(|line| !line.is_empty()).map(read);
        let events = lines.map(|mut line| (line["seq"].take(), line["event"].take()));
        events.filter(|(_, event)| !event.is_null()).collect()
    };
    Fuzzer { samples: &[export.as_bytes()], words: &words, cases: 1000 }.run_on_text(|text| {
        let mut verifier = Verifier::new(PublicKeys::only(&key), false);
        verifier.expect(&checkpoint).unwrap();
        text.split_inclusive('\n').try_for_each(|line| verifier.read(line))?;
        assert_eq!(verifier.finish()?.events, 5);
        assert_eq!(events(text), events(&export));
        anyhow::Ok(())
    });
}
