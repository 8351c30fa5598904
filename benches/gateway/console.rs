//! A reviewer's browser.

use axum::http::Method;

use crate::support::{ADMIN_TOKEN, Caller, Gateway, Reply};

pub struct Console {
    caller: Caller,
    cookie: String,
    origin_key: String,
}

impl Console {
    pub async fn sign_in(gateway: &Gateway) -> Self {
        let browser = reqwest::Client::builder().no_proxy();
        let browser = browser.redirect(reqwest::redirect::Policy::none()).build().unwrap();
        let request = browser.post(format!("{}/console/sign-in", gateway.url));
        let request = request.header("origin", &gateway.url).form(&[("token", ADMIN_TOKEN)]);
        let signed_in = request.send().await.unwrap();
        let cookie = signed_in.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
        let location = signed_in.headers()["location"].to_str().unwrap();
        let origin_key = location.split_once("key=").unwrap().1.to_owned();
        Self { caller: gateway.caller(""), cookie: cookie.to_owned(), origin_key }
    }

    /// Fetches a page, which must hold `expected`.
    pub async fn read(&self, page: &str, expected: &str) {
        let request = self.caller.request(Method::GET, &format!("/console{page}"));
        let request = request.query(&[("key", &self.origin_key)]);
        let reply = Reply::to(request.header("cookie", &self.cookie)).await;
        assert!(reply.status == 200 && reply.text.contains(expected), "{page}: {}", reply.status);
    }
}
