//! Bare HTTP/1.1, for load that must share two cores with the gateway.

use std::io;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub struct Connection {
    stream: TcpStream,
    unread: Vec<u8>,
}

impl Connection {
    pub async fn open(url: &str) -> io::Result<Self> {
        let stream = TcpStream::connect(url.trim_start_matches("http://")).await?;
        stream.set_nodelay(true)?;
        Ok(Self { stream, unread: Vec::with_capacity(2048) })
    }

    /// Each of `headers` ends in CRLF.
    pub async fn send(
        &mut self,
        method: &str,
        path: &str,
        headers: &str,
        body: &str,
    ) -> io::Result<()> {
        let request = format!(
            "{method} {path} HTTP/1.1\r\nhost: localhost\r\n{headers}a2a-version: 1.0\r\n\
             content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        self.unread.clear();
        self.stream.write_all(request.as_bytes()).await
    }

    /// Waits for more of the reply, and gives all of it so far.
    pub async fn read_more(&mut self) -> io::Result<&[u8]> {
        match self.stream.read_buf(&mut self.unread).await? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(&self.unread),
        }
    }

    /// The status and the body of a reply that states its length.
    pub async fn reply(&mut self) -> io::Result<(u16, &str)> {
        loop {
            let mut headers = [httparse::EMPTY_HEADER; 16];
            let mut response = httparse::Response::new(&mut headers);
            if let httparse::Status::Complete(start) =
                response.parse(self.read_more().await?).unwrap()
            {
                let status = response.code.unwrap();
                let length = response.headers.iter().find(|header| header.name == "content-length");
                let end = start
                    + str::from_utf8(length.unwrap().value).unwrap().parse::<usize>().unwrap();
                while self.unread.len() < end {
                    self.read_more().await?;
                }
                return Ok((status, str::from_utf8(&self.unread[start..]).unwrap()));
            }
        }
    }
}
