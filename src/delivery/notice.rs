//! A hold as people are told of it. All that others wrote is redacted, and then made visible.

use std::borrow::Cow;

use jiff::Timestamp;
use url::Url;

use super::Courier;
use crate::domain::redaction::{redact_action, redact_text};
use crate::domain::text::{shortened, visible};
use crate::domain::{Action, Content, HoldRule, Name, News, Phase, Task, TaskId};
use crate::load::run_scan;
use crate::outbound::join;
use crate::service::Result;

/// With the rest of a message, this stays under Telegram's 4,096 UTF-16 units.
const WHOLE_UNITS: usize = 2500;
const WHOLE_PARTS: usize = 4;
/// More lines, or a longer blank, could push the end of an action out of sight.
const WHOLE_LINES: usize = 30;
const LONGEST_BLANK: usize = 40;
/// Rules beyond this length are only counted, and then the notice is not approvable.
const RULES_UNITS: usize = 1500;
const SUMMARY_CHARS: usize = 120;
const WHY_CHARS: usize = 200;
const NAME_CHARS: usize = 260;
const REFUSAL_LINE: &str = "\nThis action was refused earlier.";
const REDACTION_LINE: &str = "\nSecrets are redacted here. Read the action in the console.";

pub(super) struct Notice {
    pub id: TaskId,
    pub news: News,
    pub agent: Name,
    pub recipient: Option<Name>,
    /// Why it was held.
    pub why: String,
    /// A line for each rule that holds it, each after a line break.
    rule_lines: String,
    has_omitted_rules: bool,
    /// Whether the same action was refused in the 24 hours before.
    was_refused: bool,
    /// None once it is decided.
    pub expires_at: Option<Timestamp>,
    /// Its status now, in words.
    pub status: String,
    /// The kind and the text of each part, if a chat message can show all of them at a glance.
    pub whole: Option<Vec<(&'static str, String)>>,
    pub summary: String,
    /// Whether a secret was redacted from the action.
    pub has_redaction: bool,
    pub link: Url,
}

impl Notice {
    pub(super) async fn load(courier: &Courier, id: TaskId, news: News) -> Result<Self> {
        Ok(Self::of(courier, &courier.service.task_to_tell_of(id).await?, news))
    }

    pub(super) fn of(courier: &Courier, task: &Task, news: News) -> Self {
        let original = &task.request.action;
        // Truncating first could cut a secret to a prefix that is no longer recognized.
        let action = run_scan(original.size(), || redact_action(original));
        let transcript = action.transcript();
        let start = shortened(&transcript, SUMMARY_CHARS + 1);
        let (rule_lines, has_omitted_rules) = format_rules(&task.state().list_rules_beyond_basis());
        Self {
            id: task.id,
            news,
            agent: task.sender().clone(),
            recipient: task.addressee().cloned(),
            why: task
                .ruling()
                .map(|(_, grounds)| format_line(&grounds.basis.to_string(), WHY_CHARS))
                .unwrap_or_default(),
            expires_at: task.state().expires_at().filter(|_| task.state().phase() == Phase::Held),
            status: format_line(&task.progress.status.to_string(), WHY_CHARS),
            whole: whole(&action, WHOLE_UNITS - rule_lines.encode_utf16().count()),
            rule_lines,
            has_omitted_rules,
            was_refused: task.state().grounds().is_some_and(|it| it.earlier_refusal.is_some()),
            summary: shortened(&visible(&start), SUMMARY_CHARS).into_owned(),
            has_redaction: matches!(action, Cow::Owned(_)),
            link: join(courier.service.public_url(), ["console", "tasks", &task.id.to_string()]),
        }
    }

    /// Whether the hold has ended since, so that a call to review it would only be noise.
    pub(super) fn is_stale(&self) -> bool {
        self.news != News::Closed && self.expires_at.is_none()
    }

    /// Whether a chat message shows all that an approval would cover.
    pub(super) fn is_approvable(&self) -> bool {
        self.whole.is_some() && !self.has_redaction && !self.has_omitted_rules
    }

