//! The functions that a selector can call. They all go through one entry point, which keeps the
//! `cel` crate's own function library out of the WebAssembly module.

use super::version::Version;
use cel::Value;
use cel::common::ast::operators::{EQUALS, NOT_EQUALS};
use cel::objects::{Opaque, OptionalValue};
use regex_lite::RegexBuilder;
use slotwise_cluster::Quantity;
use slotwise_cluster::stores::devices::MAX_TEXT;
use std::cmp::Ordering;
use std::sync::Arc;

/// The name of the entry point. It is not a valid identifier, so no selector can call it directly.
pub const ENTRY: &str = "@library";

/// The types that Kubernetes adds to CEL. Only two values of the same type are ever compared.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum KubernetesValue {
    Quantity(Quantity),
    Version(Version),
}

impl Opaque for KubernetesValue {
    fn runtime_type_name(&self) -> &str {
        match self {
            KubernetesValue::Quantity(_) => "kubernetes.Quantity",
            KubernetesValue::Version(_) => "kubernetes.Semver",
        }
    }
}

pub fn text(text: &str) -> Value {
    Value::String(Arc::new(text.to_owned()))
}

pub fn quantity(amount: Quantity) -> Value {
    Value::Opaque(Arc::new(KubernetesValue::Quantity(amount)))
}

pub fn version(text: &str) -> Option<Value> {
    Some(Value::Opaque(Arc::new(KubernetesValue::Version(
        Version::parse(text)?,
    ))))
}

/// Returns the most items that a function produces for each item that it takes, or `None` if the
/// function is not supported.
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

/// Calls the function that the first argument names. Returns `None` if Kubernetes' result is not
/// known.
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
            None => on_kubernetes_value(name, kubernetes_value(first)?, rest),
        },
        _ => None,
    }
}

fn kubernetes_value(value: &Value) -> Option<&KubernetesValue> {
    match value {
        Value::Opaque(opaque) => opaque.downcast_ref(),
        _ => None,
    }
}

fn compare(own: &KubernetesValue, other: &Value) -> Option<Ordering> {
    let other = kubernetes_value(other)?;
    (own.runtime_type_name() == other.runtime_type_name()).then(|| own.cmp(other))
}

fn equals(left: &Value, right: &Value) -> Option<bool> {
    match kubernetes_value(left) {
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

/// `isInteger` and `asInteger` are not supported. They depend on how a quantity was written, and
/// only its value is kept.
fn on_kubernetes_value(name: &str, own: &KubernetesValue, rest: &[Value]) -> Option<Value> {
    Some(match (name, own, rest) {
        ("compareTo", _, [other]) => Value::Int(compare(own, other)? as i64),
        ("isGreaterThan", _, [other]) => Value::Bool(compare(own, other)?.is_gt()),
        ("isLessThan", _, [other]) => Value::Bool(compare(own, other)?.is_lt()),
        ("add", KubernetesValue::Quantity(amount), [other]) => match kubernetes_value(other)? {
            KubernetesValue::Quantity(more) => quantity(amount.plus(*more)),
            KubernetesValue::Version(_) => return None,
        },
        ("major", KubernetesValue::Version(version), []) => Value::Int(version.major),
        ("minor", KubernetesValue::Version(version), []) => Value::Int(version.minor),
        ("patch", KubernetesValue::Version(version), []) => Value::Int(version.patch),
        _ => return None,
    })
}

fn on_text(name: &str, own: &str, rest: &[Value]) -> Option<Value> {
    // CEL counts characters and Rust counts bytes, so positions agree only in ASCII text.
    let position = |number: &i64| {
        if own.is_ascii() {
            usize::try_from(*number).ok()
        } else {
            None
        }
    };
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
        ("substring", [Value::Int(from)]) => text(own.get(position(from)?..)?),
        ("substring", [Value::Int(from), Value::Int(to)]) => {
            text(own.get(position(from)?..position(to)?)?)
        }
        _ => return None,
    })
}

/// CEL's `matches`, which Kubernetes runs with Go's RE2. `None` if the pattern does not compile, or
/// uses something that regex-lite reads differently from RE2.
fn matches(text: &str, pattern: &str) -> Option<bool> {
    const MAX_COMPILED_BYTES: usize = 64 * 1024;
    // regex-lite folds case only in ASCII, and has word boundaries where RE2 has literal characters.
    let has_other_meaning = [r"\<", r"\>", r"\b{"].iter().any(|it| pattern.contains(it));
    if has_other_meaning || !pattern.is_ascii() || !text.is_ascii() {
        return None;
    }
    let regex = RegexBuilder::new(pattern)
        .size_limit(MAX_COMPILED_BYTES)
        .build();
    Some(regex.ok()?.is_match(text))
}

#[cfg(test)]
mod tests {
    #[test]
    fn matches_takes_regular_expressions() {
        let table = [
            ("NVIDIA A100", r"^NVIDIA [AH]\d{3}$", Some(true)),
            ("NVIDIA L4", r"^NVIDIA [AH]\d{3}$", Some(false)),
            ("NVIDIA A100", "(?i)a100", Some(true)),
            ("a<b", r"a\<b", None),
            ("a", r"\pL", None),
            ("a", "(", None),
            ("a", "(a{1000}){1000}", None),
        ];
        for (text, pattern, expected) in table {
            assert_eq!(super::matches(text, pattern), expected, "{pattern}");
        }
    }
}
