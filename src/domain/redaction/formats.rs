//! Secrets that their own format or the syntax around them identifies.

use std::sync::LazyLock;

use regex::{Match, Regex};

use super::assignments::is_reference;
use super::{Span, compile_pattern};

/// The arguments before an option. A scan of them stops at the end of the command.
const ARGUMENTS: &str = r"(?: [^\n|;&] | &[^\s|;&] | \\\n )*?";
/// An option's value: a quoted string, or a shell word with its escapes.
const OPTION_VALUE: &str = r#"(?: "([^"\n]+) | '([^'\n]+) | ((?: \\. | [^\s;|&] )+) )"#;
/// The `name` member of a `{"name": …, "value": …}` pair inside a string.
const NAME_MEMBER: &str = r#""(?i-u: name | key )\\*" \s*:\s* \\*"
    [\w.-]*(?i-u: password | passwd | secret | token | api[_-]?key )\\*""#;
const VALUE_MEMBER: &str = r#""(?i-u: value )\\*" \s*:\s* \\*" ((?: [^"\\] | \\+[^"\\] )+) \\*""#;

/// The last group of each pattern is the secret. Each match must consume what a failed attempt
/// before it has scanned, or iterating over the matches takes quadratic time. So each program has
/// its own pattern: in an alternation, one branch would scan past every match of another.
const PATTERNS: [&str; 13] = [
    // Tokens with an issuer's prefix, also after an escape sequence such as `\n` or `%20`.
    r"(?: \b | _ | \\[nrt] | %[[:xdigit:]]{2} )
      ((?: aaa_[[:xdigit:]]{32}
         | sk-(?: (?:ant|proj|svcacct|admin|or|live|test)-[\w-]{12} | [[:alnum:]]{16} )
         | [sr]k_(?:live|test)_\w{10}
         | (?: gh[pousr] | github_pat | dop_v1 | shp(?:at|ss) | lin_api )_\w{20}
         | (?: npm | hf | gsk | ntn )_[[:alnum:]]{30} | (?: xai | pplx )-[[:alnum:]]{30}
         | (?: gl(?:pat|rt|dt) | xox[abeprs] | xapp | GOCSPX | tskey | AGE-SECRET-KEY )-[\w-]{16}
         | (?: AKIA | ASIA )[A-Z\d]{16} | AIza[\w-]{30} | pypi-Ag[\w-]{30}
         | (?: ya29 | hvs | SG )\.[\w-]{20}
         | (?:bot)?\d{6,12}:AA[\w-]{30}
         | eyJ[\w-]{8,}\.[\w-]{2}
       ) (?: \.?[\w-] )*)",
    r"(whsec_[\w+/=-]{16,})",
    // Webhook URLs whose path is the credential.
    r"(?: hooks\.slack\.com/(?:services|workflows|triggers) | discord(?:app)?\.com/api/webhooks )
      /([\w/-]{16,})",
    // A URL's password. One with a slash cannot start with a port number and that slash.
    r#":(?:\\*/){2} [^\s/:"']* : ([^\s/"]+ | (?: [^\s\d/@"'] | \d+[[:alpha:]+=_!%-] )[^\s@"']*) @"#,
    // A token as a URL's user name.
    r":(?:\\*/){2} ([\w-]{32,}) [:@]",
    r#"\bcurl\b {ARGUMENTS} \s (?: -[a-zA-Z]*[uU]\s* | --(?:proxy-)?user[\s=]+ )
       (?: \\*" [^\s:"]* : ([^"\\\n]+) | '[^\s:']* : ([^'\n]+)
         | [^\s:]* : ((?: \\[^\n"'\w] | [^\s"'\\;|&] )+) )"#,
    r"\bsshpass\s+-p \s* {OPTION_VALUE}",
    r"\b(?:docker|podman)\s+login\b {ARGUMENTS} \s-p \s* {OPTION_VALUE}",
    r"\bredis-cli\b {ARGUMENTS} \s-a \s* {OPTION_VALUE}",
    // A header as a pair of strings.
    r#"(?i-u: authorization )\\*["'],\s*\\*["'] (?i-u: basic | bearer | token )\ + ([^\s"'\\]+)"#,
    r"{NAME_MEMBER} \s*,\s*\\* {VALUE_MEMBER}",
    r"{VALUE_MEMBER} \s*,\s*\\* {NAME_MEMBER}",
    r"(?i-u: password | passphrase | secret | token | api_?key )> ([^\s<>]+) </",
];

static FORMATS: LazyLock<[Regex; PATTERNS.len()]> =
    LazyLock::new(|| PATTERNS.map(compile_template));
/// The program can be in a `bin` directory. Any other path that ends in `mysql` is data.
static MYSQL_PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    compile_template(
        r"(?: ^ | [^\w/] | (?: bin | \. )/ ) (?: mysql\w* | mariadb )\b {ARGUMENTS} \s-p {OPTION_VALUE}",
    )
});
/// What follows `-p` in other programs' options: a port mapping, or the rest of a `find` primary.
static OTHER_OPTION: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r"^(?: (?:[\d.]+:)+\d+(?:/tcp|/udp)? | rint[0f]? | ath | rune | erm )$")
});
static PRIVATE_KEY_HEADER: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"-----BEGIN[\ A-Z\d]{1,24}PRIVATE\ KEY(?:\ BLOCK)?-----"));
static BASE64_RUN: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r"[[:alnum:]+/=]{20,}"));

pub(super) fn find_secrets(text: &str) -> impl Iterator<Item = Span> {
    let mysql_passwords = find_last_groups(&MYSQL_PASSWORD, text)
        .filter(|value| !OTHER_OPTION.is_match(value.as_str()));
    FORMATS
        .iter()
        .flat_map(|format| find_last_groups(format, text))
        .chain(mysql_passwords)
        .filter(|secret| !is_reference(secret.as_str()))
        .map(|secret| secret.range())
        .chain(PRIVATE_KEY_HEADER.find_iter(text).filter_map(|header| find_key(text, header.end())))
}

fn compile_template(template: &str) -> Regex {
    let pattern =
        template.replace("{ARGUMENTS}", ARGUMENTS).replace("{OPTION_VALUE}", OPTION_VALUE);
    compile_pattern(
        &pattern.replace("{NAME_MEMBER}", NAME_MEMBER).replace("{VALUE_MEMBER}", VALUE_MEMBER),
    )
}

fn find_last_groups<'a>(pattern: &'static Regex, text: &'a str) -> impl Iterator<Item = Match<'a>> {
    // Most text has no match, and `is_match` does not allocate.
    let matches = pattern.is_match(text).then(|| pattern.captures_iter(text));
    matches.into_iter().flatten().filter_map(|captures| captures.iter().flatten().last())
}

/// The body of the private key whose header ends at `start`: all of it up to the footer, or, in
/// a truncated key, up to the end of its base64.
fn find_key(text: &str, start: usize) -> Option<Span> {
    let rest = &text[start..];
    let (body, footer) = rest.split_at(rest.find("-----").unwrap_or(rest.len()));
    let end = if footer.starts_with("-----END") && body.contains(char::is_alphanumeric) {
        body.trim_end().len()
    } else {
        BASE64_RUN.find_iter(body).last()?.end()
    };
    Some(start + body.len() - body.trim_start().len()..start + end)
}
