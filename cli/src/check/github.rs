//! Notes as the workflow commands of GitHub Actions.

use super::notes::Note;
use crate::print::plain;
use slotwise_policy::Severity;

pub fn render(notes: &[Note<'_>]) -> String {
    notes.iter().map(command).collect()
}

fn command(note: &Note<'_>) -> String {
    let level = match note.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "notice",
    };
    let file = note.file.strip_prefix("./").unwrap_or(note.file);
    let mut place = format!("file={}", property(file));
    if let Some(line) = note.line {
        place += &format!(",line={line}");
    }
    match note.extent {
        // GitHub takes columns only within one line.
        Some((start, last, end)) if Some(last) == note.line => {
            place += &format!(",col={start},endColumn={end}")
        }
        Some((_, last, _)) => place += &format!(",endLine={last}"),
        None => {}
    }
    format!(
        "::{level} {place},title={}::{}\n",
        property(&note.code),
        data(&note.message)
    )
}

/// The runner decodes only these few escapes, so a URL encoder would garble other letters.
fn data(text: &str) -> String {
    let escaped = text
        .replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A");
    plain(&escaped)
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
