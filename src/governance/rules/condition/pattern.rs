//! Regular expressions whose memory is bounded for a whole rule set.
//!
//! `regex::Regex` reports no size, and keeps megabytes of cache for each pattern and thread. This
//! module uses the same engines directly, so that it can account for both.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use regex_automata::hybrid::dfa::{self, DFA};
use regex_automata::nfa::thompson::pikevm::{self, PikeVM};
use regex_automata::nfa::thompson::{NFA, WhichCaptures};
use regex_automata::util::prefilter::Prefilter;
use regex_automata::util::syntax;
use regex_automata::{Input, MatchKind};

use crate::domain::Invalid;
use crate::domain::text::quoted;

const MIB: usize = 1024 * 1024;
const MAX_PATTERN_BYTES: usize = MIB;
const MAX_TOTAL_PATTERN_BYTES: usize = 32 * MIB;
const MAX_TOTAL_CACHE_BYTES: usize = 32 * MIB;
/// The fixed-size tables of an NFA and a lazy DFA, which `memory_usage` omits.
const PATTERN_OVERHEAD_BYTES: usize = 2048;

/// The memory that the patterns of one rule set use.
#[derive(Debug, Default)]
pub struct PatternMemory {
    compiled_bytes: usize,
    cache_bytes: Arc<AtomicUsize>,
}

#[derive(Debug)]
pub struct Pattern {
    dfa: DFA,
    /// Runs when the DFA cannot: on `\b` in non-ASCII text, or when its cache thrashes.
    fallback: PikeVM,
    #[expect(clippy::vec_box, reason = "each search moves a cache out and back")]
    idle_caches: Mutex<Vec<Box<Cache>>>,
    total_cache_bytes: Arc<AtomicUsize>,
}

#[derive(Debug)]
struct Cache {
    dfa: dfa::Cache,
    fallback: Option<pikevm::Cache>,
    /// This cache's share of `total_cache_bytes`.
    reserved_bytes: usize,
}

impl Pattern {
    pub fn compile(source: &str, memory: &mut PatternMemory) -> Result<Self, Invalid> {
        let pattern = Self::build(source, memory.cache_bytes.clone()).map_err(|cause| {
            // In a syntax error, the earlier lines draw the pattern with a caret under it.
            let cause = cause.to_string();
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Invalid(format!("bad regular expression {}: {cause}", quoted(source)))
        })?;
        memory.compiled_bytes += PATTERN_OVERHEAD_BYTES
            + pattern.dfa.get_nfa().memory_usage()
            + pattern.dfa.get_config().get_prefilter().map_or(0, Prefilter::memory_usage);
        if memory.compiled_bytes > MAX_TOTAL_PATTERN_BYTES {
            return Err(Invalid(format!(
                "the patterns up to {} compile to more than {} MiB, the limit for one file: \
                 use fewer, or ASCII classes such as [a-z]{{40}} instead of \\w{{40}}",
                quoted(source),
                MAX_TOTAL_PATTERN_BYTES / MIB
            )));
        }
        Ok(pattern)
    }

    fn build(source: &str, total_cache_bytes: Arc<AtomicUsize>) -> anyhow::Result<Self> {
        let hir = syntax::parse(source)?;
        // With explicit captures, the fallback's cache would take states × groups.
        let nfa_config = NFA::config()
            .nfa_size_limit(Some(MAX_PATTERN_BYTES))
            .which_captures(WhichCaptures::Implicit);
        let nfa = NFA::compiler().configure(nfa_config).build_from_hir(&hir)?;
        let prefilter = Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, &hir)
            .filter(|_| !nfa.is_always_start_anchored());
        let dfa_config = DFA::config()
            .prefilter(prefilter.clone())
            .unicode_word_boundary(true)
            .skip_cache_capacity_check(true)
            .minimum_cache_clear_count(Some(3))
            .minimum_bytes_per_state(Some(10));
        Ok(Self {
            dfa: DFA::builder().configure(dfa_config).build_from_nfa(nfa.clone())?,
            fallback: PikeVM::builder()
                .configure(PikeVM::config().prefilter(prefilter))
                .build_from_nfa(nfa)?,
            idle_caches: Mutex::default(),
            total_cache_bytes,
        })
    }

    pub fn is_match(&self, text: &str) -> bool {
        let idle_cache = self.idle_caches.lock().pop();
        let mut cache = idle_cache.unwrap_or_else(|| {
            Box::new(Cache { dfa: self.dfa.create_cache(), fallback: None, reserved_bytes: 0 })
        });
        let input = Input::new(text).earliest(true);
        let is_match = match self.dfa.try_search_fwd(&mut cache.dfa, &input) {
            Ok(found) => found.is_some(),
            Err(_) => {
                let cache = cache.fallback.get_or_insert_with(|| self.fallback.create_cache());
                self.fallback.is_match(cache, input)
            }
        };
        self.release_cache(cache);
        is_match
    }

    /// Keeps `cache` for the next search if the rule set's total allows it, and frees it otherwise.
    fn release_cache(&self, mut cache: Box<Cache>) {
        let used_bytes = cache.dfa.memory_usage()
            + cache.fallback.as_ref().map_or(0, pikevm::Cache::memory_usage);
        // `memory_usage` counts lengths. A capacity is up to twice that, unless it was cleared.
        let required_bytes = size_of::<Cache>() + 2 * used_bytes;
        let growth = required_bytes.saturating_sub(cache.reserved_bytes);
        let reserve = |total: usize| Some(total + growth).filter(|n| *n <= MAX_TOTAL_CACHE_BYTES);
        if cache.dfa.clear_count() == 0
            && (growth == 0 || self.total_cache_bytes.try_update(Relaxed, Relaxed, reserve).is_ok())
        {
            cache.reserved_bytes += growth;
            self.idle_caches.lock().push(cache);
        } else {
            self.total_cache_bytes.fetch_sub(cache.reserved_bytes, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use crate::testing::seeded;

    const PATTERN_PIECES: &[&str] = &[
        "a",
        "é",
        "ab|ba",
        "(a|éb)+",
        r"\b",
        r"\B",
        r"(?-u:\b)",
        r"\w",
        r"\s*",
        "^",
        "$",
        "(?m)",
        "(?i)",
        ".",
        "[^a]?",
        "|",
        "(b{2})",
    ];

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn matches_agree_with_the_regex_crate(
            pieces in prop::collection::vec(select(PATTERN_PIECES), 0..5),
            texts in prop::collection::vec("[abAéÉ \n]{0,8}", 8),
        ) {
            let source = pieces.concat();
            let expected = regex::Regex::new(&source).unwrap();
            let pattern = Pattern::compile(&source, &mut PatternMemory::default()).unwrap();
            for text in texts {
                prop_assert_eq!(pattern.is_match(&text), expected.is_match(&text), "{:?}", text);
            }
        }
    }

    #[test]
    fn a_cache_is_freed_when_it_outgrows_the_total() {
        let mut memory = PatternMemory::default();
        let pattern = Pattern::compile("[01]*1[01]{8}x", &mut memory).unwrap();
        let other_bytes = MAX_TOTAL_CACHE_BYTES - 8192;
        memory.cache_bytes.store(other_bytes, Relaxed);
        let get_state = || (pattern.idle_caches.lock().len(), memory.cache_bytes.load(Relaxed));

        assert!(!pattern.is_match("0"));
        assert!(matches!(get_state(), (1, total) if total > other_bytes));
        let text: String = (0..512).map(|number| format!("{number:09b}")).collect();
        assert!(pattern.is_match(&(text + "x")));
        assert_eq!(get_state(), (0, other_bytes));
    }
}
