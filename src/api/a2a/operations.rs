//! The eleven operations, from a request to its JSON result.

use futures_util::stream::{self, BoxStream, StreamExt};
use serde::Serialize;
use serde_json::json;

use super::render::{self, WirePushConfig, WireTask, encode};
use super::request::{
    ListRequest, PushConfig, PushConfigRequest, Scalar, SendRequest, TaskRequest, Text,
};
use super::{App, Dialect, card};
use crate::api::extract::task_id;
use crate::domain::text::quoted;
use crate::domain::{Name, Phase, Principal, Task, TaskId};
use crate::service::{Cursor, Error, ErrorKind, Page, Result, Submission, TaskFilter, Wait};

const DEFAULT_PAGE_SIZE: u16 = 50;
const MAX_PAGE_SIZE: u16 = 100;

pub type Items = BoxStream<'static, Result<String>>;

/// One caller's request, in one dialect.
#[derive(Clone)]
pub struct Call {
    pub app: App,
    pub caller: Principal,
    pub dialect: Dialect,
    /// The agent whose endpoint was called.
    pub recipient: Option<Name>,
}

impl Call {
    pub async fn send(self, request: SendRequest) -> Result<String> {
        let (task, history_length) = self.submit(request, None).await?;
        render::sent(&task, self.dialect, history_length)
    }

    pub async fn stream(self, request: SendRequest) -> Result<Items> {
        let (task, history_length) = self.submit(request, Some(Wait::OnStream)).await?;
        let updates = self.app.service.follow(&self.caller, &task);
        self.items(&task, history_length, updates.boxed())
    }

