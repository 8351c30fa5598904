//! What seals without a reviewer: standing approvals, the rules, and the halt that stops both.

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use uuid::Uuid;

use super::markup::{Marked, When, render};
use super::visit::{Form, Visit};
use crate::api::App;
use crate::api::extract::Path;
use crate::api::operator::control::HaltRequest;
use crate::domain::{Digest, Scope, StandingApproval};
use crate::service::Result;

#[derive(Template)]
#[template(path = "controls.html")]
struct ControlsPage {
    visit: Visit,
    standing: Vec<StandingView>,
    rules: Option<RulesView>,
}

struct StandingView {
    approval: StandingApproval,
    /// None covers one exact action.
    tool: Option<Marked>,
    expires: When,
}

struct RulesView {
    count: usize,
    digest: Digest,
    since: When,
    source: Marked,
    failed_reload: Option<Marked>,
}

pub(super) async fn show(State(app): State<App>, visit: Visit) -> Result<Response> {
    let standing = app.service.standing_approvals(&visit.caller).await?;
    let standing = standing.into_iter().map(|approval| StandingView {
        tool: match &approval.scope {
            Scope::Tool(tool) => Some(Marked::line(tool)),
            Scope::Action(_) => None,
        },
        expires: When(approval.expires_at),
        approval,
    });
    let overview = app.service.rules(&visit.caller).await?;
    let differences = overview.describe_differences().join("\n");
    let rules = overview.active.map(|rules| RulesView {
        count: rules.set.len(),
        digest: rules.set.digest(),
        since: When(rules.since),
        source: Marked::block(rules.set.source().trim()),
        failed_reload: (!differences.is_empty()).then(|| Marked::block(&differences)),
    });
    Ok(render(&ControlsPage { visit, standing: standing.collect(), rules }))
}

pub(super) async fn halt(
    State(app): State<App>,
    visit: Visit,
    Form(HaltRequest { reason }): Form<HaltRequest>,
) -> Result<Response> {
    app.service.halt(&visit.caller, reason).await?;
    Ok(visit.root.redirect("/controls"))
}

pub(super) async fn resume(State(app): State<App>, visit: Visit) -> Result<Response> {
    app.service.resume(&visit.caller).await?;
    Ok(visit.root.redirect("/controls"))
}

pub(super) async fn revoke(
    State(app): State<App>,
    visit: Visit,
    Path(id): Path<Uuid>,
) -> Result<Response> {
    app.service.revoke_standing_approval(&visit.caller, id).await?;
    Ok(visit.root.redirect("/controls"))
}
