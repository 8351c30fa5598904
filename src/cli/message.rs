//! A message, as a command line gives it.

use std::io;

use anyhow::Context;

use crate::domain::{Content, Json, Part, json};

#[derive(clap::Args)]
pub struct MessageArgs {
    /// The action in words, which are joined by spaces, or - to read standard input
    #[arg(required_unless_present_any = ["tool", "parts"], conflicts_with_all = ["tool", "args", "parts"])]
    text: Vec<String>,
    /// The action as a call of this tool
    #[arg(long, value_name = "NAME", conflicts_with = "parts")]
    tool: Option<String>,
    /// The tool's arguments [default: {}]
    #[arg(long, value_name = "JSON", requires = "tool", value_parser = parse_json::<Json>)]
    args: Option<Json>,
    /// The action as a JSON array of A2A parts
    #[arg(long, value_name = "JSON", value_parser = parse_json::<Parts>)]
    parts: Option<Parts>,
}

/// A list that clap takes as one value.
#[derive(Clone, serde::Deserialize)]
pub struct Parts(pub Vec<Part>);

pub fn parse_json<T: serde::de::DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    json::parse(text.as_bytes())
}

impl MessageArgs {
    pub fn into_parts(self) -> anyhow::Result<Vec<Part>> {
        Ok(match self.tool {
            Some(tool) => vec![Part::tool_call(&tool, self.args)?],
            None if self.text.is_empty() => self.parts.map(|parts| parts.0).unwrap_or_default(),
            None => vec![Content::Text(read_text(self.text.join(" "))?).into()],
        })
    }
}

/// A message to another agent.
#[derive(clap::Args)]
pub struct Words {
    /// The words, which are joined by spaces, or - to read standard input
    #[arg(required = true, allow_negative_numbers = true, value_name = "MESSAGE")]
    words: Vec<String>,
}

impl Words {
    pub fn text(&self) -> anyhow::Result<String> {
        read_text(self.words.join(" "))
    }
}

fn read_text(given: String) -> anyhow::Result<String> {
    let text = match given.as_str() {
        "-" => io::read_to_string(io::stdin()).context("cannot read standard input")?,
        _ => given,
    };
    // An unset shell variable must not be what gets approved or sent.
    anyhow::ensure!(!text.trim().is_empty(), "the text is empty");
    Ok(text)
}
