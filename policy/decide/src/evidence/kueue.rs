//! What a pod set's Kueue queue has against it.

use super::Placed;
use crate::assumption::{Assumption, Condition, KueueCondition};
use crate::cause::KueueRefusal;
use slotwise_engine::scheduling::queue::{Queue, QueueRejection};
use slotwise_frontends::submission::Lifetime;

/// `None` for a pod set that names no queue, or whose queue is not loaded.
fn queue_of(placed: Placed<'_>) -> Result<Option<Queue<'_>>, QueueRejection<'_>> {
    let Placed { workload, set, .. } = placed;
    let Some(name) = set.template.queue.non_empty() else {
        return Ok(None);
    };
    if set.count <= 0 {
        return Ok(None);
    }
    let Some(queue) = Queue::find(placed.destination.lister, set.template.namespace(), name)?
    else {
        return Ok(None);
    };
    // Kueue admits a job as a whole, and the pods of a service one by one.
    let admitted = |count: i64| count.min(workload.min_admitted_pods.unwrap_or(count));
    let at_once = match workload.lifetime {
        Lifetime::Ends => admitted(set.count),
        _ => 1,
    };
    let together: Vec<_> = placed
        .group
        .iter()
        .map(|set| (set.pod, admitted(set.count)))
        .collect();
    match queue.rejection(placed.pod, at_once, &together) {
        Some(rejection) => Err(rejection),
        None => Ok(Some(queue)),
    }
}

pub fn refusal(placed: Placed<'_>) -> Option<KueueRefusal> {
    Some(match queue_of(placed).err()? {
        QueueRejection::NoLocalQueue => KueueRefusal::NoLocalQueue,
        QueueRejection::NoClusterQueue(queue) => KueueRefusal::NoClusterQueue(queue.to_owned()),
        QueueRejection::OtherNamespaces(queue) => {
            KueueRefusal::NamespaceNotSelected(queue.to_owned())
        }
        QueueRejection::Uncovered(queue, resource) => KueueRefusal::ResourceNotCovered {
            queue: queue.to_owned(),
            resource,
        },
        QueueRejection::NoFlavor(queue, resource) => KueueRefusal::NoFlavor {
            queue: queue.to_owned(),
            resource,
        },
        QueueRejection::AboveQuota {
            queue,
            resource,
            asked,
            most,
        } => KueueRefusal::AboveQuota {
            queue: queue.to_owned(),
            resource,
            requested: asked,
            most,
        },
    })
}

pub fn assumption(placed: Placed<'_>) -> Option<Assumption> {
    let condition = match queue_of(placed) {
        Err(QueueRejection::Uncovered(..)) => KueueCondition::ResourceNotExcluded,
        Ok(Some(queue)) if queue.is_held() => KueueCondition::StopPolicyLifted,
        Ok(Some(queue)) if queue.borrows() => KueueCondition::CohortLends,
        _ => return None,
    };
    Some(Condition::Kueue(condition).at(placed.set.template.queue.span))
}
