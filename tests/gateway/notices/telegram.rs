use futures_util::future::join_all;

use super::bot_api::{BotApi, CHAT, TOKEN};
use super::*;

const ANN: i64 = 7_000_000_001;

async fn with_bot() -> (Gateway, BotApi) {
    start_with_bot(Setup::new().await).await
}

async fn start_with_bot(setup: Setup) -> (Gateway, BotApi) {
    let bot = BotApi::start().await;
    let setup = setup.env("AAA_TELEGRAM_API_URL", &bot.stub.url).env("AAA_TELEGRAM_TOKEN", TOKEN);
    let gateway = setup.env("AAA_TELEGRAM_CHAT_ID", CHAT).env("RUST_LOG", "debug").start().await;
    gateway.new_reviewer("ann").await;
    gateway.cli(&["reviewers", "link", "ann", "--telegram", &ANN.to_string()]).await.ok();
    (gateway, bot)
}

fn buttons(message: &Value) -> &Value {
    &message["reply_markup"]["inline_keyboard"][0]
}

/// The parts of a message inside `pre` entities, and all the rest.
fn quoted_and_own(message: &Value) -> (Vec<String>, String) {
    let mut units: Vec<u16> = text(&message["text"]).encode_utf16().collect();
    let mut quoted = Vec::new();
    for entity in list(&message["entities"]).iter().rev() {
        let [offset, length] =
            ["offset", "length"].map(|field| entity[field].as_u64().unwrap() as usize);
        assert_eq!(entity["type"], "pre");
        quoted.insert(
            0,
            String::from_utf16(&units.drain(offset..offset + length).collect::<Vec<_>>()).unwrap(),
        );
    }
    (quoted, String::from_utf16(&units).unwrap())
}

#[tokio::test]
async fn a_linked_reviewer_approves_with_a_button_and_the_message_is_edited() {
    let (gateway, bot) = with_bot().await;
    let task =
        gateway.agent().ask("😀 <b>ship</b> *it* @everyone /start\n\u{202e}evil.example").await;
    let message = bot.calls("sendMessage", 1).await.remove(0);
    let (quoted, own) = quoted_and_own(&message);
    assert_eq!(quoted[1], "😀 <b>ship</b> *it* @everyone /start\n\\u{202e}evil.example");
    assert_eq!(
        own,
        format!(
            "An action is waiting for review\n\nText:\n\n{}/console/tasks/{}",
            gateway.url,
            text(&task["id"])
        )
    );
    assert!(
        message["parse_mode"].is_null() && message["link_preview_options"]["is_disabled"] == true
    );
    assert_eq!(each(buttons(&message), "/text"), ["Approve", "Reject"]);

    let [approve, reject] = [0, 1].map(|index| &buttons(&message)[index]["callback_data"]);
    assert_mentions(&bot.press(42, CHAT, approve).await, "aaa reviewers link NAME --telegram 42");
    assert_mentions(&bot.press(ANN, 5, approve).await, "not one of the gateway's buttons");
    assert_eq!(gateway.agent().reread(&task).await, task);
    assert_mentions(&bot.press(ANN, CHAT, approve).await, "SEAL from review by ann");
    assert_mentions(&bot.press(ANN, CHAT, reject).await, "already ended: SEAL");

    let edit = bot.calls("editMessageText", 1).await.remove(0);
    assert_eq!(
        (&edit["chat_id"], &edit["message_id"], &edit["reply_markup"]),
        (&json!(CHAT), &json!(1000), &json!(null))
    );
    assert_mentions(text(&edit["text"]), "Outcome: SEAL from review by ann");
    outbox_is_settled(gateway.database()).await;
    assert!(!gateway.log().contains("secret-bot-token"));
}

#[tokio::test]
async fn what_cannot_be_shown_whole_gets_a_link_and_cannot_be_approved_from_the_chat() {
    let (gateway, bot) = with_bot().await;
    for (index, parts) in [
        json!("😀".repeat(1251)),
        json!([{"url": "https://files.example/plan"}]),
        json!(format!("ls{}; rm", "\n".repeat(50))),
    ]
    .into_iter()
    .enumerate()
    {
        let task = gateway.agent().ask(parts).await;
        let message = bot.calls("sendMessage", index + 1).await.remove(index);
        assert_eq!(each(buttons(&message), "/text"), ["Reject"]);
        assert_mentions(&quoted_and_own(&message).1, "/console/tasks/");
        assert_mentions(
            &bot.press(ANN, CHAT, &json!(format!("Approve {}", text(&task["id"])))).await,
            "in the console",
        );
        assert_eq!(gateway.agent().reread(&task).await, task);
    }
}

#[tokio::test]
async fn one_replica_polls_and_old_buttons_work_after_it_has_gone() {
    let (mut first, bot) = with_bot().await;
    bot.calls("getUpdates", 1).await;
    let holder = async || {
        first
            .setup
            .database()
            .texts("SELECT holder::text FROM turns WHERE name = 'telegram poller'")
            .await
    };
    let (polling, second) = (holder().await, first.setup.start().await);
    let task = second.agent().ask("deploy").await;
    let message = bot.calls("sendMessage", 1).await.remove(0);
    assert_eq!(holder().await, polling);

    first.terminate();
    first.exited_cleanly().await;
    assert_mentions(
        &bot.press(ANN, CHAT, &buttons(&message)[1]["callback_data"]).await,
        "VOID from review by ann",
    );
    assert_eq!(second.agent().reread(&task).await["metadata"]["verdict"], "VOID");
    assert_eq!(bot.calls("sendMessage", 0).await.len(), 1);
}

