//! The published development tokens work only from this machine.

use crate::support::*;

const DEV_TOKEN: &str = "aaa-a2a-token-dev";
const DEV_API_KEY: &str = "aaa-a2a-apikey-dev";

#[tokio::test]
async fn dev_mode_does_not_start_with_a_public_address() {
    let setup = Setup::new().await.env("AAA_DEV", true);
    // `doctor` makes the check of `serve`, and opens no listener.
    let container = setup.clone().env("AAA_HOST", "0.0.0.0").env("AAA_PLAIN_HTTP", true);
    let container = container.env("AAA_PUBLIC_URL", "http://localhost:3001");
    let output = container.run(&["doctor", "--json"]).await;
    assert_eq!(output.code, 1);
    assert_mentions(&output.stdout, "AAA_HOST is not loopback");
    let container = container.env("AAA_PUBLISHED_ON_LOOPBACK", true);
    container.run(&["doctor"]).await.ok();

    for (setup, command) in [(setup, "serve"), (container, "doctor")] {
        let setup = setup.env("AAA_PUBLIC_URL", "https://gate.invalid");
        let output = setup.run(&[command, "--json"]).await;
        assert_eq!(output.code, 1);
        assert_mentions(&(output.stderr + &output.stdout), "AAA_PUBLIC_URL is not loopback");
    }
}

#[tokio::test]
async fn dev_tokens_are_rejected_through_a_proxy_or_from_another_origin() {
    let gateway = Setup::new().await.env("A2A_API_KEY", DEV_API_KEY).start_with(&["--dev"]).await;
    let send = async |token: &str, api_key: &str, (name, value): (&str, &str)| {
        let body = json!({"message": message("deploy")});
        let request = gateway.caller(token).posting("/a2a/rest/message:send", body);
        Reply::to(request.header("x-a2a-key", api_key).header(name, value)).await
    };
    for header in [
        ("host", "rebound.invalid:3001"),
        ("host", "localhost.invalid"),
        ("origin", "https://page.invalid"),
        ("origin", "null"),
        ("x-forwarded-for", "192.0.2.1"),
        ("forwarded", "for=192.0.2.1"),
    ] {
        for (token, api_key) in [(DEV_TOKEN, ""), ("", DEV_API_KEY), (DEV_TOKEN, DEV_API_KEY)] {
            send(token, api_key, header).await.refused(401, &format!("the {} header", header.0));
        }
        send("invalid", DEV_API_KEY, header).await.refused(401, "not valid");
        send(AGENT_TOKEN, DEV_API_KEY, header).await.ok();
    }
    for header in
        [("host", "localhost:3001"), ("host", "[::1]"), ("origin", "http://localhost:5173")]
    {
        send(DEV_TOKEN, "", header).await.ok();
    }

    let address = gateway.url.trim_start_matches("http://").parse().unwrap();
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).http2_prior_knowledge();
    let http = http.resolve("rebound.invalid", address).build().unwrap();
    let local = Caller { http, ..gateway.caller(DEV_TOKEN) };
    local.ask("deploy").await;
    let rebound = Caller { base: gateway.url.replace("127.0.0.1", "rebound.invalid"), ..local };
    rebound.try_ask("deploy").await.refused(401, "the host header");
}
