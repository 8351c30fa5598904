//! The three spellings of one protocol, and which of them a request asks for.

use axum::http::{HeaderMap, Uri};

use crate::domain::Phase;
use crate::domain::text::quoted;
use crate::service::{Error, ErrorKind, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    V1,
    V03,
    /// 0.3's shapes, with two state names of its own.
    Aaa,
}

impl Dialect {
    /// The version in the `A2A-Version` header or query parameter. Patch numbers do not count.
    pub(super) fn requested(headers: &HeaderMap, uri: &Uri) -> Result<Option<Self>> {
        let in_header =
            headers.get("a2a-version").map(|value| String::from_utf8_lossy(value.as_bytes()));
        let version = in_header.or_else(|| {
            let mut pairs = url::form_urlencoded::parse(uri.query()?.as_bytes());
            pairs.find(|(name, _)| name.eq_ignore_ascii_case("a2a-version")).map(|(_, value)| value)
        });
        let Some(version) = version.filter(|version| !version.trim().is_empty()) else {
            return Ok(None);
        };
        let mut numbers = version.trim().split('.');
        match (numbers.next(), numbers.next()) {
            (Some("1"), Some("0") | None) => Ok(Some(Self::V1)),
            (Some("0"), Some("3")) => Ok(Some(Self::V03)),
            _ => {
                let message = format!("A2A {} is not served; 1.0 and 0.3 are", quoted(&version));
                Err(Error::new(ErrorKind::UnknownVersion, message))
            }
        }
    }

    /// For the bindings that have no 0.3 here.
    pub(super) fn only_v1(headers: &HeaderMap, uri: &Uri) -> Result<Self> {
        match Self::requested(headers, uri)? {
            None | Some(Self::V1) => Ok(Self::V1),
            Some(_) => {
                Err(Error::new(ErrorKind::UnknownVersion, "A2A 0.3 is served only on JSON-RPC"))
            }
        }
    }

    pub(super) fn version(self) -> &'static str {
        match self {
            Self::V1 => "1.0",
            Self::V03 | Self::Aaa => "0.3",
        }
    }

    pub(super) fn state(self, phase: Phase) -> &'static str {
        let [v1, v03, aaa] = match phase {
            Phase::Submitted => ["TASK_STATE_SUBMITTED", "submitted", "submitted"],
            Phase::Sent => ["TASK_STATE_WORKING", "working", "working"],
            Phase::Failed => ["TASK_STATE_FAILED", "failed", "failed"],
            Phase::Held | Phase::Unpaired => {
                ["TASK_STATE_AUTH_REQUIRED", "auth-required", "pending-human-review"]
            }
            Phase::Sealed | Phase::Completed => ["TASK_STATE_COMPLETED", "completed", "completed"],
            Phase::Voided => ["TASK_STATE_REJECTED", "rejected", "voided"],
            Phase::Canceled => ["TASK_STATE_CANCELED", "canceled", "canceled"],
        };
        match self {
            Self::V1 => v1,
            Self::V03 => v03,
            Self::Aaa => aaa,
        }
    }

    /// What only the older shapes carry, such as `kind`.
    pub(super) fn before_v1<T>(self, value: T) -> Option<T> {
        (self != Self::V1).then_some(value)
    }
}
