//! Text for a terminal. Whatever came from a user's file stays text.

use crate::args::Output;
use anyhow::Result;
use comfy_table::{Table, presets};
use serde::Serialize;
use slotwise_policy::Slots;
use std::io::{self, ErrorKind, Write};

/// A control character, one that reorders text, or one that XML cannot hold.
fn acts_on_terminal(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// On one line, and with nothing that a terminal acts on.
pub fn plain(text: &str) -> String {
    text.replace(acts_on_terminal, "\u{fffd}")
}

/// As `plain`, but line ends and tabs stay.
pub fn plain_lines(text: &str) -> String {
    let is_unwanted = |c: char| acts_on_terminal(c) && !matches!(c, '\n' | '\t');
    let lines = text
        .split("\r\n")
        .map(|line| line.replace(is_unwanted, "\u{fffd}"));
    lines.collect::<Vec<_>>().join("\r\n")
}

/// To standard output, in colour only on a terminal.
pub fn out(text: &str) -> Result<()> {
    unless_closed(anstream::stdout().write_all(text.as_bytes()))
}

/// As `out`, to standard error.
pub fn aside(text: &str) -> Result<()> {
    unless_closed(anstream::stderr().write_all(text.as_bytes()))
}

/// To standard output, as they are.
pub fn bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout();
    unless_closed(stdout.write_all(bytes).and_then(|()| stdout.flush()))
}

/// One line from the program itself.
pub fn warn(message: &str) {
    eprintln!("slotwise: {}", plain(message));
}

/// A reader that stops early, such as `head`, is no error.
fn unless_closed(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn json(value: &impl Serialize) -> Result<String> {
    // JSON escapes only the first 32 control characters, and terminals act on more.
    let mut escaped = String::new();
    for c in serde_json::to_string_pretty(value)?.chars() {
        if c.is_control() && c != '\n' {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    Ok(escaped + "\n")
}

/// `columns` are separated by commas.
pub fn table(columns: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(columns.split(','));
    table.add_rows(rows.map(|row| row.iter().map(|cell| plain(cell)).collect::<Vec<_>>()));
    table.column_iter_mut().for_each(|column| {
        column.set_padding((0, 3));
    });
    table.trim_fmt() + "\n"
}

pub const SLOT_COLUMNS: &str = "TOTAL,USED,FREE,STRANDED,OFFLINE";

pub fn slot_cells(slots: Option<Slots>) -> Vec<String> {
    let counts = slots.map(|slots| {
        [
            slots.total,
            slots.used,
            slots.free,
            slots.stranded,
            slots.offline,
        ]
    });
    counts.map_or(vec!["-".to_owned(); 5], |counts| {
        counts.map(|count| count.to_string()).into()
    })
}

/// Without pods, only the total is known.
pub fn known_slot_cells(slots: Option<Slots>, is_usage_known: bool) -> Vec<String> {
    let mut cells = slot_cells(slots);
    if slots.is_some() && !is_usage_known {
        cells[1..].fill("?".to_owned());
    }
    cells
}

/// As JSON, or as `as_table` has it.
pub fn either<T: Serialize>(
    value: T,
    output: Output,
    as_table: fn(&T) -> String,
) -> Result<String> {
    match output {
        Output::Json => json(&value),
        _ => Ok(as_table(&value)),
    }
}

/// The tables that have rows.
pub fn sections(tables: &[String]) -> String {
    let filled = tables.iter().filter(|table| table.lines().count() > 1);
    filled.cloned().collect::<Vec<_>>().join("\n")
}

macro_rules! cells {
    ($($cell:expr),*) => { vec![$($cell.to_string()),*] };
}
pub(crate) use cells;
