//! What could come next at a cursor. Half-typed YAML does not parse, so the place is told from indentation.

use super::site::Site;
use crate::admission::VALUES;
use crate::cluster::Machine;
use crate::document::schema::{Section, Shape};
use crate::document::{Findings, NULL, Node, Source, emit, words};
use crate::platforms::{determined, jupyterhub, manifest};
use slotwise_api::*;

/// One line of block YAML: where its content starts, after any dash, and the content.
fn split(line: &str) -> (usize, &str) {
    let content = line.trim_start_matches([' ', '-']);
    (line.len() - content.len(), content.trim_end())
}

/// The keys above the cursor, outermost first, and the value of `key:` in the nearest list item.
fn path<'a>(above: &'a str, line: &str) -> (Vec<&'a str>, &'a str) {
    let (mut indent, mut keys, mut label) = (split(line).0, Vec::new(), "");
    for line in above
        .lines()
        .rev()
        .take_while(|line| !line.starts_with("---"))
    {
        let (own, content) = split(line);
        let Some((key, value)) = content
            .split_once(':')
            .filter(|_| !content.starts_with('#'))
        else {
            continue;
        };
        if key == "key" && label.is_empty() && own <= indent {
            label = value.trim().trim_matches(['"', '\'']);
        }
        if own < indent {
            keys.insert(0, key.trim_matches(['"', '\'']));
            indent = own;
        }
    }
    (keys, label)
}

impl Site {
    /// `offset` counts UTF-16 units.
    pub fn complete(&self, text: &str, offset: usize) -> Completions {
        let mut starts = text.char_indices().scan(0, |units, (at, c)| {
            Some((at, std::mem::replace(units, *units + c.len_utf16())))
        });
        let (before, after) = text.split_at(
            starts
                .find(|(_, units)| *units >= offset)
                .map_or(text.len(), |(at, _)| at),
        );
        let (above, line) = before.rsplit_once('\n').unwrap_or(("", before));
        let word = line
            .rsplit([' ', '[', ',', '"', '\''])
            .next()
            .unwrap_or_default();
        let quoted = line
            .strip_suffix(word)
            .is_some_and(|lead| lead.ends_with(['"', '\'']));
        let (mut keys, label) = path(above, line);
        let own_key = split(line)
            .1
            .split_once(':')
            .map(|(key, _)| key)
            .filter(|_| line.contains(": "));
        keys.extend(own_key);

        let rest = format!(
            "{above}\n{}",
            after.split_once('\n').map_or("", |(_, below)| below)
        );
        let source = Source::read(&rest, Origin::Task, &mut Findings::default());
        let document = source
            .documents
            .iter()
            .rfind(|document| document.span.start <= above.len())
            .or(source.documents.first())
            .unwrap_or(&NULL);
        let (names, are_keys) = self.names_at(document, &keys, own_key.is_some(), label);
        let option = |name: String| {
            let insert = if are_keys {
                format!("{name}: ")
            } else if quoted {
                name.clone()
            } else {
                emit::string(&name)
            };
            Completion {
                label: name,
                insert,
            }
        };
        let options = if line.contains('#') {
            Vec::new()
        } else {
            names.into_iter().take(500).map(option).collect()
        };
        Completions {
            from: before.encode_utf16().count() - word.encode_utf16().count(),
            options,
        }
    }

