use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn while_halted_only_a_reviewer_seals_on_any_replica() {
    let (first, judge) = governed().await;
    let mut second = first.setup.start().await;
    let standing = json!({"standing": {"scope": "tool", "uses": 1}});
    first.admin().decide(&first.agent().ask(mail("friend")).await, "approve", standing).await.ok();
    judge.stall();
    let in_flight = second.agent().ask_without_waiting("SEAL").await;

    let ann = first.new_reviewer("ann").await;
    first.agent().post("/operator/halt", "").await.refused(403, "reviewer");
    ann.post("/operator/halt", json!({"reason": "incident"})).await.ok();
    judge.recover();
    assert_eq!(
        outcome(&second.agent().wait_for_verdict(&in_flight, "HOLD_888").await),
        "HOLD_888 halted"
    );
    second.crash_and_restart().await;
    let agent = second.agent();
    for (parts, expected) in [
        (search(), "HOLD_888 halted"),
        (json!("SEAL"), "HOLD_888 halted"),
        (mail("friend"), "HOLD_888 rule"),
        (mail("enemy"), "VOID rule"),
    ] {
        assert_eq!(outcome(&agent.ask(parts).await), expected);
    }
    assert_eq!(ann.approve(&agent.ask(search()).await).await.ok()["verdict"], "SEAL");
    assert_mentions(&second.cli(&["halt"]).await.ok(), "by ann\nReason      │ incident");

    ann.post("/operator/resume", "").await.refused(403, "admin");
    first.cli(&["resume"]).await.ok();
    assert_eq!(second.cli(&["halt", "--status", "--json"]).await.json(), json!({"halt": null}));
    assert_eq!(outcome(&agent.ask(search()).await), "SEAL rule");
    assert_eq!(outcome(&agent.ask(mail("friend")).await), "SEAL standing_approval");
    assert_eq!(outcome(&agent.reread(&in_flight).await), "HOLD_888 halted");
}

#[tokio::test]
async fn under_load_no_automatic_seal_commits_after_the_halt() {
    let setup = Setup::new().await.rules(RULES).env("AAA_RATE_LIMIT", 0);
    let replicas = [setup.start().await, setup.start().await];
    let keep_asking = async |agent: Caller| while agent.verdict_on(search()).await == "SEAL" {};
    tokio::join!(join_all((0..16).map(|index| keep_asking(replicas[index % 2].agent()))), async {
        until("load", async || setup.database().count("tasks").await > 100).await;
        replicas[0].admin().post("/operator/halt", "").await.ok();
    });
    let events = setup.database().events().await;
    let after: Vec<&Value> =
        events.iter().skip_while(|event| event["kind"] != "gateway_halted").skip(1).collect();
    assert_eq!(
        after.iter().map(|event| text(&event["task"]["verdict"])).collect::<Vec<_>>(),
        ["HOLD_888"; 16]
    );
}
