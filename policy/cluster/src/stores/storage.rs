//! PersistentVolumes, PersistentVolumeClaims, StorageClasses, and the CSI limits of nodes.
//!
//! The checks of volumes and claims follow Kubernetes 1.34, `pkg/apis/core/validation/validation.go`.

use super::{NameAndNamespace, Validate};
use crate::constraints::{LabelSelector, NodeSelector, Requirement};
use crate::{Key, Labels, Quantity};
use slotwise_json::Error;

api_structs! {
    struct PersistentVolumeClaim {
        "metadata" metadata: ClaimMetadata,
        "spec" spec: ClaimSpec,
        "status" status: Phase,
    }

    struct ClaimMetadata {
        "name" name: String,
        "namespace" namespace: String,
        "annotations" annotations: ClaimAnnotations,
        "ownerReferences" owners: Vec<Reference>,
        "deletionTimestamp" deleted_at: String,
    }

    struct ClaimAnnotations {
        "pv.kubernetes.io/bind-completed" bind_completed: Option<String>,
        "volume.kubernetes.io/selected-node" selected_node: String,
        "volume.beta.kubernetes.io/storage-class" class: Option<String>,
    }

    struct Reference {
        "kind" kind: String,
        "name" name: String,
    }

    struct ClaimSpec {
        "accessModes" access_modes: Vec<String>,
        "resources" resources: ClaimResources,
        "selector" selector: Option<LabelSelector>,
        "storageClassName" class: Option<String>,
        "volumeAttributesClassName" attributes_class: String,
        "volumeMode" volume_mode: String,
        "volumeName" volume_name: String,
        "dataSource" source: Option<Reference>,
        "dataSourceRef" source_ref: Option<Reference>,
    }

    struct ClaimResources {
        "requests" requests: Size,
    }

    struct Size {
        "storage" storage: Quantity,
    }

    struct Phase {
        "phase" phase: String,
    }

    struct PersistentVolume {
        "metadata" metadata: VolumeMetadata,
        "spec" spec: VolumeSpec,
        "status" status: Phase,
    }

    struct VolumeMetadata {
        "name" name: String,
        "namespace" namespace: String,
        "labels" labels: Labels,
        "annotations" annotations: VolumeAnnotations,
        "deletionTimestamp" deleted_at: String,
    }

    struct VolumeAnnotations {
        "volume.beta.kubernetes.io/storage-class" class: Option<String>,
    }

    struct VolumeSpec {
        "accessModes" access_modes: Vec<String>,
        "capacity" capacity: Size,
        "claimRef" claim: Option<NameAndNamespace>,
        "nodeAffinity" node_affinity: VolumeAffinity,
        "storageClassName" class: String,
        "volumeAttributesClassName" attributes_class: String,
        "volumeMode" volume_mode: String,
        "csi" csi: Option<CsiSource>,
        "awsElasticBlockStore" aws: Option<Present>,
        "azureDisk" azure: Option<Present>,
        "cinder" cinder: Option<Present>,
        "gcePersistentDisk" gce: Option<Present>,
        "hostPath" host_path: Option<Present>,
        "nfs" nfs: Option<Present>,
    }

    struct VolumeAffinity {
        "required" required: Option<NodeSelector>,
    }

    struct CsiSource {
        "driver" driver: String,
        "volumeHandle" handle: VolumeHandle,
    }

    struct StorageClass {
        "metadata" metadata: ClassMetadata,
        "provisioner" provisioner: String,
        "volumeBindingMode" binding_mode: String,
        "allowedTopologies" topologies: Vec<Topology>,
    }

    struct ClassMetadata {
        "name" name: String,
        "namespace" namespace: String,
        "annotations" annotations: ClassAnnotations,
        "creationTimestamp" created_at: String,
    }

    struct ClassAnnotations {
        "storageclass.kubernetes.io/is-default-class" is_default: String,
        "storageclass.beta.kubernetes.io/is-default-class" is_default_beta: String,
    }

    struct Topology {
        "matchLabelExpressions" labels: Vec<TopologyLabel>,
    }

    struct TopologyLabel {
        "key" key: Key,
        "values" values: Vec<String>,
    }

    struct CSINode {
        "metadata" metadata: NameAndNamespace,
        "spec" spec: CsiNodeSpec,
    }

    struct CsiNodeSpec {
        "drivers" drivers: Vec<NodeDriver>,
    }

    struct NodeDriver {
        "name" name: String,
        "allocatable" allocatable: AttachLimit,
    }

    struct AttachLimit {
        "count" count: Option<i64>,
    }

    struct CSIStorageCapacity {
        "metadata" metadata: NameAndNamespace,
        "storageClassName" class: String,
        "nodeTopology" topology: Option<LabelSelector>,
        "capacity" capacity: Option<Quantity>,
        "maximumVolumeSize" largest: Option<Quantity>,
    }
}

/// A value whose contents are not read. Only its presence matters.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Present {}

impl<'a> slotwise_json::FromJson<'a> for Present {
    fn fill(&mut self, reader: &mut slotwise_json::Reader<'a>) -> Result<(), Error> {
        reader.skip()
    }
}

/// Only the digest of a handle is kept, because some drivers put a login into it.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct VolumeHandle(String);

impl<'a> slotwise_json::FromJson<'a> for VolumeHandle {
    fn fill(&mut self, reader: &mut slotwise_json::Reader<'a>) -> Result<(), Error> {
        self.0 = slotwise_privacy::digest(&reader.text()?);
        Ok(())
    }
}

