SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.end_console_passes() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN
    DELETE FROM console_passes WHERE reviewer = NEW.name;
    RETURN NULL;
END $$;
CREATE FUNCTION public.hold_off_halt() RETURNS boolean
    LANGUAGE plpgsql
    AS $$ BEGIN
    PERFORM pg_advisory_xact_lock_shared(888, 0);
    RETURN (SELECT halt IS NULL FROM gateway);
END $$;
CREATE FUNCTION public.may_deliver(text, text, is_reply boolean) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $_$ BEGIN
    RETURN (SELECT halt IS NULL FROM gateway)
        AND NOT EXISTS (SELECT FROM accounts WHERE kind = 'agent' AND name IN ($1, $2)
            AND (suspended OR token_digest IS NULL AND name <> 'default' AND name NOT LIKE 'jwt:%'))
        AND (is_reply OR EXISTS (
            SELECT FROM accounts WHERE kind = 'agent' AND name = $2 AND (dm_policy = 'open'
                OR dm_policy = 'pairing' AND EXISTS (SELECT FROM pairs WHERE agent = $2 AND peer = $1))));
END $_$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE public.accounts (
    kind text NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    admin boolean DEFAULT false NOT NULL,
    token_digest bytea,
    suspended boolean DEFAULT false NOT NULL,
    telegram_user bigint,
    description text DEFAULT ''::text NOT NULL,
    dm_policy text DEFAULT 'pairing'::text NOT NULL,
    listed boolean DEFAULT true NOT NULL,
    wake text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT accounts_check CHECK (((kind = 'reviewer'::text) OR (NOT admin))),
    CONSTRAINT accounts_check1 CHECK (((kind = 'reviewer'::text) OR (telegram_user IS NULL))),
    CONSTRAINT accounts_dm_policy_check CHECK ((dm_policy = ANY (ARRAY['disabled'::text, 'pairing'::text, 'open'::text]))),
    CONSTRAINT accounts_kind_check CHECK ((kind = ANY (ARRAY['agent'::text, 'reviewer'::text]))),
    CONSTRAINT accounts_token_digest_check CHECK ((length(token_digest) = 32))
);
CREATE TABLE public.audit_blocks (
    number bigint NOT NULL,
    size bigint NOT NULL,
    first_at timestamp with time zone NOT NULL,
    last_at timestamp with time zone NOT NULL,
    checkpoint text NOT NULL,
    hashes bytea NOT NULL
);
ALTER TABLE ONLY public.audit_blocks ALTER COLUMN hashes SET STORAGE EXTERNAL;
CREATE TABLE public.audit_log (
    id bigint NOT NULL,
    block bigint,
    events text NOT NULL,
    tags bytea NOT NULL
);
ALTER TABLE ONLY public.audit_log ALTER COLUMN events SET STORAGE EXTERNAL;
ALTER TABLE ONLY public.audit_log ALTER COLUMN tags SET STORAGE EXTERNAL;
ALTER TABLE public.audit_log ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.audit_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.console_passes (
    kind text NOT NULL,
    digest bytea NOT NULL,
    reviewer text NOT NULL COLLATE pg_catalog."C",
    admin boolean NOT NULL,
    binding bytea NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    credential_expires_at timestamp with time zone,
    CONSTRAINT console_passes_binding_check CHECK ((length(binding) = 32)),
    CONSTRAINT console_passes_digest_check CHECK ((length(digest) = 32)),
    CONSTRAINT console_passes_kind_check CHECK ((kind = ANY (ARRAY['session'::text, 'link'::text])))
);
CREATE TABLE public.gateway (
    singleton boolean DEFAULT true NOT NULL,
    task_id_key bytea NOT NULL,
    accounts_revision bigint DEFAULT 0 NOT NULL,
    halt text,
    keyring text,
    erased_until text,
    restored_at timestamp with time zone,
    CONSTRAINT gateway_singleton_check CHECK (singleton)
);
CREATE TABLE public.inbox (
    task_id uuid NOT NULL,
    "position" bigint NOT NULL,
    leased_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    bytes bigint NOT NULL,
    wakes boolean NOT NULL,
    is_reply boolean NOT NULL,
    agent text NOT NULL COLLATE pg_catalog."C",
    sender text NOT NULL COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000');
ALTER TABLE public.inbox ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.inbox_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.outbox (
    id bigint NOT NULL,
    due_at timestamp with time zone NOT NULL,
    next_attempt_at timestamp with time zone NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    lane text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL COLLATE pg_catalog."C",
    origin text NOT NULL COLLATE pg_catalog."C",
    job text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000');
ALTER TABLE public.outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.pairs (
    agent text NOT NULL COLLATE pg_catalog."C",
    peer text NOT NULL COLLATE pg_catalog."C",
    since timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.relays (
    conversation bytea NOT NULL,
    context_id bytea,
    task_id bytea,
    used_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.search_spans (
    until timestamp with time zone NOT NULL,
    since timestamp with time zone NOT NULL,
    words tsvector NOT NULL
);
CREATE TABLE public.standing_approvals (
    id uuid NOT NULL,
    agent text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL COLLATE pg_catalog."C",
    rules text[] NOT NULL,
    reviewer text NOT NULL,
    task_id uuid NOT NULL,
    created_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    uses_left bigint,
    revoked boolean DEFAULT false NOT NULL,
    CONSTRAINT standing_approvals_uses_left_check CHECK ((uses_left >= 0))
);
CREATE TABLE public.tallies (
    hour timestamp with time zone NOT NULL,
    series text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    count bigint NOT NULL,
    latest timestamp with time zone NOT NULL
);
CREATE TABLE public.tasks (
    id uuid NOT NULL,
    created_at timestamp with time zone NOT NULL,
    status_at timestamp with time zone NOT NULL,
    due_at timestamp with time zone,
    version integer NOT NULL,
    phase text NOT NULL COLLATE pg_catalog."C",
    sender text NOT NULL COLLATE pg_catalog."C",
    recipient text COLLATE pg_catalog."C",
    context_id bytea,
    reviewed boolean NOT NULL,
    ruled_by text COLLATE pg_catalog."C",
    rule text COLLATE pg_catalog."C",
    join_key bigint,
    waits_on uuid,
    request text NOT NULL,
    progress text NOT NULL
);
ALTER TABLE ONLY public.tasks ALTER COLUMN request SET STORAGE EXTERNAL;
CREATE TABLE public.telegram_messages (
    task_id uuid NOT NULL,
    chat_id bigint NOT NULL,
    message_id bigint NOT NULL
);
CREATE TABLE public.turns (
    name text NOT NULL,
    holder bigint,
    until timestamp with time zone NOT NULL
);
CREATE TABLE public.wakings (
    agent text NOT NULL COLLATE pg_catalog."C",
    sender text NOT NULL COLLATE pg_catalog."C",
    at timestamp with time zone DEFAULT now() NOT NULL
);
INSERT INTO public._sqlx_migrations VALUES (1, 'schema', '2027-01-07 17:14:17.164908+00', true, '\x4f1cddbc684c3df8b714063125f156ade7e9ea895b8eb060d32c4dd9fbb83f4d712d29afa9aa870a28873b11cc9c56d1', 263588982);
INSERT INTO public.accounts VALUES ('agent', 'default', false, NULL, false, NULL, '', 'pairing', true, NULL, '2027-01-07 17:14:17.164908+00');
INSERT INTO public.accounts VALUES ('reviewer', 'admin', true, NULL, false, NULL, '', 'pairing', true, NULL, '2027-01-07 17:14:17.164908+00');
INSERT INTO public.accounts VALUES ('agent', 'alice', false, '\xf5c52bf8d0cd6d3a4d39ceb8635a2ae6f761fade3a7285c86fbc0ec64f8dab6c', false, NULL, '', 'pairing', true, NULL, '2027-01-07 17:14:17.914074+00');
INSERT INTO public.accounts VALUES ('agent', 'bob', false, '\x43476e2b677a52545c6e9c59c5e54d444b8e993c80746980b56ea3233fda377f', false, NULL, '', 'pairing', true, NULL, '2027-01-07 17:14:17.963305+00');
INSERT INTO public.accounts VALUES ('agent', 'revoked-agent', false, NULL, false, NULL, '', 'pairing', true, NULL, '2027-01-07 17:14:18.091115+00');
INSERT INTO public.accounts VALUES ('agent', 'suspended-agent', false, '\x4723d35684a89aa5c8e388e0ee7bebf28cc05e5312e709fa2007070768c0c46f', true, NULL, '', 'pairing', true, NULL, '2027-01-07 17:14:18.150565+00');
INSERT INTO public.accounts VALUES ('reviewer', 'ben', false, '\x8724792ca59131a66c5c0e2d3c7cf8b8f9dfa55d2b64583627d94ce2b1d7f1cd', false, NULL, '', 'pairing', true, NULL, '2027-01-07 17:14:18.412765+00');
INSERT INTO public.accounts VALUES ('reviewer', 'revoked-reviewer', false, NULL, false, NULL, '', 'pairing', true, NULL, '2027-01-07 17:14:18.455913+00');
INSERT INTO public.accounts VALUES ('reviewer', 'suspended-reviewer', false, '\xe259f7c2f82b935f1785b0c155c482fc903f0a2099a0ce7ca8f03d8d82e73a43', true, NULL, '', 'pairing', true, NULL, '2027-01-07 17:14:18.491522+00');
INSERT INTO public.accounts VALUES ('reviewer', 'ann', false, '\x2835c290d9d85e4d66d53fbd8a4b67fb5671d6836b940d9bad719c86aac8d45e', false, 1001, '', 'pairing', true, NULL, '2027-01-07 17:14:18.359224+00');
INSERT INTO public.accounts VALUES ('agent', 'hired', false, '\x3e0cfda056bf1d99a1829b487c20e282c5a1829cf09b83767a78d4fdca5aeab2', true, NULL, '', 'pairing', true, NULL, '2027-01-07 17:14:18.887048+00');
INSERT INTO public.accounts VALUES ('agent', 'carol', false, '\x1d831bd42c60ba12e5ac09d296a40473555b31e97cfd3816c13a5ad82875dbb8', false, NULL, '', 'pairing', true, NULL, '2027-01-07 17:14:18.02845+00');
INSERT INTO public.audit_blocks VALUES (1, 2, '2027-01-07 17:14:17.458605+00', '2027-01-07 17:14:17.526748+00', 'eyJhbGciOiJFZERTQSIsImtpZCI6Ik02QmE2ZU45aHVRazhINjdsX0RtVUMwTE1YTnR5RXBWWG80V1RHcjlEV0kiLCJ0eXAiOiJhYWEtY2hlY2twb2ludCtqd3QifQ.eyJibG9jayI6MSwic2l6ZSI6MiwiaGFzaGVzIjoiZTBkNWExZThlMDQ0YzVmNjM1MWJhMzFkMzcyN2RkODA4Y2Y1MzAyZGI5NmQxOTlhZWQ0ZDNmZWU4YzRiZDE5NCIsInByZXZpb3VzIjpudWxsLCJhdCI6IjIwMjctMDEtMDdUMTc6MTQ6MTcuNTU5MTMzWiJ9.uHMjswjWlPwPktrh2X2zRjMXGAWwp4z4KGs_qDmJMFYeNYz-q9mUi4TPrsmO6NFMW2BIZXYpi5bABehF6XpyBg', '\x51dc980f8b15a36b636686499b8352638b100ecfef574d736a92880e378e8598');
INSERT INTO public.audit_blocks VALUES (2, 5, '2027-01-07 17:14:17.913549+00', '2027-01-07 17:14:18.024546+00', 'eyJhbGciOiJFZERTQSIsImtpZCI6Ik02QmE2ZU45aHVRazhINjdsX0RtVUMwTE1YTnR5RXBWWG80V1RHcjlEV0kiLCJ0eXAiOiJhYWEtY2hlY2twb2ludCtqd3QifQ.eyJibG9jayI6Miwic2l6ZSI6NSwiaGFzaGVzIjoiNjc1NjRjMTllNjcwOTQ3MWY1NTgxZjA3M2I2ZDAyZDEyYWMzYzkxOGRiNjlhODJkZWMwNTljY2YyNzE5MTg3YiIsInByZXZpb3VzIjoiNGJmMGU3NGQ2OTM1ZmQ4ZjYzYTBkNTdlNzFkMDc0NGJjMjMxNjg0Y2NjY2YyMDJmMmNlODU1M2I2OWUxNjUxMiIsImF0IjoiMjAyNy0wMS0wN1QxNzoxNDoxOC4wNzg4NTdaIn0.yZGEMESReVQC_CMBoiLf66EJ3wZXrvN72JCv7jdYeRrlSA6C67_wM6sVIOGK76hBNfVvsUt0cgsn42lSwB40Cg', '\x5775100f188c4858a265bb08f4908ff58620cdbe23458ebef2888085859c39ca51baef033e2a6e58f581c6819e895e31');
INSERT INTO public.audit_blocks VALUES (3, 14, '2027-01-07 17:14:18.088885+00', '2027-01-07 17:14:18.533724+00', 'eyJhbGciOiJFZERTQSIsImtpZCI6Ik02QmE2ZU45aHVRazhINjdsX0RtVUMwTE1YTnR5RXBWWG80V1RHcjlEV0kiLCJ0eXAiOiJhYWEtY2hlY2twb2ludCtqd3QifQ.eyJibG9jayI6Mywic2l6ZSI6MTQsImhhc2hlcyI6Ijc2OGZhOWY0ZWU5NDdjMjczNGRiYjMwYTdiMTFhNjhlYmYwOTA5NWMyNTQyZDhlYjdjNTQ1NTkzMGZiNjExNzciLCJwcmV2aW91cyI6IjA1ZTg1NWMxNDcxNzUzYjRlMTliZTk1YjZmMWRjMjViNmYyNmY3OTRiYjJjMDdiNDAyZTNmYTI1OGM3NmMwMDAiLCJhdCI6IjIwMjctMDEtMDdUMTc6MTQ6MTguNjA2MjI1WiJ9.b2W4HhilsHEmFVQ0QtGG7oIIpfttRx_TCtyqV7kelWCKQEkVBVGR0wKpmaHz-9z4jTQ-Yj7IfOBQ50lSoxMlCg', '\x753fd5c88cf295737cba5a06fecc0a56cb136973451882db02e5466d5b7baed677a8503aabd25b5c3407899ff122a336dba372e84e88def47c6de845cc30798d2dc7975bfdc7db9278613bdcc94875143c746b21920d881bfe7197eee9f86f00eb0f6a59f4669b2368e578e6b5577ce71db92f1c3877bd2fcdf7c3cb86e6af7af7ecaf0ded68807ec85b404264b1bc3a');
INSERT INTO public.audit_blocks VALUES (4, 24, '2027-01-07 17:14:18.61588+00', '2027-01-07 17:14:19.082074+00', 'eyJhbGciOiJFZERTQSIsImtpZCI6Ik02QmE2ZU45aHVRazhINjdsX0RtVUMwTE1YTnR5RXBWWG80V1RHcjlEV0kiLCJ0eXAiOiJhYWEtY2hlY2twb2ludCtqd3QifQ.eyJibG9jayI6NCwic2l6ZSI6MjQsImhhc2hlcyI6ImJkZjVhY2RhNjU1ZjE4OWQ4NGViZjNkNTY2NGYwNzgxMGYxYzY3NTU5ODczZjAwMDQ5MTlkMDM3YjEzY2Q2MWYiLCJwcmV2aW91cyI6Ijg5MDVjMDJhZDI0MDc4ZGMzNTZmNjg5ZDU1Y2YxOWNlODVmMjY2ZGEzNmQxNzZkNWNlZGRlMmJiY2IzOTQxNjQiLCJhdCI6IjIwMjctMDEtMDdUMTc6MTQ6MTkuMTI0NDUzWiJ9.t_76cv4LuqV7tw8BqeXL9-V0Q0N8zQ4X93ICIBb39CyqmpgZVnmPaTOl-xlytP3aTzWglG13TW6KripH_d-mBg', '\x7dc1fc6fc884dc8de02977efb024ada85daf57daeae7f1f02b2a56fdf2a74b8a2b1838c7b62b830e127ff8b27b245b552315ce402b0810548f52438a8caf73d2f41c98a9a3ab3233f0687f5ed632b6b383bed2139b50edacf0d6c9aaee09b4186f47f8101a1c2aa014a4fc4e27b8ea7b0cad7eabde27defa028ae56805b2710ae6da2e2f1e3ec4f170ced5a2ca723b9846da780d8a5ee82dc66648a3f928f22e');
INSERT INTO public.audit_blocks VALUES (5, 45, '2027-01-07 17:14:19.19631+00', '2027-01-07 17:14:19.613989+00', 'eyJhbGciOiJFZERTQSIsImtpZCI6Ik02QmE2ZU45aHVRazhINjdsX0RtVUMwTE1YTnR5RXBWWG80V1RHcjlEV0kiLCJ0eXAiOiJhYWEtY2hlY2twb2ludCtqd3QifQ.eyJibG9jayI6NSwic2l6ZSI6NDUsImhhc2hlcyI6IjhhYzY4NTk0Mzk4NzNjYWQ2MjYyMWFlNDhhZGI4YmMwODhkZTc1Zjc5OTljZmEyMzFkNzU2NjY3OTRhZGVkMjQiLCJwcmV2aW91cyI6ImM2NTBhMzg3OTllNDAyNjU0MjUxNGUwNTI0NmZjYTMxY2Q3YzE5MDllNTczMmE5OWM3ZmE1ZjFjNTJjYmJkY2IiLCJhdCI6IjIwMjctMDEtMDdUMTc6MTQ6MTkuNjM3MTQ4WiJ9._I4vW3E_Nn3uRyt4Uu8K8YOWKjiAgMtj8zhCuH0UCqAnZRv-Vl2iSmAmcQ4IUQeiwW5aG7f80bTJNmRwuKa2Cg', '\x01c16de2c6588cd327ec0eca0b1f3091b93afca474609d3c2f343bb98ae75035147bd831ef1a5a83895a67c39368e5493406b12d1737b98ffc6a302243389ea8ec354e09e9b2a9f5311d62c1d24ef73f206f81aa9bb455fa0b95bdc80d956d535f097372ab09592d2fc42f9841f8c16a8d2b7749e41670647807d09d235f5de78bc441c624041ad8a88be88a3f5ac191609f6a362b5ba1b2910e7a6cb4ce4b16fd788135b843d178c007284106b1238d47e01d3ffee677ce91d861a43cf2005b26309fb442aad411d2ce0971b6c45e420cc510d3fcb90f2e4d1edb9187bc371039dee7bcabb43553366ebde63809236615bc41fcf69d4868c24d4348e03589638e7456e1a7de7c1ed359949393fa4ad651e75e9333a052af24a4a498de628ef8604870f522fdf60b1e1500f61b638b2fccac544a249b98e78fa0bdb5fb1eb8fbd60f0f20366d3aa843b1b05bf20dd1b8');
INSERT INTO public.audit_blocks VALUES (6, 52, '2027-01-07 17:14:19.662288+00', '2027-01-07 17:14:20.016743+00', 'eyJhbGciOiJFZERTQSIsImtpZCI6Ik02QmE2ZU45aHVRazhINjdsX0RtVUMwTE1YTnR5RXBWWG80V1RHcjlEV0kiLCJ0eXAiOiJhYWEtY2hlY2twb2ludCtqd3QifQ.eyJibG9jayI6Niwic2l6ZSI6NTIsImhhc2hlcyI6IjQ1N2U4NmQyOTQxMDA2YTZiYzcxN2FiYTcwNWUxM2ZiMDYzNTc0NDYwNTJhNTYxOWE2ZDJkNmMwYzA3MjVmZjMiLCJwcmV2aW91cyI6IjlhNDQwZjE0MTNiYTU2MmY4OGY2ODRlMTVhMjdmMzYwMzBmNmU0NDUyYWQ2N2Y2M2NlYzBjNmIyZGJkMmMxNmMiLCJhdCI6IjIwMjctMDEtMDdUMTc6MTQ6MjAuMTcwOTczWiJ9.P0QBPXb-CGsFUCW6j2PTnr9YY3SjjvaoqA8Pibxzb1uc0TtHaujyBxJL3G2Ulv0v0EBg6VjRTNGCh3QCnCNYBA', '\xfe3d97456be6ac1efc13b065c31601972dd2541eb6221cc49fc86cd8601aee5d078fbf9613c930bccf8bf9d96a0054e229c5ba0450b5ca157ba95dd423e07a8b971ebf05963ccfebc0c01ee0acb90a06c5c79177a28f9b11d75b1b43a12a5e0e53d14e1e3ed47c5cad4afcc92d1952ba');
INSERT INTO public.audit_blocks VALUES (7, 54, '2027-01-07 17:14:21.085725+00', '2027-01-07 17:14:21.168387+00', 'eyJhbGciOiJFZERTQSIsImtpZCI6Ik02QmE2ZU45aHVRazhINjdsX0RtVUMwTE1YTnR5RXBWWG80V1RHcjlEV0kiLCJ0eXAiOiJhYWEtY2hlY2twb2ludCtqd3QifQ.eyJibG9jayI6Nywic2l6ZSI6NTQsImhhc2hlcyI6ImE0N2Y3YzZmYjY5ZGZmNWNlYTc0N2ViYmMyNzhjM2U1M2FiNjAwNzg0MjdiOGM2MTQzZmExZTFhNzM2YmEzZmYiLCJwcmV2aW91cyI6IjQ1Mjk3MTFjZTM3ODQzNWU1YmJiMzQ4OWQxZmI3MjAxMDQ1YzViNmZlOWVjZjUyNmYzZWExOWNlMjQzOWMyYjciLCJhdCI6IjIwMjctMDEtMDdUMTc6MTQ6MjEuMjI0NzU5WiJ9.pEyh_QCtKMDNtVurulbkYA5fjD1irq-wj0BJI8Pa4SJzsZ5M-kzWViAwE8KtpfFd2ecd9IQaqftPklPsMVWFCg', '\xaf115db2dd7727e7d89894bb6159fc9d2bd8ec9efdc019e044ea91262b721050');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (1, 1, '{"at":"2027-01-07T17:14:17.458605268Z","kind":"signing_key_set","keyId":"M6Ba6eN9huQk8H67l_DmUC0LMXNtyEpVXo4WTGr9DWI"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (2, 1, '{"at":"2027-01-07T17:14:17.526748Z","kind":"rules_loaded","rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (3, 2, '{"at":"2027-01-07T17:14:17.913549Z","kind":"account_created","actor":"admin","account":{"kind":"agent","name":"alice","admin":false}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (4, 2, '{"at":"2027-01-07T17:14:17.962861Z","kind":"account_created","actor":"admin","account":{"kind":"agent","name":"bob","admin":false}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (5, 2, '{"at":"2027-01-07T17:14:18.024546Z","kind":"account_created","actor":"admin","account":{"kind":"agent","name":"carol","admin":false}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (6, 3, '{"at":"2027-01-07T17:14:18.088885Z","kind":"account_created","actor":"admin","account":{"kind":"agent","name":"revoked-agent","admin":false}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (7, 3, '{"at":"2027-01-07T17:14:18.150143Z","kind":"account_created","actor":"admin","account":{"kind":"agent","name":"suspended-agent","admin":false}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (8, 3, '{"at":"2027-01-07T17:14:18.217784Z","kind":"token_revoked","actor":"admin","account":{"kind":"agent","name":"revoked-agent","admin":false}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (9, 3, '{"at":"2027-01-07T17:14:18.280796Z","kind":"account_suspended","actor":"admin","account":{"kind":"agent","name":"suspended-agent","admin":false}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (10, 3, '{"at":"2027-01-07T17:14:18.356768Z","kind":"account_created","actor":"admin","account":{"kind":"reviewer","name":"ann","admin":false}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (11, 3, '{"at":"2027-01-07T17:14:18.411299Z","kind":"account_created","actor":"admin","account":{"kind":"reviewer","name":"ben","admin":false}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (12, 3, '{"at":"2027-01-07T17:14:18.453461Z","kind":"account_created","actor":"admin","account":{"kind":"reviewer","name":"revoked-reviewer","admin":false}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (13, 3, '{"at":"2027-01-07T17:14:18.49118Z","kind":"account_created","actor":"admin","account":{"kind":"reviewer","name":"suspended-reviewer","admin":false}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (14, 3, '{"at":"2027-01-07T17:14:18.533724Z","kind":"token_revoked","actor":"admin","account":{"kind":"reviewer","name":"revoked-reviewer","admin":false}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (15, 4, '{"at":"2027-01-07T17:14:18.61588Z","kind":"account_suspended","actor":"admin","account":{"kind":"reviewer","name":"suspended-reviewer","admin":false}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (16, 4, '{"at":"2027-01-07T17:14:18.680755Z","kind":"telegram_linked","actor":"admin","account":{"kind":"reviewer","name":"ann","admin":false}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (17, 4, '{"at":"2027-01-07T17:14:18.759192Z","kind":"ruled","actor":"admin","task":{"id":"aaa-aea93181-991a-44e0-a3cd-49c05be8f164","sender":"alice","recipient":"bob","actionDigest":"e14456a469c9756f6d3e1bb07c40a759915a6b8c7298361fe5da18600e586c04","state":"held","verdict":"HOLD_888","basis":{"kind":"pairing","code":"AEA93181"},"stored":"f0e804d0a6542866782545dab891ac30c3c03eb8a5fca005db3c42e3897b300c"}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (18, 4, '{"at":"2027-01-07T17:14:18.828704Z","kind":"approved","actor":"admin","task":{"id":"aaa-aea93181-991a-44e0-a3cd-49c05be8f164","sender":"alice","recipient":"bob","actionDigest":"e14456a469c9756f6d3e1bb07c40a759915a6b8c7298361fe5da18600e586c04","state":"completed","basis":{"kind":"reviewers","reviewers":["admin"]},"stored":"879b078b622637d4a4bd381f81829cb2dde2ab9f610a4b4a661ac3f5604fe8df","storedBefore":"f0e804d0a6542866782545dab891ac30c3c03eb8a5fca005db3c42e3897b300c"}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (19, 4, '{"at":"2027-01-07T17:14:18.885465Z","kind":"account_created","actor":"admin","account":{"kind":"agent","name":"hired","admin":false}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (20, 4, '{"at":"2027-01-07T17:14:18.900034Z","kind":"persona_set","actor":"admin","account":{"kind":"agent","name":"hired","admin":false}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (21, 4, '{"at":"2027-01-07T17:14:18.914307Z","kind":"ruled","actor":"admin","task":{"id":"aaa-50324472-974d-4aba-9372-10e558cc1f48","sender":"hired","recipient":"hired","actionDigest":"a2ed8bf3740cc7556d8a216d7924897596cbbb0b380aba88f03ba99783f6898b","state":"held","verdict":"HOLD_888","basis":{"kind":"needs_reviewer"},"stored":"bb0a4b2d7c064b001521c4fba1fd9d03461d21777b43a074c2ba5b316794db97"}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (22, 4, '{"at":"2027-01-07T17:14:18.959832Z","kind":"ruled","task":{"id":"aaa-4ca90ede-372a-4094-b5d2-7e1dc954c66e","sender":"carol","recipient":"bob","actionDigest":"aa4692fd5611a4dfcf6d7a7169f51af1b662ea6226fedec553611b03f61b1e1b","state":"held","verdict":"HOLD_888","basis":{"kind":"pairing","code":"4CA90EDE"},"stored":"29936d752886c92b19efe75cb33e819b252f5bc85ad170abee5db49cf2670e6d"}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (26, 5, '{"at":"2027-01-07T17:14:19.207029Z","kind":"answered","actor":"bob","task":{"id":"aaa-5bc01606-e8b2-4123-845f-07e6b3cecbcb","sender":"alice","recipient":"bob","actionDigest":"dbc5f8cce30a9a69c5c19748b6a20788287c4d3b90c8342acd50a95e51750e95","state":"completed","basis":{"kind":"paired"},"stored":"341372b0eab7cdaf3f8ea435393158ea25934efac896be488391839d8ed5a437","storedBefore":"6b890e8bff08a5d4bc5ffa0cb3ed2f1c09faf1518cb3b08baed85a984cea4599"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (27, 5, '{"at":"2027-01-07T17:14:19.215384Z","kind":"threaded","task":{"id":"aaa-c5cb2887-8616-4e53-ab53-77bcaf6b2580","sender":"bob","recipient":"alice","actionDigest":"9d9e6ff9944121a08c9c2dcf859d481ab65407f7c3dcfe4122e0c87eb1f5f3cb","state":"completed","basis":{"kind":"paired"},"stored":"9b26450e6f12a52317e95be6b6ff5d17be363c5621e9fabc5a202dd4abdbbf63","storedBefore":"87601e5d6408896c28da9a86ce141ad977a177b3598ea5724b11b77c01aa8167"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (29, 5, '{"at":"2027-01-07T17:14:19.327648Z","kind":"ruled","task":{"id":"aaa-9c7a366d-9568-40e3-9645-ee51292c262d","sender":"default","actionDigest":"54e1a784a0907e57a3666254293ca29e424163a1299e95483c4f41de15453980","state":"sealed","verdict":"SEAL","basis":{"kind":"rule","rule":"routine"},"stored":"cee6d1bffe7b1db5c258480b04369b38fa7c86dcf587fbe590ebc154d523ddd3"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (30, 5, '{"at":"2027-01-07T17:14:19.342514Z","kind":"ruled","task":{"id":"aaa-50bba163-64ed-4594-ab5e-108ae5b0751f","sender":"default","actionDigest":"eb92c90332621a13784ff3b67c0e0e38b1547fbbdf3b0fa260c15c8b87425f7e","state":"sealed","verdict":"SEAL","basis":{"kind":"rule","rule":"routine"},"stored":"f2d66856203aa41f5812d935a66d62e93f5ecd9509256977d4ccabd2d446f603"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (31, 5, '{"at":"2027-01-07T17:14:19.365051Z","kind":"ruled","task":{"id":"aaa-9ae5c13d-6458-425e-81fb-bb7475458e51","sender":"default","actionDigest":"933fc9fd820ba4e1fbacc23f9a9a84679b3c5988d62354958e4b04b327ebc556","state":"sealed","verdict":"SEAL","basis":{"kind":"judge","answer":"SEAL"},"stored":"b7acaf2a69853a576f7fa46f1c4d7119aa63891db58c13087dfa4b64a2d76360"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (23, 4, '{"at":"2027-01-07T17:14:18.967528Z","kind":"submitted","task":{"id":"aaa-272b34e3-5d2d-4bcf-8c26-97aaeb3d461e","sender":"carol","recipient":"bob","actionDigest":"b05fa31729767d6f9c185b481dfd8ab6fb5b8b2977a85478c9d37c6de5c549fb","state":"unpaired","verdict":"HOLD_888","basis":{"kind":"pairing","code":"4CA90EDE"},"stored":"1e238d47ed1bb96bee9036c3d36589d6cabac98bb3b3afad14113290b4aee089"}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (24, 4, '{"at":"2027-01-07T17:14:19.082074Z","kind":"ruled","task":{"id":"aaa-5bc01606-e8b2-4123-845f-07e6b3cecbcb","sender":"alice","recipient":"bob","actionDigest":"dbc5f8cce30a9a69c5c19748b6a20788287c4d3b90c8342acd50a95e51750e95","state":"sent","basis":{"kind":"paired"},"stored":"6b890e8bff08a5d4bc5ffa0cb3ed2f1c09faf1518cb3b08baed85a984cea4599"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (25, 5, '{"at":"2027-01-07T17:14:19.19631Z","kind":"ruled","task":{"id":"aaa-c5cb2887-8616-4e53-ab53-77bcaf6b2580","sender":"bob","recipient":"alice","actionDigest":"9d9e6ff9944121a08c9c2dcf859d481ab65407f7c3dcfe4122e0c87eb1f5f3cb","state":"sent","basis":{"kind":"paired"},"stored":"87601e5d6408896c28da9a86ce141ad977a177b3598ea5724b11b77c01aa8167"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (28, 5, '{"at":"2027-01-07T17:14:19.312422Z","kind":"ruled","task":{"id":"aaa-f2f3ced4-3a50-4247-bb5c-01a718eb23e1","sender":"alice","recipient":"bob","actionDigest":"0d3d7dd8d4f953d2f16f4e375179d08560e9aeb5b70133eb51019ab479801d45","state":"sent","basis":{"kind":"paired"},"stored":"cf618d18bda14dce17751a2f078b3648b82f9de3526b73a8183f7cef8500f197"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (37, 5, '{"at":"2027-01-07T17:14:19.476453Z","kind":"ruled","task":{"id":"aaa-5afcc917-6f7b-4887-946f-a067a6709181","sender":"default","actionDigest":"ce682a4b7811108e0408c1bdb2e39e5d96d83817945daf91ddcd7b77c5e2803a","state":"held","verdict":"HOLD_888","basis":{"kind":"rule","rule":"payments"},"stored":"fcbc7a048bc2ba3ff5f9396214bf23ca5a7bbcf84be437f362b133a953be047c"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (38, 5, '{"at":"2027-01-07T17:14:19.491731Z","kind":"approved","actor":"ann","task":{"id":"aaa-5afcc917-6f7b-4887-946f-a067a6709181","sender":"default","actionDigest":"ce682a4b7811108e0408c1bdb2e39e5d96d83817945daf91ddcd7b77c5e2803a","state":"held","verdict":"HOLD_888","basis":{"kind":"rule","rule":"payments"},"stored":"a1b626e6200f4e2f441cb32d54e878b69ab485ed3a9719c5bb4e41eb599a63fa","storedBefore":"fcbc7a048bc2ba3ff5f9396214bf23ca5a7bbcf84be437f362b133a953be047c"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (39, 5, '{"at":"2027-01-07T17:14:19.50793Z","kind":"ruled","task":{"id":"aaa-1c630104-d308-4c4b-9c5a-f3808bbae283","sender":"default","actionDigest":"6a05ff9ee78d2f84d1d6e48603181800723f319e5dfc9148df6b0f3c069a8008","state":"held","verdict":"HOLD_888","basis":{"kind":"rule","rule":"deployments"},"stored":"98ac2770b8cfaa70b4933957eb75b1b5f09474463bf58f448b21e6f86db39fb7"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (40, 5, '{"at":"2027-01-07T17:14:19.525096Z","kind":"approved","actor":"ann","task":{"id":"aaa-1c630104-d308-4c4b-9c5a-f3808bbae283","sender":"default","actionDigest":"6a05ff9ee78d2f84d1d6e48603181800723f319e5dfc9148df6b0f3c069a8008","state":"sealed","verdict":"SEAL","basis":{"kind":"reviewers","reviewers":["ann"]},"stored":"eb41d9b0362700db401df6dffe92733256fda555d365f81dc0815568316e19ee","storedBefore":"98ac2770b8cfaa70b4933957eb75b1b5f09474463bf58f448b21e6f86db39fb7"},"standingApproval":"c8b8fca8-32b6-4c91-93d7-3dca87287066","rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (41, 5, '{"at":"2027-01-07T17:14:19.552506Z","kind":"ruled","task":{"id":"aaa-5a0d957d-872b-4296-931f-5cc5591f80f6","sender":"default","actionDigest":"e95561093a23955d997cbe5b60ec5b74ff8b77d1bad5ec2a010c33838df48f8c","state":"held","verdict":"HOLD_888","basis":{"kind":"rule","rule":"reads"},"stored":"f8a1001953e5e42581260c66fbbb522507268b58a0cfaf2f9854f89a201b6f11"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (45, 5, '{"at":"2027-01-07T17:14:19.613989Z","kind":"canceled","actor":"default","task":{"id":"aaa-0938cd2c-a26c-490c-a851-c1ae70ba8542","sender":"default","actionDigest":"739bf2937e95d80eaca517d64263970fd7e938c5e1bd2cb36c9018136b6eb247","state":"canceled","stored":"f5f2589fcdd2e0b20e615c3394607c6b3e8cf86b3531c523126bead12ae65f14","storedBefore":"2a977d85028daa41e6971538b956bae86e3cd27b58b10d45ae20a499dc238f87"}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (32, 5, '{"at":"2027-01-07T17:14:19.390264Z","kind":"ruled","task":{"id":"aaa-6dc8cd1a-0349-4bce-81da-8130cf70406d","sender":"default","actionDigest":"44f812711eca8c47b762ce85cdacbbbaf9f794ad62254109618443ba9d9a25ef","state":"held","verdict":"HOLD_888","basis":{"kind":"judge","answer":"HOLD_888"},"stored":"24858a79734b056cb15f1c724dbedbe5d4f83bf578934b7a2b0b7eb013ba463f"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (33, 5, '{"at":"2027-01-07T17:14:19.411688Z","kind":"ruled","task":{"id":"aaa-2a8937ce-4919-49cc-94d6-9b70df8c8b73","sender":"default","actionDigest":"9645a2d38e9326b192aac601bed59d8685f17946a560c78ab4d8fc791e1de31e","state":"voided","verdict":"VOID","basis":{"kind":"rule","rule":"forbidden"},"stored":"98b285a7a0637dc7062e1217ca4fa1af9aa223ded580b9ea7f4413fc571c0ea5"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (34, 5, '{"at":"2027-01-07T17:14:19.428221Z","kind":"ruled","task":{"id":"aaa-60df2c60-0c34-4f1b-b4c9-74a2b0bd4b11","sender":"default","actionDigest":"e38fb8fe7d81637e812c1b2bba06a650b294c8556fe7362177c5e74c90813efb","state":"held","verdict":"HOLD_888","basis":{"kind":"rule","rule":"deployments"},"stored":"2da4053937b5286a9258b8410c0d9b9da646727e94c2b4e9c478e0cf98c9410e"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (35, 5, '{"at":"2027-01-07T17:14:19.445302Z","kind":"ruled","task":{"id":"aaa-6781b8f7-31f6-435f-b5f3-1a4ba6db67d4","sender":"default","actionDigest":"27b54fd5f39f04383147a9faeb161e98171b57f30530bf0c3d332374dbf0a68a","state":"held","verdict":"HOLD_888","basis":{"kind":"rule","rule":"deployments"},"stored":"e1633bd9ec6b954b9cc0ea5753e44ea95f0babeca6c18b3aaf4d48a4f4ed68d5"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (36, 5, '{"at":"2027-01-07T17:14:19.461563Z","kind":"rejected","actor":"ben","task":{"id":"aaa-6781b8f7-31f6-435f-b5f3-1a4ba6db67d4","sender":"default","actionDigest":"27b54fd5f39f04383147a9faeb161e98171b57f30530bf0c3d332374dbf0a68a","state":"voided","verdict":"VOID","basis":{"kind":"reviewers","reviewers":["ben"]},"stored":"2a1334228178adce446cb2aed5794ddfd3f734249d71e1dcc4746efc751c1333","storedBefore":"e1633bd9ec6b954b9cc0ea5753e44ea95f0babeca6c18b3aaf4d48a4f4ed68d5"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (42, 5, '{"at":"2027-01-07T17:14:19.567016Z","kind":"approved","actor":"ben","task":{"id":"aaa-5a0d957d-872b-4296-931f-5cc5591f80f6","sender":"default","actionDigest":"e95561093a23955d997cbe5b60ec5b74ff8b77d1bad5ec2a010c33838df48f8c","state":"sealed","verdict":"SEAL","basis":{"kind":"reviewers","reviewers":["ben"]},"stored":"e1e8052608a435be01f34e52b984cf9209ddfa14a138c89f45a9b5a4cba95099","storedBefore":"f8a1001953e5e42581260c66fbbb522507268b58a0cfaf2f9854f89a201b6f11"},"standingApproval":"57a338c1-c9c2-4ab4-9b89-04455ab0f61e","rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (43, 5, '{"at":"2027-01-07T17:14:19.577976Z","kind":"ruled","task":{"id":"aaa-0938cd2c-a26c-490c-a851-c1ae70ba8542","sender":"default","actionDigest":"739bf2937e95d80eaca517d64263970fd7e938c5e1bd2cb36c9018136b6eb247","state":"held","verdict":"HOLD_888","basis":{"kind":"rule","rule":"deployments"},"stored":"2a977d85028daa41e6971538b956bae86e3cd27b58b10d45ae20a499dc238f87"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (44, 5, '{"at":"2027-01-07T17:14:19.592839Z","kind":"ruled","task":{"id":"aaa-6e7ec2d5-2e75-4175-ada5-f5c7509102bc","sender":"default","actionDigest":"b0723b2077f40a7f171c02e4a4f87679751ac0950b26fb58dd3f3403bb155c04","state":"held","verdict":"HOLD_888","basis":{"kind":"rule","rule":"short timeout"},"stored":"ed7920a39f84f02319c174cb6dd79a3dc86bac467647fea31bae86c57805edcf"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (46, 6, '{"at":"2027-01-07T17:14:19.662288Z","kind":"ruled","actor":"admin","task":{"id":"aaa-a6b4d8d0-ad16-403e-9bd7-b85193ab85ad","sender":"alice","recipient":"carol","actionDigest":"e176abee90d71b5a83258f07e4c83531f906b63305665514d3fe3c52f42a70cb","state":"held","verdict":"HOLD_888","basis":{"kind":"pairing","code":"A6B4D8D0"},"stored":"4b08bc49fdc92307aecbd6fe2be53e30cab9f2518af5e6e7bd12777a3d9e263c"}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (47, 6, '{"at":"2027-01-07T17:14:19.673225Z","kind":"approved","actor":"admin","task":{"id":"aaa-a6b4d8d0-ad16-403e-9bd7-b85193ab85ad","sender":"alice","recipient":"carol","actionDigest":"e176abee90d71b5a83258f07e4c83531f906b63305665514d3fe3c52f42a70cb","state":"completed","basis":{"kind":"reviewers","reviewers":["admin"]},"stored":"ec903b2a66ac1ed66e751b0b60bfe1b7f4c9fe415849469dc15760ef55016211","storedBefore":"4b08bc49fdc92307aecbd6fe2be53e30cab9f2518af5e6e7bd12777a3d9e263c"}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (49, 6, '{"at":"2027-01-07T17:14:19.754263Z","kind":"ruled","task":{"id":"aaa-88e046e2-3fa7-483c-a8a9-7b05f48dec98","sender":"alice","recipient":"carol","actionDigest":"dbf259119b3860a231395ff73fa2da2c6615388fae4fe187d592c7371271fb81","state":"sent","basis":{"kind":"judge","answer":"SEAL"},"stored":"20be875a4c9f7872c9df3142dd99a5e15a73ba2a4d390037c7a630053f7acf43"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (50, 6, '{"at":"2027-01-07T17:14:19.833991Z","kind":"failed","task":{"id":"aaa-88e046e2-3fa7-483c-a8a9-7b05f48dec98","sender":"alice","recipient":"carol","actionDigest":"dbf259119b3860a231395ff73fa2da2c6615388fae4fe187d592c7371271fb81","state":"failed","basis":{"kind":"undeliverable"},"stored":"57da6c9b38547ecb301b4c603c9481b3b7dd0edf2aa7cd1a87cd2dc1e9ac7fc0","storedBefore":"20be875a4c9f7872c9df3142dd99a5e15a73ba2a4d390037c7a630053f7acf43"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (52, 6, '{"at":"2027-01-07T17:14:20.016743Z","kind":"redeemed","actor":"default","task":{"id":"aaa-9c7a366d-9568-40e3-9645-ee51292c262d","sender":"default","actionDigest":"54e1a784a0907e57a3666254293ca29e424163a1299e95483c4f41de15453980","state":"sealed","verdict":"SEAL","basis":{"kind":"rule","rule":"routine"},"stored":"b81c921d5ce5490567a3178c4e86052cb30d537cb7c766d0029f33205e60d3d4","storedBefore":"cee6d1bffe7b1db5c258480b04369b38fa7c86dcf587fbe590ebc154d523ddd3"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (53, 7, '{"at":"2027-01-07T17:14:21.085725Z","kind":"expired","task":{"id":"aaa-6e7ec2d5-2e75-4175-ada5-f5c7509102bc","sender":"default","actionDigest":"b0723b2077f40a7f171c02e4a4f87679751ac0950b26fb58dd3f3403bb155c04","state":"voided","verdict":"VOID","basis":{"kind":"expired"},"stored":"bbd4ebf559f0bfca11974499f76192e0751e11adf8497a7879bde19bf24f2acd","storedBefore":"ed7920a39f84f02319c174cb6dd79a3dc86bac467647fea31bae86c57805edcf"},"rulesDigest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (54, 7, '{"at":"2027-01-07T17:14:21.168387Z","kind":"submitted","task":{"id":"aaa-9868ae4a-6562-4f10-a51e-b7b36064669d","sender":"default","actionDigest":"2eb17cfb577507e7f8e3a3561f9b7b84f7f0b043fe57ca33552d3b81da21c491","state":"submitted","stored":"dfaf363783ba5992a1403eb0bc654b4b22812e4e97beccf107fd8c5dc31067bb"}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (51, 6, '{"at":"2027-01-07T17:14:19.908311Z","kind":"wake_set","actor":"admin","account":{"kind":"agent","name":"carol","admin":false}}', '\x');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (48, 6, '{"at":"2027-01-07T17:14:19.718235Z","kind":"wake_set","actor":"admin","account":{"kind":"agent","name":"carol","admin":false}}', '\x');
INSERT INTO public.gateway VALUES (true, '\x5ab082b6f7a440409ca90f7275e5c4083847f97e6d9b454098ba7a4f3e790a70', 18, NULL, 'eyJhbGciOiJFZERTQSIsImtpZCI6Ik02QmE2ZU45aHVRazhINjdsX0RtVUMwTE1YTnR5RXBWWG80V1RHcjlEV0kiLCJ0eXAiOiJhYWEta2V5cmluZytqd3QifQ.eyJrZXlzIjpbeyJrdHkiOiJPS1AiLCJjcnYiOiJFZDI1NTE5IiwieCI6IlVPZVJqSGRqc05kZkVNVVJwc1hYUjU1VE9MUFBMeVB6QVhlOHZNWDJyNEEiLCJraWQiOiJNNkJhNmVOOWh1UWs4SDY3bF9EbVVDMExNWE50eUVwVlhvNFdUR3I5RFdJIiwiYWxnIjoiRWREU0EiLCJ1c2UiOiJzaWcifV19.kz9qwaiynjSX5AcmIiHpd25myQ666kTRtdO8nL-1aA9PEU_sHm7tSRUUKAid1XIcAFouoi6Nwn1SgL0h21gDAQ', NULL, NULL);
INSERT INTO public.inbox OVERRIDING SYSTEM VALUE VALUES ('c5cb2887-8616-4e53-ab53-77bcaf6b2580', 2, '-infinity', '2037-01-04 17:14:19.19631+00', 6, true, true, 'alice', 'bob');
INSERT INTO public.inbox OVERRIDING SYSTEM VALUE VALUES ('f2f3ced4-3a50-4247-bb5c-01a718eb23e1', 3, '-infinity', '2037-01-04 17:14:19.312422+00', 6, true, false, 'bob', 'alice');
INSERT INTO public.pairs VALUES ('alice', 'bob', '2027-01-07 17:14:18.829261+00');
INSERT INTO public.pairs VALUES ('bob', 'alice', '2027-01-07 17:14:18.829261+00');
INSERT INTO public.pairs VALUES ('alice', 'carol', '2027-01-07 17:14:19.673672+00');
INSERT INTO public.pairs VALUES ('carol', 'alice', '2027-01-07 17:14:19.673672+00');
INSERT INTO public.relays VALUES ('\x28ce1127787103ee6b8dc4d5b29db04d08439f6bb5b46aa953f3477e27ea7c15', NULL, NULL, '2027-01-07 17:14:19.830182+00');
INSERT INTO public.standing_approvals VALUES ('c8b8fca8-32b6-4c91-93d7-3dca87287066', 'default', '{"action":"6a05ff9ee78d2f84d1d6e48603181800723f319e5dfc9148df6b0f3c069a8008"}', '{deployments}', 'ann', '1c630104-d308-4c4b-9c5a-f3808bbae283', '2027-01-07 17:14:19.525063+00', '2027-02-06 17:14:19.525063+00', 1, false);
INSERT INTO public.standing_approvals VALUES ('57a338c1-c9c2-4ab4-9b89-04455ab0f61e', 'default', '{"tool":"read"}', '{reads}', 'ben', '5a0d957d-872b-4296-931f-5cc5591f80f6', '2027-01-07 17:14:19.566988+00', '2027-02-06 17:14:19.566988+00', NULL, false);
INSERT INTO public.tallies VALUES ('2027-01-07 17:00:00+00', 'agent', 'hired', 1, '2027-01-07 17:14:18.914307+00');
INSERT INTO public.tallies VALUES ('2027-01-07 17:00:00+00', 'held', 'needs_reviewer', 1, '2027-01-07 17:14:18.914307+00');
INSERT INTO public.tallies VALUES ('2027-01-07 17:00:00+00', 'agent', 'carol', 1, '2027-01-07 17:14:18.959832+00');
INSERT INTO public.tallies VALUES ('2027-01-07 17:00:00+00', 'sealed', 'paired', 3, '2027-01-07 17:14:19.312422+00');
INSERT INTO public.tallies VALUES ('2027-01-07 17:00:00+00', 'sealed', 'rule', 2, '2027-01-07 17:14:19.342514+00');
INSERT INTO public.tallies VALUES ('2027-01-07 17:00:00+00', 'agent', 'default', 8, '2027-01-07 17:14:19.592839+00');
INSERT INTO public.tallies VALUES ('2027-01-07 17:00:00+00', 'rule', 'short timeout', 1, '2027-01-07 17:14:19.592839+00');
INSERT INTO public.tallies VALUES ('2027-01-07 17:00:00+00', 'rule', 'deployments', 4, '2027-01-07 17:14:19.577976+00');
INSERT INTO public.tallies VALUES ('2027-01-07 17:00:00+00', 'rule', 'payments', 1, '2027-01-07 17:14:19.476453+00');
INSERT INTO public.tallies VALUES ('2027-01-07 17:00:00+00', 'held', 'rule', 7, '2027-01-07 17:14:19.592839+00');
INSERT INTO public.tallies VALUES ('2027-01-07 17:00:00+00', 'voided', 'rule', 1, '2027-01-07 17:14:19.411688+00');
INSERT INTO public.tallies VALUES ('2027-01-07 17:00:00+00', 'held', 'judge', 1, '2027-01-07 17:14:19.390264+00');
INSERT INTO public.tallies VALUES ('2027-01-07 17:00:00+00', 'rule', 'reads', 1, '2027-01-07 17:14:19.552506+00');
INSERT INTO public.tallies VALUES ('2027-01-07 17:00:00+00', 'held', 'pairing', 3, '2027-01-07 17:14:19.662288+00');
INSERT INTO public.tallies VALUES ('2027-01-07 17:00:00+00', 'sealed', 'judge', 2, '2027-01-07 17:14:19.754263+00');
INSERT INTO public.tallies VALUES ('2027-01-07 17:00:00+00', 'agent', 'alice', 2, '2027-01-07 17:14:19.662288+00');
INSERT INTO public.tasks VALUES ('aea93181-991a-44e0-a3cd-49c05be8f164', '2027-01-07 17:14:18.759192+00', '2027-01-07 17:14:18.828704+00', NULL, 2, 'completed', 'alice', NULL, NULL, true, 'pairing', NULL, NULL, NULL, '{"action":{"sender":"alice","recipient":"bob","parts":[{"text":"Pair alice with bob, so that each can message the other. Pairing allows nothing else."}]},"digest":"e14456a469c9756f6d3e1bb07c40a759915a6b8c7298361fe5da18600e586c04","envelope":{},"purpose":{"petition":"pairing"}}', '{"status":{"at":"2027-01-07T17:14:18.828704Z","state":{"completed":{"basis":{"kind":"reviewers","reviewers":["admin"]}}}},"earlier":[{"at":"2027-01-07T17:14:18.759192Z","state":{"held":{"grounds":{"basis":{"kind":"pairing","code":"AEA93181"}},"expires_at":"2037-01-04T17:14:18.759192Z"}}}],"approvals":[{"reviewer":"admin","at":"2027-01-07T17:14:18.828704Z","reason":null}]}');
INSERT INTO public.tasks VALUES ('50324472-974d-4aba-9372-10e558cc1f48', '2027-01-07 17:14:18.914307+00', '2027-01-07 17:14:18.914307+00', '2037-01-04 17:14:18.914307+00', 1, 'held', 'hired', NULL, NULL, false, 'needs_reviewer', NULL, -3226229884809952639, NULL, '{"action":{"sender":"hired","recipient":"hired","parts":[{"text":"Hire hired: activate it as an agent of this gateway."},{"text":"Proposed by admin."}]},"digest":"a2ed8bf3740cc7556d8a216d7924897596cbbb0b380aba88f03ba99783f6898b","envelope":{},"purpose":{"petition":"hire"}}', '{"status":{"at":"2027-01-07T17:14:18.914307Z","state":{"held":{"grounds":{"basis":{"kind":"needs_reviewer"}},"expires_at":"2037-01-04T17:14:18.914307Z"}}}}');
INSERT INTO public.tasks VALUES ('4ca90ede-372a-4094-b5d2-7e1dc954c66e', '2027-01-07 17:14:18.959832+00', '2027-01-07 17:14:18.959832+00', '2037-01-04 17:14:18.959832+00', 1, 'held', 'carol', NULL, NULL, false, 'pairing', NULL, -7202222967337840015, NULL, '{"action":{"sender":"carol","recipient":"bob","parts":[{"text":"Pair carol with bob, so that each can message the other. Pairing allows nothing else."}]},"digest":"aa4692fd5611a4dfcf6d7a7169f51af1b662ea6226fedec553611b03f61b1e1b","envelope":{},"purpose":{"petition":"pairing"}}', '{"status":{"at":"2027-01-07T17:14:18.959832Z","state":{"held":{"grounds":{"basis":{"kind":"pairing","code":"4CA90EDE"}},"expires_at":"2037-01-04T17:14:18.959832Z"}}}}');
INSERT INTO public.tasks VALUES ('272b34e3-5d2d-4bcf-8c26-97aaeb3d461e', '2027-01-07 17:14:18.967528+00', '2027-01-07 17:14:18.967528+00', '2037-01-04 17:14:18.959832+00', 1, 'unpaired', 'carol', 'bob', NULL, false, 'pairing', NULL, NULL, '4ca90ede-372a-4094-b5d2-7e1dc954c66e', '{"action":{"sender":"carol","recipient":"bob","parts":[{"text":"from a stranger"}]},"digest":"b05fa31729767d6f9c185b481dfd8ab6fb5b8b2977a85478c9d37c6de5c549fb","envelope":{"message_id":"013b9cf5-7362-4ecf-81c2-d6aca6baf4a0"},"purpose":{"message":{"via":"inbox","lifetime":"PT87600H","followed":false,"sole_answer":false}}}', '{"status":{"at":"2027-01-07T17:14:18.967528Z","state":{"unpaired":{"grounds":{"basis":{"kind":"pairing","code":"4CA90EDE"}},"expires_at":"2037-01-04T17:14:18.959832Z","request":"aaa-4ca90ede-372a-4094-b5d2-7e1dc954c66e"}}}}');
INSERT INTO public.tasks VALUES ('5bc01606-e8b2-4123-845f-07e6b3cecbcb', '2027-01-07 17:14:19.082074+00', '2027-01-07 17:14:19.207029+00', NULL, 2, 'completed', 'alice', 'bob', '\x35376435646665642d313131652d346634372d613431342d383565646434643436373562', false, 'paired', NULL, NULL, NULL, '{"action":{"sender":"alice","recipient":"bob","parts":[{"text":"question"}]},"digest":"dbc5f8cce30a9a69c5c19748b6a20788287c4d3b90c8342acd50a95e51750e95","envelope":{"message_id":"dadffba96490f47b73d1663d6f7a2e9c","context_id":"57d5dfed-111e-4f47-a414-85edd4d4675b"},"purpose":{"message":{"via":"inbox","lifetime":"PT87600H","followed":false,"sole_answer":false}}}', '{"status":{"at":"2027-01-07T17:14:19.207029Z","state":{"completed":{"basis":{"kind":"paired"},"rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}}},"earlier":[{"at":"2027-01-07T17:14:19.082074Z","state":{"sent":{"grounds":{"basis":{"kind":"paired"},"rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"},"expires_at":"2037-01-04T17:14:19.082074Z"}}}],"arrival":"waking","replies":[{"id":"aaa-c5cb2887-8616-4e53-ab53-77bcaf6b2580","parts":[{"text":"answer"}]}]}');
INSERT INTO public.tasks VALUES ('c5cb2887-8616-4e53-ab53-77bcaf6b2580', '2027-01-07 17:14:19.19631+00', '2027-01-07 17:14:19.215384+00', NULL, 2, 'completed', 'bob', 'alice', '\x35376435646665642d313131652d346634372d613431342d383565646434643436373562', false, 'paired', NULL, NULL, NULL, '{"action":{"sender":"bob","recipient":"alice","parts":[{"text":"answer"}]},"digest":"9d9e6ff9944121a08c9c2dcf859d481ab65407f7c3dcfe4122e0c87eb1f5f3cb","envelope":{"message_id":"6d9ca643c61c2a20029dd54c5b1fd56e","context_id":"57d5dfed-111e-4f47-a414-85edd4d4675b"},"purpose":{"message":{"via":{"reply":"aaa-5bc01606-e8b2-4123-845f-07e6b3cecbcb"},"lifetime":"PT87600H","followed":false,"sole_answer":false}}}', '{"status":{"at":"2027-01-07T17:14:19.215384Z","state":{"completed":{"basis":{"kind":"paired"},"rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}}},"earlier":[{"at":"2027-01-07T17:14:19.19631Z","state":{"sent":{"grounds":{"basis":{"kind":"paired"},"rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"},"expires_at":"2037-01-04T17:14:19.19631Z"}}}],"arrival":"waking"}');
INSERT INTO public.tasks VALUES ('f2f3ced4-3a50-4247-bb5c-01a718eb23e1', '2027-01-07 17:14:19.312422+00', '2027-01-07 17:14:19.312422+00', '2037-01-04 17:14:19.312422+00', 1, 'sent', 'alice', 'bob', NULL, false, 'paired', NULL, NULL, NULL, '{"action":{"sender":"alice","recipient":"bob","parts":[{"text":"unread"}]},"digest":"0d3d7dd8d4f953d2f16f4e375179d08560e9aeb5b70133eb51019ab479801d45","envelope":{"message_id":"2e317942-4fbb-4832-b3e2-a065c7a6fbb8"},"purpose":{"message":{"via":"inbox","lifetime":"PT87600H","followed":false,"sole_answer":false}}}', '{"status":{"at":"2027-01-07T17:14:19.312422Z","state":{"sent":{"grounds":{"basis":{"kind":"paired"},"rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"},"expires_at":"2037-01-04T17:14:19.312422Z"}}},"arrival":"waking"}');
INSERT INTO public.tasks VALUES ('9c7a366d-9568-40e3-9645-ee51292c262d', '2027-01-07 17:14:19.327648+00', '2027-01-07 17:14:19.327648+00', NULL, 2, 'sealed', 'default', NULL, NULL, false, 'rule', 'routine', NULL, NULL, '{"action":{"sender":"default","recipient":null,"parts":[{"text":"ping spent"}]},"digest":"54e1a784a0907e57a3666254293ca29e424163a1299e95483c4f41de15453980","envelope":{"message_id":"8b802be9-e9a2-4ce0-acad-b6937cb06169"}}', '{"status":{"at":"2027-01-07T17:14:19.327648Z","state":{"sealed":{"basis":{"kind":"rule","rule":"routine"},"rule":"routine","rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}}},"redemption":{"by":"default","at":"2027-01-07T17:14:20.014501Z","key":"9b479ffc423f4dc77510931428297ae1ecfa94eabd4d8953eea38b58e545cb96"},"redeem_by":"2037-01-04T17:14:19Z"}');
INSERT INTO public.tasks VALUES ('50bba163-64ed-4594-ab5e-108ae5b0751f', '2027-01-07 17:14:19.342514+00', '2027-01-07 17:14:19.342514+00', NULL, 1, 'sealed', 'default', NULL, NULL, false, 'rule', 'routine', 1030415393767180313, NULL, '{"action":{"sender":"default","recipient":null,"parts":[{"text":"ping unspent"}]},"digest":"eb92c90332621a13784ff3b67c0e0e38b1547fbbdf3b0fa260c15c8b87425f7e","envelope":{"message_id":"e02d3d58-852f-4585-88c5-0e0ead531e7c"}}', '{"status":{"at":"2027-01-07T17:14:19.342514Z","state":{"sealed":{"basis":{"kind":"rule","rule":"routine"},"rule":"routine","rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}}},"redeem_by":"2037-01-04T17:14:19Z"}');
INSERT INTO public.tasks VALUES ('9ae5c13d-6458-425e-81fb-bb7475458e51', '2027-01-07 17:14:19.365051+00', '2027-01-07 17:14:19.365051+00', NULL, 1, 'sealed', 'default', NULL, NULL, false, 'judge', NULL, 1030415381912506348, NULL, '{"action":{"sender":"default","recipient":null,"parts":[{"text":"SEAL by the judge"}]},"digest":"933fc9fd820ba4e1fbacc23f9a9a84679b3c5988d62354958e4b04b327ebc556","envelope":{"message_id":"0a321fe5-8d14-413b-800c-eebafe4e42b5"}}', '{"status":{"at":"2027-01-07T17:14:19.365051Z","state":{"sealed":{"basis":{"kind":"judge","answer":"SEAL"},"rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}}},"redeem_by":"2037-01-04T17:14:19Z"}');
INSERT INTO public.tasks VALUES ('6dc8cd1a-0349-4bce-81da-8130cf70406d', '2027-01-07 17:14:19.390264+00', '2027-01-07 17:14:19.390264+00', '2037-01-04 17:14:19.390264+00', 1, 'held', 'default', NULL, NULL, false, 'judge', NULL, -4253629570994238393, NULL, '{"action":{"sender":"default","recipient":null,"parts":[{"text":"HOLD_888 by the judge"}]},"digest":"44f812711eca8c47b762ce85cdacbbbaf9f794ad62254109618443ba9d9a25ef","envelope":{"message_id":"9ba3e687-0c2b-44cf-bef2-5cfb2b60d00e"}}', '{"status":{"at":"2027-01-07T17:14:19.390264Z","state":{"held":{"grounds":{"basis":{"kind":"judge","answer":"HOLD_888"},"rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"},"expires_at":"2037-01-04T17:14:19.390264Z"}}}}');
INSERT INTO public.tasks VALUES ('2a8937ce-4919-49cc-94d6-9b70df8c8b73', '2027-01-07 17:14:19.411688+00', '2027-01-07 17:14:19.411688+00', NULL, 1, 'voided', 'default', NULL, NULL, false, 'rule', 'forbidden', NULL, NULL, '{"action":{"sender":"default","recipient":null,"parts":[{"text":"wipe the disk"}]},"digest":"9645a2d38e9326b192aac601bed59d8685f17946a560c78ab4d8fc791e1de31e","envelope":{"message_id":"d46bb63f-b37b-4db0-827a-ceeeb9404707"}}', '{"status":{"at":"2027-01-07T17:14:19.411688Z","state":{"voided":{"basis":{"kind":"rule","rule":"forbidden"},"rule":"forbidden","rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}}}}');
INSERT INTO public.tasks VALUES ('60df2c60-0c34-4f1b-b4c9-74a2b0bd4b11', '2027-01-07 17:14:19.428221+00', '2027-01-07 17:14:19.428221+00', '2037-01-04 17:14:19.428221+00', 1, 'held', 'default', NULL, NULL, false, 'rule', 'deployments', -2049215902263450754, NULL, '{"action":{"sender":"default","recipient":null,"parts":[{"text":"deploy tab\t, line\n, \\N, NUL\u0000 and 😀"}]},"digest":"e38fb8fe7d81637e812c1b2bba06a650b294c8556fe7362177c5e74c90813efb","envelope":{"message_id":"931ae6af-b722-4afe-b538-eb91f5af8946"}}', '{"status":{"at":"2027-01-07T17:14:19.428221Z","state":{"held":{"grounds":{"basis":{"kind":"rule","rule":"deployments"},"rule":"deployments","rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"},"expires_at":"2037-01-04T17:14:19.428221Z","rules":["deployments"]}}}}');
INSERT INTO public.tasks VALUES ('6781b8f7-31f6-435f-b5f3-1a4ba6db67d4', '2027-01-07 17:14:19.445302+00', '2027-01-07 17:14:19.461563+00', NULL, 2, 'voided', 'default', NULL, NULL, true, 'rule', 'deployments', NULL, NULL, '{"action":{"sender":"default","recipient":null,"parts":[{"text":"deploy on Friday"}]},"digest":"27b54fd5f39f04383147a9faeb161e98171b57f30530bf0c3d332374dbf0a68a","envelope":{"message_id":"cd7eafc6-0aaa-43b5-a652-15966cc78a5f"}}', '{"status":{"at":"2027-01-07T17:14:19.461563Z","state":{"voided":{"basis":{"kind":"reviewers","reviewers":["ben"]},"reason":"Not today.","rule":"deployments","rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}}},"earlier":[{"at":"2027-01-07T17:14:19.445302Z","state":{"held":{"grounds":{"basis":{"kind":"rule","rule":"deployments"},"rule":"deployments","rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"},"expires_at":"2037-01-04T17:14:19.445302Z","rules":["deployments"]}}}]}');
INSERT INTO public.tasks VALUES ('5afcc917-6f7b-4887-946f-a067a6709181', '2027-01-07 17:14:19.476453+00', '2027-01-07 17:14:19.476453+00', '2037-01-04 17:14:19.476453+00', 2, 'held', 'default', NULL, NULL, false, 'rule', 'payments', -3573559800693190514, NULL, '{"action":{"sender":"default","recipient":null,"parts":[{"data":{"tool":"pay","args":{"amount":5}}}]},"digest":"ce682a4b7811108e0408c1bdb2e39e5d96d83817945daf91ddcd7b77c5e2803a","envelope":{"message_id":"5bb3724e-9d15-4117-9748-dd5823a26f75"}}', '{"status":{"at":"2027-01-07T17:14:19.476453Z","state":{"held":{"grounds":{"basis":{"kind":"rule","rule":"payments"},"rule":"payments","rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"},"expires_at":"2037-01-04T17:14:19.476453Z","quorums":[{"rule":"payments","approvals":2,"reviewers":null}],"rules":["payments"]}}},"approvals":[{"reviewer":"ann","at":"2027-01-07T17:14:19.491731Z","reason":null}]}');
INSERT INTO public.tasks VALUES ('1c630104-d308-4c4b-9c5a-f3808bbae283', '2027-01-07 17:14:19.50793+00', '2027-01-07 17:14:19.525096+00', NULL, 2, 'sealed', 'default', NULL, NULL, true, 'rule', 'deployments', -1583578635996156028, NULL, '{"action":{"sender":"default","recipient":null,"parts":[{"text":"deploy staging"}]},"digest":"6a05ff9ee78d2f84d1d6e48603181800723f319e5dfc9148df6b0f3c069a8008","envelope":{"message_id":"b9861eae-0f94-46ab-a687-56b003951101"}}', '{"status":{"at":"2027-01-07T17:14:19.525096Z","state":{"sealed":{"basis":{"kind":"reviewers","reviewers":["ann"]},"rule":"deployments","rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}}},"earlier":[{"at":"2027-01-07T17:14:19.50793Z","state":{"held":{"grounds":{"basis":{"kind":"rule","rule":"deployments"},"rule":"deployments","rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"},"expires_at":"2037-01-04T17:14:19.50793Z","rules":["deployments"]}}}],"approvals":[{"reviewer":"ann","at":"2027-01-07T17:14:19.525096Z","reason":null}],"redeem_by":"2037-01-04T17:14:19Z"}');
INSERT INTO public.tasks VALUES ('5a0d957d-872b-4296-931f-5cc5591f80f6', '2027-01-07 17:14:19.552506+00', '2027-01-07 17:14:19.567016+00', NULL, 2, 'sealed', 'default', NULL, NULL, true, 'rule', 'reads', -1633292597593926307, NULL, '{"action":{"sender":"default","recipient":null,"parts":[{"data":{"tool":"read","args":{"path":"README.md"}}}]},"digest":"e95561093a23955d997cbe5b60ec5b74ff8b77d1bad5ec2a010c33838df48f8c","envelope":{"message_id":"6ba92aea-0607-4910-b170-fe29baa0afe1"}}', '{"status":{"at":"2027-01-07T17:14:19.567016Z","state":{"sealed":{"basis":{"kind":"reviewers","reviewers":["ben"]},"rule":"reads","rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}}},"earlier":[{"at":"2027-01-07T17:14:19.552506Z","state":{"held":{"grounds":{"basis":{"kind":"rule","rule":"reads"},"rule":"reads","rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"},"expires_at":"2037-01-04T17:14:19.552506Z","rules":["reads"]}}}],"approvals":[{"reviewer":"ben","at":"2027-01-07T17:14:19.567016Z","reason":null}],"redeem_by":"2037-01-04T17:14:19Z"}');
INSERT INTO public.tasks VALUES ('0938cd2c-a26c-490c-a851-c1ae70ba8542', '2027-01-07 17:14:19.577976+00', '2027-01-07 17:14:19.613989+00', NULL, 2, 'canceled', 'default', NULL, NULL, false, 'rule', 'deployments', NULL, NULL, '{"action":{"sender":"default","recipient":null,"parts":[{"text":"deploy by mistake"}]},"digest":"739bf2937e95d80eaca517d64263970fd7e938c5e1bd2cb36c9018136b6eb247","envelope":{"message_id":"8c97da01-65b5-4b9b-a964-0cd7981b767d"}}', '{"status":{"at":"2027-01-07T17:14:19.613989Z","state":"canceled"},"earlier":[{"at":"2027-01-07T17:14:19.577976Z","state":{"held":{"grounds":{"basis":{"kind":"rule","rule":"deployments"},"rule":"deployments","rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"},"expires_at":"2037-01-04T17:14:19.577976Z","rules":["deployments"]}}}]}');
INSERT INTO public.tasks VALUES ('a6b4d8d0-ad16-403e-9bd7-b85193ab85ad', '2027-01-07 17:14:19.662288+00', '2027-01-07 17:14:19.673225+00', NULL, 2, 'completed', 'alice', NULL, NULL, true, 'pairing', NULL, NULL, NULL, '{"action":{"sender":"alice","recipient":"carol","parts":[{"text":"Pair alice with carol, so that each can message the other. Pairing allows nothing else."}]},"digest":"e176abee90d71b5a83258f07e4c83531f906b63305665514d3fe3c52f42a70cb","envelope":{},"purpose":{"petition":"pairing"}}', '{"status":{"at":"2027-01-07T17:14:19.673225Z","state":{"completed":{"basis":{"kind":"reviewers","reviewers":["admin"]}}}},"earlier":[{"at":"2027-01-07T17:14:19.662288Z","state":{"held":{"grounds":{"basis":{"kind":"pairing","code":"A6B4D8D0"}},"expires_at":"2037-01-04T17:14:19.662288Z"}}}],"approvals":[{"reviewer":"admin","at":"2027-01-07T17:14:19.673225Z","reason":null}]}');
INSERT INTO public.tasks VALUES ('88e046e2-3fa7-483c-a8a9-7b05f48dec98', '2027-01-07 17:14:19.754263+00', '2027-01-07 17:14:19.833991+00', NULL, 2, 'failed', 'alice', 'carol', NULL, false, 'judge', NULL, NULL, NULL, '{"action":{"sender":"alice","recipient":"carol","parts":[{"text":"SEAL undeliverable"}]},"digest":"dbf259119b3860a231395ff73fa2da2c6615388fae4fe187d592c7371271fb81","envelope":{"message_id":"ef24658d-fd0b-444b-b381-6aa047d61430"},"purpose":{"message":{"via":"wake","lifetime":"PT87600H","followed":false,"sole_answer":false}}}', '{"status":{"at":"2027-01-07T17:14:19.833991Z","state":{"failed":{"basis":{"kind":"undeliverable"},"reason":"The agent''s server answered HTTP 400.","rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}}},"earlier":[{"at":"2027-01-07T17:14:19.754263Z","state":{"sent":{"grounds":{"basis":{"kind":"judge","answer":"SEAL"},"rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"},"expires_at":"2037-01-04T17:14:19.754263Z"}}}],"arrival":"waking"}');
INSERT INTO public.tasks VALUES ('6e7ec2d5-2e75-4175-ada5-f5c7509102bc', '2027-01-07 17:14:19.592839+00', '2027-01-07 17:14:21.085725+00', NULL, 2, 'voided', 'default', NULL, NULL, false, 'rule', 'short timeout', NULL, NULL, '{"action":{"sender":"default","recipient":null,"parts":[{"text":"expire"}]},"digest":"b0723b2077f40a7f171c02e4a4f87679751ac0950b26fb58dd3f3403bb155c04","envelope":{"message_id":"7cc00f57-76c9-4d49-8829-55536c23c5a0"}}', '{"status":{"at":"2027-01-07T17:14:21.085725Z","state":{"voided":{"basis":{"kind":"expired"},"reason":"Nobody decided before the hold expired.","rule":"short timeout","rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"}}},"earlier":[{"at":"2027-01-07T17:14:19.592839Z","state":{"held":{"grounds":{"basis":{"kind":"rule","rule":"short timeout"},"rule":"short timeout","rules_digest":"029082d3ded9c59fc8abfbb2b3fe494fc97e9886874bba3f31d6dabfc28c2516"},"expires_at":"2027-01-07T17:14:20.592839Z","rules":["short timeout"]}}}]}');
INSERT INTO public.tasks VALUES ('9868ae4a-6562-4f10-a51e-b7b36064669d', '2027-01-07 17:14:21.168387+00', '2027-01-07 17:14:21.168387+00', '2027-01-07 17:14:33.168387+00', 1, 'submitted', 'default', NULL, NULL, false, NULL, NULL, -5858764221286381593, NULL, '{"action":{"sender":"default","recipient":null,"parts":[{"text":"SEAL later"}]},"digest":"2eb17cfb577507e7f8e3a3561f9b7b84f7f0b043fe57ca33552d3b81da21c491","envelope":{"message_id":"56249bbc-eb31-48d9-8a76-e636590fd1ad"}}', '{"status":{"at":"2027-01-07T17:14:21.168387Z","state":{"submitted":{"lease_until":"2027-01-07T17:14:33.168387Z"}}}}');
INSERT INTO public.wakings VALUES ('bob', 'alice', '2027-01-07 17:14:19.082646+00');
INSERT INTO public.wakings VALUES ('alice', 'bob', '2027-01-07 17:14:19.217417+00');
INSERT INTO public.wakings VALUES ('bob', 'alice', '2027-01-07 17:14:19.314653+00');
INSERT INTO public.wakings VALUES ('carol', 'alice', '2027-01-07 17:14:19.754912+00');
SELECT pg_catalog.setval('public.audit_log_id_seq', 54, true);
SELECT pg_catalog.setval('public.inbox_position_seq', 3, true);
SELECT pg_catalog.setval('public.outbox_id_seq', 1, true);
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.accounts
    ADD CONSTRAINT accounts_pkey PRIMARY KEY (kind, name);
ALTER TABLE ONLY public.accounts
    ADD CONSTRAINT accounts_telegram_user_key UNIQUE (telegram_user);
ALTER TABLE ONLY public.accounts
    ADD CONSTRAINT accounts_token_digest_key UNIQUE (token_digest);
ALTER TABLE ONLY public.audit_blocks
    ADD CONSTRAINT audit_blocks_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.audit_log
    ADD CONSTRAINT audit_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.console_passes
    ADD CONSTRAINT console_passes_pkey PRIMARY KEY (kind, digest);
ALTER TABLE ONLY public.gateway
    ADD CONSTRAINT gateway_pkey PRIMARY KEY (singleton);
ALTER TABLE ONLY public.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (task_id);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.pairs
    ADD CONSTRAINT pairs_pkey PRIMARY KEY (agent, peer);
ALTER TABLE ONLY public.relays
    ADD CONSTRAINT relays_pkey PRIMARY KEY (conversation);
ALTER TABLE ONLY public.search_spans
    ADD CONSTRAINT search_spans_pkey PRIMARY KEY (until);
ALTER TABLE ONLY public.standing_approvals
    ADD CONSTRAINT standing_approvals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (series, hour, name);
ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.telegram_messages
    ADD CONSTRAINT telegram_messages_pkey PRIMARY KEY (task_id);
ALTER TABLE ONLY public.turns
    ADD CONSTRAINT turns_pkey PRIMARY KEY (name);
CREATE INDEX audit_blocks_by_first_event ON public.audit_blocks USING btree (first_at);
CREATE INDEX audit_blocks_by_last_event ON public.audit_blocks USING btree (last_at);
CREATE INDEX audit_log_by_block ON public.audit_log USING btree (block, id);
CREATE INDEX inbox_by_expiry ON public.inbox USING btree (expires_at);
CREATE INDEX inbox_in_order ON public.inbox USING btree (agent, "position");
CREATE INDEX joinable_tasks ON public.tasks USING btree (join_key, status_at) WHERE (join_key IS NOT NULL);
CREATE INDEX messages_by_recipient ON public.tasks USING btree (recipient, created_at, id) WHERE (recipient IS NOT NULL);
CREATE INDEX messages_by_sender ON public.tasks USING btree (sender, created_at, id) WHERE (recipient IS NOT NULL);
CREATE INDEX open_tasks_by_due ON public.tasks USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX open_tasks_by_sender ON public.tasks USING btree (sender, status_at, id) INCLUDE (recipient) WHERE (due_at IS NOT NULL);
CREATE INDEX outbox_by_lane ON public.outbox USING btree (lane, id);
CREATE INDEX outbox_by_receiver ON public.outbox USING btree (agent, origin, next_attempt_at);
CREATE INDEX relays_by_use ON public.relays USING btree (used_at);
CREATE INDEX reviewed_tasks_by_age ON public.tasks USING btree (created_at) INCLUDE (status_at) WHERE reviewed;
CREATE INDEX search_spans_by_word ON public.search_spans USING gin (words) WITH (fastupdate=off);
CREATE INDEX tasks_by_age ON public.tasks USING btree (created_at, id);
CREATE INDEX tasks_by_context ON public.tasks USING btree (sender, context_id, status_at) WHERE (context_id IS NOT NULL);
CREATE INDEX tasks_by_sender ON public.tasks USING btree (sender, status_at, id);
CREATE INDEX unsealed_tasks_by_age ON public.tasks USING btree (phase, created_at, id) WHERE (phase <> 'sealed'::text);
CREATE INDEX usable_standing_approvals ON public.standing_approvals USING btree (agent, scope, expires_at) WHERE ((NOT revoked) AND (uses_left IS DISTINCT FROM 0));
CREATE INDEX waiting_tasks ON public.tasks USING btree (sender, recipient) WHERE (waits_on IS NOT NULL);
CREATE INDEX wakings_by_agent ON public.wakings USING btree (agent, at);
CREATE TRIGGER suspension_ends_console_passes AFTER INSERT OR UPDATE ON public.accounts FOR EACH ROW WHEN (((new.kind = 'reviewer'::text) AND new.suspended)) EXECUTE FUNCTION public.end_console_passes();
