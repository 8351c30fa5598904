use std::borrow::Cow;

use crate::domain::{Invalid, Refusal};
use crate::store::StoreError;

pub type Result<T> = std::result::Result<T, Error>;

/// Why a request failed, in words that are safe to give to its caller.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: Cow<'static, str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    NotJson,
    BadEnvelope,
    UnknownMethod,
    WrongHttpMethod,
    UnknownVersion,
    Invalid,
    TooLarge,
    Unauthenticated,
    Forbidden,
    TaskNotFound,
    NotFound,
    NotCancelable,
    Unsupported,
    /// Someone else acted first, or the name is taken.
    Conflict,
    ReceiptSpent,
    ReceiptExpired,
    /// What its SEAL rested on has been taken back.
    ReceiptWithdrawn,
    /// The parts are not those that a receipt is for.
    OtherAction,
    Halted,
    /// For clients that can hear of a hold or a refusal only as an error.
    NotSealed,
    RateLimited,
    TooManyHolds,
    Unavailable,
    Internal,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<Cow<'static, str>>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn invalid(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// One wording for a missing task and for another agent's.
    pub fn task_not_found() -> Self {
        Self::new(ErrorKind::TaskNotFound, "there is no such task")
    }

    /// The cause goes to the log, and not to the caller.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!("internal error: {cause}");
        Self::new(ErrorKind::Internal, "internal error; the gateway's log has the cause")
    }
}

impl From<Invalid> for Error {
    fn from(Invalid(cause): Invalid) -> Self {
        Self::invalid(cause)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let kind = match refusal {
            Refusal::Invalid(_) => ErrorKind::Invalid,
            Refusal::NotAllowed(_) | Refusal::VoidedSince(_) => ErrorKind::Forbidden,
            Refusal::Spent(..) => ErrorKind::ReceiptSpent,
            _ => ErrorKind::Conflict,
        };
        Self::new(kind, refusal.to_string())
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Failed(_) => Self::internal(error),
            StoreError::Timeout | StoreError::Unavailable(_) => {
                tracing::debug!(%error, "the database is unavailable");
                let cause = error.write_rejection().map(|cause| format!(" ({cause})"));
                let cause = cause.unwrap_or_default();
                let message = format!("the database is unavailable{cause}; try again");
                Self::new(ErrorKind::Unavailable, message)
            }
        }
    }
}
