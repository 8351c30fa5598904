//! A link to the database that a test can cut, stall, or break just after a commit.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use memchr::memmem;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::Database;

/// Every change to a task brings its audit event, which has this key.
const TASK_EVENT: &[u8] = b"\"actionDigest\"";
/// Postgres's ReadyForQuery outside a transaction: what came before it has committed.
const READY_AND_IDLE: &[u8] = b"Z\0\0\0\x05I";

#[derive(Clone, Copy, PartialEq)]
pub enum LinkState {
    Up,
    /// Connections are closed.
    Cut,
    /// Connections stay open, and those that were open never carry anything again.
    Stalled,
    /// Half the changes to tasks commit, and their connection closes before it has said so.
    Forgetful,
}

pub struct Link {
    pub address: SocketAddr,
    shared: Arc<Shared>,
    _server: AbortOnDropHandle<()>,
}

struct Shared {
    socket: PathBuf,
    state: watch::Sender<LinkState>,
    accepted: AtomicUsize,
    unacknowledged: AtomicUsize,
}

impl Link {
    pub async fn to(database: &Database) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let shared = Arc::new(Shared {
            socket: database.socket(),
            state: watch::Sender::new(LinkState::Up),
            accepted: 0.into(),
            unacknowledged: 0.into(),
        });
        let link = shared.clone();
        let server = tokio::spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                link.accepted.fetch_add(1, Ordering::Relaxed);
                tokio::spawn(link.clone().serve(near));
            }
        });
        Self { address, shared, _server: AbortOnDropHandle::new(server) }
    }

    pub fn connections_so_far(&self) -> usize {
        self.shared.accepted.load(Ordering::Relaxed)
    }

    /// How many commits it has kept from the gateway's knowledge.
    pub fn unacknowledged_commits(&self) -> usize {
        self.shared.unacknowledged.load(Ordering::Relaxed)
    }

    pub fn set(&self, state: LinkState) {
        self.shared.state.send_replace(state);
    }
}

impl Shared {
    async fn serve(self: Arc<Self>, mut near: TcpStream) {
        let mut state = self.state.subscribe();
        let down = async {
            let down = state.wait_for(|state| matches!(state, LinkState::Cut | LinkState::Stalled));
            *down.await.unwrap()
        };
        let stalled = tokio::select! {
            biased;
            down = down => down == LinkState::Stalled,
            _ = self.carry(&mut near) => false,
        };
        if stalled {
            tokio::io::copy(&mut near, &mut tokio::io::sink()).await.ok();
        }
    }

    /// Copies both ways until either end closes.
    async fn carry(&self, near: &mut TcpStream) -> io::Result<()> {
        near.set_nodelay(true)?;
        let (mut from_far, mut to_far) = UnixStream::connect(&self.socket).await?.into_split();
        let (mut from_near, mut to_near) = near.split();
        let doomed = AtomicBool::new(false);
        let requests = async {
            let mut buffer = vec![0; 1 << 16];
            while let length @ 1.. = from_near.read(&mut buffer).await? {
                let bytes = &buffer[..length];
                let forgetful = *self.state.borrow() == LinkState::Forgetful;
                if forgetful && rand::random() && memmem::find(bytes, TASK_EVENT).is_some() {
                    doomed.store(true, Ordering::Relaxed);
                }
                to_far.write_all(bytes).await?;
            }
            Ok(())
        };
        let answers = async {
            let mut buffer = vec![0; 1 << 16];
            while let length @ 1.. = from_far.read(&mut buffer).await? {
                let bytes = &buffer[..length];
                if doomed.load(Ordering::Relaxed) && bytes.ends_with(READY_AND_IDLE) {
                    self.unacknowledged.fetch_add(1, Ordering::Relaxed);
                    break;
                }
                to_near.write_all(bytes).await?;
            }
            Ok(())
        };
        tokio::select! { ended = requests => ended, ended = answers => ended }
    }
}
