use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::*;

fn create_ca(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, name);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// Starts a Postgres that accepts only TLS, with a certificate for `db.test` from `ca.pem`.
/// `other.pem` is an unrelated CA, and the system's only root.
async fn start_tls_postgres() -> (TestPostgres, Setup) {
    let (ca, key) = (create_ca("ca"), KeyPair::generate().unwrap());
    let params = CertificateParams::new(["db.test".to_owned()]).unwrap();
    let postgres = TestPostgres::start(&[
        ("server.crt", &params.signed_by(&key, &ca).unwrap().pem()),
        ("server.key", &key.serialize_pem()),
        ("postgresql.auto.conf", "ssl = on\n"),
        ("pg_hba.conf", "hostssl all all 127.0.0.1/32 trust"),
    ])
    .await;
    let setup = postgres.create_setup().await;
    setup.write("ca.pem", ca.pem());
    setup.write("other.pem", create_ca("other").pem());
    (postgres, setup.env("SSL_CERT_FILE", "other.pem"))
}

/// `variable` is empty or `NAME=VALUE`. Every `host` is reached at 127.0.0.1.
fn configure_url(setup: &Setup, port: u16, (host, query, variable): (&str, &str, &str)) -> Setup {
    let url = format!("postgresql://aaa:hunter2@{host}:{port}/postgres?hostaddr=127.0.0.1&{query}");
    let setup = setup.clone().env("DATABASE_URL", url);
    variable.split_once('=').into_iter().fold(setup, |setup, (name, value)| setup.env(name, value))
}

#[tokio::test]
async fn connects_with_supported_parameters() {
    let (postgres, setup) = start_tls_postgres().await;
    for case in [
        ("db.test", "sslmode=verify-full&sslrootcert=ca.pem", ""),
        ("db.test", "sslmode=verify-ca&sslrootcert=ca.pem", ""),
        ("db.test", "sslmode=require&sslrootcert=ca.pem", ""),
        ("db.test", "sslmode=verify-full&sslrootcert=system", "SSL_CERT_FILE=ca.pem"),
        ("db.test", "sslrootcert=system", "SSL_CERT_FILE=ca.pem"),
        ("db.test", "sslrootcert=ca.pem", "PGSSLROOTCERT=other.pem"),
        ("other.test", "sslmode=require&channel_binding=prefer&gssencmode=disable", ""),
        ("other.test", "sslmode=allow", ""),
    ] {
        let gateway = configure_url(&setup, postgres.port, case).start().await;
        assert_eq!(gateway.agent().verdict_on("deploy").await, "HOLD_888", "{case:?}");
    }
}

#[tokio::test]
async fn rejects_an_unverified_server_and_unsupported_parameters() {
    let (postgres, setup) = start_tls_postgres().await;
    for (case, expected) in [
        (("db.test", "sslmode=require&sslrootcert=other.pem", ""), "UnknownIssuer"),
        (("db.test", "sslmode=require", "PGSSLROOTCERT=other.pem"), "UnknownIssuer"),
        (("db.test", "sslrootcert=other.pem", ""), "UnknownIssuer"),
        (("db.test", "", "PGSSLROOTCERT=system"), "UnknownIssuer"),
        // The server's certificate is from a system root, for another name.
        (
            ("other.test", "sslmode=verify-ca&sslrootcert=other.pem", "SSL_CERT_FILE=ca.pem"),
            "Use a name in the certificate",
        ),
        (("db.test", "sslmode=require&sslrootcert=system", ""), "requires sslmode=verify-full"),
        (
            ("db.test", "sslmode=require&channel_binding=require", ""),
            "remove it. To authenticate the server, set sslmode=verify-full",
        ),
        (("db.test", "sslmode=require", "PGCHANNELBINDING=require"), "PGCHANNELBINDING"),
        (("db.test", "sslmode=require&sslcrl=ca.pem", ""), "sslcrl is not supported"),
        (("db.test", "ssl_mode=verify-full", ""), "ssl_mode is not supported"),
    ] {
        for command in ["doctor", "serve"] {
            let output = configure_url(&setup, postgres.port, case).run(&[command]).await;
            assert_eq!(output.code, 1, "{case:?}");
            // `doctor` wraps its lines.
            let text =
                (output.stderr + &output.stdout).split_whitespace().collect::<Vec<_>>().join(" ");
            assert_mentions(&text, expected);
            assert!(!text.contains("hunter2"), "{text}");
        }
    }
}
