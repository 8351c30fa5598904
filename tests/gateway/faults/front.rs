//! Calls the replicas as a well-made client behind a load balancer would: it repeats a request, on
//! the next replica, until one of them answers.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};

use super::cluster::REPLICAS;
use crate::support::*;

/// Shorter than the gateway waits for its database, so that a repeat can race its own first try.
const FIRST_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Account {
    pub name: &'static str,
    pub token: String,
    headers: String,
}

impl Account {
    pub async fn create<const N: usize>(
        gateway: &Gateway,
        group: &str,
        names: [&'static str; N],
    ) -> Vec<Self> {
        let mut accounts = Vec::new();
        for name in names {
            let path = format!("/operator/{group}");
            let created = gateway.admin().post(&path, json!({"name": name})).await.ok();
            let token = text(&created["token"]).to_owned();
            accounts.push(Self {
                name,
                headers: format!("authorization: Bearer {token}\r\n"),
                token,
            });
        }
        accounts
    }

    pub fn with_header(&self, name: &str, value: &str) -> Self {
        Self { headers: format!("{}{name}: {value}\r\n", self.headers), ..self.clone() }
    }
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub body: String,
}

impl Answer {
    pub fn json(&self) -> Value {
        self.read()
    }

    pub fn read<'a, T: serde::Deserialize<'a>>(&'a self) -> T {
        serde_json::from_str(&self.body)
            .unwrap_or_else(|error| panic!("{error}: {:.2000}", self.body))
    }
}

/// One run of one replica.
struct Backend {
    url: String,
    idle: RefCell<Vec<Connection>>,
}

#[derive(Default)]
pub struct Front {
    backends: RefCell<[Option<Rc<Backend>>; REPLICAS]>,
    requests: Cell<u64>,
    repeats: Cell<u64>,
}

impl Front {
    pub fn to(replicas: &[Gateway]) -> Self {
        let front = Self::default();
        for (index, replica) in replicas.iter().enumerate() {
            front.route(index, Some(&replica.url));
        }
        front
    }

    /// Requests under way stay with the replica that they had.
    pub fn route(&self, replica: usize, url: Option<&str>) {
        self.backends.borrow_mut()[replica] =
            url.map(|url| Backend { url: url.to_owned(), idle: RefCell::default() }.into());
    }

    /// How many requests were made, and how often one had to be repeated.
    pub fn counts(&self) -> (u64, u64) {
        (self.requests.get(), self.repeats.get())
    }

    pub async fn get(&self, first: usize, caller: &Account, path: &str) -> Answer {
        self.call(first, ["GET", path, &caller.headers, ""]).await
    }

    pub async fn post(&self, first: usize, caller: &Account, path: &str, body: &str) -> Answer {
        self.call(first, ["POST", path, &caller.headers, body]).await
    }

    async fn call(&self, mut replica: usize, request: [&str; 4]) -> Answer {
        self.requests.update(|count| count + 1);
        let (started, mut patience, mut pause) = (Instant::now(), FIRST_PATIENCE, 5);
        loop {
            let backend = self.backends.borrow()[replica % REPLICAS].clone();
            replica += 1;
            let Some(backend) = backend else { continue };
            let failure = match timeout(patience, backend.exchange(request)).await {
                Ok(Ok(answer)) if ![429, 503].contains(&answer.status) => return answer,
                Ok(failure) => format!("{failure:?}"),
                Err(late) => {
                    patience *= 2;
                    late.to_string()
                }
            };
            assert!(
                started.elapsed() < 3 * PATIENCE,
                "no replica answers {}: {failure}",
                request[1]
            );
            self.repeats.update(|count| count + 1);
            sleep(Duration::from_millis(pause)).await;
            pause = (2 * pause).min(300);
        }
    }
}

impl Backend {
    async fn exchange(&self, [method, path, headers, body]: [&str; 4]) -> io::Result<Answer> {
        let idle = self.idle.borrow_mut().pop();
        let mut connection = match idle {
            Some(connection) => connection,
            None => Connection::open(&self.url).await?,
        };
        connection.send(method, path, headers, body).await?;
        let (status, body) = connection.reply().await?;
        let answer = Answer { status, body: body.to_owned() };
        self.idle.borrow_mut().push(connection);
        Ok(answer)
    }
}
