// Generated from the Rust types by `npm run generate`.

/**
 * Who has to take a next step.
 */
export type Actor = "user" | "admin";

/** @internal */
/**
 * The type of the answer to each request.
 */
export type Answers = { loadSettings: Array<Diagnostic>, setSettings: Array<Diagnostic>, loadConfig: Loaded, inspectConfig: ConfigSummary, removeConfig: null, removeCluster: null, reset: null, openDump: null, readDump: boolean, endPage: PageEnd | null, endFile: boolean, loadDump: Loaded, stageDump: StagedDump, splitDump: DumpPiece | null, saveDump: JsonFile, stageCluster: null, replaceList: null, setServerVersion: null, closeDump: null, applyEvent: Array<Diagnostic>, applyEvents: Array<Diagnostic>, applyWatch: Array<EventOutcome>, catchUp: boolean, overview: Overview, summary: Summary, explainGpus: Array<GpuDetail>, pools: Pools, availability: Availability, queues: Array<Queue>, check: Report, checkFiles: Array<Report>, checkSpawn: Report, complete: Completions, explainPool: PoolDetail | null, explainNode: NodeDetail | null, pending: Array<Unscheduled>, explainPod: Report | null, why: WhyAnswer, namespaces: Array<string>, teams: Array<Team>, plan: Plan, attention: Array<Concern>, overlap: Array<Overlap>, waste: Array<Waste>, drift: Drift, diff: Diff, roleOf: Role, snapshot: JsonFile, };

export type Assumption = { code: string, message: string, 
/**
 * Absent if the assumption is about several documents.
 */
document?: DocumentName, };

export type Availability = { 
/**
 * The profiles of Zero to JupyterHub. Empty for any other config.
 */
profiles: Array<ProfileAvailability>, pools: Array<PoolAvailability>, 
/**
 * Unless the state is `live` or `file`, both lists are empty.
 */
source: SourceState, };

export type Blocker = { namespace: string, name: string, 
/**
 * Absent for a pod that has no node yet.
 */
node?: string, };

export type CheckOptions = { 
/**
 * The kind of file. If absent, the kind is detected from the file's keys.
 */
kind?: FileKind, 
/**
 * The manager whose cluster a manifest is checked against. The default is the first manager.
 */
manager?: string, 
/**
 * The namespace of every Kubernetes object that names none, like kubectl's `-n`. The default is `default`.
 */
namespace?: string, 
/**
 * The Determined template that a task is submitted with.
 */
template?: string, 
/**
 * The Determined workspace of a task whose config names none.
 */
workspace?: string, 
/**
 * If the task waits for capacity, look for running pods that could move to make room.
 */
moves?: boolean, 
/**
 * The manifests will be patched before they are applied, as a kustomization's resources are. What is
 * missing is then no error, and the pods are not placed.
 */
fragment?: boolean, };

/**
 * One choice, with the default choice of each other option.
 */
export type ChoiceAvailability = { 
/**
 * The key of the option.
 */
option: string, key: string, name: string, startsNow: number, verdict: Verdict, waitsFor: Array<WaitsFor>, 
/**
 * False if the scheduler sees the same pod as with the default choice, as for a choice of image.
 */
changesPod: boolean, };

export type ClusterTotal = { manager: string, 
/**
 * `agent`, `slurm` or `pbs`. If set, `nodes` counts agents, and `pods` counts containers
 * that hold slots.
 */
managerType?: string, nodes: number, pods: number, usageKnown: boolean, 
/**
 * The allocatable GPUs of all nodes, including nodes that are in no pool.
 */
gpus: number, 
/**
 * How many of `gpus` are time slices, MPS shares or MIG partitions, and not whole GPUs.
 */
gpuParts: number, 
/**
 * What a slot is made of. Absent if the pools' slots are of several resources.
 */
resource?: string, 
/**
 * The slots of all pools, with each node counted once.
 */
slots: Slots, 
/**
 * Set if the pools' slots are of several resources: the part of `slots` for each, by name.
 */
byResource?: Array<ResourceSlots>, };

export type Completion = { label: string, 
/**
 * The text to put in place of the word.
 */
insert: string, };

export type Completions = { 
/**
 * The UTF-16 offset where the word at the cursor starts.
 */
from: number, 
/**
 * The UTF-16 offset where that word ends.
 */
to: number, options: Array<Completion>, };

/**
 * Something that an admin should look at now.
 */
export type Concern = { 
/**
 * A code of `Waste`, `empty-pool`, `queue-blocked`, `pending-never`, `pending-unexplained` or
 * `pending-scattered`.
 */
code: string, manager: string, 
/**
 * The GPUs that the problem makes unusable, or that the affected pods request.
 */
gpus: number, message: string, 
/**
 * Set if the problem is on a single node.
 */
node?: string, pool?: string, 
/**
 * Set if the message names a Pending pod.
 */
pod?: WaitingPod, };

/** @internal */
/**
 * What a config would give, if it were loaded.
 */
export type ConfigSummary = { 
/**
 * If false, the config or the settings cannot be loaded.
 */
accepted: boolean, diagnostics: Array<Diagnostic>, 
/**
 * The managers that run on Kubernetes, in the config's order.
 */
managers: Array<string>, agent_managers: Array<string>, 
/**
 * The config as a snapshot would hold it.
 */
shareable: string, };

export type Count = { name: string, slots: number, };

export type CpuPlacement = { label: string, 
/**
 * How many nodes have room for a task without GPUs now.
 */
nodes: number, 
/**
 * How many of the best-scoring nodes are GPU nodes, without the preference and with it.
 */
gpuNodesBefore: number, gpuNodesAfter: number, };

/**
 * The label that marks GPU nodes, for pods without GPUs to avoid.
 */
export type CpuPreference = { key: string, 
/**
 * The values that mark a GPU node. If absent, any value marks a GPU node.
 */
values?: Array<string>, 
/**
 * From 1 to 100, and 100 if absent.
 */
weight?: number, };

/**
 * Which of a pool's two default pod specs.
 */
export type Device = "cpu" | "gpu";

/**
 * An error, warning or note. Lines and columns start at 1, and the end column is exclusive.
 */
