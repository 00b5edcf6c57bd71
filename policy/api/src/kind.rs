//! The kinds of Kubernetes object that a cluster is made of.

use serde::{Deserialize, Serialize};

macro_rules! kinds {
    ($($name:ident: $api_version:literal, $plural:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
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

            /// The version, after the API group if it has one.
            pub fn api_version(self) -> &'static str {
                match self {
                    $(Kind::$name => $api_version,)*
                }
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
    Node: "v1", "nodes";
    Pod: "v1", "pods";
    Namespace: "v1", "namespaces";
    ResourceQuota: "v1", "resourcequotas";
    LimitRange: "v1", "limitranges";
    ServiceAccount: "v1", "serviceaccounts";
    PriorityClass: "scheduling.k8s.io/v1", "priorityclasses";
    RuntimeClass: "node.k8s.io/v1", "runtimeclasses";
    PersistentVolumeClaim: "v1", "persistentvolumeclaims";
    PersistentVolume: "v1", "persistentvolumes";
    StorageClass: "storage.k8s.io/v1", "storageclasses";
    CSINode: "storage.k8s.io/v1", "csinodes";
    CSIStorageCapacity: "storage.k8s.io/v1", "csistoragecapacities";
    DeviceClass: "resource.k8s.io/v1", "deviceclasses";
    ResourceSlice: "resource.k8s.io/v1", "resourceslices";
    ResourceClaim: "resource.k8s.io/v1", "resourceclaims";
    ResourceClaimTemplate: "resource.k8s.io/v1", "resourceclaimtemplates";
    NodePool: "karpenter.sh/v1", "nodepools";
    MachineSet: "machine.openshift.io/v1beta1", "machinesets";
    MachineDeployment: "cluster.x-k8s.io/v1beta1", "machinedeployments";
    NodeResourceTopology: "topology.node.k8s.io/v1alpha2", "noderesourcetopologies";
    LocalQueue: "kueue.x-k8s.io/v1beta1", "localqueues";
    ClusterQueue: "kueue.x-k8s.io/v1beta1", "clusterqueues";
    ResourceFlavor: "kueue.x-k8s.io/v1beta1", "resourceflavors";
    ConfigMap: "v1", "configmaps";
}

/// The namespace and the name of the only ConfigMap that is read: cluster-autoscaler's node groups.
pub const AUTOSCALER_STATUS: (&str, &str) = ("kube-system", "cluster-autoscaler-status");

fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl Kind {
    pub fn named(name: &str) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// Finds the kind by group and name, because other API groups reuse the same names. An object
    /// without an `apiVersion` is matched by its kind alone.
    pub fn of(api_version: &str, name: &str) -> Option<Kind> {
        let kind = Kind::named(name)?;
        (api_version.is_empty() || group_of(api_version) == kind.group()).then_some(kind)
    }

    /// The API group, which is empty for the core group.
    pub fn group(self) -> &'static str {
        group_of(self.api_version())
    }

    /// The name that `kubectl api-resources` prints.
    pub fn resource(self) -> String {
        match self.group() {
            "" => self.plural().to_owned(),
            group => format!("{}.{group}", self.plural()),
        }
    }

    /// The API path that lists the kind. Use it together with `field_selector`.
    pub fn path(self) -> String {
        let (version, plural) = (self.api_version(), self.plural());
        match self {
            Kind::ConfigMap => format!("/api/v1/namespaces/{}/{plural}", AUTOSCALER_STATUS.0),
            _ if self.group().is_empty() => format!("/api/{version}/{plural}"),
            _ => format!("/apis/{version}/{plural}"),
        }
    }

    /// The selector for lists and watches. `None` if every object of the kind is read.
    pub fn field_selector(self) -> Option<String> {
        (self == Kind::ConfigMap).then(|| format!("metadata.name={}", AUTOSCALER_STATUS.1))
    }

    /// Whether slots cannot be counted without this kind.
    pub fn is_required(self) -> bool {
        matches!(self, Kind::Node | Kind::Pod)
    }

    /// Whether the kind comes from an add-on, so that a healthy cluster may not have it.
    pub fn is_add_on(self) -> bool {
        matches!(
            self,
            Kind::NodePool
                | Kind::MachineSet
                | Kind::MachineDeployment
                | Kind::NodeResourceTopology
                | Kind::LocalQueue
                | Kind::ClusterQueue
                | Kind::ResourceFlavor
        )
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
