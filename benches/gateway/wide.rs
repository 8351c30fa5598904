//! Every interface, one request at a time, with messages of three sizes.

use a2a_pb::a2a_service_client::A2aServiceClient;
use a2a_pb::proto as pb;
use tokio::sync::{Mutex, mpsc};

use crate::console::Console;
use crate::load::Latencies;
use crate::sends::{RULE, SEALED, SMALL, ask_over_mcp, text_of};
use crate::support::{AGENT_TOKEN, Caller, Gateway, Stub, Value, json, message, text};
use crate::{setup, stop};

/// The bytes of a message, and how many requests its figure is the median of.
const SIZES: [(usize, usize); 3] = [(SMALL, 200), (64_000, 40), (4_000_000, 5)];

pub async fn run() {
    let setup = setup().await.rules(RULE).env("AAA_OUTBOUND_ALLOW", "127.0.0.1");
    let gateway = setup.start().await;
    let mut columns = Vec::new();
    for (bytes, count) in SIZES {
        let mut column = Column::default();
        column.sends(&gateway, &text_of(bytes), count).await;
        column.holds(&gateway, &text_of(bytes), count).await;
        columns.push(column);
    }
    println!("{:<44}{:>9}{:>9}{:>9}", "median ms", "220 B", "64 KB", "4 MB");
    for (row, (case, _)) in columns[0].0.iter().enumerate() {
        print!("{case:<44}");
        columns.iter().for_each(|column| print!("{:>9.2}", column.0[row].1));
        println!();
    }
    let ask = async |_| gateway.cli(&["ask", "Deploy"]).await.ok();
    println!("{:<44}{}", "aaa ask, from start to exit", Latencies::of(0..100, ask).await.0);
    stop(gateway).await;
}

#[derive(Default)]
struct Column(Vec<(&'static str, f64)>);

impl Column {
    async fn time<I, T>(
        &mut self,
        case: &'static str,
        inputs: impl IntoIterator<Item = I>,
        request: impl AsyncFn(I) -> T,
    ) -> Vec<T> {
        let (latencies, answers) = Latencies::of(inputs, request).await;
        self.0.push((case, latencies.milliseconds(50)));
        answers
    }

    async fn sends(&mut self, gateway: &Gateway, words: &str, count: usize) {
        let agent = gateway.agent();
        for (case, path, method) in [
            ("send, JSON-RPC", "/a2a", Some("SendMessage")),
            ("send, A2A 0.3", "/a2a", Some("message/send")),
            ("send, AAA dialect", "/a2a/message/send", Some("SendMessage")),
            ("send, REST", "/a2a/rest/message:send", None),
            ("send, as a stream", "/a2a", Some("SendStreamingMessage")),
        ] {
            let bodies = (0..count).map(|_| match (method, json!({"message": message(words)})) {
                (None, params) => params,
                (_, params) => {
                    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
                }
            });
            let bodies = bodies.map(|body| body.to_string());
            self.time(case, bodies, async |body| post(&agent, path, body, SEALED).await).await;
        }
        let asks = (0..count).map(|_| ask_over_mcp(words));
        self.time("send, MCP", asks, async |body| post(&agent, "/mcp", body, SEALED).await).await;
        let grpc = A2aServiceClient::connect(gateway.url.clone()).await.unwrap();
        self.time("send, gRPC", (0..count).map(|_| grpc_send(words)), async |request| {
            let answer = grpc.clone().send_message(request).await.unwrap().into_inner();
            let Some(pb::send_message_response::Payload::Task(task)) = answer.payload else {
                panic!("no task");
            };
            assert_eq!(task.status.unwrap().state(), pb::TaskState::Completed);
        })
        .await;
    }

    async fn holds(&mut self, gateway: &Gateway, words: &str, count: usize) {
        let (agent, admin) = (gateway.agent(), gateway.admin());
        let parts = |number| json!([{"text": format!("{number} {words}")}]);
        let send =
            async |body: String| post(&agent, "/a2a/rest/message:send", body, "HOLD_888").await;
        let asks = |join: bool| {
            (0..count).map(move |n| {
                json!({"message": message(parts(n)), "metadata": {"join": join}}).to_string()
            })
        };
        let held = self.time("send, held", asks(false), send).await;
        let held: Vec<Value> =
            held.iter().map(|reply| reply.parse::<Value>().unwrap()["task"]["id"].take()).collect();
        let ids = || held.iter().map(text);
        self.time("send, joining a hold", asks(true), send).await;
        let get =
            |id| json!({"jsonrpc": "2.0", "id": 1, "method": "GetTask", "params": {"id": id}});
        let gets = ids().map(|id| get(id).to_string());
        self.time("GetTask", gets, async |body| post(&agent, "/a2a", body, "HOLD_888").await).await;

        let console = Console::sign_in(gateway).await;
        self.time("console, the queue", 0..5, async |_| console.read("", "waiting").await).await;
        self.time("console, one task", ids(), async |id| {
            console.read(&format!("/tasks/{id}"), id).await
        })
        .await;

        let (pushed, pushes) = mpsc::unbounded_channel();
        let webhook =
            Stub::start(move |_| std::future::ready(pushed.send(()).map_err(|_| "gone"))).await;
        let (with_webhook, without) = held.split_at(count / 2);
        for id in with_webhook {
            let path = format!("/a2a/rest/tasks/{}/pushNotificationConfigs", text(id));
            agent.post(&path, json!({"url": webhook.url})).await.ok();
        }
        let approve = async |id: &Value| {
            post(&admin, &format!("/operator/tasks/{}/approve", text(id)), String::new(), "SEAL")
                .await
        };
        self.time("approve", without, approve).await;
        let pushes = Mutex::new(pushes);
        self.time("approve, until its push arrives", with_webhook, async |id| {
            tokio::join!(approve(id), async { pushes.lock().await.recv().await.unwrap() })
        })
        .await;

        let issue = async |id| agent.get(&format!("/receipts/{id}")).await.ok()["receipt"].take();
        let receipts = self.time("get a receipt", ids(), issue).await.into_iter().enumerate();
        let bodies =
            receipts.map(|(n, receipt)| json!({"receipt": receipt, "parts": parts(n)}).to_string());
        self.time("redeem it", bodies, async |body| {
            post(&agent, "/receipts/redeem", body, "").await
        })
        .await;
    }
}

/// Gives the reply unparsed, so that the figures are the gateway's and not the client's.
async fn post(caller: &Caller, path: &str, body: String, expected: &str) -> String {
    let request =
        caller.posting(path, body).header("accept", "application/json, text/event-stream");
    let reply = request.send().await.unwrap().error_for_status().unwrap().text().await.unwrap();
    assert!(reply.contains(expected), "{reply:.500}");
    reply
}

fn grpc_send(words: &str) -> tonic::Request<pb::SendMessageRequest> {
    let content = Some(pb::part::Content::Text(words.into()));
    let message = pb::Message {
        message_id: rand::random::<u64>().to_string(),
        role: pb::Role::User.into(),
        parts: vec![pb::Part { content, ..Default::default() }],
        ..Default::default()
    };
    let send = pb::SendMessageRequest { message: Some(message), ..Default::default() };
    let mut request = tonic::Request::new(send);
    request.metadata_mut().insert("x-a2a-key", AGENT_TOKEN.parse().unwrap());
    request
}
