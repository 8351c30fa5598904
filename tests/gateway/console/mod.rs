//! The console, over plain HTTP.

mod admin;
mod deciding;
mod forgery;
mod hold_rules;
mod lists;
mod origin_key;
mod reading;
mod search;
mod sessions;

use axum::http::Method;
use regex::Regex;
use reqwest::RequestBuilder;

use crate::support::*;

const RULES: &str = r#"
[[rule]]
name = "searches"
when = 'tool == "search"'
then = "seal"

[[rule]]
name = "small payments"
when = 'tool == "pay" && args.amount <= 10'
then = "seal"

[[rule]]
name = "large payments"
when = 'tool == "pay" && args.amount > 1000'
then = "hold"
approvals = 2
reviewers = ["ann", "bob"]
reason = "Two people sign for these."
"#;

async fn governed() -> Gateway {
    Setup::new().await.rules(RULES).start().await
}

fn pay(amount: u32) -> Value {
    tool_call("pay", json!({"amount": amount}))
}

/// Sends what a browser would from the console's own pages, and follows no redirect.
#[derive(Clone)]
pub struct Browser {
    http: reqwest::Client,
    base: String,
    cookie: String,
    origin_key: Option<String>,
}

impl Browser {
    fn signed_out(gateway: &Gateway) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).read_timeout(PATIENCE);
        let http = http.redirect(reqwest::redirect::Policy::none()).build().unwrap();
        Self { http, base: gateway.url.clone(), cookie: String::new(), origin_key: None }
    }

    async fn of(gateway: &Gateway, token: &str) -> Self {
        Self::signing_in(gateway, &[("token", token)]).await
    }

    pub async fn signing_in(gateway: &Gateway, fields: &[(&str, &str)]) -> Self {
        let browser = Self::signed_out(gateway);
        let reply = browser.post("/sign-in", fields).await;
        assert_eq!(reply.status, 303, "{}", reply.text);
        let cookie = header(&reply, "set-cookie").split(';').next().unwrap().to_owned();
        let origin_key = header(&reply, "location").split_once("key=").map(|(_, key)| key.into());
        Self { cookie, origin_key, ..browser }
    }

    async fn admin(gateway: &Gateway) -> Self {
        Self::of(gateway, ADMIN_TOKEN).await
    }

    async fn reviewer(gateway: &Gateway, name: &str) -> Self {
        Self::of(gateway, &gateway.new_reviewer(name).await.token).await
    }

    pub fn at(&self, replica: &Gateway) -> Self {
        Self { base: replica.url.clone(), ..self.clone() }
    }

    /// `path` is what follows `/console`.
    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}/console{path}", self.base));
        request.header("cookie", &self.cookie).query(&[("key", &self.origin_key)])
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await
    }

    async fn page(&self, path: &str) -> String {
        let reply = self.get(path).await;
        assert_eq!(reply.status, 200, "{}", reply.text);
        reply.text
    }

    async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        Reply::to(self.request(Method::POST, path).header("origin", &self.base).form(fields)).await
    }

    async fn decide(&self, task: &Value, choice: &str, fields: &[(&str, &str)]) -> Reply {
        self.post(&format!("{}/{choice}", path_of(task)), fields).await
    }

    async fn decide_rows(&self, decision: &str, ids: &[&str]) -> Reply {
        let fields: Vec<_> = ids.iter().map(|id| ("id", *id)).collect();
        self.post(&format!("/holds/{decision}"), &fields).await
    }

    pub async fn is_signed_in(&self) -> bool {
        self.get("").await.status == 200
    }
}

fn id(task: &Value) -> &str {
    text(&task["id"])
}

fn path_of(task: &Value) -> String {
    format!("/tasks/{}", id(task))
}

fn header<'a>(reply: &'a Reply, name: &str) -> &'a str {
    reply.headers[name].to_str().unwrap()
}

/// The first group of each match.
fn captures<'a>(html: &'a str, pattern: &str) -> Vec<&'a str> {
    let pattern = Regex::new(pattern).unwrap();
    pattern.captures_iter(html).map(|found| found.get(1).unwrap().as_str()).collect()
}

/// The ids of the tasks that a page lists.
fn rows(html: &str) -> Vec<&str> {
    captures(html, r#"data-id="([^"]+)""#)
}

/// What a person reads on a page.
fn words(html: &str) -> String {
    let text = Regex::new("<[^>]*>").unwrap().replace_all(html, "");
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let entities = [
        ("&#34;", "\""),
        ("&#39;", "'"),
        ("&#60;", "<"),
        ("&#62;", ">"),
        ("&#38;", "&"),
        ("&amp;", "&"),
    ];
    entities.into_iter().fold(text, |text, (entity, plain)| text.replace(entity, plain))
}

#[track_caller]
fn assert_says(reply: &Reply, status: u16, phrase: &str) {
    assert_mentions(&words(&reply.text), phrase);
    assert_eq!(reply.status, status);
}

async fn state(gateway: &Gateway, task: &Value) -> Value {
    gateway.admin().inspect(task).await["state"].take()
}
