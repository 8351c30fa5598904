use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::domain::json::parse;
use crate::testing::{action, seeded};

/// Templates in which `§` stands for any password.
const PASSWORD_TEMPLATES: [&str; 31] = [
    "curl -H 'Authorization: Bearer §' https://api.test",
    r#"curl -H "authorization: basic §" -H "X-Api-Key: §" https://api.test"#,
    "curl -H 'Cookie: §' https://api.test",
    "send Bearer § with it",
    "psql postgres://app:§@db.test/app && ls",
    "git clone https://ann@mail.test:§@git.test/app",
    "redis://:§@cache.test",
    r"https:\/\/app:§@db.test",
    "https://api.test/?page=2&access_token=§&limit=5",
    "https://api.test/?sig=§",
    "PGPASSWORD=§;rm -rf build",
    "export AWS_SECRET_ACCESS_KEY=§",
    "export STRIPE_KEY='§'",
    "aws configure set aws_secret_access_key §",
    "login --password § --verbose",
    "login --api-key=§|tee log",
    "Server=db;Pwd=§;Database=app",
    "db:\n  password: §\n  port: 1",
    r#"const clientSecret = "§";"#,
    r#"config["token"] = '§'"#,
    r#"curl -d '{"password":"§","user":"ann"}'"#,
    r#"curl -d "{\"password\": \"§\",\"user\":\"ann\"}""#,
    "curl -sS \\\n  -u ann:§ https://api.test",
    "curl --user 'ann:§' https://api.test",
    "mysql -u root -p§ app",
    "sshpass -p '§' ssh host.test",
    "docker login -u ann -p § registry.test",
    "<password>§</password>",
    "//registry.test/:_authToken=§",
    "machine git.test login ann password §",
    "the password is § until Monday",
];

fn redact_value(value: &Value) -> Value {
    let json = parse(value.to_string().as_bytes()).unwrap();
    redact_json(&json).text().parse().unwrap()
}

#[test]
fn tokens_are_redacted_by_their_prefix() {
    let prefixes = "aaa_ sk- sk-ant-api03- sk_live_ ghp_ github_pat_ glpat- xoxb- AKIA AIza npm_ \
                    hf_ ya29. whsec_ 123456789:AA eyJ0000000000.00.";
    for prefix in prefixes.split(' ') {
        for before in ["", "use ", "é", r"a\n", "a%20", "backup_"] {
            let text = format!("{before}{prefix}{}; ls", "0".repeat(40));
            assert_eq!(redact_text(&text), format!("{before}{PLACEHOLDER}; ls"));
        }
    }
}

#[test]
fn private_keys_are_redacted_with_or_without_a_footer() {
    let [header, footer] = ["BEGIN", "END"].map(|word| format!("-----{word} RSA PRIVATE KEY-----"));
    let line = "A".repeat(64);
    assert_eq!(
        redact_text(&format!("{header}\n{line}\nAA==\n{footer}\nls")),
        format!("{header}\n{PLACEHOLDER}\n{footer}\nls")
    );
    assert_eq!(
        redact_text(&format!(r"{header}\n{line}\n{line}; ls")),
        format!("{header}{PLACEHOLDER}; ls")
    );
    let search = format!("grep -r -e '{header}' .");
    assert_eq!(redact_text(&search), search);
}

