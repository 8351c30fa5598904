//! The callback that tells an agent's server of its approved hire. It carries no token.

use serde_json::json;

use super::{Courier, accepted, answer_to};
use crate::domain::TaskId;
use crate::domain::wake::Wake;
use crate::outbound;
use crate::service::Owed;

pub(super) async fn send(courier: &Courier, id: TaskId) -> anyhow::Result<()> {
    let Owed { task, agent, wake } = courier.service.call_owed(id).await?;
    let Some(wake @ Wake::Openclaw(settings)) = &wake else { return Ok(()) };
    let Some(endpoint) = wake.hire_callback() else { return Ok(()) };
    let body = json!({
        "event": "hire_approved",
        "taskId": id,
        "agentId": agent,
        "companyId": settings.company_id,
        "approvedBy": task.progress.approvals.last().map(|approval| &approval.reviewer),
        "approvedAt": task.progress.status.at,
    });
    accepted(&answer_to(outbound::request(&courier.trusted, &endpoint).json(&body)).await?)
}
