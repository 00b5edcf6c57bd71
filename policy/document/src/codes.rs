//! Every diagnostic code. The names are public and never change. `npm run generate` makes the table
//! in `docs/diagnostics.md` from this list.

use crate::diagnostic::Severity;
use crate::finding::FindingData;
use crate::{Finding, Span};

macro_rules! codes {
    ($($variant:ident $name:literal $severity:ident $meaning:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code { $($variant),* }

        impl Code {
            pub fn name(self) -> &'static str {
                match self { $(Code::$variant => $name),* }
            }

            fn severity(self) -> Severity {
                match self { $(Code::$variant => Severity::$severity),* }
            }
        }

        /// Each code, its usual severity and its meaning.
        pub const CODES: &[(&str, Severity, &str)] = &[$(($name, Severity::$severity, $meaning)),*];
    };
}

codes! {
    Syntax "syntax" Error "The text is not valid YAML or JSON."
    TabIndent "tab-indent" Error "A line is indented with a tab."
    DuplicateKey "duplicate-key" Error "A map has the same key twice."
    Placeholder "placeholder" Warning "A `${VAR}` placeholder was not filled in. This is an error if the verdict depends on the value."
    Template "template" Error "A `{{ }}` template was not rendered. This is only a warning inside a string that does not affect the verdict."
    TooLarge "too-large" Error "The input exceeds a limit on size, nesting depth or YAML alias expansion. This is only a warning for a file to check, which is then not checked."
    TooManyFindings "too-many-findings" Info "The file has more than 500 diagnostics. Only the first 500 are listed."
    Encoding "encoding" Error "The file is not UTF-8 text, or a Secret's `data` is not base64."
    EmptyDocument "empty-document" Error "The file has no YAML or JSON document."
    WrongKind "wrong-kind" Error "The file is not of the expected kind, such as a manifest that was given as a pool config. This is only a warning for a file to check that Slotwise does not know."
    Truncated "truncated" Error "A cluster dump ends too early. This is only a warning if the dump is one whole page of a longer list."
    KubectlError "kubectl-error" Warning "A cluster dump holds an error message of kubectl, so some objects may be missing. The other objects are loaded."
    BadObject "bad-object" Warning "An object in a cluster dump cannot be read. The other objects are loaded."
    InvalidArgument "invalid-argument" Error "A setting, or an argument of an API call, has the wrong type or value."
    UnknownField "unknown-field" Error "The platform or the API server does not know this field, and refuses the file."
    IgnoredKey "ignored-key" Warning "The key is accepted, but has no effect."
    WrongType "wrong-type" Error "The value has the wrong type."
    InvalidValue "invalid-value" Error "The value breaks a rule of the platform or the API server."
    MissingField "missing-field" Error "A required field is missing. The severity is lower if a Determined template may supply the field."
    DuplicateValue "duplicate-value" Error "A name, port or path appears twice, but must be unique."
    InvalidQuantity "invalid-quantity" Error "The value is not a Kubernetes quantity. For example, `4GB` must be `4G` or `4Gi`."
    RequestAboveLimit "request-above-limit" Error "A resource request is above its limit, or differs from its limit for a resource where the two must be equal."
    ForbiddenField "forbidden-field" Error "Determined sets this field itself, so a pod spec may not set it."
    Deprecated "deprecated" Warning "The key or value is deprecated. This is an error if Determined 0.38 has removed it."
    SuspiciousQuantity "suspicious-quantity" Warning "The quantity is valid, but is probably a mistake. For example, `memory: 500m` is half a byte."
    Overridden "overridden" Warning "The platform replaces this value with its own."
    UnknownPool "unknown-pool" Error "No resource manager has a pool with this name."
    AmbiguousPool "ambiguous-pool" Error "Several resource managers have a pool with this name."
    UnknownManager "unknown-manager" Error "No resource manager has this name."
    UnknownNode "unknown-node" Error "A plan names a node that is not in the cluster."
    UnknownWorkspace "unknown-workspace" Warning "No loaded Determined workspace has this name."
    PoolNotOpen "pool-not-open" Error "The pool is bound to other Determined workspaces, so the task's workspace cannot use it."
    AboveMaxSlots "above-max-slots" Warning "A single trial needs more slots than `max_slots` allows, so no trial can start."
    CheckpointGcStuck "checkpoint-gc-stuck" Warning "The experiment starts, but no node can run the pod that deletes its old checkpoints."
    HubRaises "hub-raises" Error "JupyterHub's singleuser profiles library raises an exception, so the notebook cannot start."
    MissingDefaultPool "missing-default-pool" Warning "A resource manager's default pool does not exist. This is an error for a task that needs the default pool."
    SlotsPerPod "slots-per-pod" Error "The task's slots cannot be split into pods in a way that `max_slots_per_pod` allows."
    LeavesPool "leaves-pool" Warning "The task's pod spec replaces the tolerations, node selector or affinity of its pool."
    DeterminedDiffers "determined-differs" Warning "Unmodified Determined 0.38 would give a different result."
    ConfigMapNotLoaded "configmap-not-loaded" Warning "JupyterHub would not read this ConfigMap."
    UnknownSize "unknown-size" Error "No notebook size has this name."
    SizeTooLarge "size-too-large" Warning "No node is large enough for a notebook of this size."
    UnknownProfile "unknown-profile" Error "JupyterHub has no profile, option or choice with this name."
    ProfileNeverStarts "profile-never-starts" Warning "A JupyterHub profile, or a choice in a profile, makes a pod that can never start."
    PlaceholdersStay "placeholders-stay" Warning "JupyterHub's user-placeholder pods do not have a lower priority than users' pods, so they are not evicted to make room."
    EmptyPool "empty-pool" Warning "No node gives this pool a slot. This is only an info if the pool serves only tasks with 0 slots."
    NoMatchingNode "no-matching-node" Warning "No node matches the pod's `nodeSelector`, required node affinity or `nodeName`."
    UntoleratedTaint "untolerated-taint" Warning "The nodes that could run the pod have a taint that the pod does not tolerate."
    RequestTooLarge "request-too-large" Warning "The pod requests more of a resource than any of its allowed nodes has."
    NotEnoughNodes "not-enough-nodes" Warning "A single pod fits, but even empty nodes cannot hold all of the workload's pods, alone or with the file's other pods."
    PodConflict "pod-conflict" Warning "Pod affinity, a topology spread constraint or a pod that never ends keeps the pod off every node."
    RolloutStalls "rollout-stalls" Warning "A rolling update needs room for a new pod, but the workload's old pods hold that room."
    NodeRejects "node-rejects" Warning "The scheduler would bind the pod to a node, and the node's kubelet would then reject the pod."
    VolumeConflict "volume-conflict" Warning "A PersistentVolumeClaim is missing, or its volume is not available on the nodes where the pod can run."
    DeviceConflict "device-conflict" Warning "A ResourceClaim is missing, or no node has the devices that the claim requests."
    CannotScale "cannot-scale" Info "An autoscaler would not add a node for the pod. The message says why."
    LimitRange "limit-range" Error "The pod breaks a LimitRange of its namespace."
    UnknownClass "unknown-class" Error "The cluster has no PriorityClass or RuntimeClass with this name."
    UnknownAccount "unknown-account" Error "The namespace has no ServiceAccount with this name."
    UnknownNamespace "unknown-namespace" Warning "The cluster has no namespace with this name. This is an error if the namespace is being deleted."
    ClusterConflict "cluster-conflict" Error "The pod contradicts a value that its namespace, PriorityClass or RuntimeClass sets."
    PodSecurity "pod-security" Error "The pod breaks the Pod Security level of its namespace. This is only a warning if the namespace does not enforce the level."
    QuotaRequires "quota-requires" Error "A ResourceQuota requires a request or a limit that the pod does not set. This is only a warning if a critical pod has no ResourceQuota."
    QuotaExceeded "quota-exceeded" Warning "The pods request more than a ResourceQuota of their namespace allows."
    QueueRefuses "queue-refuses" Warning "The workload's Kueue queue does not exist, or can never admit the workload."
    AddedByCluster "added-by-cluster" Info "The namespace, a LimitRange or a class, such as a RuntimeClass, adds a value to the pod."
    NotLoaded "not-loaded" Info "Some kinds of object, such as ResourceQuotas, are not loaded. They could change a verdict."
    Waiting "waiting" Info "The pod cannot start now. The message says what the pod waits for."
    FitsElsewhere "fits-elsewhere" Info "The task would start now in another pool or LocalQueue, or with a smaller request."
    WaitsElsewhere "waits-elsewhere" Info "The task cannot start in its pool, but would only wait in another."
    NotModelled "not-modelled" Info "The verdict depends on an assumption about something that Slotwise does not model, or that is not loaded."
    OrderMatters "order-matters" Info "The pods constrain each other, so the number that start depends on the scheduler's choices."
    ExtendedResourceToleration "extended-resource-toleration" Info "The result depends on whether the API server runs the ExtendedResourceToleration admission plugin."
    UsageUnknown "usage-unknown" Warning "Nodes are loaded but pods are not, so every slot looks free."
    MergedDumps "merged-dumps" Warning "Several files were loaded as one cluster, but each file looks like a whole cluster."
    OneNamespace "one-namespace" Info "All loaded pods are in one namespace, so the dump may lack the pods of other namespaces."
    NoCluster "no-cluster" Info "No nodes or agents are loaded, so Slotwise cannot count slots or say whether a workload starts."
    NoConfig "no-config" Info "No Determined or JupyterHub config is loaded, so pools are inferred from the nodes. This is an error when a notebook spawn is checked."
    GpusInNoPool "gpus-in-no-pool" Warning "Some GPUs belong to no pool."
    GpusNotAdvertised "gpus-not-advertised" Warning "A node's labels say that it has GPUs, but the node offers none."
    PodStuck "pod-stuck" Warning "A pod has a node and does not run, for example because its image cannot be pulled."
    CapacityAboveAllocatable "capacity-above-allocatable" Warning "A node has more GPUs than it offers. Often the device plugin has marked some GPUs as unhealthy."
    Overcommitted "overcommitted" Warning "The pods on a node hold more GPUs than the node has."
    SharedDevices "shared-devices" Info "Some devices are MIG partitions or time slices, not whole GPUs."
    UnknownResources "unknown-resources" Info "Nodes offer extended resources that are not known accelerators, so no pool counts them."
    CpuTaskOnGpuNode "cpu-task-on-gpu-node" Warning "A task with 0 slots, or a pod that requests 0 GPUs, may be placed on a GPU node."
    CpuPreferenceLabel "cpu-preference-label" Warning "The label in `preferCpuNodes` does not separate this cluster's GPU nodes from its other nodes."
    CpuPreferenceOutweighed "cpu-preference-outweighed" Warning "The pod's other preferred affinities can outweigh `preferCpuNodes`."
}

impl Code {
    pub fn at(self, span: Span, message: impl Into<String>) -> Finding {
        self.finding(span, message.into())
    }

    /// Makes a finding that does not point to a place in a file.
    pub fn anywhere(self, message: impl Into<String>) -> Finding {
        self.finding(Span::NONE, message.into())
    }

    fn finding(self, span: Span, message: String) -> Finding {
        Finding(Box::new(FindingData {
            code: self,
            severity: self.severity(),
            span,
            message,
            help: String::new(),
            fixes: Vec::new(),
            mistake: None,
            document: None,
        }))
    }
}