#[test]
fn a_value_is_redacted_to_its_end() {
    for (text, expected) in [
        (r#"password="a b\"c" ls"#, r#"password="§" ls"#),
        (r#"\"password\":\"a\\\"b\" ls"#, r#"\"password\":\"§\" ls"#),
        ("password='unclosed\nls", "password='§\nls"),
        ("password: a&b;c ls", "password: § ls"),
        ("PASSWORD=swordfish ls", "PASSWORD=§ ls"),
        ("Cookie: a=1; session=2\nls", "Cookie: §\nls"),
        ("https://ann:a@b@host.test/c@d", "https://ann:§@host.test/c@d"),
        ("postgres://app:9x/Yk2abcQ@db/app", "postgres://app:§@db/app"),
        ("DB_PASSWORD=Summer.Time ls", "DB_PASSWORD=§ ls"),
        ("password: Summer.Time", "password: §"),
        ("use password: swordfish to log in", "use password: § to log in"),
        (r"PGPASSWORD=Tr0ub4dor\&3 psql", "PGPASSWORD=§ psql"),
        (r"PGPASSWORD=a\ b\nls", r"PGPASSWORD=§\nls"),
        (r"/usr/bin/mysql -pa\&3 app", "/usr/bin/mysql -p§ app"),
        (r"curl https://a.test?a&b -u ann:a\&3 -s", "curl https://a.test?a&b -u ann:§ -s"),
        ("redis-cli -h db -a dummy ping", "redis-cli -h db -a § ping"),
        (r#"[["Authorization","Basic YTpi"]]"#, r#"[["Authorization","Basic §"]]"#),
        (r#"{"value":"a b","name":"DB_PASSWORD"}"#, r#"{"value":"§","name":"DB_PASSWORD"}"#),
        (r#"{"name":"DB_PASSWORD","value":"a b"}"#, r#"{"name":"DB_PASSWORD","value":"§"}"#),
        ("https://ann:a/b@host.test", "https://ann:§@host.test"),
    ] {
        assert_eq!(redact_text(text), expected.replace('§', PLACEHOLDER));
    }
}

#[test]
fn references_code_and_prose_are_not_redacted() {
    for text in [
        r#"curl -H "Authorization: Bearer $TOKEN" -u "ann:${PASSWORD}" https://api.test"#,
        "git clone https://x-access-token:$GITHUB_TOKEN@git.test/app",
        "TOKEN=$(cat token.txt) PASSWORD=${PASSWORD:-} deploy --token \"$TOKEN\"",
        "token: ${{ secrets.DEPLOY_TOKEN }}",
        "const apiKey = process.env.API_KEY; const token = await getToken();",
        "connect(password=password, api_key=os.environ['KEY'], token=self.token)",
        "struct Login { password: String, token: Option<Secret>, secret: &str }",
        "self.token = access_token",
        "interface Login { password: string; }",
        r#"if password == other { url = "?token=" + token + "&page=2" }"#,
        r#"headers = {"Authorization": f"Bearer {token}"}; Secret::new(text)"#,
        "git checkout 0123456789abcdef0123456789abcdef01234567",
        "docker run -u 1000:1000 app@sha256:0123456789abcdef0123456789abcdef",
        "open http://localhost:5173/@vite/client and ssh://git@git.test:22/app",
        "GET /items?page_token=0123456789abcdef&max_tokens=4096",
        "PWD=/home/ann GOOGLE_APPLICATION_CREDENTIALS=./key.json login --password --verbose",
        "Reset the password for ann, and use bearer authentication. The token expired.",
        "grep -n token src/v2/lexer.rs; pip install sk-learn-extensions-for-tests",
        "docker run -v $PWD:/app node",
        r#"docker run -v "$PWD":/app node"#,
        "docker run -v /etc/passwd:/etc/passwd:ro node",
        "find /var/lib/mysql -name x -print",
        "mkdir mysql && mkdir -pv a",
        "docker run --name mysql -p3306:3306",
        "curl -s https://api.test && docker run -u 1000:1000 img",
        r#"git commit -m "Reset password: handle empty input""#,
        "kubectl get secret postgres14-creds",
        "docker build --secret id=npmrc,src=.npmrc",
        "password = settings.DB_PASSWORD",
        "password: ******** api_key: <your key> mysql -p app",
    ] {
        assert!(matches!(redact_text(text), Cow::Borrowed(_)), "{}", redact_text(text));
    }
}

#[test]
fn json_is_redacted_by_its_keys_and_its_decoded_strings() {
    let build = |secret: &str, pin: Value| {
        json!({
            "password": secret, "pin_password": pin, "max_tokens": 5, "token": null,
            "headers": {"Authorization": [format!("Bearer {secret}")], "X-API-Key": secret},
            "env": [{"name": "DB_PASSWORD", "value": secret}, {"name": "PORT", "value": "5432"}],
            "argv": ["login", "--password", secret, "", 1, "--verbose"],
            "required": ["password", "username"],
            "body": json!({"nested": json!({"secret": secret}).to_string()}).to_string(),
            format!("https://ann:{secret}@db.test"): {},
        })
    };
    let redacted = redact_value(&build("dummy-value", json!(1234)));
    assert_eq!(redacted, build(PLACEHOLDER, json!(PLACEHOLDER)));
}

#[test]
fn array_elements_and_pairs_are_redacted_to_their_end() {
    let build = |secret: &str| {
        json!([
            ["env", format!("DB_PASSWORD={secret}"), format!("API_TOKEN={secret}"), "ls"],
            ["login", "--password", secret, "--verbose"],
            [["Authorization", format!("Basic {secret}")], ["X-Api-Key", secret]],
            ["sh", "-c", "PASSWORD=$PASSWORD ls"],
            ["docker", "build", "--secret", "id=npmrc,src=.npmrc"],
        ])
    };
    for secret in ["k9Xq2Lm7&a;b)vv8Zp", "horsebattery staple 2"] {
        assert_eq!(redact_value(&build(secret)), build(PLACEHOLDER));
    }
    for secret in ["k9&Xq2;Lm7)vv8Zp", "correct horse battery staple", "(a b"] {
        let build = |secret| json!(["env", format!("DB_PASSWORD={secret}"), "--password", secret]);
        assert_eq!(redact_value(&build(secret)), build(PLACEHOLDER));
    }
}

#[test]
fn a_value_before_its_name_is_redacted() {
    let text = r#"[{"value":"a b","type":1,"name":"DB_PASSWORD"},{"value":"5","name":"PORT"}]"#;
    let json = parse(text.as_bytes()).unwrap();
    assert_eq!(redact_json(&json).text(), text.replace("a b", PLACEHOLDER));
}

#[test]
fn every_field_of_a_part_is_redacted() {
    let original = action(
        r#"[{"data":{"z":1.10,"\u0070assword":"dummy"},"metadata":{"password":"dummy"}},
            {"url":"https://a:dummy@b.test","filename":"password=dummy","mediaType":"a;password=dummy"},
            {"raw":"/3Bhc3N3b3JkPWR1bW15"}]"#,
    );
    let transcript = redact_action(&original).transcript();
    assert!(transcript.starts_with(r#"{"z":1.10,"password":"[redacted]"}"#), "{transcript}");
    assert_eq!(transcript.matches(PLACEHOLDER).count(), 6, "{transcript}");
    let harmless = action(r#"[{"text":"[redacted]"},{"raw":"/w=="},{"data":{"a":["\n","b"]}}]"#);
    assert!(matches!(redact_action(&harmless), Cow::Borrowed(_)));
}

/// A quadratic scan of one of these would take hours.
#[test]
fn repeated_prefixes_are_scanned_in_linear_time() {
    let units = [
        "token=$A",
        "token=a(",
        "token ",
        "token=\\",
        "://a:b",
        "curl -u",
        "eyJ-",
        "cookie:",
        "redis-cli sshpass -p x ",
        "docker login sshpass -p x ",
        "docker login redis-cli -a x ",
        "mysql curl -u a:b ",
        "$PWD:/",
        "://a:1b/",
        r#""value":"a","#,
    ];
    for unit in units {
        let text = unit.repeat(200_000 / unit.len());
        assert!(redact_text(&text).len() <= 2 * text.len());
    }
    // Every repetition has a match, so a regression needs a larger input to stall the test.
    let text = "redis-cli sshpass -p x ".repeat(50_000);
    assert_eq!(redact_text(&text).matches(PLACEHOLDER).count(), 50_000);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn only_the_secret_is_replaced_in_text_and_in_json(
        template in prop::sample::select(&PASSWORD_TEMPLATES[..]),
        secret in "[a-zA-Z][0-9][a-zA-Z0-9_-]{6,40}=",
        prefix in "([é😀a-f ]{0,9}\n)?",
    ) {
        let [text, expected] =
            [&secret, PLACEHOLDER].map(|value| prefix.clone() + &template.replace('§', value));
        prop_assert_eq!(redact_text(&text), &*expected);
        prop_assert_eq!(redact_value(&json!(["-c", text, "b"])), json!(["-c", expected, "b"]));
    }

    #[test]
    fn any_array_of_strings_keeps_its_length(
        words in prop::collection::vec(
            r#"(password|--token|Bearer|cookie|://|curl -u|[=:@"'\\ \né😀]|a1b2c3d4){0,12}"#, 0..5),
    ) {
        prop_assert_eq!(redact_value(&json!(words)).as_array().map(Vec::len), Some(words.len()));
    }
}
