//! The kinds of Kubernetes object that a cluster is made of.

use crate::ApiResource;
use serde::{Deserialize, Serialize};

macro_rules! kinds {
    ($($name:ident: $plural:literal, $group:literal, [$newest:literal $(, $older:literal)*];)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
        pub enum Kind {
            $($name,)*
        }

        impl Kind {
            pub const ALL: [Kind; [$($plural),*].len()] = [$(Kind::$name),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Kind::$name => stringify!($name),)*
                }
            }

            /// The API group, which is empty for the core group.
            pub fn group(self) -> &'static str {
                match self {
                    $(Kind::$name => $group,)*
                }
            }

            /// The versions of the API group that Slotwise reads, newest first.
            pub fn versions(self) -> &'static [&'static str] {
                match self {
                    $(Kind::$name => &[$newest $(, $older)*],)*
                }
            }

            /// The newest version that Slotwise reads. Slotwise writes objects in this version.
            pub fn newest(self) -> ApiResource {
                let version = match self {
                    $(Kind::$name => $newest,)*
                };
                ApiResource { kind: self, version }
            }

            /// The name in API paths and RBAC rules.
            pub fn plural(self) -> &'static str {
                match self {
                    $(Kind::$name => $plural,)*
                }
            }
        }
    };
}

kinds! {
    Node: "nodes", "", ["v1"];
    Pod: "pods", "", ["v1"];
    Namespace: "namespaces", "", ["v1"];
    ResourceQuota: "resourcequotas", "", ["v1"];
    LimitRange: "limitranges", "", ["v1"];
    ServiceAccount: "serviceaccounts", "", ["v1"];
    PriorityClass: "priorityclasses", "scheduling.k8s.io", ["v1"];
    RuntimeClass: "runtimeclasses", "node.k8s.io", ["v1"];
    PersistentVolumeClaim: "persistentvolumeclaims", "", ["v1"];
    PersistentVolume: "persistentvolumes", "", ["v1"];
    StorageClass: "storageclasses", "storage.k8s.io", ["v1"];
    CSINode: "csinodes", "storage.k8s.io", ["v1"];
    CSIStorageCapacity: "csistoragecapacities", "storage.k8s.io", ["v1"];
    DeviceClass: "deviceclasses", "resource.k8s.io", ["v1", "v1beta2", "v1beta1"];
    ResourceSlice: "resourceslices", "resource.k8s.io", ["v1", "v1beta2", "v1beta1"];
    ResourceClaim: "resourceclaims", "resource.k8s.io", ["v1", "v1beta2", "v1beta1"];
    ResourceClaimTemplate: "resourceclaimtemplates", "resource.k8s.io", ["v1", "v1beta2", "v1beta1"];
    DeviceTaintRule: "devicetaintrules", "resource.k8s.io", ["v1", "v1beta2", "v1alpha3"];
    NodePool: "nodepools", "karpenter.sh", ["v1", "v1beta1"];
    MachineSet: "machinesets", "machine.openshift.io", ["v1beta1"];
    MachineDeployment: "machinedeployments", "cluster.x-k8s.io", ["v1beta2", "v1beta1"];
    NodeResourceTopology: "noderesourcetopologies", "topology.node.k8s.io", ["v1alpha2"];
    LocalQueue: "localqueues", "kueue.x-k8s.io", ["v1beta2", "v1beta1"];
    ClusterQueue: "clusterqueues", "kueue.x-k8s.io", ["v1beta2", "v1beta1"];
    ResourceFlavor: "resourceflavors", "kueue.x-k8s.io", ["v1beta2", "v1beta1"];
    Cohort: "cohorts", "kueue.x-k8s.io", ["v1beta2", "v1beta1"];
    Topology: "topologies", "kueue.x-k8s.io", ["v1beta2", "v1beta1"];
    WorkloadPriorityClass: "workloadpriorityclasses", "kueue.x-k8s.io", ["v1beta2", "v1beta1"];
    Workload: "workloads", "kueue.x-k8s.io", ["v1beta2", "v1beta1"];
    Job: "jobs", "batch", ["v1"];
    Deployment: "deployments", "apps", ["v1"];
    ReplicaSet: "replicasets", "apps", ["v1"];
    StatefulSet: "statefulsets", "apps", ["v1"];
    PodDisruptionBudget: "poddisruptionbudgets", "policy", ["v1"];
    ConfigMap: "configmaps", "", ["v1"];
    Event: "events", "", ["v1"];
}

