//! Noticing that files have changed, and that their writer has finished.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use tokio::time::{Instant, sleep};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A file cut short can still be valid, so it must lie still this long before it is read.
const SETTLE: Duration = Duration::from_secs(1);

/// Polling follows paths and not inodes, so it also sees a rename over the file and a swapped
/// symbolic link, which is how editors and Kubernetes save.
pub(super) struct Watched {
    paths: Vec<PathBuf>,
    loaded: Fingerprint,
}

type Fingerprint = Vec<Option<(u64, u64, i64, i64)>>;

impl Watched {
    /// Call it before the first load, so that no change falls in between.
    pub(super) fn new(paths: impl Into<Vec<PathBuf>>) -> Self {
        let mut watched = Self { paths: paths.into(), loaded: Vec::new() };
        watched.loaded = watched.fingerprint();
        watched
    }

    /// Waits for a change to settle, and gives what `load` makes of it.
    pub(super) async fn reload<F: Future>(&mut self, load: impl Fn() -> F) -> F::Output {
        let (mut seen, mut since) = (self.loaded.clone(), Instant::now());
        loop {
            sleep(POLL_INTERVAL).await;
            let current = self.fingerprint();
            if current != seen {
                (seen, since) = (current, Instant::now());
            } else if seen != self.loaded && since.elapsed() >= SETTLE {
                let loaded = load().await;
                if self.fingerprint() == seen {
                    self.loaded = seen;
                    return loaded;
                }
            }
        }
    }

    fn fingerprint(&self) -> Fingerprint {
        let of = |path: &PathBuf| {
            path.metadata().ok().map(|m| (m.ino(), m.len(), m.ctime(), m.ctime_nsec()))
        };
        self.paths.iter().map(of).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_file_that_is_still_being_written_is_not_read() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        fs::write(&path, "old").unwrap();
        let mut watched = Watched::new([path.clone()]);
        let slow_writer = async {
            for so_far in ["", "n", "ne", "new!"] {
                fs::write(&path, so_far).unwrap();
                sleep(SETTLE * 3 / 4).await;
            }
        };
        let reload = watched.reload(|| async { fs::read_to_string(&path).unwrap() });
        assert_eq!(tokio::join!(slow_writer, reload).1, "new!");
    }
}
