-- Stores a batch of task versions. Each brings its audit event with it, or is left out whole.
WITH gate AS MATERIALIZED (
    SELECT CASE WHEN true = ANY($15::boolean[]) THEN hold_off_halt() ELSE true END AS running
), refused AS MATERIALIZED (
    SELECT id FROM unnest($1::uuid[], $20::bytea[]) AS given (id, digest)
    WHERE digest IS NOT NULL
        AND (SELECT true FROM refusals WHERE action_digest = digest AND expires_at > now() LIMIT 1)
), written AS (
    INSERT INTO tasks AS stored (id, version, created_at, status_at, due_at, phase, sender,
        context_id, reviewed, ruled_by, rule, join_key, request, progress, recipient, waits_on)
    SELECT id, version, created_at, status_at, due_at, phase, sender,
        context_id, reviewed, ruled_by, rule, join_key, request, progress, recipient, waits_on
    FROM (
        SELECT unnest($1::uuid[]) AS id, unnest($2::integer[]) AS version,
            unnest($3::timestamptz[]) AS created_at, unnest($4::timestamptz[]) AS status_at,
            unnest($5::timestamptz[]) AS due_at, unnest($6::text[]) AS phase,
            unnest($7::text[]) AS sender, unnest($8::bytea[]) AS context_id,
            unnest($9::boolean[]) AS reviewed, unnest($10::text[]) AS ruled_by,
            unnest($11::text[]) AS rule, unnest($12::bigint[]) AS join_key,
            unnest($13::text[]) AS request, unnest($14::text[]) AS progress,
            unnest($15::boolean[]) AS stopped_by_halt, unnest($18::text[]) AS recipient,
            unnest($19::uuid[]) AS waits_on
    ) AS given
    WHERE ((SELECT running FROM gate) OR NOT stopped_by_halt)
        AND id NOT IN (SELECT id FROM refused)
        AND (version = 1 OR (SELECT true FROM tasks WHERE id = given.id))
    -- A stored task takes only its very next version. Only erasure brings a new request.
    ON CONFLICT (id) DO UPDATE
    SET (version, status_at, due_at, phase, reviewed, ruled_by, rule, join_key, waits_on, progress) = (
            excluded.version, excluded.status_at, excluded.due_at, excluded.phase, excluded.reviewed,
            excluded.ruled_by, excluded.rule, excluded.join_key, excluded.waits_on, excluded.progress),
        request = coalesce(nullif(excluded.request, ''), stored.request)
    WHERE stored.version = excluded.version - 1
    RETURNING id
), logged AS (
    INSERT INTO audit_log (events, tags)
    SELECT string_agg(event, E'\n'), string_agg(tag, '')
    FROM (SELECT unnest($1::uuid[]), unnest($16::text[]), unnest($17::bytea[])) AS given (id, event, tag)
    WHERE id IN (SELECT id FROM written)
    HAVING count(*) > 0
)
SELECT array(SELECT id FROM written), array(SELECT id FROM refused), running FROM gate
