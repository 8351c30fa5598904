//! The program and the environment of `aaa run`'s command. A variable reaches the command only
//! through an allow-list, and the action covers each one that can affect more than its output.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use nix::unistd::{Uid, User};

use crate::cli::output::note;
use crate::domain::text::{quoted, shortened, visible};

const MAX_REMOVED_NAMES_CHARS: usize = 2000;

const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// In these lists, `*` stands for any prefix or suffix.

/// Not in the action, so that the same command from another terminal joins the same hold.
const DISPLAY_VARIABLES: &str = "TERM COLORTERM NO_COLOR COLUMNS LINES LANG LC_*";
/// In the action with their values. Without them a command would act on another target.
const SHOWN_VARIABLES: &str = "HOME TMPDIR TZ SSL_CERT_FILE SSL_CERT_DIR AWS_PROFILE AWS_REGION \
    AWS_DEFAULT_REGION ARM_CLIENT_ID ARM_SUBSCRIPTION_ID ARM_TENANT_ID CLOUDSDK_CORE_PROJECT \
    GOOGLE_PROJECT GOOGLE_APPLICATION_CREDENTIALS TF_WORKSPACE KUBECONFIG DOCKER_CONTEXT \
    DOCKER_HOST PGHOST PGPORT PGDATABASE PGUSER PGSSLMODE PGSSLROOTCERT PGPASSFILE PGSERVICE \
    TF_VAR_*";
/// In the action by name and keyed digest, since their values can be secrets.
const HIDDEN_VARIABLES: &str = "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN \
    ARM_CLIENT_SECRET GOOGLE_CREDENTIALS GH_TOKEN GITHUB_TOKEN TF_TOKEN_* PGPASSWORD SSH_AUTH_SOCK \
    HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy";
/// What `--secret` accepts. Any other name could hide code from the reviewer, as `BASH_ENV` would.
const SECRET_VARIABLES: &str = "*TOKEN *SECRET *_KEY *_KEY_ID *PASSWORD *PASSPHRASE *DATABASE_URL";
/// A `TF_VAR_*` variable is hidden if its upper-case name matches these or `SECRET_VARIABLES`.
const SECRET_TERRAFORM_VARIABLES: &str =
    "*_PASS *PASSWD *_PWD *APIKEY *CREDENTIALS *CONNECTION_STRING *SECRETS *TOKENS *PASSWORDS";
const GATEWAY_VARIABLES: &str = "AAA_* A2A_* ARIFOS_*";
/// These describe the shell, terminal or login session, so their removal is not reported.
const SESSION_VARIABLES: &str = "_ PATH PWD OLDPWD SHELL SHLVL USER LOGNAME HOSTNAME MAIL PS1 \
    LS_COLORS LSCOLORS LESSOPEN LESSCLOSE MOTD_SHOWN TERM_* TMUX TMUX_PANE STY WINDOWID \
    VTE_VERSION SSH_CLIENT SSH_CONNECTION SSH_TTY XDG_SESSION_*";

#[derive(Default)]
pub struct Environment {
    /// The system's `PATH`, the account's own values, and the display variables.
    pub implicit: BTreeMap<String, OsString>,
    pub shown: BTreeMap<String, String>,
    pub hidden: BTreeMap<String, String>,
    removed_names: Vec<String>,
}

impl Environment {
    /// Filters this process's variables. `secret_names` are hidden variables too.
    pub fn capture(secret_names: &[String]) -> anyhow::Result<Self> {
        let mut result = Self::default();
        result.implicit.insert("PATH".into(), SYSTEM_PATH.into());
        // A container can run under a user id that has no account.
        if let Ok(Some(user)) = User::from_uid(Uid::effective()) {
            result.implicit.insert("HOME".into(), user.dir.into());
            result.implicit.insert("USER".into(), user.name.clone().into());
            result.implicit.insert("LOGNAME".into(), user.name.into());
        }
        for (name, value) in env::vars_os() {
            let name = name.to_string_lossy().into_owned();
            if result.implicit.get(&name) == Some(&value) {
                continue;
            }
            let variables = if is_hidden(&name) || secret_names.contains(&name) {
                &mut result.hidden
            } else if is_listed(&name, SHOWN_VARIABLES) {
                &mut result.shown
            } else {
                if is_listed(&name, DISPLAY_VARIABLES) && is_plain_word(&value) {
                    result.implicit.insert(name, value);
                } else if !is_listed(&name, GATEWAY_VARIABLES)
                    && !is_listed(&name, SESSION_VARIABLES)
                {
                    result.removed_names.push(name);
                }
                continue;
            };
            let value = value.into_string().ok();
            variables.insert(name.clone(), value.with_context(|| format!("{name} is not UTF-8"))?);
        }
        for name in secret_names {
            ensure!(result.hidden.contains_key(name), "--secret {name}: the variable is not set");
        }
        Ok(result)
    }

