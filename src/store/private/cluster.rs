//! The private Postgres's folder, and running programs on it as its owner.

use std::fs::{self, DirBuilder, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, chown};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use nix::unistd::{User, geteuid};
use sqlx::postgres::{PgConnectOptions, PgSslMode};

use super::{binaries, request_shutdown};

const SOCKET: &str = ".s.PGSQL.5432";
/// The longest socket path that every supported system accepts.
const MAX_SOCKET_PATH: usize = 100;
const MAX_LOG_BYTES: u64 = 8 << 20;
const LEFTOVER_PATIENCE: Duration = Duration::from_secs(60);

/// Given on the command line, where no configuration file can override them.
const FIXED_SETTINGS: [&str; 5] =
    ["listen_addresses=", "port=5432", "fsync=on", "synchronous_commit=on", "full_page_writes=on"];
/// Written once to `postgresql.conf`, where an operator may change them.
const TUNING: &str = "\nshared_buffers = 256MB\nmax_wal_size = 2GB\nlog_checkpoints = off\n";

pub(super) struct Cluster {
    /// Holds `data` and the socket.
    home: PathBuf,
    /// Gives `home` a short name, for when its own is too long for a socket.
    handle: File,
    log: PathBuf,
    bin: PathBuf,
}

impl Cluster {
    /// Opens the cluster in `data_dir`, making it first if there is none.
    pub(super) fn open(data_dir: &Path) -> anyhow::Result<Self> {
        let home = std::path::absolute(data_dir.join("postgres"))?;
        DirBuilder::new().recursive(true).mode(0o700).create(&home)?;
        let major = match fs::read_to_string(home.join("data/PG_VERSION")) {
            Ok(text) => Some(text.trim().parse().context("cannot read PG_VERSION")?),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
            Err(error) => return Err(error).context(format!("cannot read {}", home.display())),
        };
        let cluster = Self {
            handle: File::open(&home)?,
            log: data_dir.join("postgres.log"),
            bin: binaries::locate(major)?,
            home,
        };
        if major.is_none() {
            cluster.create()?;
        }
        Ok(cluster)
    }

    pub(super) fn connect_options(&self) -> PgConnectOptions {
        PgConnectOptions::new_without_pgpass()
            .socket(self.socket_folder())
            .port(5432)
            .ssl_mode(PgSslMode::Disable)
            .username("aaa")
            .database("postgres")
    }

