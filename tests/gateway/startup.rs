//! Settings, TLS, and stopping.

mod database_tls;
mod dev_tokens;

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[tokio::test]
async fn a_bad_setting_stops_the_start_and_is_named() {
    let setup = Setup::new().await;
    let (missing, junk) = ("/nonexistent/file".to_owned(), setup.write("junk", "junk"));
    let taken = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    for (name, value) in [
        ("PORT", "70000"),
        ("PORT", &taken.local_addr().unwrap().port().to_string()),
        ("AAA_HOST", "0.0.0.0"),
        ("AAA_HOST", "nowhere"),
        ("AAA_PLAIN_HTTP", "perhaps"),
        ("AAA_PUBLIC_URL", "gate.example"),
        ("AAA_TLS_CERT", &junk),
        ("AAA_RATE_LIMIT", "-1"),
        ("AAA_HOLD_EXPIRY", "7"),
        ("AAA_OUTBOUND_ALLOW", "10.0.0.0/33"),
        ("AAA_RULES", &junk),
        ("AAA_RULES", &missing),
        ("AAA_DATA_DIR", &format!("{junk}/below")),
        ("AAA_SIGNING_KEY", "hunter2"),
        ("AAA_JWT_ISSUER", "idp"),
        ("AAA_PREVIOUS_SIGNING_KEY", "hunter2"),
        ("AAA_RETENTION", "soon"),
        ("AAA_TELEGRAM_TOKEN", "hunter2"),
        ("AAA_SLACK_WEBHOOK_URL", "hooks/hunter2"),
        ("AAA_WEBHOOK_URL", "https://hooks.example/hunter2"),
        ("AAA_WEBHOOK_CHECKPOINTS", "1h"),
        ("AAA_ADMIN_TOKEN", AGENT_TOKEN),
        ("AAA_ADMIN_TOKEN", "aaa-a2a-token-dev"),
        ("A2A_TOKEN", "aaa-a2a-token-dev"),
        ("A2A_API_KEY", "aaa-a2a-apikey-dev"),
        ("A2A_API_KEY", "hunter2 with spaces"),
        ("A2A_API_KEY_FILE", &missing),
        ("A2A_TOKEN_FILE", &junk),
        ("ARIFOS_JUDGE_URL", "user:hunter2@judge"),
        ("ARIFOS_JUDGE_URL_FILE", &missing),
        ("ARIFOS_JUDGE_PROTOCOL", "smoke"),
        ("ARIFOS_JUDGE_CONCURRENCY", "0"),
        ("DATABASE_URL", "mysql://user:hunter2@localhost/db"),
        (
            "DATABASE_URL",
            "postgres://user:hunter2@localhost/db?host=/nonexistent&sslpassword=hunter2",
        ),
    ] {
        let ran = setup.clone().env("RUST_LOG", "debug").env(name, value).run(&["serve"]).await;
        assert_ne!(ran.code, 0, "{name}={value}");
        assert_mentions(&ran.stderr, name);
        assert!(!ran.stderr.contains("hunter2"), "{}", ran.stderr);
    }
}

#[tokio::test]
async fn a_short_token_is_refused_unless_the_gateway_is_for_loopback_alone() {
    let setup = Setup::new().await;
    for name in ["A2A_TOKEN", "A2A_API_KEY", "AAA_ADMIN_TOKEN", "AAA_METRICS_TOKEN"] {
        let short = setup.clone().env(name, "x".repeat(15));
        let proxied = short.clone().env("AAA_PUBLIC_URL", "https://gate.invalid");
        let ran = proxied.run(&["serve"]).await;
        assert_eq!(ran.code, 1);
        assert_mentions(&ran.stderr, &format!("{name} is short"));
        // The doctor makes the same check, and listens nowhere.
        let listening = short.env("AAA_HOST", "0.0.0.0").env("AAA_PLAIN_HTTP", true);
        assert_mentions(&listening.run(&["doctor", "--json"]).await.stdout, "at least 16");
    }
    let local = setup.env("A2A_TOKEN", "short").env("AAA_PUBLIC_URL", "http://localhost:3001");
    local.start().await.logged("A2A_TOKEN is short").await;
}

#[tokio::test]
async fn a_server_whose_answers_approve_is_not_called_in_the_clear() {
    // Nothing here calls them: a judge waits for a send, and the doctor tries no notice.
    let (setup, url) = (Setup::new().await, "http://peer.invalid");
    let judge = setup.clone().env("ARIFOS_JUDGE_URL", url).env("ARIFOS_JUDGE_PROTOCOL", "http");
    let telegram = (setup.clone().env("AAA_TELEGRAM_API_URL", url))
        .env("AAA_TELEGRAM_TOKEN", "1:token")
        .env("AAA_TELEGRAM_CHAT_ID", 1);
    let issuer = (setup.env("AAA_JWT_JWKS_URL", url).env("AAA_PLAIN_HTTP", true))
        .env("AAA_JWT_ISSUER", "idp")
        .env("AAA_JWT_AUDIENCE", "aaa");
    for (setup, command, name) in [
        (&judge, "serve", "ARIFOS_JUDGE_URL"),
        (&telegram, "doctor", "AAA_TELEGRAM_API_URL"),
        (&issuer, "doctor", "AAA_JWT_JWKS_URL"),
    ] {
        let ran = setup.run(&[command, "--json"]).await;
        assert_eq!(ran.code, 1);
        assert_mentions(&(ran.stderr + &ran.stdout), &format!("{name} must be https"));
    }
    let allowed = telegram.env("AAA_PLAIN_HTTP", true).run(&["doctor", "--json"]).await;
    assert_mentions(&allowed.stdout, "Telegram (not tried)");
    assert_mentions(&judge.env("AAA_PLAIN_HTTP", true).start().await.banner, url);
}

