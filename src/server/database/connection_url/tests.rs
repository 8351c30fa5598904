use proptest::prelude::*;
use tempfile::TempDir;

use super::*;

/// A home directory that contains `ca.pem` and `empty.pem`.
fn create_home() -> TempDir {
    let home = TempDir::new().unwrap();
    let ca = rcgen::generate_simple_self_signed(["ca".to_owned()]).unwrap();
    std::fs::write(home.path().join("ca.pem"), ca.cert.pem()).unwrap();
    std::fs::write(home.path().join("empty.pem"), "").unwrap();
    home
}

/// Returns the effective mode, or the error message. `~` expands to `home`, and `variable` is
/// empty or `NAME=VALUE`.
fn describe_result(home: &TempDir, url_suffix: &str, variable: &str) -> String {
    let home = home.path().to_str().unwrap();
    let url = format!("postgres://aaa:hunter2@{}", url_suffix.replace('~', home));
    let get_variable = |name: &str| match name {
        "HOME" => Some(home.to_owned()),
        _ => Some(variable.strip_prefix(name)?.strip_prefix('=')?.replace('~', home)),
    };
    match parse_with_environment(&url, &get_variable) {
        Ok(options) => format!("{:?}", options.get_ssl_mode()),
        Err(error) => format!("{error:#}"),
    }
}

#[test]
fn selects_the_tls_mode() {
    let home = create_home();
    for (url_suffix, variable, expected) in [
        ("db.example/aaa", "", "VerifyFull"),
        ("192.0.2.1/aaa", "", "VerifyFull"),
        ("[2001:db8::1]/aaa", "", "VerifyFull"),
        ("localhost.example/aaa", "", "VerifyFull"),
        ("localhost/aaa?host=db.example", "", "VerifyFull"),
        ("localhost/aaa?hostaddr=192.0.2.1", "", "VerifyFull"),
        ("localhost/aaa", "PGHOSTADDR=192.0.2.1", "VerifyFull"),
        ("db.example/aaa?password=sslmode", "", "VerifyFull"),
        ("db.example/aaa", "PGSSLMODE=", "VerifyFull"),
        ("db.example/aaa", "PGSSLMODE=require", "Require"),
        ("db.example/aaa?sslmode=require", "PGSSLMODE=invalid", "Require"),
        ("db.example/aaa?sslmode=require&sslrootcert=~/ca.pem", "", "VerifyFull"),
        ("db.example/aaa?sslmode=require", "PGSSLROOTCERT=~/ca.pem", "VerifyFull"),
        ("db.example/aaa?sslmode=verify-ca&ssl-ca=~/ca.pem", "", "VerifyFull"),
        ("db.example/aaa?sslmode=verify-ca", "", "VerifyFull"),
        ("db.example/aaa?sslmode=require&channel_binding=prefer", "", "Require"),
        ("db.example/aaa?sslmode=prefer", "", "Prefer"),
        ("db.example/aaa?connect_timeout=10&application_name=app", "", "VerifyFull"),
        ("db.example/aaa?sslmode=allow", "", "Prefer"),
        ("db.example/aaa?sslmode=require&ssl-mode=disable", "", "Disable"),
        ("db.example/aaa?hostaddr=127.0.0.1", "", "Prefer"),
        ("db.example/aaa?host=/run/postgresql", "PGSSLROOTCERT=system", "Disable"),
        ("%2Frun%2Fpostgresql/aaa", "", "Disable"),
        ("localhost/aaa", "", "Prefer"),
        ("localhost/aaa?sslrootcert=system", "", "VerifyFull"),
        ("localhost/aaa?sslrootcert=~/ca.pem", "", "VerifyFull"),
        ("127.0.0.1:5433/aaa", "PGPORT=invalid", "Prefer"),
        ("[::1]/aaa", "", "Prefer"),
    ] {
        assert_eq!(
            describe_result(&home, url_suffix, variable),
            expected,
            "{url_suffix} {variable}"
        );
    }
}

#[test]
fn errors_name_the_parameter() {
    let home = create_home();
    for (url_suffix, variable, expected) in [
        ("db/aaa?channel_binding=require", "", "channel_binding is not supported"),
        ("db/aaa", "PGCHANNELBINDING=require", "PGCHANNELBINDING is not supported"),
        ("db/aaa", "PGSERVICE=production", "PGSERVICE is not supported"),
        ("db/aaa", "PGSSLMODE=verify_full", "PGSSLMODE has an invalid value"),
        ("db/aaa", "PGPORT=invalid", "PGPORT has an invalid value"),
        ("db/aaa?hostaddr=db", "", "hostaddr has an invalid value"),
        ("db/aaa?sslmod=verify-full", "", "sslmod is not supported"),
        ("db/aaa?sslpassword=hunter2", "", "sslpassword is not supported"),
        ("db/aaa?password=a&hunter2=b", "", "percent-encoded"),
        ("db/aaa#?sslmode=verify-full", "", "percent-encoded"),
        ("db/aaa?sslmode=require&sslrootcert=system", "", "requires sslmode=verify-full"),
        ("db/aaa?sslmode=prefer&sslrootcert=~/ca.pem", "", "sslrootcert has no effect"),
        ("db/aaa?sslmode=require&sslrootcert=~/missing.pem", "", "sslrootcert: cannot read"),
        ("db/aaa?sslrootcert=~/empty.pem", "", "contains no PEM certificate"),
        ("one,two/aaa", "", "a list of hosts"),
        ("one:5432,two:5432/aaa", "", "with one host"),
        ("%2Frun/aaa?host=db", "", "host conflicts"),
        ("%2Frun/aaa", "PGHOSTADDR=192.0.2.1", "PGHOSTADDR conflicts"),
    ] {
        let message = describe_result(&home, url_suffix, variable);
        assert!(
            message.contains(expected) && !message.contains("hunter2"),
            "{url_suffix}: {message}"
        );
    }
}

#[test]
fn reads_the_default_root_certificate() {
    let home = create_home();
    let directory = home.path().join(".postgresql");
    std::fs::create_dir(&directory).unwrap();
    std::fs::copy(home.path().join("ca.pem"), directory.join("root.crt")).unwrap();
    assert_eq!(describe_result(&home, "db/aaa?sslmode=require", ""), "VerifyFull");
    assert_eq!(describe_result(&home, "localhost/aaa", ""), "Prefer");
    std::fs::write(directory.join("root.crl"), "").unwrap();
    assert!(describe_result(&home, "db/aaa?sslmode=require", "").contains("root.crl"));
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn preserves_parameter_values(user in "\\PC{1,20}", options in "\\PC{1,20}") {
        let mut url = Url::parse("postgres://localhost/aaa").unwrap();
        url.query_pairs_mut().append_pair("user", &user).append_pair("options", &options);
        let parsed = parse_with_environment(url.as_str(), &|_| None).unwrap();
        prop_assert_eq!(parsed.get_username(), user);
        prop_assert!(parsed.get_options().unwrap().ends_with(&options));
    }
}
