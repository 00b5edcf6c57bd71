//! Strategic merge patch: maps merge, some lists merge by a key, and other lists are replaced.

use super::SCHEMA;
use crate::document::schema::Section;
use crate::document::{Node, Style};
use foldhash::{HashMap, HashSet};

pub fn pods(base: &Node, patch: &Node) -> Node {
    maps(base, patch, SCHEMA.section("Pod"))
}

fn maps(base: &Node, patch: &Node, section: Option<&Section>) -> Node {
    if !patch.is_map() {
        return if patch.is_null() { base } else { patch }.clone();
    }
    let mut merged = if base.is_map() {
        base.clone()
    } else {
        Node::map([])
    };
    (merged.span, merged.style) = (patch.span, patch.style);
    merged.change_entries(&mut |entries| {
        let known: HashMap<&str, usize> = base
            .entries()
            .iter()
            .enumerate()
            .map(|(at, e)| (e.key.as_str(), at))
            .collect();
        // A key with nothing after it is a section left blank, and changes nothing. `null` deletes.
        for entry in patch
            .entries()
            .iter()
            .filter(|entry| !entry.value.is_null() || entry.value.style != Style::Empty)
        {
            let field = section.and_then(|section| section.field(&entry.key));
            let below = field.and_then(|field| SCHEMA.section_of(field.kind));
            let at = known.get(entry.key.as_str()).copied();
            let old = at
                .and_then(|at| base.entries().get(at))
                .map_or(&crate::document::NULL, |old| &old.value);
            let value = match field.and_then(|field| field.option("merge=")) {
                _ if entry.value.is_null() => Node::default(),
                Some(key) if old.is_list() && entry.value.is_list() => {
                    lists(old, &entry.value, key, below)
                }
                _ => maps(old, &entry.value, below),
            };
            let entry = crate::document::Entry {
                key: entry.key.clone(),
                value,
                ..*entry
            };
            match at.and_then(|at| entries.get_mut(at)) {
                Some(old) => *old = entry,
                None => entries.push(entry),
            }
        }
        entries.retain(|entry| !entry.value.is_null());
    });
    merged
}

/// The patch's items keep their order. The others go where they were, relative to shared ones.
fn lists(base: &Node, patch: &Node, key: &str, section: Option<&Section>) -> Node {
    let identity = |item: &Node| item.at(key).to_json();
    let mut places: HashMap<String, usize> = HashMap::default();
    for (at, item) in base.items().iter().enumerate().rev() {
        places.insert(identity(item), at);
    }
    let shared: Vec<Option<usize>> = patch
        .items()
        .iter()
        .map(|item| places.get(&identity(item)).copied())
        .collect();
    let patched: HashSet<usize> = shared.iter().flatten().copied().collect();
    let mut untouched = base
        .items()
        .iter()
        .enumerate()
        .filter(|(at, _)| !patched.contains(at))
        .peekable();
    let mut items = Vec::new();
    for (item, place) in patch.items().iter().zip(&shared) {
        while let Some((_, earlier)) =
            untouched.next_if(|(at, _)| place.is_some_and(|place| *at < place))
        {
            items.push(earlier.clone());
        }
        items.push(
            place
                .and_then(|place| base.items().get(place))
                .map_or_else(|| item.clone(), |old| maps(old, item, section)),
        );
    }
    items.extend(untouched.map(|(_, item)| item.clone()));
    Node {
        style: patch.style,
        ..Node::list(items).with_span(patch.span)
    }
}