export type Diagnostic = { 
/**
 * Stable across releases.
 */
code: string, severity: Severity, message: string, help?: string, 
/**
 * `"config"` when the position is in the loaded config, not in the text that was checked.
 */
file?: Origin, 
/**
 * Absent if the diagnostic is about the whole text, or about several of its documents.
 */
document?: DocumentName, path?: string, line?: number, column?: number, endLine?: number, endColumn?: number, 
/**
 * The fixes are alternatives, so apply at most one.
 */
fixes?: Array<Fix>, };

export type Diff = { 
/**
 * Every pool of either config. Empty if the new config cannot be read.
 */
pools: Array<PoolChange>, 
/**
 * The diagnostics of the new config.
 */
diagnostics: Array<Diagnostic>, };

/**
 * One document of a checked text. Given only if the text has several, or names a source file.
 */
export type DocumentName = { 
/**
 * Empty for a document that cannot be read.
 */
kind: string, name: string, 
/**
 * The file that the last `# Source:` comment before the document names.
 */
sourceFile?: string, };

export type Drift = { 
/**
 * The pods without GPUs that run on GPU nodes now, except DaemonSet pods.
 */
pods: Array<Drifter>, 
/**
 * The GPUs that would be free if those pods were elsewhere.
 */
stranded: number, 
/**
 * The preference that the other fields describe: the site's setting, or else the default.
 */
preference: CpuPreference, 
/**
 * A label that identifies the GPU nodes, if the label in `preference` does not.
 */
suggestion: CpuPreference | null, diagnostics: Array<Diagnostic>, 
/**
 * Where a task without GPUs would go in each pool.
 */
pools: Array<CpuPlacement>, patch: PreferencePatch, };

/**
 * A pod without GPUs that runs on a GPU node.
 */
export type Drifter = { manager: string, namespace: string, name: string, node: string, 
/**
 * In cores.
 */
cpu: number, 
/**
 * In bytes.
 */
memory: number, 
/**
 * The GPUs that all such pods on this node strand together.
 */
strandedOnNode: number, };

/** @internal */
/**
 * A kept site stores this type, so its JSON is a stored format.
 */
export type DumpContents = { "objects": ObjectCounts } | "agents" | "database";

/** @internal */
/**
 * Identifies a dump while it is read in chunks. The caller chooses the number.
 */
export type DumpId = number;

/** @internal */
/**
 * One cluster or one master's replies, split off a dump.
 */
export type DumpPiece = { 
/**
 * The manager that a snapshot has saved the piece under.
 */
manager: string | null, contents: DumpContents, };

/**
 * Replaces a range of UTF-16 offsets.
 */
export type Edit = { start: number, end: number, text: string, };

/** @internal */
/**
 * The outcome of applying one watch event.
 */
export type EventOutcome = { "Version": string } | { "Failed": { code: number, message: string, } } | { "Unreadable": string };

/**
 * What happens to a pod that must leave its node.
 */
export type Fate = "fails" | "blocked" | "pending" | "lost" | "preempts" | "scale-up" | "unknown" | "moves";

export type FileKind = "experiment" | "notebook" | "shell" | "command" | "tensorboard" | "manifest" | "config";

/** @internal */
/**
 * A cluster that a dump was loaded into.
 */
export type FilledCluster = { 
/**
 * `None` means the first manager.
 */
manager: string | null, 
/**
 * The dump replaced everything that the cluster had before.
 */
is_whole: boolean, };

export type Fix = { title: string, 
/**
 * True if the fix writes what the author clearly meant, and changes nothing else.
 */
safe: boolean, 
/**
 * The edits are in order and do not overlap. All offsets refer to the unchanged text.
 */
edits: Array<Edit>, };

/**
 * How current a source is. The variants are ordered from best to worst.
 */
export type Freshness = "live" | "file" | "loading" | "stale" | "failed";

/**
 * The GPUs of one model and state that one workload holds, or that one node has.
 */
export type GpuDetail = { manager: string, model: string, state: GpuState, gpus: number, 
/**
 * One node, unless `workload` is set.
 */
nodes: Array<string>, 
/**
 * Set if a pod or an agent's task holds the GPUs.
 */
workload?: GpuWorkload, 
/**
 * Why the GPUs are in this state, in a few words. Empty if they are working or free.
 */
reason: string, };

/**
 * Which GPUs to list. A field that is absent selects all.
 */
export type GpuQuery = { state?: GpuState, model?: string, team?: string, };

/**
 * The state of a physical GPU, or of a fraction of one.
 */
export type GpuState = "working" | "stuck" | "free" | "stranded" | "offline" | "unhealthy";

/**
 * `why` accepts these names. An agent's task has the kind `Task` and no namespace.
 */
export type GpuWorkload = { namespace: string, kind: string, name: string, };

/**
 * Physical devices. A MIG partition or a time slice counts as its fraction of a card. The parts add up to `total`.
 */
export type Gpus = { total: number, 
/**
 * Held by a running pod. Slotwise does not read utilisation.
 */
working: number, 
/**
 * Held by a pod that crashes or has not started.
 */
stuck: number, 
/**
 * Pods of the model's usual size can start on them now.
 */
free: number, 
/**
 * Not held, but a pod of the model's usual size cannot start on them.
 */
stranded: number, 
/**
 * On a node that takes no new pods. A running pod on a cordoned node still counts as `working`.
 */
offline: number, 
/**
 * Installed, but not offered by the device plugin or the DRA driver.
 */
unhealthy: number, };

export type Group = { 
/**
 * Null for nodes without the label.
 */
value: string | null, nodes: number, slots: Slots, };

/**
 * One harm to one pod. A Job that fails is listed once.
 */
export type Harm = { kind: HarmKind, namespace: string, name: string, node: string, 
/**
 * Full sentences that name their subject.
 */
message: string, };

/**
 * The kinds of harm, the worst first.
 */
export type HarmKind = "fails" | "blocked" | "lost" | "pending" | "data-lost";

/**
 * A pod, or a task on an agent, that holds slots.
 */