const AWS_DRIVER: &str = "ebs.csi.aws.com";
const AZURE_DRIVER: &str = "disk.csi.azure.com";
const CINDER_DRIVER: &str = "cinder.csi.openstack.org";
const GCE_DRIVER: &str = "pd.csi.storage.gke.io";

impl PersistentVolumeClaim {
    pub fn size(&self) -> Quantity {
        self.spec.resources.requests.storage
    }

    /// The claim's StorageClass. `None` asks for the default class, and "" asks for no class.
    pub fn class(&self) -> Option<&str> {
        let annotated = self.metadata.annotations.class.as_deref();
        annotated.or(self.spec.class.as_deref())
    }

    pub fn is_bound(&self) -> bool {
        let is_complete = self.metadata.annotations.bind_completed.is_some();
        !self.spec.volume_name.is_empty() && (is_complete || self.status.phase == "Bound")
    }
}

impl PersistentVolume {
    pub fn size(&self) -> Quantity {
        self.spec.capacity.storage
    }

    pub fn class(&self) -> &str {
        let annotated = self.metadata.annotations.class.as_deref();
        annotated.unwrap_or(&self.spec.class)
    }

    /// The volume's CSI driver, and the volume's identifier within that driver. In-tree disks use a CSI driver too.
    pub fn disk(&self) -> Option<(&str, &str)> {
        let spec = &self.spec;
        if let Some(csi) = &spec.csi {
            return Some((&csi.driver, &csi.handle.0));
        }
        let in_tree = [
            (&spec.aws, AWS_DRIVER),
            (&spec.azure, AZURE_DRIVER),
            (&spec.cinder, CINDER_DRIVER),
            (&spec.gce, GCE_DRIVER),
        ];
        let (_, driver) = in_tree.into_iter().find(|(source, _)| source.is_some())?;
        Some((driver, &self.metadata.name))
    }
}

impl StorageClass {
    pub fn is_default(&self) -> bool {
        let annotations = &self.metadata.annotations;
        annotations.is_default == "true" || annotations.is_default_beta == "true"
    }

    pub fn waits_for_first_consumer(&self) -> bool {
        self.binding_mode == "WaitForFirstConsumer"
    }

    /// The driver that provisions the class's volumes, if the class has one.
    pub fn driver(&self) -> Option<&str> {
        match self.provisioner.as_str() {
            "" | "kubernetes.io/no-provisioner" => None,
            "kubernetes.io/aws-ebs" => Some(AWS_DRIVER),
            "kubernetes.io/azure-disk" => Some(AZURE_DRIVER),
            "kubernetes.io/cinder" => Some(CINDER_DRIVER),
            "kubernetes.io/gce-pd" => Some(GCE_DRIVER),
            driver => Some(driver),
        }
    }
}

impl Validate for PersistentVolumeClaim {
    fn validate(&self) -> Result<(), Error> {
        check_storage(&self.spec.access_modes, self.size())?;
        let selector = self.spec.selector.iter();
        check_operators(selector.flat_map(|selector| &selector.match_expressions))
    }
}

impl Validate for PersistentVolume {
    fn validate(&self) -> Result<(), Error> {
        check_storage(&self.spec.access_modes, self.size())?;
        let required = self.spec.node_affinity.required.iter();
        let terms = required.flat_map(|selector| &selector.node_selector_terms);
        check_operators(terms.flat_map(|term| &term.match_expressions))
    }
}

impl Validate for StorageClass {
    fn validate(&self) -> Result<(), Error> {
        match self.binding_mode.as_str() {
            "" | "Immediate" | "WaitForFirstConsumer" => Ok(()),
            _ => Err(Error::Refused(
                "`volumeBindingMode` is neither `Immediate` nor `WaitForFirstConsumer`",
            )),
        }
    }
}

impl Validate for CSINode {
    fn validate(&self) -> Result<(), Error> {
        let mut drivers = self.spec.drivers.iter();
        if drivers.any(|driver| driver.allocatable.count.is_some_and(i64::is_negative)) {
            return Err(Error::Refused("a driver's `allocatable.count` is negative"));
        }
        Ok(())
    }
}

impl Validate for CSIStorageCapacity {
    fn validate(&self) -> Result<(), Error> {
        let topology = self.topology.iter();
        check_operators(topology.flat_map(|selector| &selector.match_expressions))
    }
}

fn check_storage(access_modes: &[String], size: Quantity) -> Result<(), Error> {
    const MODES: [&str; 4] = [
        "ReadWriteOnce",
        "ReadWriteOncePod",
        "ReadWriteMany",
        "ReadOnlyMany",
    ];
    if !access_modes
        .iter()
        .all(|mode| MODES.contains(&mode.as_str()))
    {
        return Err(Error::Refused("`spec.accessModes` has an unknown mode"));
    }
    if size.is_negative() {
        return Err(Error::Refused("the `storage` size is negative"));
    }
    Ok(())
}

fn check_operators<'a>(mut all: impl Iterator<Item = &'a Requirement>) -> Result<(), Error> {
    const OPERATORS: [&str; 6] = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];
    if all.any(|requirement| !OPERATORS.contains(&requirement.operator.as_str())) {
        return Err(Error::Refused("a selector has an unknown operator"));
    }
    Ok(())
}
