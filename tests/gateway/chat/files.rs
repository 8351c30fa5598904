use futures_util::future::join_all;

use super::*;

const INDEX: &str = ".openclaw/a2a-sessions/sessions.jsonl";
const OLD: &str = "0b0e5f0e-3c1d-4a7b-8f55-6f1f2a9c0d11";

#[tokio::test]
async fn files_of_the_original_script_open_and_go_on_and_damage_costs_one_line() {
    let gateway = Gateway::start().await;
    let (machine, _) = Machine::with(&gateway, ["main", "bob"]).await;
    let old =
        json!({"sessionId": OLD, "agentId": "bob", "topic": "Old", "createdAt": "2026-03-01"});
    let escaping = json!({"sessionId": "../openclaw", "agentId": "bob"});
    machine.write(INDEX, format!("\u{feff}{{\"sessionId\":\r\n\r\n{escaping}\n{old:#}\r\n"));
    let line = r#"{"timestamp":"then","toMessage":"hi","incomingMessage":"ho","mood":"calm"}"#;
    let history = format!(".openclaw/a2a-sessions/{OLD}.jsonl");
    machine.write(&history, [b"\xff\0\n", line.as_bytes(), b"\n{\"timestamp\":\"cut"].concat());

    let listed = machine.run("a2a-chatting.sh list-sessions --json").await;
    assert_eq!(listed.json()["sessions"], json!([old]));
    assert_mentions(&listed.stderr, "line 1 of");
    assert_mentions(&listed.stderr, "line 3 of");

    let sent = machine.run(&format!("a2a-chatting.sh message {OLD} again --no-wait")).await;
    assert_eq!(sent.stderr.matches("line 1 of").count(), 1, "{sent:?}");
    assert_eq!(machine.said(OLD).await, json!([["hi", "ho"], ["again", null]]));
    assert_mentions(&machine.read(OLD), &format!("\u{fffd}\0\n{line}\n{{\"timestamp\":\"cut\n"));
    assert_mentions(&machine.read("sessions"), &escaping.to_string());

    machine.write(INDEX, "lost");
    assert_eq!(machine.said(OLD).await[0], json!(["hi", "ho"]));
}

#[tokio::test]
async fn a_session_id_is_never_a_path_or_the_index() {
    let machine = Machine::new("{}");
    machine.write(".openclaw/outside.jsonl", "");
    machine.write(INDEX, "");
    for id in ["../outside", "$HOME/.openclaw/outside", "..", "sessions", "SESSIONS", "''"] {
        for command in ["get-session", "delete-session", "message x hi --parent-session-id"] {
            machine.fails(&format!("a2a-chatting.sh {command} {id}"), "not a session id").await;
        }
    }
    assert!(machine.home.join(".openclaw/outside.jsonl").exists());
}

#[tokio::test]
async fn concurrent_runs_lose_and_repeat_nothing_and_the_copy_outlives_the_gateway() {
    let mut gateway = Gateway::start().await;
    let (machine, _) = Machine::with(&gateway, ["main", "bob"]).await;
    let ids = join_all((0..8).map(|_| machine.new_session("bob Topic"))).await;
    let id = &ids[0];
    join_all((0..8).map(async |n| machine.chat(&format!("message {id} {n} --no-wait")).await))
        .await;
    gateway.kill().await;

    assert_eq!(machine.read("sessions").lines().count(), 8);
    assert_eq!(list(&machine.chat("list-sessions").await["sessions"]).len(), 8);
    let shown = machine.run(&format!("a2a-chatting.sh get-session {id} --json")).await;
    assert_mentions(&shown.stderr, "local copy");
    let mut said = each(&shown.json()["messages"], "/toMessage");
    said.sort_by_key(Value::to_string);
    assert_eq!(said, ["0", "1", "2", "3", "4", "5", "6", "7"]);

    machine.fails(&format!("a2a-chatting.sh message {id} lost"), "cannot reach").await;
    assert_eq!(machine.read(id).lines().count(), 8);
    machine.chat(&format!("delete-session {id}")).await;
    assert_eq!(machine.read("sessions").lines().count(), 7);
}
