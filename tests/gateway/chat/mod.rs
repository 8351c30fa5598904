//! `aaa chat`, through `a2a-chatting.sh`, and the `aaa dm` commands.

mod dm;
mod files;
mod sessions;
mod setup;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tempfile::TempDir;
use tokio::process::Command;

use crate::support::*;

/// A home folder with OpenClaw's folder in it, and no token in the environment.
struct Machine {
    _folder: TempDir,
    home: PathBuf,
}

impl Machine {
    fn new(config: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let machine = Self { home: folder.path().canonicalize().unwrap(), _folder: folder };
        machine.write(".openclaw/openclaw.json", config);
        machine
    }

    /// As `aaa openclaw install` leaves it. On the gateway the agents are `ID@host`, all paired
    /// with each other. Gives a caller for each.
    async fn with<const N: usize>(gateway: &Gateway, ids: [&str; N]) -> (Self, [Caller; N]) {
        let entries = Value::from_iter(ids.map(|id| (id, json!({"workspace": format!("~/{id}")}))));
        let machine = Self::new(&json!({"agents": {"entries": entries}}).to_string());
        let names = Value::from_iter(ids.map(|id| (id, format!("{id}@host"))));
        let installed = json!({"url": gateway.url, "agents": names});
        machine.write(".openclaw/aaa/gateway.json", installed.to_string());
        let mut callers = Vec::new();
        for (index, id) in ids.into_iter().enumerate() {
            let caller = gateway.new_agent(&format!("{id}@host")).await;
            machine.write(&format!(".openclaw/aaa/{id}.token"), format!("{}\n", caller.token));
            machine.write(&format!("{id}/deep/file"), "");
            for earlier in &ids[..index] {
                pair(gateway, id, earlier).await;
            }
            callers.push(caller);
        }
        (machine, callers.try_into().ok().unwrap())
    }

    fn read(&self, name: &str) -> String {
        let path = self.home.join(format!(".openclaw/a2a-sessions/{name}.jsonl"));
        String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()
    }

    /// `a2a-chatting.sh ARGUMENTS --json`, which must succeed.
    async fn chat(&self, arguments: &str) -> Value {
        self.run(&format!("a2a-chatting.sh {arguments} --json")).await.ok().parse().unwrap()
    }

    async fn new_session(&self, arguments: &str) -> String {
        text(&self.chat(&format!("new-session {arguments}")).await["sessionId"]).to_owned()
    }

    /// What was said in a session: `[toMessage, incomingMessage]` for each line.
    async fn said(&self, arguments: &str) -> Value {
        let session = self.chat(&format!("get-session {arguments}")).await;
        let lines = list(&session["messages"]).iter();
        lines.map(|line| json!([line["toMessage"], line["incomingMessage"]])).collect()
    }

    fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// A shell in the home folder, with `aaa` and `a2a-chatting.sh` on its path.
    fn shell(&self, script: &str) -> Command {
        let bin = Path::new(env!("CARGO_BIN_EXE_aaa")).parent().unwrap().display();
        let path =
            format!("{bin}:{}:{}", env!("CARGO_MANIFEST_DIR"), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).env_clear().env("PATH", path).env("HOME", &self.home);
        shell.current_dir(&self.home).stdin(Stdio::null()).kill_on_drop(true);
        shell
    }

    async fn run(&self, script: &str) -> Ran {
        Ran::of(self.shell(script)).await
    }

    async fn fails(&self, script: &str, cause: &str) {
        let ran = self.run(script).await;
        assert_ne!(ran.code, 0, "{ran:?}");
        assert_mentions(&ran.stderr, cause);
    }
}

async fn pair(gateway: &Gateway, one: &str, other: &str) {
    gateway.pair(&format!("{one}@host"), &format!("{other}@host")).await;
}

/// Runs `work` while the agent answers every message with `re: ` and its last line.
async fn while_answering<T>(agent: &Caller, work: impl Future<Output = T>) -> T {
    let answering = async {
        loop {
            let message = agent.next_message().await;
            let last_line = text(&message["parts"][0]["text"]).lines().last().unwrap();
            agent.answer(&message, &format!("re: {last_line}")).await.ok();
        }
    };
    tokio::select! {
        done = work => done,
        never = answering => never,
    }
}

const GUARDED_WORDS: &str = "
[[rule]]
name = 'held'
when = 'text.contains(\"secret\")'
then = 'hold'

[[rule]]
name = 'refused'
when = 'text.contains(\"forbidden\")'
then = 'void'";
