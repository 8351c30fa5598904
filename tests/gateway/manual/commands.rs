//! The list in `docs/cli.md`, and the commands that any page shows.

use clap::{Arg, Command};

use super::*;

const MARK: &str =
    "<!-- The rest is generated: UPDATE_DOCS=1 cargo test --test gateway manual -->\n";

fn spelled(argument: &Arg) -> String {
    let takes_value = argument.get_action().takes_values();
    let value = argument.get_value_names().filter(|_| takes_value).map(|names| names[0].as_str());
    let words = [argument.get_long().map(|long| format!("--{long}")), value.map(str::to_owned)];
    let more = argument.get_num_args().is_some_and(|count| count.max_values() > 1);
    words.into_iter().flatten().collect::<Vec<_>>().join(" ") + if more { "…" } else { "" }
}

fn usage(path: &str, command: &Command) -> String {
    let shown = command.get_arguments().filter(|arg| arg.is_positional() || arg.is_required_set());
    shown.fold(path.to_owned(), |usage, argument| match spelled(argument) {
        words if argument.is_last_set() => format!("{usage} -- {words}"),
        words if argument.is_required_set() => format!("{usage} {words}"),
        words => format!("{usage} [{words}]"),
    })
}

fn meaning(argument: &Arg) -> Option<String> {
    let mut meaning = argument.get_help()?.to_string();
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values();
        let values: Vec<&str> = values.iter().map(|value| value.get_name()).collect();
        if !values.is_empty() {
            meaning += &format!(" [one of: {}]", values.join(", "));
        }
        if let [default] = argument.get_default_values()
            && !default.is_empty()
        {
            meaning += &format!(" [default: {}]", default.display());
        }
    }
    meaning.extend(argument.get_env().map(|name| format!(" [env: {}]", name.display())));
    Some(meaning)
}

/// The rows of a command and of those under it. A global option is listed where it is declared.
fn rows(path: &str, command: &Command, parent: &Command) -> String {
    let is_new = |argument: &&Arg| {
        let same = |other: &Arg| other.is_global_set() && other.get_id() == argument.get_id();
        argument.get_id() != "help" && !parent.get_arguments().any(same)
    };
    let options = if command.get_arguments().any(|argument| argument.get_id() == "port") {
        "| | The [settings](configuration.md) | |\n".to_owned()
    } else {
        let row = |arg: &Arg| Some(format!("| | `{}` | {} |\n", spelled(arg), meaning(arg)?));
        let flags = command.get_arguments().filter(|argument| !argument.is_positional());
        command.get_positionals().chain(flags).filter(is_new).filter_map(row).collect()
    };
    let own = if command.has_subcommands() && options.is_empty() {
        String::new()
    } else {
        let more = if command.has_subcommands() { " …" } else { "" };
        let about = command.get_about().unwrap();
        format!("| `{}{more}` | | {about} |\n{options}", usage(path, command))
    };
    let under = |sub: &Command| rows(&format!("{path} {}", sub.get_name()), sub, command);
    own + &command.get_subcommands().map(under).collect::<String>()
}

#[test]
fn the_list_of_commands_is_that_of_the_program() {
    let (aaa, page) = (aaa(), read("docs/cli.md"));
    let commands = aaa.get_subcommands().filter(|command| !command.is_hide_set());
    let rows: String =
        commands.map(|it| rows(&format!("aaa {}", it.get_name()), it, &aaa)).collect();
    let (written, _) = page.split_once(MARK).unwrap();
    let wanted = format!("{written}{MARK}\n| Command | Takes | Meaning |\n|---|---|---|\n{rows}");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(root().join("docs/cli.md"), wanted).unwrap();
    } else {
        assert!(page == wanted, "docs/cli.md is out of date. It says: {MARK}");
    }
}

/// The first word of a line that is no command or option of `aaa`.
fn unknown_word<'a>(aaa: &Command, line: &'a str) -> Option<&'a str> {
    let mut command = aaa;
    for word in line.split_whitespace().map(|word| word.trim_matches(['[', ']'])) {
        if word == "--" || word == "help" {
            break;
        } else if let Some(flag) = word.strip_prefix("--") {
            if !command.get_arguments().any(|argument| argument.get_long() == Some(flag)) {
                return Some(word);
            }
        } else if command.has_subcommands() && word.starts_with(char::is_lowercase) {
            let Some(found) = command.find_subcommand(word) else { return Some(word) };
            command = found;
        }
    }
    None
}

#[test]
fn every_command_and_option_that_a_page_shows_exists() {
    let (aaa, mut seen, mut unknown) = (aaa(), 0, Vec::new());
    for page in pages() {
        let shown = r#"(?m)(?:^|[`(]|[$&] |gateway |=\S+ )aaa ([^`|&;#)"'\n]+)"#;
        for line in captures(&read(&page), shown) {
            seen += 1;
            let word = unknown_word(&aaa, line);
            unknown.extend(word.map(|word| format!("{}: {word} in `aaa {line}`", page.display())));
        }
    }
    assert!(seen > 100 && unknown.is_empty(), "{unknown:#?}");
}
