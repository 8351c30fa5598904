//! Hears the buttons, by long polling, so that the gateway needs no public address.

use std::time::Duration;

use anyhow::Context;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::Telegram;
use crate::delivery::Courier;
use crate::delivery::chat::SlowDown;
use crate::delivery::notice::Notice;
use crate::domain::redaction::redact_text;
use crate::domain::text::shortened;
use crate::domain::{News, TaskId};
use crate::service::{Error, ErrorKind, Result};

/// Telegram serves one poller for each bot.
const TURN: &str = "telegram poller";
const LONG_POLL: Duration = Duration::from_secs(10);
const CALL_DEADLINE: Duration = Duration::from_secs(15);
const TURN_LENGTH: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_secs(2);
/// Telegram shows at most 200 characters in answer to a press.
const ANSWER_CHARS: usize = 190;

/// Nobody is offered to approve what they cannot see whole.
pub(super) fn buttons(notice: &Notice) -> Vec<Value> {
    let button =
        |label: &str| json!({"text": label, "callback_data": format!("{label} {}", notice.id)});
    let approve = notice.is_approvable().then(|| button("Approve"));
    approve.into_iter().chain([button("Reject")]).collect()
}

pub(in crate::delivery) async fn hear_presses(courier: &Courier, stop: &CancellationToken) {
    let Some(telegram) = &courier.destinations.telegram else { return };
    let (mut offset, mut failing) = (None, false);
    let polling = async {
        loop {
            if !courier.store.take_turn(TURN, TURN_LENGTH).await.unwrap_or(false) {
                sleep(PAUSE).await;
            } else if let Err(error) = poll(courier, telegram, &mut offset).await {
                if !std::mem::replace(&mut failing, true) {
                    tracing::warn!("cannot hear Telegram's buttons: {error:#}");
                }
                sleep(error.downcast_ref().map_or(PAUSE, |SlowDown(asked)| PAUSE.max(*asked)))
                    .await;
            } else {
                failing = false;
            }
        }
    };
    stop.run_until_cancelled(polling).await;
    courier.store.end_turn(TURN, Duration::ZERO).await.ok();
}

/// A press that a dying replica had not confirmed is heard again, and then finds its work done.
async fn poll(
    courier: &Courier,
    telegram: &Telegram,
    offset: &mut Option<i64>,
) -> anyhow::Result<()> {
    let mut request =
        json!({"timeout": LONG_POLL.as_secs(), "allowed_updates": ["callback_query"]});
    if let Some(offset) = offset {
        request["offset"] = (*offset).into();
    }
    let asked = Instant::now();
    let updates = timeout(CALL_DEADLINE, telegram.call(courier, "getUpdates", &request)).await??;
    // Now confirmed. Kept longer, it could hide presses: after a quiet week ids start anew.
    *offset = None;
    for update in updates.as_array().context("getUpdates gave no list")? {
        *offset = update["update_id"].as_i64().map(|id| id.saturating_add(1));
        let Some(press) = update.get("callback_query") else { continue };
        let outcome = decide(courier, telegram, press).await;
        let text = outcome.as_ref().map_or_else(ToString::to_string, String::clone);
        let answer = json!({"callback_query_id": press["id"], "text": shortened(&redact_text(&text), ANSWER_CHARS), "show_alert": outcome.is_err()});
        // It is refused if the press is old, and the decision stands either way.
        timeout(CALL_DEADLINE, telegram.call(courier, "answerCallbackQuery", &answer)).await.ok();
    }
    // A server that does not hold the call open must not be asked in a tight loop.
    if offset.is_none() {
        sleep_until(asked + PAUSE).await;
    }
    Ok(())
}

async fn decide(courier: &Courier, telegram: &Telegram, press: &Value) -> Result<String> {
    let service = &courier.service;
    let user =
        press["from"]["id"].as_i64().ok_or_else(|| Error::invalid("the press has no user"))?;
    let reviewer = service.reviewer_on_telegram(user).await?;
    // A client can send any data, and anyone can forward a message to another chat.
    let in_our_chat = press["message"]["chat"]["id"] == telegram.chat_id;
    let button =
        press["data"].as_str().and_then(|data| data.split_once(' ')).filter(|_| in_our_chat);
    let (label, id) =
        button.ok_or_else(|| Error::invalid("this is not one of the gateway's buttons"))?;
    let id: TaskId = id.parse()?;
    let task = match label {
        // Checked again, since a button can be forged or come from an earlier version.
        "Approve" if Notice::load(courier, id, News::Opened).await?.is_approvable() => {
            service.approve(&reviewer, id, None, None).await?
        }
        "Reject" => service.reject(&reviewer, id, None, None).await?,
        _ => {
            return Err(Error::new(
                ErrorKind::Forbidden,
                "open this hold in the console to approve it",
            ));
        }
    };
    Ok(if task.state().has_ended() {
        task.progress.status.to_string()
    } else {
        "Your approval is recorded. The hold needs more.".to_owned()
    })
}
