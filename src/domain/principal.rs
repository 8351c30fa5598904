//! Who is calling.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::text::{has_control_character, quoted};
use super::wake::Wake;
use super::{Digest, Invalid, Persona};

/// The name of an agent or a reviewer.
///
/// Local names are folded to lower case. Callers vouched for by a JWT issuer are `jwt:SUBJECT`,
/// so that no issuer can speak for a local name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(Arc<str>);

impl Name {
    const ISSUED: &str = "jwt:";

    pub fn default_agent() -> Self {
        Self("default".into())
    }

    pub fn first_admin() -> Self {
        Self("admin".into())
    }

    pub fn issued(subject: &str) -> Result<Self, Invalid> {
        if subject.is_empty() || subject.len() > 255 || has_control_character(subject) {
            return Err(Invalid::new("a JWT subject is 1 to 255 bytes of visible text"));
        }
        Ok(Self(format!("{}{subject}", Self::ISSUED).into()))
    }

    pub fn is_issued(&self) -> bool {
        self.0.starts_with(Self::ISSUED)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn list<'a>(names: impl IntoIterator<Item = &'a Self>) -> String {
        names.into_iter().map(Self::as_str).collect::<Vec<_>>().join(", ")
    }
}

impl FromStr for Name {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if let Some(subject) = text.strip_prefix(Self::ISSUED) {
            return Self::issued(subject);
        }
        let well_formed = text.len() <= 64
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-@".contains(c));
        if !well_formed {
            return Err(Invalid(format!(
                "{} is not a name: use up to 64 letters, digits and . _ - @, starting with a \
                 letter or digit",
                quoted(text)
            )));
        }
        Ok(Self(text.to_ascii_lowercase().into()))
    }
}

impl TryFrom<String> for Name {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Agent,
    Reviewer,
    /// A reviewer who also manages agents and reviewers.
    Admin,
}

impl Role {
    pub fn kind(self) -> AccountKind {
        match self {
            Self::Agent => AccountKind::Agent,
            Self::Reviewer | Self::Admin => AccountKind::Reviewer,
        }
    }
}

/// Agents and reviewers are named apart: an agent and a person may share a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AccountKind {
    Agent,
    Reviewer,
}

impl AccountKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Reviewer => "reviewer",
        }
    }
}

/// A caller whose credential has been checked.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Principal {
    pub name: Name,
    pub role: Role,
}

/// What is stored about an agent or a reviewer. A name is never freed, so that nobody
/// inherits the tasks or the decisions of its first bearer.
#[derive(Debug, Clone)]
pub struct Account {
    pub principal: Principal,
    /// Absent once revoked, and for callers whose credential the gateway did not issue.
    pub token_digest: Option<Digest>,
    pub suspended: bool,
    /// The Telegram user who may decide in this reviewer's name.
    pub telegram_user: Option<i64>,
    pub persona: Persona,
    pub wake: Option<Wake>,
    pub created_at: Timestamp,
    /// When it last got a token after a revocation. What it did before that stays void.
    pub reissued_at: Option<Timestamp>,
}

impl Account {
    /// The account of a JWT's subject that the gateway has stored nothing about.
    pub fn unrecorded(principal: Principal, now: Timestamp) -> Self {
        Self {
            principal,
            token_digest: None,
            suspended: false,
            telegram_user: None,
            persona: Persona::default(),
            wake: None,
            created_at: now,
            reissued_at: None,
        }
    }

    /// Whether its token comes from the gateway's settings.
    pub fn is_built_in(&self) -> bool {
        self.principal.name
            == match self.principal.role.kind() {
                AccountKind::Agent => Name::default_agent(),
                AccountKind::Reviewer => Name::first_admin(),
            }
    }

    pub fn is_active(&self) -> bool {
        !self.suspended && !self.is_revoked()
    }

    pub fn is_revoked(&self) -> bool {
        self.token_digest.is_none() && !self.is_built_in() && !self.principal.name.is_issued()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn local_names_ignore_case_and_issued_names_keep_it() {
        assert_eq!("Alice".parse::<Name>().unwrap().as_str(), "alice");
        assert_eq!("jwt:Alice".parse::<Name>().unwrap(), Name::issued("Alice").unwrap());
        assert_ne!(Name::issued("default").unwrap(), Name::default_agent());
    }

    #[test]
    fn names_that_could_mislead_or_break_a_path_are_refused() {
        for text in ["", "-a", "a b", "a/b", "..", "аdmin", "jwt:", "jwt:a\nb", &"a".repeat(65)] {
            assert!(text.parse::<Name>().is_err(), "{text:?}");
        }
    }
}
