// Generated from the Rust types by `npm run generate`.

export type Assumption = { code: string, message: string, };

export type Blocker = { namespace: string, name: string, 
/**
 * Absent for a pod that has no node yet.
 */
node?: string, };

export type CheckOptions = { 
/**
 * Told from the file's keys if absent.
 */
kind?: FileKind, 
/**
 * Whose cluster to try a manifest on. The first manager's if absent.
 */
manager?: string, 
/**
 * The Determined template that a task is submitted with.
 */
template?: string, 
/**
 * The Determined workspace of a task whose config names none.
 */
workspace?: string, 
/**
 * For a task that waits for room, look for running pods to move.
 */
moves?: boolean, };

export type ClusterTotal = { manager: string, 
/**
 * `agent`, `slurm` or `pbs`, whose nodes are agents and whose pods are containers with slots.
 */
managerType?: string, nodes: number, pods: number, usageKnown: boolean, 
/**
 * Allocatable on all of its nodes, in a pool or not.
 */
gpus: number, 
/**
 * How many of `gpus` are time slices, MPS shares or MIG partitions, and not whole GPUs.
 */
gpuParts: number, resource?: string, 
/**
 * Of all its pools, with each node counted once.
 */
slots: Slots, };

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
 * Where it ends.
 */
to: number, options: Array<Completion>, };

/**
 * Something that an admin should look at now.
 */
export type Concern = { 
/**
 * A code of `Waste`, `empty-pool`, `pending-never` or `pending-unexplained`.
 */
code: string, manager: string, 
/**
 * The GPUs that are lost to it, or that its pods ask for.
 */
gpus: number, message: string, 
/**
 * Set where it is about one node.
 */
node?: string, pool?: string, };

export type Count = { name: string, slots: number, };

export type CpuPlacement = { label: string, 
/**
 * The nodes that take such a task now.
 */
nodes: number, 
/**
 * The GPU nodes among its best-scoring ones, without the preference and with it.
 */
gpuNodesBefore: number, gpuNodesAfter: number, };

/**
 * The label that marks GPU nodes, for pods without GPUs to avoid.
 */
export type CpuPreference = { key: string, 
/**
 * The values that mark a GPU node. With none, any value does.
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
 * One problem or remark. Lines and columns start at 1, and the end column is exclusive.
 */
export type Diagnostic = { 
/**
 * Stable across releases.
 */
code: string, severity: Severity, message: string, help?: string, 
/**
 * `"config"` when the place is in the loaded config, not in the text that was passed.
 */
file?: Origin, path?: string, line?: number, column?: number, endLine?: number, endColumn?: number, 
/**
 * Alternatives: apply one.
 */
fixes?: Array<Fix>, };

export type Diff = { 
/**
 * Every pool of either config. Empty if the new one cannot be read.
 */
pools: Array<PoolChange>, 
/**
 * About the new config.
 */
diagnostics: Array<Diagnostic>, };

export type Drift = { 
/**
 * Pods without GPUs on GPU nodes now, DaemonSets aside.
 */
pods: Array<Drifter>, 
/**
 * The GPUs that would be free if those pods were elsewhere.
 */
stranded: number, 
/**
 * The preference that the rest is about: the site's, or else the default.
 */
preference: CpuPreference, 
/**
 * A label that tells the GPU nodes apart, if that one does not.
 */
suggestion: CpuPreference | null, diagnostics: Array<Diagnostic>, 
/**
 * Where a task without GPUs would go in each pool.
 */
pools: Array<CpuPlacement>, patch: PreferencePatch, };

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
 * What all such pods on its node strand together.
 */
strandedOnNode: number, };

/**
 * Replaces a range of UTF-16 offsets.
 */
export type Edit = { start: number, end: number, text: string, };

/**
 * What becomes of a pod that must leave its node.
 */
export type Fate = "pending" | "lost" | "preempts" | "scale-up" | "unknown" | "moves";

export type FileKind = "experiment" | "notebook" | "shell" | "command" | "tensorboard" | "manifest" | "config";

export type Fix = { title: string, 
/**
 * It writes what the author evidently meant, and changes nothing else.
 */
safe: boolean, 
/**
 * In order, without overlaps, all against the unchanged text.
 */
edits: Array<Edit>, };