export type Holder = { namespace: string, pod: string, user?: string, node: string, 
/**
 * A fraction where slots are CPUs.
 */
slots: number, 
/**
 * The pod's devices that are not whole GPUs, such as MIG partitions and TPUs. Set only in a
 * node's `pods`, and only if there are any.
 */
otherDevices?: number, 
/**
 * Set if the pod holds its slots and does not run: a reason code such as `ImagePullBackOff`.
 */
stuck?: string, 
/**
 * The pod's CPU request, in cores. Absent for an agent's task.
 */
cpu?: number, 
/**
 * The pod's memory request, in bytes. Absent for an agent's task.
 */
memory?: number, };

/**
 * What an eviction costs a Job that goes on.
 */
export type JobRetry = { job: string, 
/**
 * False if the Job's `podFailurePolicy` ignores the eviction.
 */
counted: boolean, 
/**
 * The retries that the Job, or the pod's index, has left afterwards.
 */
left: number, };

/** @internal */
/**
 * The text of a JSON file that is saved without being parsed.
 */
export type JsonFile = object;

export type Kind = "Node" | "Pod" | "Namespace" | "ResourceQuota" | "LimitRange" | "ServiceAccount" | "PriorityClass" | "RuntimeClass" | "PersistentVolumeClaim" | "PersistentVolume" | "StorageClass" | "CSINode" | "CSIStorageCapacity" | "DeviceClass" | "ResourceSlice" | "ResourceClaim" | "ResourceClaimTemplate" | "DeviceTaintRule" | "NodePool" | "MachineSet" | "MachineDeployment" | "NodeResourceTopology" | "LocalQueue" | "ClusterQueue" | "ResourceFlavor" | "Cohort" | "Topology" | "WorkloadPriorityClass" | "Workload" | "Job" | "Deployment" | "ReplicaSet" | "StatefulSet" | "PodDisruptionBudget" | "ConfigMap" | "Event";

/**
 * The most slots that a task can request and still start now. 0 if no task can start.
 */
export type Largest = { inOnePod: number, inSeveralPods: number, };

/** @internal */
/**
 * The outcome of loading a config or a dump.
 */
export type Loaded = { 
/**
 * If false, the site has not changed.
 */
accepted: boolean, diagnostics: Array<Diagnostic>, 
/**
 * When the dump was saved, if it is a snapshot.
 */
saved_at: string | null, filled: Array<FilledCluster>, };

/** @internal */
/**
 * What a dump does to the cluster that is loaded already.
 */
export type Loading = "add" | "replace";

/**
 * Whether a node is in a pool, and why.
 */
export type Membership = { pool: string, 
/**
 * Null if the node is not in the pool.
 */
slots: Slots | null, 
/**
 * The selectors, affinity terms and taints that put the node in or out of the pool.
 */
reasons: Array<string>, 
/**
 * Why slots are stranded or offline, with the pods that strand them.
 */
cause?: string, };

export type ModelGpus = { model: string, 
/**
 * The pod that tells `free` from `stranded`.
 */
usualPod: UsualPod, total: number, 
/**
 * Held by a running pod. Slotwise does not read utilisation.
 */
working: number, 
/**
 * Held by a pod that crashes or has not started.
 */
stuck: number, 
/**
 * Pods of the model's usual size can start on them now.
 */
free: number, 
/**
 * Not held, but a pod of the model's usual size cannot start on them.
 */
stranded: number, 
/**
 * On a node that takes no new pods. A running pod on a cordoned node still counts as `working`.
 */
offline: number, 
/**
 * Installed, but not offered by the device plugin or the DRA driver.
 */
unhealthy: number, };

export type NewNodes = { count: number, 
/**
 * The node to copy labels, taints, resources and DaemonSet pods from.
 */
like: string, };

/**
 * What to do to the nodes of one cluster.
 */
export type NodeChanges = { 
/**
 * Needed only if two clusters have nodes of these names.
 */
manager?: string, 
/**
 * The nodes to cordon and evict pods from.
 */
drain?: Array<string>, 
/**
 * Also drains the nodes that match this label selector, as `kubectl drain -l` does.
 */
selector?: string, 
/**
 * The nodes to make schedulable again.
 */
uncordon?: Array<string>, 
/**
 * Drains the nodes in waves, and brings each wave back before the next.
 */
rolling?: boolean, 
/**
 * The nodes to drain and delete.
 */
remove?: Array<string>, add?: Array<NewNodes>, };

export type NodeDetail = { manager: string, name: string, model: string, cordoned: boolean, 
/**
 * False if no pods are loaded. Every `requested` is then 0.
 */
usageKnown: boolean, 
/**
 * True if the Node has no `status.capacity`. A `capacity` of 0 then means that it is not known.
 */
capacityMissing?: boolean, 
/**
 * As `key=value`.
 */
labels: Array<string>, 
/**
 * As `key=value:effect`.
 */
taints: Array<string>, resources: Array<NodeResource>, pools: Array<Membership>, 
/**
 * Every pod on the node. Here `slots` is the number of GPUs.
 */
pods: Array<Holder>, };

/**
 * One resource of a node. Amounts are in cores, bytes or devices.
 */
export type NodeResource = { name: string, capacity: number, allocatable: number, requested: number, };

export type NodeSlots = { name: string, model: string, slots: Slots, 
/**
 * Why slots are stranded or offline.
 */
cause?: string, 
/**
 * The pods that took the CPU or memory that the node's stranded slots need.
 */
strandedBy?: Array<Holder>, 
/**
 * The node's value of the label that `groupBy` names.
 */
group?: string, };

export type NodeTaint = { key: string, value?: string, effect: string, };

/**
 * The nodes that an autoscaler can add to one group.
 */
export type NodeTemplate = { name: string, 
/**
 * The manager whose cluster has this node group. If absent, every cluster has it.
 */
manager?: string, labels?: { [key in string]: string }, taints?: Array<NodeTaint>, 
/**
 * Quantities by resource, as in a node's status.
 */
allocatable: Record<string, string | number>, 
/**
 * The group's maximum size. Nodes that have all of `labels` count towards it.
 */
maxNodes?: number, };

/**
 * Why Slotwise did not check a file that a cluster might accept.
 */
export type NotChecked = "unknown-file" | "too-large";

/** @internal */
/**
 * The Kubernetes objects of one cluster in a dump.
 */
