//! Where Kueue queues a workload.

use super::Conditions;
use crate::words::count;
use leptos::prelude::*;
use slotwise_api::QueuePosition;

#[component]
pub fn QueueFacts(queue: Option<QueuePosition>) -> impl IntoView {
    let queue = queue?;
    let names = format!(
        "LocalQueue `{}`, in ClusterQueue `{}`",
        queue.local_queue, queue.cluster_queue
    );
    let flavor = queue.flavor.as_ref().map(|flavor| {
        if queue.borrows {
            format!("`{flavor}`, with quota borrowed from the cohort")
        } else {
            format!("`{flavor}`, without borrowing")
        }
    });
    // Without the Workloads, a 0 would not mean that the queue is empty.
    let ahead = (queue.ahead > 0).then(|| count(queue.ahead, "pending Workload"));
    Some(view! {
        <Conditions heading="Queue" texts=vec![names] />
        <Conditions heading="Flavor" texts=Vec::from_iter(flavor) />
        <Conditions heading="Ahead" texts=Vec::from_iter(ahead) />
    })
}
