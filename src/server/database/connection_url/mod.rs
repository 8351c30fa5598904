//! Parses `DATABASE_URL` and libpq's `PG*` variables into connection options.
//!
//! The driver ignores what it does not support, so every parameter is applied or rejected here.

mod parameters;
#[cfg(test)]
mod tests;

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

use parameters::{Parameter, Parameters};

const INVALID_URL: &str = "expected postgres://USER:PASSWORD@HOST/DATABASE, with one host, and \
    with any of @ : / ? # % in the password percent-encoded";

/// No error quotes the URL, since it contains the password.
pub(super) fn parse_database_url(url: &str) -> anyhow::Result<PgConnectOptions> {
    parse_with_environment(url, &|name| std::env::var(name).ok()).context("DATABASE_URL")
}

fn parse_with_environment(
    url: &str,
    get_variable: &dyn Fn(&str) -> Option<String>,
) -> anyhow::Result<PgConnectOptions> {
    let mut url = Url::parse(url)
        .ok()
        .filter(|url| matches!(url.scheme(), "postgres" | "postgresql") && url.fragment().is_none())
        .context(INVALID_URL)?;
    let parameters = Parameters::read(&url, get_variable)?;
    url.query_pairs_mut().clear().extend_pairs(parameters.driver_pairs());
    let options = PgConnectOptions::from_url(&url).ok().context(INVALID_URL)?;
    let transport = get_transport(&options, &parameters)?;
    let default_directory = get_variable("HOME").map(|home| Path::new(&home).join(".postgresql"));
    configure_tls(options, transport, &parameters, default_directory)
}

#[derive(Clone, Copy, PartialEq)]
enum Transport {
    UnixSocket,
    Loopback,
    Remote,
}

fn get_transport(options: &PgConnectOptions, parameters: &Parameters) -> anyhow::Result<Transport> {
    let host = options.get_host();
    let address = parameters.get("hostaddr").map(Parameter::parse::<IpAddr>).transpose()?;
    if options.get_socket().is_some() || host.starts_with('/') {
        // The driver would use the socket, where libpq uses TCP.
        let host_parameter = parameters.get("host").filter(|host| !host.value.starts_with('/'));
        if let Some(Parameter { name, .. }) = parameters.get("hostaddr").or(host_parameter) {
            bail!("{name} conflicts with a Unix socket as the host: give one host, in the URL");
        }
        return Ok(Transport::UnixSocket);
    }
    ensure!(!host.contains(','), "a list of hosts is not supported: give the primary's host alone");
    let address = address.or_else(|| host.trim_matches(['[', ']']).parse().ok());
    let is_loopback =
        address.map_or(host.eq_ignore_ascii_case("localhost"), |address| address.is_loopback());
    Ok(if is_loopback { Transport::Loopback } else { Transport::Remote })
}

/// The driver adds `sslrootcert` to the system's roots, where libpq replaces them. Its
/// `verify-ca` would therefore accept any public certificate for any name, so every mode that
/// verifies the certificate also verifies the host name.
fn configure_tls(
    options: PgConnectOptions,
    transport: Transport,
    parameters: &Parameters,
    default_directory: Option<PathBuf>,
) -> anyhow::Result<PgConnectOptions> {
    use PgSslMode::{Allow, Disable, Prefer, Require, VerifyCa, VerifyFull};

    let mode = parameters.get("sslmode").map(Parameter::parse::<PgSslMode>).transpose();
    let mode =
        mode.context("sslmode must be verify-full, verify-ca, require, prefer, allow or disable")?;
    let root = parameters.get("sslrootcert");
    match (root, mode) {
        (Some(root), Some(Disable | Allow | Prefer | Require | VerifyCa))
            if root.value == "system" =>
        {
            bail!("{}=system requires sslmode=verify-full", root.name)
        }
        (Some(root), Some(Allow | Prefer)) => bail!(
            "{} has no effect with sslmode=allow or prefer: set sslmode=verify-full",
            root.name
        ),
        _ => {}
    }
    let find_default_file =
        |name| Some(default_directory.as_ref()?.join(name)).filter(|path| path.exists());
    let default_root = find_default_file("root.crt");
    let mode = match (mode, transport) {
        (Some(Disable), _) | (None, Transport::UnixSocket) => Disable,
        // The driver's `allow` never attempts TLS.
        (Some(Allow | Prefer), _) => Prefer,
        (None, Transport::Loopback) if root.is_none() => Prefer,
        (Some(Require), _) if root.is_none() && default_root.is_none() => Require,
        // With libpq's default, `prefer`, anyone on the network path can act as the database.
        (Some(Require | VerifyCa | VerifyFull) | None, _) => VerifyFull,
    };
    let root_pem = match (mode, root, default_root) {
        (VerifyFull, Some(root), _) if root.value == "system" => Vec::new(),
        (VerifyFull, Some(root), _) if root.value.trim_start().starts_with("-----BEGIN") => {
            root.value.clone().into_bytes()
        }
        (VerifyFull, Some(root), _) => {
            read_certificates(root.value.as_ref()).with_context(|| root.name.clone())?
        }
        (VerifyFull, None, Some(path)) => read_certificates(&path)?,
        _ => Vec::new(),
    };
    if let Some(path) = find_default_file("root.crl").filter(|_| !root_pem.is_empty()) {
        bail!("certificate revocation lists are not supported: remove {}", path.display());
    }
    // Set even when empty, to replace the `PGSSLROOTCERT` that the driver read as a path.
    Ok(options.ssl_mode(mode).ssl_root_cert_from_pem(root_pem))
}

/// The driver accepts a file that contains no certificate, and then uses the system's roots.
fn read_certificates(path: &Path) -> anyhow::Result<Vec<u8>> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let has_certificate = memchr::memmem::find(&bytes, b"-----BEGIN CERTIFICATE-----").is_some();
    ensure!(has_certificate, "{} contains no PEM certificate", path.display());
    Ok(bytes)
}
