//! Ways in which an agent could approve its own calls. OpenClaw's commands run as the user who
//! runs ours, so whatever we can read or write, an agent can.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access, geteuid};
use url::Url;

use super::config::OpenClawConfig;
use crate::outbound::is_loopback;
use crate::server::{ADMIN_TOKEN, DataDir};

const REVIEWER_TOKENS: [&str; 2] = ["AAA_REVIEWER_TOKEN", ADMIN_TOKEN.setting];
const STICKY: u32 = 0o1000;

pub fn reviewer_variables() -> impl Iterator<Item = String> {
    REVIEWER_TOKENS.into_iter().flat_map(|name| [name.to_owned(), format!("{name}_FILE")])
}

/// The token that `install` is handed for one command is not among them: OpenClaw never sees it.
pub fn breaches(
    config: &OpenClawConfig,
    url: &Url,
    data_dir: Option<&DataDir>,
    rules: Option<&Path>,
) -> Vec<String> {
    let mut found = Vec::new();
    if let Some(data_dir) = data_dir.filter(|dir| dir.belongs_to(url))
        && fs::read_dir(data_dir.path()).is_ok()
    {
        found.push(format!("this user can read the data folder {}", data_dir.path().display()));
    } else if is_loopback(url) && geteuid().is_root() {
        found.push("this user is root, and the gateway is on this machine".to_owned());
    } else if is_loopback(url) && url.port_or_known_default().is_some_and(listens_on) {
        found.push(format!("this user runs the program that listens at {url}"));
    }
    if let Some(path) = rules.and_then(writable_part) {
        found.push(format!("this user can change the rules, by writing to {}", path.display()));
    }
    let (env, dotenv) = (&config.value["env"], config.dir.join(".env"));
    let assigned = fs::read_to_string(&dotenv).unwrap_or_default();
    for name in reviewer_variables() {
        if !env[&name].is_null() || !env["vars"][&name].is_null() {
            found.push(format!("OpenClaw's config sets {name}"));
        }
        if assigned.split(['=', ' ', '\t', '\n', '\u{feff}']).any(|word| word == name) {
            found.push(format!("{} names {name}", dotenv.display()));
        }
        let file = std::env::var_os(&name).filter(|_| name.ends_with("_FILE"));
        if file.is_some_and(|file| Path::new(&file).is_file() && File::open(file).is_ok()) {
            found.push(format!("this user can read the token in {name}"));
        }
    }
    found
}

/// The file, or a folder above it in which it could be swapped.
fn writable_part(file: &Path) -> Option<PathBuf> {
    let is_ours = |path: &Path| path.metadata().is_ok_and(|it| it.uid() == geteuid().as_raw());
    let is_sticky = |path: &Path| path.metadata().is_ok_and(|it| it.mode() & STICKY != 0);
    // An owner can change the mode. In a sticky folder only the owner can swap a file.
    let can_change = |path: &&Path| {
        is_ours(path) || (access(*path, AccessFlags::W_OK).is_ok() && !is_sticky(path))
    };
    let paths = [file.canonicalize().ok()?, std::path::absolute(file).ok()?];
    paths.iter().flat_map(|path| path.ancestors()).find(can_change).map(Path::to_owned)
}

/// Whether this user has a listening socket on `port`. Only Linux says.
fn listens_on(port: u16) -> bool {
    const LISTENING: &str = "0A";
    let (port, user) = (format!(":{port:04X}"), geteuid().to_string());
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(fs::read_to_string);
    tables.iter().flatten().flat_map(|table| table.lines()).any(|line| {
        matches!(
            line.split_whitespace().collect::<Vec<_>>()[..],
            [_, local, _, LISTENING, _, _, _, uid, ..] if local.ends_with(&port) && uid == user
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn a_port_of_this_user_is_seen_only_once_it_listens() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        let _inside = runtime.enter();
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let port = socket.local_addr().unwrap().port();
        assert!(!listens_on(port));
        let _listener = socket.listen(1).unwrap();
        assert!(listens_on(port));
    }
}