#[tokio::test]
async fn a_database_that_refuses_is_quoted_once_and_a_failure_of_tls_says_what_to_set() {
    let setup = Setup::new().await;
    let with = |more| setup.clone().env("DATABASE_URL", setup.database().url() + more);
    let missing = with("&dbname=missing").run(&["serve"]).await.stderr;
    assert_mentions(&missing, "cannot connect: database \"missing\" does not exist\n");
    assert!(!missing.contains("sslmode"), "{missing}");
    assert_mentions(&with("&sslmode=verify-full").run(&["serve"]).await.stderr, "sslrootcert=");

    setup.database().execute("CREATE TABLE gateway ()").await;
    assert_mentions(
        &setup.run(&["serve"]).await.stderr,
        "cannot migrate the schema: relation \"gateway\" already exists\n",
    );
}

#[tokio::test]
async fn tokens_that_are_not_set_are_generated_once_for_their_owner_alone() {
    let setup = Setup::new()
        .await
        .env("A2A_TOKEN", "")
        .without("AAA_ADMIN_TOKEN")
        .env("ARIFOS_JUDGE_URL", "")
        .env("AAA_RATE_LIMIT", "");
    let (first, second) = tokio::join!(setup.start(), setup.start());
    let mode =
        |file: &str| setup.data_dir().join(file).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        ["", "a2a-token", "a2a-api-key", "admin-token", "signing-key.pem"].map(mode),
        [0o700, 0o600, 0o600, 0o600, 0o600]
    );

    let token =
        |file| std::fs::read_to_string(setup.data_dir().join(file)).unwrap().trim().to_owned();
    let task = first.caller(&token("a2a-token")).ask("deploy").await;
    second.caller(&token("admin-token")).approve(&task).await.ok();
    assert!(
        !first.banner.contains(&token("a2a-token"))
            && !first.banner.contains(&token("admin-token"))
    );
}

#[tokio::test]
async fn a_secret_can_come_from_a_file_as_windows_saves_it() {
    let setup = Setup::new().await.without("A2A_TOKEN");
    let file = setup.write("token", "\u{feff}a-token-from-a-file\r\n\r\n");
    let gateway = setup.env("A2A_TOKEN_FILE", file).start().await;
    assert_eq!(gateway.caller("a-token-from-a-file").verdict_on("deploy").await, "HOLD_888");
    assert_eq!(gateway.cli(&["ask", "deploy"]).await.code, 4);
}

#[tokio::test]
async fn https_takes_a_new_certificate_and_keeps_the_old_one_over_a_broken_pair() {
    let setup = Setup::new().await;
    let [old, new] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let (cert, key) =
        (setup.write("cert", old.cert.pem()), setup.write("key", old.signing_key.serialize_pem()));
    let gateway = setup.clone().env("AAA_TLS_CERT", cert).env("AAA_TLS_KEY", key).start().await;
    let serves = async |cert: &rcgen::Certificate| {
        let trusted = [reqwest::Certificate::from_der(cert.der()).unwrap()];
        let client = reqwest::Client::builder().no_proxy().tls_certs_only(trusted).build().unwrap();
        client
            .get(format!("{}/ready", gateway.url))
            .send()
            .await
            .is_ok_and(|reply| reply.version() == reqwest::Version::HTTP_2)
    };
    assert!(serves(&old.cert).await && !serves(&new.cert).await);
    let with_ca = |name, ca: &rcgen::Certificate| {
        gateway.setup.clone().env("SSL_CERT_FILE", setup.write(name, ca.pem()))
    };
    with_ca("right", &old.cert).run(&["health"]).await.ok();
    assert_mentions(&with_ca("wrong", &new.cert).run(&["health"]).await.stderr, "SSL_CERT_FILE");

    setup.write("cert", new.cert.pem());
    gateway.logged("keeping the old TLS certificate").await;
    assert!(serves(&old.cert).await);
    setup.write("key", new.signing_key.serialize_pem());
    until("the new certificate", async || serves(&new.cert).await).await;
}

#[tokio::test]
async fn sigterm_closes_streams_and_finishes_the_requests_in_flight() {
    let (mut gateway, judge) = Gateway::with_judge().await;
    let (agent, held) = (gateway.agent(), gateway.agent().ask("HOLD").await);
    let stream =
        agent.calling("/a2a", "SubscribeToTask", json!({"id": held["id"]})).send().await.unwrap();
    judge.stall();
    let unattended = agent.ask_without_waiting("VOID").await;
    let (verdict, ()) = tokio::join!(agent.verdict_on("SEAL"), async {
        judge.stub.wait_for(3).await;
        gateway.terminate();
        assert_eq!(Events::from_sse(stream).rest().await.len(), 1);
        judge.recover();
    });
    assert_eq!(verdict, "SEAL");
    gateway.exited_cleanly().await;
    assert_eq!(gateway.database().history(&unattended).await, ["submitted", "ruled VOID"]);
    assert!(!gateway.log().contains("still in flight"));
}
