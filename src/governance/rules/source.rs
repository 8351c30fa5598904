//! The text of a rules file, and errors that point into it.

use std::collections::HashSet;
use std::fmt::Display;

use toml::Spanned;

use crate::domain::text::{has_control_character, quoted, shortened, visible};

const MAX_NAME_CHARS: usize = 100;
const MAX_CAUSE_CHARS: usize = 400;

/// Why a text is not a rule set.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct LoadError {
    /// Counted from 1. A fault of the whole file is on line 1.
    pub line: usize,
    pub cause: String,
}

impl LoadError {
    pub(super) fn new(line: usize, cause: impl Display) -> Self {
        Self { line, cause: visible(&shortened(&cause.to_string(), MAX_CAUSE_CHARS)).into() }
    }
}

pub struct Source {
    pub text: String,
    line_ends: Vec<usize>,
}

impl Source {
    /// Drops what editors differ on, so that one file has one digest and one meaning.
    pub fn new(text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Self { text, line_ends }
    }

    pub fn line_at(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|end| *end < offset) + 1
    }

    pub fn line_of<T>(&self, value: &Spanned<T>) -> usize {
        self.line_at(value.span().start)
    }

    pub fn error<T>(&self, value: &Spanned<T>, cause: impl Display) -> LoadError {
        LoadError::new(self.line_of(value), cause)
    }

    /// Converts a value, and blames its line if that fails.
    pub fn read<'a, T, U, E: Display>(
        &self,
        value: &'a Spanned<T>,
        convert: impl FnOnce(&'a T) -> Result<U, E>,
    ) -> Result<U, LoadError> {
        convert(value.get_ref()).map_err(|cause| self.error(value, cause))
    }

    pub fn read_optional<T, U, E: Display>(
        &self,
        value: &Option<Spanned<T>>,
        convert: impl FnOnce(&T) -> Result<U, E>,
    ) -> Result<Option<U>, LoadError> {
        value.as_ref().map(|value| self.read(value, convert)).transpose()
    }

    /// Names reach the audit log and terminals, where each must be readable and mean one thing.
    pub fn check_names<'a>(
        &self,
        mut names: impl Iterator<Item = &'a Spanned<String>>,
    ) -> Result<(), LoadError> {
        let mut seen = HashSet::new();
        names.try_for_each(|name| {
            self.read(name, |name| {
                if name.trim().is_empty() || name.chars().count() > MAX_NAME_CHARS {
                    Err(format!("a name is 1 to {MAX_NAME_CHARS} characters"))
                } else if has_control_character(name) {
                    Err(format!("the name {} has a control or invisible character", quoted(name)))
                } else if !seen.insert(name.trim()) {
                    Err(format!("the name {} is used twice", quoted(name)))
                } else {
                    Ok(())
                }
            })
        })
    }
}
