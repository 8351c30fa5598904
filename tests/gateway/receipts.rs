use futures_util::future::join_all;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};

use crate::support::*;

fn payment(amount: u64) -> Value {
    tool_call("pay", json!({"amount": amount}))
}

async fn try_receipt(agent: &Caller, task: &Value) -> Reply {
    agent.get(&format!("/receipts/{}", text(&task["id"]))).await
}

async fn receipt(agent: &Caller, task: &Value) -> String {
    text(&try_receipt(agent, task).await.ok()["receipt"]).to_owned()
}

async fn redeem(executor: &Caller, receipt: &str, parts: &Value, key: &str) -> Reply {
    Reply::to(
        executor
            .posting("/receipts/redeem", json!({"receipt": receipt, "parts": parts}))
            .header("Idempotency-Key", key),
    )
    .await
}

async fn join(agent: &Caller, parts: &Value) -> Value {
    let request = json!({"message": message(parts.clone()), "metadata": {"join": true}});
    agent.post("/a2a/rest/message:send", request).await.ok()["task"].take()
}

#[track_caller]
fn assert_conflict(reply: Reply, reason: &str) {
    assert_eq!(
        (reply.status.as_u16(), text(&reply.body["error"]["details"][0]["reason"])),
        (409, reason)
    );
}

#[tokio::test]
async fn a_receipt_says_who_approved_what_and_only_a_seal_has_one() {
    let gateway = Setup::new().await.rules("rule = []").start().await;
    let agent = gateway.agent();
    let [sealed, held, voided, canceled] =
        [agent.ask("a").await, agent.ask("b").await, agent.ask("c").await, agent.ask("d").await];
    let approved = gateway.new_reviewer("ann").await.approve(&sealed).await.ok();
    gateway.admin().reject(&voided).await.ok();
    agent.cancel(&canceled).await.ok();
    for task in [held, voided, canceled] {
        try_receipt(&agent, &task).await.refused(409, "only a sealed task");
    }
    try_receipt(&gateway.new_agent("other").await, &sealed).await.refused(404, "no such task");

    let jwk = gateway.caller("").get("/.well-known/jwks.json").await.ok()["keys"][0].take();
    let key = DecodingKey::from_jwk(&serde_json::from_value(jwk).unwrap()).unwrap();
    let claims: Value = jsonwebtoken::decode(
        receipt(&agent, &sealed).await,
        &key,
        &Validation::new(Algorithm::EdDSA),
    )
    .unwrap()
    .claims;
    let decided =
        text(&approved["approvals"][0]["at"]).parse::<jiff::Timestamp>().unwrap().as_second();
    let expected = json!({
        "iss": gateway.url, "sub": "default", "jti": sealed["id"], "actionDigest": sealed["metadata"]["actionDigest"],
        "basis": {"kind": "reviewers", "reviewers": ["ann"]}, "approvers": ["ann"],
        "rulesDigest": sealed["metadata"]["rulesDigest"], "iat": decided, "exp": decided + 86_400,
    });
    assert_eq!(claims, expected);
}

#[tokio::test]
async fn a_receipt_is_no_credential_even_where_the_gateway_trusts_its_own_keys() {
    let setup = Setup::new().await.rules(SEAL_ALL);
    let issuer = setup.start().await;
    let setup = setup.env("AAA_JWT_ISSUER", &issuer.url).env("AAA_JWT_AUDIENCE", &issuer.url);
    let trusting = setup
        .env("AAA_JWT_JWKS_URL", format!("{}/.well-known/jwks.json", issuer.url))
        .start()
        .await;
    let receipt = receipt(&issuer.agent(), &issuer.agent().ask("go").await).await;
    issuer.caller(&receipt).try_ask("more").await.refused(401, "not valid");
    trusting.caller(&receipt).try_ask("more").await.refused(401, "no aud");
}

