//! The settings of `aaa serve`. Each is a flag and an environment variable.

use std::net::{IpAddr, Ipv4Addr};
use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;

use anyhow::ensure;
use clap::builder::BoolishValueParser;
use ipnet::IpNet;
use jiff::SignedDuration;
use url::Url;

use super::notices::NoticeSettings;
use super::secrets::secret_url;
use super::traffic::TrafficSettings;
use super::{DatabaseSetting, given_secret};
use crate::domain::{Secret, duration};
use crate::governance::{JudgeProtocol, JudgeSettings};
use crate::outbound::{is_loopback, parse_url};
use crate::service::{JwtSettings, Limits, TurnLimits};
use crate::telemetry::LogSettings;

#[derive(Debug, clap::Args)]
#[command(after_help = "Each secret can also be read from the file that NAME_FILE names.")]
pub struct Settings {
    /// Also accept the two published development tokens, as the agent `default`, from this machine only
    #[arg(long, env = "AAA_DEV", value_parser = BoolishValueParser::new())]
    pub dev: bool,
    #[command(flatten)]
    pub database: DatabaseSetting,

    /// The address to listen on. Off loopback it needs TLS or --plain-http
    #[arg(long, env = "AAA_HOST", default_value = "127.0.0.1", value_parser = parse_host, help_heading = "Network")]
    pub host: IpAddr,
    /// The port to listen on; 0 takes a free one
    #[arg(long, env = "PORT", default_value = "3001", help_heading = "Network")]
    pub port: u16,
    /// The base of every URL that the gateway publishes [default: from host and port]
    #[arg(long, env = "AAA_PUBLIC_URL", value_parser = parse_base_url, help_heading = "Network")]
    pub public_url: Option<Url>,
    /// A PEM certificate chain, reloaded when it changes
    #[arg(long, env = "AAA_TLS_CERT", requires = "tls_key", help_heading = "Network")]
    pub tls_cert: Option<PathBuf>,
    /// Its PEM private key
    #[arg(long, env = "AAA_TLS_KEY", requires = "tls_cert", help_heading = "Network")]
    pub tls_key: Option<PathBuf>,
    /// Serve, and call the judge and Telegram, without TLS off loopback: in a container, or behind a proxy
    #[arg(long, env = "AAA_PLAIN_HTTP", value_parser = BoolishValueParser::new(), help_heading = "Network")]
    pub plain_http: bool,
    /// In a container whose port is published on the host's loopback only: allows --dev with --host off loopback
    #[arg(long, env = "AAA_PUBLISHED_ON_LOOPBACK", value_parser = BoolishValueParser::new(), help_heading = "Network")]
    pub published_on_loopback: bool,
    /// Private addresses or CIDRs, comma-separated, that agents' webhooks may reach
    #[arg(long, env = "AAA_OUTBOUND_ALLOW", value_delimiter = ',', value_parser = parse_network, help_heading = "Network")]
    pub outbound_allow: Vec<IpNet>,

