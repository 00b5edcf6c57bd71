//! The keys and values that the field tables allow at a place.

use super::{Cursor, Offer, sorted};
use slotwise_api::FileKind;
use slotwise_document::YamlNode;
use slotwise_document::schema::{Schema, Section, Shape};
use slotwise_frontends::admission::VALUES;
use slotwise_frontends::classify::{Class, classify};
use slotwise_frontends::platforms::determined;
use slotwise_frontends::{platforms, workloads};

/// A place in a document, and its type in the table.
struct Place<'a> {
    kind: &'static str,
    node: &'a YamlNode,
    /// The section that has this place as a field.
    parent: Option<&'static Section>,
}

pub fn offer(
    document: &YamlNode,
    cursor: &Cursor<'_>,
    declared: Option<FileKind>,
) -> Option<Offer> {
    let (schema, kind) = table_of(document, declared);
    let mut place = Place {
        kind,
        node: document,
        parent: None,
    };
    let mut keys = cursor
        .keys
        .iter()
        .skip_while(|key| is_wrapper(key))
        .peekable();
    while let Some(key) = keys.next() {
        if let Some(Shape::Map(item)) = schema.shapes(place.kind).next() {
            place = Place {
                kind: item,
                node: place.node.get(key),
                ..place
            };
            continue;
        }
        let section = schema.section_of(place.kind)?;
        if section.header.option("by=") == Some(key) && keys.peek().is_none() {
            let variants = section.fields.iter().filter(|field| !field.is("removed"));
            return Some(values(variants.map(|field| field.name)));
        }
        let parent = variant(schema, section, place.node)?;
        place = Place {
            kind: parent.field(key)?.kind,
            node: place.node.get(key),
            parent: Some(parent),
        };
    }
    if cursor.is_in_value {
        choices(schema, &place, cursor.keys.last()?)
    } else {
        unwritten_keys(schema, &place)
    }
}

/// The table of a document, and the section to start at.
fn table_of(document: &YamlNode, declared: Option<FileKind>) -> (&'static Schema, &'static str) {
    let class = classify(document, declared);
    if let (Class::PoolConfig, Some(format)) = (class, platforms::format_of(document)) {
        return (format.table)(document);
    }
    let section = match class {
        Class::Workload(adapter) => return (&workloads::SCHEMA, adapter.section),
        Class::CreatesNoPods | Class::Misspelt(_) | Class::UnknownKind => "Pod",
        Class::Task(kind) => determined::section_of(kind),
        Class::PoolConfig => "Master",
        Class::Unknown => determined::section_of(declared.unwrap_or(FileKind::Experiment)),
    };
    (&determined::SCHEMA, section)
}

/// A key of the subchart or the ConfigMap that a config is written in.
fn is_wrapper(key: &str) -> bool {
    matches!(
        key,
        "determined" | "data" | "jupyterhub" | "basehub" | "binderhub"
    ) || key.ends_with(".yaml")
}

/// A section may depend on one of its own fields, as a searcher does on its name.
fn variant(
    schema: &'static Schema,
    section: &'static Section,
    node: &YamlNode,
) -> Option<&'static Section> {
    let Some(tag) = section.header.option("by=") else {
        return Some(section);
    };
    schema.section_of(
        section
            .field(node.get(tag).text())
            .or(section.field("*"))?
            .kind,
    )
}

fn unwritten_keys(schema: &'static Schema, place: &Place<'_>) -> Option<Offer> {
    let section = variant(schema, schema.section_of(place.kind)?, place.node)?;
    let current = section
        .fields
        .iter()
        .filter(|field| field.deprecated.is_none());
    let names = current.map(|field| field.name).filter(|name| is_name(name));
    Some(Offer::Keys(sorted(
        names.filter(|name| place.node.entry(name).is_none()),
    )))
}

fn choices(schema: &'static Schema, place: &Place<'_>, key: &str) -> Option<Offer> {
    let rule = place
        .parent
        .and_then(|parent| VALUES.section(parent.header.name)?.field(key));
    let ruled = rule.into_iter().flat_map(|rule| VALUES.shapes(rule.kind));
    schema
        .shapes(place.kind)
        .chain(ruled)
        .find_map(|shape| match shape {
            Shape::OneOf(choices) => Some(values(choices.split(','))),
            _ => None,
        })
}

fn values<'a>(names: impl Iterator<Item = &'a str>) -> Offer {
    Offer::Values(
        names
            .filter(|name| is_name(name))
            .map(str::to_owned)
            .collect(),
    )
}

/// The tables also have entries for an empty name and for any name, which are not offered.
fn is_name(name: &str) -> bool {
    !matches!(name, "" | "*")
}
