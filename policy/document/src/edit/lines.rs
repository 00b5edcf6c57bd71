//! Lines and indentation, by byte offset.

use std::ops::Range;

const LINE_BREAKS: [char; 2] = ['\r', '\n'];

pub fn line_start(text: &str, at: usize) -> usize {
    let before = text.get(..at).unwrap_or_default();
    match before.rfind(LINE_BREAKS) {
        Some(line_break) => line_break + 1,
        None => before.len() - before.trim_start_matches('\u{feff}').len(),
    }
}

pub fn line_end(text: &str, at: usize) -> usize {
    text.get(at..)
        .and_then(|rest| rest.find(LINE_BREAKS))
        .map_or(text.len(), |line_break| at + line_break)
}

pub fn column(text: &str, at: usize) -> usize {
    at - line_start(text, at)
}

/// Whether only indentation comes before `at` on its line.
pub fn leads_line(text: &str, at: usize) -> bool {
    let lead = text.get(line_start(text, at)..at);
    lead.is_some_and(|lead| lead.trim().is_empty())
}

/// The text's own kind of line break, and then `indent` spaces.
pub fn newline(text: &str, indent: usize) -> String {
    let line_break = match text.as_bytes().get(line_end(text, 0)..) {
        Some([b'\r', b'\n', ..]) => "\r\n",
        Some([b'\r', ..]) => "\r",
        _ => "\n",
    };
    format!("{line_break}{:indent$}", "")
}

/// Shifts all lines but the first, for a block whose start moves from one column to another.
pub fn shifted(block: &str, from: usize, to: usize) -> String {
    let mut lines = block.split_inclusive(LINE_BREAKS);
    let mut shifted = lines.next().unwrap_or_default().to_owned();
    for line in lines {
        let content = line.trim_start_matches(' ');
        let indent = line.len() - content.len();
        if !line.starts_with(LINE_BREAKS) {
            shifted += &" ".repeat((indent + to).saturating_sub(from));
        }
        shifted += content;
    }
    shifted
}

/// Widens an entry's range to what must go with it: its comma, or its line.
pub fn with_separator(text: &str, entry: Range<usize>) -> Range<usize> {
    let before = text.get(..entry.start).unwrap_or_default();
    let after = text.get(entry.end..).unwrap_or_default();
    let next = after.trim_start();
    let up_to = |rest: &str| text.len() - rest.len();
    if let Some(rest) = next.strip_prefix(',') {
        return entry.start..up_to(rest.trim_start());
    }
    if next.starts_with('}') {
        let lead = before.trim_end();
        // On an earlier line, a comma may be the end of a comment.
        let its_line = lead.get(line_start(lead, lead.len())..).unwrap_or_default();
        return match lead.strip_suffix(',') {
            Some(rest) if !its_line.contains(" #") => rest.len()..entry.end,
            _ => entry,
        };
    }
    let rest_of_line = after.trim_start_matches([' ', '\t']);
    if rest_of_line.starts_with('#') {
        return entry.start..up_to(rest_of_line);
    }
    if leads_line(text, entry.start) {
        let rest = rest_of_line.strip_prefix('\r').unwrap_or(rest_of_line);
        return line_start(text, entry.start)..up_to(rest.strip_prefix('\n').unwrap_or(rest));
    }
    // The entry is the first key of a list item, so the next key moves up beside the dash.
    entry.start..up_to(next)
}
