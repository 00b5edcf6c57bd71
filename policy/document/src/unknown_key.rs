//! Works out what an unknown key was meant to be: a misspelt field, or a field that belongs deeper in the file.

use crate::conform::{Reader, Unknown, fits};
use crate::finding::MAX_FINDINGS;
use crate::schema::{Field, Section};
use crate::{Change, Code, Entry, Finding, Mistake, Style, YamlNode, scalar, words};

/// How many sections down a misplaced key is looked for.
const DEPTH: usize = 3;

/// A map that has unknown keys.
pub struct MapWithUnknownKeys<'a> {
    reader: Reader<'a>,
    section: &'a Section,
    names: Vec<&'static str>,
    /// The fields that the map has.
    written: Vec<&'static str>,
    /// The fields that the unknown keys seem to mean, once for each key.
    meant: Vec<&'static str>,
    /// This is false if the map has more unknown keys than can be listed, so that `meant` may be incomplete.
    is_complete: bool,
}

impl<'a> MapWithUnknownKeys<'a> {
    pub fn new(
        reader: Reader<'a>,
        section: &'a Section,
        entries: &[Entry],
    ) -> MapWithUnknownKeys<'a> {
        let names = section.names();
        let (mut written, mut meant, mut unknown) = (Vec::new(), Vec::new(), 0);
        for entry in entries {
            if let Some(field) = section.field(&entry.key) {
                written.push(field.name);
                continue;
            }
            unknown += 1;
            if unknown <= MAX_FINDINGS {
                meant.extend(words::nearest(&entry.key, &names));
            }
        }
        MapWithUnknownKeys {
            reader,
            section,
            names,
            written,
            meant,
            is_complete: unknown <= MAX_FINDINGS,
        }
    }

    pub fn is_meant(&self, name: &str) -> bool {
        self.meant.contains(&name)
    }

    /// `trail` has each enclosing section, with its field that leads here.
    pub fn unknown_key(&self, entry: &Entry, trail: &[(&Section, &str)]) -> Option<Finding> {
        let other_name = self
            .section
            .fields
            .iter()
            .find(|field| is_also_called(field, &entry.key));
        let near = || self.section.field(words::nearest(&entry.key, &self.names)?);
        if let Some(field) = other_name.or_else(near) {
            return Some(self.misspelt(entry, field));
        }
        if self.section.header.is("open") {
            return None;
        }
        if let Some(path) = self
            .reader
            .schema
            .find_below(self.section, &entry.key, DEPTH)
        {
            return Some(self.misplaced(entry, path, trail));
        }
        let closest = words::closest(&entry.key, &self.names, self.names.len());
        let help = format!("The valid keys here are {}.", words::list(&closest, "and"));
        if self.section.header.is("versioned") {
            let message = format!(
                "Slotwise does not know the field {} here. The field is refused unless your version of the operator has it.",
                words::key(&entry.key)
            );
            let finding = Code::UnknownField.at(entry.key_span, message).help(help);
            return Some(finding.warning().because(Mistake::KeyOfOtherVersion));
        }
        let finding = self.finding(entry).help(help);
        let belongs_above = trail
            .iter()
            .any(|(above, _)| above.field(&entry.key).is_some());
        if finding.is_error() && !belongs_above {
            return Some(finding.because(Mistake::UnknownKey));
        }
        Some(finding)
    }

    fn finding(&self, entry: &Entry) -> Finding {
        let key = words::key(&entry.key);
        if self.section.header.is("open") {
            Code::IgnoredKey.at(entry.key_span, format!("{key} has no effect here."))
        } else if self.reader.unknown == Unknown::Refused {
            Code::UnknownField.at(entry.key_span, format!("The field {key} is unknown."))
        } else {
            let reader = self.reader.name;
            let message =
                format!("{key} is silently ignored: {reader} does not know this key here.");
            Code::IgnoredKey.at(entry.key_span, message)
        }
    }

    fn misspelt(&self, entry: &Entry, field: &Field) -> Finding {
        let name = field.name;
        let mut finding = self.finding(entry).because(Mistake::Misspelt(name));
        finding.message += &format!(" Did you mean `{name}`?");
        let is_reshaped = field.is("reshaped") && is_also_called(field, &entry.key);
        if is_reshaped || !self.takes(field, &entry.value) {
            return finding.help(format!(
                "`{name}` needs a value in a different format, so rewrite the value too."
            ));
        }
        let finding = finding.help("Keys must match exactly.");
        if self.written.contains(&name) {
            return finding;
        }
        let is_meant_twice = self.meant.iter().filter(|meant| **meant == name).count() > 1;
        let is_obvious_typo = words::nearest(&entry.key, &self.names) == Some(name)
            && words::is_obvious_typo(&entry.key, &self.names);
        finding
            .rename(name)
            .safe_if(is_obvious_typo && !is_meant_twice && self.is_complete)
    }

    /// The finding for a key that belongs at `path`. The path ends in the key itself.
    fn misplaced(
        &self,
        entry: &Entry,
        mut path: Vec<&'static str>,
        trail: &[(&Section, &str)],
    ) -> Finding {
        let full_path = path.join(".");
        let finding = self
            .finding(entry)
            .help(format!("This field belongs at `{full_path}`."));
        let schema = self.reader.schema;
        // A place in one of the map's own sections is nearer than one in a section around it.
        let reach = usize::from(path.len() > 2);
        let elsewhere = trail.iter().map(|(section, taken)| {
            let others = section.fields.iter().filter(|field| field.name != *taken);
            schema.count_places(others, &entry.key, reach)
        });
        let below = schema.count_places(self.section.fields.iter(), &entry.key, DEPTH);
        let has_one_place = below + elsewhere.sum::<usize>() == 1;
        let fits_there = self
            .field_at(&path)
            .is_some_and(|field| self.takes(field, &entry.value));
        // A misspelt key may be the map that this entry belongs in.
        let awaits_rename = path.first().is_some_and(|first| self.is_meant(first));
        path.pop();
        finding
            .fix(
                format!("Move the field to `{full_path}`"),
                Change::Move(entry.key_span, path),
            )
            .safe_if(has_one_place && fits_there && !awaits_rename && self.is_complete)
    }

    fn field_at(&self, path: &[&str]) -> Option<&Field> {
        let (first, rest) = path.split_first()?;
        rest.iter()
            .try_fold(self.section.field(first)?, |field, key| {
                self.reader.schema.section(field.kind)?.field(key)
            })
    }

    /// Whether the field accepts the value's type. Missing or extra quotes are ignored, because they are a separate
    /// mistake.
    fn takes(&self, field: &Field, value: &YamlNode) -> bool {
        let accepts = |value: &YamlNode| {
            self.reader
                .schema
                .shapes(field.kind)
                .any(|shape| fits(shape, value))
        };
        let requoted = match value.str() {
            Some(text) => YamlNode::new(scalar::resolve(text)),
            None if value.style == Style::Plain => YamlNode::from(""),
            None => YamlNode::default(),
        };
        value.is_null() || accepts(value) || (!requoted.is_null() && accepts(&requoted))
    }
}

/// Whether the table lists `key` as what other programs call this field.
fn is_also_called(field: &Field, key: &str) -> bool {
    field
        .option("not=")
        .is_some_and(|names| names.split(',').any(|name| name == key))
}
