//! `aaa chat message`.

use std::process::ExitCode;

use anyhow::bail;
use jiff::{SignedDuration, Timestamp};

use super::folder::{Folder, Me, or_local_copy};
use super::history;
use super::session::{Conversation, Session, SessionId};
use crate::cli::Context;
use crate::cli::dm::{self, Outcome};
use crate::cli::message::Words;
use crate::cli::output::note;
use crate::cli::speaker::SpeakerArgs;
use crate::cli::task::wait;
use crate::client::{MessageFilter, Outgoing};
use crate::domain::{Content, Name, Part, Verdict, duration};

/// How far back to look for a received message that names a session.
const RECENT: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(clap::Args)]
#[command(after_help = dm::EXIT_CODES)]
pub struct Message {
    session_id: SessionId,
    #[command(flatten)]
    words: Words,
    /// Ask for the reply in this session of yours, and do not wait for it
    #[arg(long, value_name = "UUID")]
    parent_session_id: Option<SessionId>,
    /// Do not wait for the reply
    #[arg(long)]
    no_wait: bool,
    /// How long to wait for the reply. A later one still comes to the session
    #[arg(long, default_value = "25s", value_name = "DURATION", value_parser = duration::parse, conflicts_with_all = ["no_wait", "parent_session_id"])]
    timeout: SignedDuration,
}

impl Message {
    pub async fn run(self, context: &Context, speaker: &SpeakerArgs) -> anyhow::Result<ExitCode> {
        let mut text = self.words.text()?;
        if let Some(parent) = &self.parent_session_id {
            text = format!("{}\n{text}", parent.phrase());
        }
        let parts = [Content::Text(text).into()];
        let (folder, me) = (Folder::find()?, Me::find(context, speaker).await?);
        let outcome = match folder.session(&self.session_id)? {
            Some(session)
                if session.is_open_to(&me.name)
                    && folder.name_of(&session.agent_id)? != me.name =>
            {
                self.send(&folder, &me, session, &parts).await?
            }
            another_agents => self.answer(&me, another_agents, &parts).await?,
        };
        outcome.show(context)
    }

    async fn send(
        &self,
        folder: &Folder,
        me: &Me,
        session: Session,
        parts: &[Part],
    ) -> anyhow::Result<Outcome> {
        let peer = folder.name_of(&session.agent_id)?;
        let parent = self.parent_session_id.as_ref().filter(|id| **id != self.session_id);
        let parent = parent.map(|id| adopt(folder, &me.name, id, &session, &peer)).transpose()?;
        let claim = |stored: &mut Session| _ = stored.owner.get_or_insert(me.name.clone());
        let touched: Vec<_> =
            parent.into_iter().chain([folder.files.save(&session, claim)?]).collect();

        let (client, context_id) = (&me.speaker.client, Some(self.session_id.as_str()));
        let followed = !self.no_wait && self.parent_session_id.is_none();
        let message = Outgoing { to: &peer, parts, context_id, message_id: None, followed };
        let mut task = client.send_message(message).await?;
        if followed && task.metadata.verdict != Some(Verdict::Hold) {
            task = wait(client, task, Some(self.timeout)).await?;
        }
        if !task.has_ended() {
            note(format_args!(
                "The reply will appear in: aaa chat get-session {}",
                self.session_id
            ));
        }
        let outcome = Outcome::of(client, &peer, &task).await?;
        or_local_copy(folder.catch_up(me, &touched)).await;
        Ok(outcome)
    }

    /// Does what the phrase of `--parent-session-id` asks, in a session that is not mine.
    async fn answer(
        &self,
        me: &Me,
        local: Option<Session>,
        parts: &[Part],
    ) -> anyhow::Result<Outcome> {
        let (id, client) = (&self.session_id, &me.speaker.client);
        // It may be the session's owner, away from its workspace, who is taken for the default
        // agent. Its next question must not be sent as the other's answer.
        if let Some(session) = local.as_ref().filter(|_| me.speaker.is_guess) {
            session.ensure_open_to(&me.name)?;
        }
        let owner = local.as_ref().and_then(|session| session.owner.as_ref());
        let since = Some(Timestamp::now() - RECENT);
        let messages =
            client.messages(MessageFilter { peer: owner, context_id: None, since }).await?;
        let Some(asked) = history::to_answer(id, &me.name, &messages)? else {
            local.map(|session| session.ensure_open_to(&me.name)).transpose()?;
            bail!("{} has no session {id}, and has received no message that names it", me.name);
        };
        if asked.in_reply_to.is_none() {
            return Ok(client.reply(asked.id, parts, None).await?.into());
        }
        // The answer to a reply is a new message, so it has to be sent in the session itself.
        let (to, context_id) = (&asked.from, Some(id.as_str()));
        let message = Outgoing { to, parts, context_id, message_id: None, followed: false };
        Outcome::of(client, to, &client.send_message(message).await?).await
    }
}

/// Has `parent` follow the child's conversation. This comes before the send, so that no crash
/// can leave a reply with nowhere to land.
fn adopt(
    folder: &Folder,
    me: &Name,
    parent: &SessionId,
    child: &Session,
    peer: &Name,
) -> anyhow::Result<Session> {
    let parent = folder.session(parent)?.unwrap_or_else(|| {
        note(format_args!("Making the session {parent}, for the reply"));
        Session::new(parent.clone(), child.agent_id.clone(), child.topic.clone(), me.clone())
    });
    parent.ensure_open_to(me)?;
    let child = Conversation { peer: peer.clone(), context_id: child.session_id.clone() };
    folder.files.save(&parent, |stored| {
        stored.owner.get_or_insert(me.clone());
        if !stored.children.contains(&child) {
            stored.children.push(child);
        }
    })
}
