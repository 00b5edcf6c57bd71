//! Numbers with their units, and verbs that agree with them.

use slotwise_decide::values::{Resource, Sharing};
use slotwise_document::words::{self, quote};

/// "1 slot", "8 slots".
pub fn count(number: i64, noun: &str) -> String {
    words::count(usize::try_from(number).unwrap_or(0), noun)
}

/// "1 node is", "2 nodes are".
pub fn count_with_verb(number: usize, noun: &str, [singular, plural]: [&str; 2]) -> String {
    let verb = if number == 1 { singular } else { plural };
    format!("{} {verb}", words::count(number, noun))
}

pub const IS: [&str; 2] = ["is", "are"];
pub const HAS: [&str; 2] = ["has", "have"];

/// "8 GPUs", "4 CPUs", "16Gi of memory". `quantity` is the number as it should be shown.
///
/// With `has_shares`, one unit of a GPU resource may be only a share of a GPU, so the resource keeps its name.
pub fn amount(resource: &Resource, quantity: &str, has_shares: bool) -> String {
    let plural = if quantity == "1" { "" } else { "s" };
    match *resource {
        Resource::NVIDIA | Resource::AMD if !has_shares => format!("{quantity} GPU{plural}"),
        Resource::CPU if quantity.ends_with('m') => format!("{quantity} of CPU"),
        Resource::CPU => format!("{quantity} CPU{plural}"),
        Resource::MEMORY => format!("{quantity} of memory"),
        _ if resource.is_bytes() => format!("{quantity} of {}", quote(resource.name())),
        _ => format!("{quantity} {}", quote(resource.name())),
    }
}

/// "a time slice (4 per GPU)".
pub fn share(sharing: &Sharing) -> String {
    match sharing {
        Sharing::TimeSlices { per_gpu: None } => "a time slice".to_owned(),
        Sharing::TimeSlices {
            per_gpu: Some(count),
        } => format!("a time slice ({count} per GPU)"),
        Sharing::Mps { per_gpu } => format!("an MPS share ({per_gpu} per GPU)"),
        Sharing::Mig { profile } => format!("a MIG partition ({profile})"),
        Sharing::AmdPartition { mode } => format!("a GPU partition ({mode})"),
    }
}

pub fn shares(kinds: &[Sharing]) -> String {
    let mut all: Vec<String> = kinds.iter().map(share).collect();
    all.sort_unstable();
    all.join(" or ")
}

/// "`zone=a`".
pub fn label(key: &str, value: &str) -> String {
    quote(&format!("{key}={value}"))
}

/// "a, b or c", without quotes.
pub fn plain_list(items: &[String], joiner: &str) -> String {
    match items.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} {joiner} {last}", others.join(", ")),
        None => String::new(),
    }
}

/// A name for a command that the reader may paste. No name that Kubernetes accepts is changed.
pub fn argument(name: &str) -> &str {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    if is_plain { name } else { "NAME" }
}
