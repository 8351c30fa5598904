//! The README's commands, as a shell reads them. Only the port and `ID` are filled in.

use super::*;

/// A newcomer's terminal: no settings but the data folder, and `aaa` on the PATH.
async fn shell(setup: &Setup, line: &str) -> Ran {
    let (installed, home) = (Path::new(env!("CARGO_BIN_EXE_aaa")), setup.data_dir());
    let (installed, home) = (installed.parent().unwrap(), home.parent().unwrap());
    let path = std::env::var("PATH").unwrap();
    let mut shell = setup.clone().program("/bin/sh".into()).command(&["-c", line]);
    shell
        .env("HOME", home)
        .env("PATH", format!("{}:{}:{path}", installed.display(), home.display()));
    Ran::of(shell).await
}

async fn first_hold(admin: &Caller) -> Value {
    let look = async || admin.get("/operator/holds").await.ok()["holds"].get(0).cloned();
    eventually("a hold", look).await
}

#[tokio::test]
async fn the_quick_start_works_as_printed() {
    let readme = read("README.md");
    let [start, curl, commands] = captures(&readme, r"(?s)```sh\n(.*?)```")[..] else { panic!() };
    let setup = Setup::bare().await;
    let flags = captures(start, r"cargo run --release -- serve ([^#\n]*)")[0];
    let mut gateway = setup.start_with(&flags.split_whitespace().collect::<Vec<_>>()).await;
    let admin = gateway.caller(read(setup.data_dir().join("admin-token")).trim());

    let port = gateway.url.rsplit(':').next().unwrap();
    let curl = curl.replace("localhost:3001/", &format!("localhost:{port}/"));
    assert_mentions(&curl, port);
    // The other tests need nothing but Rust, and nor may this one.
    if shell(&setup, "command -v curl").await.code == 0 {
        let answer = shell(&setup, &curl).await.json();
        assert_eq!(answer["result"]["status"]["state"], "pending-human-review");
    } else {
        eprintln!("curl is not installed, so the README's request was not sent");
        assert_eq!(shell(&setup, "aaa ask deploy").await.code, 4);
    }

    let [review, ask, run, rules] = commands.lines().collect::<Vec<_>>()[..] else { panic!() };
    let held = first_hold(&admin).await;
    shell(&setup, &review.replace(" ID", &format!(" {}", text(&held["id"])))).await.ok();
    assert_eq!(admin.inspect(&held).await["verdict"], "SEAL");

    let stand_ins =
        r"printf '#!/bin/sh\necho ran $*' | tee deploy > terraform; chmod +x deploy terraform";
    shell(&setup, stand_ins).await.ok();
    for (line, output) in [(ask, "ran\n"), (run, "ran apply\n")] {
        for decision in ["reject", "approve"] {
            let (ran, _) = tokio::join!(shell(&setup, line), async {
                admin.decide(&first_hold(&admin).await, decision, json!({})).await.ok()
            });
            let expected = if decision == "approve" { (0, true) } else { (3, false) };
            assert_eq!((ran.code, ran.stdout.ends_with(output)), expected, "{ran:?}");
        }
    }

    shell(&setup, rules).await.ok();
    gateway.terminate();
    gateway.exited_cleanly().await;
    let file = captures(rules, r"then: AAA_RULES=(\S+) aaa serve$")[0];
    let mut gateway = setup.env("AAA_RULES", file).start().await;
    assert_ne!(gateway.cli(&["rules", "status", "--json"]).await.json()["count"], 0);
    gateway.terminate();
    gateway.exited_cleanly().await;
}
