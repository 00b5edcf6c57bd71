//! What an unquoted scalar means under YAML 1.1, as Kubernetes and Determined read it.
//!
//! Follows the YAML library of Kubernetes 1.34, `vendor/go.yaml.in/yaml/v2/resolve.go`.

use crate::{Style, Value, YamlNode};

pub fn resolve(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Value::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Value::Bool(false)
        }
        _ => number(text).unwrap_or_else(|| Value::Str(text.to_owned())),
    }
}

/// Reads a tree's unquoted scalars again as YAML 1.2, which has two booleans and no bare octals.
pub fn reread_as_1_2(node: &mut YamlNode, text: &str) {
    node.change_children(&mut |child| reread_as_1_2(child, text));
    if node.style != Style::Plain {
        return;
    }
    let written = text.get(node.span.range()).unwrap_or_default();
    // An anchor stands before its value.
    let written = written.rsplit(' ').next().unwrap_or_default();
    let is_word = |word: &&str| written.eq_ignore_ascii_case(word);
    match node.value {
        Value::Bool(_) if ["y", "yes", "on", "n", "no", "off"].iter().any(is_word) => {
            node.value = Value::Str(written.to_owned());
        }
        Value::Int(number) => node.value = Value::Int(written.parse().unwrap_or(number)),
        _ => {}
    }
}

/// Reads a tree's unquoted scalars again as PyYAML does, for which `y`, `n`, `1e3`, `0o7` and `09` are strings.
///
/// Follows the implicit resolvers in PyYAML's `lib/yaml/resolver.py`.
pub fn reread_as_pyyaml(node: &mut YamlNode, text: &str) {
    node.change_children(&mut |child| reread_as_pyyaml(child, text));
    let written = text.get(node.span.range()).unwrap_or_default();
    // An anchor stands before its value.
    let written = written.rsplit(' ').next().unwrap_or_default();
    let is_string = match node.value {
        Value::Bool(_) => written.len() == 1,
        Value::Int(_) | Value::Float(_) => !is_pyyaml_number(written),
        _ => false,
    };
    if is_string && node.style == Style::Plain && resolve(written) == node.value {
        node.value = Value::Str(written.to_owned());
    }
}

/// `text` is a number for Kubernetes.
fn is_pyyaml_number(text: &str) -> bool {
    let digits = text.trim_start_matches(['-', '+']);
    if digits.starts_with("0x") || digits.starts_with("0b") {
        return true;
    }
    match digits.split_once(['e', 'E']) {
        _ if digits.starts_with('.') && digits != text => false,
        Some((mantissa, exponent)) => mantissa.contains('.') && exponent.starts_with(['-', '+']),
        None if digits.starts_with('0') && !digits.contains('.') => {
            digits.chars().all(|c| c.is_digit(8) || c == '_')
        }
        None => true,
    }
}

fn number(text: &str) -> Option<Value> {
    if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return None;
    }
    let plain = text.replace('_', "");
    let sign = if plain.starts_with('-') { -1 } else { 1 };
    let digits = plain.strip_prefix(['-', '+']).unwrap_or(&plain);
    let (radix, body) = match digits.split_at_checked(2) {
        Some(("0x" | "0X", body)) => (16, body),
        Some(("0o" | "0O", body)) => (8, body),
        Some(("0b" | "0B", body)) => (2, body),
        _ if digits.starts_with('0') => (8, digits),
        _ => (10, digits),
    };
    if !body.starts_with(['-', '+'])
        && let Ok(whole) = i64::from_str_radix(body, radix)
    {
        return Some(Value::Int(sign * whole));
    }
    let float = sign as f64 * float(digits)?;
    // On the way to JSON, `2.0` and `1e3` become integers.
    Some(if float.fract() == 0.0 && float.abs() < 9e18 {
        Value::Int(float as i64)
    } else {
        Value::Float(float)
    })
}

/// Parses a float with the JSON parser, which keeps a second parser out of the WebAssembly. `.5` and `5.` are respelled
/// first.
fn float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits = whole.bytes().chain(fraction.bytes()).peekable();
    if digits.peek().is_none() || !digits.all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let whole = match whole.trim_start_matches('0') {
        "" => "0",
        trimmed => trimmed,
    };
    slotwise_json::read(format!("{whole}.{fraction}0e{exponent}").as_bytes()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pyyaml_has_fewer_booleans_and_numbers() {
        let text = "[y, N, &a n, 1e3, 1.0e3, 0o7, 09, yes, Off, 1.0e+3, 010, 0x1F, 0, 0.5, -2]";
        let source = crate::Source::read(text, crate::Origin::Config, &mut Default::default());
        let mut list = source.documents.into_iter().next().unwrap_or_default();
        reread_as_pyyaml(&mut list, text);
        let expected = r#"["y","N","n","1e3","1.0e3","0o7","09",true,false,1000,8,31,0,0.5,-2]"#;
        assert_eq!(list.to_json(), expected);
    }

    #[test]
    fn reads_yaml_1_1() {
        for (text, value) in [
            ("off", Value::Bool(false)),
            ("0400", Value::Int(256)),
            ("09", Value::Int(9)),
            ("0x1F", Value::Int(31)),
            ("-1_000", Value::Int(-1000)),
            ("129e6", Value::Int(129_000_000)),
            (".5", Value::Float(0.5)),
            ("1.0e-4", Value::Float(0.0001)),
        ] {
            assert_eq!(resolve(text), value, "{text}");
        }
        for text in [
            "1.2.3",
            "500m",
            "1e",
            "-",
            ".",
            "--1",
            "2024-01-01",
            "1:30",
            "0x",
        ] {
            assert_eq!(resolve(text), Value::Str(text.into()));
        }
    }
}
