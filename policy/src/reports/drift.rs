//! Pods without GPUs on GPU nodes, and what `preferCpuNodes` would do about them.

use super::site::Site;
use crate::cluster::conventions::{GPU_LABELS, INSTANCE_TYPE_LABEL};
use crate::cluster::{Cluster, Host, Machine, Pod, Resource};
use crate::document::diagnostic::Files;
use crate::document::{Code, Finding, Findings, Node, emit, words};
use crate::platforms::Launch;
use crate::platforms::prefer_cpu;
use crate::scheduling::{Fit, World, node_affinity};
use slotwise_api::*;

fn is_gpu_node(machine: &Machine) -> bool {
    machine.allocatable.has_gpu() || machine.capacity.has_gpu() || machine.gpu_label().is_some()
}

/// How many GPU nodes the label misses, and how many other nodes it takes for GPU nodes.
fn mistakes(preference: &CpuPreference, machines: &[(&Machine, bool)]) -> (usize, usize) {
    let term = prefer_cpu::node_term(preference);
    let wrong = |on_gpus: bool| {
        machines
            .iter()
            .filter(|(machine, has)| {
                *has == on_gpus && node_affinity::matches(&term, machine) == on_gpus
            })
            .count()
    };
    (wrong(true), wrong(false))
}

fn classed<'a>(clusters: &mut dyn Iterator<Item = &'a Cluster>) -> Vec<(&'a Machine, bool)> {
    clusters
        .flat_map(Cluster::nodes)
        .map(|(_, machine, _)| (machine, is_gpu_node(machine)))
        .collect()
}

/// A vendor's label, any other that only GPU nodes have, or else the values of a node group's label.
fn suggest(machines: &[(&Machine, bool)]) -> Option<CpuPreference> {
    let gpu_nodes = || {
        machines
            .iter()
            .filter(|(_, has)| *has)
            .map(|(machine, _)| *machine)
    };
    let own_keys = || {
        gpu_nodes()
            .take(1)
            .flat_map(|machine| machine.labels.iter().map(|(key, _)| key))
    };
    let has_others = machines.iter().any(|(_, has)| !has);
    let vendors = GPU_LABELS
        .iter()
        .map(|(key, value)| CpuPreference::new(key, value.as_slice()));
    let present = own_keys()
        .filter(|_| has_others)
        .map(|key| CpuPreference::new(key, &[]));
    let by_value = [INSTANCE_TYPE_LABEL]
        .into_iter()
        .chain(own_keys().filter(|key| has_others && !key.contains("hostname")))
        .filter_map(|key| {
            let values = words::sorted(gpu_nodes().filter_map(|machine| machine.labels.value(key)));
            (1..=12)
                .contains(&values.len())
                .then(|| CpuPreference::new(key, &values))
        });
    vendors
        .chain(present)
        .chain(by_value)
        .take(200)
        .find(|preference| mistakes(preference, machines) == (0, 0))
}

fn fault(
    preference: &CpuPreference,
    machines: &[(&Machine, bool)],
) -> Option<(Finding, Option<CpuPreference>)> {
    let key = words::quote(&preference.key);
    let message = match mistakes(preference, machines) {
        (0, 0) => return None,
        (0, others) => format!(
            "The label {key} does not tell GPU nodes apart: it also marks {} without GPUs.",
            words::count(others, "node")
        ),
        (missed, _) => format!(
            "The label {key} does not tell GPU nodes apart: it misses {} with GPUs.",
            words::count(missed, "node")
        ),
    };
    let better = suggest(machines);
    let help = match &better {
        Some(better) => format!("Set `preferCpuNodes` to `{}`.", serde_json::to_string(better).unwrap_or_default()),
        None => "No label here does. Label the GPU nodes, for example with NVIDIA's GPU Feature Discovery.".to_owned(),
    };
    Some((
        Code::CpuPreferenceLabel.anywhere(message).help(help),
        better,
    ))
}

pub fn label_fault(preference: &CpuPreference, cluster: &Cluster) -> Option<Finding> {
    fault(preference, &classed(&mut std::iter::once(cluster))).map(|(finding, _)| finding)
}

fn has_drifted(pod: &Pod) -> bool {
    !pod.daemon && !pod.requests.has_gpu()
}

