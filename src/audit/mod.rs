//! What lets others check the gateway's word: its keys, receipts, and the sealed log.

mod chain;
mod keyring;
mod receipt;
mod reconcile;
mod signing;
mod verify;

pub use chain::{export_block, seal};
pub use keyring::{Keyring, Keys};
pub use receipt::Receipt;
pub use reconcile::mismatch;
pub use signing::{PublicKeys, SigningKey};
pub use verify::{Verified, Verifier, event_in};
