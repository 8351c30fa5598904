-- The refusals of the last 24 hours, by which a repeated action is kept from automatic approvers.
-- It holds no prose, so retention has nothing to erase here.
CREATE TABLE refusals (
    action_digest bytea NOT NULL CHECK (length(action_digest) = 32),
    kind text NOT NULL CHECK (kind IN ('judge_hold', 'rejection', 'judge_void')),
    expires_at timestamptz NOT NULL,
    refusal text NOT NULL,
    PRIMARY KEY (action_digest, kind)
);
CREATE INDEX refusals_by_expiry ON refusals (expires_at);

-- When a revoked account last got a token again. Its approvals and receipts from before stay void.
ALTER TABLE accounts ADD reissued_at timestamptz;

-- As may_deliver, for one message: what a revoked token sent stays undelivered.
CREATE FUNCTION may_deliver_task(task_id uuid, text, text, is_reply boolean) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$ BEGIN
    RETURN may_deliver($2, $3, is_reply) AND NOT EXISTS (
        SELECT FROM accounts WHERE kind = 'agent' AND name = $2 AND reissued_at IS NOT NULL
            AND reissued_at >= (SELECT created_at FROM tasks WHERE id = task_id));
END $$;

-- Whether it is suspended only because its hire is not approved yet.
ALTER TABLE accounts ADD awaits_hire boolean NOT NULL DEFAULT false;
UPDATE accounts SET awaits_hire = true
WHERE kind = 'agent' AND suspended AND CASE
    WHEN EXISTS (
        SELECT FROM tasks WHERE sender = name AND due_at IS NOT NULL AND ruled_by = 'needs_reviewer'
            AND request LIKE '%"purpose":{"petition":"hire"}}')
    THEN NOT EXISTS (
        SELECT FROM audit_log WHERE events LIKE '%"kind":"account_suspended"%'
            AND strpos(events, '"account":{"kind":"agent","name":"' || name || '"') > 0)
    ELSE false END;

-- The rule set that every replica enforces. No row means no rules. A change also moves
-- gateway.accounts_revision.
CREATE TABLE active_rules (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    digest bytea NOT NULL CHECK (length(digest) = 32),
    activated_at timestamptz NOT NULL,
    source text NOT NULL
);

-- What each replica that has a rules file last reported of it.
CREATE TABLE replica_rule_files (
    replica bigint PRIMARY KEY,
    host text NOT NULL,
    port integer NOT NULL,
    path text NOT NULL,
    -- Of the file's last version that compiled.
    digest bytea NOT NULL CHECK (length(digest) = 32),
    error text,
    reported_at timestamptz NOT NULL,
    stopped boolean NOT NULL
);
