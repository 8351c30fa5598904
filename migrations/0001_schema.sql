-- JSON is kept as text and never as jsonb, which cannot hold NUL, reorders keys and rewrites
-- numbers.

DO $$ BEGIN
    IF current_setting('server_encoding') NOT IN ('UTF8', 'SQL_ASCII') THEN
        RAISE 'the database must use the UTF8 encoding, not %', current_setting('server_encoding');
    END IF;
END $$;

-- One row of facts that every replica shares.
CREATE TABLE gateway (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    -- Task ids are keyed hashes of what makes two sends the same.
    task_id_key bytea NOT NULL,
    -- Moves whenever an account changes, so that replicas know when to reload them.
    accounts_revision bigint NOT NULL DEFAULT 0,
    halt text,
    -- The public signing keys, as a list that the one in force has signed.
    keyring text,
    -- A page token: retention has nothing left to erase before it.
    erased_until text,
    -- When a running gateway's backup was last restored. Any earlier SEAL may have been spent.
    restored_at timestamptz
);
INSERT INTO gateway (task_id_key)
VALUES (uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()));

-- A writer calls this before it seals automatically. A halt takes the same lock exclusively,
-- so once a halt has committed, no such seal can.
CREATE FUNCTION hold_off_halt() RETURNS boolean LANGUAGE plpgsql VOLATILE AS $$ BEGIN
    PERFORM pg_advisory_xact_lock_shared(888, 0);
    RETURN (SELECT halt IS NULL FROM gateway);
END $$;

CREATE TABLE accounts (
    kind text NOT NULL CHECK (kind IN ('agent', 'reviewer')),
    name text COLLATE "C" NOT NULL,
    admin boolean NOT NULL DEFAULT false CHECK (kind = 'reviewer' OR NOT admin),
    token_digest bytea UNIQUE CHECK (length(token_digest) = 32),
    suspended boolean NOT NULL DEFAULT false,
    telegram_user bigint UNIQUE CHECK (kind = 'reviewer' OR telegram_user IS NULL),
    description text NOT NULL DEFAULT '',
    dm_policy text NOT NULL DEFAULT 'pairing' CHECK (dm_policy IN ('disabled', 'pairing', 'open')),
    listed boolean NOT NULL DEFAULT true,
    -- How the gateway calls it, with the credentials for that.
    wake text,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (kind, name)
);
-- Their tokens come from the gateway's settings and are never stored.
INSERT INTO accounts (kind, name, admin)
VALUES ('agent', 'default', false), ('reviewer', 'admin', true);

