//! Strategic merge patch: maps are merged, some lists are merged by a key, and other lists are replaced.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/apimachinery/pkg/util/strategicpatch/patch.go`.

use super::SCHEMA;
use foldhash::{HashMap, HashSet};
use slotwise_document::schema::Section;
use slotwise_document::{Style, YamlNode};

/// Applies `patch` to the pod `base`.
pub fn pods(base: &YamlNode, patch: &YamlNode) -> YamlNode {
    merge_maps(base, patch, SCHEMA.section("Pod"))
}

fn merge_maps(base: &YamlNode, patch: &YamlNode, section: Option<&Section>) -> YamlNode {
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
        let base_index: HashMap<&str, usize> = base
            .entries()
            .iter()
            .enumerate()
            .map(|(index, e)| (e.key.as_str(), index))
            .collect();
        // A key with a blank value changes nothing. An explicit `null` deletes the key.
        for entry in patch
            .entries()
            .iter()
            .filter(|entry| !entry.value.is_null() || entry.value.style != Style::Empty)
        {
            let field = section.and_then(|section| section.field(&entry.key));
            let child_section = field.and_then(|field| SCHEMA.section_of(field.kind));
            let index = base_index.get(entry.key.as_str()).copied();
            let old = index
                .and_then(|index| base.entries().get(index))
                .map_or(&slotwise_document::NULL, |old| &old.value);
            let value = if entry.value.is_null() {
                YamlNode::default()
            } else if let Some(key) = field.and_then(|field| field.option("merge="))
                && old.is_list()
                && entry.value.is_list()
            {
                merge_lists(old, &entry.value, key, child_section)
            } else {
                merge_maps(old, &entry.value, child_section)
            };
            let entry = slotwise_document::Entry {
                key: entry.key.clone(),
                value,
                ..*entry
            };
            match index.and_then(|index| entries.get_mut(index)) {
                Some(old) => *old = entry,
                None => entries.push(entry),
            }
        }
        entries.retain(|entry| !entry.value.is_null());
    });
    merged
}

/// Merges two lists by `key`. The patch's items keep their order. An item that is only in `base`
/// keeps its position relative to the items that are in both lists.
fn merge_lists(
    base: &YamlNode,
    patch: &YamlNode,
    key: &str,
    section: Option<&Section>,
) -> YamlNode {
    let identity = |item: &YamlNode| item.at(key).to_json();
    let mut base_index_by_key: HashMap<String, usize> = HashMap::default();
    for (index, item) in base.items().iter().enumerate().rev() {
        base_index_by_key.insert(identity(item), index);
    }
    let matches_in_base: Vec<Option<usize>> = patch
        .items()
        .iter()
        .map(|item| base_index_by_key.get(&identity(item)).copied())
        .collect();
    let patched: HashSet<usize> = matches_in_base.iter().flatten().copied().collect();
    let mut untouched = base
        .items()
        .iter()
        .enumerate()
        .filter(|(index, _)| !patched.contains(index))
        .peekable();
    let mut items = Vec::new();
    for (item, base_position) in patch.items().iter().zip(&matches_in_base) {
        while let Some((_, earlier)) = untouched
            .next_if(|(index, _)| base_position.is_some_and(|base_position| *index < base_position))
        {
            items.push(earlier.clone());
        }
        match base_position.and_then(|index| base.items().get(index)) {
            Some(old) => items.push(merge_maps(old, item, section)),
            None => items.push(item.clone()),
        }
    }
    items.extend(untouched.map(|(_, item)| item.clone()));
    YamlNode {
        style: patch.style,
        ..YamlNode::list(items).with_span(patch.span)
    }
}
