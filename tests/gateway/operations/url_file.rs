//! The CLI sends a token to the data directory's gateway only while that gateway is running.

use std::fs;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};

use super::backup::elsewhere;
use crate::support::*;

async fn create_setup() -> Setup {
    Setup::new().await.without("AAA_ADMIN_TOKEN").without("A2A_TOKEN")
}

#[tokio::test]
async fn no_request_goes_to_the_address_in_a_stale_url_file() {
    let (setup, listener) = (create_setup().await, Stub::accepting().await);
    setup.start().await.kill().await;
    // Equivalent to `listener` taking the port, without a race for it.
    fs::write(setup.data_dir().join("url"), &listener.url).unwrap();
    for (setup, expected_cause) in [
        (setup.clone(), "is not running"),
        (setup.clone().env("AAA_URL", &listener.url), "not running"),
        (setup.clone().env("AAA_ADMIN_TOKEN", ADMIN_TOKEN), "is not running"),
    ] {
        for command in [&["holds", "list"][..], &["ask", "deploy"], &["console"]] {
            let output = setup.run(command).await;
            assert_eq!(listener.received().len(), 0, "{command:?}");
            assert_eq!(output.code, 1);
            assert_mentions(&output.stderr, expected_cause);
        }
    }
    let _restarted = setup.start().await;
    setup.run(&["holds", "list"]).await.ok();
}

#[tokio::test]
async fn a_copy_of_a_running_gateways_directory_has_no_gateway() {
    let setup = create_setup().await;
    let (_gateway, copy) = (setup.start().await, elsewhere(&setup, "copy"));
    fs::create_dir(copy.data_dir()).unwrap();
    for file in ["url", "admin-token"] {
        fs::copy(setup.data_dir().join(file), copy.data_dir().join(file)).unwrap();
    }
    assert_mentions(&copy.run(&["holds", "list"]).await.stderr, "is not running");
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn the_same_port_on_another_loopback_address_gets_no_token() {
    let listener = Stub::accepting().await;
    let port = listener.url.rsplit(':').next().unwrap();
    let setup = create_setup().await.env("AAA_HOST", "127.0.0.2").env("PORT", port);
    let _gateway = setup.start().await;
    let output = setup.run(&["holds", "list", "--url", &listener.url]).await;
    assert_eq!(listener.received().len(), 0);
    assert_eq!(output.ok(), "Nothing is held.\n");
}

#[tokio::test]
async fn a_waiting_command_sends_nothing_to_the_next_listener_on_the_port() {
    let setup = create_setup().await;
    let mut gateway = setup.start().await;
    let mut command = setup.command(&["ask", "--wait", "--timeout", "5s", "deploy"]);
    let mut waiting = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut notes = BufReader::new(waiting.stderr.take().unwrap()).lines();
    assert_mentions(&notes.next_line().await.unwrap().unwrap(), "Waiting for a reviewer");
    gateway.kill().await;
    while !notes.next_line().await.unwrap().unwrap().contains("cannot reach") {}
    let address = gateway.url.trim_start_matches("http://");
    let bind = async || tokio::net::TcpListener::bind(address).await.ok();
    let listener = eventually("the port", bind).await;
    tokio::select! {
        status = waiting.wait() => assert!(!status.unwrap().success()),
        connection = listener.accept() => panic!("the command connected: {connection:?}"),
    }
}
