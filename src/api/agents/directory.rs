//! The directory, an agent's own persona, and friend requests.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use url::Url;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::api::App;
use crate::api::extract::{Body, Caller, Path, Query, page_size};
use crate::domain::{DmPolicy, Name, Persona, PersonaChange, TaskId};
use crate::outbound::join;
use crate::service::{DirectoryEntry, Result};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list))
        .routes(routes!(me))
        .routes(routes!(set_persona))
        .routes(routes!(one))
        .routes(routes!(pair))
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct DirectoryQuery {
    /// Words that must all be in the name or the description.
    pub q: Option<String>,
    pub page_size: Option<u16>,
    pub page_token: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AgentEntry {
    pub name: Name,
    /// The agent's own words. No verdict covers them.
    pub description: String,
    pub dm_policy: DmPolicy,
    /// With the caller.
    pub paired: bool,
    /// Its A2A endpoint.
    pub url: String,
}

impl AgentEntry {
    fn of(DirectoryEntry { name, persona, paired }: DirectoryEntry, base: &Url) -> Self {
        let url = join(base, ["agents", name.as_str(), "a2a"]).into();
        Self { name, description: persona.description, dm_policy: persona.dm_policy, paired, url }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentList {
    pub agents: Vec<AgentEntry>,
    pub next_page_token: String,
}

#[skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct PersonaView {
    pub name: Name,
    #[serde(flatten)]
    pub persona: Persona,
    /// The task in which a looser policy waits for a reviewer.
    pub request: Option<TaskId>,
}

#[skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct PairingAsked {
    pub paired: bool,
    pub code: Option<String>,
    pub request: Option<TaskId>,
}

/// Search the directory of agents
#[utoipa::path(get, path = "/agents", params(DirectoryQuery), responses((status = 200, body = AgentList)))]
async fn list(
    State(app): State<App>,
    Caller(caller): Caller,
    Query(query): Query<DirectoryQuery>,
) -> Result<Json<AgentList>> {
    // The token is the first name on its page.
    let (size, first) = (page_size(query.page_size)?.into(), query.page_token.unwrap_or_default());
    let found = app.service.directory(&caller, &query.q.unwrap_or_default()).await?;
    let mut rest = found.into_iter().skip_while(|entry| entry.name.as_str() < first.as_str());
    let page =
        rest.by_ref().take(size).map(|entry| AgentEntry::of(entry, app.service.public_url()));
    let agents = page.collect();
    let next_page_token = rest.next().map(|entry| entry.name.to_string()).unwrap_or_default();
    Ok(Json(AgentList { agents, next_page_token }))
}

/// Get one agent's entry
#[utoipa::path(get, path = "/agents/{name}", params(("name" = Name, Path)), responses((status = 200, body = AgentEntry)))]
async fn one(
    State(app): State<App>,
    Caller(caller): Caller,
    Path(name): Path<Name>,
) -> Result<Json<AgentEntry>> {
    let entry = app.service.directory_entry(Some(&caller), &name).await?;
    Ok(Json(AgentEntry::of(entry, app.service.public_url())))
}

/// Get the calling agent's name and persona
#[utoipa::path(get, path = "/agents/me", responses((status = 200, body = PersonaView)))]
async fn me(State(app): State<App>, Caller(caller): Caller) -> Result<Json<PersonaView>> {
    let persona = app.service.persona(&caller).await?;
    Ok(Json(PersonaView { name: caller.name, persona, request: None }))
}

/// Change the calling agent's persona. A looser policy waits for a reviewer, and the answer is 202
#[utoipa::path(patch, path = "/agents/me/persona", request_body = PersonaChange, responses((status = 200, body = PersonaView)))]
async fn set_persona(
    State(app): State<App>,
    Caller(caller): Caller,
    Body(change): Body<PersonaChange>,
) -> Result<(StatusCode, Json<PersonaView>)> {
    let (persona, request) = app.service.set_persona(&caller, change).await?;
    let status = if request.is_some() { StatusCode::ACCEPTED } else { StatusCode::OK };
    let request = request.map(|task| task.id);
    Ok((status, Json(PersonaView { name: caller.name, persona, request })))
}

/// Ask a reviewer to pair the calling agent with this one
#[utoipa::path(post, path = "/agents/{name}/pair", params(("name" = Name, Path)), responses((status = 200, body = PairingAsked)))]
async fn pair(
    State(app): State<App>,
    Caller(caller): Caller,
    Path(name): Path<Name>,
) -> Result<Json<PairingAsked>> {
    let request = app.service.ask_to_pair(&caller, &name).await?.map(|task| task.id);
    Ok(Json(PairingAsked { paired: request.is_none(), code: request.map(TaskId::code), request }))
}
