//! The size of the pods that usually hold a model.

use super::Portion;
use super::node::NodeGpus;
use foldhash::HashMap;
use slotwise_cluster::Resource;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct UsualSize {
    pub gpus: i64,
    /// In millicores.
    pub cpu: i64,
    pub memory: i64,
}

/// The size for a model that no pod holds.
impl Default for UsualSize {
    fn default() -> UsualSize {
        UsualSize {
            gpus: 1,
            cpu: 0,
            memory: 0,
        }
    }
}

/// The median of the pods that hold whole cards, in order of GPUs, CPU and memory. Of two medians, the smaller counts.
pub fn by_model<'a>(
    nodes: &[NodeGpus<'a>],
    portions: &[Portion<'a>],
) -> HashMap<&'a str, UsualSize> {
    let mut sizes: HashMap<&str, Vec<UsualSize>> = HashMap::default();
    for node in nodes.iter().filter(|node| node.has_whole_cards) {
        let own = sizes.entry(node.model).or_default();
        let held = portions.get(node.held.clone()).unwrap_or_default();
        // A pod has a portion for each device of its claims.
        for of_one_pod in held.chunk_by(|a, b| {
            a.cause.pod().map(std::ptr::from_ref) == b.cause.pod().map(std::ptr::from_ref)
        }) {
            let gpus: f64 = of_one_pod.iter().map(|portion| portion.gpus).sum();
            if let Some(pod) = of_one_pod.first().and_then(|portion| portion.cause.pod())
                && gpus >= 1.0
            {
                own.push(UsualSize {
                    gpus: gpus as i64,
                    cpu: pod.requests.get(&Resource::CPU),
                    memory: pod.requests.get(&Resource::MEMORY),
                });
            }
        }
    }
    let median = |(model, mut all): (&'a str, Vec<UsualSize>)| {
        let middle = all.len().checked_sub(1)? / 2;
        Some((model, *all.select_nth_unstable(middle).1))
    };
    sizes.into_iter().filter_map(median).collect()
}
