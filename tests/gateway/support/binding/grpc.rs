//! The official generated gRPC client, fed and read through the official ProtoJSON types.

use a2a_pb::a2a_service_client::A2aServiceClient;
use a2a_pb::protojson as json;
use futures_util::StreamExt;
use prost::Message;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tonic::transport::Channel;
use tonic::{Request, Status};
use tonic_types::StatusExt;

use super::{Outcome, codes_of};
use crate::support::{Caller, Events};

async fn connect(caller: &Caller) -> A2aServiceClient<Channel> {
    A2aServiceClient::connect(caller.base.clone()).await.unwrap()
}

fn request<J: Message + DeserializeOwned, M: Message + Default>(
    caller: &Caller,
    version: &str,
    params: Value,
) -> Request<M> {
    let bytes = serde_json::from_value::<J>(params).unwrap().encode_to_vec();
    let mut request = Request::new(M::decode(&*bytes).unwrap());
    request
        .metadata_mut()
        .insert("authorization", format!("Bearer {}", caller.token).parse().unwrap());
    request.metadata_mut().insert("a2a-version", version.parse().unwrap());
    request
}

fn read<J: Message + Default + Serialize>(message: &impl Message) -> Value {
    serde_json::to_value(J::decode(&*message.encode_to_vec()).unwrap()).unwrap()
}

fn reason(status: Status) -> String {
    let reason = status.get_details_error_info().unwrap_or_else(|| panic!("{status}")).reason;
    assert_eq!(status.code(), codes_of(&reason).2);
    reason
}

pub async fn call(
    caller: &Caller,
    version: &str,
    operation: &str,
    params: Value,
) -> Outcome<Value> {
    let mut client = connect(caller).await;
    macro_rules! rpc {
        ($method:ident, $request:ident, $response:ty) => {{
            let response =
                client.$method(request::<json::$request, _>(caller, version, params)).await;
            Ok(read::<$response>(response.map_err(reason)?.get_ref()))
        }};
    }
    type Config = json::TaskPushNotificationConfig;
    type Configs = json::ListTaskPushNotificationConfigsResponse;
    match operation {
        "SendMessage" => rpc!(send_message, SendMessageRequest, json::SendMessageResponse),
        "GetTask" => rpc!(get_task, GetTaskRequest, json::Task),
        "ListTasks" => rpc!(list_tasks, ListTasksRequest, json::ListTasksResponse),
        "CancelTask" => rpc!(cancel_task, CancelTaskRequest, json::Task),
        "GetExtendedAgentCard" => {
            rpc!(get_extended_agent_card, GetExtendedAgentCardRequest, json::AgentCard)
        }
        "CreateTaskPushNotificationConfig" => {
            rpc!(create_task_push_notification_config, TaskPushNotificationConfig, Config)
        }
        "GetTaskPushNotificationConfig" => {
            rpc!(get_task_push_notification_config, GetTaskPushNotificationConfigRequest, Config)
        }
        "ListTaskPushNotificationConfigs" => rpc!(
            list_task_push_notification_configs,
            ListTaskPushNotificationConfigsRequest,
            Configs
        ),
        _ => {
            rpc!(delete_task_push_notification_config, DeleteTaskPushNotificationConfigRequest, ())
        }
    }
}

pub async fn stream(caller: &Caller, operation: &str, params: Value) -> Outcome<Events> {
    let mut client = connect(caller).await;
    let response = match operation {
        "SubscribeToTask" => {
            client
                .subscribe_to_task(request::<json::SubscribeToTaskRequest, _>(
                    caller, "1.0", params,
                ))
                .await
        }
        _ => {
            client
                .send_streaming_message(request::<json::SendMessageRequest, _>(
                    caller, "1.0", params,
                ))
                .await
        }
    };
    let items = response.map_err(reason)?.into_inner();
    Ok(Events(items.map(|item| read::<json::StreamResponse>(&item.unwrap())).boxed()))
}
