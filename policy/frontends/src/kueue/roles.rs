//! The pod sets of an object as Kueue counts and orders them, which is not always as its operator creates them.
//!
//! Follows the `PodSets` methods of Kueue 0.19.2, `pkg/controller/jobs`.

use super::settings::KueueSettings;
use crate::submission::{PodSet, Template, Workload};
use slotwise_document::YamlNode;

const KUBEFLOW_ORDER: [&str; 6] = ["Launcher", "Chief", "Master", "PS", "Worker", "Evaluator"];

/// One pod set of a Workload.
pub struct Role {
    pub template: Template,
    pub count: i64,
    /// The positions of the submitted workload's pod sets that have this template.
    pub members: Vec<usize>,
}

/// The pod sets of each Workload, if the object has `copies` equal Workloads.
pub fn of(workload: &Workload, copies: i64) -> Vec<Role> {
    let settings = &workload.kueue;
    let mut roles: Vec<(Option<&str>, Role)> = Vec::new();
    for (position, set) in workload.pod_sets.iter().enumerate() {
        let key = template_key(settings, set);
        let count = written_count(settings, set, position).unwrap_or(set.count);
        match roles
            .iter_mut()
            .find(|(known, _)| key.is_some() && *known == key)
        {
            Some((_, role)) => {
                role.count = role.count.saturating_add(count);
                role.members.push(position);
            }
            None => {
                let template = as_written(settings, &set.template);
                let members = vec![position];
                roles.push((
                    key,
                    Role {
                        template,
                        count,
                        members,
                    },
                ));
            }
        }
    }
    if matches!(settings.kind(), "PyTorchJob" | "TFJob" | "MPIJob") {
        roles.sort_by_key(|(name, _)| KUBEFLOW_ORDER.iter().position(|it| Some(*it) == *name));
    }
    let for_one_copy = |(_, role): (_, Role)| Role {
        count: role.count / copies.max(1),
        ..role
    };
    roles.into_iter().map(for_one_copy).collect()
}

/// Pod sets with the same key come from one template, and are one pod set for Kueue.
fn template_key<'s>(settings: &KueueSettings, set: &'s PodSet) -> Option<&'s str> {
    match settings.kind() {
        "LeaderWorkerSet" => set.places.spec_path.first().copied(),
        "JobSet" | "TrainJob" => {
            let mut labels = set.template.labels.iter();
            let label = labels.find(|(key, _)| *key == "jobset.sigs.k8s.io/replicatedjob-name");
            label.map(|(_, name)| name.as_str())
        }
        "PyTorchJob" | "TFJob" | "MPIJob" => Some(&set.name),
        _ => None,
    }
}

/// Kueue charges a Ray worker group's `replicas`, even if KubeRay starts more pods or fewer.
fn written_count(settings: &KueueSettings, set: &PodSet, position: usize) -> Option<i64> {
    if settings.kind() == "MPIJob" {
        let role = settings.object.at("spec.mpiReplicaSpecs").get(&set.name);
        return Some(role.get("replicas").int().unwrap_or(1));
    }
    let groups = settings.ray_cluster()?.get("workerGroupSpecs").items();
    let group = groups.get(position.checked_sub(1)?)?;
    let hosts = group.get("numOfHosts").int().unwrap_or(1).max(1);
    Some(
        group
            .get("replicas")
            .int()
            .unwrap_or(0)
            .max(0)
            .saturating_mul(hosts),
    )
}

/// KubeRay and the training operator add their init containers only after Kueue has admitted the job.
fn as_written(settings: &KueueSettings, template: &Template) -> Template {
    let mut template = template.clone();
    let adds_later = settings.kind() == "PyTorchJob" || settings.ray_cluster().is_some();
    if adds_later && template.spec().has("initContainers") {
        let is_written = |container: &YamlNode| container.get("name").span.is_written();
        template
            .pod
            .change(&["spec", "initContainers"], &mut |list| {
                list.change_items(&mut |containers| containers.retain(is_written));
            });
    }
    template
}
