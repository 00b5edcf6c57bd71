//! Kueue's Workloads, in `v1beta1` and `v1beta2`. Of a pod template, only what scheduling reads is kept.
//!
//! Follows Kueue 0.19.2, `apis/kueue/v1beta2/workload_types.go` and `pkg/workload/workload.go`.

use super::Validate;
use super::devices::Named;
use crate::api_json::{self, ResourceList};
use crate::constraints::{Affinity, Toleration};
use crate::{Labels, Pod, Quantity, requests};
use serde::{Serialize, Serializer};
use slotwise_json::{Error, FromJson, Reader};

api_structs! {
    struct Workload {
        "metadata" metadata: WorkloadMetadata,
        "spec" spec: WorkloadSpec,
        "status" status: WorkloadStatus,
    }

    struct WorkloadMetadata {
        "name" name: String,
        "namespace" namespace: String,
        /// Of two Workloads that are otherwise equal, Kueue evicts the Workload with the lower `uid`.
        "uid" uid: String,
        "creationTimestamp" created_at: String,
        "ownerReferences" owners: Vec<Owner>,
        "annotations" annotations: WorkloadAnnotations,
    }

    struct Owner {
        "kind" kind: String,
        "name" name: String,
    }

    struct WorkloadAnnotations {
        "kueue.x-k8s.io/admission-gated-by" gated_by: String,
    }

    struct WorkloadSpec {
        "queueName" queue: String,
        "priority" priority: i64,
        "active" is_active: Option<bool>,
        "podSets" pod_sets: Vec<PodSet>,
    }

    struct PodSet {
        "name" name: String,
        "count" count: Option<i64>,
        "minCount" min_count: Option<i64>,
        "topologyRequest" topology: TopologyRequest,
        "template" template: PodTemplate,
    }

    struct PodTemplate {
        "spec" spec: TemplateSpec,
    }

    /// The fields of a pod template that say which nodes its pods may use.
    struct NodeConstraints {
        "nodeSelector" node_selector: Labels,
        "tolerations" tolerations: Vec<Toleration>,
        "affinity" affinity: Affinity,
    }

    /// How close together the pods of a pod set must run. Each level is the key of a node label.
    struct TopologyRequest {
        "required" required: String,
        "preferred" preferred: String,
        "unconstrained" unconstrained: Option<bool>,
        "podSetGroupName" group: String,
        "podSetSliceRequiredTopology" slice_level: String,
        "podSetSliceSize" slice_size: i64,
        "podsetSliceRequiredTopologyConstraints" slice_layers: Vec<SliceLayer>,
    }

    struct SliceLayer {
        "topology" level: String,
        "size" size: i64,
    }

    struct WorkloadStatus {
        "admission" admission: Option<Admission>,
        "conditions" conditions: Vec<Condition>,
        "reclaimablePods" reclaimable: Vec<ReclaimablePods>,
        /// What Kueue would charge for a pending Workload, after LimitRanges and Kueue's configuration.
        "resourceRequests" requests: Vec<PodSetRequests>,
    }

    /// The `message` is left out, because it is free text.
    struct Condition {
        "type" kind: String,
        "status" status: String,
        "reason" reason: String,
        "lastTransitionTime" since: String,
    }

    struct ReclaimablePods {
        "name" name: String,
        "count" count: i64,
    }

    struct PodSetRequests {
        "name" name: String,
        "resources" resources: ResourceList,
    }

    struct Admission {
        "clusterQueue" cluster_queue: String,
        "podSetAssignments" pod_sets: Vec<PodSetAssignment>,
    }

    struct PodSetAssignment {
        "name" name: String,
        "count" count: Option<i64>,
        /// The flavor of each resource.
        "flavors" flavors: Named<String>,
        "resourceUsage" usage: ResourceList,
        "topologyAssignment" topology: TopologyAssignment,
    }

    struct TopologyAssignment {
        "levels" levels: Vec<String>,
        /// Only `v1beta1` has this field.
        "domains" domains: Vec<AssignedDomain>,
        /// `v1beta2` has the same domains in this compact form.
        "slices" slices: Vec<DomainSlice>,
    }

    struct AssignedDomain {
        "values" values: Vec<String>,
        "count" count: i64,
    }

    struct DomainSlice {
        "domainCount" domains: i64,
        "valuesPerLevel" levels: Vec<LevelValues>,
        "podCounts" pods: PodCounts,
    }

    struct LevelValues {
        "universal" universal: Option<String>,
        "individual" individual: IndividualValues,
    }

    struct IndividualValues {
        "prefix" prefix: String,
        "suffix" suffix: String,
        "roots" roots: Vec<String>,
    }

    struct PodCounts {
        "universal" universal: Option<i64>,
        "individual" individual: Vec<i64>,
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TemplateSpec {
    /// What one pod requests, with its overhead.
    pub requests: ResourceList,
    pub constraints: NodeConstraints,
}

impl<'a> FromJson<'a> for TemplateSpec {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        let json = reader.raw()?.as_bytes();
        let (spec, status) = (slotwise_json::read(json)?, api_json::Status::default());
        requests::check_limit(&spec, &status)?;
        self.requests = requests::with_overhead(&spec, &status);
        self.constraints = slotwise_json::read(json)?;
        Ok(())
    }
}

impl Serialize for TemplateSpec {
    /// One container without a name holds all of the pod's requests.
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut spec = serde_json::json!(self.constraints);
        if let Some(spec) = spec.as_object_mut() {
            let containers = serde_json::json!([{"resources": {"requests": self.requests}}]);
            spec.insert("containers".to_owned(), containers);
        }
        spec.serialize(out)
    }
}