    /// Who asks and why it is held, a line each.
    pub(super) fn facts(&self) -> String {
        let last = match self.expires_at {
            Some(at) => format!("Expires: {at:.0}"),
            None => format!("Outcome: {}", self.status),
        };
        let format_name = |name: &Name| format_line(name.as_str(), NAME_CHARS);
        let to = self.recipient.as_ref().map(|to| format!("\nMessage to: {}", format_name(to)));
        let refusal = if self.was_refused { REFUSAL_LINE } else { "" };
        let redaction = if self.has_redaction { REDACTION_LINE } else { "" };
        let (agent, to) = (format_name(&self.agent), to.unwrap_or_default());
        format!(
            "Agent: {agent}{to}\nHeld for: {}{}{refusal}\n{last}{redaction}",
            self.why, self.rule_lines
        )
    }

    pub(super) fn headline(&self) -> &'static str {
        match self.news {
            News::Opened => "An action is waiting for review",
            News::Expiring => "A hold is about to expire",
            News::Closed => "This hold has ended",
        }
    }
}

/// `text` redacted, on one line, and truncated to `max_chars`.
fn format_line(text: &str, max_chars: usize) -> String {
    shortened(&visible(&redact_text(text)), max_chars).into_owned()
}

/// The lines for `rules`, and whether some were omitted to stay within `RULES_UNITS`.
fn format_rules(rules: &[HoldRule]) -> (String, bool) {
    let mut lines = String::new();
    for (index, HoldRule { name, reason }) in rules.iter().enumerate() {
        let mut line = format!("\nRule \"{}\"", format_line(name, usize::MAX));
        line.extend(reason.iter().map(|reason| format!(": {}", format_line(reason, WHY_CHARS))));
        if lines.encode_utf16().chain(line.encode_utf16()).count() > RULES_UNITS {
            return (format!("{lines}\n… and {} more rules", rules.len() - index), true);
        }
        lines += &line;
    }
    (lines, false)
}

fn whole(action: &Action, max_units: usize) -> Option<Vec<(&'static str, String)>> {
    // No character takes more than three bytes for each of its UTF-16 units.
    if action.parts.len() > WHOLE_PARTS || action.size() > 3 * WHOLE_UNITS {
        return None;
    }
    let mut shown = Vec::new();
    for part in &action.parts {
        let (kind, content) = match &part.content {
            Content::Text(text) => ("Text:", text.as_str()),
            Content::Data(data) => ("Data:", data.text()),
            Content::Raw(_) | Content::Url(_) => return None,
        };
        shown.push((kind, content.split('\n').map(visible).collect::<Vec<_>>().join("\n")));
        shown.extend(
            part.labels().map(|(label, value)| ("With:", format!("{label} {}", visible(value)))),
        );
    }
    let all: String = shown.iter().flat_map(|(_, text)| [text, "\n"]).collect();
    let longest_blank =
        all.split(|c: char| !c.is_whitespace()).map(|blank| blank.chars().count()).max();
    let fits = all.encode_utf16().count() <= max_units
        && all.lines().count() <= WHOLE_LINES
        && longest_blank <= Some(LONGEST_BLANK);
    fits.then_some(shown)
}

/// Many holds in one message.
pub(super) struct Digest {
    pub headline: String,
    pub lines: String,
    pub link: Url,
}

impl Digest {
    const LISTED: usize = 8;

    pub(super) fn of(courier: &Courier, notices: &[&Notice]) -> Self {
        let expiring = notices.iter().filter(|notice| notice.news == News::Expiring).count();
        let headline = match (notices.len() - expiring, expiring) {
            (opened, 0) => format!("{opened} actions are waiting for review"),
            (0, expiring) => format!("{expiring} holds are about to expire"),
            (opened, expiring) => {
                format!("{opened} more waiting for review, and {expiring} about to expire")
            }
        };
        let line = |notice: &&Notice| {
            let redaction = if notice.has_redaction { " (secrets redacted)" } else { "" };
            format!("{}{redaction}: {}", format_line(notice.agent.as_str(), 40), notice.summary)
        };
        let mut lines: Vec<String> = notices.iter().take(Self::LISTED).map(line).collect();
        if notices.len() > Self::LISTED {
            lines.push(format!("… and {} more", notices.len() - Self::LISTED));
        }
        Self {
            headline,
            lines: lines.join("\n"),
            link: join(courier.service.public_url(), ["console"]),
        }
    }
}
