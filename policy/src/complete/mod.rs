//! What could come next at a cursor.

mod cursor;
mod from_site;
mod from_tables;

use crate::document::{Findings, NULL, Origin, Source, emit, words};
use crate::pools::Census;
use cursor::Cursor;
use slotwise_api::{Completion, Completions};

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

/// `offset` counts UTF-16 units.
pub fn at(census: Census<'_>, text: &str, offset: usize) -> Completions {
    let cursor = Cursor::new(text, offset);
    let key = |label: String| Completion {
        insert: format!("{label}: "),
        label,
    };
    let value = |label: String| Completion {
        insert: if cursor.is_in_quotes {
            label.clone()
        } else {
            emit::string(&label)
        },
        label,
    };
    let options = match offer(census, &cursor) {
        Some(Offer::Keys(names)) => names.into_iter().map(key).collect(),
        Some(Offer::Values(names)) => names.into_iter().map(value).collect(),
        None => Vec::new(),
    };
    Completions {
        from: cursor.word_start,
        options,
    }
}

fn offer(census: Census<'_>, cursor: &Cursor<'_>) -> Option<Offer> {
    if cursor.is_in_comment {
        return None;
    }
    if let Some(offer) = from_site::offer(census, cursor) {
        return Some(offer);
    }
    // Without the line that is being typed, the rest is likely to parse.
    let rest = format!("{}\n{}", cursor.above, cursor.below);
    let documents = Source::read(&rest, Origin::Task, &mut Findings::default()).documents;
    let own = documents
        .iter()
        .rfind(|document| document.span.start <= cursor.above.len());
    from_tables::offer(own.or(documents.first()).unwrap_or(&NULL), cursor)
}
