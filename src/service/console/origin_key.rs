//! The second secret of a console session, which cannot be computed from its cookie.

use std::str::FromStr;

use aws_lc_rs::{constant_time, hmac};

use crate::domain::Secret;
use crate::service::Service;

/// Disclosed only in the response to a sign-in, and to requests that already carry it.
#[derive(Clone)]
pub struct OriginKey([u8; 16]);

impl OriginKey {
    pub fn expose(&self) -> String {
        const_hex::encode(self.0)
    }
}

impl FromStr for OriginKey {
    type Err = const_hex::FromHexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const_hex::decode_to_array(text).map(Self)
    }
}

impl PartialEq for OriginKey {
    fn eq(&self, other: &Self) -> bool {
        constant_time::verify_slices_are_equal(&self.0, &other.0).is_ok()
    }
}

impl Service {
    pub fn derive_origin_key(&self, session: &Secret) -> OriginKey {
        let message = [b"console origin key".as_slice(), &session.digest().0].concat();
        let mut key = [0; 16];
        key.copy_from_slice(&hmac::sign(&self.task_id_key, &message).as_ref()[..16]);
        OriginKey(key)
    }
}
