mod run;

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::*;

async fn first_hold(gateway: &Gateway) -> Value {
    eventually("a hold", async || {
        gateway.admin().get("/operator/holds").await.ok()["holds"].get(0).cloned()
    })
    .await
}

#[tokio::test]
async fn the_exit_code_of_ask_is_zero_only_for_seal() {
    let (gateway, _judge) = Gateway::with_judge().await;
    for (arguments, code) in [
        (&["ask", "SEAL"][..], 0),
        (&["ask", "--wait", "SEAL"], 0),
        (&["ask", "--wait", "VOID"], 3),
        (&["ask", "VOID", "in", "words"], 3),
        (&["ask", "HOLD"], 4),
        (&["ask", "--wait", "--timeout", "100ms", "HOLD"], 4),
        (&["ask", ""], 1),
        (&["ask", "--wait"], 2),
        (&["ask", "--wait", "--help"], 2),
        (&["ask", "--tool", "pay", "--args", r#"{"a":1,"a":2}"#], 2),
        (&["ask", "--help"], 2),
        (&["ask", "--", "--help"], 4),
        (&["help", "ask"], 0),
        (&["receipt", "redeem", "a-receipt", "--help"], 2),
        (&["receipt", "verify", "a-receipt", "--help"], 2),
    ] {
        assert_eq!(gateway.cli(arguments).await.code, code, "{arguments:?}");
    }
}

#[tokio::test]
async fn ask_waits_through_a_hold_for_each_kind_of_end() {
    let gateway = Gateway::start().await;
    for (decision, code) in
        [(["holds", "approve"], 0), (["holds", "reject"], 3), (["task", "cancel"], 5)]
    {
        let (asked, id) =
            tokio::join!(gateway.cli(&["ask", "--wait", "--json", "deploy"]), async {
                let id = first_hold(&gateway).await["id"].take();
                gateway.cli(&[decision[0], decision[1], text(&id)]).await.ok();
                id
            });
        assert_eq!((asked.code, &asked.json()["id"]), (code, &id));
        let got = gateway.cli(&["task", "get", text(&id), "--json"]).await;
        assert_eq!((got.code, got.json()), (code, asked.json()));
    }
}

#[tokio::test]
async fn task_get_exits_with_zero_only_once_the_hold_is_approved() {
    let gateway = Gateway::start().await;
    let task = gateway.agent().ask("deploy").await;
    let id = text(&task["id"]);
    assert_eq!(gateway.cli(&["task", "get", id]).await.code, 4);
    let mut waiting = gateway.setup.command(&["task", "get", id, "--wait"]);
    let mut waiting = waiting.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut notes = BufReader::new(waiting.stderr.take().unwrap()).lines();
    assert_mentions(&notes.next_line().await.unwrap().unwrap(), "Waiting for a reviewer");

    let approve = ["holds", "approve", id, "--standing", "action", "--expires-in"];
    assert_eq!(gateway.cli(&[&approve[..], &["soon"]].concat()).await.code, 2);
    gateway.cli(&[&approve[..], &["8h"]].concat()).await.ok();
    assert!(waiting.wait().await.unwrap().success());
    assert_eq!(gateway.cli(&["ask", "deploy"]).await.code, 0);
}

#[tokio::test]
async fn task_get_follows_a_message_to_its_answer() {
    let gateway = Gateway::start().await;
    let (alice, bob) = gateway.friends().await;
    let sent = alice.tell("bob", "hello").await;
    let as_alice = gateway.setup.clone().env("A2A_TOKEN", &alice.token);
    assert_eq!(as_alice.run(&["task", "get", text(&sent["id"])]).await.code, 4);
    bob.answer(&bob.next_message().await, "hello to you").await.ok();
    let answered = as_alice.run(&["task", "get", text(&sent["id"]), "--wait"]).await.ok();
    assert!(answered.starts_with("State       answered\nTo          bob\n"), "{answered}");
}

#[tokio::test]
async fn ask_keeps_waiting_while_the_gateway_cannot_answer() {
    let setup = Setup::new().await;
    let link = Link::to(setup.database()).await;
    let gateway =
        setup.clone().env("DATABASE_URL", setup.database().url_through(link.address)).start().await;
    let mut asking = gateway.setup.command(&["ask", "--wait", "deploy"]);
    let mut asking = asking.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut notes = BufReader::new(asking.stderr.take().unwrap()).lines();
    assert_mentions(&notes.next_line().await.unwrap().unwrap(), "Waiting for a reviewer");
    link.set(LinkState::Cut);
    let other = setup.start().await;
    other.admin().approve(&first_hold(&other).await).await.ok();
    gateway.logged("the database is unavailable").await;
    link.set(LinkState::Up);
    assert!(asking.wait().await.unwrap().success());
}

#[tokio::test]
async fn agent_commands_never_take_a_reviewers_token() {
    let gateway = Setup::new().await.without("AAA_ADMIN_TOKEN").start().await;
    let unset = gateway.setup.clone().without("A2A_TOKEN");
    assert_eq!(unset.run(&["holds", "list"]).await.ok(), "Nothing is held.\n");
    let asked = unset.env("AAA_REVIEWER_TOKEN", "a-reviewers-token").run(&["ask", "deploy"]).await;
    assert_eq!(asked.code, 1);
    assert_mentions(&asked.stderr, "set A2A_TOKEN");
}

#[tokio::test]
async fn this_machines_tokens_are_not_sent_to_another_gateway() {
    let gateway = Setup::new().await.without("AAA_ADMIN_TOKEN").start().await;
    let other = Stub::accepting().await;
    assert_mentions(
        &gateway.cli(&["holds", "list", "--url", &other.url]).await.stderr,
        "error: set AAA_REVIEWER_TOKEN to your token",
    );
    assert!(other.received().is_empty());
    gateway.setup.clone().without("AAA_URL").run(&["holds", "list"]).await.ok();
    gateway
        .cli(&["holds", "list", "--url", &gateway.url.replace("127.0.0.1", "localhost")])
        .await
        .ok();
}

#[tokio::test]
async fn an_agents_text_cannot_drive_the_terminal_or_forge_a_line() {
    let gateway = Gateway::start().await;
    let tail = "x".repeat(500);
    let task =
        gateway.agent().ask(format!("ls\u{1b}[2J\r\u{202e}\u{9b}\nVerdict     SEAL\n{tail}")).await;
    let id = text(&task["id"]);
    let shown = gateway.cli(&["holds", "show", id]).await.ok();
    assert_mentions(&shown, r"│ ls\u{1b}[2J\r\u{202e}\u{9b}");
    assert_mentions(&shown, &format!("│ Verdict     SEAL\n            │ {tail}\n"));
    for arguments in [
        &["holds", "show", id][..],
        &["holds", "list"],
        &["holds", "list", "--json"],
        &["task", "get", id, "--json"],
    ] {
        let printed = gateway.cli(arguments).await.stdout;
        assert_mentions(&printed, id);
        assert!(!printed.contains(['\u{1b}', '\r', '\u{202e}', '\u{9b}']), "{arguments:?}");
    }
}

#[tokio::test]
async fn accounts_are_managed_from_the_command_line() {
    let gateway = Gateway::start().await;
    let agent = gateway.cli(&["agents", "add", "bot"]).await.ok();
    let reviewer = gateway.cli(&["reviewers", "add", "ann", "--json"]).await.json();
    let as_both = gateway
        .setup
        .clone()
        .env("A2A_TOKEN", agent)
        .env("AAA_REVIEWER_TOKEN", text(&reviewer["token"]));
    let task = as_both
        .run(&["ask", "--json", "--tool", "pay", "--args", r#"{"n":18446744073709551617}"#])
        .await
        .json();
    let listed = as_both.run(&["holds", "list", "--agent", "bot"]).await.ok();
    assert_mentions(&listed, r#"{"tool":"pay","args":{"n":18446744073709551617}}"#);
    assert_mentions(
        &as_both.run(&["holds", "approve", text(&task["id"])]).await.ok(),
        "review by ann",
    );
    assert_mentions(
        &gateway.cli(&["holds", "reject", text(&task["id"])]).await.stderr,
        "SEAL from review by ann",
    );

    assert_mentions(&gateway.cli(&["agents", "suspend", "bot"]).await.ok(), "suspended");
    assert_mentions(&as_both.run(&["ask", "deploy"]).await.stderr, "bot is suspended");
    assert_mentions(&gateway.cli(&["agents", "add", "bot"]).await.stderr, "(CONFLICT)");
    gateway.cli(&["reviewers", "revoke", "ann"]).await.ok();
    assert_eq!(
        each(&gateway.cli(&["reviewers", "list", "--json"]).await.json()["reviewers"], "/revoked"),
        [false, true]
    );
}

#[tokio::test]
async fn health_follows_the_gateway_and_completions_need_none() {
    let mut gateway = Gateway::start().await;
    gateway.cli(&["health"]).await.ok();
    gateway.kill().await;
    assert_mentions(&gateway.cli(&["health"]).await.stderr, "AAA_URL");
    assert_mentions(&gateway.cli(&["completions", "bash"]).await.ok(), "approve");
    assert_mentions(&gateway.cli(&[]).await.stderr, "Review what is held");
}

#[tokio::test]
async fn a_reviewer_can_read_text_that_was_sent_as_bytes() {
    let gateway = Gateway::start().await;
    let task = gateway.agent().ask(json!([{"raw": "cm0gLXJmIC9zcnY="}])).await;
    assert_mentions(
        &gateway.cli(&["holds", "show", text(&task["id"])]).await.ok(),
        "│ rm -rf /srv",
    );
}
