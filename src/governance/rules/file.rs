//! Reads a rules file, refusing anything that might not mean what its author thinks.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::thread;

use serde::Deserialize;
use toml::Spanned;

use super::RuleSet;
use super::condition::{Condition, PatternMemory};
use super::example::{ExampleFields, ExampleReport};
use super::rule::{Rule, Then};
use super::source::{LoadError, Source};
use crate::domain::{Digest, Name, duration};

const MAX_FILE_BYTES: usize = 1024 * 1024;
const MAX_RULES: usize = 1000;
const MAX_REASON_CHARS: usize = 1000;

/// Why a file gave no rule set.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{}:{}: {}", path.display(), error.line, error.cause)]
    Refused { path: PathBuf, error: LoadError },
}

impl RuleSet {
    pub fn load(path: &Path) -> Result<Self, FileError> {
        let refused = |error| FileError::Refused { path: path.into(), error };
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|cause| FileError::Unreadable { path: path.into(), cause })?;
        check_size(&bytes).map_err(refused)?;
        let text = str::from_utf8(&bytes).map_err(|error| {
            let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
            refused(LoadError::new(line, "this is not UTF-8: save the file in that encoding"))
        })?;
        Ok(Self { path: std::path::absolute(path).ok(), ..Self::parse(text).map_err(refused)? })
    }

    /// Loads rules that are to be put in force. It also refuses a file in which an example comes
    /// out looser than expected.
    pub fn load_to_enforce(path: &Path) -> Result<Self, FileError> {
        let rules = Self::load(path)?;
        // One that comes out stricter passes, or a stale example would keep a new guard out.
        match rules.check_examples().into_iter().find(|report| report.actual < report.expected) {
            Some(ExampleReport { name, line, expected, actual, .. }) => Err(rules.file_error(
                line,
                format!("the example \"{name}\" expects {expected}, and the rules say {actual}"),
            )),
            None => Ok(rules),
        }
    }

    /// Fails if these rules look like an interrupted save of `previous`.
    pub fn ensure_not_truncated(&self, previous: &Self) -> Result<(), FileError> {
        let Some(rule) = self.lost_guard(previous) else { return Ok(()) };
        let cause = format!(
            "it looks cut short, since it is the old file without its end, and rule \"{rule}\" \
             has lost by it. If that is meant, change anything else too, such as adding a comment"
        );
        Err(self.file_error(self.source.lines().count().max(1), cause))
    }

    fn file_error(&self, line: usize, cause: String) -> FileError {
        let path = self.path.clone().unwrap_or_default();
        FileError::Refused { path, error: LoadError::new(line, cause) }
    }

    /// Blocks while it compiles, so async callers should run it on a blocking thread.
    pub fn parse(source: &str) -> Result<Self, LoadError> {
        check_size(source.as_bytes())?;
        // Its own thread gives the CEL parser the stack it needs, and contains its panics.
        thread::scope(|scope| {
            thread::Builder::new()
                .stack_size(Condition::COMPILE_STACK_BYTES)
                .spawn_scoped(scope, || compile(Source::new(source)))
                .map_err(|error| LoadError::new(1, format!("cannot start the parser: {error}")))?
                .join()
                .unwrap_or_else(|_| Err(LoadError::new(1, "the parser failed on this file")))
        })
    }
}

fn check_size(bytes: &[u8]) -> Result<(), LoadError> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(LoadError::new(1, format!("a rules file is at most {MAX_FILE_BYTES} bytes")));
    }
    Ok(())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FileFields {
    rule: Option<Vec<Spanned<RuleFields>>>,
    #[serde(default)]
    example: Vec<Spanned<ExampleFields>>,
}

