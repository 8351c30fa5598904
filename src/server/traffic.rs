//! The settings that bound what clients can make a replica hold.

use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::value_parser;
use nix::sys::resource::{Resource, getrlimit};

use crate::domain::{Invalid, duration};
use crate::load::Capacity;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Load")]
pub struct TrafficSettings {
    /// Open connections, and also agents' open requests and streams
    #[arg(long, env = "AAA_MAX_CONNECTIONS", default_value = "30000", value_parser = RangedU64ValueParser::<usize>::new().range(8..))]
    pub max_connections: usize,
    /// MiB of agents' large requests and answers under way
    #[arg(long, env = "AAA_MAX_BUFFERED_MIB", default_value = "128", value_parser = value_parser!(u16).range(16..))]
    max_buffered_mib: u16,
    /// How long a client may take to send its first headers or a body, or to go on reading
    #[arg(long, env = "AAA_CLIENT_TIMEOUT", default_value = "30s", value_parser = parse_wait)]
    pub client_timeout: Duration,
    /// How long an HTTP/1 connection may take to bring its next request. Keep it above a proxy's
    #[arg(long, env = "AAA_IDLE_TIMEOUT", default_value = "75s", value_parser = parse_wait)]
    pub idle_timeout: Duration,
    /// How long to go on serving after SIGTERM, with /ready failing [default: not at all]
    #[arg(long, env = "AAA_DRAIN_DELAY", value_parser = parse_wait)]
    pub drain_delay: Option<Duration>,
}

impl TrafficSettings {
    /// As many as were asked for, or as leave an eighth of the descriptors for the database,
    /// the judge and deliveries.
    pub(super) fn connections(&self) -> usize {
        let hard =
            getrlimit(Resource::RLIMIT_NOFILE).ok().and_then(|(_, hard)| hard.try_into().ok());
        self.max_connections.min(hard.unwrap_or(usize::MAX) / 8 * 7)
    }

    pub(super) fn capacity(&self) -> Capacity {
        Capacity {
            connections: self.connections(),
            requests: self.max_connections,
            bytes: usize::from(self.max_buffered_mib) << 20,
        }
    }
}

fn parse_wait(text: &str) -> Result<Duration, Invalid> {
    Ok(duration::parse(text)?.unsigned_abs())
}
