//! A stand-in for Telegram's Bot API that refuses what the real one documents as refused.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::time::Duration;

use axum::Json;
use tokio::sync::watch;

use crate::support::*;

pub const TOKEN: &str = "123456:secret-bot-token";
pub const CHAT: i64 = -1001234567890;

pub struct BotApi {
    pub stub: Stub,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    updates: watch::Sender<VecDeque<Value>>,
    numbers: AtomicI64,
    flooded: AtomicBool,
}

impl BotApi {
    pub async fn start() -> Self {
        let state = Arc::<State>::default();
        let shared = state.clone();
        Self { stub: Stub::start(move |call| shared.clone().answer(call)).await, state }
    }

    /// The bodies of the calls of one method, once there are at least so many.
    pub async fn calls(&self, method: &str, count: usize) -> Vec<Value> {
        let of_method = || {
            self.stub
                .received()
                .into_iter()
                .filter(|call| call.path.ends_with(method))
                .map(|call| call.body)
        };
        eventually(method, async || {
            Some(of_method().collect::<Vec<_>>()).filter(|calls| calls.len() >= count)
        })
        .await
    }

    /// Presses a button as `user` in `chat`, and gives the text that they are shown.
    pub async fn press(&self, user: i64, chat: i64, data: &Value) -> String {
        let id = self.state.numbers.fetch_add(1, Ordering::SeqCst);
        let press = json!({"id": id.to_string(), "from": {"id": user}, "message": {"chat": {"id": chat}}, "data": data});
        self.state.updates.send_modify(|updates| {
            updates.push_back(json!({"update_id": id, "callback_query": press}))
        });
        let answer = async || {
            self.calls("answerCallbackQuery", 0)
                .await
                .into_iter()
                .find(|answer| answer["callback_query_id"] == press["id"])
        };
        text(&eventually("an answer", answer).await["text"]).to_owned()
    }

    /// Answers the next message with a demand to wait.
    pub fn flood(&self) {
        self.state.flooded.store(true, Ordering::SeqCst);
    }
}

impl State {
    async fn answer(self: Arc<Self>, call: Received) -> (StatusCode, Json<Value>) {
        let refuse = |status: StatusCode, more: Value| {
            (
                status,
                Json(
                    json!({"ok": false, "error_code": status.as_u16(), "description": "no", "parameters": more}),
                ),
            )
        };
        let result = match call.path.strip_prefix(&format!("/bot{TOKEN}/")) {
            Some("getUpdates") => self.updates(&call.body).await,
            Some("sendMessage") if self.flooded.swap(false, Ordering::SeqCst) => {
                return refuse(StatusCode::TOO_MANY_REQUESTS, json!({"retry_after": 600}));
            }
            Some("sendMessage" | "editMessageText") if is_valid_message(&call.body) => {
                json!({"message_id": 1000 + self.numbers.fetch_add(1, Ordering::SeqCst)})
            }
            Some("answerCallbackQuery") if text(&call.body["text"]).chars().count() <= 200 => {
                json!(true)
            }
            _ => return refuse(StatusCode::BAD_REQUEST, json!({})),
        };
        (StatusCode::OK, Json(json!({"ok": true, "result": result})))
    }

    /// An update is given again until a call names a later offset.
    async fn updates(&self, request: &Value) -> Value {
        let offset = request["offset"].as_i64().unwrap_or(0);
        self.updates.send_modify(|updates| {
            updates.retain(|update| update["update_id"].as_i64() >= Some(offset))
        });
        let (mut updates, patience) =
            (self.updates.subscribe(), Duration::from_secs(request["timeout"].as_u64().unwrap()));
        tokio::time::timeout(patience, updates.wait_for(|updates| !updates.is_empty())).await.ok();
        json!(*self.updates.borrow())
    }
}

fn is_valid_message(message: &Value) -> bool {
    let units = text(&message["text"]).encode_utf16().count() as u64;
    let fits = |entity: &Value| {
        entity["offset"].as_u64().unwrap() + entity["length"].as_u64().unwrap() <= units
    };
    let mut buttons =
        message["reply_markup"]["inline_keyboard"][0].as_array().into_iter().flatten();
    (1..=4096).contains(&units)
        && list(&message["entities"]).iter().all(fits)
        && buttons.all(|button| (1..=64).contains(&text(&button["callback_data"]).len()))
}