fn compile(source: Source) -> Result<RuleSet, LoadError> {
    let file: FileFields = toml::from_str(&source.text).map_err(|error| {
        LoadError::new(source.line_at(error.span().map_or(0, |span| span.start)), error.message())
    })?;
    // An editor empties a file before it writes it, and that must not switch the rules off.
    let rules = file.rule.ok_or_else(|| {
        LoadError::new(1, "there are no rules: add a [[rule]], or write `rule = []` to have none")
    })?;
    if let Some(extra) = rules.get(MAX_RULES) {
        return Err(source.error(extra, format!("a file holds at most {MAX_RULES} rules")));
    }
    source.check_names(rules.iter().map(|rule| &rule.get_ref().name))?;
    source.check_names(file.example.iter().map(|example| &example.get_ref().name))?;

    let mut pattern_memory = PatternMemory::default();
    let rules = rules
        .iter()
        .map(|rule| rule.get_ref().compile(source.line_of(rule), &source, &mut pattern_memory))
        .collect::<Result<Vec<_>, _>>()?;
    let examples = file
        .example
        .iter()
        .map(|example| {
            source.read(example, |fields| fields.compile(source.line_of(example), &rules))
        })
        .collect::<Result<_, _>>()?;
    Ok(RuleSet {
        rules,
        examples,
        digest: Digest::of(&source.text),
        source: source.text,
        path: None,
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[rule]] table")]
struct RuleFields {
    name: Spanned<String>,
    when: Spanned<String>,
    then: Then,
    reason: Option<Spanned<String>>,
    approvals: Option<Spanned<i64>>,
    reviewers: Option<Spanned<BTreeSet<Name>>>,
    expires_in: Option<Spanned<String>>,
    standing: Option<Spanned<bool>>,
}

impl RuleFields {
    fn compile(
        &self,
        line: usize,
        source: &Source,
        pattern_memory: &mut PatternMemory,
    ) -> Result<Rule, LoadError> {
        let toml_string = source.text.get(self.when.span()).unwrap_or_default();
        let when = source
            .read(&self.when, |when| Condition::compile(when, toml_string, pattern_memory))?;
        self.check_demands_belong(source)?;
        let reviewers = source.read_optional(&self.reviewers, reviewers)?;
        Ok(Rule {
            name: self.name.get_ref().clone(),
            line,
            when,
            then: self.then,
            reason: source.read_optional(&self.reason, |text| reason(text))?,
            approvals: source
                .read_optional(&self.approvals, |count| approvals(*count, reviewers.as_ref()))?,
            reviewers,
            expires_in: source.read_optional(&self.expires_in, |text| {
                duration::parse(text).map_err(|invalid| invalid.0)
            })?,
            standing: self.standing.as_ref().is_none_or(|standing| *standing.get_ref()),
        })
    }

    fn check_demands_belong(&self, source: &Source) -> Result<(), LoadError> {
        let demands = [
            ("approvals", self.approvals.as_ref().map(Spanned::span)),
            ("reviewers", self.reviewers.as_ref().map(Spanned::span)),
            ("expires_in", self.expires_in.as_ref().map(Spanned::span)),
            ("standing", self.standing.as_ref().map(Spanned::span)),
        ];
        match demands.into_iter().find_map(|(key, span)| Some((key, span?))) {
            Some((key, span)) if self.then != Then::Hold => Err(LoadError::new(
                source.line_at(span.start),
                format!("{key} is only for a hold rule, and this one says {}", self.then),
            )),
            _ => Ok(()),
        }
    }
}

fn reason(text: &str) -> Result<String, String> {
    if text.chars().count() > MAX_REASON_CHARS {
        return Err(format!("a reason is at most {MAX_REASON_CHARS} characters"));
    }
    Ok(text.into())
}

fn reviewers(names: &BTreeSet<Name>) -> Result<BTreeSet<Name>, &'static str> {
    if names.is_empty() {
        return Err("reviewers is empty, so nobody could decide: leave it out to allow everyone");
    }
    Ok(names.clone())
}

fn approvals(count: i64, reviewers: Option<&BTreeSet<Name>>) -> Result<usize, String> {
    match (usize::try_from(count), reviewers.map(BTreeSet::len)) {
        (Ok(0) | Err(_), _) => Err("approvals must be at least 1".into()),
        (Ok(count), Some(listed)) if count > listed => {
            Err(format!("{count} approvals can never come from {listed} distinct reviewer(s)"))
        }
        (Ok(count), _) => Ok(count),
    }
}