export type ObjectCounts = { 
/**
 * `None` if the dump does not list nodes.
 */
nodes: number | null, pods: number | null, 
/**
 * The other kinds that the dump lists.
 */
otherKinds: Array<string>, 
/**
 * How many namespaces have pods.
 */
podNamespaces: number, 
/**
 * A hash of the nodes' names, labels and GPUs.
 */
nodeHash: number, };

export type OfferingCount = { 
/**
 * The names of the profile and its choices.
 */
name: string, 
/**
 * How many more such notebooks can start now.
 */
notebooks: number, };

/**
 * Who wrote a value. Merging keeps the origin, so each line of a merged pod can show its source.
 */
export type Origin = "task" | "config" | "platform" | "preference";

export type Overlap = { manager: string, name: string, label: string, 
/**
 * Slots that no other pool has.
 */
own: number, shared: number, with: Array<Share>, };

/** @internal */
/**
 * What a site holds besides its clusters.
 */
export type Overview = { settings: Settings, config: string, 
/**
 * The config as plain YAML, if `config` holds it encoded, as a Secret does.
 */
decoded_config: string | null, 
/**
 * Slotwise has removed everything from the config but its scheduling fields.
 */
config_is_reduced: boolean, 
/**
 * The managers that run on Kubernetes, in the config's order.
 */
managers: Array<string>, 
/**
 * `None` unless JupyterHub profiles are loaded.
 */
spawn_choices: SpawnChoices | null, };

/** @internal */
/**
 * The end of one page of a list from the API.
 */
export type PageEnd = { version: string, 
/**
 * The `continue` token for the next page. Empty on the last page.
 */
next: string, };

export type PendingPod = { namespace: string, name: string, slots: number, reason: string, };

export type Plan = { 
/**
 * What is not loaded, then the harm, then the rest. Or why the plan could not be made.
 */
summary: string, outcome: PlanOutcome, 
/**
 * The worst comes first.
 */
harm: Array<Harm>, 
/**
 * A sentence for each kind of fact that a drain depends on and that is not loaded.
 */
notLoaded: Array<string>, 
/**
 * The nodes that are drained or removed, including those that `selector` matches, in order of name.
 */
drained: Array<string>, 
/**
 * With `rolling`, an order in which nodes can be drained and brought back without harm.
 */
waves: Array<Array<string>>, 
/**
 * With `rolling`, the nodes that are in no wave.
 */
undrainable: Array<Undrainable>, 
/**
 * The shell commands that carry out a plan without waves. Slotwise never runs them.
 */
commands: Array<string>, 
/**
 * One entry for each wave.
 */
waveCommands: Array<WaveCommands>, 
/**
 * The pools of the cluster, after the displaced and unblocked pods have been placed.
 */
pools: Array<PoolChange>, 
/**
 * The pods that must leave their nodes, including victims of preemption. The worst fate comes first.
 */
displaced: Array<PodMove>, 
/**
 * The Pending pods that would start.
 */
unblocked: Array<PodRef>, assumes: Array<Assumption>, 
/**
 * If a diagnostic is an error, the other lists are empty.
 */
diagnostics: Array<Diagnostic>, };

/**
 * Whether a plan is safe to follow.
 */
export type PlanOutcome = "harmless" | "harmful" | "unknown";

export type PodLine = { text: string, 
/**
 * Who wrote the line.
 */
layer: Origin, };

export type PodMove = { manager: string, namespace: string, name: string, 
/**
 * All of the pod's accelerators, including `otherDevices`.
 */
gpus: number, 
/**
 * The devices that are not whole GPUs, such as MIG partitions and TPUs, if there are any.
 */
otherDevices?: number, from: string, 
/**
 * A node that has room for the pod. The scheduler may pick another node.
 */
to: string | null, fate: Fate, 
/**
 * Why the pod has this fate. Empty for a pod that only moves.
 */
reason: string, 
/**
 * The PodDisruptionBudget that refuses the eviction. Several are separated by commas.
 */
budget?: string, 
/**
 * The other pods of the namespace that end because this pod fails.
 */
endsWith: Array<string>, 
/**
 * The names of the `emptyDir` volumes that are deleted with the pod.
 */
lostData: Array<string>, 
/**
 * Set for a pod that its Job starts again.
 */
retry?: JobRetry, 
/**
 * The `namespace/name` of the evicted or Pending pod that takes this pod's room.
 */
preemptedBy?: string, };

export type PodRef = { manager: string, namespace: string, name: string, 
/**
 * A node that has room for the pod.
 */
node: string, };

/**
 * Some copies of one pod.
 */
export type PodSetReport = { name: string, line?: number, pods: number, pod: Record<string, unknown> | null, 
/**
 * The nodes on which one copy passes every filter now, after the file's earlier pods are
 * placed.
 */
nodes: Array<string>, };

export type PodState = "pending" | "bound" | "terminating" | "ended" | "not-found";

export type Pool = { manager: string, 
/**
 * `agent`, `slurm` or `pbs`. Absent on Kubernetes.
 */
managerType?: string, name: string, 
/**
 * The name to show. It includes the manager's name only if another pool has the same name.
 */
label: string, description: string, 
/**
 * True if no config is loaded, and the pool was inferred from the nodes.
 */
inferred?: boolean, nodes: Array<string>, slots: Slots | null, 
/**
 * Why `slots` is null.
 */
reason?: string, 
/**
 * What a slot is made of, such as `nvidia.com/gpu` or `cpu`.
 */
resource?: string, 
/**
 * What one slot is. Absent if `slots` is null.
 */
unit?: SlotUnit, 
/**
 * False if no pods are loaded, so that every slot looks free.
 */
usageKnown: boolean, 
/**
 * How current the pool's cluster is. Set only in the events of the custom elements.
 */
source?: SourceState, 
/**
 * Slots by GPU model, or by instance type.
 */
models: Array<Count>, largest: Largest | null, 
/**
 * Set if the pool's namespace allows fewer slots now than its nodes have free.
 */
limit?: PoolLimit, 
/**
 * What an autoscaler could add to the pool, in one sentence.
 */
growth?: string, 
/**
 * JupyterHub only.
 */
sizes?: Array<SizeCount>, 
/**
 * Zero to JupyterHub only: each pod that a user can pick, and that lands in this pool.
 */
offerings?: Array<OfferingCount>, };