    pub async fn subscribe(self, request: TaskRequest) -> Result<Items> {
        let task = self.task(id_in(&request.id, "id")?).await?;
        // The AAA dialect's client subscribes to whatever its send returned.
        if task.state().has_ended() && self.dialect != Dialect::Aaa {
            let message = "the task has ended, so there is nothing to follow: get it instead";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        self.items(&task, None, self.app.service.follow(&self.caller, &task).boxed())
    }

    pub async fn get(self, request: TaskRequest) -> Result<String> {
        let task = self.task(id_in(&request.id, "id")?).await?;
        encode(&WireTask::new(&task, self.dialect, request.history_length.0))
    }

    pub async fn cancel(self, request: TaskRequest) -> Result<String> {
        let task = self.canceled(id_in(&request.id, "id")?).await?;
        encode(&WireTask::new(&task, self.dialect, None))
    }

    /// Clients of the AAA dialect read any `completed` as SEAL, so it knows only verdicts.
    pub async fn task(&self, id: TaskId) -> Result<Task> {
        let task = self.app.service.task(&self.caller, id).await?;
        let known = self.dialect != Dialect::Aaa || task.request.purpose.is_verdict();
        if known { Ok(task) } else { Err(Error::task_not_found()) }
    }

    pub async fn canceled(&self, id: TaskId) -> Result<Task> {
        if self.dialect == Dialect::Aaa {
            self.task(id).await?;
        }
        self.app.service.cancel(&self.caller, id).await
    }

    pub(super) async fn list(self, request: ListRequest) -> Result<String> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Listed<'a> {
            tasks: Vec<WireTask<'a>>,
            next_page_token: String,
            page_size: u16,
            total_size: i32,
        }
        let page_size = match request.page_size.0.map(u16::try_from) {
            None => DEFAULT_PAGE_SIZE,
            Some(Ok(size @ 1..=MAX_PAGE_SIZE)) => size,
            Some(_) => {
                return Err(Error::invalid(format!("pageSize must be from 1 to {MAX_PAGE_SIZE}")));
            }
        };
        let after = Cursor::from_token(request.page_token.0.as_deref())?;
        let (page, total) = match phases_in(request.status)? {
            // An A2A state that no task here takes.
            Some(phases) if phases.is_empty() => (Page::default(), 0),
            phases => {
                let phases = phases.unwrap_or_default();
                let filter = TaskFilter {
                    recipient: self.recipient_or(&request.tenant)?,
                    context_id: request.context_id.0,
                    phase: phases.first().copied(),
                    or_phase: phases.get(1).copied(),
                    status_since: request.status_timestamp_after,
                    ..TaskFilter::default()
                };
                self.app.service.tasks(&self.caller, filter, after, page_size).await?
            }
        };
        let tasks = page.tasks.iter().map(|task| {
            let mut task = WireTask::new(task, self.dialect, request.history_length.0);
            let artifacts = task.artifacts.take().unwrap_or_default();
            task.artifacts = (request.include_artifacts == Some(true)).then_some(artifacts);
            task
        });
        encode(&Listed {
            tasks: tasks.collect(),
            next_page_token: Cursor::token(page.next),
            page_size,
            total_size: total.try_into().unwrap_or(i32::MAX),
        })
    }

    pub(super) async fn create_push_config(self, config: PushConfig) -> Result<String> {
        let id = id_in(&config.task_id, "taskId")?;
        let target = self
            .app
            .service
            .set_push_target(&self.caller, id, config.into_target(self.dialect)?)
            .await?;
        encode(&WirePushConfig::new(id, &target, self.dialect))
    }

    pub(super) async fn get_push_config(self, request: PushConfigRequest) -> Result<String> {
        let (id, config_id) = self.ids_in(&request)?;
        // 0.3 lets the id be left out.
        let wanted = if self.dialect == Dialect::V1 {
            Some(config_id.required("id")?)
        } else {
            config_id.0.as_deref()
        };
        let target = self.app.service.push_target(&self.caller, id, wanted).await?;
        encode(&WirePushConfig::new(id, &target, self.dialect))
    }

    pub(super) async fn list_push_configs(self, request: PushConfigRequest) -> Result<String> {
        let (id, _) = self.ids_in(&request)?;
        let mut targets = self.app.service.push_targets(&self.caller, id).await?;
        // The token is the id of the first config on the page.
        targets
            .retain(|target| request.page_token.0.as_ref().is_none_or(|first| target.id >= *first));
        let size = request.page_size.0.filter(|size| *size > 0).unwrap_or(usize::MAX);
        let configs: Vec<_> =
            targets.iter().take(size).map(|t| WirePushConfig::new(id, t, self.dialect)).collect();
        let next = targets.get(size).map_or("", |target| &target.id);
        match self.dialect {
            Dialect::V1 => encode(&json!({"configs": configs, "nextPageToken": next})),
            Dialect::V03 | Dialect::Aaa => encode(&configs),
        }
    }

    pub(super) async fn delete_push_config(self, request: PushConfigRequest) -> Result<String> {
        let (id, config_id) = self.ids_in(&request)?;
        let config_id = config_id.required("the config's id")?.to_owned();
        self.app.service.remove_push_target(&self.caller, id, config_id).await?;
        encode(&if self.dialect == Dialect::V1 { json!({}) } else { json!(null) })
    }

    pub(super) async fn extended_card(self, _: TaskRequest) -> Result<String> {
        match &self.recipient {
            Some(name) => card::of_agent(&self.app, Some(&self.caller), name, self.dialect).await,
            None => Ok(self.app.cards.extended(self.dialect).clone()),
        }
    }

    /// The agent that the path or the `tenant` names.
    fn recipient_or(&self, tenant: &Text) -> Result<Option<Name>> {
        let Some(tenant) = tenant.0.as_deref().map(str::parse::<Name>).transpose()? else {
            return Ok(self.recipient.clone());
        };
        if self.dialect == Dialect::Aaa {
            return Err(Error::invalid(
                "tenant: this route only gives verdicts; send messages to /a2a",
            ));
        }
        if self.recipient.as_ref().is_some_and(|in_path| *in_path != tenant) {
            return Err(Error::invalid("the tenant is not the agent in the path"));
        }
        Ok(Some(tenant))
    }

    /// With no `wait`, the request's configuration says how long.
    pub(super) async fn submit(
        &self,
        request: SendRequest,
        wait: Option<Wait>,
    ) -> Result<(Task, Option<usize>)> {
        let recipient = self.recipient_or(&request.tenant)?;
        let configuration = request.configuration.unwrap_or_default();
        let push_target = configuration
            .task_push_notification_config
            .map(|config| config.into_target(self.dialect));
        let (push_target, service) = (push_target.transpose()?, &self.app.service);
        let at_once =
            configuration.return_immediately == Some(true) || configuration.blocking == Some(false);
        let wait = wait.unwrap_or(if at_once { Wait::No } else { Wait::ForReply });
        let mut message = request.message.into_message(self.dialect)?;
        let task = match (self.dialect, &message.envelope.task_id) {
            (Dialect::V1 | Dialect::V03, Some(id)) => {
                Box::pin(service.add_note(
                    &self.caller,
                    task_id(id)?,
                    Submission { message, recipient, push_target, wait, join: false },
                ))
                .await?
            }
            // In the AAA dialect a caller's taskId is only echoed, and selects nothing.
            _ => {
                if self.dialect == Dialect::Aaa {
                    message.envelope.context_id =
                        request.context_id.0.or(message.envelope.context_id);
                }
                let join = request.metadata.is_some_and(|wishes| wishes.join == Some(true));
                service
                    .send(&self.caller, Submission { message, recipient, push_target, wait, join })
                    .await?
            }
        };
        Ok((task, configuration.history_length.0))
    }

    fn items(
        &self,
        task: &Task,
        history_length: Option<usize>,
        updates: BoxStream<'static, Result<Task>>,
    ) -> Result<Items> {
        let dialect = self.dialect;
        let mut first = vec![Ok(render::snapshot(task, dialect, history_length)?)];
        // Older clients read on until an update says that it is final.
        if task.state().has_ended() {
            first.extend(dialect.before_v1(render::update(task, dialect)));
        }
        let updates = updates.flat_map(move |task| {
            stream::iter(
                task.map_or_else(|error| vec![Err(error)], |t| render::updates(&t, dialect)),
            )
        });
        Ok(stream::iter(first).chain(updates).boxed())
    }

    /// The task's id and the config's. In 0.3, `id` is the task's.
    fn ids_in<'a>(&self, request: &'a PushConfigRequest) -> Result<(TaskId, &'a Text)> {
        Ok(match self.dialect {
            Dialect::V1 => (id_in(&request.task_id, "taskId")?, &request.id),
            Dialect::V03 | Dialect::Aaa => {
                (id_in(&request.id, "id")?, &request.push_notification_config_id)
            }
        })
    }
}

fn id_in(text: &Text, field: &str) -> Result<TaskId> {
    task_id(text.required(field)?)
}

/// The phases that an A2A state stands for. None is any state.
fn phases_in(given: Option<Scalar>) -> Result<Option<Vec<Phase>>> {
    let given = given.map(|given| given.text()).unwrap_or_default();
    let number = a2a_pb::TaskState::from_str_name(&given).map(i32::from).or(given.parse().ok());
    match number.and_then(|number| a2a_pb::TaskState::try_from(number).ok()) {
        Some(a2a_pb::TaskState::Unspecified) => Ok(None),
        None if given.is_empty() => Ok(None),
        Some(state) => {
            let is_it = |phase: &Phase| Dialect::V1.state(*phase) == state.as_str_name();
            Ok(Some(Phase::ALL.into_iter().filter(is_it).collect()))
        }
        None => Err(Error::invalid(format!("status: {} is not a task state", quoted(&given)))),
    }
}
