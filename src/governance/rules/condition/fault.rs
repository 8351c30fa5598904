use std::sync::Arc;

use super::value::Kind;

/// Why a condition has no answer. It never quotes the action, which may hold secrets.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("the evaluation budget is spent")]
    Exhausted,
    #[error("no such key: {0}")]
    NoSuchField(Arc<str>),
    #[error("no such key or index")]
    NoSuchElement,
    #[error("expected {0}, found {1}")]
    Expected(&'static str, Kind),
    #[error("cannot compare {0} with {1}")]
    Incomparable(Kind, Kind),
    #[error("overflow or division by zero")]
    Arithmetic,
    #[error("the value does not convert to {0}")]
    Conversion(Kind),
    #[error("{0}")]
    Unreadable(&'static str),
}
