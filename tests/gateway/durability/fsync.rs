use super::*;

#[tokio::test]
async fn serve_doctor_and_restore_reject_fsync_off() {
    let backup = {
        let gateway = Gateway::start().await;
        gateway.cli(&["backup", "backup.tar"]).await.ok();
        std::fs::read(gateway.setup.data_dir().with_file_name("backup.tar")).unwrap()
    };
    let postgres = TestPostgres::start(&[("postgresql.auto.conf", "fsync = off\n")]).await;
    let setup = postgres.create_setup().await;
    let backup = setup.write("backup.tar", backup);
    for command in [&["doctor"][..], &["restore", &backup], &["serve"]] {
        let output = setup.run(command).await;
        assert_eq!(output.code, 1, "{command:?}");
        assert_mentions(&(output.stderr + &output.stdout), "set fsync = on");
    }
}

#[tokio::test]
async fn nothing_commits_after_a_reload_turns_fsync_off() {
    let postgres = TestPostgres::start(&[]).await;
    let gateway = postgres.create_setup().await.start().await;
    let (agent, admin) = (gateway.agent(), gateway.admin());
    let task = agent.ask("deploy").await;

    postgres.reload_setting("fsync", "off").await;
    agent.try_ask("migrate").await.refused(503, "fsync is off");
    admin.approve(&task).await.refused(503, "fsync is off");
    admin.post("/operator/agents", json!({"name": "bot"})).await.refused(503, "fsync is off");
    wait_until_not_ready(&gateway, "fsync is off").await;
    assert_eq!(agent.reread(&task).await, task);

    postgres.reload_setting("fsync", "on").await;
    admin.approve(&task).await.ok();
    wait_until_ready(&gateway).await;
}

#[tokio::test]
async fn commits_stay_synchronous_after_a_reload_turns_synchronous_commit_off() {
    let postgres = TestPostgres::start(&[]).await;
    let gateway = postgres.create_setup().await.start().await;
    let task = gateway.agent().ask("deploy").await;
    let constraint =
        "ALTER TABLE audit_log ADD CHECK (current_setting('synchronous_commit') = 'on')";
    postgres.execute(constraint).await;
    postgres.reload_setting("synchronous_commit", "off").await;
    gateway.admin().approve(&task).await.ok();
    gateway.cli(&["halt"]).await.ok();
}
