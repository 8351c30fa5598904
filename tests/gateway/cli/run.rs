//! `aaa run`: the command gets only what its action covers.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::support::*;

/// A gateway that seals every command, except those that mention `held`.
async fn start_gateway() -> Gateway {
    let rules = r#"rule = [
        { name = "all", when = "true", then = "seal" },
        { name = "held", when = 'text.contains("held")', then = "hold" },
    ]"#;
    Setup::new().await.rules(rules).start().await
}

/// `aaa run ARGUMENTS…`, with a scratch home directory.
fn build_command(gateway: &Gateway, arguments: &[&str]) -> Command {
    let mut command = gateway.setup.command(&[&["run"], arguments].concat());
    command.env("HOME", gateway.setup.data_dir().with_file_name("home"));
    command
}

/// Runs `command`, which must be held, and returns its task.
async fn get_hold(gateway: &Gateway, command: Command) -> Value {
    let output = Ran::of(command).await;
    assert_eq!(output.code, 4, "{output:?}");
    let holds = gateway.admin().get("/operator/holds").await.ok();
    let hold = list(&holds["holds"]).iter().find(|hold| output.stderr.contains(text(&hold["id"])));
    hold.unwrap().clone()
}

fn get_args(task: &Value) -> &Value {
    &task["parts"][0]["data"]["args"]
}

#[tokio::test]
async fn only_listed_variables_reach_the_command() {
    let gateway = start_gateway().await;
    let script = gateway.setup.write("startup", "echo injected");
    let mut command = build_command(&gateway, &["--", "bash", "-c", "env"]);
    let removed = [
        ("BASH_ENV", script.as_str()),
        ("BASH_FUNC_env%%", "() { echo injected; }"),
        ("LD_PRELOAD", "missing.so"),
        ("NODE_OPTIONS", "--version"),
        ("GIT_SSH_COMMAND", "true"),
        ("TF_CLI_ARGS", "-help"),
        ("LC_PAPER", "../file"),
        ("AAA_REVIEWER_TOKEN", "token-of-a-reviewer"),
    ];
    command.envs(removed).env("LANG", "C").env("AWS_PROFILE", "staging");
    let output = Ran::of(command).await.ok();
    let names = removed.map(|(name, _)| name);
    for absent in names.iter().chain(&["injected", AGENT_TOKEN, ADMIN_TOKEN, "DATABASE_URL"]) {
        assert!(!output.contains(absent), "{absent} in {output}");
    }
    assert_mentions(&output, "LANG=C\n");
    assert_mentions(&output, "AWS_PROFILE=staging\n");
}

