//! Reading a request's body: in time, within its size, and within its caller's share.

use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::Request;
use futures_util::StreamExt;
use tokio::time::timeout;

use crate::load::{SMALL_BODY_BYTES, exchange};
use crate::service::{Error, ErrorKind, Result};

pub(super) const MAX_BODY_BYTES: usize = 4 << 20;
/// Many clients read no answer until they have sent everything, so this much of a refused body
/// is read and thrown away.
const MAX_DISCARDED_BYTES: usize = 16 * MAX_BODY_BYTES;

pub(super) async fn read(request: Request, limit: usize) -> Result<Vec<u8>> {
    let patience = exchange::patience().unwrap_or(Duration::MAX);
    timeout(patience, read_patiently(request, limit)).await.unwrap_or_else(|_| {
        let message = format!("the body did not arrive within {} s", patience.as_secs());
        Err(Error::new(ErrorKind::BadEnvelope, message))
    })
}

async fn read_patiently(request: Request, limit: usize) -> Result<Vec<u8>> {
    let mut room = Room { limit, counted: 0 };
    let declared = usize::try_from(request.body().size_hint().lower()).unwrap_or(usize::MAX);
    let mut body = room.make(declared).map(|()| Vec::with_capacity(declared));
    if body.is_err() && (declared > MAX_DISCARDED_BYTES || request.headers().contains_key("expect"))
    {
        return body;
    }
    let (mut chunks, mut length) = (request.into_body().into_data_stream(), 0);
    while length <= MAX_DISCARDED_BYTES
        && let Some(chunk) = chunks.next().await
    {
        let chunk =
            chunk.map_err(|_| Error::new(ErrorKind::BadEnvelope, "the body was cut short"))?;
        length += chunk.len();
        body = body.and_then(|mut body| {
            room.make(length)?;
            body.extend(&chunk);
            Ok(body)
        });
    }
    body
}

struct Room {
    limit: usize,
    counted: usize,
}

impl Room {
    /// For a body that is this long so far.
    fn make(&mut self, length: usize) -> Result<()> {
        if length > self.limit {
            let limit = match self.limit >> 20 {
                0 => format!("{} KiB", self.limit >> 10),
                mebibytes => format!("{mebibytes} MiB"),
            };
            return Err(Error::new(
                ErrorKind::TooLarge,
                format!("the body is larger than {limit}"),
            ));
        }
        if length > self.counted + SMALL_BODY_BYTES {
            exchange::hold(length - self.counted)?;
            self.counted = length;
        }
        Ok(())
    }
}
