//! Reading what an agent answers: one JSON document, or a stream of them.

use std::io;

use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use sse_stream::SseByteStream;

use crate::outbound;

/// Far above any reply that could be taken, since a stream repeats itself.
const MAX_BYTES: usize = 32 << 20;

pub(super) fn documents(response: Response) -> BoxStream<'static, anyhow::Result<String>> {
    let media_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    if !media_type.is_some_and(|label| label.starts_with("text/event-stream")) {
        let whole =
            async { Ok(String::from_utf8(outbound::read_body(response, MAX_BYTES).await?)?) };
        return stream::once(whole).boxed();
    }
    let chunks = stream::try_unfold((response, 0), async |(mut response, read)| {
        let chunk =
            response.chunk().await.map_err(|error| io::Error::other(error.without_url()))?;
        match chunk.map(|chunk| (read + chunk.len(), chunk)) {
            Some((read, _)) if read > MAX_BYTES => Err(io::Error::other("the stream is too long")),
            next => Ok(next.map(|(read, chunk)| (chunk, (response, read)))),
        }
    });
    let events = SseByteStream::new(chunks).map_err(|error| anyhow::anyhow!("{error}"));
    events.try_filter_map(async |event| Ok(event.data.filter(|data| !data.is_empty()))).boxed()
}
