//! A seeded mutation fuzzer. It sees no coverage: it breeds from inputs that a decoder accepts,
//! and from each that it refuses in new words. `FUZZ_SECONDS` and `FUZZ_SEED` make a longer run.

mod mutate;
mod proof;
mod rules;
mod values;

use std::collections::HashSet;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

/// How many accepted inputs, and how many refused ones, are kept to breed from.
const POOL: usize = 300;

pub use mutate::JSON_WORDS;

pub struct Fuzzer<'a> {
    /// Inputs that the decoder accepts.
    pub samples: &'a [&'a [u8]],
    /// Pieces worth inserting, with a space between each two.
    pub words: &'a str,
    /// How many inputs the short run tries.
    pub cases: u64,
}

impl Fuzzer<'_> {
    /// `decode` asserts what must hold of any input, and says whether the decoder took it.
    pub fn run<E: Display>(&self, decode: impl Fn(&[u8]) -> Result<(), E>) {
        let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
        let mut rng = StdRng::seed_from_u64(setting("FUZZ_SEED").unwrap_or(888));
        let until = Instant::now() + Duration::from_secs(setting("FUZZ_SECONDS").unwrap_or(0));
        let attempt = |input: &[u8]| {
            let outcome = catch_unwind(AssertUnwindSafe(|| decode(input)));
            outcome.unwrap_or_else(|_| panic!("the input was b\"{}\"", input.escape_ascii()))
        };
        for sample in self.samples {
            attempt(sample).unwrap_or_else(|cause| panic!("a sample is refused: {cause}"));
        }

        let samples: Vec<Vec<u8>> = self.samples.iter().map(|sample| sample.to_vec()).collect();
        let words: Vec<&str> = self.words.split(' ').collect();
        let (mut accepted, mut refused) = (samples.clone(), samples.clone());
        let (mut tried, mut taken, mut refusals) = (0, 0, HashSet::new());
        while tried < self.cases || Instant::now() < until {
            let pool = *[&samples, &accepted, &accepted, &refused].choose(&mut rng).unwrap();
            let input = mutate::child(pool, &words, &mut rng);
            tried += 1;
            let pool = match attempt(&input) {
                Ok(()) => {
                    taken += 1;
                    &mut accepted
                }
                Err(cause) if refusals.insert(wording(&cause.to_string())) => &mut refused,
                Err(_) => continue,
            };
            if pool.len() == POOL {
                pool.swap_remove(rng.random_range(0..POOL));
            }
            pool.push(input);
        }
        let name = std::thread::current().name().unwrap_or_default().to_owned();
        println!("{name}: {tried} inputs, {taken} accepted, {} kinds of refusal", refusals.len());
    }

    /// For a decoder that is given only UTF-8.
    pub fn run_on_text<E: Display>(&self, decode: impl Fn(&str) -> Result<(), E>) {
        self.run(|input| decode(&String::from_utf8_lossy(input)));
    }
}

/// A refusal without its numbers and what it quotes.
fn wording(cause: &str) -> String {
    let unquoted = cause.split(['"', '`', '\'']).next().unwrap_or_default();
    unquoted.chars().filter(|letter| !letter.is_ascii_digit()).collect()
}
