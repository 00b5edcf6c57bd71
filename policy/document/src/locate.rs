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
        let roots = self.embedded.iter().chain(&self.documents);
        roots.into_iter().find_map(|root| {
            search(
                Place {
                    root,
                    parent: None,
                    entry: None,
                    node: root,
                    path: String::new(),
                },
                span,
            )
        })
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
    let mut entries = here
        .node
        .entries()
        .iter()
        .filter(|e| e.key_span == span || e.value.span.contains(span));
    let mut items = here
        .node
        .items()
        .iter()
        .enumerate()
        .filter(|(_, item)| item.span.contains(span));
    let in_map = entries.find_map(|entry| {
        let key = entry.key.split([':', '=']).next().unwrap_or_default();
        let path = format!("{}{dot}{key}", here.path);
        search(
            Place {
                root: here.root,
                parent,
                entry: Some(entry),
                node: &entry.value,
                path,
            },
            span,
        )
    });
    in_map.or_else(|| {
        items.find_map(|(index, node)| {
            search(
                Place {
                    root: here.root,
                    parent,
                    entry: None,
                    node,
                    path: format!("{}[{index}]", here.path),
                },
                span,
            )
        })
    })
}
