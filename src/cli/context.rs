//! The options that every command shares: which gateway, as whom, and how to print.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, bail};
use serde::Serialize;
use url::Url;

use super::output;
use crate::client::Client;
use crate::domain::Secret;
use crate::domain::text::visible_json;
use crate::outbound::parse_url;
use crate::server::{ADMIN_TOKEN, AGENT_KEY, AGENT_TOKEN, DataDir, given_secret};

const DEFAULT_URL: &str = "http://127.0.0.1:3001";
const AGENT_VARIABLES: [&str; 2] = [AGENT_TOKEN.setting, AGENT_KEY.setting];

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "For every command")]
pub struct Context {
    /// Where commands find the gateway [default: the one running on the data folder, or http://127.0.0.1:3001]
    #[arg(long, global = true, env = "AAA_URL", value_parser = parse_url)]
    url: Option<Url>,
    /// The private Postgres and generated tokens [default: the platform's data folder]
    #[arg(long, global = true, env = "AAA_DATA_DIR", value_name = "FOLDER")]
    data_dir: Option<PathBuf>,
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    json: bool,
}

impl Context {
    pub fn data_dir(&self) -> anyhow::Result<DataDir> {
        DataDir::at(self.data_dir.clone())
    }

    /// The same, but for this gateway if none was given.
    pub fn or_url(&self, url: Option<&Url>) -> Self {
        Self { url: self.url.as_ref().or(url).cloned(), ..self.clone() }
    }

    /// The gateway that was named, or else the one that runs on the data folder.
    pub fn known_url(&self) -> Option<Url> {
        self.url.clone().or_else(|| self.data_dir().ok()?.read_gateway_urls().into_iter().next())
    }

    /// The default port is not tried in place of the data directory's gateway: once that has
    /// stopped, any process may listen there.
    pub fn url(&self) -> anyhow::Result<Url> {
        if let Some(url) = self.known_url() {
            return Ok(url);
        }
        if let Some(data_dir) = self.data_dir().ok().filter(DataDir::is_used) {
            bail!(
                "cannot reach the gateway: {}. Start `aaa serve`, or set AAA_URL for another gateway",
                describe_stopped_gateway(&data_dir)
            );
        }
        Ok(DEFAULT_URL.parse()?)
    }

    pub fn given_url(&self) -> Option<&Url> {
        self.url.as_ref()
    }

    pub fn has_agent_token(&self) -> anyhow::Result<bool> {
        Ok(given_token(&AGENT_VARIABLES)?.is_some())
    }

    pub fn anonymous(&self) -> anyhow::Result<Client> {
        Ok(Client::new(self.url()?, None)?)
    }

    /// Never looks where a reviewer's token might be.
    pub fn as_agent(&self) -> anyhow::Result<Client> {
        self.client(&AGENT_VARIABLES, AGENT_TOKEN.file)
    }

    pub fn as_reviewer(&self) -> anyhow::Result<Client> {
        self.client(&["AAA_REVIEWER_TOKEN", ADMIN_TOKEN.setting], ADMIN_TOKEN.file)
    }

    /// Takes the first of these variables that is set, or else the data folder's token.
    fn client(&self, variables: &[&str], file: &str) -> anyhow::Result<Client> {
        let given = given_token(variables)?;
        let is_discovered = self.url.is_none() && self.data_dir().is_ok_and(|dir| dir.is_used());
        if given.is_some() && !is_discovered {
            return Ok(Client::new(self.url()?, given)?);
        }
        let (data_dir, requested) = (self.data_dir()?, self.url()?);
        let advice = format!("set {} to your token", variables[0]);
        let url = data_dir.resolve_gateway_url(&requested).with_context(|| {
            format!(
                "{advice}: the data folder {} has none for a gateway at {requested}, which is \
                 another user's, elsewhere, or not running",
                data_dir.path().display()
            )
        })?;
        let token = given.map_or_else(|| data_dir.secret(file).context(advice), Ok)?;
        Ok(Client::new(url.clone(), Some(token))?.with_precondition(Arc::new(move || {
            let is_running = data_dir.resolve_gateway_url(&url).as_ref() == Some(&url);
            if is_running { Ok(()) } else { Err(describe_stopped_gateway(&data_dir)) }
        })))
    }

    /// Prints a result as JSON, or as `for_people` words it.
    pub fn show<T: Serialize>(
        &self,
        result: &T,
        for_people: impl FnOnce(&T) -> String,
    ) -> anyhow::Result<()> {
        if self.json {
            output::print(&visible_json(&serde_json::to_string(result)?))
        } else {
            output::print(&for_people(result))
        }
    }
}

fn describe_stopped_gateway(data_dir: &DataDir) -> String {
    format!("the gateway of the data directory {} is not running", data_dir.path().display())
}

fn given_token(variables: &[&str]) -> anyhow::Result<Option<Secret>> {
    let given = |name| given_secret(name, std::env::var(name).ok().map(Secret::new).as_ref());
    variables.iter().find_map(|name| given(name).transpose()).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_url_applies_only_without_a_used_data_directory() {
        for file in ["url", "database.json", "admin-token"] {
            let directory = tempfile::tempdir().unwrap();
            let data_dir = Some(directory.path().to_owned());
            let context = Context { url: None, data_dir, json: false };
            assert_eq!(context.url().unwrap(), DEFAULT_URL.parse().unwrap());
            std::fs::write(directory.path().join(file), DEFAULT_URL).unwrap();
            assert!(context.url().unwrap_err().to_string().contains("is not running"), "{file}");
        }
    }
}