export type PoolAvailability = { manager: string, name: string, 
/**
 * Null if the pool cannot be counted, or if no pods are loaded.
 */
slots: Slots | null, };

export type PoolChange = { manager: string, name: string, label: string, changed: boolean, 
/**
 * Null where that config has no such pool.
 */
before: PoolSize | null, after: PoolSize | null, gained: Array<string>, lost: Array<string>, };

export type PoolDetail = { pool: Pool, nodes: Array<NodeSlots>, 
/**
 * The label keys of the pool's nodes.
 */
labelKeys: Array<string>, 
/**
 * The pool's nodes, grouped by the label that `groupBy` names.
 */
groups: Array<Group>, holders: Array<Holder>, byNamespace: Array<Count>, byUser: Array<Count>, 
/**
 * Stranded slots by cause.
 */
stranded: Array<Count>, startable: Array<Startable>, pending: Array<PendingPod>, overlap: Overlap | null, };

export type PoolLimit = { 
/**
 * How many of the free slots the pool's tasks can take.
 */
slots: number, message: string, };

export type PoolRef = { manager: string, name: string, };

export type PoolSize = { nodes: number, slots: Slots | null, };

export type Pools = { pools: Array<Pool>, clusters: Array<ClusterTotal>, 
/**
 * The positions and fixes of these diagnostics refer to the config.
 */
diagnostics: Array<Diagnostic>, 
/**
 * The state of the least current cluster. Set only in the events of the custom elements.
 */
source?: SourceState, };

/**
 * The config under which the platform itself adds the preference.
 */
export type PreferencePatch = { 
/**
 * Where the YAML goes.
 */
place: string, 
/**
 * Empty if the config has the preference already.
 */
yaml: string, 
/**
 * The whole config with the change applied. Null if the change is inside a quoted string
 * or base64, and always null on the command line.
 */
config: string | null, };

/**
 * A profile with the default choice of each option.
 */
export type ProfileAvailability = { slug: string, name: string, 
/**
 * How many more notebooks start now. 0 unless the verdict is `fits`.
 */
startsNow: number, verdict: Verdict, waitsFor: Array<WaitsFor>, choices: Array<ChoiceAvailability>, };

/** @internal */
export type ProfileChoices = { profile: SpawnOption, options: Array<ProfileOption>, };

/** @internal */
export type ProfileOption = { key: string, name: string, choices: Array<SpawnOption>, 
/**
 * Set if a user may type a value that is not among the choices.
 */
unlisted_choice: UnlistedChoice | null, };

/**
 * One resource of one ResourceFlavor, in one ClusterQueue. Amounts are cores, bytes or devices.
 *
 * The queues of a cohort are next to each other, and each queue's accelerators come first.
 */
export type Queue = { manager: string, 
/**
 * The name of the ClusterQueue.
 */
name: string, cohort: string | null, flavor: string, resource: string, nominal: number, 
/**
 * What Workloads have reserved, with what they borrow.
 */
used: number, 
/**
 * The part of `used` that is above `nominal`.
 */
borrowed: number, 
/**
 * The Workloads that wait in the ClusterQueue. Every row of a queue has the same number.
 */
pending: number, 
/**
 * How many Jobs that each ask for one device, one core or 1 GiB would be admitted on this
 * flavor and bound now, without eviction. Rows share quota and nodes, so do not add them up.
 */
startsNow: number, 
/**
 * Whether the resource is a GPU or another device.
 */
isAccelerator: boolean, 
/**
 * The queue's cohort, and each cohort above it up to the root.
 */
cohorts: Array<QueueCohort>, 
/**
 * The most of `nominal` that other queues may borrow. Null if there is no limit.
 */
lendingLimit: number | null, 
/**
 * The most that the queue may borrow. Null if there is no limit.
 */
borrowingLimit: number | null, 
/**
 * The quota that the queue can still get, with borrowing.
 */
available: number, 
/**
 * What the flavor's nodes have in all, used or not. Null if that is not known.
 */
onNodes: number | null, 
/**
 * The sum of the nominal quotas of all ClusterQueues and Cohorts, for this flavor and resource.
 */
totalNominal: number, 
/**
 * A sentence, if `nominal` or `total_nominal` is more than `on_nodes`.
 */
quotaWarning: string | null, 
/**
 * A sentence, if the queue admits nothing now, whatever quota is free.
 */
blocked: string | null, 
/**
 * False if the pods or some Workloads of the cohort are not loaded, so `startsNow` is not
 * known. Without the Workloads, `used` and `pending` come from the ClusterQueue's status.
 */
usageKnown: boolean, 
/**
 * False if neither Workloads nor the status give `used`, `borrowed` and `pending`.
 */
reservationsKnown: boolean, 
/**
 * The namespaces that have a LocalQueue to this queue.
 */
namespaces: Array<string>, };

/**
 * One resource of one ResourceFlavor, in a cohort.
 */
export type QueueCohort = { name: string, 
/**
 * The Cohort's own quota, on top of the quotas of its members.
 */
nominal: number, 
/**
 * The Cohort's own quota, plus the quotas of all queues and cohorts below it.
 */
totalNominal: number, 
/**
 * What all queues below the cohort have reserved.
 */
used: number, };

export type QueuePosition = { localQueue: string, clusterQueue: string, 
/**
 * The ResourceFlavor of the workload's accelerators, or else of its CPUs. Null unless Kueue
 * admits the workload now, or evicts other workloads for it.
 */
flavor: string | null, 
/**
 * Whether the ClusterQueue then uses more than its nominal quota.
 */
borrows: boolean, 
/**
 * How many pending Workloads Kueue considers first. This is 0 if `flavor` is set.
 */
ahead: number, };

/**
 * The running pods to move, for a task that waits because free capacity is spread over nodes.
 */
export type Rearrangement = { summary: string, 
/**
 * Empty if no moves were found that make room.
 */
moves: Array<PodMove>, 
/**
 * The Pending pods that are ahead in the scheduler's queue, and would take the room first.
 */
rivals: Array<WaitingPod>, };

