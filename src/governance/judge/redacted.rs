//! The copy of an action that is sent to a judge.

use std::borrow::Cow;

use crate::domain::redaction::redact_action;
use crate::domain::{Action, Basis, Digest};
use crate::load::run_scan;

/// The protocols take this type, so that none has access to the original.
pub(super) struct RedactedAction<'a> {
    pub action: Cow<'a, Action>,
    /// Of the redacted action: the original's would let the judge test guesses at a password.
    pub digest: Digest,
}

impl<'a> RedactedAction<'a> {
    pub fn new(original: &'a Action, original_digest: Digest) -> Self {
        run_scan(original.size(), || {
            let action = redact_action(original);
            let digest = match &action {
                Cow::Borrowed(_) => original_digest,
                // The original has a digest, and a redaction only replaces values with strings.
                Cow::Owned(redacted) => redacted.digest().unwrap_or(Digest([0; 32])),
            };
            Self { action, digest }
        })
    }

    pub fn has_redaction(&self) -> bool {
        matches!(self.action, Cow::Owned(_))
    }

    /// The basis of the hold that a SEAL becomes, if the judge cannot read the whole action.
    pub fn get_hold_basis(&self) -> Option<Basis> {
        if self.has_redaction() {
            Some(Basis::Redacted)
        } else {
            (!self.action.is_readable()).then_some(Basis::UnreadablePart)
        }
    }
}
