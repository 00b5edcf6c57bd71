//! Field tables: which keys a section has, and what each one holds.
//!
//! A table is text. A line at the margin opens a section, and the indented lines are its fields:
//!
//! ```text
//! Resources lenient          unknown keys are ignored (`open`: and unremarkable); else inherited
//!   +Common                  the fields of another section
//!   slots int:0.. required   name, type, then flags: required, lenient, merge=KEY, deprecated: ADVICE
//! Searcher by=name           the value of `name` picks a field, whose type is the section's
//! Image = string|ImageMap    another name for a type
//! ```
//!
//! Types: `string`, `bool`, `int`, `int32`, `number`, `quantity`, `intstr`, `any`, a section,
//! `(one,of,these)`, `[list]`, `{map}`, and `A|B`, told apart by the value's shape.

use foldhash::HashMap;

#[derive(Clone, Copy, Debug, Default)]
pub struct Field {
    pub name: &'static str,
    pub kind: &'static str,
    flags: &'static str,
    pub deprecated: Option<&'static str>,
}

impl Field {
    fn parse(line: &'static str) -> Field {
        let (line, deprecated) = line
            .split_once(" deprecated: ")
            .map_or((line, None), |(l, advice)| (l, Some(advice)));
        let (name, flags) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        Field {
            name,
            kind: flags.split(' ').next().unwrap_or_default(),
            flags,
            deprecated,
        }
    }

    pub fn is(&self, flag: &str) -> bool {
        self.flags.split(' ').any(|word| word == flag)
    }

    pub fn option(&self, prefix: &str) -> Option<&'static str> {
        self.flags
            .split(' ')
            .find_map(|word| word.strip_prefix(prefix))
    }
}

#[derive(Debug, Default)]
pub struct Section {
    pub header: Field,
    pub fields: Vec<Field>,
}

impl Section {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    pub fn names(&self) -> Vec<&'static str> {
        self.fields.iter().map(|field| field.name).collect()
    }
}

#[derive(Debug, Default)]
pub struct Schema {
    sections: HashMap<&'static str, Section>,
    aliases: HashMap<&'static str, &'static str>,
}

/// One alternative of a type.
#[derive(Clone, Copy)]
pub enum Shape<'a> {
    Section(&'a Section),
    List(&'static str),
    Map(&'static str),
    OneOf(&'static str),
    /// A primitive, and its range if it has one.
    Scalar(&'static str, &'static str),
}

impl Schema {
    pub fn new(tables: &[&'static str]) -> Schema {
        let mut schema = Schema::default();
        let mut current = "";
        let lines = tables.iter().flat_map(|table| table.lines());
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let field = Field::parse(line);
            if line.starts_with(' ') {
                let included = field
                    .name
                    .strip_prefix('+')
                    .and_then(|name| schema.sections.get(name));
                let fields = included.map_or_else(|| vec![field], |section| section.fields.clone());
                if let Some(section) = schema.sections.get_mut(current) {
                    section.fields.extend(fields);
                }
            } else if let Some((name, kind)) = line.split_once(" = ") {
                schema.aliases.insert(name, kind);
            } else {
                current = field.name;
                schema.sections.insert(
                    current,
                    Section {
                        header: field,
                        fields: Vec::new(),
                    },
                );
            }
        }
        schema
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.get(name)
    }

    pub fn shapes(&self, kind: &'static str) -> impl Iterator<Item = Shape<'_>> {
        self.aliases
            .get(kind)
            .copied()
            .unwrap_or(kind)
            .split('|')
            .map(|kind| {
                let inner = kind
                    .get(1..kind.len().saturating_sub(1))
                    .unwrap_or_default();
                match kind.as_bytes().first() {
                    Some(b'[') => Shape::List(inner),
                    Some(b'{') => Shape::Map(inner),
                    Some(b'(') => Shape::OneOf(inner),
                    _ => self.section(kind).map(Shape::Section).unwrap_or_else(|| {
                        let (name, range) = kind.split_once(':').unwrap_or((kind, ""));
                        Shape::Scalar(name, range)
                    }),
                }
            })
    }

    /// The section that a value of this type is, or that the items of this list are.
    pub fn section_of(&self, kind: &'static str) -> Option<&Section> {
        self.shapes(kind).find_map(|shape| match shape {
            Shape::Section(section) => Some(section),
            Shape::List(item) => self.section_of(item),
            _ => None,
        })
    }

    /// The path to a field called `name` at most `depth` sections below `section`.
    pub fn find_below(
        &self,
        section: &Section,
        name: &str,
        depth: usize,
    ) -> Option<Vec<&'static str>> {
        if let Some(field) = section.field(name) {
            return Some(vec![field.name]);
        }
        let depth = depth.checked_sub(1)?;
        section.fields.iter().find_map(|field| {
            let mut path = self.find_below(self.section(field.kind)?, name, depth)?;
            path.insert(0, field.name);
            Some(path)
        })
    }
}