#[tokio::test]
async fn an_approval_cannot_be_stretched_to_other_arguments_or_another_tool() {
    let gateway = Setup::new().await.rules(SEAL_ALL).start().await;
    let (agent, executor, approved) =
        (gateway.agent(), gateway.new_agent("executor").await, payment(9007199254740992));
    let receipt = receipt(&agent, &agent.ask(approved.clone()).await).await;
    let with_more = json!([approved[0], {"text": "twice"}]);
    for other in [
        payment(9007199254740993),
        tool_call("refund", approved[0]["data"]["args"].clone()),
        with_more,
    ] {
        assert_conflict(redeem(&executor, &receipt, &other, "").await, "OTHER_ACTION");
    }
    let with_rider = json!([{"data": approved[0]["data"], "command": "rm"}]);
    redeem(&executor, &receipt, &with_rider, "").await.refused(400, "not a field of a part");
    let in_file = json!([{"data": approved[0]["data"], "file": {"path": "/etc/passwd"}}]);
    redeem(&executor, &receipt, &in_file, "").await.refused(400, "not a field of a part");
    let as_kind = json!([{"data": approved[0]["data"], "kind": "rm"}]);
    redeem(&executor, &receipt, &as_kind, "").await.refused(400, "not a kind of a part");
    let checkpoint =
        gateway.admin().get("/operator/audit/checkpoint").await.ok()["checkpoint"].take();
    for forged in ["junk", &receipt.replacen(".ey", ".eY", 1), text(&checkpoint)] {
        redeem(&executor, forged, &approved, "").await.refused(400, "receipt is not valid");
    }
    redeem(&gateway.caller(""), &receipt, &approved, "").await.refused(401, "token");
    assert_eq!(redeem(&executor, &receipt, &approved, "").await.ok()["redeemedBy"], "executor");
}

#[tokio::test]
async fn of_a_hundred_racing_redemptions_over_two_replicas_one_succeeds() {
    let first = Setup::new().await.rules(SEAL_ALL).start().await;
    let second = first.setup.start().await;
    let (agents, parts) = ([first.agent(), second.agent()], payment(5));
    let task = agents[0].ask(parts.clone()).await;
    let receipt = receipt(&agents[1], &task).await;
    let keys: Vec<String> = (0..100).map(|index| format!("key-{index}")).collect();
    let replies = join_all(
        keys.iter()
            .enumerate()
            .map(|(index, key)| redeem(&agents[index % 2], &receipt, &parts, key)),
    )
    .await;
    let (mut won, lost): (Vec<_>, Vec<_>) =
        replies.into_iter().zip(&keys).partition(|(reply, _)| reply.status == 200);
    assert_eq!(won.len(), 1);
    lost.into_iter().for_each(|(reply, _)| assert_conflict(reply, "RECEIPT_SPENT"));
    assert_eq!(first.database().history(&task).await, ["ruled SEAL", "redeemed SEAL"]);

    // The winner's retry gets the first answer, even in a halt. Its key is of no use to another.
    let (answer, key) = won.remove(0);
    first.admin().post("/operator/halt", "").await.ok();
    assert_eq!(redeem(&agents[1], &receipt, &parts, key).await.ok(), answer.body);
    assert_conflict(
        redeem(&first.new_agent("other").await, &receipt, &parts, key).await,
        "RECEIPT_SPENT",
    );
    assert_conflict(redeem(&agents[1], &receipt, &payment(6), key).await, "OTHER_ACTION");
}

#[tokio::test]
async fn a_halt_or_a_suspension_refuses_a_redemption_without_spending_it() {
    let gateway = Setup::new().await.rules(SEAL_ALL).start().await;
    let (agent, executor, parts) =
        (gateway.agent(), gateway.new_agent("executor").await, payment(5));
    let receipt = receipt(&agent, &agent.ask(parts.clone()).await).await;
    for (stop, go, status, cause) in [
        ("halt", "resume", 409, "halted"),
        ("agents/default/suspend", "agents/default/resume", 403, "default is suspended"),
    ] {
        gateway.admin().post(&format!("/operator/{stop}"), "").await.ok();
        redeem(&executor, &receipt, &parts, "").await.refused(status, cause);
        gateway.admin().post(&format!("/operator/{go}"), "").await.ok();
    }
    redeem(&executor, &receipt, &parts, "").await.ok();
    assert_conflict(redeem(&executor, &receipt, &parts, "").await, "RECEIPT_SPENT");
}

#[tokio::test]
async fn a_receipt_is_withdrawn_with_its_standing_approval_or_its_reviewer() {
    let gateway = Gateway::start().await;
    let (agent, admin, parts) = (gateway.agent(), gateway.admin(), payment(5));
    let (reviewed, grant) =
        (agent.ask(parts.clone()).await, json!({"standing": {"scope": "tool", "uses": 5}}));
    gateway.new_reviewer("ann").await.decide(&reviewed, "approve", grant).await.ok();
    let stocked = agent.ask(parts.clone()).await;
    let spend = async |task| redeem(&agent, &receipt(&agent, task).await, &parts, "").await;

    admin.post("/operator/reviewers/ann/suspend", "").await.ok();
    for task in [&reviewed, &stocked] {
        spend(task).await.refused(409, "suspended or revoked");
    }
    admin.post("/operator/reviewers/ann/resume", "").await.ok();
    gateway.cli(&["standing", "revoke", text(&stocked["metadata"]["basis"]["id"])]).await.ok();
    assert_conflict(spend(&stocked).await, "RECEIPT_WITHDRAWN");
    spend(&reviewed).await.ok();
}

