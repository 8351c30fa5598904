//! From the gateway's messages to a session's history. No I/O.

use std::collections::{BTreeSet, HashSet};

use anyhow::ensure;

use super::session::{Exchange, SessionId, last_or_new};
use crate::api::agents::MessageView;
use crate::cli::output::time;
use crate::domain::{Content, Name, Part, Phase};

fn asks_for_reply_in(message: &MessageView, session: &SessionId) -> bool {
    let first = message.parts.first().map(|part| &part.content);
    matches!(first, Some(Content::Text(text)) if text.starts_with(&session.phrase()))
}

/// Of another conversation, my messages that asked for a reply in `parent`, and their replies.
pub fn routed_to(
    parent: &SessionId,
    me: &Name,
    mut messages: Vec<MessageView>,
) -> Vec<MessageView> {
    let mut routed = HashSet::new();
    messages.retain(|message| {
        let belongs = (message.from == *me && asks_for_reply_in(message, parent))
            || message.in_reply_to.is_some_and(|id| routed.contains(&id));
        belongs && routed.insert(message.id)
    });
    messages
}

/// Adds what the history lacks. It removes nothing, so it outlasts the gateway's retention.
pub fn merge(history: &mut Vec<Exchange>, me: &Name, messages: &[MessageView]) {
    // A message whose content has been erased has no parts.
    for message in messages.iter().filter(|message| !message.parts.is_empty()) {
        let id = Some(message.id);
        let text = || message.parts.iter().map(Part::transcript).collect::<Vec<_>>().join("\n");
        let alone = |peer: &Name| Exchange {
            timestamp: time(message.at),
            peer: Some(peer.clone()),
            ..Exchange::default()
        };
        if message.from == *me {
            let line = last_or_new(history, |line| line.to_id == id, || alone(&message.to));
            (line.to_id, line.to_message, line.state) = (id, Some(text()), Some(message.state));
        } else if history.iter().all(|line| line.incoming_id != id) {
            let awaits_it = |line: &Exchange| {
                line.incoming_id.is_none()
                    && line.to_id.is_some()
                    && line.to_id == message.in_reply_to
            };
            let line = last_or_new(history, awaits_it, || alone(&message.from));
            (line.incoming_id, line.incoming_message) = (id, Some(text()));
        }
    }
}

/// The received message that `message SESSION` answers, when the session is another agent's:
/// the oldest that names it and has no answer yet, or else the latest that names it.
pub fn to_answer<'a>(
    session: &SessionId,
    me: &Name,
    messages: &'a [MessageView],
) -> anyhow::Result<Option<&'a MessageView>> {
    let received = || messages.iter().filter(|message| message.from != *me);
    let mut naming: Vec<_> = received().filter(|m| asks_for_reply_in(m, session)).collect();
    let in_its_context = |m: &&MessageView| m.context_id == session.as_str();
    naming.extend(received().filter(in_its_context).filter(|m| m.in_reply_to.is_none()));
    naming.sort_by_key(|message| message.at);
    // Whoever has learned the id can name it, and must not be sent an answer meant for another.
    let senders: BTreeSet<_> = naming.iter().map(|message| &message.from).collect();
    ensure!(
        senders.len() <= 1,
        "messages from {} all name this session: answer one by its id, with `aaa dm reply`",
        Name::list(senders)
    );
    let is_answered = |asked: &MessageView| {
        let mut replies = messages.iter().filter(|m| m.in_reply_to == Some(asked.id));
        asked.state != Phase::Sent || replies.any(|m| m.state != Phase::Voided)
    };
    Ok(naming.iter().find(|message| !is_answered(message)).or(naming.last()).copied())
}
