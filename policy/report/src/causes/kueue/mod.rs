//! What Kueue does with a workload, in words.

pub mod assumptions;
mod flavors;
pub mod never;
pub mod waits;

use crate::subject::is_plain_kind;
use crate::units::{count, plain_list};
use slotwise_decide::kueue::{QueueDecision, QueueName, QueueOutcome, Reservation, WorkloadName};
use slotwise_document::words::quote;

fn cluster_queue(queue: &QueueName) -> String {
    format!("ClusterQueue {}", quote(&queue.cluster))
}

/// "Job `vision/train`".
fn workload(name: &WorkloadName) -> String {
    let is_plain = is_plain_kind(&name.kind);
    let kind = if is_plain { &name.kind } else { "Workload" };
    format!(
        "{kind} {}",
        quote(&format!("{}/{}", name.namespace, name.name))
    )
}

/// "in ClusterQueue `vision`, on flavor `h100`, with borrowed quota".
fn place(queue: &QueueName, reservation: &Reservation) -> String {
    let mut place = format!("in {}", cluster_queue(queue));
    let flavors: Vec<String> = reservation.flavors.iter().map(|it| quote(it)).collect();
    match flavors.len() {
        0 => {}
        1 => place += &format!(", on flavor {}", flavors.concat()),
        _ => place += &format!(", on flavors {}", plain_list(&flavors, "and")),
    }
    if reservation.borrows {
        place += ", with borrowed quota";
    }
    place
}

/// The sentences that end the summary of a workload for which Kueue reserves quota. `name` is such as "the Job".
pub fn admission(decision: &QueueDecision, name: &str, starts_now: bool) -> Option<String> {
    let reservation = decision.reservation.as_ref()?;
    let place = place(&decision.queue, reservation);
    let mut text = match &decision.outcome {
        QueueOutcome::Admitted if starts_now => format!("Kueue admits {name} {place}."),
        _ if decision.evicts() => {
            format!("Kueue then admits {name} {place}.")
        }
        _ => format!(
            "Kueue reserves quota now {place}, and {name} holds that quota even for pods that have no node."
        ),
    };
    if let Some((admitted, asked)) = reservation.partial {
        text += &format!(
            " Partial admission lowers its {} to {admitted}.",
            count(asked, "pod")
        );
    }
    Some(text)
}
