//! libpq's connection parameters, and which of their values the gateway supports.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::str::FromStr;

use anyhow::{Context, bail, ensure};
use url::Url;

/// A parameter that is set in the URL's query or by its environment variable.
pub(super) struct Parameter {
    /// The query key or the variable, for error messages.
    pub name: String,
    pub value: String,
}

impl Parameter {
    pub(super) fn parse<T: FromStr>(&self) -> anyhow::Result<T> {
        self.value.parse().ok().with_context(|| format!("{} has an invalid value", self.name))
    }
}

/// Parameters that take effect, each with the variable that must be validated in its absence.
/// The driver itself reads `PGHOST`, `PGUSER`, `PGPASSWORD` and the other valid variables.
const SUPPORTED: [(&str, Option<&str>); 12] = [
    ("host", None),
    ("hostaddr", Some("PGHOSTADDR")),
    ("port", Some("PGPORT")),
    ("dbname", None),
    ("user", None),
    ("password", None),
    ("options", None),
    ("sslmode", Some("PGSSLMODE")),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslcert", None),
    ("sslkey", None),
    ("statement-cache-capacity", None),
];

/// The gateway names its sessions and sets its own timeouts. These affect neither security nor the
/// choice of server, and providers put them in their URLs.
const OVERRIDDEN: [&str; 7] = [
    "application_name",
    "fallback_application_name",
    "connect_timeout",
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "keepalives_count",
];

/// A parameter that the driver does not implement: its key, its variable, the values that
/// describe what the gateway does anyway, and the reason to give for any other value.
type Restriction = (&'static str, Option<&'static str>, &'static [&'static str], &'static str);

const USE_VERIFY_FULL: &str = "To authenticate the server, set sslmode=verify-full";
const NO_REVOCATION: &str = "The gateway does not check certificate revocation lists";
const TLS_VERSIONS: &str = "The gateway negotiates TLS 1.2 or 1.3";

/// Variables that affect neither security nor the choice of server, such as `PGAPPNAME`, are
/// commonly exported for `psql` and are not listed.
#[rustfmt::skip]
const RESTRICTED: &[Restriction] = &[
    ("channel_binding", Some("PGCHANNELBINDING"), &["disable", "prefer"], USE_VERIFY_FULL),
    ("require_auth", Some("PGREQUIREAUTH"), &[], USE_VERIFY_FULL),
    ("requiressl", Some("PGREQUIRESSL"), &["0"], USE_VERIFY_FULL),
    ("ssl", None, &[], USE_VERIFY_FULL),
    ("gssencmode", Some("PGGSSENCMODE"), &["disable", "prefer"], USE_VERIFY_FULL),
    ("requirepeer", Some("PGREQUIREPEER"), &[], "Restrict write access to the socket's directory"),
    ("sslcrl", Some("PGSSLCRL"), &[], NO_REVOCATION),
    ("sslcrldir", Some("PGSSLCRLDIR"), &[], NO_REVOCATION),
    ("sslcertmode", Some("PGSSLCERTMODE"), &["allow"], "The gateway sends sslcert if it is set"),
    ("sslpassword", None, &[], "Give an unencrypted key in sslkey"),
    ("sslsni", Some("PGSSLSNI"), &["1"], "The gateway always sends the host name"),
    ("sslcompression", None, &["0"], "The gateway does not compress TLS"),
    ("sslnegotiation", Some("PGSSLNEGOTIATION"), &["postgres"], "The gateway starts TLS with an SSLRequest"),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION"), &["TLSv1", "TLSv1.1", "TLSv1.2"], TLS_VERSIONS),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION"), &["TLSv1.3"], TLS_VERSIONS),
    ("service", Some("PGSERVICE"), &[], "Put the service's parameters in the URL"),
    ("passfile", None, &[], "Set PGPASSFILE instead"),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS"), &["any", "read-write", "primary"], "The gateway requires the primary"),
    ("load_balance_hosts", None, &["disable"], "The gateway connects to one host"),
    ("client_encoding", None, &["UTF8", "UTF-8"], "The gateway uses UTF8"),
    ("pgbouncer", None, &["false"], "Connect directly, or through a pooler in session mode"),
    ("schema", None, &[], "Set options=-csearch_path%3DSCHEMA instead"),
];

/// The supported parameters that are set, by their libpq key.
pub(super) struct Parameters(BTreeMap<String, Parameter>);

impl Parameters {
    /// As in libpq, the last occurrence of a key wins, and the URL overrides the environment.
    /// A blank value counts as unset.
    pub(super) fn read(
        url: &Url,
        get_variable: &dyn Fn(&str) -> Option<String>,
    ) -> anyhow::Result<Self> {
        let mut parameters = BTreeMap::new();
        let restricted = RESTRICTED.iter().map(|&(key, variable, ..)| (key, variable));
        for (key, variable) in SUPPORTED.into_iter().chain(restricted) {
            let Some(name) = variable.filter(|_| key != "port" || url.port().is_none()) else {
                continue;
            };
            if let Some(value) = get_variable(name).filter(|value| !value.trim().is_empty()) {
                parameters.insert(key.to_owned(), Parameter { name: name.to_owned(), value });
            }
        }
        for (name, value) in url.query_pairs().into_owned() {
            if !value.is_empty() && !OVERRIDDEN.contains(&name.as_str()) {
                parameters.insert(resolve_alias(&name).to_owned(), Parameter { name, value });
            }
        }
        for (key, _, accepted_values, reason) in RESTRICTED {
            if let Some(Parameter { name, value }) = parameters.remove(*key)
                && !accepted_values.iter().any(|accepted| accepted.eq_ignore_ascii_case(&value))
            {
                let condition = match accepted_values.join(", ") {
                    values if values.is_empty() => values,
                    values => format!(" with this value (supported: {values})"),
                };
                bail!("{name} is not supported{condition}: remove it. {reason}");
            }
        }
        if let Some(key) = parameters.keys().find(|key| !is_supported(key)) {
            // Any other text may be the rest of a password that is not percent-encoded.
            let is_identifier = key.chars().all(|c| c.is_ascii_alphabetic() || "_-".contains(c));
            ensure!(is_identifier, super::INVALID_URL);
            bail!("the parameter {key} is not supported: remove it");
        }
        parameters.get("port").map(Parameter::parse::<u16>).transpose()?;
        parameters.get("hostaddr").map(Parameter::parse::<IpAddr>).transpose()?;
        Ok(Self(parameters))
    }

    pub(super) fn get(&self, key: &str) -> Option<&Parameter> {
        self.0.get(key)
    }

    /// The parameters that the driver implements as libpq does.
    pub(super) fn driver_pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        let pairs = self.0.iter().map(|(key, parameter)| (key.as_str(), parameter.value.as_str()));
        pairs.filter(|(key, _)| !matches!(*key, "sslmode" | "sslrootcert"))
    }
}

/// Maps the driver's own spellings to libpq's.
fn resolve_alias(key: &str) -> &str {
    match key {
        "ssl-mode" => "sslmode",
        "ssl-root-cert" | "ssl-ca" => "sslrootcert",
        "ssl-cert" => "sslcert",
        "ssl-key" => "sslkey",
        _ => key,
    }
}

fn is_supported(key: &str) -> bool {
    SUPPORTED.iter().any(|(supported, _)| *supported == key)
        || (key.starts_with("options[") && key.ends_with(']'))
}
