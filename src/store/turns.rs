//! Taking turns among replicas at something that only one may do at a time.

use std::time::Duration;

use super::error::in_time;
use super::{Result, Store};

impl Store {
    /// Takes the turn for `length`, or extends this replica's own. False if another has it.
    pub async fn take_turn(&self, name: &str, length: Duration) -> Result<bool> {
        let query = sqlx::query(
            "INSERT INTO turns (name, holder, until) VALUES ($1, $2, now() + make_interval(secs => $3))
            ON CONFLICT (name) DO UPDATE SET holder = $2, until = excluded.until
            WHERE turns.until <= now() OR turns.holder = $2",
        );
        let taken =
            query.bind(name).bind(self.replica).bind(length.as_secs_f64()).execute(&self.pool);
        Ok(in_time(taken).await?.rows_affected() > 0)
    }

    /// Ends this replica's turn. Nobody, itself included, has the next until `pause` has passed.
    pub async fn end_turn(&self, name: &str, pause: Duration) -> Result<()> {
        let query = sqlx::query(
            "UPDATE turns SET holder = NULL, until = now() + make_interval(secs => $3)
            WHERE name = $1 AND holder = $2",
        );
        in_time(query.bind(name).bind(self.replica).bind(pause.as_secs_f64()).execute(&self.pool))
            .await
            .map(drop)
    }
}
