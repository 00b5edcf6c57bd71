//! The functions that a selector can call. One entry serves them all, which keeps the crate's own library out of the module.

use super::version::Version;
use cel::Value;
use cel::common::ast::operators::{EQUALS, NOT_EQUALS};
use cel::objects::{Opaque, OptionalValue};
use slotwise_cluster::Quantity;
use slotwise_cluster::records::devices::MAX_TEXT;
use std::cmp::Ordering;
use std::sync::Arc;

/// No selector can spell this name.
pub const ENTRY: &str = "@library";

/// Kubernetes' own types. Only two of a kind are ever compared.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Measure {
    Quantity(Quantity),
    Version(Version),
}

impl Opaque for Measure {
    fn runtime_type_name(&self) -> &str {
        match self {
            Measure::Quantity(_) => "kubernetes.Quantity",
            Measure::Version(_) => "kubernetes.Semver",
        }
    }
}

pub fn text(text: &str) -> Value {
    Value::String(Arc::new(text.to_owned()))
}

pub fn quantity(amount: Quantity) -> Value {
    Value::Opaque(Arc::new(Measure::Quantity(amount)))
}

pub fn version(text: &str) -> Option<Value> {
    Some(Value::Opaque(Arc::new(Measure::Version(Version::parse(
        text,
    )?))))
}

/// The most items that a function gives for each that it takes. `None` if there is no such function here.
pub fn growth(name: &str) -> Option<u64> {
    match name {
        "split" => Some(MAX_TEXT as u64),
        "lowerAscii" | "upperAscii" | "trim" | "substring" | "string" | "orValue" | "value"
        | "semver" => Some(1),
        EQUALS | NOT_EQUALS | "size" | "int" | "contains" | "startsWith" | "endsWith"
        | "matches" | "indexOf" | "hasValue" | "quantity" | "isQuantity" | "isSemver"
        | "compareTo" | "isGreaterThan" | "isLessThan" | "add" | "major" | "minor" | "patch" => {
            Some(0)
        }
        _ => None,
    }
}

/// The first argument is the function's name. `None` where we cannot tell what Kubernetes gives.
pub fn call(arguments: &[Value]) -> Option<Value> {
    let [Value::String(name), first, rest @ ..] = arguments else {
        return None;
    };
    match (name.as_str(), first, rest) {
        (EQUALS, _, [other]) => equals(first, other).map(Value::Bool),
        (NOT_EQUALS, _, [other]) => equals(first, other).map(|is_equal| Value::Bool(!is_equal)),
        (name, Value::String(own), _) => on_text(name, own, rest),
        ("size", Value::List(items), []) => Some(Value::Int(items.len() as i64)),
        ("size", Value::Map(map), []) => Some(Value::Int(map.map.len() as i64)),
        ("int", Value::Int(_), []) => Some(first.clone()),
        ("string", Value::Int(number), []) => Some(text(&number.to_string())),
        (name, Value::Opaque(own), _) => match own.downcast_ref::<OptionalValue>() {
            Some(optional) => on_optional(name, optional.value(), rest),
            None => on_measure(name, measure(first)?, rest),
        },
        _ => None,
    }
}

fn measure(value: &Value) -> Option<&Measure> {
    match value {
        Value::Opaque(opaque) => opaque.downcast_ref(),
        _ => None,
    }
}

fn compare(own: &Measure, other: &Value) -> Option<Ordering> {
    let other = measure(other)?;
    (own.runtime_type_name() == other.runtime_type_name()).then(|| own.cmp(other))
}

fn equals(left: &Value, right: &Value) -> Option<bool> {
    match measure(left) {
        Some(own) => compare(own, right).map(Ordering::is_eq),
        None => Some(left == right),
    }
}

fn on_optional(name: &str, own: Option<&Value>, rest: &[Value]) -> Option<Value> {
    match (name, rest) {
        ("hasValue", []) => Some(Value::Bool(own.is_some())),
        ("value", []) => own.cloned(),
        ("orValue", [otherwise]) => Some(own.unwrap_or(otherwise).clone()),
        _ => None,
    }
}

