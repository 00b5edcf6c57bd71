//! The commands and flags. The doc comments on them are the text of `--help`.

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use jiff::SignedDuration;
use slotwise_policy::{FileKind, NewNodes};
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Parser)]
#[command(
    version,
    about,
    max_term_width = crate::wrap::WIDTH,
    after_help = "Exit status:\n  \
        0  Nothing failed\n  \
        1  A workload is not running, a file is invalid or can never start, or the condition of --fail-on is met\n  \
        2  The command could not finish, for example because a file or a cluster could not be read"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The output format
    #[arg(
        long,
        short,
        global = true,
        default_value = "table",
        value_name = "FORMAT",
        help_heading = "Output"
    )]
    pub output: Output,
    /// Also print the notes that need no action
    #[arg(long, short, global = true, help_heading = "Output")]
    pub verbose: bool,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Output {
    /// Text and tables, for people
    Table,
    /// The same, with more detail in `why`, `pending`, `queues` and `plan`
    Wide,
    /// JSON, for scripts
    Json,
    /// The same objects as YAML
    Yaml,
    /// Markdown, for a report. Only for `summary`
    Markdown,
    /// SARIF, for code scanning. Only for `check`
    Sarif,
    /// JUnit XML, for test reports. Only for `check`
    Junit,
    /// Annotations for GitHub Actions. Only for `check`
    Github,
}

impl Output {
    pub fn is_for_people(self) -> bool {
        matches!(self, Output::Table | Output::Wide)
    }

