//! Connections: too many, too slow, and with too much in their headers.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::timeout;

use super::{reaches, watched};
use crate::support::*;

/// HTTP/1.1, byte by byte.
pub struct Raw(TcpStream);

impl Raw {
    async fn sending(gateway: &Gateway, text: &str) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(4096).unwrap();
        let address = gateway.url.trim_start_matches("http://").parse().unwrap();
        let mut raw = Self(socket.connect(address).await.unwrap());
        raw.send(text).await;
        raw
    }

    pub async fn posting(gateway: &Gateway, path: &str, headers: &str) -> Self {
        Self::sending(gateway, &format!("POST {path} HTTP/1.1\r\nhost: a\r\n{headers}\r\n\r\n"))
            .await
    }

    /// The gateway may close before it has read everything.
    async fn send(&mut self, text: &str) {
        self.0.write_all(text.as_bytes()).await.ok();
    }

    /// What came up to `end`, or with an empty one until the connection closed.
    pub async fn until(&mut self, end: &str) -> String {
        let mut read = Vec::new();
        while (end.is_empty() || !read.ends_with(end.as_bytes()))
            && let Ok(byte) = timeout(PATIENCE, self.0.read_u8()).await.unwrap()
        {
            read.push(byte);
        }
        let read = String::from_utf8(read).unwrap();
        assert_mentions(&read, end);
        read
    }
}

fn get(path: &str) -> String {
    format!("GET {path} HTTP/1.1\r\nhost: a\r\nauthorization: Bearer {AGENT_TOKEN}\r\n\r\n")
}

#[tokio::test]
async fn past_the_cap_a_connection_is_told_to_retry_and_far_past_it_is_closed() {
    let setup = watched().await.env("AAA_MAX_CONNECTIONS", 8).env("AAA_CLIENT_TIMEOUT", "10m");
    let gateway = setup.start().await;
    let mut open = Vec::new();
    for _ in 0..8 {
        open.push(Raw::sending(&gateway, "").await);
    }
    let refused = Raw::sending(&gateway, &get("/a2a/rest/tasks")).await.until("").await;
    for part in [" 503 ", "retry-after: 1", "too many connections"] {
        assert_mentions(&refused, part);
    }
    gateway.agent().get("/health").await.ok();
    reaches(&gateway, "aaa_connections", 9).await;

    for _ in 0..64 {
        open.push(Raw::sending(&gateway, "").await);
    }
    assert_eq!(Raw::sending(&gateway, &get("/health")).await.until("").await, "");
    // The last one under the cap is served, and then gives up its place.
    open[7].send(&get("/a2a/rest/tasks")).await;
    let served = open[7].until("").await;
    assert!(served.contains(" 200 ") && served.contains("connection: close"), "{served}");

    drop(open);
    let ready = async || gateway.agent().request(axum::http::Method::GET, "/ready").send().await;
    until("room", async || ready().await.is_ok_and(|reply| reply.status() == 200)).await;
}

#[tokio::test]
async fn clients_that_stall_are_cut_off_and_a_quiet_stream_is_not() {
    let setup = watched().await;
    let patient = setup.start().await;
    let (task, large) =
        (patient.agent().ask("deploy").await, patient.agent().ask("x".repeat(4_000_000)).await);
    let gateway = setup.clone().env("AAA_CLIENT_TIMEOUT", "3s").start().await;
    let idling = setup.env("AAA_IDLE_TIMEOUT", "3s").start().await;
    let subscribing = gateway.agent().calling("/a2a", "SubscribeToTask", json!({"id": task["id"]}));
    let stream = Events::from_sse(subscribing.send().await.unwrap());

    let body = format!(
        "authorization: Bearer {AGENT_TOKEN}\r\nsec-fetch-site: same-origin\r\ncontent-length: 9"
    );
    let stalled = [
        (Raw::sending(&gateway, "").await, ""),
        (Raw::sending(&gateway, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").await, ""),
        (Raw::sending(&gateway, "GET /health HTTP/1.1\r\nhost").await, ""),
        (
            Raw::sending(&idling, &(get("/health") + "GET /health HTTP/1.1\r\nhost")).await,
            "healthy",
        ),
        (Raw::posting(&gateway, "/a2a", &body).await, "within 3 s"),
        (Raw::posting(&gateway, "/console/sign-in", &body).await, "within 3 s"),
        (Raw::posting(&gateway, "/lf.a2a.v1.A2AService/GetTask", &body).await, "within%203%20s"),
    ];
    // More than the kernel's buffers take.
    let unread = get(&format!("/a2a/rest/tasks/{}", text(&large["id"]))).repeat(4);
    let mut deaf = Raw::sending(&gateway, &unread).await;
    deaf.until(" 200 ").await;
    for (mut client, told) in stalled {
        if !told.is_empty() {
            client.until(told).await;
        }
        timeout(PATIENCE, client.0.read_to_end(&mut Vec::new())).await.unwrap().ok();
    }
    if cfg!(target_os = "linux") {
        // The stream and the scrape.
        reaches(&gateway, "aaa_connections", 2).await;
    }
    gateway.admin().approve(&task).await.ok();
    assert_mentions(&stream.rest().await.pop().unwrap().to_string(), "SEAL");
}

#[tokio::test]
async fn headers_and_the_sign_in_form_have_a_size() {
    let gateway = Gateway::start().await;
    for (size, status) in [(63 << 10, " 200 "), (129 << 10, " 431 ")] {
        let request = format!("GET /health HTTP/1.1\r\nhost: a\r\nx: {}\r\n\r\n", "x".repeat(size));
        assert_mentions(&Raw::sending(&gateway, &request).await.until("\r\n").await, status);
    }
    for (size, status) in [(16 << 10, 401), ((16 << 10) + 1, 413)] {
        let request = gateway.caller("").request(axum::http::Method::POST, "/console/sign-in");
        let form = request.header("origin", &gateway.url).form(&[("token", "x".repeat(size - 6))]);
        assert_eq!(Reply::to(form).await.status, status);
    }
}