export type Reason = { 
/**
 * One of `cordoned`, `disabled`, `node-name`, `taint`, `selector`, `node-affinity`, `host-port`,
 * `resource`, `pod-affinity`, `pod-anti-affinity`, `repelled`, `spread`, `nominated`,
 * `volume`, `device`, `kubelet` and `arrangement`.
 */
code: string, message: string, resource?: string, 
/**
 * In cores, bytes or devices.
 */
requested?: number, 
/**
 * How much each of the refusal's nodes lacks, in the order of `nodes`.
 */
shortfalls?: Array<number>, };

/**
 * The nodes that reject a pod for exactly the same reasons.
 */
export type Refusal = { reasons: Array<Reason>, nodes: Array<string>, };

export type Report = { verdict: Verdict, 
/**
 * The verdict in one sentence.
 */
summary: string, 
/**
 * The document that `summary`, `waitsFor` and `blockers` are about. Absent if they are
 * about the whole text.
 */
document?: DocumentName, 
/**
 * Empty unless the verdict is `waits`.
 */
waitsFor: Array<WaitsFor>, 
/**
 * The pods that must end, or be evicted, before the task starts. Every listed pod is
 * needed.
 */
blockers: Array<Blocker>, 
/**
 * Where Kueue queues the workload that `summary` names. Null unless that queue is loaded.
 */
queue: QueuePosition | null, 
/**
 * Set with the option `moves`, if a single pod set waits only for capacity.
 */
rearrangement?: Rearrangement, 
/**
 * The assumptions that the verdict depends on.
 */
assumes: Array<Assumption>, 
/**
 * What Slotwise cannot check from any loaded object. Set only for a task that starts, now
 * or later.
 */
unchecked?: string, 
/**
 * Set if the file, or a workload in it, was not checked. The verdict says nothing about that part.
 */
notChecked?: NotChecked, diagnostics: Array<Diagnostic>, 
/**
 * How current the cluster is. Set only by a custom element that has or expects a cluster.
 */
source?: SourceState, 
/**
 * Set if the report is about a pod that a cluster already has.
 */
storedPod?: StoredPod, 
/**
 * The kind of file that was detected or given.
 */
kind: FileKind | null, pool: PoolRef | null, 
/**
 * Which of the pool's default pod specs was chosen.
 */
podSpec: Device | null, 
/**
 * How the pool and the spec were chosen, in sentences.
 */
choices: Array<string>, 
/**
 * The JupyterHub profiles that made the pod, in order.
 */
profiles: Array<string>, 
/**
 * The merged Pod. It is set whenever it can be built, even if it is invalid.
 */
pod: Record<string, unknown> | null, 
/**
 * The same pod as YAML.
 */
podLines: Array<PodLine>, 
/**
 * How many copies of the pod the task needs.
 */
pods: number, 
/**
 * The nodes on which one copy of the pod passes every filter now.
 */
nodes: Array<string>, 
/**
 * The `nodes` with the highest preferred-affinity score. The scheduler has other scores
 * too.
 */
preferredNodes: Array<string>, 
/**
 * How many copies would bind now. Null without a cluster, or if the order of binding
 * matters.
 */
capacity: number | null, 
/**
 * Every other node, with all of its reasons. The nodes closest to fitting come first.
 */
refusals: Array<Refusal>, 
/**
 * Everything in the file that creates pods. The fields above describe the worst workload.
 */
workloads: Array<WorkloadReport>, 
/**
 * The documents that were not checked.
 */
skipped: Array<Skipped>, };

/** @internal */
/**
 * A request to the policy, such as `{ "explainNode": { "name": "a-1" } }`. Dumps and
 * events are passed beside the request, as bytes.
 */
export type Request = { "loadSettings": { settings: Unchecked<Settings>, } } | { "setSettings": { settings: Settings, } } | { "loadConfig": { text: string, } } | { "inspectConfig": { text: string, settings: Unchecked<Settings>, } } | { "removeConfig": Record<symbol, never> } | { "removeCluster": { manager: string | null, } } | { "reset": Record<symbol, never> } | { "openDump": { dump: DumpId, size: number, } } | { "readDump": { dump: DumpId, } } | { "endPage": { dump: DumpId, } } | { "endFile": { dump: DumpId, } } | { "loadDump": { dump: DumpId, manager: string | null, loading: Loading, } } | { "stageDump": { dump: DumpId, } } | { "splitDump": { dump: DumpId, into: DumpId, } } | { "saveDump": { dump: DumpId, } } | { "stageCluster": { manager: string | null, into: DumpId, } } | { "replaceList": { dump: DumpId, kind: Kind, manager: string | null, } } | { "setServerVersion": { version: ServerVersion | null, manager: string | null, } } | { "closeDump": { dump: DumpId, } } | { "applyEvent": { manager: string | null, } } | { "applyEvents": { lengths: Array<number>, manager: string | null, } } | { "applyWatch": { manager: string | null, } } | { "catchUp": Record<symbol, never> } | { "overview": Record<symbol, never> } | { "summary": Record<symbol, never> } | { "explainGpus": { query: GpuQuery, } } | { "pools": Record<symbol, never> } | { "availability": Record<symbol, never> } | { "queues": Record<symbol, never> } | { "check": { text: string, options: Unchecked<CheckOptions>, } } | { "checkFiles": { texts: Array<string>, options: CheckOptions, } } | { "checkSpawn": { spawn: Unchecked<Spawn>, } } | { "complete": { text: string, offset: number, kind: FileKind | null, } } | { "explainPool": { name: string, manager: string | null, groupBy: string | null, } } | { "explainNode": { name: string, manager: string | null, } } | { "pending": Record<symbol, never> } | { "explainPod": { namespace: string, name: string, manager: string | null, } } | { "why": { query: WhyQuery, } } | { "namespaces": { manager: string | null, } } | { "teams": { manager: string | null, groupBy: string | null, } } | { "plan": { changes: Unchecked<NodeChanges>, } } | { "attention": Record<symbol, never> } | { "overlap": Record<symbol, never> } | { "waste": Record<symbol, never> } | { "drift": Record<symbol, never> } | { "diff": { config: string, base: string | null, } } | { "roleOf": { text: string, } } | { "snapshot": { savedAt: string, } };

export type ResourceSlots = { resource: string, slots: Slots, };

/** @internal */
/**
 * What a file that someone drops on the page is for.
 */
export type Role = "Config" | "Cluster" | "Task";

