use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

/// The exit code, and the findings that are not `ok` as `level check: detail`.
async fn complaints(setup: &Setup) -> (i32, String) {
    let ran = setup.run(&["doctor", "--json"]).await;
    let findings = ran.json()["checks"].take();
    let line =
        |it: &Value| format!("{} {}: {}\n", text(&it["level"]), text(&it["check"]), it["detail"]);
    // These two depend on the machine, and on the other tests that share its Postgres.
    let local =
        |line: &String| line.contains("open files") || line.contains("connections are free");
    let lines = list(&findings).iter().filter(|it| it["level"] != "ok").map(line);
    (ran.code, lines.filter(|line| !local(line)).collect())
}

#[tokio::test]
async fn before_the_first_start_it_finds_nothing_wrong_and_makes_nothing() {
    let setup = Setup::new().await;
    for setup in [setup.clone(), setup.clone().without("DATABASE_URL")] {
        assert_eq!(complaints(&setup).await, (0, String::new()));
        assert!(!setup.data_dir().exists());
    }
    assert_eq!(setup.database().count("pg_tables WHERE schemaname = 'public'").await, 0);
}

#[tokio::test]
async fn it_names_each_thing_that_is_wrong() {
    let (gateway, judge) = Gateway::with_judge().await;
    gateway.agent().ask("HOLD").await;
    let report = gateway.cli(&["doctor"]).await.ok();
    for part in ["answered a trial question", "up to date", "1 open holds", "may sign", "ready at"]
    {
        assert_mentions(&report, part);
    }
    assert_eq!(gateway.database().count("tasks").await, 1);

    let setup = &gateway.setup;
    let junk = setup.write("junk", "junk");
    let key = setup.data_dir().join("signing-key.pem");
    for (name, value, code, finding) in [
        ("AAA_RULES", junk.as_str(), 1, "fail rules"),
        ("AAA_HOST", "0.0.0.0", 1, "fail network"),
        ("AAA_DATA_DIR", &format!("{junk}-other"), 1, "fail signing key"),
        ("DATABASE_URL", "postgres://u:hunter2@localhost/db?host=/nonexistent", 1, "fail database"),
        ("AAA_SLACK_WEBHOOK_URL", "hunter2", 1, "fail notices"),
        ("AAA_METRICS_TOKEN", ADMIN_TOKEN, 1, "fail tokens"),
        ("A2A_TOKEN", "hunter2", 0, "warn tokens"),
        ("AAA_DEV", "true", 0, "warn tokens"),
        ("AAA_SIGNING_KEY_FILE", key.to_str().unwrap(), 0, "warn tokens: \"set A2A_API_KEY,"),
    ] {
        let (exit, found) = complaints(&setup.clone().env(name, value)).await;
        assert!(found.starts_with(finding) && !found.contains("hunter2"), "{name}: {found}");
        assert_eq!((exit, found.lines().count()), (code, 1), "{name}: {found}");
    }

    judge.fail();
    gateway.cli(&["halt"]).await.ok();
    fs::set_permissions(key, fs::Permissions::from_mode(0o644)).unwrap();
    let (_, found) = complaints(setup).await;
    for part in ["fail judge", "HTTP 500", "halted", "access to signing-key.pem"] {
        assert_mentions(&found, part);
    }
}
