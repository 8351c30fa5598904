//! A2A push notifications.

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE};

use super::{Courier, accepted, answer_to};
use crate::api::a2a::push_notification;
use crate::domain::{Secret, TaskId};

pub(super) async fn send(
    courier: &Courier,
    task: TaskId,
    target: &str,
    step: usize,
) -> anyhow::Result<()> {
    let Some((task, target)) = courier.service.push_owed(task, target, step).await? else {
        return Ok(());
    };
    // It passed when it was set, but the allow list may have shrunk since.
    courier.guard.check_url(&target.url)?;
    let (media_type, body) = push_notification(&task, &target)?;
    let mut request = (courier.guarded.post(target.url))
        .header(CONTENT_TYPE, media_type)
        .header("A2A-Version", target.version)
        .body(body);
    if let Some(token) = &target.token {
        request = request.header("X-A2A-Notification-Token", token.expose());
    }
    if let Some(given) = &target.authentication {
        let credentials = given.credentials.as_ref().map_or("", Secret::expose);
        request =
            request.header(AUTHORIZATION, format!("{} {credentials}", given.scheme).trim_end());
    }
    accepted(&answer_to(request).await?)
}