    /// The names that can stand below `keys`, and whether they are keys.
    fn names_at(
        &self,
        document: &Node,
        keys: &[&str],
        in_value: bool,
        label: &str,
    ) -> (Vec<String>, bool) {
        let machines = || {
            self.clusters
                .known()
                .flat_map(|held| held.cluster.nodes())
                .map(|(_, machine, _)| machine)
        };
        let owned = |names: &mut dyn Iterator<Item = &str>| {
            words::sorted(names)
                .into_iter()
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let sample = || machines().step_by(machines().count() / 1000 + 1);
        let label_keys = || {
            owned(
                &mut sample()
                    .flat_map(|machine: &Machine| machine.labels.iter().map(|(key, _)| key)),
            )
        };
        let values_of =
            |key: &str| owned(&mut machines().filter_map(|machine| machine.labels.value(key)));
        let taints = || machines().flat_map(|machine| &machine.taints);
        let pools = || self.layout.pools.iter().map(|pool| &pool.plan);
        match keys {
            [
                ..,
                "resource_pool" | "default_aux_resource_pool" | "default_compute_resource_pool",
            ] => (owned(&mut pools().map(|pool| &*pool.name)), false),
            [.., "resources", "resource_manager"] => {
                (owned(&mut pools().map(|pool| &*pool.manager)), false)
            }
            [.., "nodeSelector"] if !in_value => (label_keys(), true),
            [.., "nodeSelector", key] => (values_of(key), false),
            [.., "matchExpressions", "key"] | [.., "topologyKey"] => (label_keys(), false),
            [.., "matchExpressions", "values"] => (values_of(label), false),
            [.., "tolerations" | "node_tolerations", "key"] => {
                (owned(&mut taints().map(|taint| &*taint.key)), false)
            }
            [.., "tolerations" | "node_tolerations", "value"] => (
                owned(
                    &mut taints()
                        .filter(|taint| *taint.key == *label)
                        .map(|taint| &*taint.value),
                ),
                false,
            ),
            [.., "requests" | "limits"] if !in_value => {
                let offered: Vec<_> = sample()
                    .flat_map(|machine| machine.allocatable.iter())
                    .collect();
                (
                    owned(
                        &mut offered
                            .iter()
                            .map(|(resource, _)| resource.name())
                            .chain(["cpu", "memory"])
                            .filter(|name| *name != "pods"),
                    ),
                    true,
                )
            }
            _ => from_tables(document, keys, in_value).unwrap_or_default(),
        }
    }
}

fn from_tables(document: &Node, keys: &[&str], in_value: bool) -> Option<(Vec<String>, bool)> {
    let (schema, root) = match super::verdict::kind_of(document).unwrap_or(FileKind::Experiment) {
        FileKind::Config if jupyterhub::recognises(document) => (&*jupyterhub::SCHEMA, "Profiles"),
        FileKind::Config if determined::is_helm(document) => (&*determined::SCHEMA, "Values"),
        FileKind::Config => (&*determined::SCHEMA, "Master"),
        FileKind::Manifest => (
            &*determined::SCHEMA,
            manifest::kind_of(document).unwrap_or("Pod"),
        ),
        kind => (
            &*determined::SCHEMA,
            super::verdict::task_of(kind)?.section(),
        ),
    };
    let owned = |names: Vec<&str>| {
        names
            .into_iter()
            .filter(|name| !matches!(*name, "" | "*"))
            .map(str::to_owned)
            .collect()
    };
    let (mut kind, mut node, mut parent) = (root, document, None);
    // A section that depends on one of its own fields, such as a searcher on its name.
    let variant = |section: &'static Section, node: &Node| match section.header.option("by=") {
        Some(tag) => schema.section_of(
            section
                .field(node.get(tag).text())
                .or(section.field("*"))?
                .kind,
        ),
        None => Some(section),
    };
    for (depth, key) in keys
        .iter()
        .enumerate()
        .skip_while(|(_, key)| matches!(**key, "determined" | "data") || key.ends_with(".yaml"))
    {
        if let Some(Shape::Map(item)) = schema.shapes(kind).next() {
            (kind, node) = (item, node.get(key));
            continue;
        }
        let section = schema.section_of(kind)?;
        if section.header.option("by=") == Some(key) && depth + 1 == keys.len() {
            return Some((
                owned(
                    section
                        .fields
                        .iter()
                        .filter(|field| !field.is("removed"))
                        .map(|field| field.name)
                        .collect(),
                ),
                false,
            ));
        }
        parent = variant(section, node);
        (kind, node) = (parent?.field(key)?.kind, node.get(key));
    }
    if !in_value {
        let fields = variant(schema.section_of(kind)?, node)?
            .fields
            .iter()
            .filter(|field| field.deprecated.is_none());
        return Some((
            owned(words::sorted(
                fields
                    .map(|field| field.name)
                    .filter(|name| node.entry(name).is_none()),
            )),
            true,
        ));
    }
    let ruled = parent
        .and_then(|parent| VALUES.section(parent.header.name)?.field(keys.last()?))
        .map(|rule| rule.kind);
    let choices = schema
        .shapes(kind)
        .chain(ruled.into_iter().flat_map(|kind| VALUES.shapes(kind)))
        .find_map(|shape| match shape {
            Shape::OneOf(choices) => Some(choices),
            _ => None,
        });
    Some((owned(choices?.split(',').collect()), false))
}
