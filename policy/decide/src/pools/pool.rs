//! One pool: its definition, and counts that follow its cluster.

use super::PoolSource;
use slotwise_api::{Settings, Slots};
use slotwise_cluster::{Changes, Cluster};
use slotwise_engine::Destination;
use slotwise_engine::counts::PoolCounts;
use slotwise_engine::scheduling::{PodInfo, extended_resource_toleration};
use slotwise_frontends::admission::plugins;
use slotwise_frontends::admission::plugins::Admission;
use slotwise_frontends::platforms::PoolDefinition;

#[derive(Clone)]
pub struct PoolState {
    pub source: PoolSource,
    /// Its position among the pools of its platform.
    pub position: usize,
    pub definition: PoolDefinition,
    /// The name, with the manager's name added if another pool has the same.
    pub label: String,
    /// `None` if the pool has no one-slot pod to count with.
    pub counts: Option<PoolCounts>,
    /// The message with which an admission plugin refuses the one-slot pod.
    pub refusal: Option<String>,
    /// The one-slot pod before admission. Parsing it again for every count would be slow.
    written: PodInfo,
}

impl PoolState {
    pub fn new(
        source: PoolSource,
        position: usize,
        definition: PoolDefinition,
        settings: &Settings,
    ) -> PoolState {
        let mut pool = PoolState {
            source,
            position,
            label: definition.name.clone(),
            counts: None,
            refusal: None,
            written: PodInfo::default(),
            definition,
        };
        if let Ok((template, slot)) = &pool.definition.pod
            && let Some(written) = PodInfo::written(&template.pod)
        {
            let destination = Destination::new(settings, &pool.definition.manager, None);
            let pod = plugins::as_scheduled(template, written.clone(), destination);
            pool.counts = Some(PoolCounts::new(pod, slot.clone()));
            pool.written = written;
        }
        pool
    }

    /// `None` until the pool is counted.
    pub fn slots(&self) -> Option<Slots> {
        let counts = self.counts.as_ref()?;
        (!counts.is_outdated()).then_some(counts.slots)
    }

    /// The counts on a changed copy of the pool's cluster.
    pub fn counts_after(
        &self,
        cluster: &Cluster,
        changes: Option<&Changes>,
        destination: Destination<'_>,
    ) -> Option<PoolCounts> {
        let mut pool = self.clone();
        pool.follow(
            cluster,
            changes,
            destination,
            extended_resource_toleration::is_on(destination),
        );
        if pool.is_outdated() {
            pool.recount(cluster, destination);
        }
        pool.counts
    }

    pub(super) fn is_outdated(&self) -> bool {
        self.counts.as_ref().is_some_and(PoolCounts::is_outdated)
    }

    pub(super) fn recount(&mut self, cluster: &Cluster, destination: Destination<'_>) {
        self.admit(destination);
        if let Some(counts) = &mut self.counts {
            counts.recount(cluster);
        }
    }

    /// `runs_plugin` says whether the API server now runs ExtendedResourceToleration, which a new node can show.
    pub(super) fn follow(
        &mut self,
        cluster: &Cluster,
        changes: Option<&Changes>,
        destination: Destination<'_>,
        runs_plugin: bool,
    ) {
        if let (Some(counts), Some(changes)) = (&self.counts, changes)
            && (!changes.kinds.is_empty() || !counts.pod.agrees_with_plugin(runs_plugin))
        {
            self.admit(destination);
        }
        if let Some(counts) = &mut self.counts {
            counts.follow(cluster, changes);
        }
    }

    /// Takes the one-slot pod through the cluster's admission plugins.
    fn admit(&mut self, destination: Destination<'_>) {
        let (Ok((original, _)), Some(counts)) = (&self.definition.pod, &mut self.counts) else {
            return;
        };
        if original.skips_admission {
            counts.set_pod(plugins::as_scheduled(
                original,
                self.written.clone(),
                destination,
            ));
            return;
        }
        let mut admission = Admission::new(destination);
        let mut template = original.clone();
        admission.change(&mut template);
        let mut mutated = None;
        if template.pod != original.pod {
            mutated = PodInfo::written(&template.pod);
        }
        let written = mutated.unwrap_or_else(|| self.written.clone());
        let pod = plugins::as_scheduled(&template, written, destination);
        admission.check(&template, &pod);
        let error = admission.findings.iter().find(|finding| finding.is_error());
        self.refusal = error.map(|finding| finding.message.clone());
        counts.set_pod(pod);
    }
}
