use super::*;

/// Each agent as `id workspace`, with a star for the default one.
async fn agents(machine: &Machine) -> Vec<String> {
    let listed = machine.run("TEAM=/team a2a-chatting.sh get-agents --json").await.json();
    let line = |agent: &Value| {
        let workspace = text(&agent["workspace"]).replace(machine.home.to_str().unwrap(), "~");
        let star = if agent["isDefault"] == true { "*" } else { "" };
        format!("{}{star} {workspace}", text(&agent["id"]))
    };
    list(&listed["agents"]).iter().map(line).collect()
}

#[tokio::test]
async fn agents_and_workspaces_are_those_that_openclaw_would_find() {
    for (config, expected) in [
        ("{}", &["main* ~/.openclaw/workspace"][..]),
        (
            "\u{feff}// mine\r\n{agents: {entries: {Solo: {},},},}\r\n",
            &["solo* ~/.openclaw/workspace"],
        ),
        (
            "{agents: {entries: {main: {}, a: {workspace: '~/a'}, b: {workspace: '${TEAM}/b'}}}}",
            &["a ~/a", "b /team/b", "main* ~/.openclaw/workspace-main"],
        ),
        (
            "{agents: {list: [{id: 'z'}, {id: '../My Bot'}]}}",
            &["z* ~/.openclaw/workspace", "my-bot ~/.openclaw/workspace-my-bot"],
        ),
        (
            "{agents: {defaults: {workspace: '/w'}, list: [{id: 'a'}, {id: 'b', default: true}]}}",
            &["a /w/a", "b* /w"],
        ),
        (
            "{agents: {ownership: 'explicit', defaults: {systemAgent: {agentId: 'b'}},
                       entries: {a: {}, b: {}}, list: [{id: 'old'}]}}",
            &["a ~/.openclaw/workspace-a", "b* ~/.openclaw/workspace-b"],
        ),
    ] {
        assert_eq!(agents(&Machine::new(config)).await, expected, "{config}");
    }
}

#[tokio::test]
async fn includes_nest_and_merge_and_their_faults_name_the_file() {
    let machine = Machine::new(
        "{agents: {$include: ['more/one.json5', 'two.json5'], entries: {a: {workspace: '/own'}}}}",
    );
    machine.write(".openclaw/more/one.json5", "{entries: {$include: './deep.json5'}}");
    machine.write(".openclaw/more/deep.json5", "{a: {workspace: '/1'}, b: {workspace: '/1'}}");
    machine.write(".openclaw/two.json5", "{entries: {b: {workspace: '/2'}}}");
    assert_eq!(agents(&machine).await, ["a* /own", "b /2"]);

    for (contents, cause) in [
        ("{$include: 'two.json5'}", "circular"),
        ("{$include: 'gone.json5'}", "gone.json5"),
        ("{$include: 7}", "takes a path"),
        ("{entries: ", "two.json5 is not JSON5"),
    ] {
        machine.write(".openclaw/two.json5", contents);
        machine.fails("a2a-chatting.sh get-agents", cause).await;
    }
}

#[tokio::test]
async fn config_replaces_an_earlier_folder_only_by_force() {
    let machine = Machine::new("{}");
    machine.write("other one/openclaw.json", "{agents: {entries: {other: {}}}}");
    machine.fails("a2a-chatting.sh config missing", "does not exist").await;
    machine
        .run("a2a-chatting.sh config 'other one'; a2a-chatting.sh config 'other one/'")
        .await
        .ok();
    assert_eq!(agents(&machine).await, ["other* ~/other one/workspace"]);
    machine.fails("a2a-chatting.sh config ~/.openclaw", "--force").await;
    machine.run("a2a-chatting.sh config ~/.openclaw --force").await.ok();
    assert_eq!(agents(&machine).await, ["main* ~/.openclaw/workspace"]);
}

#[tokio::test]
async fn without_a_token_each_command_says_which_one_it_needs() {
    let (machine, gateway) = (Machine::new("{}"), Stub::accepting().await);
    for (command, advice) in [
        ("chat new-session bob Topic", "aaa openclaw install"),
        ("openclaw install", "AAA_ADMIN_TOKEN"),
    ] {
        machine.fails(&format!("AAA_URL={} aaa {command}", gateway.url), advice).await;
    }
    assert!(gateway.received().is_empty());
}

#[tokio::test]
async fn a_move_to_another_gateway_changes_the_address_and_the_token_files_together() {
    let old = Gateway::start().await;
    let new =
        old.setup.clone().env("AAA_DATA_DIR", old.setup.data_dir().with_file_name("new").display());
    let new = new.env("DATABASE_URL", Database::new().await.url()).start().await;
    let (machine, [main]) = Machine::with(&old, ["main"]).await;
    let old_file = machine.home.join(".openclaw/aaa/main.token");
    let channel = json!({"apiBase": old.url, "accounts": {"main": {"tokenFile": old_file}}});
    machine.write(".openclaw/openclaw.json", json!({"channels": {"aaa": channel}}).to_string());
    // Its last call is the one that edits the config.
    machine.write("openclaw", "#!/bin/sh\ncat > patch\ncat .openclaw/aaa/main.token > shown\n");
    let install = format!(
        "chmod +x openclaw; export PATH=\"$HOME:$PATH\"
        AAA_URL={} AAA_ADMIN_TOKEN={ADMIN_TOKEN} aaa openclaw install --same-user",
        new.url
    );
    machine.run(&install).await.ok();

    let read = |file: &str| fs::read_to_string(machine.home.join(file)).unwrap();
    assert_eq!(read("shown").trim(), main.token);
    let channel = read("patch").parse::<Value>().unwrap()["channels"]["aaa"].take();
    assert_eq!(channel["apiBase"], format!("{}/", new.url));
    let token = read(text(&channel["accounts"]["main"]["tokenFile"]));
    new.caller(token.trim()).ask("deploy").await;
    assert!(!old_file.exists());
    machine.run("aaa directory --as main").await.ok();
}