/// The namespace and the name of the only ConfigMap that is read: cluster-autoscaler's node groups.
pub const AUTOSCALER_STATUS: (&str, &str) = ("kube-system", "cluster-autoscaler-status");

fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl Kind {
    /// The kinds that are listed and watched in a whole cluster. Events are too many for that: they
    /// come from a dump, or from one namespace for `why`.
    pub const WATCHED: [Kind; Kind::ALL.len() - 1] = {
        let [watched @ .., _event] = Kind::ALL;
        watched
    };

    /// The kinds that say which pods should exist.
    pub const CONTROLLERS: [Kind; 4] = [
        Kind::Job,
        Kind::Deployment,
        Kind::ReplicaSet,
        Kind::StatefulSet,
    ];

    /// Whether a count or a verdict can depend on this kind. Only `why` and drains read the other kinds.
    pub fn affects_scheduling(self) -> bool {
        !matches!(self, Kind::Event | Kind::PodDisruptionBudget)
            && !Kind::CONTROLLERS.contains(&self)
    }

    /// Whether `why` reads this kind in addition to those that affect scheduling.
    pub fn is_only_for_why(self) -> bool {
        self == Kind::Event || Kind::CONTROLLERS.contains(&self)
    }

    pub fn named(name: &str) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// Finds the kind by group and name, because other API groups reuse the same names. An object
    /// without an `apiVersion` is matched by its kind alone.
    pub fn of(api_version: &str, name: &str) -> Option<Kind> {
        let kind = Kind::named(name)?;
        (api_version.is_empty() || group_of(api_version) == kind.group()).then_some(kind)
    }

    /// The `apiVersion` of the objects that Slotwise writes.
    pub fn api_version(self) -> String {
        self.newest().api_version()
    }

    /// The name that `kubectl api-resources` prints.
    pub fn resource(self) -> String {
        match self.group() {
            "" => self.plural().to_owned(),
            group => format!("{}.{group}", self.plural()),
        }
    }

    /// The selector for lists and watches. `None` if every object of the kind is read.
    pub fn field_selector(self) -> Option<String> {
        match self {
            Kind::ConfigMap => Some(format!("metadata.name={}", AUTOSCALER_STATUS.1)),
            Kind::Event => Some("type=Warning".to_owned()),
            _ => None,
        }
    }

    /// Whether slots cannot be counted without this kind.
    pub fn is_required(self) -> bool {
        matches!(self, Kind::Node | Kind::Pod)
    }

    /// Whether the kind comes from an add-on or an optional API, so that a healthy cluster may not have it.
    pub fn is_add_on(self) -> bool {
        self.is_of_kueue()
            || matches!(
                self,
                Kind::DeviceTaintRule
                    | Kind::NodePool
                    | Kind::MachineSet
                    | Kind::MachineDeployment
                    | Kind::NodeResourceTopology
            )
    }

    pub fn is_of_kueue(self) -> bool {
        self.group() == "kueue.x-k8s.io"
    }
}

/// The shell command that dumps every kind that Slotwise reads and the cluster has.
pub fn dump_command() -> String {
    let kinds = Kind::ALL
        .into_iter()
        .filter(|kind| *kind != Kind::ConfigMap);
    let names: Vec<String> = kinds.map(Kind::resource).collect();
    format!(
        r#"kubectl get -A -o json "$(kubectl api-resources -o name | grep -Ex '{}' | paste -sd, -)""#,
        names.join("|")
    )
}
