//! Secrets that a name identifies: `PASSWORD=…`, `"token": "…"`, `--api-key …`, `Bearer …`.

use std::sync::LazyLock;

use regex::{Captures, Match, Regex};

use super::{Span, compile_pattern};

/// The end of a name. The groups are the variants of [`Sensitivity`], in order.
const NAME: &str = r"(?:
    ((?i-u: pass(?:word|wd|phrase) | (?:^|[_.-])pass | (?:\b|_)pwd | authorization ))
  | ((?i-u: secret | token | credentials? | cookie | secret_key_base | key-data
      | (?:api|access|secret|private|signing|encryption|master|account|auth|subscription)[_-]?key ))
  | ( [A-Z\d]_KEY | [?&](?:key|sig|code) | (?i-u: [?&-]signature | (?:\b|_)auth | \bbearer ) ))";
/// A longer value under a sensitive name is always redacted, so that none is scanned twice.
const MAX_CLASSIFIED_BYTES: usize = 256;

static FULL_NAME: LazyLock<Regex> = LazyLock::new(|| compile_pattern(&format!("{NAME}$")));
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(&format!(
        r#"{NAME} (?<separator> (?:\\*["']\]?)? [\ \t]* (?: := | => | [:=] ) [\ \t]*
                              | [\ \t]+ (?:is\ )? | %20 )"#
    ))
});
static SCHEME: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r"^(?i-u: bearer | basic | token | bot | api-?key | key | ssws )(?:\ +|$)")
});
/// Names of pagination cursors and tokenizer settings.
static PUBLIC_TOKEN_PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r"(?i-u: page | next | continuation | sync | [be]os | pad | unk )[_-]?$")
});
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r"^(?: \\?\$(?: [{(] | (?: [A-Z\d_]+ | [a-zA-Z_]+ )(?: [@/:.\\\[] | $ ) )
             | \{\{ | \#\{ | ` | (?: \{[\w.]*\} | <[\w\ .-]+> | %\w+%? | \[redacted\] | [*.…]+ )$
             | (?: process\.env | os\.environ | env: | op:// ) | (?: ~ | \.\.? )/
             | /(?: home | Users | root | etc | run | tmp | var | opt | usr | dev | mnt )\b
             | (?i-u: true | false | null | none | nil | undefined )$ )",
    )
});
/// A call, an index expression, a member access or a type.
static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r"^[&*!]*(?: [a-zA-Z_]\w*(?: (?:\??\.|::|->)\w+ )*!?[(\[<]
                   | (?: [a-zA-Z_]+(?: (?:\??\.|::|->)[a-zA-Z_]+ )+
                       | (?i-u: str | string | bytes | bool | boolean | int | number | any | new | await )
                     )[!?]?(?: [\s,;)\]}]|$ ) )",
    )
});

/// A password such as `Summer.Time` has the syntax of a member access.
static DOTTED_WORDS: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"^[a-zA-Z_]+(?:\.[a-zA-Z_]+)+[!?]?$"));
static CREDENTIAL_MEMBER: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r"^(?: self | this | var | local | args | config | settings )\.
        | \.\w*(?i-u: pass | pwd | secret | token | key | auth | value )",
    )
});
/// The rest of a volume mount, after the colon.
static MOUNT_SUFFIX: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"^(?: / | (?: ro | rw | z | Z )\b )"));
/// The start of a sentence after a colon. Any other word could be a password.
static SENTENCE_START: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r"^(?i-u: add | allow | avoid | check | do | document | drop | fix | handle | hide | improve
                | make | move | prevent | refactor | reject | remove | rename | require | return
                | send | show | support | update | use | validate | a | an | the | no | not | must
          )\ [a-zA-Z]",
    )
});
static SECRET_SUBCOMMAND: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r"\b(?: get | describe | delete | edit | patch | label | annotate )\ secret\ $")
});
static SECRET_MOUNT: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"^(?: id | type | src | source | env )="));

/// Which values under a name are secrets.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sensitivity {
    /// Any literal.
    Password,
    /// A literal of at least 8 bytes.
    Token,
    /// A literal that is too long or too random to be a word.
    Ambiguous,
}

impl Sensitivity {
    pub(super) fn from_name(name: &str) -> Option<Self> {
        Self::from_captures(name, &FULL_NAME.is_match(name).then(|| FULL_NAME.captures(name))??)
    }

