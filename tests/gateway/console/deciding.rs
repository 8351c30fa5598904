use super::*;

#[tokio::test]
async fn a_page_from_before_a_restart_still_decides() {
    let mut gateway = Gateway::start().await;
    let (task, browser) = (gateway.agent().ask("deploy").await, Browser::admin(&gateway).await);
    let page = browser.page("").await;
    gateway.crash_and_restart().await;
    assert_says(
        &browser.at(&gateway).decide_rows("approve", &rows(&page)).await,
        200,
        "approved 1",
    );
    assert_eq!(state(&gateway, &task).await, "sealed");
}

#[tokio::test]
async fn a_dropped_connection_decides_nothing() {
    let gateway = Gateway::start().await;
    let (agent, browser) = (gateway.agent(), Browser::admin(&gateway).await);
    let task = agent.ask("deploy").await;
    let subscription = format!("/a2a/rest/tasks/{}:subscribe", id(&task));
    for request in [agent.posting(&subscription, ""), browser.request(Method::GET, "/changes")] {
        let mut stream = Events::from_sse(request.send().await.unwrap());
        assert!(stream.next().await.is_some());
    }
    assert_eq!(rows(&browser.page("").await), [id(&task)]);
    browser.decide(&task, "approve", &[]).await;
    assert_eq!(gateway.database().history(&task).await, ["ruled HOLD_888", "approved SEAL"]);
}

#[tokio::test]
async fn approving_again_from_a_stale_page_approves_nothing() {
    let gateway = Gateway::start().await;
    let (task, browser) = (gateway.agent().ask("deploy").await, Browser::admin(&gateway).await);
    browser.decide(&task, "approve", &[]).await;
    let twin = gateway.agent().ask("deploy").await;
    assert_says(&browser.decide(&task, "approve", &[]).await, 409, "already ended");
    assert_says(&browser.decide_rows("approve", &[id(&task)]).await, 200, "approved 0 of 1");
    assert_eq!(gateway.database().history(&task).await, ["ruled HOLD_888", "approved SEAL"]);
    assert_eq!(state(&gateway, &twin).await, "held");
}

#[tokio::test]
async fn of_two_racing_reviewers_one_wins_and_the_other_sees_who_decided_what() {
    let gateway = Gateway::start().await;
    let replica = gateway.setup.start().await;
    let ann = Browser::reviewer(&gateway, "ann").await;
    let bob = Browser::reviewer(&gateway, "bob").await.at(&replica);
    for _ in 0..10 {
        let task = gateway.agent().ask("deploy").await;
        let (yes, no) =
            tokio::join!(ann.decide(&task, "approve", &[]), bob.decide(&task, "reject", &[]));
        let (won, lost, told) = match text(&state(&gateway, &task).await) {
            "sealed" => (yes, no, "Approved by ann"),
            _ => (no, yes, "Rejected by bob"),
        };
        assert_eq!(won.status, 303);
        assert_says(&lost, 409, told);
    }
}

#[tokio::test]
async fn an_answer_reaches_only_the_hold_that_it_names() {
    let gateway = Gateway::start().await;
    let (agent, browser) = (gateway.agent(), Browser::admin(&gateway).await);
    let (first, second) = (agent.ask("deploy").await, agent.ask("deploy").await);
    assert_says(&browser.decide_rows("approve", &[]).await, 400, "No hold was selected");
    browser.decide_rows("approve", &[id(&second)]).await;
    assert_eq!([state(&gateway, &first).await, state(&gateway, &second).await], ["held", "sealed"]);
}

#[tokio::test]
async fn an_approval_covers_no_other_arguments_or_tool() {
    let gateway = Gateway::start().await;
    let (agent, browser) = (gateway.agent(), Browser::admin(&gateway).await);
    let exact = [("scope", "action"), ("lasts", "1h")];
    browser.decide(&agent.ask(pay(50)).await, "grant", &exact).await;
    assert_eq!(agent.verdict_on(pay(50)).await, "SEAL");
    assert_eq!(agent.verdict_on(pay(51)).await, "HOLD_888");
    assert_eq!(agent.verdict_on(tool_call("refund", json!({"amount": 50}))).await, "HOLD_888");
}

#[tokio::test]
async fn one_person_can_try_it_all_alone() {
    let gateway = Setup::bare().await.start().await;
    gateway.cli(&["ask", "deploy"]).await;
    let link = gateway.cli(&["console"]).await.ok();
    let link = link.trim().rsplit('=').next().unwrap();
    let browser = Browser::signing_in(&gateway, &[("link", link)]).await;
    let queue = browser.page("").await;
    assert_says(&browser.decide_rows("approve", &rows(&queue)).await, 200, "Approved by admin");
}

#[tokio::test]
async fn many_like_holds_are_one_group_and_one_decision() {
    let gateway = Gateway::start().await;
    let (agent, browser) = (gateway.agent(), Browser::admin(&gateway).await);
    for amount in 0..63 {
        agent.ask(pay(amount)).await;
    }
    let page = browser.page("").await;
    assert_eq!(captures(&page, r"(\d+) alike"), ["63"]);
    let unseen = agent.ask(pay(64)).await;
    assert_says(&browser.decide_rows("approve", &rows(&page)).await, 200, "You approved 63.");
    assert_eq!(rows(&browser.page("").await), [id(&unseen)]);
}

