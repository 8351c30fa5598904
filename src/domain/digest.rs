use std::fmt;
use std::str::FromStr;

use aws_lc_rs::digest::{SHA256, digest};
use serde::{Serialize, Serializer};
use serde_with::DeserializeFromStr;

/// A SHA-256 hash, written in lower-case hexadecimal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, DeserializeFromStr)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        let mut hash = [0; 32];
        hash.copy_from_slice(digest(&SHA256, bytes.as_ref()).as_ref());
        Self(hash)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(const_hex::Buffer::<32>::new().format(&self.0))
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(const_hex::Buffer::<32>::new().format(&self.0))
    }
}

impl FromStr for Digest {
    type Err = const_hex::FromHexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const_hex::decode_to_array(text).map(Self)
    }
}

/// Digests of a task's text exactly as it is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fingerprint {
    request: Digest,
    pub whole: Digest,
}

impl Fingerprint {
    pub fn of(request: &str, progress: &str) -> Self {
        Self::joining(Digest::of(request), progress)
    }

    /// For the same request with new progress.
    pub fn with_progress(self, progress: &str) -> Self {
        Self::joining(self.request, progress)
    }

    fn joining(request: Digest, progress: &str) -> Self {
        Self { request, whole: Digest::of([&request.0, progress.as_bytes()].concat()) }
    }
}