/**
 * The rules for building pods and finding pools.
 */
export type Rules = "consistent" | "determined-0.38";

export type ServedCluster = { manager: string, source: SourceState, };

/** @internal */
/**
 * The body of `/site.json`.
 */
export type ServedSite = { 
/**
 * The scheduling fields of the config, as YAML.
 */
config: string | null, 
/**
 * Why the latest edit of the config is not in use, as a clause.
 */
configError: string | null, settings: Settings, 
/**
 * The managers whose clusters can be watched under `/clusters/`.
 */
clusters: Array<string>, 
/**
 * The manager whose agents are at `/agents.json`.
 */
agents: string | null, 
/**
 * Whether `/files.json` holds clusters that were read from files.
 */
snapshot: boolean, 
/**
 * When the oldest of those files was written.
 */
savedAt: string | null, 
/**
 * The server is for a team, so the page asks it for answers and downloads no cluster.
 */
isForATeam: boolean, };

/**
 * The body of `/api/v1/status`.
 */
export type ServerStatus = { 
/**
 * Changes whenever an answer may have changed.
 */
revision: string, clusters: Array<ServedCluster>, };

/** @internal */
export type ServerVersion = { 
/**
 * Such as `v1.34.1-gke.1000`.
 */
gitVersion: string, };

export type Settings = { rules?: Rules, 
/**
 * Whether the API server runs the ExtendedResourceToleration admission plugin, as on GKE and
 * EKS. If unset, Slotwise infers the answer from the cluster, or else assumes that the plugin
 * runs.
 */
extendedResourceToleration?: boolean | Record<string, boolean>, 
/**
 * Gives pods without GPUs a soft affinity for nodes without GPUs. Off by default.
 */
preferCpuNodes?: boolean | CpuPreference, 
/**
 * Node groups that can grow, and that the clusters' own objects do not describe.
 */
nodeTemplates?: Array<NodeTemplate>, };

export type Severity = "error" | "warning" | "info";

/**
 * The slots in common with another pool of the same manager.
 */
export type Share = { name: string, slots: number, };

/**
 * How many more notebooks of a size start now.
 */
export type SizeCount = { 
/**
 * Null for a notebook without a size.
 */
name: string | null, withoutGpu: number, withGpu: number, };

export type Skipped = { kind: string, name: string, sourceFile?: string, line?: number, reason: string, };

/**
 * What one slot of a pool is. Slots of different units must not be added up.
 */
export type SlotUnit = "gpu" | "mig-partition" | "gpu-partition" | "time-slice" | "gpu-share" | "device" | "cpu" | "memory" | "mixed";

/**
 * `total = used + free + stranded + offline`.
 */
export type Slots = { total: number, 
/**
 * Slots that any pod holds, whoever started it.
 */
used: number, 
/**
 * How many one-slot pods the scheduler would bind now.
 */
free: number, 
/**
 * Idle slots whose node has run out of another resource, such as CPU or memory.
 */
stranded: number, 
/**
 * Idle slots on a node that takes no new pods, such as a cordoned node.
 */
offline: number, };

/** @internal */
/**
 * What a snapshot holds besides its clusters.
 */
export type SnapshotHeader = { saved_at: string, config: string, 
/**
 * The settings, as JSON.
 */
settings: string, };

export type SourceState = { state: Freshness, 
/**
 * For a stale source or a file: when it was last known to be current, in milliseconds since 1970.
 */
asOf?: number, 
/**
 * Why the source is stale or has failed.
 */
reason?: string, };

/**
 * What a user picks on JupyterHub's spawn page.
 */
export type Spawn = { user?: string, image?: string, size?: string, gpus?: number, 
/**
 * Zero to JupyterHub only: a profile's slug. If absent, the default profile is used.
 */
profile?: string, 
/**
 * The key of a choice for each of the profile's options. An omitted option gets its default.
 * A value that the user typed goes under `KEY--unlisted-choice`, as in KubeSpawner.
 */
options?: { [key in string]: string }, };

/** @internal */
/**
 * What a spawn form can offer.
 */
export type SpawnChoices = { users: Array<string>, images: Array<string>, sizes: Array<string>, 
/**
 * Set only for Zero to JupyterHub, which has no users, images or sizes.
 */
profiles: Array<ProfileChoices> | null, };

/** @internal */
/**
 * A profile, or a choice of one of its options.
 */
export type SpawnOption = { key: string, name: string, is_default: boolean, };

/** @internal */
/**
 * A dump that has been read to its end, and that waits to be split or loaded.
 */
export type StagedDump = { 
/**
 * If false, the dump has been discarded.
 */
accepted: boolean, diagnostics: Array<Diagnostic>, snapshot: SnapshotHeader | null, };

/**
 * How many tasks of one size can start now, if no other task starts.
 */
export type Startable = { slots: number, tasks: number, };

/**
 * Where a pod that was asked for by name is.
 */
export type StoredPod = { manager: string, state: PodState, node?: string, };

export type Summary = { gpus: Gpus, 
/**
 * The model with the most devices comes first. Other accelerators, such as TPUs, are models too.
 */
models: Array<ModelGpus>, 
/**
 * What each namespace holds of each model, working or stuck. The largest comes first.
 */
teams: Array<TeamGpus>, 
/**
 * False if a counted cluster has no pods loaded, so that its held GPUs look free.
 */
usageKnown: boolean, 
/**
 * What the numbers leave out, or cannot tell.
 */
gaps: Array<SummaryGap>, };

export type SummaryGap = { 
/**
 * `no-nodes`, `no-pods`, `no-claims`, `no-slices`, `unreadable` or `unknown-count`.
 */
code: string, manager: string, message: string, };

export type Team = { 
/**
 * A namespace, or a label's value. Pods without the label are under `(none)`.
 */
name: string, 
/**
 * The GPUs that the team's pods hold, counted as a ResourceQuota counts them.
 */
gpus: number, 
/**
 * How many of `gpus` are time slices, MPS shares or MIG partitions.
 */
gpuParts: number, 
/**
 * Parts of GPUs that the team holds under other names, such as `nvidia.com/mig-1g.10gb`.
 */
otherDevices: number, 
/**
 * The GPUs, or parts of GPUs, that the team's Pending pods request.
 */
pending: number, pendingPods: number, 
/**
 * The GPUs that the team's quotas allow. Null if no quotas are loaded, or if they do not
 * cover all of its pods.
 */
quota: number | null, 
/**
 * False if no quotas are loaded.
 */
quotaKnown: boolean, 
/**
 * The ClusterQueues to which the team's namespaces have a LocalQueue, in order of name.
 */
queues: Array<string>, };