#[tokio::test]
async fn a_receipt_outlives_a_change_of_the_rules_only_if_they_ask_for_no_more() {
    let rules = |then: &str| format!("[[rule]]\nname = 'r'\nwhen = 'true'\nthen = {then}");
    let old_rules = SEAL_ALL.replace("'true'", "'args.amount == 1'");
    let setup = Setup::new().await;
    for (then, stands) in [
        ("'seal'", [true, true]),
        ("'judge'", [false, true]),
        ("'hold'", [false, true]),
        ("'hold'\napprovals = 2", [false, false]),
        ("'void'", [false, false]),
    ] {
        let old = setup.clone().rules(&old_rules).start().await;
        let [by_rule, by_reviewer] =
            [old.agent().ask(payment(1)).await, old.agent().ask(payment(2)).await];
        old.admin().approve(&by_reviewer).await.ok();
        drop(old);
        let new = setup.clone().rules(&rules(then)).start().await;
        let mut withdrawn = Vec::new();
        for (amount, task, stands) in [(1, by_rule, stands[0]), (2, by_reviewer, stands[1])] {
            let (agent, parts) = (new.agent(), payment(amount));
            let joined = join(&agent, &parts).await;
            assert_eq!(joined["id"] == task["id"], stands, "{then}, {amount}");
            agent.cancel(&joined).await;
            let reply = redeem(&agent, &receipt(&agent, &task).await, &parts, "").await;
            if stands {
                reply.ok();
            } else {
                assert_conflict(reply, "RECEIPT_WITHDRAWN");
                withdrawn.push((receipt(&agent, &task).await, parts));
            }
        }
        drop(new);
        let reverted = setup.clone().rules(&old_rules).start().await;
        for (receipt, parts) in withdrawn {
            redeem(&reverted.agent(), &receipt, &parts, "").await.ok();
        }
    }
}

#[tokio::test]
async fn an_expired_seal_is_neither_redeemed_nor_joined() {
    let gateway = Setup::new().await.rules(SEAL_ALL).env("AAA_RECEIPT_EXPIRY", "1ms").start().await;
    let (agent, parts) = (gateway.agent(), payment(5));
    let task = agent.ask(parts.clone()).await;
    let receipt = receipt(&agent, &task).await;
    assert_mentions(&gateway.cli(&["receipt", "verify", &receipt]).await.stderr, "has expired");
    assert_conflict(redeem(&agent, &receipt, &parts, "").await, "RECEIPT_EXPIRED");
    assert_ne!(join(&agent, &parts).await["id"], task["id"]);

    let lenient = gateway.setup.clone().without("AAA_RECEIPT_EXPIRY").start().await;
    assert_conflict(
        redeem(&lenient.agent(), &self::receipt(&lenient.agent(), &task).await, &parts, "").await,
        "RECEIPT_EXPIRED",
    );
    assert_ne!(join(&lenient.agent(), &parts).await["id"], task["id"]);
}

#[tokio::test]
async fn a_send_that_joins_raises_no_second_hold_and_takes_a_seal_until_it_is_spent() {
    let first = Gateway::start().await;
    let second = first.setup.start().await;
    let (agents, parts) = ([first.agent(), second.agent()], payment(5));
    let tasks = join_all((0..20).map(|index| join(&agents[index % 2], &parts))).await;
    let (agent, task) = (&agents[0], &tasks[0]);
    assert_eq!(
        (first.database().count("tasks").await, each(&tasks.clone().into(), "/id")),
        (1, vec![task["id"].clone(); 20])
    );
    assert_ne!(join(&first.new_agent("other").await, &parts).await["id"], task["id"]);

    first.admin().approve(task).await.ok();
    let joined = join(agent, &parts).await;
    assert_eq!((&joined["id"], &joined["metadata"]["verdict"]), (&task["id"], &json!("SEAL")));
    redeem(agent, &receipt(agent, task).await, &parts, "").await.ok();
    let next = join(agent, &parts).await;
    assert_eq!(next["metadata"]["verdict"], "HOLD_888");
    first.admin().reject(&next).await.ok();
    assert_eq!(join(agent, &parts).await["metadata"]["verdict"], "HOLD_888");
}

