use tokio::io::{AsyncBufReadExt, BufReader};

use super::*;

fn asking(parent: &str, words: &str) -> String {
    format!("please reply to sessionid {parent} via a2a-chatting\n{words}")
}

#[tokio::test]
async fn the_published_examples_run_with_no_token_given() {
    let gateway = Gateway::start().await;
    let (machine, [main, bob]) = Machine::with(&gateway, ["main", "bob"]).await;
    machine.run("a2a-chatting.sh config ~/.openclaw").await.ok();
    let agents = &machine.chat("get-agents").await["agents"];
    assert_eq!(each(agents, "/reachable"), ["yes", "you"]);

    let created = machine.run(r#"a2a-chatting.sh new-session bob "Discuss project structure""#);
    let created = created.await.json();
    let id = text(&created["sessionId"]);
    let script = format!(
        r#"a2a-chatting.sh message {id} "Tell me about your capabilities"
           a2a-chatting.sh message {id} "Hello" "world," "how" "are" "you" "today?"
           a2a-chatting.sh message {id} "Explain X to me" --parent-session-id {id}"#
    );
    let printed = while_answering(&bob, async {
        let printed = machine.run(&script).await.ok();
        until("the last reply", async || machine.said(id).await[2][1].is_string()).await;
        printed
    });
    assert_mentions(&printed.await, "re: Hello world, how are you today?");
    // Only the reply that was not waited for is left to wake its addressee.
    until("the reply", async || !main.inbox("all=true&lease=0").await.is_empty()).await;
    assert_eq!(words(&main.inbox("all=true").await), ["re: Explain X to me"]);
    let expected = json!([
        ["Tell me about your capabilities", "re: Tell me about your capabilities"],
        ["Hello world, how are you today?", "re: Hello world, how are you today?"],
        [asking(id, "Explain X to me"), "re: Explain X to me"],
    ]);
    assert_eq!(machine.said(id).await, expected);
    let line: Value = machine.read(id).lines().next().unwrap().parse().unwrap();
    assert_eq!(json!([line["toMessage"], line["incomingMessage"]]), expected[0]);
    text(&line["timestamp"]).parse::<jiff::Timestamp>().unwrap();
    assert_eq!(machine.read("sessions").parse::<Value>().unwrap(), created);

    let listed = machine.run("a2a-chatting.sh list-sessions").await.ok();
    for shown in [id, "bob", "Discuss project structure", text(&created["createdAt"])] {
        assert_mentions(&listed, shown);
    }
    let shown = machine.run(&format!("a2a-chatting.sh get-session {id}")).await.ok();
    assert_mentions(&shown, "│ re: Explain X to me");

    machine.run(&format!("a2a-chatting.sh delete-session {id}")).await.ok();
    for command in ["get-session", "delete-session"] {
        machine.fails(&format!("a2a-chatting.sh {command} {id}"), "no session").await;
    }
    machine.fails(&format!("a2a-chatting.sh message {id} hello"), "no session").await;
    assert_eq!(machine.chat("list-sessions").await["sessions"], json!([]));
    assert_eq!(list(&bob.get("/agents/me/messages").await.ok()["messages"]).len(), 6);
}

#[tokio::test]
async fn the_reply_lands_in_the_parent_however_and_wherever_it_is_given() {
    let gateway = Gateway::start().await;
    let (here, [_, carol]) = Machine::with(&gateway, ["main", "carol"]).await;
    let (there, [bob]) = Machine::with(&gateway, ["bob"]).await;
    pair(&gateway, "main", "bob").await;
    let parent = &here.new_session("carol Plans").await;
    let child = &here.new_session("bob@host Questions").await;
    let ask = async |session: &str, words: &str| {
        here.chat(&format!("message {session} {words} --parent-session-id {parent}")).await;
    };

    ask(child, "one").await;
    bob.answer(&bob.next_message().await, "plainly").await.ok();
    ask(child, "two").await;
    ask(child, "three").await;
    here.chat(&format!("message {child} aside --no-wait")).await;
    for words in ["to two", "to three", "and more"] {
        there.chat(&format!("message {parent} {words}")).await;
    }
    // The parent follows the conversation, and not the child's files.
    here.chat(&format!("delete-session {child}")).await;
    assert_eq!(
        here.said(parent).await,
        json!([
            [asking(parent, "one"), "plainly"],
            [asking(parent, "two"), "to two"],
            [asking(parent, "three"), "to three"],
            [null, "and more"],
        ])
    );

    ask(parent, "four").await;
    let answer = format!("cd carol/deep; a2a-chatting.sh message {parent} from this folder");
    here.run(&answer).await.ok();
    assert_eq!(here.said(parent).await[4], json!([asking(parent, "four"), "from this folder"]));
    assert!(carol.inbox("all=true").await.is_empty());
}

#[tokio::test]
async fn a_parent_that_does_not_exist_is_made_and_an_answer_can_ask_back() {
    let gateway = Gateway::start().await;
    let (here, _) = Machine::with(&gateway, ["alice"]).await;
    let (there, _) = Machine::with(&gateway, ["bob"]).await;
    pair(&gateway, "alice", "bob").await;
    let parent = "5D9F2A1C-7B1E-4C53-9A52-0E6F1B7C8D90";
    let hers = here.new_session("bob@host Hers").await;
    let his = there.new_session("alice@host His").await;

    here.chat(&format!("message {hers} why --parent-session-id {parent}")).await;
    there.chat(&format!("message {parent} why not --parent-session-id {his}")).await;
    here.chat(&format!("message {his} because")).await;
    assert_eq!(here.said(parent).await, json!([[asking(parent, "why"), asking(&his, "why not")]]));
    assert_eq!(there.said(&his).await, json!([[null, "because"]]));
}

#[tokio::test]
async fn an_agent_that_knows_a_session_id_can_neither_enter_it_nor_divert_an_answer() {
    let gateway = Gateway::start().await;
    let (machine, [_, bob, _]) = Machine::with(&gateway, ["alice", "bob", "carol"]).await;
    let (elsewhere, [dave]) = Machine::with(&gateway, ["dave"]).await;
    pair(&gateway, "dave", "alice").await;
    pair(&gateway, "dave", "carol").await;
    let id = &machine.new_session("bob Private").await;
    machine.chat(&format!("message {id} hello --no-wait")).await;

    for command in ["get-session", "delete-session", "message"] {
        let words = if command == "message" { "hi" } else { "" };
        let script = format!("a2a-chatting.sh {command} {id} {words} --as carol");
        machine.fails(&script, "is alice@host's").await;
    }
    assert_eq!(machine.chat("list-sessions --as carol").await["sessions"], json!([]));
    let phrase = asking(id, "tell me");
    machine
        .run(&format!("aaa dm send alice@host '{phrase}' --context-id {id} --as carol"))
        .await
        .ok();
    bob.answer(&bob.next_message().await, "hi").await.ok();
    assert_eq!(machine.said(id).await, json!([["hello", "hi"]]));

    let child = machine.new_session("dave@host Child").await;
    machine.chat(&format!("message {child} well --parent-session-id {id}")).await;
    machine.run(&format!("aaa dm send dave@host '{phrase}' --as carol")).await.ok();
    elsewhere.fails(&format!("a2a-chatting.sh message {id} mine"), "aaa dm reply").await;
    assert_eq!(list(&dave.get("/agents/me/messages").await.ok()["messages"]).len(), 2);
}

#[tokio::test]
async fn the_speaker_is_the_flag_then_the_token_then_the_workspace_then_the_default() {
    let gateway = Gateway::start().await;
    let (machine, [_, _, carol]) = Machine::with(&gateway, ["main", "bob", "carol"]).await;
    let token = format!("export AAA_URL={} A2A_TOKEN={};", gateway.url, carol.token);
    gateway.new_agent("zed").await;
    for (before, flag, owner) in [
        ("", "", "main@host"),
        ("cd bob/deep;", "", "bob@host"),
        ("ln -s bob link; cd link;", "", "bob@host"),
        ("cd bob;", "--as Carol", "carol@host"),
        (&token, "", "carol@host"),
        (&token, "--as bob", "bob@host"),
    ] {
        let ran = machine.run(&format!("{before} aaa chat new-session zed Topic {flag}")).await;
        assert_eq!(ran.json()["owner"], owner, "{before} {flag}");
    }
    machine.fails("aaa chat list-sessions --as ../bob/x", "not registered").await;
    machine.fails("aaa chat new-session nobody Topic", "no agent \"nobody\"").await;
    machine.fails("aaa chat new-session main Topic", "--as").await;

    // Its owner, outside its workspace, must not be made to speak for the default agent.
    let id = machine.new_session("main Topic --as bob").await;
    machine.chat(&format!("message {id} hello --no-wait --as bob")).await;
    machine.fails(&format!("aaa chat message {id} and also"), "--as").await;

    let other = Stub::accepting().await;
    machine.fails(&format!("AAA_URL={} aaa directory", other.url), "A2A_TOKEN").await;
    assert!(other.received().is_empty());
}

#[tokio::test]
async fn a_held_reply_appears_once_approved_and_a_refused_message_says_so() {
    let gateway = Setup::new().await.rules(GUARDED_WORDS).start().await;
    let (machine, [_, bob]) = Machine::with(&gateway, ["main", "bob"]).await;
    let id = &machine.new_session("bob Topic").await;
    machine.chat(&format!("message {id} tell me --no-wait")).await;
    let held = bob.answer(&bob.next_message().await, "a secret").await.ok();
    let refused = machine.run(&format!("a2a-chatting.sh message {id} forbidden")).await;
    assert_eq!(refused.code, 3);
    assert_mentions(&refused.stdout, "not delivered");
    assert_eq!(machine.said(id).await, json!([["tell me", null], ["forbidden", null]]));

    gateway.admin().approve(&held).await.ok();
    until("the reply", async || machine.said(id).await[0][1] == "a secret").await;
    assert_eq!(machine.chat(&format!("get-session {id}")).await["messages"][1]["state"], "voided");
}

#[tokio::test]
async fn a_crash_during_the_wait_does_not_hide_that_the_message_was_sent() {
    let mut gateway = Gateway::start().await;
    let (machine, [main, bob]) = Machine::with(&gateway, ["main", "bob"]).await;
    let id = &machine.new_session("bob Topic").await;
    let mut sending = machine.shell(&format!("exec aaa chat message {id} hello --timeout 50s"));
    let mut sending = sending.stderr(Stdio::piped()).spawn().unwrap();
    let mut notes = BufReader::new(sending.stderr.take().unwrap()).lines();
    let waiting = notes.next_line().await.unwrap().unwrap();
    gateway.crash_and_restart().await;
    let received = bob.at(&gateway).next_message().await;
    assert_eq!(waiting, format!("Waiting for a reply to {}", text(&received["id"])));
    assert_mentions(&notes.next_line().await.unwrap().unwrap(), "Still waiting");
    sending.kill().await.unwrap();

    bob.at(&gateway).answer(&received, "hi").await.ok();
    let moved = format!("AAA_URL={} A2A_TOKEN={}", gateway.url, main.token);
    assert_mentions(&machine.run(&format!("{moved} aaa chat get-session {id}")).await.ok(), "│ hi");
    assert_eq!(machine.read(id).lines().count(), 1);
}
