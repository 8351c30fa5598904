//! Notices for Telegram and Slack: one message a turn, however many replicas there are, and a
//! digest in place of a backlog.

use std::time::Duration;

use anyhow::{Context, bail};
use futures_util::{StreamExt, stream};
use tokio::time::timeout;

use super::Courier;
use super::notice::{Digest, Notice};
use super::worker::{ATTEMPT_DEADLINE, Fate, LEASE};
use crate::domain::{Channel, Job, News};
use crate::store::{self, Claimed, Receiver, TelegramMessage};

const LONGEST_PAUSE: Duration = Duration::from_secs(3600);
/// Up to this many holds that wait together each get their own message.
const TOLD_SINGLY: usize = 3;
const MOST_IN_A_DIGEST: u16 = 1000;

/// The service asked for this long a pause.
#[derive(Debug, thiserror::Error)]
#[error("rate limited")]
pub(super) struct SlowDown(pub Duration);

pub(super) enum Message<'a> {
    One(&'a Notice),
    Many(Digest),
    Edit(&'a Notice, TelegramMessage),
}

pub(super) fn channel_of(receiver: &Receiver) -> Option<Channel> {
    [Channel::Telegram, Channel::Slack]
        .into_iter()
        .find(|channel| receiver.agent.is_empty() && receiver.origin == channel.as_str())
}

/// Telegram allows 20 messages a minute in a group, and Slack one a second.
fn pace(channel: Channel) -> Duration {
    match channel {
        Channel::Telegram => Duration::from_millis(3100),
        Channel::Slack => Duration::from_millis(1100),
        Channel::Webhook => Duration::ZERO,
    }
}

/// Sends at most one message, if the chat's turn is free.
pub(super) async fn take_turn(
    courier: &Courier,
    receiver: &Receiver,
) -> store::Result<Vec<(Claimed, Fate)>> {
    let Some(channel) = channel_of(receiver) else { return Ok(Vec::new()) };
    let (store, turn) = (&courier.store, &receiver.origin);
    if !store.take_turn(turn, 2 * LEASE).await? {
        return Ok(Vec::new());
    }
    let mut claimed =
        store.claim_deliveries(&[(receiver.clone(), MOST_IN_A_DIGEST)], 2 * LEASE).await?;
    claimed.sort_by_key(|claimed| claimed.id);
    let (mut fates, notices) = read(courier, &claimed).await;

    let mut pause = Duration::ZERO;
    if let Some((message, covered)) = choose(courier, &notices, &mut fates).await? {
        let sent = timeout(ATTEMPT_DEADLINE, send(courier, channel, message)).await;
        let sent = sent.unwrap_or_else(|late| Err(late.into()));
        pause = pace(channel);
        if let Some(SlowDown(asked)) = sent.as_ref().err().and_then(|error| error.downcast_ref()) {
            pause = (*asked).clamp(pause, LONGEST_PAUSE);
        } else {
            let fate = Fate::of(sent);
            covered.into_iter().for_each(|index| fates[index] = fate.clone());
        }
    }
    store.end_turn(turn, pause).await.ok();
    Ok(claimed.into_iter().zip(fates).collect())
}

/// The fate of each job so far, and by their index the notices that are still worth sending.
async fn read(courier: &Courier, claimed: &[Claimed]) -> (Vec<Fate>, Vec<(usize, Notice)>) {
    let jobs: Vec<Job> = claimed.iter().map(|claimed| claimed.job.clone()).collect();
    let loads = stream::iter(jobs).map(|job| async move {
        match job {
            Job::Notice { task, news, .. } => Notice::load(courier, task, news).await.map(Some),
            _ => Ok(None),
        }
    });
    let mut loaded = loads.buffered(16);
    let (mut fates, mut notices) = (Vec::new(), Vec::new());
    while let Some(notice) = loaded.next().await {
        fates.push(match notice {
            Ok(Some(notice)) if !notice.is_stale() => {
                notices.push((fates.len(), notice));
                Fate::Postponed
            }
            Ok(_) => Fate::Done,
            Err(error) => Fate::Failed(error.to_string()),
        });
    }
    (fates, notices)
}

/// The one message to send now, and which jobs it covers. Open holds come before edits.
async fn choose<'a>(
    courier: &Courier,
    notices: &'a [(usize, Notice)],
    fates: &mut [Fate],
) -> store::Result<Option<(Message<'a>, Vec<usize>)>> {
    let (closed, open): (Vec<_>, Vec<_>) =
        notices.iter().partition(|(_, notice)| notice.news == News::Closed);
    let messages = courier
        .store
        .telegram_messages(&closed.iter().map(|(_, notice)| notice.id).collect::<Vec<_>>())
        .await?;
    let mut edit = None;
    for (index, notice) in closed {
        match messages.iter().find(|(task, _)| *task == notice.id) {
            Some((_, message)) => {
                edit = edit.or(Some((Message::Edit(notice, *message), vec![*index])))
            }
            // It was told of in a digest, or not at all.
            None => fates[*index] = Fate::Done,
        }
    }
    Ok(match open.as_slice() {
        [] => edit,
        [(index, first), ..] if open.len() <= TOLD_SINGLY => {
            Some((Message::One(first), vec![*index]))
        }
        _ => {
            let (covered, all): (Vec<usize>, Vec<&Notice>) =
                open.iter().map(|(index, notice)| (*index, notice)).unzip();
            Some((Message::Many(Digest::of(courier, &all)), covered))
        }
    })
}

async fn send(courier: &Courier, channel: Channel, message: Message<'_>) -> anyhow::Result<()> {
    const UNSET: &str = "the channel is not set on this replica";
    let to = &courier.destinations;
    match channel {
        Channel::Telegram => to.telegram.as_ref().context(UNSET)?.send(courier, message).await,
        Channel::Slack => to.slack.as_ref().context(UNSET)?.send(courier, message).await,
        Channel::Webhook => bail!("the webhook is not a chat"),
    }
}
