use jiff::Timestamp;
use proptest::prelude::*;

use super::*;
use crate::audit::{SigningKey, export_block, seal};
use crate::store::{Block, Commit};
use crate::testing::seeded;

/// The lines of an export whose blocks have these sizes, and its last checkpoint.
fn export(key: &SigningKey, sizes: &[usize], word: &str) -> (Vec<String>, String) {
    let (mut text, mut last, mut numbers) = (String::new(), None::<Block>, 1..);
    for size in sizes {
        let events: Vec<String> =
            numbers.by_ref().take(*size).map(|n| format!(r#"{{"{word}":{n}}}"#)).collect();
        let commit = Commit { id: 0, events: events.join("\n"), tags: Vec::new() };
        let block = seal(key, last.as_ref(), std::slice::from_ref(&commit), Timestamp::UNIX_EPOCH)
            .unwrap()
            .block;
        export_block(&mut text, block.clone(), &commit.events);
        last = Some(block);
    }
    (text.lines().map(String::from).collect(), last.unwrap().checkpoint)
}

fn key() -> SigningKey {
    SigningKey::from_pem(&SigningKey::generate_pem().unwrap()).unwrap()
}

fn verify(key: &SigningKey, lines: &[String], saved: Option<&str>) -> Result<i64, String> {
    let mut verifier = Verifier::new(PublicKeys::only(key), false);
    saved.map(|saved| verifier.expect(saved).unwrap());
    let read = lines.iter().try_for_each(|line| verifier.read(line));
    read.and_then(|()| verifier.finish())
        .map(|verified| verified.events)
        .map_err(|fault| format!("{fault:#}"))
}

#[test]
fn each_kind_of_change_is_named_by_its_first_event() {
    let key = key();
    // Lines 0, 4 and 8 open the blocks.
    let (lines, _) = export(&key, &[3, 3, 3], "n");
    let after = |change: fn(&mut Vec<String>)| {
        let mut lines = lines.clone();
        change(&mut lines);
        verify(&key, &lines, None).unwrap_err()
    };
    assert_eq!(
        after(|lines| lines[6] = lines[6].replace(r#""n""#, r#""m""#)),
        "event 5 was altered"
    );
    assert_eq!(after(|lines| lines[6] = lines[6].replacen('5', "50", 1)), "event 5 was renumbered");
    assert_eq!(after(|lines| lines[6] = lines[6].replacen('5', "05", 1)), "event 5 was altered");
    let forged = after(|lines| lines[4] = lines[4].replace('}', r#","seq":4,"event":{}}"#));
    assert!(forged.starts_with("the checkpoint over event 4 is not valid"), "{forged}");
    assert_eq!(after(|lines| drop(lines.remove(6))), "event 5 is missing");
    assert_eq!(after(|lines| drop(lines.pop())), "event 9 is missing");
    assert_eq!(after(|lines| lines.swap(5, 7)), "event 4 is out of order");
    assert_eq!(
        after(|lines| lines.insert(6, lines[1].clone())),
        "an event was inserted after event 4"
    );
    assert!(after(|lines| drop(lines.drain(4..8))).starts_with("event 4 is missing"));
    assert!(after(|lines| drop(lines.drain(..4))).starts_with("event 1 is missing"));
    assert!(verify(&self::key(), &lines, None).unwrap_err().ends_with("unknown key"));
}

#[test]
fn a_saved_checkpoint_shows_truncation_and_rollback() {
    let key = key();
    let (short, saved) = export(&key, &[2, 2], "n");
    assert_eq!(verify(&key, &export(&key, &[2, 2, 2], "n").0, Some(&saved)), Ok(6));
    assert!(verify(&key, &short[..3], Some(&saved)).unwrap_err().starts_with("event 3 is missing"));
    let (other, _) = export(&key, &[2, 2, 2], "other");
    assert!(verify(&key, &other, Some(&saved)).unwrap_err().contains("rolled back"));
    assert_eq!(
        verify(&key, &[&short[..3], &other[3..]].concat(), None).unwrap_err(),
        "event 3 continues another history"
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_change_to_an_export_passes(
        sizes in prop::collection::vec(1..5usize, 1..5),
        (kind, a, b) in (0..4, any::<prop::sample::Index>(), any::<prop::sample::Index>()),
    ) {
        let key = key();
        let (intact, last) = export(&key, &sizes, "n");
        prop_assert_eq!(verify(&key, &intact, Some(&last)), Ok(sizes.iter().sum::<usize>() as i64));

        let (mut lines, line, other) = (intact.clone(), a.index(intact.len()), b.index(intact.len()));
        match kind {
            0 => drop(lines.remove(line)),
            1 => lines.swap(line, other),
            2 => lines.insert(line, intact[other].clone()),
            _ => drop(lines[line].remove(b.index(intact[line].len()))),
        }
        prop_assert_eq!(verify(&key, &lines, Some(&last)).is_ok(), lines == intact);
    }
}
