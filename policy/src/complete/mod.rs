//! What could come next at a cursor.

mod cursor;
mod from_site;
mod from_tables;

use cursor::Cursor;
use slotwise_api::{Completion, Completions, FileKind};
use slotwise_decide::pools::SiteSnapshot;
use slotwise_document::{Code, Findings, NULL, Origin, Source, emit, words};

/// The names that can stand at a place.
enum Offer {
    Keys(Vec<String>),
    Values(Vec<String>),
}

fn sorted<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let distinct: foldhash::HashSet<&str> = names.collect();
    words::sorted(distinct.into_iter())
        .into_iter()
        .map(str::to_owned)
        .collect()
}

/// `offset` counts UTF-16 units. `kind` is the kind of file that the user has declared, if any.
pub fn at(
    site: SiteSnapshot<'_>,
    text: &str,
    offset: usize,
    kind: Option<FileKind>,
) -> Completions {
    let cursor = Cursor::new(text, offset);
    let (before, after) = (text.get(..cursor.word.start), text.get(cursor.word.end..));
    let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
    let key = |label: String| Completion {
        insert: if cursor.is_in_quotes || after.starts_with(':') {
            label.clone()
        } else {
            format!("{label}: ")
        },
        label,
    };
    let space = if before.ends_with(':') { " " } else { "" };
    let value = |label: String| Completion {
        insert: if cursor.is_in_quotes {
            label.clone()
        } else {
            format!("{space}{}", emit::string(&label))
        },
        label,
    };
    let mut options: Vec<Completion> = match offer(site, &cursor, kind) {
        Some(Offer::Keys(names)) => names.into_iter().map(key).collect(),
        Some(Offer::Values(names)) => names.into_iter().map(value).collect(),
        None => Vec::new(),
    };
    // What holds for one option holds for the others, as they differ only in their letters.
    let breaks_the_text = |first: &Completion| {
        !parses(&format!("{before}{}{after}", first.insert))
            && (parses(text) || parses(&format!("{before}{after}")))
    };
    if options.first().is_some_and(breaks_the_text) {
        options.clear();
    }
    let units = |end: usize| text.get(..end).unwrap_or_default().encode_utf16().count();
    Completions {
        from: units(cursor.word.start),
        to: units(cursor.word.end),
        options,
    }
}

fn parses(text: &str) -> bool {
    let mut findings = Findings::default();
    Source::read(text, Origin::Task, &mut findings);
    let mut codes = findings.iter().map(|finding| finding.code);
    !codes.any(|code| matches!(code, Code::Syntax | Code::TabIndent))
}

fn offer(site: SiteSnapshot<'_>, cursor: &Cursor<'_>, kind: Option<FileKind>) -> Option<Offer> {
    if cursor.is_in_comment {
        return None;
    }
    if let Some(offer) = from_site::offer(site, cursor) {
        return Some(offer);
    }
    // Without the line that is being typed, the rest is likely to parse.
    let rest = format!("{}\n{}", cursor.above, cursor.below);
    let documents = Source::read(&rest, Origin::Task, &mut Findings::default()).documents;
    let own = documents
        .iter()
        .rfind(|document| document.span.start <= cursor.above.len());
    from_tables::offer(own.or(documents.first()).unwrap_or(&NULL), cursor, kind)
}