/**
 * From the least worrying to the most.
 */
export type Freshness = "live" | "file" | "loading" | "stale" | "failed";

export type Group = { 
/**
 * Null for nodes without the label.
 */
value: string | null, nodes: number, slots: Slots, };

export type Holder = { namespace: string, pod: string, user?: string, node: string, 
/**
 * A fraction where slots are CPUs.
 */
slots: number, 
/**
 * Its request, in cores. Absent for an agent's task.
 */
cpu?: number, 
/**
 * The same, in bytes.
 */
memory?: number, };

/**
 * The most slots with which a task starts now. 0 if none does.
 */
export type Largest = { inOnePod: number, inSeveralPods: number, };

export type Membership = { pool: string, 
/**
 * Null if the node is not in the pool.
 */
slots: Slots | null, 
/**
 * The selectors, affinity terms and taints that decide it.
 */
reasons: Array<string>, 
/**
 * Why slots are stranded or offline, with the pods that strand them.
 */
cause?: string, };

export type NewNodes = { count: number, 
/**
 * The node whose labels, taints, size and DaemonSet pods they have.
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
 * Cordon these, and evict their pods.
 */
drain?: Array<string>, 
/**
 * Drain these, and delete them.
 */
remove?: Array<string>, add?: Array<NewNodes>, };

export type NodeDetail = { manager: string, name: string, model: string, cordoned: boolean, 
/**
 * False if no pods are loaded, so that nothing seems requested.
 */
usageKnown: boolean, 
/**
 * As `key=value`.
 */
labels: Array<string>, 
/**
 * As `key=value:effect`.
 */
taints: Array<string>, resources: Array<NodeResource>, pools: Array<Membership>, 
/**
 * Every pod on it. `slots` is its GPUs.
 */
pods: Array<Holder>, };

/**
 * In cores, bytes or devices.
 */
export type NodeResource = { name: string, capacity: number, allocatable: number, requested: number, };

export type NodeSlots = { name: string, model: string, slots: Slots, 
/**
 * Why slots are stranded or offline.
 */
cause?: string, 
/**
 * The pods that took the CPU or memory that its stranded slots need.
 */
strandedBy?: Array<Holder>, 
/**
 * Its value of the label that was asked for.
 */
group?: string, };

export type NodeTaint = { key: string, value?: string, effect: string, };

/**
 * The nodes that an autoscaler can add to one group.
 */
export type NodeTemplate = { name: string, 
/**
 * Whose cluster it is for. With none, it is for every cluster.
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

export type OfferingCount = { 
/**
 * The names of its profile and choices.
 */
name: string, 
/**
 * How many more of it start now.
 */
notebooks: number, };

/**
 * Who wrote a value. It survives merging, so a merged pod can say where each line came from.
 */
export type Origin = "task" | "config" | "platform" | "preference";

export type Overlap = { manager: string, name: string, label: string, 
/**
 * Slots that no other pool has.
 */
own: number, shared: number, with: Array<Share>, };

export type PendingPod = { namespace: string, name: string, slots: number, reason: string, };

export type Plan = { 
/**
 * The outcome in a sentence, or why there is none.
 */
summary: string, 
/**
 * The pools of the cluster, once the pods below have their nodes.
 */
pools: Array<PoolChange>, 
/**
 * The pods that must leave their nodes, those with nowhere to go first.
 */
displaced: Array<PodMove>, 
/**
 * The Pending pods that would start.
 */
unblocked: Array<PodRef>, assumes: Array<Assumption>, 
/**
 * With an error among them, the lists are empty.
 */
diagnostics: Array<Diagnostic>, };

export type PodLine = { text: string, 
/**
 * Who wrote the line.
 */
layer: Origin, };

export type PodMove = { manager: string, namespace: string, name: string, gpus: number, from: string, 
/**
 * A node that takes it. The scheduler may pick another.
 */
to: string | null, fate: Fate, 
/**
 * Why it has no node. Empty if it has one.
 */
reason: string, };

export type PodRef = { manager: string, namespace: string, name: string, 
/**
 * A node that takes it.
 */
node: string, };

/**
 * Some copies of one pod.
 */
export type PodSetReport = { name: string, line?: number, pods: number, pod: Record<string, unknown> | null, 
/**
 * Where one of them passes every filter now, beside the file's pods before it.
 */
nodes: Array<string>, };

