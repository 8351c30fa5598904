//! Making a new input from known ones.

use std::ops::Range;

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

const MAX_BYTES: usize = 4096;

pub const JSON_WORDS: &str = "{ } [ ] , : \" \\ {} [] \"\" null true false 0 -0 - . e E+ 1.0 1e-400 \
    1e308 1.7976931348623158e308 179769313486231581e291 9007199254740993 18446744073709551616 \
    -9223372036854775808 \\\" \\\\ \\/ \\n \\u0000 \\u0061 \\ud800 \\udc00 \\ud83d\\ude00 \"a\":1, \
    {\"a\":[]} [[]], \"$serde_json::private::RawValue\" \t \r\n \u{c} \u{7f} \u{85} \u{2028} \u{feff} é 😀";

pub(super) fn child(parents: &[Vec<u8>], words: &[&str], rng: &mut StdRng) -> Vec<u8> {
    let mut input = parents.choose(rng).unwrap().clone();
    for _ in 0..*[1, 1, 1, 2, 2, 4].choose(rng).unwrap() {
        let place = span(&input, rng);
        let before = place.start..place.start;
        let (place, with) = match rng.random_range(0..10) {
            0 => (place, Vec::new()),
            1 => (place, vec![rng.random()]),
            2 => {
                let flip = |byte: &u8| byte ^ (1 << rng.random_range(0..8));
                (place.clone(), input[place].iter().map(flip).collect())
            }
            3 => (before, input[place].repeat(*[1, 1, 2, 31, 64, 300].choose(rng).unwrap())),
            4 | 5 => {
                let other = parents.choose(rng).unwrap();
                (if rng.random() { place } else { before }, other[span(other, rng)].to_vec())
            }
            6 => (before, words.choose(rng).unwrap().as_bytes().to_vec()),
            7 | 8 => (place, words.choose(rng).unwrap().as_bytes().to_vec()),
            _ => {
                // Nesting needs both its ends, which no other step makes.
                let pairs = [("[", "]"), ("(", ")"), ("{\"a\":", "}"), (" ", " ")];
                let ((open, close), depth) =
                    (pairs.choose(rng).unwrap(), *[1, 1, 2, 30, 62].choose(rng).unwrap());
                let (open, close) = (open.repeat(depth), close.repeat(depth));
                (place.clone(), [open.as_bytes(), &input[place], close.as_bytes()].concat())
            }
        };
        input.splice(place, with);
        input.truncate(MAX_BYTES);
    }
    input
}

/// A few bytes, many, or one whole word or number.
fn span(input: &[u8], rng: &mut StdRng) -> Range<usize> {
    let start = rng.random_range(0..=input.len());
    if rng.random() {
        let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.');
        let left = input[..start].iter().rev().take_while(in_word).count();
        return start - left..start + input[start..].iter().take_while(in_word).count();
    }
    let longest = *[1, 1, 4, 16, 400].choose(rng).unwrap();
    start..input.len().min(start + rng.random_range(1..=longest))
}
