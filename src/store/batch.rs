//! Many callers, one round trip.
//!
//! A worker takes whatever is queued and runs it as one batch on its own connection. There is
//! no timer: a lone job runs at once, and batches grow only while the database is busy.

use std::slice;

use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, PgConnection};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::error::{DEADLINE, in_time};
use super::{Result, StoreError, session};

const MAX_JOBS: usize = 512;
const MAX_BYTES: usize = 8 << 20;

pub(super) trait Batched: Send + Sync + Sized + 'static {
    type Output: Send;

    /// Answers each job, in order. It must be safe to run again after an unknown outcome.
    fn run(
        connection: &mut PgConnection,
        jobs: &[Self],
    ) -> impl Future<Output = sqlx::Result<Vec<Self::Output>>> + Send;

    fn bytes(&self) -> usize {
        0
    }
}

type Reply<J> = oneshot::Sender<Result<<J as Batched>::Output>>;

pub(super) struct Batcher<J: Batched>(mpsc::Sender<(J, Reply<J>)>);

impl<J: Batched> Batcher<J> {
    pub(super) fn start(options: &PgConnectOptions, workers: &mut JoinSet<()>) -> Self {
        let (sender, queue) = mpsc::channel(4 * MAX_JOBS);
        workers.spawn(Worker { options: options.clone(), connection: None }.serve(queue));
        Self(sender)
    }

    pub(super) async fn submit(&self, job: J) -> Result<J::Output> {
        let (reply, answer) = oneshot::channel();
        let answered = async {
            self.0.send((job, reply)).await.ok()?;
            answer.await.ok()
        };
        let answer =
            tokio::time::timeout(DEADLINE, answered).await.map_err(|_| StoreError::Timeout)?;
        answer.unwrap_or_else(|| Err(sqlx::Error::WorkerCrashed.into()))
    }
}

struct Worker {
    options: PgConnectOptions,
    connection: Option<PgConnection>,
}

impl Worker {
    async fn serve<J: Batched>(mut self, mut queue: mpsc::Receiver<(J, Reply<J>)>) {
        while let Some(first) = queue.recv().await {
            let (mut jobs, mut replies, mut bytes) = (Vec::new(), Vec::new(), 0);
            let mut next = Some(first);
            while let Some((job, reply)) = next.take() {
                // A caller who has given up was told to try again; do not act behind its back.
                if !reply.is_closed() {
                    bytes += job.bytes();
                    jobs.push(job);
                    replies.push(reply);
                }
                if jobs.len() < MAX_JOBS && bytes < MAX_BYTES {
                    next = queue.try_recv().ok();
                }
            }
            if !jobs.is_empty() {
                self.answer(&jobs, replies).await;
            }
        }
    }

    async fn answer<J: Batched>(&mut self, jobs: &[J], replies: Vec<Reply<J>>) {
        match self.run(jobs).await {
            Ok(outputs) => {
                for (reply, output) in replies.into_iter().zip(outputs) {
                    reply.send(Ok(output)).ok();
                }
            }
            // One bad row must not fail its batch-mates.
            Err(StoreError::Failed(_)) if jobs.len() > 1 => {
                for (reply, job) in replies.into_iter().zip(jobs) {
                    let alone = self.run(slice::from_ref(job)).await;
                    if let Some(result) = alone.map(|mut outputs| outputs.pop()).transpose() {
                        reply.send(result).ok();
                    }
                }
            }
            Err(error) => {
                for reply in replies {
                    reply.send(Err(error.clone())).ok();
                }
            }
        }
    }

    async fn run<J: Batched>(&mut self, jobs: &[J]) -> Result<Vec<J::Output>> {
        let reused = self.connection.is_some();
        match self.attempt(jobs).await {
            // The connection may have died while idle, with the database long since back.
            Err(StoreError::Unavailable(_)) if reused => self.attempt(jobs).await,
            result => result,
        }
    }

    /// Keeps the connection only after a success: closing it is the one sure rollback.
    async fn attempt<J: Batched>(&mut self, jobs: &[J]) -> Result<Vec<J::Output>> {
        in_time(async {
            let mut connection = match self.connection.take() {
                Some(connection) => connection,
                None => {
                    let mut connection = PgConnection::connect_with(&self.options).await?;
                    session::prepare_for_batches(&mut connection).await?;
                    connection
                }
            };
            let outputs = J::run(&mut connection, jobs).await?;
            connection.shrink_buffers();
            self.connection = Some(connection);
            Ok(outputs)
        })
        .await
    }
}
