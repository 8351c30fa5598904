//! The forms on a task's page.

use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use super::action::indented;
use super::task;
use super::visit::{Form, Visit, filled};
use crate::api::App;
use crate::api::error::with_status;
use crate::api::extract::{Path, task_id};
use crate::domain::text::visible_json;
use crate::domain::{Content, Json, Part, Principal, Task, TaskId, json};
use crate::service::{Error, Grant, GrantScope, Result};

/// A larger action is not copied into the form for editing.
const EDITABLE_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Choice {
    Approve,
    Reject,
    /// Reject, and offer an edited action.
    Suggest,
    /// Approve, with a standing approval.
    Grant,
    Rejudge,
}

/// What the reviewer typed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Draft {
    pub reason: String,
    /// The suggestion, where the action is plain text.
    pub text: Option<String>,
    /// The suggestion as JSON, where it is not.
    pub parts: Option<String>,
    scope: Option<GrantScope>,
    lasts: String,
    uses: String,
    /// Whether it was sent as a suggestion, whose form then stays open.
    #[serde(skip)]
    pub suggesting: bool,
}

pub(super) async fn decide(
    State(app): State<App>,
    visit: Visit,
    Path((id, choice)): Path<(String, Choice)>,
    Form(draft): Form<Draft>,
) -> Result<Response> {
    let id = task_id(&id)?;
    match carry_out(&app, &visit.caller, id, choice, &draft).await {
        Ok(_) => Ok(visit.root.redirect(&format!("/tasks/{id}"))),
        // A reviewer who lost a race sees the task as the winner left it.
        Err(error) => {
            let draft = Draft { suggesting: matches!(choice, Choice::Suggest), ..draft };
            Ok(with_status(error.kind, task::page(&app, visit, id, draft, Some(&error)).await?))
        }
    }
}

async fn carry_out(
    App { service, .. }: &App,
    caller: &Principal,
    id: TaskId,
    choice: Choice,
    draft: &Draft,
) -> Result<Task> {
    let reason = Some(as_typed(&draft.reason));
    match choice {
        Choice::Approve => service.approve(caller, id, reason, None).await,
        Choice::Grant => service.approve(caller, id, reason, Some(draft.grant()?)).await,
        Choice::Reject => service.reject(caller, id, reason, None).await,
        Choice::Suggest => service.reject(caller, id, reason, Some(draft.suggestion()?)).await,
        Choice::Rejudge => service.rejudge(caller, id).await,
    }
}

impl Draft {
    /// Starts the suggestion from the action, unless the reviewer has typed one. A suggestion is
    /// approved ahead, so no hidden character may ride along in it unseen.
    pub fn or_editing(mut self, parts: &[Part]) -> Self {
        if self.text.is_some() || self.parts.is_some() {
            return self;
        }
        let json = Json::of(&parts).ok().filter(|json| json.text().len() <= EDITABLE_BYTES);
        match (parts, json) {
            (_, None) => self.text = Some(String::new()),
            ([part @ Part { content: Content::Text(text), .. }], _)
                if part.labels().next().is_none()
                    && text.split('\n').all(|line| visible_json(line) == line) =>
            {
                self.text = Some(text.clone());
            }
            (_, Some(json)) => {
                let lines = indented(json.text());
                self.parts =
                    Some(lines.split('\n').map(visible_json).collect::<Vec<_>>().join("\n"));
            }
        }
        self
    }

    fn suggestion(&self) -> Result<Vec<Part>> {
        match (&self.text, &self.parts) {
            (Some(text), None) if filled(text).is_some() => {
                Ok(vec![Content::Text(as_typed(text)).into()])
            }
            (None, Some(parts)) => json::parse(parts.as_bytes()).map_err(|error| {
                Error::invalid(format!("the suggestion is not a JSON list of parts: {error}"))
            }),
            _ => Err(Error::invalid("the suggestion is empty")),
        }
    }

    fn grant(&self) -> Result<Grant> {
        let uses = filled(&self.uses).map(str::parse).transpose();
        Ok(Grant {
            scope: self.scope.ok_or_else(|| Error::invalid("choose what the approval covers"))?,
            expires_in: filled(&self.lasts).map(str::to_owned),
            uses: uses.map_err(|_| Error::invalid("the number of uses must be 1 or more"))?,
        })
    }
}

/// Browsers send every line break as CR LF.
fn as_typed(text: &str) -> String {
    text.replace("\r\n", "\n")
}
