//! A look at a request's bytes before tonic decodes them. Two bytes make an empty part, which
//! takes a hundred times that once decoded.

use prost::Message;

use crate::domain::Part;
use crate::service::{Error, ErrorKind, Result};

/// A flag for compression, and the message's length.
pub(super) const PREFIX_BYTES: usize = 5;

/// A `SendMessageRequest`, of which nothing is kept but how many parts it has.
#[derive(Message)]
struct Outline {
    #[prost(message, tag = "2")]
    message: Option<Parts>,
}

#[derive(Message)]
struct Parts {
    #[prost(message, repeated, tag = "5")]
    parts: Vec<()>,
}

/// What this cannot read is left for tonic to refuse.
pub(super) fn check(path: &str, body: &[u8]) -> Result<()> {
    let Some(([compressed, length @ ..], message)) = body.split_first_chunk::<PREFIX_BYTES>()
    else {
        return Ok(());
    };
    // Tonic would decode the others too, and then ignore them.
    if message.len() > u32::from_be_bytes(*length) as usize {
        return Err(Error::new(ErrorKind::BadEnvelope, "a request is one message"));
    }
    if *compressed == 0
        && (path.ends_with("/SendMessage") || path.ends_with("/SendStreamingMessage"))
    {
        let mut send = Outline::default();
        // Parts in front of a flaw would be decoded as well, so they count.
        send.merge(message).ok();
        Part::check_count(send.message.map_or(1, |message| message.parts.len()))?;
    }
    Ok(())
}