export type Pool = { manager: string, 
/**
 * `agent`, `slurm` or `pbs`. Absent on Kubernetes.
 */
managerType?: string, name: string, 
/**
 * The name, with the manager's only where another pool has the same.
 */
label: string, description: string, 
/**
 * True where no config is loaded, and the pool is made up from the nodes.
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
 * False if no pods are loaded, so that every slot looks free.
 */
usageKnown: boolean, 
/**
 * How current its cluster is. Only from an element.
 */
source?: SourceState, 
/**
 * Slots by GPU model, or by instance type.
 */
models: Array<Count>, largest: Largest | null, 
/**
 * Set where its namespace, and not its nodes, decides how many slots can be taken now.
 */
limit?: PoolLimit, 
/**
 * What an autoscaler could add to it, in a sentence.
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

export type PoolChange = { manager: string, name: string, label: string, changed: boolean, 
/**
 * Null where that config has no such pool.
 */
before: PoolSize | null, after: PoolSize | null, gained: Array<string>, lost: Array<string>, };

export type PoolDetail = { pool: Pool, nodes: Array<NodeSlots>, 
/**
 * The label keys of its nodes.
 */
labelKeys: Array<string>, 
/**
 * Its nodes by the label that was asked for.
 */
groups: Array<Group>, holders: Array<Holder>, byNamespace: Array<Count>, byUser: Array<Count>, 
/**
 * Stranded slots by cause.
 */
stranded: Array<Count>, startable: Array<Startable>, pending: Array<PendingPod>, overlap: Overlap | null, };

export type PoolLimit = { 
/**
 * How many of the free slots its tasks can take.
 */
slots: number, message: string, };

export type PoolRef = { manager: string, name: string, };

export type PoolSize = { nodes: number, slots: Slots | null, };

export type Pools = { pools: Array<Pool>, clusters: Array<ClusterTotal>, 
/**
 * Their places and fixes are in the config.
 */
diagnostics: Array<Diagnostic>, 
/**
 * The state of the least current cluster. Only from an element.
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
 * The whole config with the change made. Null if it is inside a quoted string or base64.
 */
config: string | null, };

/**
 * The running pods to move, for a task that waits on scattered room.
 */
export type Rearrangement = { summary: string, 
/**
 * Empty if no way was found.
 */
moves: Array<PodMove>, };

