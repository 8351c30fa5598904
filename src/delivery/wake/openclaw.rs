//! Waking OpenClaw: a stream from `/v1/responses`, or a call of `/hooks/agent`.

use futures_util::StreamExt;
use reqwest::Response;
use serde_json::{Map, Value, json};

use super::{Ending, INTERRUPTED, Run, events};
use crate::domain::wake::{OpenClaw, Transport};
use crate::domain::{Content, framed};
use crate::outbound;

const RUN_FAILED: &str = "The agent's run failed. The gateway's log has the cause.";

pub(super) async fn wake(
    run: &Run<'_>,
    agent: &OpenClaw,
    cut_short: impl Future<Output = String>,
) -> Ending {
    let request = outbound::request(&run.courier.trusted, &agent.endpoint());
    let session = agent.session_of(&run.owed.task);
    let request = match (agent.stream_transport, session) {
        (Transport::Webhook, session) => request.json(&hook_payload(run, agent, session)),
        (Transport::Sse, session) => request
            .header("x-openclaw-session-key", session.unwrap_or_default())
            .header("accept", "text/event-stream")
            .json(&stream_payload(run, agent)),
    };
    let ending = async {
        match (run.start(request, |cause| in_doubt(agent, cause)).await, agent.stream_transport) {
            (Err(ending), _) => ending,
            (Ok(response), Transport::Sse) => output(run, response).await,
            (Ok(response), Transport::Webhook) => completion(run, response).await,
        }
    };
    tokio::select! {
        ending = ending => ending,
        cause = cut_short => in_doubt(agent, &cause),
    }
}

/// Hanging up ends a stream's run. A hook's run goes on, and may yet call back.
pub(super) fn in_doubt(agent: &OpenClaw, cause: &str) -> Ending {
    match agent.stream_transport {
        Transport::Sse => Ending::Failed(cause.to_owned()),
        Transport::Webhook => Ending::Accepted,
    }
}

fn values(run: &Run, agent: &OpenClaw) -> Map<String, Value> {
    let url = agent.aoa_api_url.as_ref().unwrap_or(run.courier.service.public_url());
    let values = [
        ("AOA_AGENT_ID", run.owed.agent.to_string()),
        ("AOA_COMPANY_ID", agent.company_id.clone().unwrap_or_default()),
        ("AOA_API_URL", url.as_str().trim_end_matches('/').to_owned()),
        ("AOA_RUN_ID", run.owed.task.id.to_string()),
    ];
    values.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect()
}

/// OpenClaw drops or refuses fields that it does not know, so the values go in the text too.
fn prompt(run: &Run, values: &Map<String, Value>, how_to_answer: &str) -> String {
    let line =
        |(name, value): (&String, &Value)| format!("{name}={}\n", value.as_str().unwrap_or(""));
    let action = &run.owed.task.request.action;
    let values: String = values.iter().map(line).collect();
    format!("{values}{how_to_answer}\n\n{}", framed(&action.sender, &action.parts))
}

fn stream_payload(run: &Run, agent: &OpenClaw) -> Map<String, Value> {
    let (mut payload, mut values) = (agent.payload_template.clone(), values(run, agent));
    let model =
        agent.agent_id.as_ref().map_or("openclaw".to_owned(), |id| format!("openclaw/{id}"));
    let input = prompt(run, &values, "Your final answer is sent back as the reply.");
    if let Some(Value::Object(given)) = payload.remove("metadata") {
        values = given.into_iter().chain(values).collect();
    }
    payload.entry("model").or_insert(model.into());
    let own = [("input", json!(input)), ("stream", json!(true)), ("metadata", json!(values))];
    payload.extend(own.map(|(name, value)| (name.to_owned(), value)));
    payload
}

fn hook_payload(run: &Run, agent: &OpenClaw, session: Option<String>) -> Map<String, Value> {
    let how = "To answer, call the gateway's MCP tool `reply` at AOA_API_URL/mcp with AOA_RUN_ID as \
               its taskId, using your own key.";
    let (mut payload, values) = (agent.payload_template.clone(), values(run, agent));
    // Delivering would post a peer's answer to the owner's own channel. Waiting tells of a run
    // that fails, and keeps the next one out of its session.
    let defaults = [("deliver", json!(false)), ("waitForCompletion", json!(true))].into_iter();
    let defaults = defaults
        .chain(agent.agent_id.as_ref().map(|id| ("agentId", json!(id))))
        .chain(session.as_ref().map(|_| ("sessionMode", json!("persistent"))));
    for (name, value) in defaults {
        payload.entry(name).or_insert(value);
    }
    let own = [
        ("message", json!(prompt(run, &values, how))),
        ("idempotencyKey", json!(run.owed.task.id)),
    ];
    let own = own.into_iter().chain(session.map(|key| ("sessionKey", json!(key))));
    payload.extend(own.map(|(name, value)| (name.to_owned(), value)).chain(values));
    payload
}

/// A failed run is reported under HTTP 200.
async fn completion(run: &Run<'_>, response: Response) -> Ending {
    let body = events::documents(response).next().await.and_then(Result::ok).unwrap_or_default();
    let reply: Value = serde_json::from_str(&body).unwrap_or_default();
    // A run is skipped when its model's provider is down.
    let status = reply["completion"]["status"].as_str();
    if reply["ok"] == false || matches!(status, Some("error" | "skipped")) {
        run.log(&body);
        return Ending::Failed(RUN_FAILED.to_owned());
    }
    Ending::Accepted
}

/// Nothing is passed on before the end: only a whole answer can be governed.
async fn output(run: &Run<'_>, response: Response) -> Ending {
    let (mut documents, mut texts, mut open) =
        (events::documents(response), Vec::new(), String::new());
    while let Some(Ok(document)) = documents.next().await {
        let event: Value = serde_json::from_str(&document).unwrap_or_default();
        match event["type"].as_str().unwrap_or_default() {
            "response.output_text.delta" => open += event["delta"].as_str().unwrap_or_default(),
            "response.output_text.done" => {
                open.clear();
                texts.extend(event["text"].as_str().map(str::to_owned));
            }
            "response.completed" => {
                texts.push(open);
                texts.retain(|text| !text.trim().is_empty());
                if texts.is_empty() {
                    return Ending::Failed("The agent's run ended with no answer.".to_owned());
                }
                return Ending::Answer(vec![Content::Text(texts.join("\n\n")).into()]);
            }
            "response.failed" | "response.incomplete" | "error" => {
                run.log(&format!("{} {}", event["type"], event["response"]["error"]["message"]));
                return Ending::Failed(RUN_FAILED.to_owned());
            }
            _ => {}
        }
    }
    Ending::Failed(INTERRUPTED.to_owned())
}