    fn from_captures(text: &str, captures: &Captures) -> Option<Self> {
        let Some(keyword) = captures.get(2) else {
            return Some(if captures.get(1).is_some() { Self::Password } else { Self::Ambiguous });
        };
        let prefix = get_context_before(text, keyword.start());
        let is_public =
            keyword.as_str().eq_ignore_ascii_case("token") && PUBLIC_TOKEN_PREFIX.is_match(prefix);
        (!is_public).then_some(Self::Token)
    }

    /// The span of the secret in `value`, which excludes a scheme such as `Bearer`.
    pub(super) fn find_secret(self, value: &str) -> Option<Span> {
        let start = SCHEME.find(value).map_or(0, |scheme| scheme.end());
        let secret = &value[start..];
        let is_literal = match self {
            Self::Password => !secret.is_empty(),
            Self::Token => secret.len() >= 8,
            Self::Ambiguous => {
                secret.len() >= 20 || secret.len() >= 8 && is_alphanumeric_mix(secret)
            }
        };
        (secret.len() > MAX_CLASSIFIED_BYTES || is_literal && !is_reference(secret))
            .then_some(start..value.len())
    }
}

/// Whether `value` is a variable, a path or a placeholder, and so holds no secret itself.
pub(super) fn is_reference(value: &str) -> bool {
    REFERENCE.is_match(value)
}

pub(super) fn find_secrets(text: &str) -> Vec<Span> {
    let (mut spans, mut offset) = (Vec::new(), 0);
    while ASSIGNMENT.is_match_at(text, offset)
        && let Some(captures) = ASSIGNMENT.captures_at(text, offset)
    {
        let span = find_value(text, &captures);
        offset = span.as_ref().map_or(captures.get_match().end(), |span| span.end);
        spans.extend(span);
    }
    spans
}

/// The span of the value after a match of [`ASSIGNMENT`], if that value is a secret.
fn find_value(text: &str, captures: &Captures) -> Option<Span> {
    let mut sensitivity = Sensitivity::from_captures(text, captures)?;
    let separator = captures.name("separator")?;
    let keyword = text[captures.get_match().start()..separator.start()].to_ascii_lowercase();
    let rest = &text[separator.end()..];
    let has_operator = separator.as_str().contains([':', '=']);
    // In `NAME=value` and after a flag, the value is a shell word or a query parameter.
    let is_shell_word = separator.as_str() == "=" || !has_operator;
    let is_prose =
        !has_operator && keyword != "bearer" && !ends_with_flag(&text[..separator.start()]);

    let quoted = find_quoted_value(rest);
    let span = match &quoted {
        Some(span) => span.clone(),
        None if keyword == "cookie" && !is_shell_word => find_cookie_header(rest)?,
        None => find_bare_value(rest, is_shell_word)?,
    };
    let value = &rest[span.clone()];
    if value.len() <= MAX_CLASSIFIED_BYTES {
        let is_secret_name = keyword == "secret"
            && (SECRET_MOUNT.is_match(value)
                || SECRET_SUBCOMMAND.is_match(get_context_before(text, separator.end())));
        let is_sentence = separator.as_str() == ": " && SENTENCE_START.is_match(rest);
        if is_secret_name || is_sentence || is_mount(text, &separator) {
            return None;
        }
        let is_dotted_literal = (sensitivity == Sensitivity::Password || is_shell_word)
            && !rest[span.end..].starts_with(')')
            && DOTTED_WORDS.is_match(value)
            && !CREDENTIAL_MEMBER.is_match(value);
        let is_code = match quoted {
            // The quote closes a string that holds the name, as in `"token=" + token`.
            Some(_) => value.starts_with([' ', ',', ')', '+', ';']),
            None => {
                !is_dotted_literal && is_code(value, &rest[span.end..], &keyword, is_shell_word)
            }
        };
        let is_word = is_prose && !(is_alphanumeric_mix(value) && is_opaque(value));
        if is_code || is_word || !has_operator && value.starts_with('-') {
            return None;
        }
        if is_prose && sensitivity == Sensitivity::Password && value.len() < 6 {
            sensitivity = Sensitivity::Token;
        }
    }
    let (secret, offset) = (sensitivity.find_secret(value)?, separator.end() + span.start);
    Some(offset + secret.start..offset + secret.end)
}

/// The end of `text[..index]`, bounded so that a scan of it takes constant time.
fn get_context_before(text: &str, index: usize) -> &str {
    &text[text.ceil_char_boundary(index.saturating_sub(64))..index]
}