    /// The rules file, reloaded when it changes
    #[arg(long, env = "AAA_RULES", help_heading = "Governing")]
    pub rules: Option<PathBuf>,
    /// The judge's base URL. With none, what the rules leave open is held
    #[arg(long, env = "ARIFOS_JUDGE_URL", help_heading = "Governing")]
    judge_url: Option<Secret>,
    /// The bearer token sent to the judge
    #[arg(long, env = "ARIFOS_API_KEY", help_heading = "Governing")]
    judge_api_key: Option<Secret>,
    /// How the judge is asked
    #[arg(
        long,
        env = "ARIFOS_JUDGE_PROTOCOL",
        default_value = "mcp",
        ignore_case = true,
        help_heading = "Governing"
    )]
    judge_protocol: JudgeProtocol,
    /// Calls to the judge at once [default: 8 for mcp, 256 for http]
    #[arg(long, env = "ARIFOS_JUDGE_CONCURRENCY", help_heading = "Governing")]
    judge_concurrency: Option<NonZeroU16>,
    /// How long to wait for the judge, queue included
    #[arg(long, env = "ARIFOS_JUDGE_TIMEOUT", default_value = "10s", value_parser = duration::parse, help_heading = "Governing")]
    judge_timeout: SignedDuration,
    /// How long a hold waits before it becomes VOID
    #[arg(long, env = "AAA_HOLD_EXPIRY", default_value = "7d", value_parser = duration::parse, help_heading = "Governing")]
    hold_expiry: SignedDuration,
    /// Tasks that one agent may have waiting for a reviewer or the judge
    #[arg(long, env = "AAA_MAX_OPEN_HOLDS", default_value = "1000", help_heading = "Governing")]
    max_open_holds: NonZeroU32,

    /// How long a message waits for its answer before it fails
    #[arg(long, env = "AAA_MESSAGE_EXPIRY", default_value = "7d", value_parser = duration::parse, help_heading = "Messages")]
    message_expiry: SignedDuration,
    /// How long a blocking send waits for the reply
    #[arg(long, env = "AAA_REPLY_WAIT", default_value = "25s", value_parser = duration::parse, help_heading = "Messages")]
    reply_wait: SignedDuration,
    /// How often in an hour one peer may wake an agent; 0 is no limit
    #[arg(long, env = "AAA_TURNS_PER_PEER", default_value = "20", help_heading = "Messages")]
    turns_per_peer: u32,
    /// How often in an hour all peers together may wake an agent; 0 is no limit
    #[arg(long, env = "AAA_TURNS_PER_AGENT", default_value = "200", help_heading = "Messages")]
    turns_per_agent: u32,

    /// The bearer token of the agent `default` [default: generated]
    #[arg(long, env = "A2A_TOKEN", help_heading = "Callers")]
    pub a2a_token: Option<Secret>,
    /// The x-a2a-key of the agent `default` [default: generated]
    #[arg(long, env = "A2A_API_KEY", help_heading = "Callers")]
    pub a2a_api_key: Option<Secret>,
    /// The token of the first reviewer, `admin` [default: generated]
    #[arg(long, env = "AAA_ADMIN_TOKEN", help_heading = "Callers")]
    pub admin_token: Option<Secret>,
    /// Requests a second for each caller, on each replica; 0 is no limit
    #[arg(long, env = "AAA_RATE_LIMIT", default_value = "1000", help_heading = "Callers")]
    rate_limit: u32,
    /// Also accept JWTs from this issuer
    #[arg(long, env = "AAA_JWT_ISSUER", requires_all = ["jwt_audience", "jwt_jwks_url"], help_heading = "Callers")]
    jwt_issuer: Option<String>,
    /// The audience that a JWT must name
    #[arg(long, env = "AAA_JWT_AUDIENCE", requires = "jwt_issuer", help_heading = "Callers")]
    jwt_audience: Option<String>,
    /// Where the issuer publishes its keys
    #[arg(long, env = "AAA_JWT_JWKS_URL", requires = "jwt_issuer", value_parser = parse_url, help_heading = "Callers")]
    jwt_jwks_url: Option<Url>,
    /// The claim that holds a JWT's roles
    #[arg(long, env = "AAA_JWT_ROLE_CLAIM", default_value = "role", help_heading = "Callers")]
    jwt_role_claim: String,
    /// The value of that claim that makes a reviewer [default: no JWT is a reviewer]
    #[arg(long, env = "AAA_JWT_REVIEWER_ROLE", requires = "jwt_issuer", value_parser = parse_jwt_role, help_heading = "Callers")]
    jwt_reviewer_role: Option<String>,
    /// The value of that claim that makes an admin [default: no JWT is an admin]
    #[arg(long, env = "AAA_JWT_ADMIN_ROLE", requires = "jwt_issuer", value_parser = parse_jwt_role, help_heading = "Callers")]
    jwt_admin_role: Option<String>,

    /// The PEM Ed25519 key that signs receipts, the log and the card [default: generated]
    #[arg(long, env = "AAA_SIGNING_KEY", allow_hyphen_values = true, help_heading = "Proof")]
    pub signing_key: Option<Secret>,
    /// The key that AAA_SIGNING_KEY takes over from
    #[arg(
        long,
        env = "AAA_PREVIOUS_SIGNING_KEY",
        allow_hyphen_values = true,
        help_heading = "Proof"
    )]
    pub previous_signing_key: Option<Secret>,
    /// Let AAA_SIGNING_KEY take over from a key that is lost. The log records it
    #[arg(long, help_heading = "Proof")]
    pub replace_lost_signing_key: bool,
    /// How long after its SEAL a receipt can be redeemed
    #[arg(long, env = "AAA_RECEIPT_EXPIRY", default_value = "24h", value_parser = duration::parse, help_heading = "Proof")]
    receipt_expiry: SignedDuration,
    /// Erase the content of tasks that ended this long ago [default: never]
    #[arg(long, env = "AAA_RETENTION", value_parser = duration::parse, help_heading = "Proof")]
    retention: Option<SignedDuration>,

    #[command(flatten)]
    pub notices: NoticeSettings,
    #[command(flatten)]
    pub traffic: TrafficSettings,
    #[command(flatten)]
    pub log: LogSettings,
    /// A token that can only read /metrics
    #[arg(long, env = "AAA_METRICS_TOKEN", help_heading = "Watching")]
    pub metrics_token: Option<Secret>,
}

