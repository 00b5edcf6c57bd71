//! Why each ResourceFlavor does not take a workload.

use crate::units::{amount, count};
use slotwise_decide::values::{FlavorRejection, RejectedFlavor, Resource, TopologyShortage};
use slotwise_document::words::{self, quote};

const FLAVORS_SHOWN: usize = 4;

pub fn amount_of(resource: &Resource, number: i64) -> String {
    match *resource {
        Resource::PODS => count(number, "pod"),
        _ => amount(resource, &resource.quantity(number), false),
    }
}

/// One reason for each flavor. A shortage of devices comes before a shortage of CPU or memory.
pub fn main_reasons<'r>(
    rejections: impl Iterator<Item = &'r RejectedFlavor>,
) -> Vec<&'r RejectedFlavor> {
    let mut main: Vec<&RejectedFlavor> = Vec::new();
    for rejected in rejections {
        let lacks_devices = matches!(&rejected.why, FlavorRejection::InUse { resource, .. } if resource.is_extended());
        match main
            .iter_mut()
            .find(|known| known.flavor == rejected.flavor)
        {
            Some(known) if lacks_devices || known.pod_set < rejected.pod_set => *known = rejected,
            Some(_) => {}
            None => main.push(rejected),
        }
    }
    main
}

/// Clauses with semicolons between them.
pub fn describe(rejections: &[&RejectedFlavor]) -> String {
    let mut clauses: Vec<String> = rejections
        .iter()
        .take(FLAVORS_SHOWN)
        .map(|it| clause(it))
        .collect();
    if rejections.len() > FLAVORS_SHOWN {
        let others = words::count(rejections.len() - FLAVORS_SHOWN, "other flavor");
        clauses.push(format!("{others} cannot take the pods either"));
    }
    clauses.join("; ")
}

fn clause(rejected: &RejectedFlavor) -> String {
    let why = match &rejected.why {
        FlavorRejection::Taint(taint) => {
            format!(
                "has the taint {}, which the pod template does not tolerate",
                quote(&taint.to_string())
            )
        }
        FlavorRejection::NodeLabels(labels) => {
            format!(
                "has nodes with {}, which the pod's selector or affinity rules out",
                words::list_of(labels, "and")
            )
        }
        FlavorRejection::HasNoTopology => {
            "has no `topologyName`, but the pods ask for a topology".to_owned()
        }
        FlavorRejection::NeedsTopology => "takes only pods that ask for a topology".to_owned(),
        FlavorRejection::LacksLevel { level, levels } => {
            format!(
                "has no topology level {}, only {}",
                quote(level),
                words::list_of(levels, "and")
            )
        }
        FlavorRejection::AboveMaximum {
            resource,
            requested,
            most,
        } => format!(
            "allows at most {} of the {} needed",
            resource.quantity(*most),
            amount_of(resource, *requested)
        ),
        FlavorRejection::InUse {
            resource,
            requested,
            available,
        } => format!(
            "has free quota for {} of the {} needed",
            resource.rounded(*available),
            amount_of(resource, *requested)
        ),
        FlavorRejection::Topology(shortage) => topology(shortage),
    };
    format!("flavor {} {why}", quote(&rejected.flavor))
}

fn topology(shortage: &TopologyShortage) -> String {
    let mut text = format!(
        "has room for {} of {}",
        shortage.fitting,
        count(shortage.needed, "pod")
    );
    match &shortage.required_level {
        Some(level) => text += &format!(" within one {}", quote(level)),
        None => text += " on its nodes",
    }
    if let Some((level, size)) = &shortage.slices {
        text += &format!(", in slices of {size} for each {}", quote(level));
    }
    text
}
