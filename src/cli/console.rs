//! `aaa console`.

use super::{Context, output};
use crate::api::console::SignInLink;

pub async fn run(context: &Context) -> anyhow::Result<()> {
    let link: SignInLink = context.as_reviewer()?.act(&["console", "links"]).await?;
    context.show(&link, |link| {
        output::note(format_args!(
            "This link works once, until {}:",
            output::time(link.expires_at)
        ));
        link.url.to_string()
    })
}
