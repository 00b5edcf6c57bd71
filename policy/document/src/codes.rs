//! Every diagnostic code. The names are public and never change; `docs/diagnostics.md` is made from this list.

use crate::diagnostic::Severity;
use crate::finding::Parts;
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
    DuplicateKey "duplicate-key" Error "A map sets one key twice."
    Placeholder "placeholder" Warning "A `${VAR}` was not filled in. An error where the result depends on the value."
    Template "template" Error "A `{{ }}` template was not rendered. A warning inside a string that decides nothing."
    TooLarge "too-large" Error "The input is past a limit on size, depth or alias expansion."
    TooManyFindings "too-many-findings" Info "Only the first 500 findings are listed."
    Encoding "encoding" Error "The bytes are not UTF-8 text, or a Secret's data is not base64."
    EmptyDocument "empty-document" Error "The text holds no document."
    WrongKind "wrong-kind" Error "The file is another kind than the one asked for."
    Truncated "truncated" Error "A cluster dump ends early. A warning for one page of a longer list."
    BadObject "bad-object" Warning "One object of a dump cannot be read. The rest is loaded."
    InvalidArgument "invalid-argument" Error "A setting or an argument of a call has the wrong type or value."
    UnknownField "unknown-field" Error "The platform or the API server refuses this key."
    IgnoredKey "ignored-key" Warning "The key is accepted, and has no effect."
    WrongType "wrong-type" Error "The value has the wrong type."
    InvalidValue "invalid-value" Error "The value breaks a rule of the platform or the API server."
    MissingField "missing-field" Error "A required field is absent. Less severe where a template may supply it."
    DuplicateValue "duplicate-value" Error "A name, port or path that must be unique is repeated."
    InvalidQuantity "invalid-quantity" Error "The value is not a Kubernetes quantity, as in `4GB`."
    RequestAboveLimit "request-above-limit" Error "A request is above its limit, or differs from it where the two must be equal."
    ForbiddenField "forbidden-field" Error "Determined sets this field itself."
    Deprecated "deprecated" Warning "The key or value is deprecated. An error if Determined 0.38 has removed it."
    SuspiciousQuantity "suspicious-quantity" Warning "The quantity is valid but unlikely to be meant, as in `memory: 500m`."
    Overridden "overridden" Warning "The platform replaces this value."
    UnknownPool "unknown-pool" Error "No manager has a pool of this name."
    AmbiguousPool "ambiguous-pool" Error "Several managers have a pool of this name."
    UnknownManager "unknown-manager" Error "No resource manager has this name."
    UnknownNode "unknown-node" Error "A plan names a node that its cluster does not have."
    UnknownWorkspace "unknown-workspace" Warning "No loaded Determined workspace has this name."
    PoolNotOpen "pool-not-open" Error "The pool is bound to other workspaces."
    AboveMaxSlots "above-max-slots" Warning "One trial needs more slots than `max_slots`, so none is ever admitted."
    CheckpointGcStuck "checkpoint-gc-stuck" Warning "The experiment starts, but no node takes the pod that deletes its old checkpoints."
    HubRaises "hub-raises" Error "The singleuser profiles library raises an exception, so the notebook never starts."
    MissingDefaultPool "missing-default-pool" Warning "A manager's default pool does not exist. An error for a task that needs it."
    SlotsPerPod "slots-per-pod" Error "The slots cannot be split into pods under `max_slots_per_pod`."
    LeavesPool "leaves-pool" Warning "The task's pod spec replaces its pool's tolerations, selector or affinity."
    DeterminedDiffers "determined-differs" Warning "Stock Determined 0.38 would give another result."
    ConfigMapNotLoaded "configmap-not-loaded" Warning "JupyterHub would not read this ConfigMap."
    UnknownSize "unknown-size" Error "No notebook size has this name."
    SizeTooLarge "size-too-large" Warning "No node can hold a notebook of this size."
    UnknownProfile "unknown-profile" Error "The hub has no profile, option or choice of this name."
    ProfileNeverStarts "profile-never-starts" Warning "A profile, or one of its choices, makes a pod that can never start."
    PlaceholdersStay "placeholders-stay" Warning "The hub's user placeholders have no lower priority than its users."
    EmptyPool "empty-pool" Warning "No node gives this pool a slot. Info if the pool serves only 0-slot tasks."
    NoMatchingNode "no-matching-node" Warning "No node matches a selector, a required node affinity or a node name."
    UntoleratedTaint "untolerated-taint" Warning "The nodes that would suit the pod have a taint that it does not tolerate."
    RequestTooLarge "request-too-large" Warning "The pod asks for more than any node that it may use has."
    NotEnoughNodes "not-enough-nodes" Warning "One pod fits, but even idle nodes cannot hold all of them, or not beside the file's other pods."
    PodConflict "pod-conflict" Warning "Pod affinity, topology spread or a pod that never ends rules out every node."
    RolloutStalls "rollout-stalls" Warning "An update needs room for a new pod, and its own old pods hold it."
    NodeRejects "node-rejects" Warning "The pod would be bound to a node whose kubelet then fails it."
    VolumeConflict "volume-conflict" Warning "A volume's claim is missing, or the volume is not where the pod can run."
    DeviceConflict "device-conflict" Warning "A device claim is missing, or no node has the devices that it asks for."
    CannotScale "cannot-scale" Info "Why an autoscaler would add no node for the pod."
    LimitRange "limit-range" Error "The pod breaks a LimitRange of its namespace."
    UnknownClass "unknown-class" Error "The cluster has no priority class or runtime class of this name."
    UnknownAccount "unknown-account" Error "The namespace has no service account of this name."
    UnknownNamespace "unknown-namespace" Warning "The cluster has no namespace of this name. An error if it is being deleted."
    ClusterConflict "cluster-conflict" Error "The pod contradicts what its namespace or one of its classes sets."
    PodSecurity "pod-security" Error "The pod breaks its namespace's Pod Security level. A warning where the level only warns."
    QuotaRequires "quota-requires" Error "A quota needs a request or a limit that the pod lacks. A warning where a critical pod has no quota."
    QuotaExceeded "quota-exceeded" Warning "The pods ask for more than their namespace's quota allows."
    QueueRefuses "queue-refuses" Warning "The workload's Kueue queue is missing, or can never admit it."
    AddedByCluster "added-by-cluster" Info "What a namespace, a LimitRange or a class adds to the pod."
    NotLoaded "not-loaded" Info "Kinds of object that are not loaded, and that could change a verdict."
    Waiting "waiting" Info "What the pod waits for."
    FitsElsewhere "fits-elsewhere" Info "Other pools where the task would start now, or a smaller size at which it would."
    NotModelled "not-modelled" Info "The verdict takes something on trust that Slotwise does not model, or that is not loaded."
    OrderMatters "order-matters" Info "The pods constrain each other, so their count depends on the scheduler's choices."
    ExtendedResourceToleration "extended-resource-toleration" Info "The result depends on the ExtendedResourceToleration admission plugin."
    UsageUnknown "usage-unknown" Warning "Nodes are loaded but pods are not, so every slot looks free."
    MergedDumps "merged-dumps" Warning "Files that each look like a whole cluster were loaded as one."
    OneNamespace "one-namespace" Info "All loaded pods are of one namespace, so the dump may lack the others."
    NoCluster "no-cluster" Info "There are no nodes to try this on."
    NoConfig "no-config" Info "No platform config is loaded, so pools are inferred. An error for a notebook spawn."
    GpusInNoPool "gpus-in-no-pool" Warning "Some GPUs belong to no pool."
    GpusNotAdvertised "gpus-not-advertised" Warning "Nodes are labelled as GPU nodes but advertise no GPU."
    CapacityAboveAllocatable "capacity-above-allocatable" Warning "A node has GPUs that it does not offer, often unhealthy ones."
    Overcommitted "overcommitted" Warning "Pods hold more GPUs than their node has."
    SharedDevices "shared-devices" Info "Some devices are MIG partitions or time slices, not whole GPUs."
    CpuTaskOnGpuNode "cpu-task-on-gpu-node" Warning "A task without slots, or a pod that asks for 0 GPUs, may land on a GPU node."
    CpuPreferenceLabel "cpu-preference-label" Warning "The `preferCpuNodes` label does not tell this cluster's GPU nodes apart."
    CpuPreferenceOutweighed "cpu-preference-outweighed" Warning "The pod's other preferences can outweigh `preferCpuNodes`."
}

impl Code {
    pub fn at(self, span: Span, message: impl Into<String>) -> Finding {
        self.finding(span, message.into())
    }

    /// A finding with no place in a file.
    pub fn anywhere(self, message: impl Into<String>) -> Finding {
        self.finding(Span::NONE, message.into())
    }

    fn finding(self, span: Span, message: String) -> Finding {
        Finding(Box::new(Parts {
            code: self,
            severity: self.severity(),
            span,
            message,
            help: String::new(),
            fixes: Vec::new(),
            mistake: None,
        }))
    }
}
