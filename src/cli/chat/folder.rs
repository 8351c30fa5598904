//! One agent's sessions: the local files, caught up from the gateway.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Context as _;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::timeout;

use super::files::Files;
use super::history;
use super::session::{Session, SessionId};
use crate::cli::Context;
use crate::cli::openclaw::folder::{self as openclaw_folder, Installation};
use crate::cli::output::note;
use crate::cli::speaker::{Speaker, SpeakerArgs};
use crate::client::MessageFilter;
use crate::domain::Name;
use crate::domain::text::visible;

/// How long a command that only reads waits for the gateway before it shows the local copy.
const PATIENCE: Duration = Duration::from_secs(10);
const CALLS_AT_ONCE: usize = 8;

/// OpenClaw's folder, as far as sessions need it.
pub struct Folder {
    pub files: Files,
    names: BTreeMap<String, Name>,
}

/// Who is speaking.
pub struct Me {
    pub name: Name,
    pub speaker: Speaker,
}

impl Me {
    pub async fn find(context: &Context, args: &SpeakerArgs) -> anyhow::Result<Self> {
        let speaker = args.resolve(context)?;
        Ok(Self { name: speaker.name().await?, speaker })
    }

    /// For commands that also work from the files alone.
    pub async fn if_known(context: &Context, args: &SpeakerArgs) -> anyhow::Result<Option<Self>> {
        if args.is_explicit() {
            return Self::find(context, args).await.map(Some);
        }
        Ok(or_local_copy(Self::find(context, args)).await)
    }
}

/// Runs a step that needs the gateway, and goes on without it if it fails.
pub async fn or_local_copy<T>(step: impl Future<Output = anyhow::Result<T>>) -> Option<T> {
    let outcome = timeout(PATIENCE, step).await.context("the gateway is slow to answer").flatten();
    let report = |error: &anyhow::Error| {
        note(format_args!("Using the local copy only: {}", visible(&format!("{error:#}"))));
    };
    outcome.inspect_err(report).ok()
}

impl Folder {
    pub fn find() -> anyhow::Result<Self> {
        let dir = openclaw_folder::find()?;
        let names = Installation::names(&dir)?;
        Ok(Self { files: Files::in_folder(&dir), names })
    }

    /// The gateway name of a local agent. Any other id is taken as a gateway name itself.
    pub fn name_of(&self, agent: &str) -> anyhow::Result<Name> {
        match self.names.get(&agent.to_lowercase()) {
            Some(name) => Ok(name.clone()),
            None => Ok(agent.parse()?),
        }
    }

    pub fn is_local(&self, name: &Name) -> bool {
        self.names.values().any(|known| known == name)
    }

    pub fn session(&self, id: &SessionId) -> anyhow::Result<Option<Session>> {
        Ok(self.files.sessions()?.into_iter().find(|session| session.session_id == *id))
    }

    pub async fn catch_up(&self, me: &Me, sessions: &[Session]) -> anyhow::Result<()> {
        // A session that no one has claimed has never been used through the gateway.
        let own = sessions.iter().filter(|session| session.owner.as_ref() == Some(&me.name));
        let calls = stream::iter(own).map(|session| self.catch_up_one(me, session));
        calls.buffer_unordered(CALLS_AT_ONCE).try_collect().await
    }

    /// Reads the whole conversation each time: a held reply appears late, behind any cursor.
    async fn catch_up_one(&self, me: &Me, session: &Session) -> anyhow::Result<()> {
        let (id, client) = (&session.session_id, &me.speaker.client);
        let peer = self.name_of(&session.agent_id)?;
        let mut messages = client.messages(MessageFilter::conversation(&peer, id.as_str())).await?;
        for child in &session.children {
            let filter = MessageFilter::conversation(&child.peer, child.context_id.as_str());
            messages.extend(history::routed_to(id, &me.name, client.messages(filter).await?));
        }
        messages.sort_by_key(|message| message.at);
        self.files.record(id, |lines| history::merge(lines, &me.name, &messages))
    }
}
