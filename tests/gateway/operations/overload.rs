//! Callers who ask for too much, and the others meanwhile.

use axum::http::Method;
use futures_util::future::join_all;

use super::clients::Raw;
use super::{metric, reaches, watched};
use crate::console::Browser;
use crate::support::*;

const MIB: usize = 1 << 20;

/// Over HTTP/2, with so small a window that an answer stays in the gateway until it is read.
fn multiplexed(caller: &Caller) -> Caller {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).http2_prior_knowledge();
    Caller { http: http.http2_initial_stream_window_size(4096).build().unwrap(), ..caller.clone() }
}

fn subscription(agent: &Caller, task: &Value) -> reqwest::RequestBuilder {
    agent.calling("/a2a", "SubscribeToTask", json!({"id": task["id"]}))
}

#[tokio::test]
async fn an_agent_gets_three_quarters_of_the_streams_and_the_others_still_get_in() {
    let gateway = watched().await.env("AAA_MAX_CONNECTIONS", 40).start().await;
    let (agent, other) = (gateway.agent(), gateway.new_agent("other").await);
    let task = agent.ask("deploy").await;
    for agent in [multiplexed(&agent), agent] {
        let mut streams = Vec::new();
        for _ in 0..30 {
            streams.push(
                subscription(&agent, &task).send().await.unwrap().error_for_status().unwrap(),
            );
        }
        let refused = Reply::to(subscription(&agent, &task)).await;
        assert_eq!(refused.refused(429, "too many open requests").headers["retry-after"], "1");
        let held = other.ask("deploy").await;
        gateway.admin().approve(&held).await.ok();

        streams.pop();
        reaches(&gateway, "aaa_open_requests", 29).await;
        agent.reread(&task).await;
        drop(streams);
        reaches(&gateway, "aaa_open_requests", 0).await;
    }
    assert_eq!(metric(&gateway, r#"aaa_shed_total{limit="requests"}"#).await, Some(2.0));
}

#[tokio::test]
async fn large_bodies_are_refused_before_they_are_read_once_the_share_is_full() {
    let gateway = watched().await.env("AAA_MAX_BUFFERED_MIB", 16).start().await;
    let other = gateway.new_agent("other").await;
    let announce = async |token: &str, size: usize| {
        let head = format!(
            "authorization: Bearer {token}\r\nexpect: 100-continue\r\ncontent-length: {size}"
        );
        Raw::posting(&gateway, "/a2a", &head).await
    };
    let mut uploads = Vec::new();
    for _ in 0..3 {
        uploads.push(announce(AGENT_TOKEN, 4 * MIB).await);
        uploads.last_mut().unwrap().until("100 Continue").await;
    }
    assert_mentions(&announce(AGENT_TOKEN, 20_000).await.until("under way").await, " 429 ");
    // A client that sends without asking is answered too, and not cut off.
    gateway.agent().try_ask("x".repeat(3 * MIB)).await.refused(429, "large requests");
    gateway.agent().ask("small ones still pass").await;
    assert_mentions(&announce(&other.token, 3 * MIB + 1).await.until("try again").await, " 503 ");
    other.ask("x".repeat(MIB)).await;

    drop(uploads);
    reaches(&gateway, "aaa_buffered_bytes", 0).await;
    gateway.agent().ask("x".repeat(3 * MIB)).await;
}

#[tokio::test]
async fn what_waits_for_the_judge_stays_counted_after_its_sender_has_an_answer() {
    let judge = Judge::start().await;
    let gateway = watched().await.judge(&judge).env("AAA_MAX_BUFFERED_MIB", 16).start().await;
    judge.stall();
    let (agent, large) = (gateway.agent(), format!("SEAL {}", "x".repeat(3 * MIB)));
    for _ in 0..3 {
        let send = json!({"message": message(&*large), "configuration": {"returnImmediately": true, "historyLength": 0}});
        agent.post("/a2a/rest/message:send", send).await.ok();
    }
    agent.try_ask(large).await.refused(429, "large requests");
    judge.recover();
    reaches(&gateway, "aaa_buffered_bytes", 0).await;
}

#[tokio::test]
async fn answers_that_are_not_read_count_against_their_caller() {
    let gateway = watched().await.env("AAA_MAX_BUFFERED_MIB", 16).start().await;
    let task = gateway.agent().ask("x".repeat(3 * MIB)).await;
    reaches(&gateway, "aaa_buffered_bytes", 0).await;
    let (agent, mut unread) = (multiplexed(&gateway.agent()), Vec::new());
    let get = async || {
        agent
            .request(Method::GET, &format!("/a2a/rest/tasks/{}", text(&task["id"])))
            .send()
            .await
            .unwrap()
    };
    for _ in 0..3 {
        unread.push(get().await.error_for_status().unwrap());
    }
    Reply::read(get().await).await.refused(429, "answers under way");
    gateway.admin().inspect(&task).await;
    drop(unread);
    reaches(&gateway, "aaa_buffered_bytes", 0).await;
}

#[tokio::test]
async fn agents_take_turns_at_the_judge() {
    let judge = Judge::start().await;
    let gateway = Setup::new().await.judge(&judge).env("ARIFOS_JUDGE_CONCURRENCY", 1).start().await;
    let (flooder, other) = (gateway.agent(), gateway.new_agent("other").await);
    judge.stall();
    join_all((0..20).map(|_| flooder.ask_without_waiting("SEAL"))).await;
    other.ask_without_waiting("SEAL").await;
    judge.recover();
    let calls = judge.stub.wait_for(21).await;
    assert_eq!(calls.iter().position(|call| call.body["sender"] == "other"), Some(2));
}

#[tokio::test]
async fn an_agents_slow_listings_leave_reviewers_their_connections() {
    let gateway = watched().await.start().await;
    let (agent, mut locker) = (gateway.agent(), gateway.database().connect().await);
    sqlx::raw_sql("BEGIN; LOCK TABLE tasks").execute(&mut locker).await.unwrap();
    let flood = async {
        let keep_listing = async || loop {
            agent.get("/agents/me/messages").await;
        };
        join_all((0..30).map(|_| keep_listing())).await
    };
    let meanwhile = async {
        let under_way = async || {
            let waiting =
                "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'
                AND query LIKE '%row_number%'";
            gateway.database().count(waiting).await >= 2
        };
        until("the listings", under_way).await;
        for _ in 0..5 {
            gateway.admin().get("/operator/halt").await.ok();
        }
    };
    tokio::select! { _ = flood => {}, () = meanwhile => {} }
}

#[tokio::test]
async fn failed_sign_ins_are_capped_and_valid_callers_at_the_same_address_are_not() {
    let gateway = watched().await.start().await;
    let (stranger, replica) = (gateway.caller("aaa_guess"), gateway.setup.start().await);
    let guess = || stranger.get("/a2a/rest/tasks");
    for reply in join_all((0..100).map(|_| guess())).await {
        reply.refused(401, "not valid");
    }
    let capped = eventually("the cap", async || {
        join_all((0..20).map(|_| guess())).await.into_iter().find(|reply| reply.status != 401)
    });
    assert_eq!(capped.await.refused(429, "failed sign-ins").headers["retry-after"], "1");

    let guessing = async {
        loop {
            join_all((0..4).map(|_| guess())).await;
        }
    };
    let valid = async {
        for _ in 0..10 {
            gateway.agent().ask("deploy").await;
            Browser::signing_in(&gateway, &[("token", ADMIN_TOKEN)]).await;
            gateway.caller("").get("/a2a/rest/tasks").await.refused(401, "send a token");
        }
        let newcomer = gateway.caller(&replica.new_agent("new").await.token);
        until("a new token", async || newcomer.try_ask("deploy").await.status == 200).await;
    };
    tokio::select! { never = guessing => never, () = valid => {} }
}

#[tokio::test]
async fn a_console_session_is_under_its_reviewers_rate_limit() {
    let gateway = Setup::new().await.env("AAA_RATE_LIMIT", 2).start().await;
    let browser = Browser::signing_in(&gateway, &[("token", ADMIN_TOKEN)]).await;
    let limited = eventually("the limit", async || {
        join_all((0..4).map(|_| browser.get("/controls")))
            .await
            .into_iter()
            .find(|page| page.status != 200)
    })
    .await;
    assert_eq!((limited.status.as_u16(), &limited.headers["retry-after"]), (429, &1.into()));
    assert_mentions(&limited.text, "2 requests a second");
}

#[tokio::test]
async fn grpc_counts_parts_before_it_decodes_them() {
    let gateway = Gateway::start().await;
    let agent = multiplexed(&gateway.agent());
    let frame = |parts: Vec<u8>| {
        let mut message = vec![0x12];
        prost::encode_length_delimiter(parts.len(), &mut message).unwrap();
        message.extend(parts);
        [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat()
    };
    // A part whose text is not UTF-8 would stop a decoder, so it shows that none ran.
    let undecodable = [0x2a, 3, 0x0a, 1, 0xff];
    let parts = |count: usize| frame([&undecodable[..], &[0x2a, 0].repeat(count - 1)].concat());
    for (body, cause) in [
        (parts(1000), "UTF-8"),
        (parts(1001), "1000%20parts"),
        (parts(2_000_000), "1000%20parts"),
        ([parts(1), parts(2_000_000)].concat(), "one%20message"),
        (parts(2_100_000), "4%20MiB"),
    ] {
        let request = agent.request(Method::POST, "/lf.a2a.v1.A2AService/SendMessage");
        let reply = Reply::to(request.header("content-type", "application/grpc").body(body)).await;
        assert_mentions(reply.headers["grpc-message"].to_str().unwrap(), cause);
    }
}