impl Settings {
    pub(super) fn limits(&self) -> Limits {
        Limits {
            rate: NonZeroU32::new(self.rate_limit),
            capacity: self.traffic.capacity(),
            client_timeout: self.traffic.client_timeout,
            open_tasks: self.max_open_holds,
            receipt_expiry: self.receipt_expiry,
            retention: self.retention,
            hold_expiry: self.hold_expiry,
            message_expiry: self.message_expiry,
            reply_wait: self.reply_wait.unsigned_abs(),
            turns: TurnLimits { per_peer: self.turns_per_peer, per_agent: self.turns_per_agent },
            judge_deadline: self.judge_timeout.unsigned_abs(),
        }
    }

    pub(super) fn judge(&self) -> anyhow::Result<Option<JudgeSettings>> {
        let Some(url) = secret_url("ARIFOS_JUDGE_URL", self.judge_url.as_ref())? else {
            return Ok(None);
        };
        ensure_secure("ARIFOS_JUDGE_URL", &url, Some(self.plain_http))?;
        let api_key = given_secret("ARIFOS_API_KEY", self.judge_api_key.as_ref())?;
        ensure!(
            api_key.iter().flat_map(|key| key.expose().bytes()).all(|byte| byte.is_ascii_graphic()),
            "ARIFOS_API_KEY must be printable ASCII with no spaces"
        );
        Ok(Some(JudgeSettings {
            url,
            api_key,
            protocol: self.judge_protocol,
            concurrency: self.judge_concurrency,
            deadline: self.limits().judge_deadline,
        }))
    }

    pub(super) fn jwt(&self) -> anyhow::Result<Option<JwtSettings>> {
        let (Some(issuer), Some(audience), Some(jwks_url)) =
            (self.jwt_issuer.clone(), self.jwt_audience.clone(), self.jwt_jwks_url.clone())
        else {
            return Ok(None);
        };
        ensure_secure("AAA_JWT_JWKS_URL", &jwks_url, None)?;
        ensure!(
            self.jwt_admin_role.is_none() || self.jwt_admin_role != self.jwt_reviewer_role,
            "AAA_JWT_ADMIN_ROLE equals AAA_JWT_REVIEWER_ROLE, which would make every reviewer an admin"
        );
        Ok(Some(JwtSettings {
            issuer,
            audience,
            jwks_url,
            role_claim: self.jwt_role_claim.clone(),
            reviewer_role: self.jwt_reviewer_role.clone(),
            admin_role: self.jwt_admin_role.clone(),
        }))
    }
}

/// For a server whose answers approve. `plain_http` is None where that setting is no excuse.
pub(super) fn ensure_secure(
    setting: &str,
    url: &Url,
    plain_http: Option<bool>,
) -> anyhow::Result<()> {
    ensure!(
        url.scheme() == "https" || is_loopback(url) || plain_http == Some(true),
        "{setting} must be https or loopback, since whoever answers in its place can approve{}",
        plain_http.map_or("", |_| "; on a network that you trust, set AAA_PLAIN_HTTP=true")
    );
    Ok(())
}

fn parse_host(text: &str) -> Result<IpAddr, &'static str> {
    if text.eq_ignore_ascii_case("localhost") {
        return Ok(Ipv4Addr::LOCALHOST.into());
    }
    text.parse().map_err(|_| "expected an IP address, such as 127.0.0.1 or 0.0.0.0")
}

fn parse_jwt_role(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        "" | "agent" => Err("expected a claim value other than `agent`, such as aaa-reviewer"),
        role => Ok(role.to_owned()),
    }
}

fn parse_base_url(text: &str) -> Result<Url, String> {
    let url = parse_url(text)?;
    let plain = url.query().is_none() && url.fragment().is_none() && !url.authority().contains('@');
    if plain { Ok(url) } else { Err("a base URL has no user, query or fragment".to_owned()) }
}

fn parse_network(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    network.map_err(|_| "expected an address or a CIDR, such as 10.1.0.0/16")
}