impl Validate for Workload {
    fn validate(&self) -> Result<(), Error> {
        let assignments = self.status.admission.iter().flat_map(|it| &it.pod_sets);
        let mut amounts = assignments.flat_map(|assignment| &assignment.usage.0);
        if amounts.any(|(_, amount)| Quantity::is_negative(*amount)) {
            return Err(Error::Refused("a `resourceUsage` is negative"));
        }
        Ok(())
    }
}

impl Workload {
    pub fn condition(&self, kind: &str, status: &str) -> Option<&Condition> {
        let mut conditions = self.status.conditions.iter();
        conditions.find(|condition| condition.kind == kind && condition.status == status)
    }

    pub fn is_finished(&self) -> bool {
        self.condition("Finished", "True").is_some()
    }

    /// Whether the Workload stands in its queue. Follows `IsAdmissible`.
    pub fn is_pending(&self) -> bool {
        self.status.admission.is_none()
            && !self.is_finished()
            && self.spec.is_active != Some(false)
            && self.metadata.annotations.gated_by.is_empty()
    }

    /// The time by which the queue orders Workloads of equal priority. Follows `GetQueueOrderTimestamp`.
    pub fn queued_at(&self) -> &str {
        match self.condition("Evicted", "True") {
            Some(evicted) if matches!(&*evicted.reason, "PodsReadyTimeout" | "AdmissionCheck") => {
                &evicted.since
            }
            _ => &self.metadata.created_at,
        }
    }

    /// How many pods of the set still need quota.
    pub fn unfinished_pods(&self, set: &PodSet) -> i64 {
        let mut reclaimable = self.status.reclaimable.iter();
        let finished = reclaimable.find(|it| it.name == set.name);
        let count = set.count.unwrap_or(1);
        count
            .saturating_sub(finished.map_or(0, |it| it.count))
            .max(0)
    }

    /// Whether this pod of the same namespace belongs to the Workload.
    pub fn has_pod(&self, pod: &Pod) -> bool {
        let name = self.metadata.name.as_str();
        if let Some(named) = pod.kueue_workload.as_deref() {
            return named == name;
        }
        pod.labels.value("kueue.x-k8s.io/pod-group-name") == Some(name)
            || self.metadata.owners.iter().any(|owner| owner.creates(pod))
    }
}

impl Owner {
    /// Older releases of Kueue do not name the Workload on each pod.
    fn creates(&self, pod: &Pod) -> bool {
        let name = Some(self.name.as_str());
        if let Some(owner) = &pod.owner
            && (owner.kind(), owner.name()) == (&self.kind, &self.name)
        {
            return true;
        }
        match self.kind.as_str() {
            "Pod" => pod.name == self.name,
            "Job" => pod.labels.value("job-name") == name,
            "JobSet" | "TrainJob" => pod.labels.value("jobset.sigs.k8s.io/jobset-name") == name,
            // KubeRay names a RayCluster after its owner, with a random suffix.
            "RayJob" | "RayService" => {
                let cluster = pod.labels.value("ray.io/cluster").unwrap_or_default();
                let stem = cluster.rsplit_once('-').map_or("", |(stem, _)| stem);
                Some(stem.trim_end_matches("-raycluster")) == name
            }
            _ => false,
        }
    }
}

impl TopologyAssignment {
    /// Follows `InternalSeqFrom` in `pkg/util/tas/tas_assignment.go`.
    pub fn assigned_domains(&self) -> Vec<AssignedDomain> {
        let mut domains = self.domains.clone();
        for slice in &self.slices {
            // The lists bound the count, so that a wrong `domainCount` cannot use up the memory.
            let listed = slice.levels.iter().map(|it| it.individual.roots.len());
            let count = usize::try_from(slice.domains).unwrap_or(0);
            for index in 0..count.min(listed.max().unwrap_or(0).max(1)) {
                let pods = slice.pods.individual.get(index).copied();
                domains.push(AssignedDomain {
                    values: slice.levels.iter().map(|it| it.at(index)).collect(),
                    count: slice.pods.universal.or(pods).unwrap_or(0),
                });
            }
        }
        domains
    }
}

impl LevelValues {
    fn at(&self, index: usize) -> String {
        let IndividualValues {
            prefix,
            suffix,
            roots,
        } = &self.individual;
        match (&self.universal, roots.get(index)) {
            (Some(value), _) => value.clone(),
            (None, Some(root)) => format!("{prefix}{root}{suffix}"),
            (None, None) => String::new(),
        }
    }
}

impl TopologyRequest {
    /// Follows `IsExplicitlyRequestingTAS`.
    pub fn is_explicit(&self) -> bool {
        let has_level = !self.required.is_empty() || !self.preferred.is_empty();
        has_level || self.unconstrained.is_some() || self.slices().is_some()
    }

    /// The level and the size of the outermost slices.
    pub fn slices(&self) -> Option<(&str, i64)> {
        match self.slice_layers.first() {
            Some(layer) => Some((&layer.level, layer.size)),
            None if self.slice_level.is_empty() => None,
            None => Some((&self.slice_level, self.slice_size)),
        }
    }
}
