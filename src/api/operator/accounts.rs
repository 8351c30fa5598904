//! Agents and reviewers. Both have the same routes.

use std::collections::BTreeMap;

use axum::extract::State;
use axum::{Extension, Json};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::api::App;
use crate::api::extract::{Body, Caller, Path};
use crate::domain::{Account, AccountKind, Name, Principal, Role};
use crate::service::{AccountAction, Error, IssuedToken, Result};

type Kind = Extension<AccountKind>;

pub(super) fn routes(kind: AccountKind) -> OpenApiRouter<App> {
    let own = match kind {
        AccountKind::Agent => OpenApiRouter::new(),
        AccountKind::Reviewer => OpenApiRouter::new().routes(routes!(link)),
    };
    own.routes(routes!(list, create))
        .routes(routes!(rotate))
        .routes(routes!(act))
        .route_layer(Extension(kind))
}

pub(super) fn restore_routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(resume_restored_accounts))
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ResumedAccounts {
    pub agents: Vec<Name>,
    pub reviewers: Vec<Name>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAccount {
    pub name: Name,
    #[serde(default)]
    pub admin: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Link {
    /// Null ends the link.
    pub telegram_user: Option<i64>,
}

/// The accounts, under the key `agents` or `reviewers`.
pub type AccountList = BTreeMap<String, Vec<AccountView>>;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AccountView {
    pub name: Name,
    pub role: Role,
    pub suspended: bool,
    pub revoked: bool,
    pub telegram_user: Option<i64>,
    pub created_at: Timestamp,
}

impl From<Account> for AccountView {
    fn from(account: Account) -> Self {
        Self {
            suspended: account.suspended,
            revoked: account.is_revoked(),
            telegram_user: account.telegram_user,
            created_at: account.created_at,
            name: account.principal.name,
            role: account.principal.role,
        }
    }
}

/// List them, as an admin
#[utoipa::path(get, path = "/", responses((status = 200, body = BTreeMap<String, Vec<AccountView>>)))]
async fn list(
    State(app): State<App>,
    Caller(caller): Caller,
    Extension(kind): Kind,
) -> Result<Json<AccountList>> {
    let accounts = app.service.accounts(&caller, kind).await?.into_iter().map(AccountView::from);
    Ok(Json([(format!("{}s", kind.as_str()), accounts.collect())].into()))
}

/// Add one, as an admin. The token is not shown again
#[utoipa::path(post, path = "/", request_body = NewAccount, responses((status = 200, body = IssuedToken)))]
async fn create(
    State(app): State<App>,
    Caller(caller): Caller,
    Extension(kind): Kind,
    Body(new): Body<NewAccount>,
) -> Result<Json<IssuedToken>> {
    let role = match (kind, new.admin) {
        (AccountKind::Agent, false) => Role::Agent,
        (AccountKind::Agent, true) => return Err(Error::invalid("an agent cannot be an admin")),
        (AccountKind::Reviewer, false) => Role::Reviewer,
        (AccountKind::Reviewer, true) => Role::Admin,
    };
    app.service.create_account(&caller, Principal { name: new.name, role }).await.map(Json)
}

/// Replace a token, as an admin
#[utoipa::path(post, path = "/{name}/rotate", params(("name" = Name, Path)), responses((status = 200, body = IssuedToken)))]
async fn rotate(
    State(app): State<App>,
    Caller(caller): Caller,
    Extension(kind): Kind,
    Path(name): Path<Name>,
) -> Result<Json<IssuedToken>> {
    app.service.rotate_token(&caller, kind, name).await.map(Json)
}

/// Revoke, suspend or resume, as an admin
#[utoipa::path(post, path = "/{name}/{action}", params(("name" = Name, Path), ("action" = inline(AccountAction), Path)), responses((status = 200, body = AccountView)))]
async fn act(
    State(app): State<App>,
    Caller(caller): Caller,
    Extension(kind): Kind,
    Path((name, action)): Path<(Name, AccountAction)>,
) -> Result<Json<AccountView>> {
    Ok(Json(app.service.act_on_account(&caller, kind, name, action).await?.into()))
}

/// Let a Telegram user decide in this reviewer's name, as an admin
#[utoipa::path(post, path = "/{name}/link", params(("name" = Name, Path)), request_body = Link, responses((status = 200, body = AccountView)))]
async fn link(
    State(app): State<App>,
    Caller(caller): Caller,
    Path(name): Path<Name>,
    Body(link): Body<Link>,
) -> Result<Json<AccountView>> {
    Ok(Json(app.service.link_telegram(&caller, name, link.telegram_user).await?.into()))
}

/// Resume every account that a restore suspended, as an admin
#[utoipa::path(post, path = "/accounts/resume", responses((status = 200, body = ResumedAccounts)))]
async fn resume_restored_accounts(
    State(app): State<App>,
    Caller(caller): Caller,
) -> Result<Json<ResumedAccounts>> {
    let mut resumed = ResumedAccounts::default();
    for Principal { name, role } in app.service.resume_restored_accounts(&caller).await? {
        match role.kind() {
            AccountKind::Agent => resumed.agents.push(name),
            AccountKind::Reviewer => resumed.reviewers.push(name),
        }
    }
    Ok(Json(resumed))
}
