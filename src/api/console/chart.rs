//! The geometry of the overview's charts, in percent so that they fit any width.

use super::markup::{Count, Marked};

/// Counts over time, stacked.
pub(super) struct Columns {
    /// The class and the name of each series, bottom first.
    pub series: Vec<(&'static str, &'static str)>,
    pub columns: Vec<Column>,
    pub tallest: Count,
    pub width: f64,
}

pub(super) struct Column {
    pub label: String,
    pub x: f64,
    pub blocks: Vec<Block>,
}

pub(super) struct Block {
    pub class: &'static str,
    pub name: &'static str,
    pub count: Count,
    pub y: f64,
    pub height: f64,
}

/// One line of a ranking.
pub(super) struct Bar {
    pub label: Marked,
    /// What the label stands for in a filter.
    pub value: String,
    pub count: Count,
    pub width: f64,
}

impl Columns {
    /// `count` gives the height of a series, by its class, in a column.
    pub fn new(
        series: &[(&'static str, &'static str)],
        labels: &[String],
        count: impl Fn(usize, &str) -> i64,
    ) -> Self {
        let total = |column| series.iter().map(|(class, _)| count(column, class)).sum::<i64>();
        let tallest = (0..labels.len()).map(total).max().unwrap_or(0);
        let pitch = 100.0 / labels.len() as f64;
        let column = |(index, label): (usize, &String)| {
            let mut y = 100.0;
            let blocks = series.iter().map(|&(class, name)| {
                let count = count(index, class);
                let height = percent(count, tallest);
                y -= height;
                Block { class, name, count: Count(count), y, height }
            });
            Column {
                label: label.clone(),
                x: (index as f64 + 0.12) * pitch,
                blocks: blocks.collect(),
            }
        };
        Self {
            series: series.to_vec(),
            columns: labels.iter().enumerate().map(column).collect(),
            tallest: Count(tallest),
            width: 0.76 * pitch,
        }
    }
}

impl Bar {
    pub fn all(counts: Vec<(String, i64)>) -> Vec<Self> {
        let longest = counts.iter().map(|(_, count)| *count).max().unwrap_or(0);
        let bar = |(value, count)| Self {
            label: Marked::line(&value),
            value,
            count: Count(count),
            width: percent(count, longest),
        };
        counts.into_iter().map(bar).collect()
    }
}

fn percent(part: i64, whole: i64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}
