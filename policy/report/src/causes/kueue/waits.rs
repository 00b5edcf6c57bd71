//! What a workload waits for in Kueue.

use super::{cluster_queue, flavors, workload};
use crate::units::{IS, count, count_with_verb, plain_list};
use slotwise_decide::kueue::{KueueWait, QueueName, QuotaInUse, WorkloadName};
use slotwise_decide::values::FlavorRejection;
use slotwise_document::words::{self, quote};

const VICTIMS_SHOWN: usize = 5;

/// Without a capital letter and a last full stop. `name` is what to call the workload.
pub fn describe(queue: &QueueName, wait: &KueueWait, name: &str) -> String {
    let (title, local) = (cluster_queue(queue), quote(&queue.local));
    match wait {
        KueueWait::NotKnown => {
            format!("{name} waits until Kueue admits it from LocalQueue {local}")
        }
        KueueWait::Stopped {
            is_local_queue: true,
        } => format!("{name} waits because the `stopPolicy` of LocalQueue {local} holds the queue"),
        KueueWait::Stopped {
            is_local_queue: false,
        } => format!("{name} waits because the `stopPolicy` of {title} holds the queue"),
        KueueWait::BehindHead { ahead, head } => {
            let ahead = count_with_verb(*ahead, "workload", IS);
            let first = head.as_ref().map_or(String::new(), |it| {
                format!(". The first is {}", workload(it))
            });
            format!("{name} waits in {title}, which admits strictly in order. {ahead} ahead{first}")
        }
        KueueWait::ReservedFor(head) => format!(
            "{name} waits in {title}. Kueue keeps what is free for {}, which is first in another StrictFIFO queue",
            workload(head)
        ),
        KueueWait::NoQuota(in_use) => no_quota(in_use, name, &title),
        KueueWait::Evicts(victims) => {
            format!("{name} starts after Kueue evicts {}", victim_list(victims))
        }
        KueueWait::AdmissionChecks(checks) => {
            format!(
                "{name} waits for the AdmissionCheck {} of {title}",
                words::list_of(checks, "and")
            )
        }
        KueueWait::WrongFlavor { better, victims } => {
            let mut text = format!(
                "{name} would get a flavor whose nodes cannot run its pods. The pods can run on flavor {}, which has no free quota",
                quote(better)
            );
            if !victims.is_empty() {
                text += &format!(". Kueue would still evict {}", victim_list(victims));
            }
            text
        }
        KueueWait::IncompleteSlice { pods, slice_size } => format!(
            "{name} cannot start all its pods now. Kueue admits {}, but places only whole slices of {slice_size}, which leaves out {}",
            count(*pods, "pod"),
            count(pods % slice_size, "pod")
        ),
        KueueWait::DomainFull {
            assigned,
            fitting,
            first_node,
        } => format!(
            "{name} waits for room. Kueue assigns {} to the topology domain of node {}, where the scheduler can start {fitting}",
            count(*assigned, "pod"),
            quote(first_node)
        ),
    }
}

pub fn help(wait: &KueueWait) -> &'static str {
    match wait {
        KueueWait::NotKnown | KueueWait::ReservedFor(_) => {
            "Kueue starts the workload once the queue has quota for it."
        }
        KueueWait::Stopped { .. } => "Ask an admin to start the queue again, or use another queue.",
        KueueWait::BehindHead { .. } => {
            "Wait, or use another queue. A higher WorkloadPriorityClass moves a workload ahead."
        }
        KueueWait::NoQuota(_) => {
            "Wait for other workloads to end, request less, or use another queue."
        }
        KueueWait::Evicts(_) => {
            "The evicted workloads get their grace period, and go back to their queues."
        }
        KueueWait::AdmissionChecks(_) => {
            "An AdmissionCheck may wait for new nodes, or send the workload to another cluster."
        }
        KueueWait::WrongFlavor { .. } => {
            "Put the node labels of the right flavor in the pod's `nodeSelector`, so that the workload waits for that flavor."
        }
        KueueWait::IncompleteSlice { .. } => {
            "Make the number of pods a multiple of `kueue.x-k8s.io/podset-slice-size`. Partial admission does not keep slices whole."
        }
        KueueWait::DomainFull { .. } => {
            "Kueue ignores pod affinity and volumes. Unless the Topology's last level is the hostname, it also ignores taints and adds the nodes' room up."
        }
    }
}

fn victim_list(victims: &[WorkloadName]) -> String {
    let mut names: Vec<String> = victims.iter().take(VICTIMS_SHOWN).map(workload).collect();
    if victims.len() > VICTIMS_SHOWN {
        names.push(words::count(
            victims.len() - VICTIMS_SHOWN,
            "other workload",
        ));
    }
    plain_list(&names, "and")
}

fn no_quota(in_use: &QuotaInUse, name: &str, title: &str) -> String {
    let all = in_use.rejections.iter();
    let passing = all.filter(|it| {
        matches!(
            it.why,
            FlavorRejection::InUse { .. } | FlavorRejection::Topology(_)
        )
    });
    let mut text = format!("{name} waits in {title}");
    if in_use.admitted_pods > 0 {
        text = format!(
            "{name} gets quota for {} now, and the rest wait in {title}",
            count(in_use.admitted_pods, "pod")
        );
    }
    match flavors::main_reasons(passing).as_slice() {
        [] => {}
        reasons => text += &format!(": {}", flavors::describe(reasons)),
    }
    if let Some(resource) = &in_use.resource
        && !in_use.holders.is_empty()
    {
        let held = |(holder, amount): &(WorkloadName, i64)| {
            format!(
                "{} ({})",
                workload(holder),
                flavors::amount_of(resource, *amount)
            )
        };
        let mut holders: Vec<String> = in_use.holders.iter().map(held).collect();
        if in_use.other_holders > 0 {
            holders.push(words::count(in_use.other_holders, "other workload"));
        }
        text += &format!(". Quota is held by {}", plain_list(&holders, "and"));
    }
    if in_use.ahead > 0 {
        text += &format!(". {} ahead", count_with_verb(in_use.ahead, "workload", IS));
    }
    text
}
