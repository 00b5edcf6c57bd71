//! Why a workload of the cluster is not running. A workload is the top owner of its pods.
//!
//! No pool is counted here. A workload that runs or is stuck is explained from its own namespace and its pods' nodes.

mod diagnosis;
mod members;
mod query;
pub(crate) mod refusal;
mod stuck;

pub(crate) use members::workload_of;
pub use query::InvalidQuery;
pub use refusal::Refusal;
pub(crate) use stuck::Warnings;
pub use stuck::{Fault, Warning, stuck_pod, stuck_reason};

use crate::Decision;
use crate::check::FileDecision;
use crate::kueue::QueueDecision;
use crate::pools::SiteSnapshot;
use diagnosis::Diagnoser;
use query::Query;
use slotwise_api::{Kind, WhyQuery, WorkloadName, WorkloadPod, WorkloadState};
use slotwise_cluster::Cluster;
use slotwise_cluster::stores::admission::Namespace;
use slotwise_document::words;
use std::cmp::Reverse;
use std::rc::Rc;

const NEAREST_NAMES: usize = 3;

pub struct Answer {
    pub workloads: Vec<Explained>,
    pub nearest: Vec<WorkloadName>,
    pub unread: Vec<Kind>,
}

pub struct Explained {
    pub id: WorkloadName,
    pub gpus: i64,
    pub situation: Situation,
    pub pods: Vec<WorkloadPod>,
}

/// The worst thing that is true of a workload.
pub enum Situation {
    Running {
        /// The pods that its controllers have yet to create.
        missing: i64,
    },
    Completed,
    ScaledToZero,
    BeingDeleted,
    /// Another cluster runs the pods of this Job.
    ManagedElsewhere(String),
    JobFailed {
        job: String,
        reason: String,
        failed_pods: i64,
        backoff_limit: Option<i64>,
        /// A failed pod that still exists.
        fault: Option<Fault>,
    },
    PodFailed(Fault),
    /// Kueue says that the workload has failed, and no pod is left.
    FailedInKueue,
    Suspended,
    /// A suspended Job names this LocalQueue, but no Workload of the Job is loaded.
    SuspendedInQueue(String),
    Paused,
    /// Kueue's Workload has `active: false`.
    Deactivated,
    /// A controller keeps Kueue from admitting the Workload.
    AdmissionGated,
    /// Kueue has reserved quota in this ClusterQueue, and waits for an AdmissionCheck.
    AwaitsAdmissionChecks(String),
    InQueue(Box<QueueDecision>),
    Gated,
    NoPods {
        missing: i64,
        /// What Slotwise's own admission has against the template.
        refusal: Option<Refusal>,
        /// The controller's own report that it cannot create a pod.
        failed_create: Option<Warning>,
        /// How many pods of a Job have failed. The Job waits before each retry.
        failed_pods: i64,
    },
    /// The controller says that it has this many pods, but no pods are loaded.
    PodsNotLoaded(i64),
    Pending {
        check: Rc<FileDecision>,
        decision: Decision,
    },
    /// A pod has no node, and was not checked.
    Unchecked {
        scheduler_message: String,
        /// False if the limit on checks was reached.
        lacks_nodes: bool,
    },
    Stuck(Fault),
}

impl Situation {
    pub fn state(&self) -> WorkloadState {
        use Situation::*;
        match self {
            Running { .. } => WorkloadState::Running,
            Completed | ScaledToZero | BeingDeleted => WorkloadState::Finished,
            JobFailed { .. } | PodFailed(_) | FailedInKueue => WorkloadState::Failed,
            Suspended | Paused | Deactivated | AdmissionGated | AwaitsAdmissionChecks(_) => {
                WorkloadState::Queued
            }
            InQueue(_) | SuspendedInQueue(_) | Gated => WorkloadState::Queued,
            NoPods { .. } | ManagedElsewhere(_) => WorkloadState::NoPods,
            Pending { .. } | Unchecked { .. } | PodsNotLoaded(_) => WorkloadState::Pending,
            Stuck(_) => WorkloadState::Stuck,
        }
    }
}

pub fn explain(site: SiteSnapshot<'_>, asked: &WhyQuery) -> Result<Answer, InvalidQuery> {
    let query = Query::new(asked)?;
    let mut clusters: Vec<(&str, &Cluster)> = site.clusters.all(&site.pool_set.managers).collect();
    if let Some(manager) = &asked.manager {
        clusters.retain(|(owner, _)| owner == manager);
        if clusters.is_empty() {
            return Err(InvalidQuery::Manager(manager.clone()));
        }
    }
    let lists_healthy = query.name.is_some() || asked.all == Some(true);
    let mut workloads = Vec::new();
    let mut has_found_any = false;
    for &(manager, cluster) in &clusters {
        let mut diagnoser = Diagnoser::new(site, manager, cluster);
        for members in members::find(cluster, &query) {
            has_found_any = true;
            let explained = diagnoser.explain(&members);
            if lists_healthy || !explained.situation.state().is_healthy() {
                workloads.push(explained);
            }
        }
    }
    if !has_found_any && let Some(name) = query.namespace {
        ensure_namespace_exists(name, &clusters)?;
    }
    workloads.sort_by_key(|it| Reverse(it.situation.state()));
    let mut unread = Kind::CONTROLLERS.to_vec();
    unread.retain(|kind| clusters.iter().any(|(_, it)| !it.stores().knows(*kind)));
    let nearest = match query.name {
        Some(name) if workloads.is_empty() => nearest(name, &query, &clusters),
        _ => Vec::new(),
    };
    Ok(Answer {
        workloads,
        nearest,
        unread,
    })
}

/// An empty answer about a mistyped namespace would look like good news.
fn ensure_namespace_exists(name: &str, clusters: &[(&str, &Cluster)]) -> Result<(), InvalidQuery> {
    let mut names: Vec<&str> = Vec::new();
    for (_, cluster) in clusters {
        let table = cluster.stores().table::<Namespace>();
        if !table.is_known() || table.unreadable_in("").any(|it| it == name) {
            return Ok(());
        }
        names.extend(table.iter().map(|it| it.metadata.name.as_str()));
    }
    if names.is_empty() || names.contains(&name) {
        return Ok(());
    }
    Err(InvalidQuery::Namespace {
        name: name.to_owned(),
        nearest: words::nearest(name, &names).map(str::to_owned),
    })
}

/// The same name elsewhere, or a name that was clearly meant, is suggested alone.
/// Of the workloads with one name, those of the query's namespace come first.
fn nearest(typed: &str, query: &Query<'_>, clusters: &[(&str, &Cluster)]) -> Vec<WorkloadName> {
    let mut all = Vec::new();
    for (manager, cluster) in clusters {
        let found = members::find(cluster, &Query::default());
        all.extend(found.iter().map(|members| members.id(manager)));
    }
    all.sort_by_key(|it| Some(it.namespace.as_str()) != query.namespace);
    all.retain(|it| words::is_similar(typed, &it.name));
    let names: Vec<&str> = all.iter().map(|it| it.name.as_str()).collect();
    let closest = if names.contains(&typed) {
        vec![typed]
    } else {
        words::candidates(typed, &names)
    };
    let named = closest
        .iter()
        .flat_map(|name| all.iter().filter(move |it| it.name == *name));
    named.take(NEAREST_NAMES).cloned().collect()
}
