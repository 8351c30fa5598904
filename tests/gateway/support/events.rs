//! A stream of JSON items, from server-sent events or from gRPC.

use futures_util::stream::{self, BoxStream, StreamExt};
use serde_json::Value;
use tokio::time::timeout;

use super::PATIENCE;

pub struct Events(pub BoxStream<'static, Value>);

impl Events {
    /// The lines of an event stream, comments included.
    pub fn lines(response: reqwest::Response) -> BoxStream<'static, String> {
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        let lines = stream::unfold((response, Vec::new()), async |(mut response, mut unread)| {
            loop {
                if let Some(end) = unread.iter().position(|byte| *byte == b'\n') {
                    let line = String::from_utf8(unread.drain(..=end).collect()).unwrap();
                    return Some((line.trim_end().to_owned(), (response, unread)));
                }
                unread.extend(response.chunk().await.unwrap()?);
            }
        });
        lines.boxed()
    }

    pub fn from_sse(response: reqwest::Response) -> Self {
        Self(
            Self::lines(response)
                .filter_map(async |line| Some(line.strip_prefix("data:")?.parse().unwrap()))
                .boxed(),
        )
    }

    /// The next item, or None when the stream has closed.
    pub async fn next(&mut self) -> Option<Value> {
        timeout(PATIENCE, self.0.next()).await.unwrap()
    }

    pub async fn rest(self) -> Vec<Value> {
        timeout(PATIENCE, self.0.collect()).await.unwrap()
    }
}
