//! Finds the typos in field tables. Only tests call this, so it is not linked into the product.

use super::{Alternative, Field, Schema, Section, Shape};
use std::fmt;

const PRIMITIVES: [&str; 9] = [
    "string", "bool", "int", "int32", "number", "quantity", "intstr", "scalar", "any",
];
const PRIMITIVES_WITH_RANGES: [&str; 3] = ["int", "int32", "number"];
/// A flag that ends in `=` takes a value.
const SECTION_FLAGS: [&str; 4] = ["lenient", "open", "versioned", "by="];
const FIELD_FLAGS: [&str; 10] = [
    "required", "lenient", "merge=", "not=", "reshaped", "withheld", "removed", "refused", "inert",
    "now=",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The table's index among the tables that were checked.
    pub table: usize,
    /// The line's number, from 1.
    pub line: usize,
    pub typo: Typo,
}

/// What is wrong with a line. The text is the word at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typo {
    BadSpacing,
    FieldOutsideSection,
    BadName(&'static str),
    Duplicate(&'static str),
    MissingType,
    UnknownType(&'static str),
    UnbalancedBrackets(&'static str),
    BadRange(&'static str),
    UnknownSection(&'static str),
    UnknownFlag(&'static str),
    FlagWithoutEffect(&'static str),
    UnknownField(&'static str),
}

impl fmt::Display for Typo {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Typo::BadSpacing => write!(
                out,
                "indent a field by two spaces, and put one space between words"
            ),
            Typo::FieldOutsideSection => write!(out, "this field has no section above it"),
            Typo::BadName(name) => write!(out, "`{name}` is not a valid name"),
            Typo::Duplicate(word) => write!(out, "`{word}` appears twice"),
            Typo::MissingType => write!(out, "a type is missing"),
            Typo::UnknownType(kind) => write!(
                out,
                "`{kind}` is not a primitive, a section, or an alias on its own"
            ),
            Typo::UnbalancedBrackets(kind) => write!(
                out,
                "the brackets of `{kind}` do not match (a `|` inside brackets needs an alias)"
            ),
            Typo::BadRange(kind) => write!(
                out,
                "`{kind}` is not a numeric type with a range `LOW..` or `LOW..HIGH`"
            ),
            Typo::UnknownSection(name) => write!(out, "no earlier section is called `{name}`"),
            Typo::UnknownFlag(flag) => write!(out, "`{flag}` is not a valid flag here"),
            Typo::FlagWithoutEffect(flag) => {
                write!(out, "the flag `{flag}` has no effect on this line")
            }
            Typo::UnknownField(name) => write!(out, "the field `{name}` does not exist"),
        }
    }
}

impl Schema {
    /// The mistakes that [`Schema::new`] would silently accept in these tables. Each line gives at most one problem.
    pub fn problems(tables: &[&'static str]) -> Vec<Problem> {
        let schema = Schema::new(tables);
        let mut checker = Checker {
            schema: &schema,
            aliases: Vec::new(),
            names: Vec::new(),
            sections_seen: 0,
            section: None,
            own_fields: Vec::new(),
            included_fields: Vec::new(),
        };
        for line in tables.iter().flat_map(|table| table.lines()) {
            if !line.starts_with([' ', '#'])
                && let Some((name, _)) = line.split_once(" = ")
            {
                checker.aliases.push(name);
            }
        }
        let mut problems = Vec::new();
        for (table, text) in tables.iter().enumerate() {
            checker.section = None;
            for (index, line) in text.lines().enumerate() {
                if let Err(typo) = checker.check_line(line) {
                    problems.push(Problem {
                        table,
                        line: index + 1,
                        typo,
                    });
                }
            }
        }
        problems
    }
}

/// Reads the lines in order, and compares each with the schema that was built from them all.
struct Checker<'a> {
    schema: &'a Schema,
    /// The names of all aliases, including those on later lines.
    aliases: Vec<&'static str>,
    /// The names of the sections and aliases so far.
    names: Vec<&'static str>,
    sections_seen: usize,
    /// The section to which an indented line belongs.
    section: Option<&'a Section>,
    /// The names of the fields that this section has declared itself so far.
    own_fields: Vec<&'static str>,
    /// The fields that this section has included from other sections so far.
    included_fields: Vec<&'a Field>,
}

impl Checker<'_> {
    fn check_line(&mut self, line: &'static str) -> Result<(), Typo> {
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        // The line is read even if its spacing is bad, so that later lines are checked against the right section.
        let result = if line.starts_with(' ') {
            self.check_field(&Field::parse(line))
        } else if let Some((name, kind)) = line.split_once(" = ") {
            self.section = None;
            self.declare(name)
                .and_then(|()| self.check_alternatives(kind))
        } else {
            self.start_section(&Field::parse(line))
        };
        let words = line.strip_prefix("  ").unwrap_or(line);
        if words
            .split(' ')
            .any(|word| word.is_empty() || word.contains(char::is_whitespace))
        {
            return Err(Typo::BadSpacing);
        }
        result
    }

    fn declare(&mut self, name: &'static str) -> Result<(), Typo> {
        // A name in lower case is most likely a field that has lost its indentation.
        if !name.starts_with(|first: char| first.is_ascii_uppercase())
            || !name.chars().all(|c| c.is_ascii_alphanumeric())
        {
            return Err(Typo::BadName(name));
        }
        if self.names.contains(&name) {
            return Err(Typo::Duplicate(name));
        }
        self.names.push(name);
        Ok(())
    }

    fn start_section(&mut self, header: &Field) -> Result<(), Typo> {
        self.section = self.schema.sections.get(self.sections_seen);
        self.sections_seen += 1;
        self.own_fields.clear();
        self.included_fields.clear();
        self.declare(header.name)?;
        check_flags(&header.flags, &SECTION_FLAGS)?;
        if header.deprecated.is_some() {
            return Err(Typo::UnknownFlag("deprecated:"));
        }
        Ok(())
    }

    fn check_field(&mut self, field: &Field) -> Result<(), Typo> {
        let section = self.section.ok_or(Typo::FieldOutsideSection)?;
        if let Some(name) = field.name.strip_prefix('+') {
            check_flags(&field.flags, &[])?;
            return self.include(name, section);
        }
        let is_valid_name = field.name == "*"
            || field
                .name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
        if !is_valid_name {
            return Err(Typo::BadName(field.name));
        }
        // A lookup finds only the first field of a name, so a second would have no effect.
        let is_included = self
            .included_fields
            .iter()
            .any(|other| other.name == field.name);
        if is_included || self.own_fields.contains(&field.name) {
            return Err(Typo::Duplicate(field.name));
        }
        self.own_fields.push(field.name);
        self.check_type(field.kind)?;
        check_flags(field.flags.get(1..).unwrap_or_default(), &FIELD_FLAGS)?;
        check_flags_have_effect(field, section)?;
        self.check_references(field, section)
    }

    fn include(&mut self, name: &'static str, section: &Section) -> Result<(), Typo> {
        let is_earlier = self.names.contains(&name) && name != section.header.name;
        let included = match self.schema.section(name) {
            Some(included) if is_earlier => included,
            _ => return Err(Typo::UnknownSection(name)),
        };
        let is_new = |field: &Field| {
            !self
                .included_fields
                .iter()
                .any(|other| other.name == field.name)
        };
        if !included.fields.is_empty() && !included.fields.iter().any(is_new) {
            return Err(Typo::Duplicate(name));
        }
        for field in &included.fields {
            // Two included sections may share a field, as long as they agree on it.
            let disagrees = |other: &&Field| other.name == field.name && other.flags != field.flags;
            if self.own_fields.contains(&field.name) || self.included_fields.iter().any(disagrees) {
                return Err(Typo::Duplicate(field.name));
            }
        }
        self.included_fields.extend(&included.fields);
        Ok(())
    }

    /// Checks the names of other fields that `now=`, `merge=` and the section's `by=` hold.
    fn check_references(&self, field: &Field, section: &Section) -> Result<(), Typo> {
        if let Some(successor) = field.option("now=")
            && section.field(successor).is_none()
        {
            return Err(Typo::UnknownField(successor));
        }
        let inner = self.schema.section_of(field.kind);
        let inner_has = |name| inner.is_some_and(|inner| inner.field(name).is_some());
        if let Some(key) = field.option("merge=")
            && key != "."
            && !inner_has(key)
        {
            return Err(Typo::UnknownField(key));
        }
        if let Some(key) = section.header.option("by=")
            && inner.is_some()
            && !inner_has(key)
        {
            return Err(Typo::UnknownField(key));
        }
        Ok(())
    }

    /// Checks the type of a field or of a collection's items. Only here can an alias be used.
    fn check_type(&self, kind: &'static str) -> Result<(), Typo> {
        if self.aliases.contains(&kind) {
            return Ok(());
        }
        self.check_alternatives(kind)
    }

    fn check_alternatives(&self, kind: &'static str) -> Result<(), Typo> {
        let written: Vec<&str> = kind.split('|').collect();
        check_distinct(&written)?;
        for (text, alternative) in written.into_iter().zip(self.schema.read_type(kind)) {
            let Alternative::Other(shape) = alternative else {
                continue;
            };
            match shape {
                Shape::List(item) if text.ends_with(']') => self.check_type(item)?,
                Shape::Map(value) if text.ends_with('}') => self.check_type(value)?,
                Shape::OneOf(choices) if text.ends_with(')') => {
                    check_distinct(&choices.split(',').collect::<Vec<_>>())?
                }
                Shape::List(_) | Shape::Map(_) | Shape::OneOf(_) => {
                    return Err(Typo::UnbalancedBrackets(kind));
                }
                Shape::Scalar(..) => check_primitive(text)?,
                Shape::Section(_) => {}
            }
        }
        Ok(())
    }
}

fn check_primitive(text: &'static str) -> Result<(), Typo> {
    match text.split_once(':') {
        None if text.is_empty() => Err(Typo::MissingType),
        None if PRIMITIVES.contains(&text) => Ok(()),
        None => Err(Typo::UnknownType(text)),
        Some((name, range)) if PRIMITIVES_WITH_RANGES.contains(&name) && is_range(range) => Ok(()),
        Some(_) => Err(Typo::BadRange(text)),
    }
}

fn is_range(range: &str) -> bool {
    let Some((low, high)) = range.split_once("..") else {
        return false;
    };
    let Ok(low) = low.parse::<i64>() else {
        return false;
    };
    high.is_empty() || high.parse::<i64>().is_ok_and(|high| low <= high)
}

fn check_distinct(words: &[&'static str]) -> Result<(), Typo> {
    for (index, word) in words.iter().enumerate() {
        if words.iter().take(index).any(|earlier| earlier == word) {
            return Err(Typo::Duplicate(word));
        }
    }
    Ok(())
}

fn check_flags(flags: &[&'static str], allowed: &[&str]) -> Result<(), Typo> {
    let mut names = Vec::new();
    // A line without flags is parsed as having one empty flag.
    for flag in flags.iter().filter(|flag| !flag.is_empty()) {
        let name = flag.split_inclusive('=').next().unwrap_or_default();
        if !allowed.contains(&name) || flag.ends_with('=') {
            return Err(Typo::UnknownFlag(flag));
        }
        names.push(name);
    }
    check_distinct(&names)
}

fn check_flags_have_effect(field: &Field, section: &Section) -> Result<(), Typo> {
    for flag in field.flags.iter().skip(1) {
        let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
        let has_effect = match name {
            "refused" | "inert" | "now" => field.deprecated.is_some(),
            "reshaped" => field.option("not=").is_some(),
            "removed" => section.header.option("by=").is_some(),
            "merge" => field.kind.starts_with('['),
            // `not=` is read only for unknown keys.
            "not" => value
                .split(',')
                .all(|other| !other.is_empty() && section.field(other).is_none()),
            _ => true,
        };
        if !has_effect {
            return Err(Typo::FlagWithoutEffect(flag));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Typo::*;
    use super::{Problem, Schema};

    const VALID: &str = "\
# A comment = not an alias.
Base open
  name string required

Other lenient
  +Base
  ports [Base] merge=name
  tags [string] merge=.
  size int:-1..9|string not=count,length reshaped
  old any refused inert now=size deprecated: Use `size`.
  mode (,a,b)
  images {[Image]} withheld
Image = string|Later
Later by=name
  one Base
  gone {any} removed
  * Both
Both versioned
  +Base
  +Other
";

    #[test]
    fn a_valid_table_has_no_problems() {
        assert_eq!(Schema::problems(&[VALID]), []);
    }

    #[test]
    fn each_typo_is_found_on_its_line() {
        // Each table is read after `VALID`, and has its typo on its last line.
        for (table, typo) in [
            ("A\n a string", BadSpacing),
            ("A\n    a string", BadSpacing),
            ("A\n\ta string", BadSpacing),
            ("A\n  a  string", BadSpacing),
            ("A\n  a string ", BadSpacing),
            ("A\n  ", BadSpacing),
            ("  a string", FieldOutsideSection),
            ("A\nB = string\n  a string", FieldOutsideSection),
            ("A\na string", BadName("a")),
            ("A=string", BadName("A=string")),
            ("A\n  a: string", BadName("a:")),
            ("A\n  # note", BadName("#")),
            ("Other", Duplicate("Other")),
            ("Other = string", Duplicate("Other")),
            ("A\n  a string\n  a int", Duplicate("a")),
            ("A\n  +Base\n  name int", Duplicate("name")),
            ("A\n  name int\n  +Base", Duplicate("name")),
            ("A\n  +Base\n  +Base", Duplicate("Base")),
            (
                "A\n  name int\n  b int\nB\n  +Base\n  +A",
                Duplicate("name"),
            ),
            ("A\n  a (x,y,x)", Duplicate("x")),
            ("A\n  a int|int", Duplicate("int")),
            ("A\n  a int required required", Duplicate("required")),
            ("A\n  a", MissingType),
            ("A\n  a []", MissingType),
            ("A\n  a int|", MissingType),
            ("A\n  a strng", UnknownType("strng")),
            ("A\n  a required", UnknownType("required")),
            ("A\n  a {[Bsae]}", UnknownType("Bsae")),
            ("A\n  a int|Image", UnknownType("Image")),
            ("A = Bsae", UnknownType("Bsae")),
            ("A = Image", UnknownType("Image")),
            ("A\n  a [string", UnbalancedBrackets("[string")),
            ("A\n  a {string]", UnbalancedBrackets("{string]")),
            ("A\n  a (x, y)", UnbalancedBrackets("(x,")),
            ("A\n  a [int|Base]", UnbalancedBrackets("[int|Base]")),
            ("A\n  a int:1", BadRange("int:1")),
            ("A\n  a int:1...9", BadRange("int:1...9")),
            ("A\n  a int:9..1", BadRange("int:9..1")),
            ("A\n  a string:1..", BadRange("string:1..")),
            ("A\n  +Bsae", UnknownSection("Bsae")),
            ("A\n  +A", UnknownSection("A")),
            ("A\n  +Base required", UnknownFlag("required")),
            ("A required", UnknownFlag("required")),
            ("A\n  a int requird", UnknownFlag("requird")),
            ("A\n  a int open", UnknownFlag("open")),
            ("A\n  a int not=", UnknownFlag("not=")),
            (
                "A\n  a int deprecated:Gone.",
                UnknownFlag("deprecated:Gone."),
            ),
            ("A\n  a int inert", FlagWithoutEffect("inert")),
            ("A\n  a int reshaped", FlagWithoutEffect("reshaped")),
            ("A\n  a int removed", FlagWithoutEffect("removed")),
            ("A\n  a Base merge=name", FlagWithoutEffect("merge=name")),
            ("A\n  b int\n  a int not=b", FlagWithoutEffect("not=b")),
            ("A\n  a int now=b deprecated: Gone.", UnknownField("b")),
            ("A\n  a [Base] merge=nmae", UnknownField("nmae")),
            ("A by=nmae\n  a Base", UnknownField("nmae")),
        ] {
            let expected = Problem {
                table: 1,
                line: table.lines().count(),
                typo,
            };
            assert_eq!(Schema::problems(&[VALID, table]), [expected], "{table}");
        }
    }

    #[test]
    fn a_section_cannot_be_included_before_it_is_declared() {
        let expected = Problem {
            table: 0,
            line: 2,
            typo: UnknownSection("B"),
        };
        assert_eq!(Schema::problems(&["A\n  +B\nB\n  b int"]), [expected]);
    }
}
