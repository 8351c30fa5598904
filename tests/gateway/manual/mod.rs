//! The README and the docs say what the program does.

mod commands;
mod links;
mod quick_start;
mod settings;

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::*;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn read(page: impl AsRef<Path>) -> String {
    fs::read_to_string(root().join(page)).unwrap()
}

fn pages() -> Vec<PathBuf> {
    let folders = ["", "docs", "tests/interop"].map(|name| root().join(name).read_dir().unwrap());
    let files = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|end| end == "md")).collect()
}

/// The first group of each match.
fn captures<'a>(text: &'a str, pattern: &str) -> Vec<&'a str> {
    let pattern = Regex::new(pattern).unwrap();
    pattern.captures_iter(text).map(|found| found.get(1).unwrap().as_str()).collect()
}

/// With the global options handed down to every command.
fn aaa() -> clap::Command {
    let mut aaa = aaa_gateway::cli::definition().disable_help_subcommand(true);
    aaa.build();
    aaa
}

#[test]
fn every_reason_of_an_error_is_listed() {
    let (source, page) = (read("src/api/error.rs"), read("docs/api.md"));
    let reasons = captures(&source, r#"=> \(-?\d+, .*"([A-Z_]+)"\),"#);
    assert!(reasons.len() > 20);
    for reason in reasons {
        assert!(page.contains(&format!("`{reason}`")), "docs/api.md lacks {reason}");
    }
}