export type TeamGpus = { name: string, model: string, gpus: number, };

/** @internal */
/**
 * An argument that should be a `T`, or null for the defaults. It may be any JSON value, because
 * the policy reports a wrong argument as a diagnostic and does not reject the whole request.
 */
export type Unchecked<T> = T | null;

export type Undrainable = { node: string, reason: string, };

/** @internal */
export type UnlistedChoice = { 
/**
 * The key of the typed value in a spawn's `options`.
 */
key: string, 
/**
 * The label of the text field.
 */
name: string, 
/**
 * The entry, after the option's choices, that shows the text field.
 */
name_in_choices: string, };

/**
 * A pod that has no node.
 */
export type Unscheduled = { manager: string, namespace: string, name: string, 
/**
 * Also `valid` if Slotwise finds room for the pod, but the scheduler reported none.
 */
verdict: Verdict, 
/**
 * Pods of one cluster with the same cause and the same blockers have the same number, and
 * are next to each other in the list.
 */
group: number, summary: string, waitsFor: Array<WaitsFor>, blockers: Array<Blocker>, 
/**
 * The pools whose slots the pod requests.
 */
pools: Array<string>, 
/**
 * When the pod was created.
 */
since?: string, 
/**
 * The GPUs, or parts of GPUs, that the pod requests.
 */
gpus: number, schedulerMessage?: string, };

/**
 * The median of the pods that hold whole cards of a model.
 */
export type UsualPod = { 
/**
 * Whole devices. Shared cards are judged by one share.
 */
gpus: number, 
/**
 * In cores.
 */
cpu: number, 
/**
 * In bytes.
 */
memory: number, 
/**
 * Such as "8 GPUs, 96 CPUs and 900Gi of memory".
 */
description: string, };

/**
 * Whether a task starts. The variants are ordered from best to worst.
 */
export type Verdict = "fits" | "valid" | "waits" | "never" | "invalid";

export type WaitingPod = { namespace: string, name: string, 
/**
 * When the pod was created.
 */
since?: string, };

/**
 * What has to happen before a task starts.
 */
export type WaitsFor = "capacity" | "preemption" | "quota" | "scale-up" | "queue" | "volume" | "node";

/**
 * One finding about one node.
 */
export type Waste = { 
/**
 * `gpus-stranded`, `gpus-offline`, or the code of the diagnostic that summarises such
 * findings.
 */
code: string, manager: string, node: string, 
/**
 * How many devices the finding is about. 0 if the number is unknown.
 */
devices: number, 
/**
 * How many of the devices are idle, but not free in any pool. No device is counted twice.
 * A task of several slots may still get stranded GPUs, and `detail` then says so.
 */
idle: number, detail: string, };

/**
 * The shell commands for one wave.
 */
export type WaveCommands = { drain: string, uncordon: string, };

export type WhyAnswer = { 
/**
 * The workloads in the worst state come first.
 */
workloads: Array<WorkloadStatus>, 
/**
 * If no workload has the query's `name`: the nearest names, in any namespace and of any kind.
 */
nearest: Array<WorkloadName>, 
/**
 * The kinds of controller that are not loaded. Their workloads are missed unless they have pods.
 */
unread: Array<Kind>, 
/**
 * Set if the query is invalid.
 */
error: string | null, };

/**
 * Which workloads to explain. Without a `name` or `all`, running and finished workloads are left out.
 */
export type WhyQuery = { 
/**
 * Every namespace, if absent.
 */
namespace?: string, 
/**
 * In any case: singular, plural or short, with or without the API group.
 */
kind?: string, 
/**
 * The name of a workload, or of a pod or a controller that a workload owns.
 */
name?: string, manager?: string, 
/**
 * A label selector as `kubectl -l` takes it. A workload matches by its own labels or by a pod's.
 */
selector?: string, 
/**
 * Also lists the workloads that are running or finished.
 */
all?: boolean, };

export type WorkloadName = { manager: string, namespace: string, kind: string, name: string, };

export type WorkloadPod = { name: string, 
/**
 * Null for a pod that has no node.
 */
node: string | null, state: WorkloadState, 
/**
 * Kubernetes' reason code, such as `ImagePullBackOff`.
 */
reason: string | null, gpus: number, };

export type WorkloadReport = { kind: string, name: string, 
/**
 * The file that the last `# Source:` comment before the workload names.
 */
sourceFile?: string, line?: number, verdict: Verdict, summary: string, assumes: Array<Assumption>, waitsFor: Array<WaitsFor>, blockers: Array<Blocker>, 
/**
 * Set if the workload's Kueue queue is loaded.
 */
queue?: QueuePosition, podSets: Array<PodSetReport>, };

/**
 * The variants are ordered from best to worst.
 */
export type WorkloadState = "running" | "finished" | "queued" | "pending" | "no-pods" | "stuck" | "failed";

/**
 * One workload, which is the top owner of its pods.
 */
export type WorkloadStatus = { manager: string, namespace: string, kind: string, name: string, 
/**
 * The GPUs that the workload's pods hold or request, with the pods that are not created yet.
 */
gpus: number, state: WorkloadState, 
/**
 * The cause, with its numbers.
 */
summary: string, 
/**
 * Null if nobody has to do anything.
 */
nextStep: string | null, 
/**
 * Who has to take `nextStep`.
 */
nextStepBy: Actor | null, 
/**
 * What `check` says of the pod that has no node, or that is not created.
 */
verdict?: Verdict, 
/**
 * Set if the workload waits in a Kueue queue that is loaded.
 */
queue?: QueuePosition, 
/**
 * Whether a full answer needs objects that are not loaded, such as the nodes.
 */
isPartial: boolean, blockers: Array<Blocker>, diagnostics: Array<Diagnostic>, 
/**
 * The pods in the worst state come first.
 */
pods: Array<WorkloadPod>, };