/// Whether `separator` is the colon of a volume mount, as in `$PWD:/app` or `/etc/passwd:ro`.
fn is_mount(text: &str, separator: &Match) -> bool {
    let before_name = get_context_before(text, separator.start())
        .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_.-".contains(c));
    separator.as_str().ends_with(':')
        && before_name.ends_with(['$', '/'])
        && MOUNT_SUFFIX.is_match(&text[separator.end()..])
}

/// Whether `value` starts with an authentication scheme such as `Basic`.
pub(super) fn has_scheme(value: &str) -> bool {
    SCHEME.is_match(value)
}

/// Whether the last word of `text` is a command-line flag.
fn ends_with_flag(text: &str) -> bool {
    let word =
        text.bytes().rev().take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte));
    word.last() == Some(b'-')
}

/// The content of the string that `text` starts with, up to its closing quote or the end of the
/// line. The quotes may be escaped, as in JSON inside a string.
fn find_quoted_value(text: &str) -> Option<Span> {
    let literal = text.strip_prefix(['f', 'b', 'r']).unwrap_or(text);
    let content = literal.trim_start_matches('\\');
    let quote = content.bytes().next().filter(|byte| b"\"'".contains(byte))?;
    let escape_count = literal.len() - content.len();
    let (start, mut backslash_count) = (text.len() - content.len() + 1, 0);
    for (index, byte) in text.bytes().enumerate().skip(start) {
        match byte {
            b'\n' => return Some(start..index),
            // Each level of escaping doubles the backslashes in the content.
            _ if byte == quote && backslash_count % (2 * escape_count + 2) == escape_count => {
                return Some(start..index - escape_count);
            }
            b'\\' => backslash_count += 1,
            _ => backslash_count = 0,
        }
    }
    Some(start..text.len())
}

/// A `Cookie` header's value, which has spaces between its pairs.
fn find_cookie_header(text: &str) -> Option<Span> {
    let first_word = find_bare_value(text, false)?;
    if !text[first_word.clone()].contains('=') {
        return Some(first_word);
    }
    Some(0..text.find(['\r', '\n', '"', '\'']).unwrap_or(text.len()))
}

fn find_bare_value(text: &str, is_shell_word: bool) -> Option<Span> {
    // The rest of `==`, `::` or `${NAME:-default}`, or the start of a list or a block.
    if text.starts_with(['=', ':', '?', '(', '[', '{', '<', '|', '>', ',', ')', '}']) {
        return None;
    }
    let start = SCHEME.find(text).map_or(0, |scheme| scheme.end());
    let mut characters = text[start..].char_indices();
    while let Some((index, character)) = characters.next() {
        let is_delimiter = if character == '\\' {
            // An escaped character is part of the value, unless it ends a line or a string. At the
            // start of the value, `\w` is a regular expression.
            characters.find(|(_, escaped)| *escaped != '\\').is_none_or(|(_, escaped)| {
                "\"'\r\nnrt".contains(escaped) || index == 0 && escaped.is_alphanumeric()
            })
        } else {
            character.is_whitespace()
                || "\"'`".contains(character)
                || is_shell_word && "&;|<>)".contains(character)
        };
        if is_delimiter {
            return Some(0..start + index);
        }
    }
    Some(0..text.len())
}

/// Whether the unquoted `value`, followed by `rest`, is an expression in source code.
fn is_code(value: &str, rest: &str, keyword: &str, is_shell_word: bool) -> bool {
    let name = value.trim_start_matches(['&', '*']).trim_end_matches([',', ';', ')', '}', ':']);
    let is_identifier = name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    let is_argument = value.ends_with([',', ';', ')', '}', ':']) || rest.starts_with(')');
    let is_operand =
        !is_shell_word && [" =", " |", " ?", " }"].iter().any(|op| rest.starts_with(op));
    // As in `self.token = access_token`. A lowercase word such as `mypassword` is a literal.
    let is_named_alike = !is_shell_word
        && name.contains(|c: char| c == '_' || c.is_ascii_uppercase())
        && name.to_ascii_lowercase().ends_with(keyword);
    let is_default = !is_shell_word && value.starts_with(['-', '+']) && value.ends_with('}');
    is_default
        || EXPRESSION.is_match(value)
        || is_identifier && (is_argument || is_operand || is_named_alike)
}

fn is_alphanumeric_mix(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit()) && value.contains(char::is_alphabetic)
}

/// Whether `value` is one word that is not a path or a file name.
fn is_opaque(value: &str) -> bool {
    value.len() >= 32 && !value.contains([' ', '.'])
        || !value.trim_end_matches('.').contains([' ', '/', '.'])
}
