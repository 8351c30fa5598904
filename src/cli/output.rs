//! Text for a terminal. All that others wrote passes through here, and is made harmless.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use comfy_table::{ContentArrangement, Table, presets};
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;

use crate::domain::text::visible;
use crate::domain::{Part, duration};

const LABEL_WIDTH: usize = 12;

/// A reader that has stopped reading, such as `head`, is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    match writeln!(io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// For the person at the terminal, apart from the result.
pub fn note(text: impl Display) {
    writeln!(io::stderr(), "{text}").ok();
}

/// The first column is never wrapped, so that an id can be copied.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| visible(&cell).into_owned())));
    table.set_constraints([comfy_table::ColumnConstraint::ContentWidth]);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

/// Labelled lines.
#[derive(Default)]
pub struct Sheet(String);

impl Sheet {
    pub fn line(&mut self, label: &str, value: impl Display) -> &mut Self {
        self.0 += &format!("{label:LABEL_WIDTH$}{}\n", visible(&value.to_string()));
        self
    }

    pub fn line_if(&mut self, label: &str, value: Option<impl Display>) -> &mut Self {
        match value {
            Some(value) => self.line(label, value),
            None => self,
        }
    }

    /// Someone's own words, whole. Each line is behind a bar, so none can pass for a label.
    pub fn quote(&mut self, label: &str, text: Option<&str>) -> &mut Self {
        for (index, line) in text.into_iter().flat_map(|text| text.split('\n')).enumerate() {
            self.line(if index == 0 { label } else { "" }, format_args!("│ {line}"));
        }
        self
    }

    pub fn parts(&mut self, label: &str, parts: &[Part]) -> &mut Self {
        for (index, part) in parts.iter().enumerate() {
            let label =
                if parts.len() == 1 { label.to_owned() } else { format!("{label} {}", index + 1) };
            self.quote(&label, Some(&part.transcript()));
        }
        self
    }

    pub fn finish(&mut self) -> String {
        std::mem::take(&mut self.0)
    }
}

pub fn time(at: Timestamp) -> String {
    format!("{at:.0}")
}

/// How far a time is from now, in its largest unit.
pub fn distance(at: Timestamp) -> String {
    duration::roughly(at.duration_since(Timestamp::now()))
}

/// Drawn on standard error, and only if that is a terminal.
pub fn progress(what: &'static str) -> anyhow::Result<ProgressBar> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len} {eta}")?;
    Ok(ProgressBar::new(0)
        .with_style(style)
        .with_message(what)
        .with_finish(indicatif::ProgressFinish::AndClear))
}
