//! A push notification config.

use serde::Serialize;
use serde_with::skip_serializing_none;
use url::Url;

use super::super::Dialect;
use crate::domain::{PushTarget, Secret, TaskId};

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum WirePushConfig<'a> {
    Flat {
        task_id: TaskId,
        #[serde(flatten)]
        fields: Fields<'a>,
    },
    Nested {
        task_id: TaskId,
        push_notification_config: Fields<'a>,
    },
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct Fields<'a> {
    id: &'a str,
    url: &'a Url,
    token: Option<&'a Secret>,
    authentication: Option<Authentication<'a>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Authentication<'a> {
    scheme: Option<&'a str>,
    schemes: Option<[&'a str; 1]>,
    credentials: Option<&'a Secret>,
}

impl<'a> WirePushConfig<'a> {
    /// With its secrets: only the agent that set them can read it.
    pub fn new(task_id: TaskId, target: &'a PushTarget, dialect: Dialect) -> Self {
        let authentication = target.authentication.as_ref().map(|given| Authentication {
            scheme: (dialect == Dialect::V1).then_some(&given.scheme),
            schemes: dialect.before_v1([&given.scheme]),
            credentials: given.credentials.as_ref(),
        });
        let fields = Fields {
            id: &target.id,
            url: &target.url,
            token: target.token.as_ref(),
            authentication,
        };
        match dialect {
            Dialect::V1 => Self::Flat { task_id, fields },
            Dialect::V03 | Dialect::Aaa => {
                Self::Nested { task_id, push_notification_config: fields }
            }
        }
    }
}
