mod commands;
mod halt;
mod live;
mod patterns;
mod standing;
mod starter;

use crate::support::*;

const RULES: &str = r#"
[[rule]]
name = "searches"
when = 'tool == "search"'
then = "seal"

[[rule]]
name = "no wiping"
when = 'tool == "wipe" || tool == "mail" && args.to == "enemy"'
then = "void"
reason = "Never."

[[rule]]
name = "mail"
when = 'tool == "mail"'
then = "hold"

[[rule]]
name = "large payments"
when = 'tool == "pay" && args.amount > 1000'
then = "hold"
approvals = 2
reviewers = ["ann", "bob", "cy"]
expires_in = "1h"

[[rule]]
name = "mail to all"
when = 'tool == "mail" && args.to == "all"'
then = "hold"

[[rule]]
name = "payments"
when = 'tool == "pay"'
then = "judge"
"#;

async fn governed() -> (Gateway, Judge) {
    let judge = Judge::start().await;
    (Setup::new().await.judge(&judge).rules(RULES).start().await, judge)
}

fn search() -> Value {
    tool_call("search", json!({}))
}

fn mail(to: &str) -> Value {
    tool_call("mail", json!({"to": to}))
}

fn pay(amount: impl Into<Value>) -> Value {
    tool_call("pay", json!({"amount": amount.into()}))
}

/// A task's verdict and the kind of its basis, such as `SEAL rule`.
fn outcome(task: &Value) -> String {
    format!("{} {}", text(&task["metadata"]["verdict"]), text(&task["metadata"]["basis"]["kind"]))
}