#[tokio::test]
async fn a_suspended_or_unlinked_reviewer_cannot_press() {
    let (gateway, bot) = with_bot().await;
    let approve = json!(format!("Approve {}", text(&gateway.agent().ask("deploy").await["id"])));
    gateway
        .admin()
        .post("/operator/reviewers/admin/link", json!({"telegramUser": ANN}))
        .await
        .refused(409, "another reviewer");
    gateway.cli(&["reviewers", "suspend", "ann"]).await.ok();
    assert_mentions(&bot.press(ANN, CHAT, &approve).await, "suspended");
    gateway.cli(&["reviewers", "unlink", "ann"]).await.ok();
    assert_mentions(&bot.press(ANN, CHAT, &approve).await, "not linked");
}

#[tokio::test]
async fn a_burst_is_one_digest_that_leaves_out_what_is_decided() {
    let (gateway, bot) = with_bot().await;
    let (agent, database) = (gateway.agent(), gateway.database());
    close_chat(database, "telegram").await;
    let tasks = join_all((0..63).map(|_| agent.ask("@everyone ".repeat(400)))).await;
    agent.cancel(&tasks[0]).await.ok();
    open_chat(database, "telegram").await;
    outbox_is_settled(database).await;
    let [digest] = &bot.calls("sendMessage", 1).await[..] else { panic!("expected one message") };
    let (quoted, own) = quoted_and_own(digest);
    assert_eq!(own, format!("62 actions are waiting for review\n\n{}/console", gateway.url));
    assert!(quoted[0].ends_with("… and 54 more") && buttons(digest).is_null());
}

#[tokio::test]
async fn a_demand_to_slow_down_is_obeyed_and_loses_nothing() {
    let (gateway, bot) = with_bot().await;
    bot.flood();
    gateway.agent().ask("deploy").await;
    let paused =
        "turns WHERE name = 'telegram' AND holder IS NULL AND until > now() + interval '8 minutes'";
    until("the pause", async || gateway.database().count(paused).await == 1).await;
    open_chat(gateway.database(), "telegram").await;
    let sent = bot.calls("sendMessage", 2).await;
    assert_eq!(sent[0], sent[1]);
}

#[tokio::test]
async fn the_bots_token_is_not_logged_when_telegram_cannot_be_reached() {
    // Bound but not listening: the port stays ours, and refuses.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let setup = Setup::new()
        .await
        .env("AAA_TELEGRAM_API_URL", format!("http://{}", socket.local_addr().unwrap()));
    let gateway = setup
        .env("AAA_TELEGRAM_TOKEN", TOKEN)
        .env("AAA_TELEGRAM_CHAT_ID", CHAT)
        .env("RUST_LOG", "debug")
        .start()
        .await;
    gateway.agent().ask("deploy").await;
    gateway.logged("cannot hear Telegram").await;
    gateway.logged("will be retried").await;
    assert!(!gateway.log().contains("secret-bot-token"));
}

#[tokio::test]
async fn an_action_with_a_secret_is_redacted_and_cannot_be_approved_from_the_chat() {
    let (gateway, bot) = with_bot().await;
    let command = "psql postgres://app:dummy-password@db.test/app";
    let task = gateway.agent().ask(tool_call("exec", json!({"command": command}))).await;
    let message = bot.calls("sendMessage", 1).await.remove(0);
    assert_mentions(text(&message["text"]), "psql postgres://app:[redacted]@db.test/app");
    assert_mentions(text(&message["text"]), "Secrets are redacted");
    assert_eq!(each(buttons(&message), "/text"), ["Reject"]);

    // The callback data of a message that was sent with an Approve button.
    let approve = json!(format!("Approve {}", text(&task["id"])));
    assert_mentions(&bot.press(ANN, CHAT, &approve).await, "in the console");
    assert_eq!(gateway.agent().reread(&task).await, task);
    assert_eq!(
        gateway.admin().inspect(&task).await["parts"][0]["data"]["args"]["command"],
        command
    );

    gateway.admin().approve(&task).await.ok();
    bot.calls("editMessageText", 1).await;
    assert!(bot.stub.received().iter().all(|call| !call.text.contains("dummy-password")));
}

#[tokio::test]
async fn blank_characters_are_escaped_in_a_message() {
    let (gateway, bot) = with_bot().await;
    gateway.agent().ask("ls\u{a0}#\u{2800}; rm").await;
    let message = bot.calls("sendMessage", 1).await.remove(0);
    assert_eq!(quoted_and_own(&message).0[1], r"ls\u{a0}#\u{2800}; rm");
}

#[tokio::test]
async fn approve_is_offered_only_if_the_message_names_every_rule() {
    let build_rule = |index| {
        format!("[[rule]]\nname = '{index:060}'\nwhen = 'tool == \"wipe\"'\nthen = 'hold'\n")
    };
    let rules = TWO_HOLD_RULES.to_owned() + &(0..80).map(build_rule).collect::<String>();
    let (gateway, bot) = start_with_bot(Setup::new().await.rules(&rules)).await;
    gateway.agent().ask(tool_call("exec", json!({}))).await;
    let message = bot.calls("sendMessage", 1).await.remove(0);
    let expected = "Rule \"commands\": Any command.\nRule \"production\": It touches production.";
    assert_mentions(&quoted_and_own(&message).0[0], expected);
    assert_eq!(each(buttons(&message), "/text"), ["Approve", "Reject"]);

    let task = gateway.agent().ask(tool_call("wipe", json!({}))).await;
    let message = bot.calls("sendMessage", 2).await.remove(1);
    assert_mentions(text(&message["text"]), "more rules");
    assert_eq!(each(buttons(&message), "/text"), ["Reject"]);
    let approve = json!(format!("Approve {}", text(&task["id"])));
    assert_mentions(&bot.press(ANN, CHAT, &approve).await, "in the console");
}
