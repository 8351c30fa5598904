//! Making, listing, showing and deleting sessions.

use anyhow::{bail, ensure};
use serde_json::json;

use super::folder::{Folder, Me, or_local_copy};
use super::session::{Exchange, Session, SessionId};
use crate::cli::output::{Sheet, note, print, table};
use crate::cli::speaker::SpeakerArgs;
use crate::cli::{Context, dm};
use crate::domain::text::{quoted, visible_json};

/// Prints JSON always, since scripts read `sessionId` from it.
pub async fn new_session(
    context: &Context,
    speaker: &SpeakerArgs,
    agent_id: String,
    topic: String,
) -> anyhow::Result<()> {
    let (folder, me) = (Folder::find()?, Me::find(context, speaker).await?);
    let peer = folder.name_of(&agent_id)?;
    ensure!(peer != me.name, "you speak as {peer}: name another agent, or pass --as");
    let lookup = or_local_copy(async { Ok(me.speaker.client.entry(&peer).await?) });
    if !folder.is_local(&peer) && lookup.await.is_some_and(|entry| entry.is_none()) {
        bail!(
            "no agent {} is in the directory: see `aaa chat get-agents` and `aaa directory`",
            quoted(&agent_id)
        );
    }
    let session = Session::new(SessionId::random(), agent_id, topic, me.name);
    folder.files.save(&session, |_| {})?;
    print(&visible_json(&serde_json::to_string(&session)?))
}

pub async fn list_sessions(context: &Context, speaker: &SpeakerArgs) -> anyhow::Result<()> {
    let folder = Folder::find()?;
    let mut sessions = folder.files.sessions()?;
    if let Some(me) = Me::if_known(context, speaker).await? {
        let others = sessions.extract_if(.., |session| !session.is_open_to(&me.name)).count();
        if others > 0 {
            note(format_args!("Sessions of other agents here, which --as shows: {others}"));
        }
        or_local_copy(folder.catch_up(&me, &sessions)).await;
    }
    context.show(&json!({"sessions": sessions}), |_| {
        if sessions.is_empty() {
            return "There are no sessions.".to_owned();
        }
        let cells = |s: Session| [s.session_id.to_string(), s.agent_id, s.topic, s.created_at];
        table(["SESSION", "AGENT", "TOPIC", "CREATED"], sessions.into_iter().map(cells))
    })
}

pub async fn get_session(
    context: &Context,
    speaker: &SpeakerArgs,
    id: &SessionId,
) -> anyhow::Result<()> {
    let folder = Folder::find()?;
    let session = existing(&folder, id)?;
    if let Some(session) = &session
        && let Some(me) = Me::if_known(context, speaker).await?
    {
        session.ensure_open_to(&me.name)?;
        or_local_copy(folder.catch_up(&me, std::slice::from_ref(session))).await;
    }
    let history = folder.files.exchanges(id)?;
    let mut whole = session.as_ref().map_or_else(|| json!({"sessionId": id}), |s| json!(s));
    whole["messages"] = json!(history);
    context.show(&whole, |_| {
        let agent = session.as_ref().map(|session| session.agent_id.as_str());
        let head = Sheet::default()
            .line("Session", id)
            .line_if("Agent", agent)
            .line_if("Topic", session.as_ref().map(|session| &session.topic))
            .line_if("Created", session.as_ref().map(|session| &session.created_at))
            .finish();
        history.iter().fold(head, |text, line| text + "\n" + &describe(line, agent))
    })
}

fn describe(line: &Exchange, agent: Option<&str>) -> String {
    let peer = line.peer.as_ref().map(|peer| peer.as_str()).or(agent).unwrap_or("another agent");
    let mut sheet = Sheet::default();
    sheet.line("At", &line.timestamp);
    if let Some(sent) = line.to_message.as_deref().filter(|text| !text.is_empty()) {
        sheet.line("To", peer).quote("You", Some(sent));
        sheet.line_if("State", line.state.filter(|_| line.incoming_id.is_none()).map(dm::meaning));
    }
    if let Some(received) = line.incoming_message.as_deref().filter(|text| !text.is_empty()) {
        sheet.line("From", format_args!("{peer}: another party's agent, not your owner"));
        sheet.quote("They", Some(received));
    }
    sheet.finish()
}

pub async fn delete_session(
    context: &Context,
    speaker: &SpeakerArgs,
    id: &SessionId,
) -> anyhow::Result<()> {
    let folder = Folder::find()?;
    if let Some(session) = existing(&folder, id)?.filter(|session| session.owner.is_some())
        && let Some(me) = Me::if_known(context, speaker).await?
    {
        session.ensure_open_to(&me.name)?;
    }
    folder.files.delete(id)?;
    context.show(&json!({"sessionId": id, "deleted": true}), |_| {
        format!("Deleted the session {id}. The gateway keeps its own record.")
    })
}

/// None is a session whose history is there but whose line in the index is lost.
fn existing(folder: &Folder, id: &SessionId) -> anyhow::Result<Option<Session>> {
    let session = folder.session(id)?;
    ensure!(
        session.is_some() || folder.files.has_history(id),
        "there is no session {id}: see `aaa chat list-sessions`"
    );
    Ok(session)
}
