use futures_util::future::join_all;

use crate::support::*;

async fn sealed(database: &Database) {
    until("the log to be sealed", async || {
        database.count("audit_log WHERE block IS NULL").await == 0
    })
    .await;
}

/// The key's event, then the holds `a`, `b` and `c`, the approval of `a` and the rejection of `b`.
async fn six_events() -> Gateway {
    let gateway = Gateway::start().await;
    let agent = gateway.agent();
    let [a, b, _] = [agent.ask("a").await, agent.ask("b").await, agent.ask("c").await];
    sealed(gateway.database()).await;
    gateway.admin().decide(&a, "approve", json!({"reason": "fine"})).await.ok();
    gateway.admin().reject(&b).await.ok();
    sealed(gateway.database()).await;
    gateway
}

#[tokio::test]
async fn each_change_by_sql_is_caught_and_named() {
    let gateway = six_events().await;
    let database = gateway.database();
    let tables = ["audit_log", "audit_blocks", "tasks"];
    database
        .execute(
            &tables.map(|table| format!("CREATE TABLE saved_{table} AS TABLE {table};")).concat(),
        )
        .await;
    let task = |action: &str| format!(r#"request LIKE '%"text":"{action}"%'"#);
    let event_of = |id| format!("(SELECT events FROM saved_audit_log WHERE id = {id})");
    for (sql, fault) in [
        ("UPDATE audit_log SET events = replace(events, 'HOLD_888', 'SEAL') WHERE id = 3".into(), "event 3 was altered"),
        ("DELETE FROM audit_log WHERE id = 3".into(), "event 3 is missing"),
        ("DELETE FROM audit_log WHERE id = 6".into(), "event 6 is missing"),
        (format!("UPDATE audit_log SET events = CASE id WHEN 5 THEN {} ELSE {} END WHERE id IN (2, 5)", event_of(2), event_of(5)), "event 2 "),
        ("INSERT INTO audit_log (block, events, tags) SELECT block, events, tags FROM audit_log WHERE id = 6".into(), "inserted after event 6"),
        ("INSERT INTO audit_log (events, tags) SELECT replace(events, 'VOID', 'SEAL'), tags FROM audit_log WHERE id = 6".into(), "in no signed block"),
        ("INSERT INTO audit_log (block, events, tags) VALUES (99, '{}', '')".into(), "in no signed block"),
        ("DELETE FROM audit_blocks WHERE number = 1".into(), "event 1 is missing"),
        ("UPDATE audit_blocks SET hashes = hashes || hashes WHERE number = 1".into(), "over event 1 is not valid"),
        ("UPDATE audit_blocks SET checkpoint = checkpoint || 'A' WHERE number = 1".into(), "over event 1 is not valid"),
        (format!(r#"UPDATE tasks SET request = replace(request, '"text":"a"', '"text":"z"') WHERE {}"#, task("a")), "its action is not"),
        (format!(r#"UPDATE tasks SET request = replace(request, '{{"text":"a"}}', '') WHERE {}"#, task("a")), "its action is not"),
        (format!("UPDATE tasks SET sender = 'other' WHERE {}", task("a")), "its action is not"),
        (format!("UPDATE tasks SET progress = replace(progress, 'voided', 'sealed'), phase = 'sealed' WHERE {}", task("b")), "its verdict or its history"),
        (format!("UPDATE tasks SET progress = replace(progress, 'fine', 'okay') WHERE {}", task("a")), "its verdict or its history"),
        (format!("UPDATE tasks SET progress = 'junk' WHERE {}", task("c")), "its verdict or its history"),
        (format!("DELETE FROM tasks WHERE {}", task("c")), "is not stored"),
(format!("UPDATE tasks SET due_at = NULL WHERE {}", task("c")), "its verdict or its history"),
("INSERT INTO audit_log (events, tags) SELECT events, tags FROM audit_log WHERE id = 1".into(), "in no signed block"),
("DELETE FROM audit_blocks; DELETE FROM audit_log WHERE id = 1; UPDATE audit_log SET block = NULL".into(), "in no signed block"),
        (format!("UPDATE tasks SET id = gen_random_uuid() WHERE {}", task("c")), "task aaa-"),
        ("INSERT INTO audit_log (events, tags) SELECT events, tags FROM audit_log WHERE id = 6".into(), "in no signed block"),
    ] {
        assert_eq!(gateway.cli(&["audit", "verify", "--json"]).await.json()["events"], 6);
        database.execute(&sql).await;
        let verified = gateway.cli(&["audit", "verify"]).await;
        assert_eq!(verified.code, 1, "{sql}");
        assert_mentions(&verified.stderr, fault);
        let restore = |table| format!("DELETE FROM {table}; INSERT INTO {table} OVERRIDING SYSTEM VALUE TABLE saved_{table};");
        database.execute(&format!("SELECT pg_advisory_xact_lock(888, 1); {}", tables.map(restore).concat())).await;
    }
}

#[tokio::test]
async fn rows_that_change_places_are_named_as_such() {
    let setup = Setup::new().await;
    // While the test holds the sealer's lock, all events go into one block.
    let mut sealer = setup.database().connect().await;
    sqlx::raw_sql("SELECT pg_advisory_lock(888, 1)").execute(&mut sealer).await.unwrap();
    let gateway = setup.start().await;
    for action in ["a", "b", "c"] {
        gateway.agent().ask(action).await;
    }
    drop(sealer);
    sealed(setup.database()).await;
    setup.database().execute("UPDATE audit_log SET id = DEFAULT WHERE id = 2").await;
    assert_mentions(&gateway.cli(&["audit", "verify"]).await.stderr, "event 2 is out of order");
}

#[tokio::test]
async fn a_saved_checkpoint_catches_a_rollback_that_is_otherwise_whole() {
    let gateway = Gateway::start().await;
    gateway.agent().ask("before").await;
    sealed(gateway.database()).await;
    gateway.agent().ask("after").await;
    sealed(gateway.database()).await;
    let saved = gateway.setup.write("checkpoint", gateway.cli(&["audit", "checkpoint"]).await.ok());
    gateway.cli(&["audit", "verify", "--checkpoint", &saved]).await.ok();

    let roll_back = "DELETE FROM audit_blocks WHERE size = 3; DELETE FROM audit_log WHERE id = 3; DELETE FROM tasks WHERE request LIKE '%after%'";
    gateway.database().execute(roll_back).await;
    gateway.cli(&["audit", "verify"]).await.ok();
    assert_mentions(
        &gateway.cli(&["audit", "verify", "--checkpoint", &saved]).await.stderr,
        "event 3 is missing",
    );
    gateway.agent().ask("instead").await;
    sealed(gateway.database()).await;
    assert_mentions(
        &gateway.cli(&["audit", "verify", "--checkpoint", &saved]).await.stderr,
        "rolled back and written anew",
    );
}

#[tokio::test]
async fn an_export_verifies_offline_whole_or_by_period() {
    let mut gateway = six_events().await;
    let setup = gateway.setup.clone();
    let keys = setup.write("jwks.json", gateway.agent().get("/.well-known/jwks.json").await.text);
    let whole = gateway.cli(&["audit", "export"]).await.ok();
    let since = gateway.database().events().await[4]["at"].take();
    let late = gateway.cli(&["audit", "export", "--since", text(&since)]).await.ok();
    assert_eq!(gateway.cli(&["audit", "export", "--until", "2001-01-01"]).await.ok(), "");
    gateway.agent().get("/operator/audit/export").await.refused(403, "reviewer");
    gateway.kill().await;

    let verify = async |export: String, flags: &[&str]| {
        let file = setup.write("export.jsonl", export);
        setup.run(&[&["audit", "verify", &file, "--keys", &keys], flags].concat()).await
    };
    assert!(whole.lines().all(|line| line.parse::<Value>().is_ok()));
    assert_mentions(
        &verify(format!("\u{feff}{}\r\n", whole.replace('\n', "\r\n")), &[]).await.ok(),
        "6 events, from 1 to 6",
    );
    assert_mentions(
        &verify(whole.replace("\"rejected\"", "\"approved\""), &[]).await.stderr,
        "event 6 was altered",
    );
    assert_mentions(&verify(late.clone(), &[]).await.stderr, "event 1 is missing");
    assert_mentions(&verify(late, &["--partial"]).await.ok(), "2 events, from 5 to 6");
    assert_mentions(&verify(String::new(), &[]).await.stderr, "no events");
}

#[tokio::test]
async fn csv_holds_no_formula_and_only_its_period() {
    let gateway =
        Setup::new().await.rules(&SEAL_ALL.replace("'all'", r#"'=cmd|"x",;@y'"#)).start().await;
    let task = gateway.agent().ask("go").await;
    sealed(gateway.database()).await;
    let since = gateway.database().activity().await[0]["at"].take();
    let export =
        gateway.cli(&["audit", "export", "--format", "csv", "--since", text(&since)]).await.ok();
    let rows: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(export.as_bytes()).deserialize().map(Result::unwrap).collect();
    let [row] = &rows[..] else { panic!("{export}") };
    assert_eq!(
        [&row["task"], &row["verdict"], &row["rule"]],
        [text(&task["id"]), "SEAL", r#"'=cmd|"x",;'@y"#]
    );
}

#[tokio::test]
async fn replicas_that_write_and_die_leave_one_whole_log() {
    let setup = Setup::new().await.rules(SEAL_ALL).env("AAA_RATE_LIMIT", 0);
    let [mut a, mut b, c] =
        <[Gateway; 3]>::from(tokio::join!(setup.start(), setup.start(), setup.start()));
    let agents = [a.agent(), b.agent(), c.agent()];
    let (database, done) = (setup.database(), std::cell::Cell::new(false));
    let keep_asking = async |agent: &Caller| {
        while !done.get()
            && agent
                .posting("/a2a/rest/message:send", json!({"message": message("go")}))
                .send()
                .await
                .is_ok()
        {}
    };
    tokio::join!(join_all(agents.iter().cycle().take(6).map(keep_asking)), async {
        for (blocks, victim) in [(2, &mut a), (4, &mut b)] {
            until("blocks", async || database.count("audit_blocks").await >= blocks).await;
            victim.kill().await;
        }
        done.set(true);
    });
    let verified = eventually("the last commits", async || {
        let verified = c.cli(&["audit", "verify", "--json"]).await.json();
        (verified["events"] == database.events().await.len()).then_some(verified)
    });
    assert_eq!(verified.await["tasks"], database.count("tasks").await);
}

#[tokio::test]
async fn a_commit_that_comes_late_is_not_skipped() {
    let gateway = Gateway::start().await;
    let database = gateway.database();
    // Holds back the commit of a halt, which already has its place in the table.
    let gate = "CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END $$;
        CREATE TRIGGER wait AFTER INSERT ON audit_log FOR EACH ROW WHEN (NEW.events LIKE '%gateway_halted%') EXECUTE FUNCTION wait();
        SELECT pg_advisory_lock(1)";
    let mut holder = database.connect().await;
    sqlx::raw_sql(gate).execute(&mut holder).await.unwrap();
    let admin = gateway.admin();
    let (halt, ()) = tokio::join!(admin.post("/operator/halt", ""), async {
        until("the wait", async || database.count("pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'").await == 1).await;
        gateway.agent().ask("overtakes").await;
        sealed(database).await;
        drop(holder);
    });
    halt.ok();
    sealed(database).await;
    assert_eq!(
        database
            .count("audit_log WHERE id = 2 AND block > (SELECT block FROM audit_log WHERE id = 3)")
            .await,
        1
    );
    assert_eq!(gateway.cli(&["audit", "verify", "--json"]).await.json()["events"], 3);
}

#[tokio::test]
async fn the_log_survives_a_dump_and_restore() {
    let original = six_events().await;
    let copy = Database::new().await;
    // Beside the running server, so of its version.
    let bin = original
        .database()
        .texts("SELECT setting FROM pg_config WHERE name = 'BINDIR'")
        .await
        .remove(0);
    let script =
        r#""$0/pg_dump" --format=custom "$1" | "$0/pg_restore" --exit-on-error --dbname "$2""#;
    let mut restore = tokio::process::Command::new("sh");
    assert!(
        restore
            .args(["-c", script, &bin, &original.database().url(), &copy.url()])
            .status()
            .await
            .unwrap()
            .success()
    );

    let restored = original.setup.clone().env("DATABASE_URL", copy.url()).start().await;
    restored.agent().ask("afterwards").await;
    sealed(&copy).await;
    let verified = restored.cli(&["audit", "verify", "--json"]).await.json();
    assert_eq!((&verified["events"], &verified["tasks"]), (&json!(7), &json!(4)));
}

#[tokio::test]
async fn retention_erases_ended_tasks_and_the_log_still_verifies() {
    let keeping = Gateway::start().await;
    let agent = keeping.agent();
    let (open, ended) = (agent.ask("still open").await, agent.ask("secret action").await);
    let mut note = message("secret note");
    note["taskId"] = ended["id"].clone();
    agent.post("/a2a/rest/message:send", json!({"message": note})).await.ok();
    keeping
        .admin()
        .decide(
            &ended,
            "reject",
            json!({"reason": "secret reason", "suggestion": [{"text": "secret idea"}]}),
        )
        .await
        .ok();

    let _erasing = keeping.setup.clone().env("AAA_RETENTION", "50ms").start().await;
    until("erasure", async || !keeping.database().dump().await.contains("secret")).await;
    let erased = agent.reread(&ended).await;
    assert_eq!(
        (&erased["metadata"]["verdict"], &erased["metadata"]["actionDigest"]),
        (&json!("VOID"), &ended["metadata"]["actionDigest"])
    );
    assert!(erased["history"].is_null());
    assert_eq!(agent.reread(&open).await, open);
    assert_eq!(keeping.cli(&["audit", "verify", "--json"]).await.json()["tasks"], 2);

    agent.cancel(&open).await.ok();
    until("the other's turn", async || !keeping.database().dump().await.contains("still open"))
        .await;
}

#[tokio::test]
async fn a_forged_seal_stays_visible_after_the_gateway_has_built_on_it() {
    let gateway = Setup::new().await.rules(SEAL_ALL).start().await;
    let task = gateway.agent().ask("pay").await;
    let unspent = gateway.database().texts("SELECT progress FROM tasks").await.remove(0);
    let receipt = gateway.cli(&["receipt", "get", text(&task["id"])]).await.ok();
    gateway.cli(&["receipt", "redeem", &receipt, "pay"]).await.ok();
    gateway.database().execute(&format!("UPDATE tasks SET progress = '{unspent}'")).await;
    gateway.cli(&["receipt", "redeem", &receipt, "pay"]).await.ok();
    assert_mentions(
        &gateway.cli(&["audit", "verify"]).await.stderr,
        "changed between two of its events",
    );
}

#[tokio::test]
async fn a_log_that_is_not_being_sealed_does_not_verify() {
    let gateway = Gateway::start().await;
    sealed(gateway.database()).await;
    gateway.database().execute("UPDATE gateway SET keyring = keyring || ' '").await;
    gateway.admin().post("/operator/halt", "").await.ok();
    gateway.admin().get("/ready").await.refused(503, "signing key");
    assert_mentions(&gateway.cli(&["audit", "verify"]).await.stderr, "not being sealed");
}
