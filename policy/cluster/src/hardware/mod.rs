//! A node's GPU model and GPU sharing, as its labels describe them.
//!
//! The `nvidia.com` labels follow NVIDIA's k8s-device-plugin, `internal/lm/resource.go`.

pub mod accelerators;
pub(crate) mod hami;

use crate::conventions::INSTANCE_TYPE_LABEL;
use crate::{Labels, Resource};
use accelerators::Unit;
use std::fmt;

pub const MODEL_LABELS: [&str; 12] = [
    "nvidia.com/gpu.product",
    "amd.com/gpu.product-name",
    "beta.amd.com/gpu.product-name",
    "cloud.google.com/gke-accelerator",
    "karpenter.k8s.aws/instance-gpu-name",
    "eks.amazonaws.com/instance-gpu-name",
    "k8s.amazonaws.com/accelerator",
    "gpu.nvidia.com/class",
    "gpu.intel.com/product",
    "cloud.google.com/gke-tpu-accelerator",
    "karpenter.k8s.aws/instance-accelerator-name",
    "eks.amazonaws.com/instance-accelerator-name",
];

/// AMD's node labeller writes one of these, with a value such as `cpx_nps4`.
const AMD_PARTITION_LABELS: [&str; 2] = [
    "amd.com/compute-memory-partition",
    "amd.com/gpu.compute-memory-partition",
];

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Hardware {
    pub gpu_model: Option<String>,
    pub instance_type: Option<String>,
    pub sharing: Option<Sharing>,
    pub labelled_devices: Option<u16>,
    /// A scheduler extender, such as HAMi, hands out parts of the node's GPUs.
    pub has_extender: bool,
    /// The number of cards whose shares HAMi advertises as `nvidia.com/gpu`.
    pub hami_cards: Option<u16>,
}

/// What one `nvidia.com/gpu` or `amd.com/gpu` is on a node that shares its GPUs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sharing {
    TimeSlices { per_gpu: Option<i64> },
    Mps { per_gpu: i64 },
    Mig { profile: String },
    AmdPartition { mode: String },
}

impl Hardware {
    pub fn of(labels: &Labels) -> Hardware {
        let gpu_model = MODEL_LABELS.iter().find_map(|key| labels.value(key));
        Hardware {
            gpu_model: gpu_model.map(str::to_owned),
            instance_type: labels.value(INSTANCE_TYPE_LABEL).map(str::to_owned),
            sharing: Sharing::of(labels),
            labelled_devices: crate::conventions::COUNT_LABELS
                .iter()
                .find_map(|key| labels.value(key)?.parse().ok()),
            has_extender: false,
            hami_cards: None,
        }
    }

    /// The name of a slot of this resource on this hardware, such as the GPU model.
    pub fn slot_name(&self, resource: &Resource) -> String {
        let gpu_model = if resource.is_gpu() {
            self.gpu_model.as_deref()
        } else {
            None
        };
        let model = gpu_model
            .or(self.instance_type.as_deref())
            .unwrap_or("unlabelled");
        match self.part_of_a_gpu(resource) {
            Some(part) => format!("{model} ({part})"),
            None if self.hami_cards.is_some() && *resource == Resource::NVIDIA => {
                format!("{model} (HAMi share)")
            }
            None => model.to_owned(),
        }
    }

    /// Whether the node advertises parts of GPUs under the name of whole GPUs.
    pub fn divides_gpus(&self) -> bool {
        self.sharing.is_some() || self.hami_cards.is_some()
    }

    /// The kind of GPU share that one unit of this resource is. `None` if the resource is not a share.
    pub fn part_of_a_gpu(&self, resource: &Resource) -> Option<Sharing> {
        let name = resource.name();
        if let Some(profile) = name.strip_prefix("nvidia.com/mig-") {
            return Some(Sharing::Mig {
                profile: profile.to_owned(),
            });
        }
        if let Some(mode) = name.strip_prefix("amd.com/")
            && !mode.starts_with("gpu")
            && resource.unit() == Some(Unit::PartOfGpu)
        {
            return Some(Sharing::AmdPartition {
                mode: mode.to_owned(),
            });
        }
        let is_amd = matches!(self.sharing, Some(Sharing::AmdPartition { .. }));
        match name {
            "amd.com/gpu" if is_amd => self.sharing.clone(),
            _ if is_amd => None,
            "nvidia.com/gpu" => self.sharing.clone(),
            "nvidia.com/gpu.shared" => self
                .sharing
                .clone()
                .or(Some(Sharing::TimeSlices { per_gpu: None })),
            _ => None,
        }
    }
}

impl Sharing {
    fn of(labels: &Labels) -> Option<Sharing> {
        let amd_mode = AMD_PARTITION_LABELS
            .iter()
            .find_map(|key| labels.value(key));
        if let Some(mode) = amd_mode.filter(|mode| !mode.starts_with("spx")) {
            return Some(Sharing::AmdPartition {
                mode: mode.to_owned(),
            });
        }
        let either = |nvidia, gke| labels.value(nvidia).or(labels.value(gke));
        let replicas = either(
            "nvidia.com/gpu.replicas",
            "cloud.google.com/gke-max-shared-clients-per-gpu",
        );
        if let Some(per_gpu @ 2..) = replicas.and_then(|count| count.parse().ok()) {
            let strategy = either(
                "nvidia.com/gpu.sharing-strategy",
                "cloud.google.com/gke-gpu-sharing-strategy",
            );
            return Some(match strategy {
                Some("mps") => Sharing::Mps { per_gpu },
                _ => Sharing::TimeSlices {
                    per_gpu: Some(per_gpu),
                },
            });
        }
        let product = labels.value("nvidia.com/gpu.product").unwrap_or_default();
        let profile = product.split_once("-MIG-").map(|(_, profile)| profile);
        match profile.or(labels.value("cloud.google.com/gke-gpu-partition-size")) {
            Some(profile) => Some(Sharing::Mig {
                profile: profile.to_owned(),
            }),
            None if product.ends_with("-SHARED") => Some(Sharing::TimeSlices { per_gpu: None }),
            None => None,
        }
    }
}

impl fmt::Display for Sharing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Sharing::TimeSlices { per_gpu: None } => write!(out, "time slice"),
            Sharing::TimeSlices {
                per_gpu: Some(count),
            } => write!(out, "time slice, {count} per GPU"),
            Sharing::Mps { per_gpu } => write!(out, "MPS share, {per_gpu} per GPU"),
            Sharing::Mig { profile } => write!(out, "MIG {profile}"),
            Sharing::AmdPartition { mode } => write!(out, "partition {mode}"),
        }
    }
}
