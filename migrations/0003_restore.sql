ALTER TABLE gateway
    -- From a restore until an admin resumes its accounts. Meanwhile a JWT subject with no row in
    -- `accounts` is refused, because its suspension may be later than the backup.
    ADD restore_unconfirmed boolean NOT NULL DEFAULT false,
    -- `aaa restore` may not have the signing key, so the next gateway writes the audit event.
    ADD restore_unlogged boolean NOT NULL DEFAULT false;

-- False for an account that an admin suspended, before or after the restore.
ALTER TABLE accounts ADD suspended_by_restore boolean NOT NULL DEFAULT false;
