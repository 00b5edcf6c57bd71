//! The objects that say which nodes an autoscaler could add.
//!
//! NodePool follows kubernetes-sigs/karpenter, `pkg/apis/v1/nodepool.go`. The annotations of MachineSets and
//! MachineDeployments follow kubernetes/autoscaler, `cluster-autoscaler/cloudprovider/clusterapi/clusterapi_utils.go`.

use super::autoscaler_status::Status;
use super::{NameAndNamespace, Validate};
use crate::api_json::ResourceList;
use crate::constraints::{Requirement, Taint};
use crate::{Key, Labels, Quantity, Resource, Resources};
use slotwise_json::Error;

api_structs! {
    struct NodePool {
        "metadata" metadata: PoolMetadata,
        "spec" spec: PoolSpec,
        "status" status: PoolStatus,
    }

    struct PoolMetadata {
        "name" name: String,
        "namespace" namespace: String,
        "deletionTimestamp" deleted_at: String,
    }

    struct PoolSpec {
        "template" template: ClaimTemplate,
        "limits" limits: ResourceList,
        /// A NodePool with `replicas` keeps that many nodes, whatever pods are Pending.
        "replicas" replicas: Option<i64>,
    }

    struct ClaimTemplate {
        "metadata" metadata: Labelled,
        "spec" spec: ClaimSpec,
    }

    struct Labelled {
        "labels" labels: Labels,
    }

    struct ClaimSpec {
        "requirements" requirements: Vec<PoolRequirement>,
        "taints" taints: Vec<Taint>,
        "startupTaints" startup_taints: Vec<Taint>,
    }

    struct PoolRequirement {
        "key" key: Key,
        "operator" operator: String,
        "values" values: Vec<String>,
        /// Karpenter adds no node for a pod that narrows the requirement to fewer values than this.
        "minValues" min_values: i64,
    }

    struct PoolStatus {
        "resources" resources: ResourceList,
        "conditions" conditions: Vec<Condition>,
    }

    struct Condition {
        "type" name: String,
        "status" status: String,
    }

    struct MachineSet {
        "metadata" metadata: SetMetadata,
        "spec" spec: SetSpec,
    }

    struct MachineDeployment {
        "metadata" metadata: SetMetadata,
        "spec" spec: SetSpec,
    }

    struct SetMetadata {
        "name" name: String,
        "namespace" namespace: String,
        "annotations" annotations: AutoscalerAnnotations,
    }

    /// The annotations that cluster-autoscaler reads, under Cluster API's names and under OpenShift's.
    struct AutoscalerAnnotations {
        "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size" min: String,
        "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size" max: String,
        "capacity.cluster-autoscaler.kubernetes.io/cpu" cpu: String,
        "capacity.cluster-autoscaler.kubernetes.io/memory" memory: String,
        "capacity.cluster-autoscaler.kubernetes.io/ephemeral-disk" disk: String,
        "capacity.cluster-autoscaler.kubernetes.io/maxPods" pods: String,
        "capacity.cluster-autoscaler.kubernetes.io/gpu-count" gpus: String,
        "capacity.cluster-autoscaler.kubernetes.io/gpu-type" gpu_type: String,
        "capacity.cluster-autoscaler.kubernetes.io/labels" labels: String,
        "capacity.cluster-autoscaler.kubernetes.io/taints" taints: String,
        "machine.openshift.io/cluster-api-autoscaler-node-group-min-size" openshift_min: String,
        "machine.openshift.io/cluster-api-autoscaler-node-group-max-size" openshift_max: String,
        "machine.openshift.io/vCPU" openshift_cpu: String,
        "machine.openshift.io/memoryMb" openshift_mebibytes: String,
        "machine.openshift.io/GPU" openshift_gpus: String,
        "machine.openshift.io/maxPods" openshift_pods: String,
    }

    struct SetSpec {
        "replicas" replicas: i64,
        "template" template: MachineTemplate,
    }

    struct MachineTemplate {
        "spec" spec: MachineSpec,
    }

    struct MachineSpec {
        "metadata" metadata: Labelled,
        "taints" taints: Vec<Taint>,
        "failureDomain" failure_domain: String,
        "providerSpec" provider: ProviderSpec,
    }

    struct ProviderSpec {
        "value" value: Provider,
    }

    /// The instance type and the zone, as AWS, Azure and Google name them.
    struct Provider {
        "instanceType" instance_type: String,
        "vmSize" vm_size: String,
        "machineType" machine_type: String,
        "placement" placement: ProviderPlacement,
        "zone" zone: String,
    }

    struct ProviderPlacement {
        "availabilityZone" zone: String,
    }

    /// The only ConfigMap that is read is cluster-autoscaler's status.
    struct ConfigMap {
        "metadata" metadata: NameAndNamespace,
        "data" data: StatusData,
    }

    struct StatusData {
        "status" status: Status,
    }
}

fn first_non_empty<const N: usize>(texts: [&String; N]) -> Option<&str> {
    let given = texts.into_iter().find(|text| !text.is_empty());
    given.map(String::as_str)
}

impl NodePool {
    /// Whether Karpenter adds nodes to this NodePool for Pending pods.
    pub fn is_elastic(&self) -> bool {
        self.metadata.deleted_at.is_empty() && self.spec.replicas.is_none()
    }

