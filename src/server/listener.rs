//! The listening socket: HTTP/1.1 and HTTP/2, with or without TLS.

use std::future::ready;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use axum::Router;
use axum_server::Handle;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use hyper_util::rt::TokioTimer;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::net::TcpSocket;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tower::service_fn;
use url::Url;

use super::connections::Connections;
use super::traffic::TrafficSettings;
use super::{Settings, Watched};

const BACKLOG: u32 = 4096;
/// For a request's headers, over HTTP/1. HTTP/2 allows 16 KiB.
const READ_BUFFER_BYTES: usize = 64 << 10;
const PING_INTERVAL: Duration = Duration::from_secs(30);

pub(super) struct Listener {
    socket: std::net::TcpListener,
    tls: Option<RustlsConfig>,
    traffic: TrafficSettings,
}

impl Listener {
    pub(super) async fn bind(settings: &Settings) -> anyhow::Result<Self> {
        let files = settings.tls_cert.clone().zip(settings.tls_key.clone());
        let files = files.map(|(cert, key)| (Watched::new([cert.clone(), key.clone()]), cert, key));
        let tls = load_tls(settings).await?;
        if let Some((live, (watched, cert, key))) = tls.clone().zip(files) {
            tokio::spawn(keep_tls_current(live, watched, cert, key));
        }
        let address = SocketAddr::new(settings.host, settings.port);
        let socket = listen_patiently(address)
            .await
            .with_context(|| format!("cannot listen on {address} (AAA_HOST, PORT)"))?;
        // Connections inherit it. It ends one whose client has stopped reading, or is gone.
        #[cfg(target_os = "linux")]
        socket2::SockRef::from(&socket)
            .set_tcp_user_timeout(Some(settings.traffic.client_timeout))
            .ok();
        // Each stream is a descriptor, and the usual soft limit is 1,024.
        if let Ok((_, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
            setrlimit(Resource::RLIMIT_NOFILE, hard, hard).ok();
        }
        Ok(Self { socket, tls, traffic: settings.traffic.clone() })
    }

    /// Where a client on this machine finds it.
    pub(super) fn url(&self) -> anyhow::Result<Url> {
        let mut address = self.socket.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        Ok(format!("{}://{address}", if self.tls.is_some() { "https" } else { "http" }).parse()?)
    }

    /// Serves until `stop`, and then until the requests in flight have their answers.
    pub(super) async fn serve(self, router: Router, stop: CancellationToken) -> io::Result<()> {
        let handle = Handle::new();
        let mut server = axum_server::from_tcp(self.socket)?
            .handle(handle.clone())
            .acceptor(NoDelayAcceptor)
            .first_request_timeout(self.traffic.client_timeout);
        server
            .http_builder()
            .http1()
            .timer(TokioTimer::new())
            .header_read_timeout(self.traffic.idle_timeout)
            .max_buf_size(READ_BUFFER_BYTES);
        server.http_builder().http2().timer(TokioTimer::new()).keep_alive_interval(PING_INTERVAL);
        tokio::spawn(async move {
            stop.cancelled().await;
            handle.graceful_shutdown(None);
        });
        let connections = Connections::up_to(self.traffic.connections());
        let accept = service_fn(move |_: SocketAddr| ready(connections.accept(router.clone())));
        match self.tls {
            Some(tls) => {
                server.map(|plain| RustlsAcceptor::new(tls).acceptor(plain)).serve(accept).await
            }
            None => server.serve(accept).await,
        }
    }
}

/// A gateway that was killed a moment ago may not have let go of the port yet.
async fn listen_patiently(address: SocketAddr) -> io::Result<std::net::TcpListener> {
    for _ in 0..20 {
        match listen(address) {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
                sleep(Duration::from_millis(50)).await
            }
            listening => return listening,
        }
    }
    listen(address)
}

fn listen(address: SocketAddr) -> io::Result<std::net::TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)?.into_std()
}

/// None is plain HTTP, where that is allowed.
pub(super) async fn load_tls(settings: &Settings) -> anyhow::Result<Option<RustlsConfig>> {
    if let Some((cert, key)) = settings.tls_cert.as_ref().zip(settings.tls_key.as_ref()) {
        let config = RustlsConfig::from_pem_file(cert, key).await;
        return config.map(Some).context("AAA_TLS_CERT and AAA_TLS_KEY");
    }
    ensure!(
        settings.host.is_loopback() || settings.plain_http,
        "AAA_HOST {} is not loopback, so tokens would cross a network in the clear: set \
         AAA_TLS_CERT and AAA_TLS_KEY, or AAA_PLAIN_HTTP=true in a container or behind a proxy",
        settings.host
    );
    Ok(None)
}

async fn keep_tls_current(live: RustlsConfig, mut files: Watched, cert: PathBuf, key: PathBuf) {
    loop {
        match files.reload(|| RustlsConfig::from_pem_file(&cert, &key)).await {
            Ok(new) => {
                live.reload_from_config(new.get_inner());
                tracing::info!("reloaded the TLS certificate");
            }
            Err(error) => tracing::error!("keeping the old TLS certificate: {error}"),
        }
    }
}
