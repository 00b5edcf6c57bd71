//! One workload on its way through a check, and its admission.

use super::PodSetDecision;
use super::queue::Kueue;
use crate::cause::Unknown;
use crate::kueue::QueueDecision;
use crate::note::WorkloadNote;
use crate::pools::SiteSnapshot;
use slotwise_api::{FileKind, PoolRef};
use slotwise_cluster::{Cluster, Pod};
use slotwise_document::Findings;
use slotwise_engine::Destination;
use slotwise_engine::placement::rollout;
use slotwise_engine::scheduling::PodInfo;
use slotwise_frontends::admission::plugins::{Admission, cpu_preference, feature_gates};
use slotwise_frontends::assumption::Assumption;
use slotwise_frontends::platforms::determined::Task;
use slotwise_frontends::platforms::{DEFAULT_MANAGER, shared};
use slotwise_frontends::submission::{Lifetime, Submission};
use slotwise_frontends::workloads::helm_hook::HelmHook;
use std::sync::Arc;

#[derive(Default)]
pub struct Entry {
    pub kind: Option<FileKind>,
    pub submission: Submission,
    /// The manager whose cluster it runs on, if it has no pool.
    pub manager: Option<String>,
    pub task: Option<Task>,
    /// Set for a pod of the cluster, which the API server has already admitted.
    pub stored: Option<Pod>,
    /// Its kind has no adapter, so the check reports only what is wrong with it.
    pub is_foreign: bool,
    pub hook: Option<HelmHook>,
    /// Why the workload's pods are not known. Such a workload is not tried on a cluster.
    pub unknown: Option<Unknown>,
    /// What the adapter and admission found. An error among them refuses the workload.
    pub findings: Findings,
    pub notes: Vec<WorkloadNote>,
    /// Its pool, with the pool's label.
    pub pool: Option<(PoolRef, String)>,
    /// One for each pod set. Empty until the workload is tried on a cluster.
    pub pod_sets: Vec<PodSetDecision>,
    /// The assumptions that hold for all of its pod sets.
    pub assumptions: Vec<Assumption>,
    /// Set if Kueue manages the workload.
    pub queue: Option<QueueDecision>,
}

/// A workload whose pods have passed admission.
pub struct Admitted<'a> {
    /// One for each pod set.
    pub pods: Vec<(PodInfo, Admission<'a>)>,
    /// The running pods that the workload replaces.
    pub old_pods: Vec<Arc<Pod>>,
}

impl Entry {
    pub fn new(kind: Option<FileKind>, mut submission: Submission, findings: Findings) -> Entry {
        let assumptions = std::mem::take(&mut submission.workload.assumptions);
        Entry {
            kind,
            submission,
            findings,
            assumptions,
            ..Entry::default()
        }
    }

    /// The pool's manager, or the manager that the caller named, or else the first.
    pub fn manager_in(&self, site: SiteSnapshot<'_>) -> String {
        let of_pool = self.pool.as_ref().map(|(pool, _)| pool.manager.as_str());
        of_pool
            .or(self.manager.as_deref())
            .or(site.pool_set.managers.first().map(String::as_str))
            .or(site.clusters().next().map(|(manager, _)| manager))
            .unwrap_or(DEFAULT_MANAGER)
            .to_owned()
    }

    pub fn mask_private_values(&mut self) {
        for set in &mut self.submission.workload.pod_sets {
            shared::mask_task_values(&mut set.template.pod);
            if self.submission.route.pool.is_some() {
                shared::mask_config_values(&mut set.template.pod);
            }
        }
    }

    /// `None` if the workload is refused, has no pods, or has no cluster to be tried on.
    pub fn admit<'a>(
        &mut self,
        destination: Destination<'a>,
        kueue: &mut Kueue<'a>,
    ) -> Option<Admitted<'a>> {
        if let Some(stored) = &self.stored {
            let mut pod = destination.stored_pod(stored.clone());
            kueue.submit(self)?;
            for name in &self.submission.workload.pod_sets.first()?.template.flavors {
                let flavor = destination.lister.get("", name).found()?;
                slotwise_engine::kueue::add_flavor(&mut pod.constraints, flavor);
            }
            let mut admission = Admission::new(destination);
            admission
                .collect_assumptions(&self.submission.workload.pod_sets.first()?.template, &pod);
            return Some(Admitted {
                pods: vec![(pod, admission)],
                old_pods: Vec::new(),
            });
        }
        if self.kind == Some(FileKind::Manifest)
            && let Some(cluster) = destination.cluster
        {
            let assumption = feature_gates::allow_newer_fields(&mut self.findings, cluster);
            self.assumptions.extend(assumption);
        }
        if self.unknown.is_some() {
            return None;
        }
        kueue.submit(self)?;
        let mut pods = self.admit_each_set(destination)?;
        let Some(cluster) = destination.cluster else {
            self.notes.push(WorkloadNote::NoNodesLoaded);
            return None;
        };
        let workload = &mut self.submission.workload;
        if workload.lifetime == Lifetime::OnEveryNode {
            for (set, (pod, _)) in workload.pod_sets.iter_mut().zip(&mut pods) {
                pod.is_one_per_node = true;
                set.count = cluster.nodes().filter(|node| pod.belongs_on(node)).count() as i64;
            }
        }
        Some(Admitted {
            pods,
            old_pods: self.old_pods(cluster),
        })
    }

    fn admit_each_set<'a>(
        &mut self,
        destination: Destination<'a>,
    ) -> Option<Vec<(PodInfo, Admission<'a>)>> {
        let sets = &mut self.submission.workload.pod_sets;
        for set in sets.iter_mut() {
            cpu_preference::apply(&mut set.template, destination.settings, &mut self.findings);
        }
        if self.findings.has_errors() {
            return None;
        }
        let mut pods = Vec::new();
        for set in sets.iter_mut() {
            let mut admission = Admission::new(destination);
            let pod = admission.admit(&mut set.template);
            for mut finding in std::mem::take(&mut admission.findings) {
                // What an operator adds to a pod has no line of its own.
                if self.kind == Some(FileKind::Manifest) {
                    finding.span = finding.span.or(set.places.size);
                }
                self.findings.add(finding);
            }
            match pod {
                Some(pod) => pods.push((pod, admission)),
                None => self.assumptions.extend(admission.assumptions),
            }
        }
        (!pods.is_empty() && pods.len() == sets.len()).then_some(pods)
    }

    pub fn old_pods(&self, cluster: &Cluster) -> Vec<Arc<Pod>> {
        let workload = &self.submission.workload;
        match (&workload.update, workload.pod_sets.first()) {
            (Some(update), Some(set)) => {
                rollout::old_pods(&update.old, set.template.namespace(), cluster)
            }
            _ => Vec::new(),
        }
    }
}
