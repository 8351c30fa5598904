//! Checks that the database accepts writes, without storing a row.

use sqlx::Executor;

use crate::store::error::in_time;
use crate::store::{Result, Store};

/// The empty insert fails in a read-only session and fires the `require_fsync` trigger. Existing
/// tables may have free pages on a full disk, so about 300 KiB are allocated in a temporary table.
/// That table is truncated at commit, and leaves nothing to vacuum.
const WRITE_PROBE: &str = "DO $$ BEGIN
    INSERT INTO audit_log (events, tags) SELECT '', '' WHERE false;
    IF has_database_privilege(current_database(), 'TEMPORARY') THEN
        IF to_regclass('pg_temp.write_probe') IS NULL THEN
            CREATE TEMPORARY TABLE write_probe (value integer) ON COMMIT DELETE ROWS;
        END IF;
        INSERT INTO pg_temp.write_probe SELECT generate_series(1, 8192);
    END IF;
END $$";

impl Store {
    pub async fn probe_write(&self) -> Result<()> {
        in_time(self.pool.execute(WRITE_PROBE)).await.map(drop)
    }
}