    pub fn is_ready(&self) -> bool {
        let fails = |each: &Condition| each.name == "Ready" && each.status == "False";
        !self.status.conditions.iter().any(fails)
    }
}

impl MachineSpec {
    pub fn instance_type(&self) -> Option<&str> {
        let value = &self.provider.value;
        first_non_empty([&value.instance_type, &value.vm_size, &value.machine_type])
    }

    pub fn zone(&self) -> Option<&str> {
        let value = &self.provider.value;
        first_non_empty([&value.placement.zone, &value.zone, &self.failure_domain])
    }
}

impl AutoscalerAnnotations {
    /// `None` if the group is not autoscaled.
    pub fn max_size(&self) -> Option<i64> {
        first_non_empty([&self.max, &self.openshift_max])?
            .parse()
            .ok()
    }

    pub fn capacity(&self) -> Resources {
        let mut capacity = Resources::default();
        for (resource, text) in self.written_capacity() {
            if let Some(quantity) = Quantity::parse(&text) {
                capacity.add(&resource, resource.amount(quantity));
            }
        }
        capacity
    }

    fn written_capacity(&self) -> impl Iterator<Item = (Resource, String)> {
        let either = |own, other| first_non_empty([own, other]).map(str::to_owned);
        let mebibytes =
            first_non_empty([&self.openshift_mebibytes]).map(|count| format!("{count}Mi"));
        let memory = first_non_empty([&self.memory]).map(str::to_owned);
        let gpu = first_non_empty([&self.gpu_type]).map_or(Resource::NVIDIA, Resource::new);
        let written = [
            (Resource::CPU, either(&self.cpu, &self.openshift_cpu)),
            (Resource::MEMORY, memory.or(mebibytes)),
            (
                Resource::STORAGE,
                first_non_empty([&self.disk]).map(str::to_owned),
            ),
            (Resource::PODS, either(&self.pods, &self.openshift_pods)),
            (gpu, either(&self.gpus, &self.openshift_gpus)),
        ];
        written
            .into_iter()
            .filter_map(|(resource, text)| Some((resource, text?)))
    }

    /// Parses `key=value,…`. The autoscaler ignores an entry of any other form.
    pub fn node_labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.labels
            .split(',')
            .filter_map(|entry| entry.split_once('='))
    }

    /// Parses `key=value:effect,…`.
    pub fn node_taints(&self) -> impl Iterator<Item = Taint> {
        self.taints.split(',').filter_map(|entry| {
            let (label, effect) = entry.split_once(':')?;
            let (key, value) = label.split_once('=').unwrap_or((label, ""));
            Some(Taint {
                is_startup: false,
                key: key.to_owned(),
                value: value.to_owned(),
                effect: effect.to_owned(),
            })
        })
    }

    fn validate(&self) -> Result<(), Error> {
        let size = |own, other| {
            let parsed = first_non_empty([own, other])
                .map(str::parse::<u32>)
                .transpose();
            parsed.map_err(|_| {
                Error::Refused(
                    "the annotation for the minimum or maximum size is not a whole number",
                )
            })
        };
        let min = size(&self.min, &self.openshift_min)?;
        if size(&self.max, &self.openshift_max)?.is_some_and(|max| Some(max) < min) {
            return Err(Error::Refused(
                "the annotated maximum size is below the minimum size",
            ));
        }
        let is_amount =
            |text: &str| Quantity::parse(text).is_some_and(|quantity| !quantity.is_negative());
        if !self.written_capacity().all(|(_, text)| is_amount(&text)) {
            return Err(Error::Refused("a capacity annotation is not a quantity"));
        }
        Ok(())
    }
}

impl PoolRequirement {
    pub fn to_label_requirement(&self) -> Requirement {
        Requirement {
            key: self.key.clone(),
            operator: self.operator.clone(),
            values: self.values.clone(),
        }
    }
}

fn is_well_formed(requirement: &PoolRequirement) -> bool {
    if requirement.key.text.is_empty() {
        return false;
    }
    match (&*requirement.operator, requirement.values.as_slice()) {
        ("In", values) => !values.is_empty(),
        ("NotIn" | "Exists" | "DoesNotExist", _) => true,
        ("Gt" | "Lt" | "Gte" | "Lte", [bound]) => bound.parse::<i64>().is_ok(),
        _ => false,
    }
}

impl Validate for NodePool {
    fn validate(&self) -> Result<(), Error> {
        if !self
            .spec
            .template
            .spec
            .requirements
            .iter()
            .all(is_well_formed)
        {
            return Err(Error::Refused(
                "an item of `requirements` lacks a key, a known operator or valid values",
            ));
        }
        if self
            .spec
            .limits
            .0
            .iter()
            .any(|(_, most)| most.is_negative())
        {
            return Err(Error::Refused("a quantity in `spec.limits` is negative"));
        }
        Ok(())
    }
}

impl Validate for MachineSet {
    fn validate(&self) -> Result<(), Error> {
        self.metadata.annotations.validate()
    }
}

impl Validate for MachineDeployment {
    fn validate(&self) -> Result<(), Error> {
        self.metadata.annotations.validate()
    }
}

impl Validate for ConfigMap {}
