//! The sentences about Kueue's ClusterQueues.

use crate::causes::kueue::never::inactive;
use slotwise_decide::kueue::Blocked;
use slotwise_decide::values::{InactiveQueue, Resource};
use slotwise_document::words::{self, quote};

pub fn blocked(queue: &str, flavor: &str, why: &Blocked) -> String {
    let queue = format!("ClusterQueue {}", quote(queue));
    match why {
        Blocked::Inactive(why @ InactiveQueue::NotLoaded(_)) => {
            format!(
                "Slotwise cannot tell what {queue} admits, because {}.",
                inactive(why)
            )
        }
        Blocked::Inactive(why) => format!("{queue} admits nothing, because {}.", inactive(why)),
        Blocked::NoLocalQueue => {
            format!("{queue} admits nothing, because no LocalQueue points to it.")
        }
        Blocked::NoOpenLocalQueue => format!(
            "{queue} admits nothing, because each of its LocalQueues is stopped, or is in a namespace that its \
             `namespaceSelector` does not select."
        ),
        Blocked::BehindHead(head) => format!(
            "{queue} is StrictFIFO, so a new job waits behind {} {}, unless the job has a higher priority.",
            head.kind,
            quote(&format!("{}/{}", head.namespace, head.name))
        ),
        Blocked::AdmissionChecks(checks) => {
            let checks: Vec<&str> = checks.iter().map(String::as_str).collect();
            format!(
                "In {queue}, a job of flavor {} first waits for AdmissionCheck {}.",
                quote(flavor),
                words::list(&checks, "and")
            )
        }
    }
}

/// `queue` is `None` if only the sum of all quotas is too large.
pub fn quota_above_nodes(
    queue: Option<&str>,
    flavor: &str,
    resource: &Resource,
    quota: i64,
    on_nodes: i64,
) -> String {
    let subject = match queue {
        Some(name) => format!("ClusterQueue {} has a quota of", quote(name)),
        None => "The quotas add up to".to_owned(),
    };
    format!(
        "{subject} {} {} in flavor {}, but the flavor's nodes have {}. Kueue may admit jobs that find no node.",
        resource.rounded(quota),
        quote(resource.name()),
        quote(flavor),
        resource.rounded(on_nodes)
    )
}
