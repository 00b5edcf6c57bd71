//! How many notebooks of each size a pool holds.
//!
//! Trying a pod for each size in each pool would be slow. But most sizes only set requests, so such
//! a size is tried once on every node, and each pool adds up the nodes that it may use.

use foldhash::HashMap;
use slotwise_api::SizeCount;
use slotwise_engine::placement::Diagnosis;
use slotwise_engine::scheduling::{ClusterView, Filters, PodInfo, node_resources, shortlist};
use slotwise_engine::{Destination, placement};
use slotwise_frontends::admission::plugins;
use slotwise_frontends::platforms::{Notebooks, Size};

pub struct SizeCounter<'a> {
    notebooks: &'a dyn Notebooks,
    destination: Destination<'a>,
    view: ClusterView<'a>,
    /// By a size's name and a number of GPUs.
    footprints: HashMap<(&'a str, i64), Footprint>,
    /// By a pool, the GPUs and the extended resources of its pod. Both bring tolerations.
    open_nodes: HashMap<(usize, i64, Vec<String>), Vec<usize>>,
    /// By a pool and the GPUs that a user asks for.
    gpus: HashMap<(usize, i64), i64>,
}

/// How one set of requests fits on the nodes.
#[derive(Default)]
struct Footprint {
    extended: Vec<String>,
    /// By a node's index: how many pods fit, ignoring selectors and taints.
    room: Vec<i64>,
}

impl<'a> SizeCounter<'a> {
    pub fn new(
        notebooks: &'a dyn Notebooks,
        destination: Destination<'a>,
        view: ClusterView<'a>,
    ) -> SizeCounter<'a> {
        SizeCounter {
            notebooks,
            destination,
            view,
            footprints: HashMap::default(),
            open_nodes: HashMap::default(),
            gpus: HashMap::default(),
        }
    }

    /// A notebook without a size, and then each size.
    pub fn counts(&mut self, pool: usize) -> Vec<SizeCount> {
        let sizes = std::iter::once(None).chain(self.notebooks.sizes().iter().map(Some));
        let count = |size: Option<&'a Size>| SizeCount {
            name: size.map(|size| size.name.clone()),
            without_gpu: self.copies(pool, size, 0),
            with_gpu: self.copies(pool, size, 1),
        };
        sizes.map(count).collect()
    }

    pub fn copies(&mut self, pool: usize, size: Option<&'a Size>, asked: i64) -> i64 {
        if let Some(size) = size
            && size.sets_only_requests
        {
            return self.by_footprint(pool, &size.name, asked);
        }
        let name = size.map(|size| size.name.as_str());
        let Some(pod) = notebook_pod(self.notebooks, self.destination, pool, name, asked) else {
            return 0;
        };
        let among = shortlist(&pod.constraints, self.view.cluster());
        placement::copies(&pod, &self.view, among, i64::MAX)
    }

    fn by_footprint(&mut self, pool: usize, size: &'a str, asked: i64) -> i64 {
        let SizeCounter {
            notebooks,
            destination,
            ref view,
            ..
        } = *self;
        let pod = || notebook_pod(notebooks, destination, pool, Some(size), asked);
        let gpus = *self
            .gpus
            .entry((pool, asked))
            .or_insert_with(|| notebooks.gpus(pool, asked));
        let footprint = self.footprints.entry((size, gpus));
        let footprint = footprint.or_insert_with(|| {
            pod()
                .map(|pod| Footprint::new(pod, view))
                .unwrap_or_default()
        });
        let open = self
            .open_nodes
            .entry((pool, gpus, footprint.extended.clone()));
        let open =
            open.or_insert_with(|| pod().map(|pod| open_nodes(&pod, view)).unwrap_or_default());
        let room = open.iter().filter_map(|index| footprint.room.get(*index));
        room.fold(0, |sum, room| sum.saturating_add(*room))
    }
}

fn notebook_pod(
    notebooks: &dyn Notebooks,
    destination: Destination<'_>,
    pool: usize,
    size: Option<&str>,
    gpus: i64,
) -> Option<PodInfo> {
    plugins::pod_info(notebooks.notebook(pool, size, gpus)?, destination)
}

impl Footprint {
    fn new(pod: PodInfo, view: &ClusterView<'_>) -> Footprint {
        let room = |index| match view.node_with_usage(index) {
            Some((node, usage)) => {
                node_resources::copies(&pod.needs_on(node), node, &usage.requested)
            }
            None => 0,
        };
        Footprint {
            room: (0..view.cluster().node_infos().len()).map(room).collect(),
            extended: pod.constraints.extended,
        }
    }
}

/// The nodes that would take the pod if it requested nothing.
fn open_nodes(pod: &PodInfo, view: &ClusterView<'_>) -> Vec<usize> {
    let mut without_requests = pod.clone();
    without_requests.needs.clear();
    let among = shortlist(&pod.constraints, view.cluster());
    Diagnosis::new(
        &without_requests,
        &Filters::new(&without_requests, view),
        view,
        among,
    )
    .passed
}