    pub(super) fn spawn_postgres(&self) -> anyhow::Result<Child> {
        let mut command = self.command("postgres")?;
        command.arg("-D").arg(self.inner_home().join("data")).arg("-k").arg(self.inner_home());
        command.args(FIXED_SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        self.remove_stale_lock_files();
        command.spawn().context("cannot run postgres")
    }

    pub(super) fn is_ready(&self) -> bool {
        self.pid_file_line(7).is_some_and(|status| status == "ready") && self.socket_answers()
    }

    pub(super) fn log_tail(&self) -> String {
        let log = String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned();
        let lines: Vec<&str> = log.lines().collect();
        let tail = lines[lines.len().saturating_sub(8)..].join("\n");
        format!("{tail}\n(from {})", self.log.display())
    }

    /// Works under another name and renames, so that an interrupted first start leaves nothing
    /// that looks like a database.
    fn create(&self) -> anyhow::Result<()> {
        if geteuid().is_root() {
            let owner = unprivileged_user()?;
            chown(&self.home, Some(owner.uid.as_raw()), Some(owner.gid.as_raw()))?;
        }
        let mut initdb = self.command("initdb")?;
        let draft = self.home.join("draft");
        if draft.exists() {
            fs::remove_dir_all(&draft)?;
        }
        initdb.arg("-D").arg(self.inner_home().join("draft"));
        initdb.args(["--username=aaa", "--encoding=UTF8", "--locale=C"]);
        // Commits wait while a new file of the log is filled with zeros, so each is small.
        initdb.arg("--wal-segsize=2");
        initdb.args(["--auth-local=trust", "--auth-host=reject"]);
        ensure!(initdb.status()?.success(), "initdb failed:\n{}", self.log_tail());
        let mut settings = File::options().append(true).open(draft.join("postgresql.conf"))?;
        std::io::Write::write_all(&mut settings, TUNING.as_bytes())?;
        settings.sync_all()?;
        fs::rename(draft, self.home.join("data"))?;
        Ok(self.handle.sync_all()?)
    }

    /// A Postgres program, to run as the folder's owner once no earlier one is left.
    ///
    /// It inherits the folder, locked, as descriptor 9. So the lock lasts exactly as long as any
    /// Postgres process does, and the program can reach the folder even where its user may not
    /// pass through the folders above, as in root's home.
    fn command(&self, program: &str) -> anyhow::Result<Command> {
        if fs::metadata(&self.log).is_ok_and(|log| log.len() > MAX_LOG_BYTES) {
            fs::rename(&self.log, self.log.with_extension("log.old"))?;
        }
        let log = File::options().create(true).append(true).mode(0o600).open(&self.log)?;
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", r#"exec "$0" "$@" 9<&0 </dev/null"#])
            .arg(self.bin.join(program))
            .stdin(self.lock_home()?)
            .stdout(log.try_clone()?)
            .stderr(log)
            .current_dir("/")
            .env_clear()
            .env("LC_ALL", "C")
            // Ctrl-C must reach only the gateway, which needs the database while it drains.
            .process_group(0);
        if geteuid().is_root() {
            let owner = self.handle.metadata()?;
            command.uid(owner.uid()).gid(owner.gid());
        }
        Ok(command)
    }

    fn lock_home(&self) -> anyhow::Result<File> {
        let home = File::open(&self.home)?;
        let started = Instant::now();
        while home.try_lock().is_err() {
            if started.elapsed() > LEFTOVER_PATIENCE {
                bail!("an earlier Postgres is still running in {}", self.home.display());
            }
            // Only a live server answers, so the number in its file is not a stranger's.
            let pid = self.pid_file_line(0).and_then(|pid| pid.parse().ok());
            if let Some(pid) = pid.filter(|pid| *pid > 1 && self.socket_answers()) {
                request_shutdown(pid);
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(home)
    }

    /// Postgres trusts any live process that has the number in these files, and after a reboot
    /// or in a container another may have it. The folder's lock is the better witness, for a
    /// server that the gateway started.
    fn remove_stale_lock_files(&self) {
        let by_hand = |data: String| Path::new(&data) != self.inner_home().join("data");
        if !self.pid_file_line(1).is_some_and(by_hand) && !self.socket_answers() {
            fs::remove_file(self.home.join("data/postmaster.pid")).ok();
            fs::remove_file(self.home.join(format!("{SOCKET}.lock"))).ok();
        }
    }

    fn pid_file_line(&self, index: usize) -> Option<String> {
        let text = fs::read_to_string(self.home.join("data/postmaster.pid")).ok()?;
        text.lines().nth(index).map(|line| line.trim().to_owned())
    }

    fn socket_answers(&self) -> bool {
        UnixStream::connect(self.socket_folder().join(SOCKET)).is_ok()
    }

    /// The folder as Postgres sees it.
    fn inner_home(&self) -> &Path {
        if cfg!(target_os = "linux") { Path::new("/proc/self/fd/9") } else { &self.home }
    }

    fn socket_folder(&self) -> PathBuf {
        if cfg!(target_os = "linux") && self.home.join(SOCKET).as_os_str().len() > MAX_SOCKET_PATH {
            return format!("/proc/self/fd/{}", self.handle.as_raw_fd()).into();
        }
        self.home.clone()
    }
}

/// Postgres refuses to run as root.
fn unprivileged_user() -> anyhow::Result<User> {
    ["postgres", "nobody"]
        .into_iter()
        .find_map(|name| User::from_name(name).ok().flatten())
        .context("Postgres cannot run as root, and this system has no user postgres or nobody")
}