impl Site {
    pub fn drift(&mut self) -> Drift {
        self.refresh();
        let mut drift = Drift {
            preference: self.settings.prefer_cpu_nodes.clone().unwrap_or_default(),
            ..Drift::default()
        };
        for held in self.clusters.known() {
            for (index, machine, host) in held
                .cluster
                .nodes()
                .filter(|(_, machine, _)| machine.allocatable.has_gpu())
            {
                let stranded_on_node = self.stranded_by_drift(&held.cluster, index, machine, host);
                drift.stranded += stranded_on_node;
                drift
                    .pods
                    .extend(
                        host.pods
                            .iter()
                            .filter(|pod| has_drifted(pod))
                            .map(|pod| Drifter {
                                manager: held.manager.clone(),
                                namespace: pod.namespace.clone(),
                                name: pod.name.clone(),
                                node: machine.name.clone(),
                                cpu: Resource::CPU.number(pod.requests.get(&Resource::CPU)),
                                memory: pod.requests.get(&Resource::MEMORY) as f64,
                                stranded_on_node,
                            }),
                    );
            }
        }
        if let Some((finding, better)) = fault(
            &drift.preference,
            &classed(&mut self.clusters.known().map(|held| &held.cluster)),
        ) {
            (drift.diagnostics, drift.suggestion) =
                (Files::NONE.resolve(Findings::from(finding)), better);
        }
        drift.pools = (0..self.layout.pools.len())
            .filter_map(|pool| self.cpu_placement(pool, &drift.preference))
            .collect();
        drift.patch = self.preference_patch(&drift.preference);
        drift
    }

    fn stranded_by_drift(
        &self,
        cluster: &Cluster,
        index: usize,
        machine: &Machine,
        host: &Host,
    ) -> i64 {
        if host.requested.gpus() >= machine.allocatable.gpus()
            || !host.pods.iter().any(|pod| has_drifted(pod))
        {
            return 0;
        }
        let without = host.with_only(&|pod| !has_drifted(pod));
        let pools = self
            .layout
            .counted(&self.clusters)
            .filter(|(_, tally, own)| std::ptr::eq(*own, cluster) && tally.slot.resource.is_gpu());
        let gains = pools.filter(|(_, tally, _)| {
            tally
                .member(index)
                .is_some_and(|member| member.slots.stranded > 0)
        });
        gains
            .map(|(_, tally, _)| {
                tally.free_beside(machine, &without) - tally.free_beside(machine, host)
            })
            .max()
            .unwrap_or(0)
    }

    fn cpu_placement(&self, pool: usize, preference: &CpuPreference) -> Option<CpuPlacement> {
        let plan = &self.layout.pools.get(pool)?.plan;
        let (cluster, launch) = (
            self.cluster_of(&plan.manager)?,
            self.layout
                .config
                .platform()?
                .pod(pool, 0, &self.settings)?,
        );
        let mut preferring: Launch = launch.clone();
        prefer_cpu::add_to(preference, &mut preferring.pod);
        let (before, after) = (
            launch.candidate(&self.settings)?,
            preferring.candidate(&self.settings)?,
        );
        let (fit, mut causes) = (Fit::new(&before, cluster, World::Now), Vec::new());
        let open = cluster.nodes().filter(|(_, machine, host)| {
            before.belongs_on(machine) && fit.judge(&before, machine, host, &mut causes) > 0
        });
        let open: Vec<&Machine> = open.map(|(_, machine, _)| machine).collect();
        let [gpu_nodes_before, gpu_nodes_after] = [&before, &after].map(|pod| {
            node_affinity::best(&pod.placement, &mut open.iter().copied())
                .into_iter()
                .filter(|machine| machine.allocatable.has_gpu())
                .count()
        });
        Some(CpuPlacement {
            label: self.layout.label(plan),
            nodes: open.len(),
            gpu_nodes_before,
            gpu_nodes_after,
        })
    }

    fn preference_patch(&self, preference: &CpuPreference) -> PreferencePatch {
        let source = &self.layout.config.source;
        let Some(platform) = self.layout.config.platform() else {
            let mut pod = Node::map([]);
            prefer_cpu::add_to(preference, &mut pod);
            return PreferencePatch {
                place: "Add this to each pod that needs no GPU.".to_owned(),
                yaml: emit::yaml(&pod),
                config: None,
            };
        };
        let patch = platform.prefer_cpu(preference, source, &self.settings);
        let fix = Files {
            subject: Origin::Config,
            task: None,
            config: Some(source),
        }
        .fix(String::new(), &patch.change);
        PreferencePatch {
            place: patch.place,
            yaml: patch.yaml,
            config: fix.map(|fix| fix.apply(&source.text)),
        }
    }
}