-- `request` and `progress` are the task. The other columns repeat what queries filter on.
CREATE TABLE tasks (
    id uuid PRIMARY KEY,
    created_at timestamptz NOT NULL,
    status_at timestamptz NOT NULL,
    -- When an open task expires or may be taken over. Null once it has ended.
    due_at timestamptz,
    version integer NOT NULL,
    phase text COLLATE "C" NOT NULL,
    sender text COLLATE "C" NOT NULL,
    -- Null unless it is a message.
    recipient text COLLATE "C",
    -- Null when the sender named none: the task's own id is then its context.
    context_id bytea,
    -- Whether reviewers ended it.
    reviewed boolean NOT NULL,
    -- The kind of basis and the rule behind what rules and judge last said, whatever came of it.
    ruled_by text COLLATE "C",
    rule text COLLATE "C",
    -- What a second ask finds it by, while it has a bearing on one.
    join_key bigint,
    -- The pairing request that a message waits behind, or the message that a reply has yet to reach.
    waits_on uuid,
    request text NOT NULL,
    progress text NOT NULL
);
CREATE INDEX tasks_by_age ON tasks (created_at, id);
CREATE INDEX tasks_by_sender ON tasks (sender, status_at, id);
CREATE INDEX tasks_by_context ON tasks (sender, context_id, status_at) WHERE context_id IS NOT NULL;
CREATE INDEX joinable_tasks ON tasks (join_key, status_at) WHERE join_key IS NOT NULL;
CREATE INDEX open_tasks_by_sender ON tasks (sender, status_at, id) INCLUDE (recipient)
WHERE due_at IS NOT NULL;
CREATE INDEX open_tasks_by_due ON tasks (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX unsealed_tasks_by_age ON tasks (phase, created_at, id) WHERE phase <> 'sealed';
CREATE INDEX reviewed_tasks_by_age ON tasks (created_at) INCLUDE (status_at) WHERE reviewed;
CREATE INDEX waiting_tasks ON tasks (sender, recipient) WHERE waits_on IS NOT NULL;
CREATE INDEX messages_by_sender ON tasks (sender, created_at, id) WHERE recipient IS NOT NULL;
CREATE INDEX messages_by_recipient ON tasks (recipient, created_at, id) WHERE recipient IS NOT NULL;

-- The words of the tasks made in a span of time. The spans follow each other without a gap.
CREATE TABLE search_spans (
    until timestamptz PRIMARY KEY,
    since timestamptz NOT NULL,
    words tsvector NOT NULL
);
CREATE INDEX search_spans_by_word ON search_spans USING gin (words) WITH (fastupdate = off);

-- The rulings of each hour, counted as the log is sealed.
CREATE TABLE tallies (
    hour timestamptz NOT NULL,
    -- A phase, with a kind of basis as its name. Or for holds, `agent` or `rule`.
    series text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    count bigint NOT NULL,
    latest timestamptz NOT NULL,
    PRIMARY KEY (series, hour, name)
);

-- Each pair is here twice, once from each side.
CREATE TABLE pairs (
    agent text COLLATE "C" NOT NULL,
    peer text COLLATE "C" NOT NULL,
    since timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (agent, peer)
);

-- Asked when a sealed message is handed over, so that a halt, a suspended or revoked agent, a
-- tighter policy or the end of a pairing also stops what is already on its way.
CREATE FUNCTION may_deliver(text, text, is_reply boolean) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$ BEGIN
    RETURN (SELECT halt IS NULL FROM gateway)
        AND NOT EXISTS (SELECT FROM accounts WHERE kind = 'agent' AND name IN ($1, $2)
            AND (suspended OR token_digest IS NULL AND name <> 'default' AND name NOT LIKE 'jwt:%'))
        AND (is_reply OR EXISTS (
            SELECT FROM accounts WHERE kind = 'agent' AND name = $2 AND (dm_policy = 'open'
                OR dm_policy = 'pairing' AND EXISTS (SELECT FROM pairs WHERE agent = $2 AND peer = $1))));
END $$;

-- Which messages have yet to be acknowledged. The messages themselves are tasks.
CREATE TABLE inbox (
    task_id uuid PRIMARY KEY,
    position bigint GENERATED ALWAYS AS IDENTITY,
    leased_until timestamptz NOT NULL DEFAULT '-infinity',
    expires_at timestamptz NOT NULL,
    bytes bigint NOT NULL,
    wakes boolean NOT NULL,
    is_reply boolean NOT NULL,
    agent text COLLATE "C" NOT NULL,
    sender text COLLATE "C" NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
CREATE INDEX inbox_in_order ON inbox (agent, position);
CREATE INDEX inbox_by_expiry ON inbox (expires_at);

-- The waking turns of the last hour.
CREATE TABLE wakings (
    agent text COLLATE "C" NOT NULL,
    sender text COLLATE "C" NOT NULL,
    at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX wakings_by_agent ON wakings (agent, at);

-- One row for each commit: its events, one JSON object to a line.
CREATE TABLE audit_log (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- The block that seals it. Null until then.
    block bigint,
    events text NOT NULL,
    -- A keyed hash of each event, by which the sealer knows that a gateway wrote it. Emptied
    -- once sealed, so that the event cannot be offered for sealing again.
    tags bytea NOT NULL
);
CREATE INDEX audit_log_by_block ON audit_log (block, id);

-- The primary key is what keeps the chain from forking.
CREATE TABLE audit_blocks (
    number bigint PRIMARY KEY,
    size bigint NOT NULL,
    first_at timestamptz NOT NULL,
    last_at timestamptz NOT NULL,
    checkpoint text NOT NULL,
    hashes bytea NOT NULL
);
CREATE INDEX audit_blocks_by_first_event ON audit_blocks (first_at);
CREATE INDEX audit_blocks_by_last_event ON audit_blocks (last_at);

-- Compressing these would cost the one writer more time than the disk gives back.
ALTER TABLE tasks ALTER request SET STORAGE EXTERNAL;
ALTER TABLE audit_log ALTER events SET STORAGE EXTERNAL, ALTER tags SET STORAGE EXTERNAL;
ALTER TABLE audit_blocks ALTER hashes SET STORAGE EXTERNAL;

CREATE TABLE outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    due_at timestamptz NOT NULL,
    -- Claiming a delivery moves this past the attempt, which makes it a lease.
    next_attempt_at timestamptz NOT NULL,
    attempts integer NOT NULL DEFAULT 0,
    lane text COLLATE "C" NOT NULL,
    -- Empty for what the gateway sends on its own behalf.
    agent text COLLATE "C" NOT NULL,
    origin text COLLATE "C" NOT NULL,
    job text NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
CREATE INDEX outbox_by_lane ON outbox (lane, id);
CREATE INDEX outbox_by_receiver ON outbox (agent, origin, next_attempt_at);

-- What an outside agent calls a conversation, and its task that waits for more input.
CREATE TABLE relays (
    conversation bytea PRIMARY KEY,
    context_id bytea,
    task_id bytea,
    used_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX relays_by_use ON relays (used_at);

-- Work that one replica at a time may do, such as polling Telegram.
CREATE TABLE turns (
    name text PRIMARY KEY,
    holder bigint,
    until timestamptz NOT NULL
);

CREATE TABLE telegram_messages (
    task_id uuid PRIMARY KEY,
    chat_id bigint NOT NULL,
    message_id bigint NOT NULL
);

CREATE TABLE standing_approvals (
    id uuid PRIMARY KEY,
    agent text COLLATE "C" NOT NULL,
    scope text COLLATE "C" NOT NULL,
    rules text[] NOT NULL,
    reviewer text NOT NULL,
    task_id uuid NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    uses_left bigint CHECK (uses_left >= 0),
    revoked boolean NOT NULL DEFAULT false
);
CREATE INDEX usable_standing_approvals ON standing_approvals (agent, scope, expires_at)
WHERE NOT revoked AND uses_left IS DISTINCT FROM 0;

-- Console sessions, and the one-use links that open them. Only hashes are kept.
CREATE TABLE console_passes (
    kind text NOT NULL CHECK (kind IN ('session', 'link')),
    digest bytea NOT NULL CHECK (length(digest) = 32),
    reviewer text COLLATE "C" NOT NULL,
    admin boolean NOT NULL,
    -- Ties the pass to the token that it came from.
    binding bytea NOT NULL CHECK (length(binding) = 32),
    expires_at timestamptz NOT NULL,
    -- When the JWT that it came from expires.
    credential_expires_at timestamptz,
    PRIMARY KEY (kind, digest)
);

-- Lifting a suspension must not bring the old sessions back.
CREATE FUNCTION end_console_passes() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    DELETE FROM console_passes WHERE reviewer = NEW.name;
    RETURN NULL;
END $$;
CREATE TRIGGER suspension_ends_console_passes AFTER INSERT OR UPDATE ON accounts
FOR EACH ROW WHEN (NEW.kind = 'reviewer' AND NEW.suspended) EXECUTE FUNCTION end_console_passes();
