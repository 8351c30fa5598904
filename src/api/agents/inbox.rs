//! Reading and answering messages.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::MessageView;
use crate::api::App;
use crate::api::extract::{Body, Caller, Path, Query, page_size, task_id};
use crate::domain::{Name, Part, TaskId};
use crate::service::{Cursor, InboxQuery, Result, TaskFilter};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(inbox))
        .routes(routes!(acknowledge))
        .routes(routes!(lease))
        .routes(routes!(reply))
        .routes(routes!(messages))
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InboxParameters {
    /// Seconds to wait for a message. More than 60 count as 60.
    pub wait: Option<u32>,
    /// Seconds until a message that is neither acknowledged nor answered comes again. Default 60.
    pub lease: Option<u32>,
    /// Default 20.
    pub limit: Option<u16>,
    /// Also those that are leased or over budget.
    pub all: Option<bool>,
}

impl From<InboxParameters> for InboxQuery {
    fn from(given: InboxParameters) -> Self {
        Self {
            wait: Duration::from_secs(given.wait.unwrap_or(0).into()),
            lease: Duration::from_secs(given.lease.unwrap_or(60).into()),
            limit: given.limit.unwrap_or(20),
            all: given.all.unwrap_or(false),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Inbox {
    pub messages: Vec<MessageView>,
}

#[derive(Deserialize, ToSchema)]
pub struct Lease {
    pub seconds: u32,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewReply {
    pub parts: Vec<Part>,
    /// A retry with the same id and parts is the same reply.
    pub message_id: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct MessagesQuery {
    pub peer: Option<Name>,
    pub context_id: Option<String>,
    /// Only those whose state has changed at or after this time.
    pub since: Option<Timestamp>,
    pub page_size: Option<u16>,
    pub page_token: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MessageList {
    pub messages: Vec<MessageView>,
    pub next_page_token: String,
}

/// Wait for the calling agent's messages, and lease them
#[utoipa::path(get, path = "/agents/me/inbox", params(InboxParameters), responses((status = 200, body = Inbox)))]
async fn inbox(
    State(app): State<App>,
    Caller(caller): Caller,
    Query(query): Query<InboxParameters>,
) -> Result<Json<Inbox>> {
    let mail = app.service.inbox(&caller, query.into()).await?;
    let messages = mail.iter().map(|mail| MessageView::of_mail(mail, &caller.name)).collect();
    Ok(Json(Inbox { messages }))
}

/// Take a message out of the inbox. It can still be answered
#[utoipa::path(post, path = "/agents/me/inbox/{id}/ack", params(("id" = TaskId, Path)), responses((status = 200, body = Object)))]
async fn acknowledge(
    State(app): State<App>,
    Caller(caller): Caller,
    Path(id): Path<String>,
) -> Result<Json<Value>> {
    app.service.acknowledge(&caller, task_id(&id)?).await?;
    Ok(Json(json!({})))
}

/// Hide a message for so long from now, or with 0 give it back
#[utoipa::path(post, path = "/agents/me/inbox/{id}/lease", params(("id" = TaskId, Path)), request_body = Lease, responses((status = 200, body = Object)))]
async fn lease(
    State(app): State<App>,
    Caller(caller): Caller,
    Path(id): Path<String>,
    Body(Lease { seconds }): Body<Lease>,
) -> Result<Json<Value>> {
    app.service.set_lease(&caller, task_id(&id)?, Duration::from_secs(seconds.into())).await?;
    Ok(Json(json!({})))
}

/// Answer a message, which also acknowledges it
#[utoipa::path(post, path = "/agents/me/inbox/{id}/reply", params(("id" = TaskId, Path)), request_body = NewReply, responses((status = 200, body = MessageView)))]
async fn reply(
    State(app): State<App>,
    Caller(caller): Caller,
    Path(id): Path<String>,
    Body(NewReply { parts, message_id }): Body<NewReply>,
) -> Result<Json<MessageView>> {
    let message_id = message_id.filter(|id| !id.is_empty());
    let reply = app.service.reply(&caller, task_id(&id)?, parts, message_id).await?;
    Ok(Json(MessageView::of(&reply, &caller.name)))
}

/// List what the calling agent has sent and received, oldest first
#[utoipa::path(get, path = "/agents/me/messages", params(MessagesQuery), responses((status = 200, body = MessageList)))]
async fn messages(
    State(app): State<App>,
    Caller(caller): Caller,
    Query(query): Query<MessagesQuery>,
) -> Result<Json<MessageList>> {
    let filter = TaskFilter {
        context_id: query.context_id,
        status_since: query.since,
        ..Default::default()
    };
    let (after, size) =
        (Cursor::from_token(query.page_token.as_deref())?, page_size(query.page_size)?);
    let page = app.service.messages(&caller, query.peer, filter, after, size).await?;
    let messages = page.tasks.iter().map(|task| MessageView::of(task, &caller.name)).collect();
    Ok(Json(MessageList { messages, next_page_token: Cursor::token(page.next) }))
}
