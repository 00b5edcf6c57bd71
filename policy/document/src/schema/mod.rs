//! Field tables: which keys a section has, and what each key holds.
//!
//! A table is text. A line at the margin opens a section. A line indented by two spaces is a field, with a name, a
//! type and flags. A line that starts with `#` is a comment.
//!
//! ```text
//! Resources lenient
//!   +Common
//!   slots int:0.. required
//!   old int refused now=slots deprecated: Use `slots`.
//! Image = string|ImageMap
//! ```
//!
//! `+Common` includes the fields of an earlier section. `Image = …` is an alias, which gives a type a name.
//!
//! | type | meaning |
//! | --- | --- |
//! | `string`, `bool`, `int`, `int32`, `number` | A value of that type. A number may have a range: `int:0..`, `int:1..99`. |
//! | `quantity`, `intstr` | A Kubernetes quantity; a whole number or a string. |
//! | `scalar`, `any` | Anything but a map or a list; anything at all. |
//! | `Name` | A section or an alias. |
//! | `(one,of,these)` | One of these strings. |
//! | `[T]`, `{T}` | A list of `T`; a map whose values are `T`. |
//! | `A\|B` | The first alternative that has the value's shape. Inside brackets, use an alias for this. |
//!
//! | flag of a section | meaning |
//! | --- | --- |
//! | `lenient` | Unknown keys here and below are ignored with a warning, and not refused. |
//! | `open` | Only unknown keys that look like typos are reported. |
//! | `versioned` | An unknown key that is not a typo is a warning, because a later version may have it. |
//! | `by=KEY` | The value of `KEY` picks a field, whose type is then the section's. `*` is for a missing `KEY`. |
//!
//! | flag of a field | meaning |
//! | --- | --- |
//! | `required` | The field must have a value. |
//! | `lenient` | As for a section. |
//! | `merge=KEY` | A strategic merge matches this list's items by `KEY`, or by their whole value if `KEY` is `.`. |
//! | `not=A,B` | Other programs call this field `A` or `B`. With `reshaped`, their values also have another form. |
//! | `withheld` | The value is redacted. |
//! | `removed` | In a `by=` section, this choice is recognised but never suggested. |
//! | `deprecated: ADVICE` | The field gives a warning with this advice, which runs to the end of the line. |
//! | `refused`, `inert`, `now=KEY` | The deprecated field is an error; can be removed; can be renamed to `KEY`. |
//!
//! [`Schema::new`] checks nothing, so that it stays fast and cannot fail. [`Schema::problems`] finds the typos in a
//! table, and a test calls it for every table in the repository.

mod problems;

pub use problems::{Problem, Typo};

use foldhash::HashMap;

#[derive(Clone, Debug, Default)]
pub struct Field {
    pub name: &'static str,
    pub kind: &'static str,
    flags: Vec<&'static str>,
    pub deprecated: Option<&'static str>,
}

impl Field {
    fn parse(line: &'static str) -> Field {
        let (line, deprecated) = match line.split_once(" deprecated: ") {
            Some((before, advice)) => (before, Some(advice)),
            None => (line, None),
        };
        let (name, flags) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        Field {
            name,
            kind: flags.split(' ').next().unwrap_or_default(),
            flags: flags.split(' ').collect(),
            deprecated,
        }
    }

    pub fn is(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }

    pub fn option(&self, prefix: &str) -> Option<&'static str> {
        self.flags.iter().find_map(|word| word.strip_prefix(prefix))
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
    sections: Vec<Section>,
    positions: HashMap<&'static str, usize>,
    /// The parsed form of every type in the tables, and of every section's name.
    types: HashMap<&'static str, Vec<Alternative>>,
}

/// A `Shape` as the schema keeps it.
#[derive(Clone, Copy, Debug)]
enum Alternative {
    /// A section, by its index in `sections`.
    Section(usize),
    Other(Shape<'static>),
}

/// One alternative of a type.
#[derive(Clone, Copy, Debug)]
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
        let mut aliases = HashMap::default();
        let lines = tables.iter().flat_map(|table| table.lines());
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if line.starts_with(' ') {
                schema.add_field(Field::parse(line));
            } else if let Some((name, kind)) = line.split_once(" = ") {
                aliases.insert(name, kind);
            } else {
                schema.add_section(Field::parse(line));
            }
        }
        // An alias takes the place of a section of its name.
        for (name, kind) in &aliases {
            let alternatives = schema.read_type(kind);
            schema.types.insert(name, alternatives);
        }
        let fields = schema.sections.iter().flat_map(|section| &section.fields);
        let mut unread: Vec<&str> = fields
            .map(|field| field.kind)
            .chain(aliases.into_values())
            .collect();
        while let Some(kind) = unread.pop() {
            if schema.types.contains_key(kind) {
                continue;
            }
            let alternatives = schema.read_type(kind);
            for alternative in &alternatives {
                if let Alternative::Other(Shape::List(item) | Shape::Map(item)) = alternative {
                    unread.push(item);
                }
            }
            schema.types.insert(kind, alternatives);
        }
        schema
    }

    fn add_section(&mut self, header: Field) {
        self.positions.insert(header.name, self.sections.len());
        self.types
            .insert(header.name, vec![Alternative::Section(self.sections.len())]);
        self.sections.push(Section {
            header,
            fields: Vec::new(),
        });
    }

    fn add_field(&mut self, field: Field) {
        let included = field
            .name
            .strip_prefix('+')
            .and_then(|name| self.section(name));
        let fields = included.map_or_else(|| vec![field], |section| section.fields.clone());
        if let Some(section) = self.sections.last_mut() {
            section.fields.extend(fields);
        }
    }

    fn read_type(&self, kind: &'static str) -> Vec<Alternative> {
        let alternative = |kind: &'static str| {
            let inner = kind
                .get(1..kind.len().saturating_sub(1))
                .unwrap_or_default();
            let (name, range) = kind.split_once(':').unwrap_or((kind, ""));
            match kind.as_bytes().first() {
                Some(b'[') => Alternative::Other(Shape::List(inner)),
                Some(b'{') => Alternative::Other(Shape::Map(inner)),
                Some(b'(') => Alternative::Other(Shape::OneOf(inner)),
                _ => match self.positions.get(kind) {
                    Some(position) => Alternative::Section(*position),
                    None => Alternative::Other(Shape::Scalar(name, range)),
                },
            }
        };
        kind.split('|').map(alternative).collect()
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.get(*self.positions.get(name)?)
    }

    pub fn shapes(&self, kind: &'static str) -> impl Iterator<Item = Shape<'_>> {
        let alternatives = self.types.get(kind).into_iter().flatten();
        alternatives.filter_map(|alternative| match *alternative {
            Alternative::Section(position) => self.sections.get(position).map(Shape::Section),
            Alternative::Other(shape) => Some(shape),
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

    /// How many fields called `name` there are among `fields` and at most `depth` sections below.
    pub fn count_places<'a>(
        &self,
        fields: impl Iterator<Item = &'a Field>,
        name: &str,
        depth: usize,
    ) -> usize {
        let below = |field: &Field| match (depth.checked_sub(1), self.section_of(field.kind)) {
            (Some(depth), Some(section)) => self.count_places(section.fields.iter(), name, depth),
            _ => 0,
        };
        fields
            .map(|field| usize::from(field.name == name) + below(field))
            .sum()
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
