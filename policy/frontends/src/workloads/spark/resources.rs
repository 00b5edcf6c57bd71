//! The requests and limits of Spark's container.
//!
//! Follows kubeflow/spark-operator 2.5, `internal/scheduler/yunikorn/resourceusage`, and Spark's
//! `BasicDriverFeatureStep.scala` and `BasicExecutorFeatureStep.scala`.

use super::{Role, first_set};
use crate::assumption::{Assumption, Impact};
use crate::workloads::common::operator::operator_assumption;
use slotwise_document::words::quote;
use slotwise_document::{Span, YamlNode};

const MIB: i64 = 1 << 20;
const DEFAULT_MEMORY_MIB: i64 = 1024;
const MIN_OVERHEAD_MIB: i64 = 384;

pub fn apply(role: &Role<'_>, container: &mut YamlNode, assumptions: &mut Vec<Assumption>) {
    // A fix cannot edit these values, because Spark's fields have other units and other places.
    let mut set = |side: &str, resource: &str, amount: &str, source: &YamlNode| {
        let span = Span {
            editable: false,
            ..source.span
        };
        container.set_at(
            &["resources", side, resource],
            YamlNode::from(amount).with_span(span),
        );
    };
    let cpu = first_set([
        role.setting("coreRequest", "kubernetes.*.request.cores"),
        role.setting("cores", "*.cores"),
    ]);
    set(
        "requests",
        "cpu",
        cpu.scalar().as_deref().unwrap_or("1"),
        cpu,
    );
    let cpu_limit = role.setting("coreLimit", "kubernetes.*.limit.cores");
    if let Some(amount) = cpu_limit.scalar() {
        set("limits", "cpu", &amount, cpu_limit);
    }

    let (heap, memory_limit) = (
        role.setting("memory", "*.memory"),
        role.spec().get("memoryLimit"),
    );
    let memory = memory_mib(role, assumptions);
    set("requests", "memory", &format!("{memory}Mi"), heap);
    // The operator also accepts a Kubernetes quantity as the limit.
    match (mebibytes(memory_limit.text(), 1), memory_limit.non_empty()) {
        (Some(limit), _) => set("limits", "memory", &format!("{limit}Mi"), memory_limit),
        (None, Some(quantity)) => set("limits", "memory", quantity, memory_limit),
        (None, None) => set("limits", "memory", &format!("{memory}Mi"), heap),
    }

    for (key, amount) in role.conf_under("*.resource.") {
        if let Some(name) = key.strip_suffix(".amount")
            && !matches!(amount.text(), "" | "0")
        {
            match role.conf(&format!("*.resource.{name}.vendor")).non_empty() {
                Some(vendor) => set("limits", &format!("{vendor}/{name}"), amount.text(), amount),
                None => assumptions.push(
                    operator_assumption(
                        Impact::OutcomeUnknown,
                        amount.span,
                        format!(
                            "Spark's defaults set {}",
                            quote(&format!("spark.{}.resource.{name}.vendor", role.name))
                        ),
                    )
                    .help("Set the vendor in `sparkConf`, for example to `nvidia.com`."),
                ),
            }
        }
    }
    let gpu = role.spec().get("gpu");
    if let (Some(name), Some(count @ 1..)) =
        (gpu.get("name").non_empty(), gpu.get("quantity").int())
    {
        set("limits", name, &count.to_string(), gpu.get("quantity"));
        let condition = "the Spark operator's webhook, which adds `gpu` to the pods, is on";
        assumptions.push(operator_assumption(
            Impact::MayChangeEitherWay,
            gpu.span,
            condition,
        ));
    }
}

/// The heap and its overhead. An executor also has its off-heap memory and Python's memory.
fn memory_mib(role: &Role<'_>, assumptions: &mut Vec<Assumption>) -> i64 {
    let mut size = |value: &YamlNode, bare_unit: i64| {
        let size = mebibytes(value.non_empty()?, bare_unit);
        if size.is_none() {
            let condition = format!(
                "Spark accepts {} as an amount of memory",
                quote(value.text())
            );
            let help = "Write a whole number with a unit of the JVM, such as `512m` or `4g`.";
            assumptions.push(
                operator_assumption(Impact::OutcomeUnknown, value.span, condition).help(help),
            );
        }
        size
    };
    let heap = size(role.setting("memory", "*.memory"), MIB).unwrap_or(DEFAULT_MEMORY_MIB);
    let language = role.application.get("type").text();
    let factor = first_set([
        role.conf("*.memoryOverheadFactor"),
        role.conf("kubernetes.memoryOverheadFactor"),
        role.application.get("memoryOverheadFactor"),
    ]);
    let default_factor = if matches!(language, "Python" | "R") {
        0.4
    } else {
        0.1
    };
    let share = (heap as f64 * factor.text().parse().unwrap_or(default_factor)) as i64;
    let least = size(role.conf("*.minMemoryOverhead"), MIB).unwrap_or(MIN_OVERHEAD_MIB);
    let overhead = size(role.setting("memoryOverhead", "*.memoryOverhead"), MIB);
    let mut parts = vec![heap, overhead.unwrap_or(share.max(least))];
    if role.name == "executor" {
        if language == "Python" {
            parts.extend(size(role.conf("*.pyspark.memory"), MIB));
        }
        if role.conf("memory.offHeap.enabled").text() == "true" {
            parts.extend(size(role.conf("memory.offHeap.size"), 1));
        }
    }
    parts.into_iter().fold(0, i64::saturating_add)
}

/// Reads a size of the JVM, such as `4g`. A number without a unit counts `bare_unit` bytes.
fn mebibytes(text: &str, bare_unit: i64) -> Option<i64> {
    let text = text.trim().to_ascii_lowercase();
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = match text.strip_prefix(digits)? {
        "" => bare_unit,
        "b" => 1,
        "k" | "kb" => 1 << 10,
        "m" | "mb" => MIB,
        "g" | "gb" => 1 << 30,
        "t" | "tb" => 1 << 40,
        "p" | "pb" => 1 << 50,
        _ => return None,
    };
    let number = digits.parse::<i64>().ok().filter(|number| *number >= 0)?;
    Some(number.checked_mul(unit)? / MIB)
}
