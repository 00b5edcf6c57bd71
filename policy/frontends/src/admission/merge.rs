//! Strategic merge patch: maps merge, some lists merge by a key, and other lists are replaced.

use super::SCHEMA;
use foldhash::{HashMap, HashSet};
use slotwise_document::schema::Section;
use slotwise_document::{Style, YamlNode};

pub fn pods(base: &YamlNode, patch: &YamlNode) -> YamlNode {
    maps(base, patch, SCHEMA.section("Pod"))
}

fn maps(base: &YamlNode, patch: &YamlNode, section: Option<&Section>) -> YamlNode {
    if !patch.is_map() {
        return if patch.is_null() { base } else { patch }.clone();
    }
    let mut merged = if base.is_map() {
        base.clone()
    } else {
        YamlNode::map([])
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
                .map_or(&slotwise_document::NULL, |old| &old.value);
            let value = match field.and_then(|field| field.option("merge=")) {
                _ if entry.value.is_null() => YamlNode::default(),
                Some(key) if old.is_list() && entry.value.is_list() => {
                    lists(old, &entry.value, key, below)
                }
                _ => maps(old, &entry.value, below),
            };
            let entry = slotwise_document::Entry {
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
fn lists(base: &YamlNode, patch: &YamlNode, key: &str, section: Option<&Section>) -> YamlNode {
    let identity = |item: &YamlNode| item.at(key).to_json();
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
    YamlNode {
        style: patch.style,
        ..YamlNode::list(items).with_span(patch.span)
    }
}