#[tokio::test]
async fn the_callers_path_cannot_replace_an_approved_program() {
    let gateway = start_gateway().await;
    let file = gateway.setup.write("basename", "#!/bin/sh\necho replaced\n");
    fs::set_permissions(&file, Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", Path::new(&file).parent().unwrap().display());
    let with_path = |arguments: &[&str]| {
        let mut command = build_command(&gateway, arguments);
        command.env("PATH", &path);
        command
    };
    let arguments = ["--timeout", "10ms", "--", "basename", "/held"];
    let mut command = build_command(&gateway, &arguments);
    command.env("PATH", "/usr/bin:/bin");
    gateway.admin().approve(&get_hold(&gateway, command).await).await.ok();

    let hold = get_hold(&gateway, with_path(&arguments)).await;
    assert_eq!(get_args(&hold)["argv"], json!([file, "/held"]));
    gateway.admin().approve(&hold).await.ok();
    assert_eq!(Ran::of(with_path(&arguments)).await.ok(), "replaced\n");
    assert_eq!(Ran::of(with_path(&["--", "sh", "-c", "basename /nested"])).await.ok(), "nested\n");
}

#[tokio::test]
async fn an_approval_binds_the_variables_and_reveals_no_secret() {
    let gateway = start_gateway().await;
    let script = "echo held $AWS_PROFILE $AWS_SECRET_ACCESS_KEY $DEPLOY_TOKEN";
    let with_variable = |name, value| {
        let arguments = ["--timeout", "10ms", "--secret", "DEPLOY_TOKEN", "--", "sh", "-c", script];
        let mut command = build_command(&gateway, &arguments);
        command.env("AWS_PROFILE", "staging").env("AWS_SECRET_ACCESS_KEY", "hunter1");
        command.env("DEPLOY_TOKEN", "hunter2").env(name, value);
        command
    };
    let hold = get_hold(&gateway, with_variable("TERM", "xterm")).await;
    let args = get_args(&hold);
    assert_eq!(args["env"]["AWS_PROFILE"], "staging");
    assert_eq!(args["hiddenEnv"]["names"], json!(["AWS_SECRET_ACCESS_KEY", "DEPLOY_TOKEN"]));
    assert!(!hold.to_string().contains("hunter"));
    gateway.admin().approve(&hold).await.ok();

    for name in ["HOME", "AWS_PROFILE", "AWS_SECRET_ACCESS_KEY", "DEPLOY_TOKEN", "TF_VAR_size"] {
        assert_ne!(get_hold(&gateway, with_variable(name, "other")).await["id"], hold["id"]);
    }
    assert_eq!(
        Ran::of(with_variable("TERM", "vt100")).await.ok(),
        "held staging hunter1 hunter2\n"
    );
}

#[tokio::test]
async fn bad_input_is_rejected_before_the_request() {
    let gateway = start_gateway().await;
    let binary_file = gateway.setup.write("binary", [0xff]);
    let large_file = gateway.setup.write("large", "a".repeat(1024 * 1024 + 1));
    for (arguments, input_file, cause) in [
        (&["--secret", "A2A_TOKEN", "--", "env"][..], "/dev/null", "never passed"),
        (&["--secret", "BASH_ENV", "--", "env"], "/dev/null", "env NAME=VALUE PROGRAM"),
        (&["--secret", "UNSET_TOKEN", "--", "env"], "/dev/null", "is not set"),
        (&["--", "no-such-program"], "/dev/null", "not on the PATH"),
        (&["--", "cat"], &binary_file, "not UTF-8"),
        (&["--", "cat"], &large_file, "exceeds 1048576 bytes"),
    ] {
        let mut command = build_command(&gateway, arguments);
        command.stdin(File::open(input_file).unwrap());
        assert_mentions(&Ran::of(command).await.stderr, cause);
    }
    assert_eq!(gateway.database().count("tasks").await, 0);
}

#[tokio::test]
async fn an_approval_binds_standard_input() {
    let gateway = start_gateway().await;
    let with_input = |flag, script| {
        let mut command = build_command(&gateway, &[flag, "--", "sh", "-s", "held"]);
        command.stdin(File::open(gateway.setup.write("input", script)).unwrap());
        command
    };
    let hold = get_hold(&gateway, with_input("--timeout=10ms", "echo approved")).await;
    gateway.admin().approve(&hold).await.ok();
    let other_hold = get_hold(&gateway, with_input("--timeout=10ms", "echo other")).await;
    assert_eq!(get_args(&other_hold)["stdin"], "echo other");
    assert_eq!(Ran::of(with_input("--stdin", "echo approved")).await.ok(), "approved\n");
}

#[tokio::test]
async fn input_after_the_request_reaches_an_interactive_command() {
    let gateway = start_gateway().await;
    let mut command = build_command(&gateway, &["--interactive", "--", "sh", "-s", "held"]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let hold = super::first_hold(&gateway).await;
    assert_eq!(get_args(&hold)["interactive"], true);
    child.stdin.take().unwrap().write_all(b"echo typed\n").await.unwrap();
    gateway.admin().approve(&hold).await.ok();
    assert_eq!(child.wait_with_output().await.unwrap().stdout, b"typed\n");
}

/// Runs `script` in a shell, with the path of `aaa` as `$0`.
async fn run_script(gateway: &Gateway, script: &str) -> Ran {
    let program = gateway.setup.command(&[]).as_std().get_program().to_owned();
    let shell = gateway.setup.clone().program("/bin/sh".into());
    Ran::of(shell.command(&["-c", script, program.to_str().unwrap()])).await
}

#[tokio::test]
async fn a_slow_pipe_is_read_to_its_end() {
    let gateway = start_gateway().await;
    let script = r#"(sleep 2; echo data) | "$0" run -- cat"#;
    assert_eq!(run_script(&gateway, script).await.ok(), "data\n");
}

#[tokio::test]
async fn an_idle_pipe_is_an_error_that_names_the_options() {
    let gateway = start_gateway().await;
    let (reader, _writer) = std::io::pipe().unwrap();
    let mut command = build_command(&gateway, &["--", "cat"]);
    command.stdin(reader);
    let output = Ran::of(command).await;
    assert_ne!(output.code, 0);
    for option in ["</dev/null", "--stdin", "--interactive"] {
        assert_mentions(&output.stderr, option);
    }
    assert_eq!(gateway.database().count("tasks").await, 0);
}

#[tokio::test]
async fn inherited_descriptors_do_not_reach_the_command() {
    let gateway = start_gateway().await;
    let file = gateway.setup.write("script", "echo unapproved");
    let script = format!(r#""$0" run -- sh -c 'echo started; sh /dev/fd/3' 3<{file}"#);
    assert_eq!(run_script(&gateway, &script).await.stdout, "started\n");
}

#[tokio::test]
async fn a_symlink_on_the_callers_path_runs_by_its_own_path() {
    let gateway = start_gateway().await;
    let link = gateway.setup.data_dir().with_file_name("sh");
    std::os::unix::fs::symlink("/bin/sh", &link).unwrap();
    let mut command = build_command(&gateway, &["--", "sh", "-c", "echo $0"]);
    command.env("PATH", link.parent().unwrap());
    assert_eq!(Ran::of(command).await.ok(), format!("{}\n", link.display()));
}

#[tokio::test]
async fn a_variable_is_never_removed_silently() {
    let gateway = start_gateway().await;
    let run = async |arguments: &[&str]| {
        let mut command = gateway.setup.command(&[&["run"], arguments].concat());
        command.env_remove("DATABASE_URL").env_remove("PORT").env_remove("XDG_CACHE_HOME");
        command.env("DRY_RUN", "1");
        Ran::of(command).await
    };
    assert_eq!(run(&["--", "env", "DRY_RUN=1", "printenv", "DRY_RUN"]).await.ok(), "1\n");
    let output = run(&["--", "echo", "ran"]).await;
    assert_mentions(&output.stderr, "Not passed to the command: DRY_RUN");
    assert_eq!(output.ok(), "ran\n");
}

#[tokio::test]
async fn terraform_variables_are_shown_and_passwords_are_hidden() {
    let gateway = start_gateway().await;
    let mut command = build_command(&gateway, &["--timeout=10ms", "--", "echo", "held"]);
    command.env("TF_VAR_size", "9").env("TF_VAR_db_password", "dummy").env("PGPASSWORD", "dummy");
    let hold = get_hold(&gateway, command).await;
    assert_eq!(get_args(&hold)["env"]["TF_VAR_size"], "9");
    assert_eq!(get_args(&hold)["hiddenEnv"]["names"], json!(["PGPASSWORD", "TF_VAR_db_password"]));
}
