//! The priority and the preemption policy that a pod gets from its class, or from the default one.

use super::Admission;
use crate::assumption::{Assumption, Impact};
use crate::submission::{OwnPriority, Template};
use slotwise_cluster::records::Lookup;
use slotwise_cluster::records::rules::PriorityClass;
use slotwise_document::words::quote;
use slotwise_document::{Code, YamlNode, words};

/// The API server makes these itself.
pub const CRITICAL_CLASSES: [(&str, i64); 2] = [
    ("system-node-critical", 2_000_001_000),
    ("system-cluster-critical", 2_000_000_000),
];

struct Rank {
    class: String,
    value: i64,
    never_preempts: bool,
}

impl Rank {
    fn of(class: &PriorityClass) -> Rank {
        Rank {
            class: class.metadata.name.clone(),
            value: class.value,
            never_preempts: class.preemption_policy == "Never",
        }
    }
}

pub fn apply(template: &mut Template, admission: &mut Admission<'_>) {
    let named = template.spec().get("priorityClassName");
    let rank = if named.is_unset() {
        let defaults = admission
            .destination
            .lister
            .all::<PriorityClass>()
            .filter(|class| class.is_default);
        defaults.min_by_key(|class| class.value).map(Rank::of)
    } else if let Some(own) = template.own_priority {
        Some(of_the_platform(named.text(), own, admission))
    } else {
        find(named, admission)
    };
    let Some(rank) = rank else {
        if named.is_unset() {
            without_a_class(template.spec(), admission);
        }
        return;
    };

    let policy = if rank.never_preempts {
        "Never"
    } else {
        "PreemptLowerPriority"
    };
    let settled: [(&str, YamlNode); 3] = [
        ("priorityClassName", rank.class.as_str().into()),
        ("priority", rank.value.into()),
        ("preemptionPolicy", policy.into()),
    ];
    for (key, value) in settled {
        let own = template.spec().get(key);
        if own.is_null() || own.str() == Some("") {
            template.pod.set_at(&["spec", key], value);
        } else if own.scalar() != value.scalar() {
            let theirs = quote(&value.scalar().unwrap_or_default());
            let message = format!(
                "The priority class {} sets `{key}` to {theirs}, which this contradicts.",
                quote(&rank.class)
            );
            let finding = Code::ClusterConflict.at(own.span, message);
            admission
                .findings
                .add(finding.help(format!("Leave `{key}` out.")).removable());
        }
    }
}

fn of_the_platform(class: &str, own: OwnPriority, admission: &mut Admission<'_>) -> Rank {
    let rank = |value, never_preempts| Rank {
        class: class.to_owned(),
        value,
        never_preempts,
    };
    let value = match own {
        OwnPriority::Made { value, preempts } => return rank(value, !preempts),
        OwnPriority::Installed { value } => value,
    };
    match admission.destination.lister.get::<PriorityClass>("", class) {
        Lookup::Found(found) => return Rank::of(found),
        Lookup::Unknown => {}
        Lookup::Missing => {
            let condition = format!("the priority class {} is created first", quote(class));
            let assumption = Assumption::new("not-loaded", Impact::MayNotStart, condition);
            admission
                .assume(assumption.help("The cluster lacks it. The platform's chart installs it."));
        }
    }
    rank(value, true)
}

/// The pod names no class, and no default one is known.
fn without_a_class(spec: &YamlNode, admission: &mut Admission<'_>) {
    let departures = [
        ("priority", spec.get("priority").int().unwrap_or(0) != 0),
        (
            "preemptionPolicy",
            spec.get("preemptionPolicy").text() == "Never",
        ),
    ];
    for (key, _) in departures.into_iter().filter(|(_, departs)| *departs) {
        let span = spec.key_span(key);
        let message =
            format!("`{key}` is not allowed without the `priorityClassName` that sets it.");
        let finding = Code::InvalidValue.at(span, message);
        admission
            .findings
            .add(finding.help(format!("Leave `{key}` out.")).removable());
        if admission.destination.cluster.is_some()
            && !admission.destination.lister.knows::<PriorityClass>()
        {
            let condition = format!("no default priority class sets this `{key}`");
            admission.assume_unloaded(&condition, Impact::MayBeAdmitted, span);
        }
    }
}

fn find(named: &YamlNode, admission: &mut Admission<'_>) -> Option<Rank> {
    let (lister, name) = (admission.destination.lister, named.text());
    let rank = |value, never_preempts| Rank {
        class: name.to_owned(),
        value,
        never_preempts,
    };
    if let Some((_, value)) = CRITICAL_CLASSES.iter().find(|(class, _)| *class == name) {
        return Some(rank(*value, false));
    }
    match lister.get::<PriorityClass>("", name) {
        Lookup::Found(class) => Some(Rank::of(class)),
        Lookup::Missing => {
            let names: Vec<&str> = lister
                .all::<PriorityClass>()
                .map(|each| each.metadata.name.as_str())
                .collect();
            let finding = Code::UnknownClass
                .at(
                    named.span,
                    format!("The cluster has no priority class {}.", quote(name)),
                )
                .help(format!(
                    "Only an admin can create one. It has {}.",
                    words::list(&names, "and")
                ));
            admission
                .findings
                .add(finding.suggest(words::nearest(name, &names)));
            None
        }
        Lookup::Unknown => {
            let cluster = admission.destination.cluster?;
            let condition = format!("the priority class {} exists", quote(name));
            admission.assume_unloaded(&condition, Impact::MayNotStart, named.span);
            // A pod of the class shows its value.
            let peer = cluster.pods().find(|pod| pod.priority_class == name);
            if peer.is_none() {
                let condition = format!("the priority class {} has the value 0", quote(name));
                admission.assume_unloaded(&condition, Impact::MayChangeWait, named.span);
            }
            peer.map(|peer| rank(peer.priority, peer.never_preempts))
        }
    }
}
