//! The official Rust A2A server, in memory, completing every task at once. It prints its URL.

use std::sync::Arc;

use a2a::{A2AError, Message, Part, Role, StreamResponse, Task, TaskState, TaskStatus};
use a2a_server::{AgentExecutor, DefaultRequestHandler, ExecutorContext, InMemoryTaskStore};
use axum::serve::ListenerExt;
use futures_util::stream::{self, BoxStream, StreamExt};

type Events = BoxStream<'static, Result<StreamResponse, A2AError>>;

struct Sealer;

impl AgentExecutor for Sealer {
    fn execute(&self, context: ExecutorContext) -> Events {
        let verdict = Message::new(Role::Agent, vec![Part::text("[888_JUDGE] SEAL")]);
        let task = Task {
            id: context.task_id,
            context_id: context.context_id,
            status: TaskStatus {
                state: TaskState::Completed,
                message: Some(verdict),
                timestamp: None,
            },
            artifacts: None,
            history: context.message.map(|message| vec![message]),
            metadata: None,
        };
        stream::iter([Ok(StreamResponse::Task(task))]).boxed()
    }

    fn cancel(&self, _: ExecutorContext) -> Events {
        stream::empty().boxed()
    }
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let handler = Arc::new(DefaultRequestHandler::new(Sealer, InMemoryTaskStore::new()));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    axum::serve(listener, a2a_server::jsonrpc::jsonrpc_router(handler)).await
}
