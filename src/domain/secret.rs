use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Digest;

/// Text that must not reach a log or an error: it has no `Display`, and `Debug` hides it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    /// Starts every token that the gateway makes, so that secret scanners can find one.
    pub const TOKEN_PREFIX: &str = "aaa_";
    /// What stands in its place.
    pub const HIDDEN: &str = "[secret]";

    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// A bearer token of 256 random bits.
    pub fn token(random: [u8; 32]) -> Self {
        Self(format!("{}{}", Self::TOKEN_PREFIX, const_hex::encode(random)))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }

    /// Takes it out of what a server said, which may repeat it. Of `Bearer TOKEN` the token counts.
    pub fn scrub(&self, text: &mut String) {
        if let Some(token) = self.0.split_whitespace().last().filter(|token| text.contains(token)) {
            *text = text.replace(token, Self::HIDDEN);
        }
    }
}

impl FromStr for Secret {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self::new(text))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(Self::HIDDEN)
    }
}
