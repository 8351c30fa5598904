//! Agents and reviewers, for admins.

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use super::markup::{Marked, When, render, sentence};
use super::visit::{Form, Visit};
use crate::api::App;
use crate::api::error::with_status;
use crate::api::extract::Path;
use crate::domain::{Account, AccountKind, Name, Principal, Role};
use crate::service::{AccountAction, IssuedToken, Probe, Result};

#[derive(Template)]
#[template(path = "accounts.html")]
struct AccountsPage {
    visit: Visit,
    agents: Vec<Account>,
    reviewers: Vec<Account>,
    issued: Option<IssuedToken>,
    tested: Option<(Name, Probe)>,
    problem: Option<Marked>,
}

#[derive(Deserialize)]
pub(super) struct New {
    name: String,
    role: Role,
}

#[derive(Deserialize)]
pub(super) struct Existing {
    kind: AccountKind,
    name: Name,
}

pub(super) async fn show(State(app): State<App>, visit: Visit) -> Result<Response> {
    Ok(render(&AccountsPage::load(&app, visit).await?))
}

pub(super) async fn create(
    State(app): State<App>,
    visit: Visit,
    Form(New { name, role }): Form<New>,
) -> Result<Response> {
    let issued = match name.trim().parse::<Name>() {
        Ok(name) => app.service.create_account(&visit.caller, Principal { name, role }).await,
        Err(invalid) => Err(invalid.into()),
    };
    Ok(AccountsPage::load(&app, visit).await?.showing(issued))
}

pub(super) async fn rotate(
    State(app): State<App>,
    visit: Visit,
    Form(Existing { kind, name }): Form<Existing>,
) -> Result<Response> {
    let issued = app.service.rotate_token(&visit.caller, kind, name).await;
    Ok(AccountsPage::load(&app, visit).await?.showing(issued))
}

pub(super) async fn test(
    State(app): State<App>,
    visit: Visit,
    Form(Existing { name, .. }): Form<Existing>,
) -> Result<Response> {
    let probe = app.service.test_agent(&visit.caller, &name).await?;
    Ok(render(&AccountsPage {
        tested: Some((name, probe)),
        ..AccountsPage::load(&app, visit).await?
    }))
}

pub(super) async fn act(
    State(app): State<App>,
    visit: Visit,
    Path(action): Path<AccountAction>,
    Form(Existing { kind, name }): Form<Existing>,
) -> Result<Response> {
    app.service.act_on_account(&visit.caller, kind, name, action).await?;
    Ok(visit.root.redirect("/accounts"))
}

impl AccountsPage {
    async fn load(app: &App, visit: Visit) -> Result<Self> {
        let agents = app.service.accounts(&visit.caller, AccountKind::Agent).await?;
        let reviewers = app.service.accounts(&visit.caller, AccountKind::Reviewer).await?;
        Ok(Self { visit, agents, reviewers, issued: None, tested: None, problem: None })
    }

    /// In the answer itself, since a token must not pass through an address.
    fn showing(self, issued: Result<IssuedToken>) -> Response {
        match issued {
            Ok(issued) => render(&Self { issued: Some(issued), ..self }),
            Err(error) => {
                with_status(error.kind, render(&Self { problem: Some(sentence(&error)), ..self }))
            }
        }
    }
}

fn added(account: &Account) -> When {
    When(account.created_at)
}

fn is_admin(account: &Account) -> bool {
    account.principal.role == Role::Admin
}
