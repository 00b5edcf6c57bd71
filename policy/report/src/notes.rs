//! The findings that stand beside a verdict, and do not change it.

use crate::causes::{agents, rollout, scale_up};
use crate::site;
use crate::subject::{Subject, sentence};
use crate::units::{count, shares};
use slotwise_api::CpuPreference;
use slotwise_decide::note::{PodSetNote, QueueOffer, WorkloadNote};
use slotwise_decide::values::Kind;
use slotwise_document::words::{self, quote};
use slotwise_document::{Change, Code, Finding, Span, YamlNode};
use slotwise_frontends::admission::plugins::cpu_preference::{self, PREFERRED};

pub fn of_pod_set(note: &PodSetNote, subject: Subject<'_>) -> Finding {
    match note {
        PodSetNote::NodeGroupAtLimit(group, limit) => scale_up::at_limit(group, limit, subject),
        PodSetNote::RolloutStalls(stall) => rollout::finding(*stall, subject),
        PodSetNote::OrderMatters => Code::OrderMatters
            .at(subject.set.places.size, "The pods constrain each other, so how many start depends on the order in which the scheduler takes them.")
            .help("The verdict assumes an order that lets the most pods start."),
        PodSetNote::PodsNotLoaded => site::notes::pods_not_loaded(),
        PodSetNote::DependsOnTolerationPlugin { is_on } => site::notes::depends_on_plugin("The verdict", *is_on),
        PodSetNote::MayTakeGpuNode { nodes, zero_request, preference } => may_take_gpu_node(*nodes, *zero_request, preference.as_ref(), subject),
        PodSetNote::AddedByCluster(mutation) => Code::AddedByCluster.at(mutation.span, &mutation.message).help(&mutation.help),
        PodSetNote::GetsGpuShare(found, span) => {
            let message = format!(
                "On {} that the pod can use, each `nvidia.com/gpu` is {}, and not a whole GPU.",
                words::count(found.nodes, "node"),
                shares(&found.kinds)
            );
            Code::SharedDevices.at(*span, message).help("If you need a whole GPU, select other nodes.")
        }
        PodSetNote::MissingDevices(devices) => site::device_plugin::finding(devices),
        PodSetNote::WrongGpuLabel(wrong) => site::notes::wrong_gpu_label(wrong),
    }
}

fn may_take_gpu_node(
    nodes: usize,
    zero_request: Option<Span>,
    preference: Option<&CpuPreference>,
    subject: Subject<'_>,
) -> Finding {
    let (nodes, places) = (words::count(nodes, "GPU node"), &subject.set.places);
    let finding = match zero_request {
        Some(span) => Code::CpuTaskOnGpuNode.at(span, format!("A request for 0 GPUs makes the pod tolerate the GPU taint, so the pod may land on {nodes}.")),
        None => Code::CpuTaskOnGpuNode.at(places.size, format!("The task has no slots, and may land on {nodes}.")),
    };
    let finding = finding
        .help("There the pod takes CPU and memory that the GPUs need. Prefer nodes without GPUs.");
    let terms = subject
        .set
        .template
        .spec()
        .at("affinity.nodeAffinity")
        .get(PREFERRED);
    let Some(preference) = preference.filter(|it| !cpu_preference::is_in_terms(it, terms)) else {
        return finding;
    };
    // The task's list replaces its pool's, so the fix repeats the terms that the pod already has.
    let mut terms = terms.items().to_vec();
    terms.push(cpu_preference::term(preference));
    let path = [
        &places.spec_path[..],
        &["affinity", "nodeAffinity", PREFERRED],
    ]
    .concat();
    finding.fix(
        "Prefer nodes without GPUs",
        Change::set(places.root, &path, YamlNode::list(terms)),
    )
}