export type Reason = { 
/**
 * One of `cordoned`, `disabled`, `node-name`, `taint`, `selector`, `node-affinity`, `host-port`,
 * `resource`, `pod-affinity`, `pod-anti-affinity`, `repelled`, `spread`, `nominated`,
 * `volume`, `device` and `kubelet`.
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
 * The nodes that refuse a pod for the very same reasons.
 */
export type Refusal = { reasons: Array<Reason>, nodes: Array<string>, };

export type Report = { verdict: Verdict, 
/**
 * The verdict in one sentence.
 */
summary: string, 
/**
 * Empty unless it waits.
 */
waitsFor: Array<WaitsFor>, 
/**
 * Pods that must end, or be evicted, for it to start. None of them can be left out.
 */
blockers: Array<Blocker>, 
/**
 * With the option `moves`, for one set of pods that waits only for room.
 */
rearrangement?: Rearrangement, 
/**
 * What this verdict takes on trust.
 */
assumes: Array<Assumption>, 
/**
 * What no loaded object shows, in one sentence. Only for a task that starts, now or later.
 */
unchecked?: string, diagnostics: Array<Diagnostic>, 
/**
 * How current its cluster is. Only from an element, and only if it has a cluster or is given one.
 */
source?: SourceState, 
/**
 * What the file was taken to be.
 */
kind: FileKind | null, pool: PoolRef | null, 
/**
 * Which default was chosen.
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
 * The merged Pod, wherever it can be built, even if it is invalid.
 */
pod: Record<string, unknown> | null, 
/**
 * The same pod as YAML.
 */
podLines: Array<PodLine>, 
/**
 * How many of it the task needs.
 */
pods: number, 
/**
 * Where one such pod passes every filter now.
 */
nodes: Array<string>, 
/**
 * Those of `nodes` with the highest preferred-affinity score. The scheduler has other scores too.
 */
preferredNodes: Array<string>, 
/**
 * The copies that would bind now. Null without a cluster, or where their order matters.
 */
capacity: number | null, 
/**
 * Every other node, with all of its reasons. The nearest miss comes first.
 */
refusals: Array<Refusal>, 
/**
 * Everything in the file that makes pods. With several, the fields above describe the worst.
 */
workloads: Array<WorkloadReport>, 
/**
 * The documents that were not judged.
 */
skipped: Array<Skipped>, };

/**
 * Whose way of building pods and finding pools to follow.
 */
export type Rules = "consistent" | "determined-0.38";

export type Settings = { rules?: Rules, 
/**
 * Whether the API server runs that admission plugin, as GKE's and EKS's do. Unset, it is inferred
 * where the cluster shows it, and else taken to be on.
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

export type Skipped = { kind: string, name: string, line?: number, reason: string, };

/**
 * `total = used + free + stranded + offline`.
 */
export type Slots = { total: number, 
/**
 * Held by any pod of anyone.
 */
used: number, 
/**
 * How many one-slot pods the scheduler would bind now.
 */
free: number, 
/**
 * Idle, but the node is out of something else.
 */
stranded: number, 
/**
 * Idle, on a node whose state keeps pods out.
 */
offline: number, };

export type SourceState = { state: Freshness, 
/**
 * For a stale source or a file: when it was last known to be current, in milliseconds since 1970.
 */
asOf?: number, 
/**
 * Why it is stale or has failed.
 */
reason?: string, };

/**
 * What a user picks on JupyterHub's spawn page.
 */
export type Spawn = { user?: string, image?: string, size?: string, gpus?: number, 
/**
 * Zero to JupyterHub only: a profile's slug. The default one if absent.
 */
profile?: string, 
/**
 * A choice's key for each of the profile's options. The default choice for any that is left out.
 */
options?: { [key in string]: string }, };

/**
 * How many tasks of one size start now, if no others do.
 */
export type Startable = { slots: number, tasks: number, };

export type Team = { 
/**
 * A namespace, or a label's value. Pods without the label are under `(none)`.
 */
name: string, 
/**
 * Held by its pods, counted as a quota counts them.
 */
gpus: number, 
/**
 * How many of `gpus` are time slices, MPS shares or MIG partitions.
 */
gpuParts: number, 
/**
 * Parts of GPUs that it holds under other names, such as `nvidia.com/mig-1g.10gb`.
 */
otherDevices: number, 
/**
 * The GPUs that its Pending pods ask for.
 */
pending: number, pendingPods: number, 
/**
 * The GPUs that its quotas allow. Null if they do not limit all of its pods, or are not loaded.
 */
quota: number | null, 
/**
 * False if no quotas are loaded.
 */
quotaKnown: boolean, };

/**
 * A pod that has no node.
 */
export type Unscheduled = { manager: string, namespace: string, name: string, 
/**
 * `valid` also where there is room, and the scheduler has said that there is none.
 */
verdict: Verdict, 
/**
 * Pods of one cause have the same summary, and come together.
 */
summary: string, waitsFor: Array<WaitsFor>, blockers: Array<Blocker>, 
/**
 * The pools whose slots it asks for.
 */
pools: Array<string>, 
/**
 * When it was created.
 */
since?: string, 
/**
 * The GPUs, or parts of GPUs, that it asks for.
 */
gpus: number, schedulerMessage?: string, };

/**
 * From best to worst.
 */
export type Verdict = "fits" | "valid" | "waits" | "never" | "invalid";

/**
 * What has to happen before a task starts.
 */
export type WaitsFor = "capacity" | "preemption" | "quota" | "scale-up" | "queue" | "volume" | "node";

/**
 * One finding about one node.
 */
export type Waste = { 
/**
 * `gpus-stranded`, `gpus-offline`, or the code of the diagnostic that sums these up.
 */
code: string, manager: string, node: string, 
/**
 * How many devices it concerns. 0 if that is not known.
 */
devices: number, 
/**
 * How many of them are idle, and can be had by no task. Each is in one finding only.
 */
idle: number, detail: string, };

export type WorkloadReport = { kind: string, name: string, line?: number, verdict: Verdict, summary: string, podSets: Array<PodSetReport>, };