#[tokio::test]
async fn one_approval_can_become_a_lasting_scoped_one() {
    let gateway = Gateway::start().await;
    let (agent, browser) = (gateway.agent(), Browser::reviewer(&gateway, "ann").await);
    let task = agent.ask(pay(50)).await;
    let grant = |uses| [("scope", "tool"), ("lasts", "8h"), ("uses", uses)];
    assert_says(&browser.decide(&task, "grant", &grant("0")).await, 400, "1 or more");
    browser.decide(&task, "grant", &grant("3")).await;
    assert_eq!(agent.verdict_on(pay(60)).await, "SEAL");
    assert_eq!(gateway.new_agent("other").await.verdict_on(pay(60)).await, "HOLD_888");

    let page = browser.page("/controls").await;
    assert_mentions(&words(&page), "default may call pay with any arguments");
    assert_mentions(&words(&page), "2 uses left");
    browser.post(captures(&page, r#"(/standing-approvals/[^"]+)"#)[0], &[]).await;
    assert_eq!(agent.verdict_on(pay(60)).await, "HOLD_888");
}

#[tokio::test]
async fn a_plain_decision_ignores_the_rest_of_the_form() {
    let gateway = Gateway::start().await;
    let (agent, browser) = (gateway.agent(), Browser::admin(&gateway).await);
    let form = [("reason", "a\r\nb"), ("text", "other"), ("scope", "action"), ("lasts", "1h")];
    for choice in ["approve", "reject"] {
        let task = agent.ask("deploy").await;
        browser.decide(&task, choice, &form).await;
        assert_eq!(agent.reread(&task).await["metadata"]["reason"], "a\nb");
    }
    assert_eq!(gateway.database().count("standing_approvals").await, 0);
}

#[tokio::test]
async fn bulk_approval_passes_over_what_the_queue_did_not_show_whole() {
    let gateway = Gateway::start().await;
    let (agent, browser) = (gateway.agent(), Browser::admin(&gateway).await);
    let short = agent.ask("deploy").await;
    let long = agent.ask(format!("{} and wipe the disk", "tidy up ".repeat(50))).await;
    let file = agent.ask(json!([{"raw": "cm0gLXJm"}])).await;
    let page = browser.page("").await;
    assert_eq!(captures(&page, r#"form="approve-one" name="id" value="([^"]+)""#), [id(&short)]);
    assert_eq!(page.matches("Shown in part").count(), 2);

    let reply = browser.decide_rows("approve", &rows(&page)).await;
    assert_says(&reply, 200, "You approved 1 of 3.");
    assert_eq!(reply.text.matches("open it to approve").count(), 2);
    browser.decide(&long, "approve", &[]).await;
    browser.decide_rows("reject", &[id(&file)]).await;
    assert_eq!([state(&gateway, &long).await, state(&gateway, &file).await], ["sealed", "voided"]);
}

#[tokio::test]
async fn a_suggested_edit_is_allowed_once_and_a_faulty_one_is_kept_for_mending() {
    let gateway = Gateway::start().await;
    let (agent, browser) = (gateway.agent(), Browser::admin(&gateway).await);
    let task = agent.ask(pay(50)).await;
    let faulty = browser.decide(&task, "suggest", &[("parts", "[{oops")]).await;
    assert_says(&faulty, 400, "not a JSON list of parts");
    assert_mentions(&faulty.text, "[{oops</textarea>");

    browser.decide(&task, "suggest", &[("parts", &pay(20).to_string())]).await;
    assert_says(&browser.get(&path_of(&task)).await, 200, "Suggested instead Call pay amount 20");
    assert_eq!(
        [agent.verdict_on(pay(20)).await, agent.verdict_on(pay(20)).await],
        ["SEAL", "HOLD_888"]
    );
}

#[tokio::test]
async fn a_quorum_shows_its_progress_and_admits_only_its_reviewers() {
    let gateway = governed().await;
    let task = gateway.agent().ask(pay(5000)).await;
    let (admin, ann) = (Browser::admin(&gateway).await, Browser::reviewer(&gateway, "ann").await);
    assert_says(&admin.get("").await, 200, "For other reviewers");
    assert_says(&admin.decide(&task, "approve", &[]).await, 403, "other reviewers");
    ann.decide(&task, "approve", &[]).await;
    assert_says(&ann.get("").await, 200, "You approved");
    assert_says(&ann.decide(&task, "approve", &[]).await, 409, "1 of 2 approvals from ann, bob");
    let bob = Browser::reviewer(&gateway, "bob").await;
    assert_says(&bob.decide_rows("approve", &[id(&task)]).await, 200, "Approved by ann, bob");
}

#[tokio::test]
async fn a_hold_from_an_outage_can_go_back_to_the_judge() {
    let (gateway, judge) = Gateway::with_judge().await;
    judge.fail();
    let (task, browser) = (gateway.agent().ask("SEAL it").await, Browser::admin(&gateway).await);
    assert_says(&browser.get(&path_of(&task)).await, 200, "judge unavailable");
    judge.recover();
    browser.decide(&task, "rejudge", &[]).await;
    assert_eq!(state(&gateway, &task).await, "sealed");
}

#[tokio::test]
async fn approving_a_hold_that_newer_rules_void_says_which_rule_and_what_is_left_to_do() {
    let old = Gateway::start().await;
    let task = old.agent().ask("deploy").await;
    let freeze = "[[rule]]\nname = 'freeze'\nwhen = 'true'\nthen = 'void'";
    let new = old.setup.clone().rules(freeze).start().await;
    let browser = Browser::admin(&new).await;
    let why =
        "Rule \"freeze\" has voided this action since it was held, so it can only be rejected.";
    assert_says(&browser.decide(&task, "approve", &[]).await, 403, why);
    assert_says(&browser.decide_rows("approve", &[id(&task)]).await, 200, why);
    assert_eq!(browser.decide(&task, "reject", &[]).await.status, 303);
}
