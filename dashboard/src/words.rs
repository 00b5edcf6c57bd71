//! Formats numbers, times and lists for people to read.

use crate::bridge::format_number;
use crate::tasks::now;

pub const GIBIBYTE: f64 = 1_073_741_824.0;
const MEBIBYTE: f64 = 1_048_576.0;

pub fn number(value: i64) -> String {
    format_number(value as f64)
}

/// "1 node", "1,200 nodes".
pub fn count(value: usize, noun: &str) -> String {
    let ending = if value == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", number(value as i64))
}

/// An amount of a resource, in the unit that people use for it.
pub fn amount(resource: &str, value: f64) -> String {
    let is_bytes =
        matches!(resource, "memory" | "ephemeral-storage") || resource.starts_with("hugepages-");
    if !is_bytes {
        format_number(value)
    } else if value >= GIBIBYTE {
        format!("{} Gi", format_number(value / GIBIBYTE))
    } else {
        format!("{} Mi", format_number(value / MEBIBYTE))
    }
}

/// "a, b, and 3 more".
pub fn first_few<T>(items: &[T], limit: usize, word: impl Fn(&T) -> String) -> String {
    let mut words: Vec<String> = items.iter().take(limit).map(word).collect();
    if items.len() > limit {
        words.push(format!("and {} more", items.len() - limit));
    }
    words.join(", ")
}

/// `job/train`, as kubectl writes it.
pub fn kubectl_name(kind: &str, name: &str) -> String {
    format!("{}/{name}", kind.to_ascii_lowercase())
}

/// A Kubernetes timestamp, in milliseconds since 1970.
pub fn parse_time(timestamp: Option<&str>) -> Option<f64> {
    Some(js_sys::Date::parse(timestamp?)).filter(|time| time.is_finite())
}

pub fn ago(then: f64) -> String {
    format!("{} ago", time_since(then))
}

pub fn time_since(then: f64) -> String {
    match ((now() - then) / 1000.0).max(0.0) as u64 {
        seconds @ 0..120 => format!("{seconds} s"),
        seconds @ 120..7200 => format!("{} min", seconds / 60),
        seconds @ 7200..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

/// A field that was left empty gives no value.
pub fn non_empty(text: &str) -> Option<String> {
    if text.is_empty() {
        None
    } else {
        Some(text.to_owned())
    }
}

#[test]
fn a_cut_list_says_what_is_left_out() {
    assert_eq!(first_few(&[1, 2], 2, i32::to_string), "1, 2");
    assert_eq!(first_few(&[1, 2, 3], 2, i32::to_string), "1, 2, and 1 more");
}
