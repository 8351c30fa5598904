use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Name;

/// The emergency stop. While it stands, only a reviewer's own decision seals.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Halt {
    pub by: Name,
    pub at: Timestamp,
    pub reason: Option<String>,
}