    /// Prints the names of the removed variables, except those that `argv` sets with `env`.
    pub fn report_removed_variables(&self, argv: &[String]) {
        let assigned_names: BTreeSet<&str> = match argv {
            [program, arguments @ ..] if Path::new(program).ends_with("env") => {
                arguments.iter().map_while(|argument| Some(argument.split_once('=')?.0)).collect()
            }
            _ => BTreeSet::new(),
        };
        let names = self.removed_names.iter().map(String::as_str);
        let names =
            names.filter(|name| !assigned_names.contains(name)).collect::<Vec<_>>().join(" ");
        if !names.is_empty() {
            let names = shortened(&names, MAX_REMOVED_NAMES_CHARS);
            note(format_args!(
                "Not passed to the command: {}. To pass one: aaa run -- env NAME=VALUE PROGRAM",
                visible(&names)
            ));
        }
    }

    /// Returns the file to execute. If the caller's `PATH` selects another file than the system's
    /// does, `program` becomes its absolute path, so that no rule for the bare name applies to it.
    pub fn resolve_program(&mut self, program: &mut String) -> anyhow::Result<PathBuf> {
        if program.contains('/') {
            return Ok(PathBuf::from(&program));
        }
        let system_file = find_executable(program, SYSTEM_PATH.as_ref());
        let caller_file = env::var_os("PATH").and_then(|path| find_executable(program, &path));
        let system_target = system_file.as_deref().and_then(canonicalize_parent);
        let Some(file) = caller_file.filter(|file| canonicalize_parent(file) != system_target)
        else {
            return system_file
                .with_context(|| format!("cannot run {}: it is not on the PATH", quoted(program)));
        };
        *program = file.to_str().with_context(|| format!("{file:?} is not UTF-8"))?.to_owned();
        // Programs such as npm and cargo start others from their own directory.
        let directory = file.parent().unwrap_or(&file).display();
        self.shown.insert("PATH".into(), format!("{directory}:{SYSTEM_PATH}"));
        Ok(file)
    }
}

pub fn parse_secret_name(name: &str) -> Result<String, String> {
    if is_listed(name, GATEWAY_VARIABLES) {
        return Err("the gateway's own variables are never passed to the command".into());
    }
    if !is_listed(name, SECRET_VARIABLES) {
        return Err(format!(
            "the name must match one of {SECRET_VARIABLES}. Pass any other variable in the \
             command, where the reviewer sees it: aaa run -- env NAME=VALUE PROGRAM"
        ));
    }
    Ok(name.to_owned())
}

fn is_hidden(name: &str) -> bool {
    is_listed(name, HIDDEN_VARIABLES)
        || name.starts_with("TF_VAR_")
            && [SECRET_VARIABLES, SECRET_TERRAFORM_VARIABLES]
                .iter()
                .any(|patterns| is_listed(&name.to_ascii_uppercase(), patterns))
}

/// A symlink to a program is another program: Python finds its virtual environment by that path.
fn canonicalize_parent(file: &Path) -> Option<PathBuf> {
    Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?))
}

fn is_listed(name: &str, patterns: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && patterns.split(' ').any(|pattern| match pattern.split_once('*') {
            Some((prefix, suffix)) => name.starts_with(prefix) && name.ends_with(suffix),
            None => name == pattern,
        })
}

/// A path would select a locale or terminfo file, and a shell evaluates `COLUMNS` as arithmetic.
fn is_plain_word(value: &OsStr) -> bool {
    value
        .as_encoded_bytes()
        .iter()
        .all(|byte| byte.is_ascii_alphanumeric() || b"._-@".contains(byte))
}

fn find_executable(name: &str, search_path: &OsStr) -> Option<PathBuf> {
    let is_executable = |file: &Path| {
        file.metadata()
            .is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
    };
    env::split_paths(search_path)
        .filter_map(|directory| std::path::absolute(directory.join(name)).ok())
        .find(|file| is_executable(file))
}
