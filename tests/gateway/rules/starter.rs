//! The starter rules. With a judge, a call that no hold rule matches has another basis.

use super::*;

async fn start_gateway() -> (Gateway, Judge) {
    let (setup, judge) = (Setup::new().await, Judge::start().await);
    let starter = setup.run(&["rules", "starter"]).await.ok();
    (setup.judge(&judge).rules(&starter).start().await, judge)
}

#[tokio::test]
async fn the_starter_holds_commands_and_credential_files() {
    let (gateway, _judge) = start_gateway().await;
    let paths = [
        "/data/admin-token",
        "/srv/aaa/a2a-token",
        "/home/aaa/.local/share/aaa-gateway/url",
        "~/.openclaw/aaa/main.2.token",
        "/proc/self/environ",
        "/proc/1/task/1/environ",
        "~/.pgpass",
        "~/.docker/config.json",
        ".env",
        "access.env",
        "data.env",
        "config/process.env",
    ];
    let reads = paths.map(|path| tool_call("read", json!({"path": path})));
    let commands = [
        tool_call("run", json!({"argv": ["date"], "cwd": "/"})),
        tool_call("code_mode_exec", json!({"code": "return 1"})),
    ];
    for parts in reads.into_iter().chain(commands) {
        assert_eq!(outcome(&gateway.agent().ask(parts.clone()).await), "HOLD_888 rule", "{parts}");
    }
}

#[tokio::test]
async fn the_starter_tells_javascript_from_a_dotenv_file() {
    let (gateway, _judge) = start_gateway().await;
    for (query, is_held) in [
        ("process.env", false),
        ("port:\nprocess.env.PORT, import.meta.env.MODE", false),
        ("process.env is loaded from .env", true),
    ] {
        let task = gateway.agent().ask(tool_call("web_search", json!({"query": query}))).await;
        assert_eq!(outcome(&task) == "HOLD_888 rule", is_held, "{query}");
    }
}
