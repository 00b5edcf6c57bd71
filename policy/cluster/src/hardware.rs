//! A node's GPU model and GPU sharing, as its labels describe them.
//!
//! The `nvidia.com` labels follow NVIDIA's k8s-device-plugin, `internal/lm/resource.go`.

use crate::conventions::INSTANCE_TYPE_LABEL;
use crate::{Labels, Resource};
use std::fmt;

pub const MODEL_LABELS: [&str; 8] = [
    "nvidia.com/gpu.product",
    "amd.com/gpu.product-name",
    "beta.amd.com/gpu.product-name",
    "cloud.google.com/gke-accelerator",
    "karpenter.k8s.aws/instance-gpu-name",
    "eks.amazonaws.com/instance-gpu-name",
    "k8s.amazonaws.com/accelerator",
    "gpu.nvidia.com/class",
];

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Hardware {
    pub gpu_model: Option<String>,
    pub instance_type: Option<String>,
    pub sharing: Option<Sharing>,
    /// A scheduler extender, such as HAMi, hands out parts of the node's GPUs.
    pub has_extender: bool,
}

/// What one `nvidia.com/gpu` is on a node that shares its GPUs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sharing {
    TimeSlices { per_gpu: Option<i64> },
    Mps { per_gpu: i64 },
    Mig { profile: String },
}

impl Hardware {
    pub fn of(labels: &Labels) -> Hardware {
        let gpu_model = MODEL_LABELS.iter().find_map(|key| labels.value(key));
        Hardware {
            gpu_model: gpu_model.map(str::to_owned),
            instance_type: labels.value(INSTANCE_TYPE_LABEL).map(str::to_owned),
            sharing: Sharing::of(labels),
            has_extender: false,
        }
    }

    /// The name of a slot of this resource on this hardware, such as the GPU model.
    pub fn slot_name(&self, resource: &Resource) -> String {
        let gpu_model = if *resource == Resource::CPU {
            None
        } else {
            self.gpu_model.as_deref()
        };
        let model = gpu_model
            .or(self.instance_type.as_deref())
            .unwrap_or("unlabelled");
        match self.part_of_a_gpu(resource) {
            Some(part) => format!("{model} ({part})"),
            None => model.to_owned(),
        }
    }

    /// The kind of GPU share that one unit of this resource is. `None` if the resource is not a share.
    pub fn part_of_a_gpu(&self, resource: &Resource) -> Option<Sharing> {
        let name = resource.name();
        if let Some(profile) = name.strip_prefix("nvidia.com/mig-") {
            return Some(Sharing::Mig {
                profile: profile.to_owned(),
            });
        }
        match name {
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
        }
    }
}
