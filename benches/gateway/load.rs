//! A load generator that is light enough to share two cores with what it measures.

use std::cell::Cell;
use std::fmt;
use std::time::{Duration, Instant};

use futures_util::future::join_all;

use crate::support::Connection;

const WARM_UP: Duration = Duration::from_secs(2);
const RUN: Duration = Duration::from_secs(5);

pub struct Latencies(Vec<Duration>);

impl From<Vec<Duration>> for Latencies {
    fn from(mut samples: Vec<Duration>) -> Self {
        samples.sort_unstable();
        Self(samples)
    }
}

impl Latencies {
    /// Of `request` over `inputs`, one at a time, with its answers.
    pub async fn of<I, T>(
        inputs: impl IntoIterator<Item = I>,
        request: impl AsyncFn(I) -> T,
    ) -> (Self, Vec<T>) {
        let (mut answers, mut samples) = (Vec::new(), Vec::new());
        for input in inputs {
            let started = Instant::now();
            answers.push(request(input).await);
            samples.push(started.elapsed());
        }
        (samples.into(), answers)
    }

    pub fn milliseconds(&self, percentile: usize) -> f64 {
        self.0[self.0.len() * percentile / 100].as_secs_f64() * 1e3
    }
}

impl fmt::Display for Latencies {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "p50 {:6.2} ms   p99 {:6.2} ms", self.milliseconds(50), self.milliseconds(99))
    }
}

pub struct Load<'a> {
    pub url: &'a str,
    pub path: &'a str,
    pub connections: usize,
    /// Requests take these in turn.
    pub tokens: &'a [&'a str],
    /// The body of the request with this number.
    pub body: &'a dyn Fn(u64) -> String,
    /// What every reply must hold.
    pub expected: &'a str,
}

pub struct Measured {
    pub per_second: f64,
    pub latencies: Latencies,
    /// So far, the warm-up included.
    pub answered: u64,
}

impl fmt::Display for Measured {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:>9.0} /s   {}", self.per_second, self.latencies)
    }
}

impl Load<'_> {
    /// The median of three runs, after a warm-up.
    pub async fn measure(&self) -> Measured {
        let (mut connections, sent) = (self.connect().await, Cell::new(0));
        let mut runs = Vec::new();
        for length in [WARM_UP, RUN, RUN, RUN] {
            runs.push(self.run(&mut connections, length, &sent).await);
        }
        runs[1..].sort_by(|a, b| a.per_second.total_cmp(&b.per_second));
        Measured { answered: sent.get(), ..runs.swap_remove(2) }
    }

    pub async fn connect(&self) -> Vec<Connection> {
        join_all((0..self.connections).map(async |_| Connection::open(self.url).await.unwrap()))
            .await
    }

    pub async fn run(
        &self,
        connections: &mut [Connection],
        length: Duration,
        sent: &Cell<u64>,
    ) -> Measured {
        let started = Instant::now();
        let work = connections.iter_mut().map(|one| self.drive(one, started + length, sent));
        let latencies = join_all(work).await.concat();
        let per_second = latencies.len() as f64 / started.elapsed().as_secs_f64();
        Measured { per_second, latencies: latencies.into(), answered: sent.get() }
    }

    async fn drive(
        &self,
        connection: &mut Connection,
        until: Instant,
        sent: &Cell<u64>,
    ) -> Vec<Duration> {
        let mut latencies = Vec::new();
        while Instant::now() < until {
            let number = sent.replace(sent.get() + 1);
            let (body, token) =
                ((self.body)(number), self.tokens[number as usize % self.tokens.len()]);
            let headers = format!(
                "authorization: Bearer {token}\r\naccept: application/json, text/event-stream\r\n"
            );
            let started = Instant::now();
            connection.send("POST", self.path, &headers, &body).await.unwrap();
            let (_, reply) = connection.reply().await.unwrap();
            latencies.push(started.elapsed());
            assert!(reply.contains(self.expected), "{reply:.500}");
        }
        latencies
    }
}