#[tokio::test]
async fn the_cli_gets_verifies_offline_and_redeems() {
    let mut gateway = Setup::new().await.rules(SEAL_ALL).start().await;
    let task = gateway.cli(&["ask", "--json", "deploy"]).await.json();
    let receipt = gateway.cli(&["receipt", "get", text(&task["id"])]).await.ok();
    for (action, code) in [("other", 1), ("deploy", 0), ("deploy", 1)] {
        assert_eq!(gateway.cli(&["receipt", "redeem", &receipt, action]).await.code, code);
    }
    let keys =
        gateway.setup.write("jwks.json", gateway.agent().get("/.well-known/jwks.json").await.text);
    gateway.kill().await;
    assert_eq!(
        gateway.cli(&["receipt", "verify", "--json", "--keys", &keys, &receipt]).await.json()["jti"],
        task["id"]
    );
    gateway.cli(&["receipt", "verify", "--keys", &keys, &receipt, "deploy"]).await.ok();
    assert_mentions(
        &gateway.cli(&["receipt", "verify", "--keys", &keys, &receipt, "other"]).await.stderr,
        "another action",
    );
}

#[tokio::test]
async fn approving_twice_from_a_stale_screen_runs_the_command_once() {
    let gateway = Gateway::start().await;
    let trace = gateway.setup.write("trace", "");
    let command = ["sh", "-c", r#"echo "$1" >> trace; echo done; exit 7"#, "sh", "a; $(b) 'c'"];
    let run = async |timeout| {
        gateway.cli(&[&["run", "--timeout", timeout, "--"][..], &command].concat()).await
    };
    let hold = async || gateway.admin().get("/operator/holds").await.ok()["holds"].take();
    for _ in 0..2 {
        assert_eq!(run("10ms").await.code, 4);
    }
    let [task] = &list(&hold().await).to_vec()[..] else { panic!("expected one hold") };
    assert_eq!(task["parts"][0]["data"]["args"]["argv"], json!(command));
    assert_eq!(std::fs::read_to_string(&trace).unwrap(), "");

    gateway.admin().approve(task).await.ok();
    gateway.admin().approve(task).await.refused(409, "already ended");
    let ran = run("1m").await;
    assert_eq!((ran.code, ran.stdout.as_str()), (7, "done\n"));
    let (again, ()) = tokio::join!(run("1m"), async {
        let next = eventually("a new hold", async || hold().await.get(0).cloned()).await;
        gateway.admin().reject(&next).await.ok();
    });
    assert_eq!(
        (again.code, std::fs::read_to_string(&trace).unwrap().as_str()),
        (3, "a; $(b) 'c'\n")
    );
}

#[tokio::test]
async fn a_rules_seal_is_not_joined_during_a_halt() {
    let (gateway, parts) = (Setup::new().await.rules(SEAL_ALL).start().await, payment(5));
    let sealed = gateway.agent().ask(parts.clone()).await;
    assert_eq!(join(&gateway.agent(), &parts).await["id"], sealed["id"]);
    gateway.admin().post("/operator/halt", "").await.ok();
    assert_eq!(join(&gateway.agent(), &parts).await["metadata"]["verdict"], "HOLD_888");
}

#[tokio::test]
async fn joining_undoes_neither_a_rejection_nor_a_revocation() {
    let gateway = Gateway::start().await;
    let (agent, admin, parts) = (gateway.agent(), gateway.admin(), payment(5));
    let request = json!({"message": message(parts.clone()), "metadata": {"join": true}});
    let rejected = agent.post("/a2a/rest/message:send", &request).await.ok()["task"].take();
    admin.reject(&rejected).await.ok();
    admin
        .decide(
            &agent.ask(parts.clone()).await,
            "approve",
            json!({"standing": {"scope": "tool", "uses": 5}}),
        )
        .await
        .ok();
    assert_eq!(
        agent.post("/a2a/rest/message:send", &request).await.ok()["task"]["metadata"]["verdict"],
        "VOID"
    );

    let by_grant = agent.ask(payment(6)).await;
    gateway.cli(&["standing", "revoke", text(&by_grant["metadata"]["basis"]["id"])]).await.ok();
    assert_eq!(join(&agent, &payment(6)).await["metadata"]["verdict"], "HOLD_888");
}

#[tokio::test]
async fn parallel_runs_of_an_allowed_command_each_run_once() {
    let gateway = Setup::new().await.rules(SEAL_ALL).start().await;
    for ran in join_all((0..6).map(|_| gateway.cli(&["run", "--", "echo", "ran"]))).await {
        assert_eq!(ran.ok(), "ran\n");
    }
    assert_eq!(
        gateway
            .database()
            .events()
            .await
            .iter()
            .filter(|event| event["kind"] == "redeemed")
            .count(),
        6
    );
}
