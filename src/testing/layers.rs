//! Holds the source to the layout in `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// These serve every layer above `domain`, and know of nothing else.
const SHARED: [&str; 3] = ["outbound", "load", "telemetry"];

struct Source {
    path: PathBuf,
    layer: String,
    text: String,
}

/// Every file that is in a layer's folder.
fn sources() -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut waiting, mut found) = (vec![root.clone()], Vec::new());
    while let Some(path) = waiting.pop() {
        if path.is_dir() {
            waiting.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if let Some(layer) =
            path.parent().unwrap().strip_prefix(&root).unwrap().iter().next()
            && layer != "testing"
            && path.extension().is_some_and(|extension| extension == "rs")
        {
            let (layer, text) = (layer.display().to_string(), fs::read_to_string(&path).unwrap());
            found.push(Source { path, layer, text });
        }
    }
    assert!(!found.is_empty());
    found
}

/// How far down the manual's chain of arrows a layer is.
fn depth(layer: &str) -> usize {
    let manual = include_str!("../../docs/architecture.md");
    let chain = manual.split_once("Imports point one way:").unwrap().1.split('.').next().unwrap();
    let depth = chain.split('→').position(|step| step.contains(&format!("`{layer}`")));
    depth.unwrap_or_else(|| panic!("docs/architecture.md gives `{layer}` no place"))
}

fn may_import(from: &str, to: &str) -> bool {
    match (SHARED.contains(&from), SHARED.contains(&to)) {
        _ if from == to || to == "testing" => true,
        (true, shared) => shared || to == "domain",
        (false, true) => from != "domain",
        (false, false) => depth(from) < depth(to),
    }
}

#[test]
fn imports_point_one_way() {
    // A group, as in `crate::{a, b}`, is caught too: `{` is no layer.
    let import = Regex::new(r"\bcrate::(\w+|\{)").unwrap();
    for Source { path, layer, text } in sources() {
        for (_, [used]) in import.captures_iter(&text).map(|found| found.extract()) {
            assert!(may_import(&layer, used), "{} imports `{used}`", path.display());
        }
    }
}

#[track_caller]
fn assert_absent(pattern: &str, from: impl Fn(&str) -> bool) {
    let pattern = Regex::new(pattern).unwrap();
    for Source { path, text, .. } in sources().iter().filter(|source| from(&source.layer)) {
        assert_eq!(pattern.find(text).map(|found| found.as_str()), None, "{}", path.display());
    }
}

#[test]
fn only_the_store_runs_sql() {
    assert_absent(r"sqlx::(query|raw_sql|Executor)|PgConnection|PgPool", |layer| layer != "store");
}

#[test]
fn the_domain_does_no_io_and_reads_no_clock() {
    let effects = r"\b(tokio|reqwest|sqlx|rand|tracing)::|std::(fs|net|env|process)|::now\(";
    assert_absent(effects, |layer| layer == "domain");
}