    pub fn is_only_for_check(self) -> bool {
        matches!(self, Output::Sarif | Output::Junit | Output::Github)
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FailOn {
    /// A file would be refused
    Invalid,
    /// A file would be refused, or can never start
    Never,
    /// A file would be refused, or cannot start now
    Waits,
    /// A file would be refused, cannot start now, or has a warning
    Warning,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FailDiffOn {
    /// Any pool is added, removed or changed
    Change,
    /// A pool is removed, or loses a node or a slot
    Loss,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FailPlanOn {
    /// The plan does harm, a node is in no wave, or Slotwise cannot tell
    Harm,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Cluster and pool config")]
pub struct Inputs {
    /// The pool config: Determined's master.yaml, Helm values or JupyterHub profile ConfigMaps. Repeat the flag if JupyterHub's values or ConfigMaps are in several files
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Vec<PathBuf>,
    /// Read a cluster from a file or a directory: the output of `kubectl get nodes,pods,namespaces -A -o json` or of `kubectl cluster-info dump -A`, a snapshot, or a Determined master's list of agents. The file may also hold other objects, such as ResourceQuotas. Can be repeated
    #[arg(long, global = true, value_name = "[MANAGER=]FILE")]
    pub cluster: Vec<String>,
    /// Ask the `slotwise serve` at this URL, with the token in $SLOTWISE_TOKEN, and read no cluster [default: $SLOTWISE_SERVER, unless another flag names a cluster or a config]
    #[arg(long, global = true, value_name = "URL", conflicts_with_all = ["config", "cluster", "context", "live", "master", "rules", "extended_resource_toleration", "node_templates", "prefer_cpu_nodes"])]
    pub server: Option<String>,
    /// Send the token of the current kubeconfig context to the server. The server can then act as you
    #[arg(long, global = true)]
    pub send_kubeconfig_token: bool,
    /// Read the cluster of this kubeconfig context. Can be repeated
    #[arg(long, global = true, value_name = "[MANAGER=]NAME")]
    pub context: Vec<String>,
    /// Read the cluster of the current kubeconfig context. This is the default for a command that needs a cluster and is given none
    #[arg(long, global = true)]
    pub live: bool,
    /// The kubeconfig file to use, in place of $KUBECONFIG and ~/.kube/config
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The namespace to look in. For `check`, the namespace of objects that name none. Commands about the whole cluster ignore it
    #[arg(long, short, global = true, value_name = "NAME", value_parser = parse_namespace)]
    pub namespace: Option<String>,
    /// How long to wait for an API server, such as 10s or 2m. 0 means no limit
    #[arg(long, global = true, value_name = "DURATION", default_value = "30s", value_parser = parse_duration)]
    pub request_timeout: Duration,
    /// Read agents from this Determined master, with the token in $DET_USER_TOKEN. Without a URL, $DET_MASTER is used
    #[arg(long, global = true, value_name = "[MANAGER=]URL", num_args = 0..=1, default_missing_value = "")]
    pub master: Option<String>,
    /// The rules for building pods and finding pools: Slotwise's consistent rules, or the rules of unmodified Determined 0.38 [default: as in the snapshot, or else consistent]
    #[arg(long, global = true, value_parser = ["consistent", "determined-0.38"])]
    pub rules: Option<String>,
    /// Whether the API server runs the ExtendedResourceToleration admission plugin. Can be repeated, once for each manager [default: detected from the cluster, or else true]
    #[arg(long, global = true, value_name = "[MANAGER=]true|false")]
    pub extended_resource_toleration: Vec<String>,
    /// A YAML or JSON list of the node groups that an autoscaler can grow
    #[arg(long, global = true, value_name = "FILE")]
    pub node_templates: Option<PathBuf>,
    /// Show the result if pods without GPUs avoided the nodes with this label. Without a label, nvidia.com/gpu.present=true is used
    #[arg(long, global = true, value_name = "KEY[=VALUE,...]", num_args = 0..=1, require_equals = true)]
    pub prefer_cpu_nodes: Option<Option<String>>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Say why a workload is not running, and what to do next
    Why(Why),
    /// Count the physical GPUs by state, by model and by team
    Summary {
        /// Also show the change since this snapshot, which `slotwise snapshot` made
        #[arg(long, value_name = "SNAPSHOT")]
        since: Option<PathBuf>,
    },
    /// Count the used and free slots of every pool
    Pools,
    /// List Kueue's queues: quota, use, backlog, and how many one-GPU jobs start now
    Queues,
    /// Check task configs, manifests or pool configs, and say whether they would run
    Check(Check),
    /// Show what a change to the pool config would do to each pool
    Diff {
        /// The pool config before the change
        old: PathBuf,
        /// The pool config after the change
        new: PathBuf,
        /// When to exit with status 1. An error in the new config always gives status 1
        #[arg(long, value_name = "WHEN")]
        fail_on: Option<FailDiffOn>,
    },
    /// Say why each Pending pod has no node
    Pending {
        /// List the pods of all namespaces, even with --namespace. This is the default
        #[arg(long, short = 'A')]
        all_namespaces: bool,
    },
    /// List each team's GPUs: in use, Pending, and allowed by quota
    Teams {
        /// The label of pods or namespaces that names the team [default: each namespace is a team]
        #[arg(long, value_name = "LABEL")]
        group_by: Option<String>,
        /// Count only the cluster of this manager
        #[arg(long)]
        manager: Option<String>,
    },
    /// Show what draining, removing or adding nodes would do, without changing the cluster
    Plan(Plan),
    /// Explain a pool, a node or a pod, or list what needs attention
    #[command(subcommand)]
    Explain(Subject),
    /// Serve the dashboard, answers as JSON, and a read-only feed of each cluster
    Serve(Serve),
    /// Print the config and the clusters as one file without secrets, which --cluster can load
    Snapshot,
    /// Print a shell's completion script
    Completions {
        /// The shell to print the script for
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Why {
    /// A workload or a pod, as KIND/NAME, KIND NAME or NAME [default: every workload that is not running]
    #[arg(value_name = "KIND/NAME")]
    pub workload: Option<String>,
    /// The name, if the first argument is a kind
    pub name: Option<String>,
    /// Look in all namespaces [default: the context's namespace, or all namespaces of a dump]
    #[arg(long, short = 'A')]
    pub all_namespaces: bool,
    /// Only the workloads that have these labels, or whose pods do, such as app=train,tier!=test
    #[arg(long, short = 'l', value_name = "SELECTOR")]
    pub selector: Option<String>,
    /// Look only in the cluster of this manager
    #[arg(long)]
    pub manager: Option<String>,
}

#[derive(Args)]
pub struct Check {
    /// The files to check. For a directory, all YAML and JSON files below it are checked. `-` is standard input
    #[arg(required_unless_present_any = ["filename", "kustomize"], value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// A file to check, or a directory without its subdirectories, as in kubectl. Can be repeated
    #[arg(long, short, value_name = "PATH")]
    pub filename: Vec<PathBuf>,
    /// With --filename, also check the subdirectories
    #[arg(long, short = 'R')]
    pub recursive: bool,
    /// Check what `kubectl kustomize DIR` prints. Can be repeated
    #[arg(long, short, value_name = "DIR", conflicts_with_all = ["fix", "diff"])]
    pub kustomize: Vec<PathBuf>,
    /// Run `kubectl kustomize` and `helm template` on the kustomizations and charts that are found, and check the output
    #[arg(long, conflicts_with_all = ["fix", "diff"])]
    pub render: bool,
    /// Leave out the files and directories that match, such as `vendor` or 'apps/*/test'. Can be repeated
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Check the files as if they were applied together, so that they share nodes, quotas, classes and claims
    #[arg(long)]
    pub together: bool,
    /// When to exit with status 1
    #[arg(long, default_value = "never", value_name = "WHEN")]
    pub fail_on: FailOn,
    /// Treat each file as if it was found in a directory: skip patches, templates and the files of other tools
    #[arg(long)]
    pub skip_unknown: bool,
    /// Apply the safe fixes to the files. For standard input, print the fixed text
    #[arg(long)]
    pub fix: bool,
    /// With --fix or --diff, also include the fixes marked "review first", which choose, change or delete a value
    #[arg(long)]
    pub unsafe_fixes: bool,
    /// Print the fixes as a unified diff, without changing the files
    #[arg(long)]
    pub diff: bool,
    /// The kind of the files, if Slotwise cannot detect it from their keys
    #[arg(long, value_parser = PossibleValuesParser::new(FileKind::NAMES.map(|(name, _)| name)))]
    pub kind: Option<String>,
    /// Check manifests against the cluster of this manager
    #[arg(long)]
    pub manager: Option<String>,
    /// The Determined template that tasks are submitted with
    #[arg(long, value_name = "NAME")]
    pub template: Option<String>,
    /// The Determined workspace for tasks that do not name a workspace
    #[arg(long, value_name = "NAME")]
    pub workspace: Option<String>,
    /// For a task that waits for room, list the fewest running pods to move so that the task starts
    #[arg(long)]
    pub moves: bool,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("changes").required(true).multiple(true))]
#[command(group = clap::ArgGroup::new("draining").multiple(true))]
pub struct Plan {
    /// Cordon the nodes, and evict their pods. Name the nodes, or pass --selector. Can be repeated
    #[arg(long, value_name = "NODE", groups = ["changes", "draining"], value_delimiter = ',', num_args = 0..)]
    pub drain: Option<Vec<String>>,
    /// With --drain or --rolling, drain the nodes that have these labels, such as pool=train,zone!=a
    #[arg(long, short = 'l', value_name = "SELECTOR", requires = "draining", value_parser = NonEmptyStringValueParser::new())]
    pub selector: Option<String>,
    /// Find waves of nodes that can be drained and brought back without harm [default nodes: all GPU nodes]
    #[arg(long, groups = ["changes", "draining"], conflicts_with_all = ["remove", "add"])]
    pub rolling: bool,
    /// Make the node schedulable again. Can be repeated
    #[arg(long, value_name = "NODE", group = "changes", value_delimiter = ',')]
    pub uncordon: Vec<String>,
    /// Drain the node, and delete it. Can be repeated
    #[arg(long, value_name = "NODE", group = "changes", value_delimiter = ',')]
    pub remove: Vec<String>,
    /// Add N copies of the node LIKE_NODE. Can be repeated
    #[arg(long, value_name = "N:LIKE_NODE", group = "changes", value_parser = parse_new_nodes)]
    pub add: Vec<NewNodes>,
    /// When to exit with status 1
    #[arg(long, value_name = "WHEN")]
    pub fail_on: Option<FailPlanOn>,
    /// The manager of the nodes. Needed only if two clusters have nodes with the same names
    #[arg(long)]
    pub manager: Option<String>,
}

/// A namespace becomes a part of API paths, so only a DNS label is accepted. Empty means none, as in kubectl.
fn parse_namespace(text: &str) -> Result<String, &'static str> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if text.len() > 63 || !text.chars().all(is_allowed) || text.trim_matches('-') != text {
        return Err("a namespace has at most 63 lowercase letters, digits and inner hyphens");
    }
    Ok(text.to_owned())
}

fn parse_new_nodes(text: &str) -> Result<NewNodes, &'static str> {
    let usage = "give a count of at least 1 and a node name, such as 2:gpu-1";
    let (count, like) = text.split_once(':').ok_or(usage)?;
    Ok(NewNodes {
        count: count
            .trim()
            .parse()
            .ok()
            .filter(|count| *count > 0)
            .ok_or(usage)?,
        like: like.trim().to_owned(),
    })
}

/// Parses a duration as kubectl does: a number without a unit is seconds, and 0 means no limit.
fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    const NO_LIMIT: Duration = Duration::from_secs(365 * 86_400);
    let written = text
        .parse()
        .map(SignedDuration::from_secs)
        .or_else(|_| text.parse());
    match written
        .ok()
        .and_then(|signed| Duration::try_from(signed).ok())
    {
        Some(Duration::ZERO) => Ok(NO_LIMIT),
        Some(limit) => Ok(limit.min(NO_LIMIT)),
        None => Err("give a duration, such as 10s or 2m"),
    }
}

#[derive(Subcommand)]
pub enum Subject {
    /// List a pool's nodes, the pods that hold its slots, and its Pending pods
    Pool {
        /// The pool's name
        name: String,
        /// The pool's manager. Needed only if two managers have a pool with this name
        #[arg(long)]
        manager: Option<String>,
        /// Also sum the slots for each value of this node label
        #[arg(long, value_name = "LABEL")]
        group_by: Option<String>,
    },
    /// Say why a node is or is not in each pool
    Node {
        /// The node's name
        name: String,
        /// The node's manager. Needed only if two clusters have a node with this name
        #[arg(long)]
        manager: Option<String>,
    },
    /// Say why a pod is Pending, and which pods to move so that it starts
    Pod {
        /// The pod. Without a namespace, --namespace is used, or else the context's namespace
        #[arg(value_name = "NAMESPACE/NAME")]
        name: String,
        /// The pod's manager. Needed only if two clusters have a pod with this name
        #[arg(long)]
        manager: Option<String>,
    },
    /// List the problems that need attention, starting with the problem that costs the most GPUs
    Attention,
    /// List the pools that share slots
    Overlap,
    /// List the GPUs that no task can use
    Waste,
    /// List the pods without GPUs that run on GPU nodes, and print a config that steers them away
    Drift,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Auth {
    /// A request needs a bearer token whose user may `get` the non-resource URL /slotwise
    Kubernetes,
    /// No sign-in, for a site that has its own sign-in proxy and network policy
    None,
}

#[derive(Args)]
pub struct Serve {
    /// How users sign in. Required on any address but loopback
    #[arg(long, value_name = "METHOD")]
    pub auth: Option<Auth>,
    /// Let anyone read /api/v1/availability, for JupyterHub's spawn page. It names no pod, node or namespace
    #[arg(long)]
    pub public_availability: bool,
    /// How long one user's check or other question may take
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = parse_duration)]
    pub check_timeout: Duration,
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1", value_name = "ADDRESS")]
    pub bind: IpAddr,
    /// The port to listen on. 0 picks a free port
    #[arg(long, default_value_t = 8080)]
    pub port: u16,
    /// Also accept requests for this host name, such as the name of an Ingress. Can be repeated
    #[arg(long, value_name = "NAME")]
    pub allow_host: Vec<String>,
    /// Let web pages from this origin read from the server, such as https://console.example.com. Can be repeated
    #[arg(long, value_name = "ORIGIN")]
    pub allow_origin: Vec<String>,
}