/// `isInteger` and `asInteger` are left out: they depend on how a quantity was spelled, which is not kept.
fn on_measure(name: &str, own: &Measure, rest: &[Value]) -> Option<Value> {
    Some(match (name, own, rest) {
        ("compareTo", _, [other]) => Value::Int(compare(own, other)? as i64),
        ("isGreaterThan", _, [other]) => Value::Bool(compare(own, other)?.is_gt()),
        ("isLessThan", _, [other]) => Value::Bool(compare(own, other)?.is_lt()),
        ("add", Measure::Quantity(amount), [other]) => match measure(other)? {
            Measure::Quantity(more) => quantity(amount.plus(*more)),
            Measure::Version(_) => return None,
        },
        ("major", Measure::Version(version), []) => Value::Int(version.major),
        ("minor", Measure::Version(version), []) => Value::Int(version.minor),
        ("patch", Measure::Version(version), []) => Value::Int(version.patch),
        _ => return None,
    })
}

fn on_text(name: &str, own: &str, rest: &[Value]) -> Option<Value> {
    let place = |number: &i64| usize::try_from(*number).ok().filter(|_| own.is_ascii());
    Some(match (name, rest) {
        ("size", []) => Value::Int(own.chars().count() as i64),
        ("string", []) => text(own),
        ("int", []) => Value::Int(own.parse().ok()?),
        ("lowerAscii", []) => text(&own.to_ascii_lowercase()),
        ("upperAscii", []) => text(&own.to_ascii_uppercase()),
        ("trim", []) => text(own.trim()),
        ("quantity", []) if own == own.trim() => quantity(Quantity::parse(own)?),
        ("isQuantity", []) => Value::Bool(own == own.trim() && Quantity::parse(own).is_some()),
        ("semver", []) => version(own)?,
        ("isSemver", []) => Value::Bool(Version::parse(own).is_some()),
        ("contains", [Value::String(part)]) => Value::Bool(own.contains(part.as_str())),
        ("startsWith", [Value::String(part)]) => Value::Bool(own.starts_with(part.as_str())),
        ("endsWith", [Value::String(part)]) => Value::Bool(own.ends_with(part.as_str())),
        ("matches", [Value::String(pattern)]) => Value::Bool(matches(own, pattern)?),
        ("indexOf", [Value::String(part)]) if own.is_ascii() => {
            Value::Int(own.find(part.as_str()).map_or(-1, |at| at as i64))
        }
        ("split", [Value::String(mark)]) if !mark.is_empty() => {
            Value::List(Arc::new(own.split(mark.as_str()).map(text).collect()))
        }
        ("substring", [Value::Int(from)]) => text(own.get(place(from)?..)?),
        ("substring", [Value::Int(from), Value::Int(to)]) => {
            text(own.get(place(from)?..place(to)?)?)
        }
        _ => return None,
    })
}

/// Patterns of plain words with `|`, `^`, `$` and `.*`. A whole engine is too large to send to a browser.
fn matches(text: &str, pattern: &str) -> Option<bool> {
    let branches: Option<Vec<bool>> = pattern
        .split('|')
        .map(|branch| matches_branch(text, branch))
        .collect();
    Some(branches.filter(|_| !text.contains('\n'))?.contains(&true))
}

fn matches_branch(text: &str, branch: &str) -> Option<bool> {
    let start = branch
        .strip_prefix('^')
        .map_or(format!(".*{branch}"), str::to_owned);
    let whole = start
        .strip_suffix('$')
        .map_or(format!("{start}.*"), str::to_owned);
    let words: Vec<&str> = whole.split(".*").collect();
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || " _-/:".contains(letter);
    if !words.iter().all(|word| word.chars().all(is_plain)) {
        return None;
    }
    let [first, middle @ .., last] = words.as_slice() else {
        return Some(text == whole);
    };
    let inner = text
        .strip_prefix(first)
        .and_then(|rest| rest.strip_suffix(last));
    let found = inner.and_then(|inner| {
        middle
            .iter()
            .try_fold(inner, |rest, word| Some(rest.split_once(word)?.1))
    });
    Some(found.is_some())
}
