//! Kubernetes versions, and the one table of which features each version has.
//!
//! Follows Kubernetes 1.37, `pkg/features/kube_features.go`, and `types.go` of each release of `k8s.io/api`.

use std::fmt;

/// A minor release of Kubernetes 1. Patch releases add no fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub minor: u16,
}

impl Version {
    /// The newest version whose fields and feature gates Slotwise knows.
    pub const NEWEST_KNOWN: Version = Version { minor: 37 };

    /// The first version that has a feature gate.
    pub fn first_with_gate(gate: &str) -> Option<Version> {
        let gated = Feature::ALL.iter().filter(|feature| feature.gate() == gate);
        gated.map(|feature| feature.added_in()).min()
    }

    /// Reads a `kubeletVersion`, such as `v1.34.1-gke.1000`.
    pub fn parse(text: &str) -> Option<Version> {
        let rest = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.")?;
        let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
        let minor = digits.parse().ok()?;
        Some(Version { minor })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "1.{}", self.minor)
    }
}

/// Whether a cluster has a feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FeatureState {
    /// The feature gate is on by default, or the cluster's objects show that the gate is on.
    On,
    /// The version has the feature, behind a gate that an admin may have turned on.
    OffByDefault,
    /// The version does not have the feature.
    Absent,
    /// The cluster's version is not known.
    Unknown,
}

/// The minor version of a change that no known version makes.
const NOT_YET: u16 = u16::MAX;

macro_rules! features {
    ($($feature:ident $gate:literal $added:tt $on_by_default:tt $removed:tt;)*) => {
        /// A field or a behaviour that not every supported version has by default.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Feature {
            $($feature,)*
        }

        impl Feature {
            pub const ALL: &[Feature] = &[$(Feature::$feature,)*];

            /// The name of the feature gate.
            pub fn gate(self) -> &'static str {
                match self {
                    $(Feature::$feature => $gate,)*
                }
            }

            /// The minor versions that add the feature, turn its gate on by default, and remove the feature.
            fn history(self) -> [u16; 3] {
                match self {
                    $(Feature::$feature => [$added, $on_by_default, $removed],)*
                }
            }
        }
    };
}

features! {
    // feature                   gate                                   added on       removed
    AtomicWriteVolumeUserFields  "AtomicWriteVolumeUserFields"          37    NOT_YET  NOT_YET;
    ClusterTrustBundleProjection "ClusterTrustBundleProjection"         29    37       NOT_YET;
    ContainerRestartRules        "ContainerRestartRules"                34    35       NOT_YET;
    ContainerStopSignals         "ContainerStopSignals"                 33    NOT_YET  NOT_YET;
    DraDeviceTaints              "DRADeviceTaints"                      33    36       NOT_YET;
    DraExtendedResource          "DRAExtendedResource"                  34    36       NOT_YET;
    DraPartitionableDevices      "DRAPartitionableDevices"              33    36       NOT_YET;
    DynamicResourceAllocation    "DynamicResourceAllocation"            31    34       NOT_YET;
    EmptyDirVolumeMode           "EmptyDirVolumeMode"                   37    NOT_YET  NOT_YET;
    EnvFiles                     "EnvFiles"                             34    35       NOT_YET;
    EvictionRequestApi           "EvictionRequestAPI"                   37    NOT_YET  NOT_YET;
    GrpcContainerProbeTls        "GRPCContainerProbeTLS"                37    NOT_YET  NOT_YET;
    H2cContainerProbe            "H2CContainerProbe"                    37    NOT_YET  NOT_YET;
    HostnameOverride             "HostnameOverride"                     34    35       NOT_YET;
    ImageVolume                  "ImageVolume"                          31    35       NOT_YET;
    JobManagedBy                 "JobManagedBy"                         30    32       NOT_YET;
    JobSuccessPolicy             "JobSuccessPolicy"                     30    31       NOT_YET;
    MatchLabelKeysInPodAffinity  "MatchLabelKeysInPodAffinity"          29    31       NOT_YET;
    PodCertificateAnnotations    "PodCertificateRequest"                35    37       NOT_YET;
    PodCertificateRequest        "PodCertificateRequest"                34    37       NOT_YET;
    PodLevelResources            "PodLevelResources"                    32    34       NOT_YET;
    RecursiveReadOnlyMounts      "RecursiveReadOnlyMounts"              30    31       NOT_YET;
    ResourceClaimSource          "DynamicResourceAllocation"            26    NOT_YET  31;
    RestartAllContainers         "RestartAllContainersOnContainerExits" 35    36       NOT_YET;
    SchedulingGroup              "GenericWorkload"                      36    NOT_YET  NOT_YET;
    SeLinuxChangePolicy          "SELinuxChangePolicy"                  32    33       NOT_YET;
    SeLinuxMount                 "SELinuxMount"                         32    37       NOT_YET;
    StatefulSetRecreateStrategy  "StatefulSetRecreateStrategy"          37    NOT_YET  NOT_YET;
    SupplementalGroupsPolicy     "SupplementalGroupsPolicy"             31    33       NOT_YET;
    TolerationComparisons        "TaintTolerationComparisonOperators"   35    NOT_YET  NOT_YET;
    UserNamespacesHostNetwork    "UserNamespacesHostNetworkSupport"     35    NOT_YET  NOT_YET;
    VolumeBindMountOptions       "VolumeBindMountOptions"               37    NOT_YET  NOT_YET;
    WorkloadRef                  "GenericWorkload"                      35    NOT_YET  36;
    WorkloadWithJob              "WorkloadWithJob"                      37    NOT_YET  NOT_YET;
}

impl Feature {
    /// The first version that has the feature.
    pub fn added_in(self) -> Version {
        let [minor, ..] = self.history();
        Version { minor }
    }

    /// The first version that no longer has the feature.
    pub fn removed_in(self) -> Option<Version> {
        let [.., minor] = self.history();
        (minor != NOT_YET).then_some(Version { minor })
    }

    /// The feature's state in a cluster whose admin has set no feature gate.
    pub fn by_default_in(self, version: Option<Version>) -> FeatureState {
        let Some(Version { minor }) = version else {
            return FeatureState::Unknown;
        };
        let [added, on_by_default, removed] = self.history();
        if minor < added || minor >= removed {
            FeatureState::Absent
        } else if minor < on_by_default {
            FeatureState::OffByDefault
        } else {
            FeatureState::On
        }
    }
}
