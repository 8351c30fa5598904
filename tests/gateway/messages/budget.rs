use crate::support::*;

#[tokio::test]
async fn a_loop_of_three_agents_stops_by_itself() {
    let gateway = Gateway::start().await;
    let replica = gateway.setup.start().await;
    let names = ["a", "b", "c"];
    let mut agents = Vec::new();
    for name in names {
        agents.push(gateway.new_agent(name).await);
    }
    for index in 0..3 {
        gateway.pair(names[index], names[(index + 1) % 3]).await;
    }
    let (mut last, mut turns) = (agents[0].tell("b", "pass it on").await, 0);
    while turns < 100 {
        let agent = agents[(turns + 1) % 3].at([&gateway, &replica][turns % 2]);
        if agent.inbox("").await.is_empty() {
            break;
        }
        last = agent.tell(names[(turns + 2) % 3], "pass it on").await;
        turns += 1;
    }
    assert_eq!(turns, 3 * 20);
    assert_eq!(last["metadata"]["overBudget"], true);
    assert_mentions(text(&last["status"]["message"]["parts"][0]["text"]), "woken no one");
    let unread = agents[1].inbox("all=true&limit=100").await.pop().unwrap();
    assert_eq!([&unread["id"], &unread["overBudget"]], [&last["id"], &json!(true)]);
}

#[tokio::test]
async fn all_peers_together_have_a_budget_which_replicas_share_and_time_refills() {
    let gateway = Setup::new().await.env("AAA_TURNS_PER_AGENT", 5).start().await;
    let replica = gateway.setup.start().await;
    let (alice, bob) = gateway.friends().await;
    gateway.pair("default", "bob").await;
    let senders = [alice.at(&replica), gateway.agent()];
    let sends = senders.iter().cycle().take(12).map(|agent| agent.tell("bob", "hi"));
    let sent = futures_util::future::join_all(sends).await;
    assert_eq!(sent.iter().filter(|task| task["metadata"]["overBudget"] == true).count(), 7);
    assert_eq!(bob.inbox("").await.len(), 5);

    gateway.database().execute("UPDATE wakings SET at = at - interval '61 minutes'").await;
    alice.tell("bob", "an hour later").await;
    assert_eq!(words(&bob.inbox("").await), ["an hour later"]);
}