pub fn of_workload(note: &WorkloadNote, subject: Subject<'_>) -> Finding {
    match note {
        WorkloadNote::NoNodesLoaded => Code::NoCluster
            .anywhere("No nodes are loaded, so Slotwise cannot tell whether the pods start.")
            .help(site::notes::how_to_load()),
        WorkloadNote::NoAgentsLoaded { manager, span } => site::notes::no_agents(manager, *span),
        WorkloadNote::LeavesPool {
            finding,
            gained,
            lost,
        } => with_changed_nodes(finding.clone(), gained, lost),
        WorkloadNote::AgentsRefuse(shortage) => agents::shortage(shortage).error(),
        WorkloadNote::LargerThanPartition {
            scheduler,
            slots,
            total,
            span,
        } => {
            let message = format!(
                "The task needs {}, but all of pool {} has only {total}.",
                count(*slots, "slot"),
                quote(subject.pool.unwrap_or_default())
            );
            let help = format!(
                "The master passes the task on, and {scheduler} may refuse it or hold it. Ask for fewer slots."
            );
            Code::RequestTooLarge.at(*span, message).help(help)
        }
        WorkloadNote::CheckpointGcStuck {
            pool,
            selects_a_node,
            span,
        } => {
            let why = if *selects_a_node {
                "fits on none of the nodes that it selects"
            } else {
                "selects no node whose taints it tolerates"
            };
            let message = format!(
                "The experiment's old checkpoints would not be deleted: the pod that deletes them runs in pool {}, and {why}.",
                quote(pool)
            );
            Code::CheckpointGcStuck.at(*span, message).help(
                "That pod has no GPU, but gets the experiment's pod spec on top of the pool's GPU spec. \
                 Ask an admin to set `task_container_defaults.checkpoint_gc_pod_spec`.",
            )
        }
        WorkloadNote::FitsInOtherPools {
            must_wait,
            pools,
            has_more,
            span,
        } => {
            let names = words::list_of(pools.iter().map(|(label, _)| label), "or");
            let others = if *has_more { ", among others" } else { "" };
            let name = subject.short_name();
            let (code, outcome) = if *must_wait {
                (
                    Code::WaitsElsewhere,
                    format!("would wait in pool {names}{others}, and start once there is room"),
                )
            } else {
                (
                    Code::FitsElsewhere,
                    format!("would start now in pool {names}{others}"),
                )
            };
            let mut finding = code
                .at(*span, sentence(&format!("{name} {outcome}")))
                .help("Another pool may have other hardware.");
            for (label, changes) in pools {
                finding = finding.fix_all(format!("Use pool {}", quote(label)), changes.clone());
            }
            finding
        }
        WorkloadNote::StartsInQueue {
            offer,
            changes,
            span,
        } => queue_offer(offer, changes, *span, subject),
        WorkloadNote::FitsWithFewerSlots {
            pool,
            slots,
            changes,
            span,
        } => {
            let (slots, pool) = (count(*slots, "slot"), quote(pool));
            Code::FitsElsewhere
                .at(
                    *span,
                    format!(
                        "With {slots}, {} would start now in pool {pool}.",
                        subject.short_name()
                    ),
                )
                .help("Check that your code can run on fewer slots.")
                .fix_all(format!("Use {slots} in pool {pool}"), changes.clone())
        }
    }
}

fn queue_offer(
    offer: &QueueOffer,
    changes: &[Change],
    span: Span,
    subject: Subject<'_>,
) -> Finding {
    let (preposition, choice, help) = match offer {
        QueueOffer::Queue(name) => (
            "in",
            format!("LocalQueue {}", quote(name)),
            "Another queue may have other hardware, or belong to another team.",
        ),
        QueueOffer::Pods { count: pods, role } => {
            let noun = if role.is_empty() {
                "pod".to_owned()
            } else {
                format!("{} pod", quote(role))
            };
            (
                "with",
                count(*pods, &noun),
                "Check that your code can run with fewer pods at once.",
            )
        }
        QueueOffer::Gpus(gpus) => (
            "with",
            format!("{} for each pod", count(*gpus, "GPU")),
            "Check that your code can run on fewer GPUs.",
        ),
    };
    let message = sentence(&format!(
        "{} would start now {preposition} {choice}",
        subject.short_name()
    ));
    Code::FitsElsewhere
        .at(span, message)
        .help(help)
        .fix_all(format!("Use {choice}"), changes.to_vec())
}

fn with_changed_nodes(mut finding: Finding, gained: &[String], lost: &[String]) -> Finding {
    let mut effects = Vec::new();
    for (verb, nodes) in [("gains", gained), ("loses", lost)] {
        if !nodes.is_empty() {
            effects.push(format!(
                "{verb} {} ({})",
                words::count(nodes.len(), "node"),
                words::list_of(nodes, "and")
            ));
        }
    }
    if !effects.is_empty() {
        finding.message += &format!(" The task {}.", effects.join(" and "));
    }
    finding
}

/// What no loaded object shows, for a workload that starts now or later.
pub fn unchecked(kinds_not_loaded: Option<&[Kind]>, of_platform: Option<&str>) -> Option<String> {
    let mut sentences = Vec::new();
    if let Some(kinds) = kinds_not_loaded {
        sentences.push("Not checked: image pulls, Secrets, ConfigMaps, network shares, and admission webhooks and policies.".to_owned());
        if !kinds.is_empty() {
            sentences.push(format!(
                "No {} are loaded.",
                site::notes::any_of_kinds(kinds)
            ));
        }
    }
    sentences.extend(of_platform.map(str::to_owned));
    (!sentences.is_empty()).then(|| sentences.join(" "))
}
