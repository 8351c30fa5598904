//! What a newcomer needs next. Only a terminal is shown a secret: other output ends up in logs.

use std::io::{IsTerminal, Write, stdout};

use url::Url;

use super::secrets::{DEV_TOKENS, is_given};
use super::{AGENT_TOKEN, DataDir, Settings};
use crate::api::console::SignInLink;
use crate::service::Service;

pub(super) async fn print(
    settings: &Settings,
    url: &Url,
    public_url: &Url,
    data_dir: &DataDir,
    service: &Service,
) {
    let private = matches!(settings.database.outside(), Ok(None));
    let plain = |url: &Url| url.as_str().trim_end_matches('/').to_owned();
    let judge = match settings.judge().ok().flatten() {
        Some(judge) => judge.url.origin().ascii_serialization(),
        None => "none, so what the rules leave open is held (set ARIFOS_JUDGE_URL)".to_owned(),
    };
    let rules = match &settings.rules {
        Some(path) => path.to_string_lossy(),
        None if service.has_rules() => "those of the other replicas".into(),
        None => "none (set AAA_RULES)".into(),
    };
    let database = if private { "a private Postgres in the data folder" } else { "DATABASE_URL" };
    let token = if settings.dev {
        format!("{}, which anyone can know (--dev)", DEV_TOKENS[0])
    } else if is_given(AGENT_TOKEN.setting, settings.a2a_token.as_ref()) {
        AGENT_TOKEN.setting.to_owned()
    } else {
        format!("in {}", data_dir.path().join(AGENT_TOKEN.file).display())
    };
    // Under `cargo run` there is no `aaa` on the PATH, so show the command as it was typed.
    let mut aaa = std::env::args().next().unwrap_or_default();
    if DataDir::at(None).map_or(true, |usual| usual.path() != data_dir.path()) {
        aaa += &format!(" --data-dir {}", data_dir.path().display());
    }
    let link =
        if stdout().is_terminal() { service.link_for_first_admin().await.ok() } else { None };
    let sign_in = match link {
        Some(link) => format!("{} (works once)", SignInLink::new(public_url, &link).url),
        None => format!("{aaa} console"),
    };
    let banner = format!(
        "aaa-gateway {version} is listening on {url}

  Agent card   {public_url}/.well-known/agent-card.json
  Agent token  {token}
  Judge        {judge}
  Rules        {rules}
  Database     {database}
  Data folder  {data}

  Console      {public_url}/console
  Sign in      {sign_in}

  Ask          {aaa} ask --wait -- \"deploy to production\"
  Review       {aaa} holds list
               {aaa} holds approve ID
",
        version = env!("CARGO_PKG_VERSION"),
        url = plain(url),
        public_url = plain(public_url),
        data = data_dir.path().display(),
    );
    writeln!(stdout(), "{banner}").ok();
}
