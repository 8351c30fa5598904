//! The gRPC binding: each message is turned into its ProtoJSON, and the answer turned back.

#[cfg(test)]
mod fuzz;
mod outline;
mod transcode;

use std::collections::HashMap;

use a2a_pb::a2a_service_server::{A2aService, A2aServiceServer};
use a2a_pb::proto as pb;
use axum::Router;
use axum::middleware::{Next, from_fn_with_state};
use futures_util::stream::{BoxStream, StreamExt};
use serde::de::DeserializeOwned;
use tonic::{Request, Response, Status};
use tonic_types::{ErrorDetails, StatusExt};

use super::operations::Items;
use super::{App, Call};
use crate::api::body::{self, MAX_BODY_BYTES};
use crate::api::error::spelling;
use crate::api::extract::arguments;
use crate::service::Error;
use transcode::{Inbound, Outbound};

type Answer<T> = Result<Response<T>, Status>;
type Updates = BoxStream<'static, Result<pb::StreamResponse, Status>>;

pub(super) fn routes(app: App) -> Router<App> {
    let server = A2aServiceServer::new(Binding).max_decoding_message_size(MAX_BODY_BYTES);
    Router::new()
        .route_service("/lf.a2a.v1.A2AService/{method}", server)
        .route_layer(from_fn_with_state(app, admit))
}

/// Before tonic decodes anything, which can take many times the memory of the message.
async fn admit(
    call: Result<Call, Error>,
    mut request: axum::extract::Request,
    next: Next,
) -> axum::response::Response {
    let admitted = async {
        request.extensions_mut().insert(call?);
        let whole = axum::extract::Request::new(std::mem::take(request.body_mut()));
        let bytes = body::read(whole, MAX_BODY_BYTES + outline::PREFIX_BYTES).await?;
        outline::check(request.uri().path(), &bytes)?;
        Ok::<_, Error>(request.map(|_| bytes.into()))
    };
    match admitted.await {
        Ok(request) => next.run(request).await,
        Err(error) => Status::from(error).into_http(),
    }
}

struct Binding;

impl Binding {
    async fn run<P: DeserializeOwned, T, F: Future<Output = Result<T, Error>>>(
        &self,
        request: Request<impl Inbound>,
        operation: fn(Call, P) -> F,
    ) -> Result<T, Error> {
        let (_, mut extensions, message) = request.into_parts();
        let call = extensions.remove().ok_or_else(|| Error::internal("no caller"))?;
        operation(call, arguments(&message.into_json()?)?).await
    }
}

fn one<T: Outbound>(result: Result<String, Error>) -> Answer<T> {
    Ok(Response::new(T::from_json(&result?)?))
}

fn many(items: Result<Items, Error>) -> Answer<Updates> {
    Ok(Response::new(items?.map(|item| Ok(Outbound::from_json(&item?)?)).boxed()))
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let spelling = spelling(error.kind);
        let details =
            ErrorDetails::with_error_info(spelling.reason, spelling.domain(), HashMap::new());
        Self::with_error_details(spelling.grpc, error.message, details)
    }
}

#[tonic::async_trait]
impl A2aService for Binding {
    type SendStreamingMessageStream = Updates;
    type SubscribeToTaskStream = Updates;

    async fn send_message(
        &self,
        request: Request<pb::SendMessageRequest>,
    ) -> Answer<pb::SendMessageResponse> {
        one(self.run(request, Call::send).await)
    }

    async fn send_streaming_message(
        &self,
        request: Request<pb::SendMessageRequest>,
    ) -> Answer<Updates> {
        many(self.run(request, Call::stream).await)
    }

    async fn get_task(&self, request: Request<pb::GetTaskRequest>) -> Answer<pb::Task> {
        one(self.run(request, Call::get).await)
    }

    async fn list_tasks(
        &self,
        request: Request<pb::ListTasksRequest>,
    ) -> Answer<pb::ListTasksResponse> {
        one(self.run(request, Call::list).await)
    }

    async fn cancel_task(&self, request: Request<pb::CancelTaskRequest>) -> Answer<pb::Task> {
        one(self.run(request, Call::cancel).await)
    }

    async fn subscribe_to_task(
        &self,
        request: Request<pb::SubscribeToTaskRequest>,
    ) -> Answer<Updates> {
        many(self.run(request, Call::subscribe).await)
    }

    async fn create_task_push_notification_config(
        &self,
        request: Request<pb::TaskPushNotificationConfig>,
    ) -> Answer<pb::TaskPushNotificationConfig> {
        one(self.run(request, Call::create_push_config).await)
    }

    async fn get_task_push_notification_config(
        &self,
        request: Request<pb::GetTaskPushNotificationConfigRequest>,
    ) -> Answer<pb::TaskPushNotificationConfig> {
        one(self.run(request, Call::get_push_config).await)
    }

    async fn list_task_push_notification_configs(
        &self,
        request: Request<pb::ListTaskPushNotificationConfigsRequest>,
    ) -> Answer<pb::ListTaskPushNotificationConfigsResponse> {
        one(self.run(request, Call::list_push_configs).await)
    }

    async fn delete_task_push_notification_config(
        &self,
        request: Request<pb::DeleteTaskPushNotificationConfigRequest>,
    ) -> Answer<()> {
        self.run(request, Call::delete_push_config).await?;
        Ok(Response::new(()))
    }

    async fn get_extended_agent_card(
        &self,
        request: Request<pb::GetExtendedAgentCardRequest>,
    ) -> Answer<pb::AgentCard> {
        one(self.run(request, Call::extended_card).await)
    }
}
