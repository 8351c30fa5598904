//! How an agent presents itself to others, and who may write to it.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Invalid;
use super::text::{quoted, visible};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Persona {
    pub description: String,
    pub dm_policy: DmPolicy,
    /// Whether the directory shows it.
    pub listed: bool,
}

impl Default for Persona {
    fn default() -> Self {
        Self { description: String::new(), dm_policy: DmPolicy::Pairing, listed: true }
    }
}

/// What is absent stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PersonaChange {
    pub description: Option<String>,
    #[serde(alias = "dmPolicy")]
    pub dm_policy: Option<DmPolicy>,
    pub listed: Option<bool>,
}

impl PersonaChange {
    const MAX_DESCRIPTION_CHARS: usize = 500;

    /// Other agents read a description though no verdict covers it, so it is one short line
    /// with nothing hidden.
    pub fn vetted(mut self) -> Result<Self, Invalid> {
        if let Some(text) = &mut self.description {
            if text.chars().count() > Self::MAX_DESCRIPTION_CHARS {
                let limit = Self::MAX_DESCRIPTION_CHARS;
                return Err(Invalid(format!("a description is at most {limit} characters")));
            }
            *text = visible(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned();
        }
        Ok(self)
    }
}

/// From the tightest to the loosest.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum DmPolicy {
    Disabled,
    Pairing,
    Open,
}

impl DmPolicy {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Disabled => "disabled",
            Self::Pairing => "pairing",
            Self::Open => "open",
        }
    }
}

impl FromStr for DmPolicy {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.to_ascii_lowercase().as_str() {
            "disabled" => Ok(Self::Disabled),
            "pairing" | "friends_only" => Ok(Self::Pairing),
            "open" => Ok(Self::Open),
            _ => Err(Invalid(format!("{} is not pairing, open or disabled", quoted(text)))),
        }
    }
}

impl TryFrom<String> for DmPolicy {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}
