//! Finds what was written at a span.

use crate::{Entry, Source, Span, Style, YamlNode};

#[derive(Clone)]
pub struct Place<'a> {
    pub root: &'a YamlNode,
    pub parent: Option<&'a YamlNode>,
    /// The entry whose key or value this is, if the parent is a map.
    pub entry: Option<&'a Entry>,
    pub node: &'a YamlNode,
    pub path: String,
}

impl Place<'_> {
    pub fn in_flow(&self) -> bool {
        self.parent
            .is_some_and(|parent| parent.style == Style::Flow)
    }
}

impl Source {
    pub fn locate(&self, span: Span) -> Option<Place<'_>> {
        for root in self.embedded.iter().chain(&self.documents) {
            let top = Place {
                root,
                parent: None,
                entry: None,
                node: root,
                path: String::new(),
            };
            if let Some(found) = search(top, span) {
                return Some(found);
            }
        }
        None
    }
}

fn search(here: Place<'_>, span: Span) -> Option<Place<'_>> {
    if here.node.span == span || here.entry.is_some_and(|entry| entry.key_span == span) {
        return Some(here);
    }
    if !here.node.span.contains(span) {
        return None;
    }
    let parent = Some(here.node);
    let dot = if here.path.is_empty() { "" } else { "." };
    for entry in here.node.entries() {
        if entry.key_span != span && !entry.value.span.contains(span) {
            continue;
        }
        // Text after a `:` or `=` in a key is a mistyped value, which may be a secret.
        let key = entry.key.split([':', '=']).next().unwrap_or_default();
        let child = Place {
            root: here.root,
            parent,
            entry: Some(entry),
            node: &entry.value,
            path: format!("{}{dot}{key}", here.path),
        };
        if let Some(found) = search(child, span) {
            return Some(found);
        }
    }
    for (index, node) in here.node.items().iter().enumerate() {
        if !node.span.contains(span) {
            continue;
        }
        let child = Place {
            root: here.root,
            parent,
            entry: None,
            node,
            path: format!("{}[{index}]", here.path),
        };
        if let Some(found) = search(child, span) {
            return Some(found);
        }
    }
    None
}
