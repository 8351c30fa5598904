//! The one way to wait for a task or an inbox to change, on whichever replica it does.
//!
//! A waiter holds no connection. Replicas tell each other by `NOTIFY`, after the commit and not
//! inside it, where it would make all commits queue for one lock. Since a notice can be lost, a
//! slow poll stands behind it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sqlx::PgPool;
use sqlx::postgres::PgListener;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use super::doorbell::Doorbell;
use super::error::in_time;
use super::inbox::AGENTS_WITH_MAIL;
use super::{Result, Store};
use crate::domain::{Name, TaskId};

/// Stands for the review queue in a notice. No task has this id.
const QUEUE: Uuid = Uuid::nil();
const CHANNEL: &str = "aaa_tasks";
/// Keeps a notice under Postgres's limit of 8,000 bytes.
const CHANGES_PER_NOTICE: usize = 160;
const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// After this much silence the listener checks that its link is alive.
const QUIET_LINK: Duration = Duration::from_secs(30);

pub(super) struct Watchers {
    /// The latest version known of each task that someone is waiting on.
    versions: Mutex<HashMap<Uuid, watch::Sender<i32>>>,
    /// Marked whenever the review queue may have changed.
    queue: watch::Sender<()>,
    doorbells: Mutex<HashMap<Uuid, Arc<Doorbell>>>,
    outgoing: mpsc::Sender<(Uuid, i32)>,
}

/// Interest in one task, for as long as it lives.
pub struct Watch {
    id: Uuid,
    version: watch::Receiver<i32>,
    watchers: Arc<Watchers>,
}

impl Store {
    /// Call it before reading the task, so that no change falls in between.
    pub fn watch(&self, id: TaskId) -> Watch {
        let version = self.watchers.versions.lock().entry(id.0).or_default().subscribe();
        Watch { id: id.0, version, watchers: self.watchers.clone() }
    }

    /// Changes whenever the review queue may have, and every few seconds in any case.
    pub fn watch_queue(&self) -> watch::Receiver<()> {
        self.watchers.queue.subscribe()
    }
}

impl Watch {
    pub async fn newer_than(&mut self, version: i32) {
        // The sender is dropped only with the last watch, so this cannot fail.
        self.version.wait_for(|latest| *latest > version).await.ok();
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut versions = self.watchers.versions.lock();
        // Let go under the lock: of two watches dropped together, one must see itself last.
        self.version = watch::channel(0).1;
        if versions.get(&self.id).is_some_and(watch::Sender::is_closed) {
            versions.remove(&self.id);
        }
    }
}

impl Watchers {
    pub(super) fn start(pool: &PgPool, workers: &mut JoinSet<()>) -> Arc<Self> {
        let (outgoing, changes) = mpsc::channel(64 * CHANGES_PER_NOTICE);
        let watchers = Arc::new(Self {
            versions: Mutex::default(),
            queue: watch::Sender::new(()),
            doorbells: Mutex::default(),
            outgoing,
        });
        workers.spawn(tell_replicas(pool.clone(), changes));
        workers.spawn(watchers.clone().keep_listening(pool.clone()));
        workers.spawn(watchers.clone().keep_polling(pool.clone()));
        watchers
    }

    /// Wakes the waiters on every replica.
    pub(super) fn announce(&self, id: Uuid, version: i32) {
        self.wake([(id, version)]);
        self.outgoing.try_send((id, version)).ok();
    }

    pub(super) fn announce_queue(&self) {
        self.announce(QUEUE, 0);
    }

    pub(super) fn announce_mail(&self, agent: &Name) {
        self.announce(Doorbell::id(agent.as_str()), 0);
    }

    pub(super) fn doorbell(&self, agent: &Name) -> Arc<Doorbell> {
        self.doorbells.lock().entry(Doorbell::id(agent.as_str())).or_default().clone()
    }

    fn wake(&self, changes: impl IntoIterator<Item = (Uuid, i32)>) {
        let (versions, doorbells) = (self.versions.lock(), self.doorbells.lock());
        for (id, version) in changes {
            if id == QUEUE {
                self.queue.send_replace(());
            }
            if let Some(bell) = doorbells.get(&id) {
                bell.ring();
            }
            if let Some(latest) = versions.get(&id).filter(|latest| *latest.borrow() < version) {
                latest.send_replace(version);
            }
        }
    }

    async fn keep_listening(self: Arc<Self>, pool: PgPool) {
        loop {
            if let Err(error) = self.listen(&pool).await {
                tracing::debug!(%error, "not hearing other replicas");
            }
            sleep(POLL_INTERVAL / 4).await;
        }
    }

    async fn listen(&self, pool: &PgPool) -> Result<()> {
        let mut listener = in_time(PgListener::connect_with(pool)).await?;
        // It would reconnect with no pause between attempts, and flood a database that is down.
        listener.eager_reconnect(false);
        in_time(listener.listen(CHANNEL)).await?;
        loop {
            let Ok(notice) = timeout(QUIET_LINK, listener.try_recv()).await else {
                in_time(sqlx::query("SELECT").execute(&mut listener)).await?;
                continue;
            };
            let Some(notice) = notice? else { return Ok(()) };
            self.wake(notice.payload().split(' ').filter_map(|change| {
                let (id, version) = change.split_once(':')?;
                Some((id.parse().ok()?, version.parse().ok()?))
            }));
        }
    }

    async fn keep_polling(self: Arc<Self>, pool: PgPool) {
        loop {
            sleep(POLL_INTERVAL).await;
            self.wake([(QUEUE, 0)]);
            if let Err(error) = self.poll_tasks(&pool).await.and(self.poll_inboxes(&pool).await) {
                tracing::debug!(%error, "cannot poll what is being waited for");
            }
        }
    }

    async fn poll_tasks(&self, pool: &PgPool) -> Result<()> {
        let ids: Vec<Uuid> = self.versions.lock().keys().copied().collect();
        if !ids.is_empty() {
            let query = sqlx::query_as("SELECT id, version FROM tasks WHERE id = ANY($1)");
            self.wake(in_time(query.bind(ids).fetch_all(pool)).await?);
        }
        Ok(())
    }

    /// Also what notices that a lease has ended or a halt has been lifted.
    async fn poll_inboxes(&self, pool: &PgPool) -> Result<()> {
        self.doorbells.lock().retain(|_, bell| Arc::strong_count(bell) > 1);
        if !self.doorbells.lock().is_empty() {
            let agents: Vec<String> =
                in_time(sqlx::query_scalar(AGENTS_WITH_MAIL).fetch_all(pool)).await?;
            self.wake(agents.iter().map(|agent| (Doorbell::id(agent), 0)));
        }
        Ok(())
    }
}

async fn tell_replicas(pool: PgPool, mut changes: mpsc::Receiver<(Uuid, i32)>) {
    let mut batch = Vec::new();
    while changes.recv_many(&mut batch, CHANGES_PER_NOTICE).await > 0 {
        batch.sort_unstable();
        batch.dedup();
        let entries: Vec<String> =
            batch.drain(..).map(|(id, version)| format!("{}:{version}", id.simple())).collect();
        let notify = sqlx::query("SELECT pg_notify($1, $2)").bind(CHANNEL).bind(entries.join(" "));
        if let Err(error) = in_time(notify.execute(&pool)).await {
            tracing::debug!(%error, "cannot tell other replicas");
        }
    }
}
