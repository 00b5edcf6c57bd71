//! The command line.

use clap::builder::PossibleValuesParser;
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
    after_help = "Exit status: 0; 1 if a file is invalid or would never run, or as --fail-on says; 2 if the job could not be done."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub inputs: Inputs,
    #[arg(long, short, global = true, default_value = "table")]
    pub output: Output,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Output {
    Table,
    Json,
    /// For code scanning. Only with `check`
    Sarif,
    /// For test reports. Only with `check`
    Junit,
    /// Annotations for GitHub Actions. Only with `check`
    Github,
}

/// Each includes those before it.
#[derive(Clone, Copy, ValueEnum)]
pub enum FailOn {
    Invalid,
    Never,
    Waits,
    Warning,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FailDiffOn {
    /// Any pool is added, removed or changed
    Change,
    /// A pool is removed, or loses a node or a slot
    Loss,
}

#[derive(Args, Clone)]
pub struct Inputs {
    /// master.yaml, Helm values or profile ConfigMaps. Repeat it for ConfigMaps or hub values in several files
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Vec<PathBuf>,
    /// The output of `kubectl get nodes,pods,namespaces -A -o json`, with quotas, classes and claims if you add them; or a Determined master's agents. May repeat
    #[arg(long, global = true, value_name = "[MANAGER=]FILE")]
    pub cluster: Vec<String>,
    /// A context of the kubeconfig to read a cluster from. May repeat
    #[arg(long, global = true, value_name = "[MANAGER=]NAME")]
    pub context: Vec<String>,
    /// Read the cluster of the kubeconfig's current context
    #[arg(long, global = true)]
    pub live: bool,
    /// How long an API server may keep a request waiting, as in 10s or 2m. 0 is without limit
    #[arg(long, global = true, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    pub request_timeout: Duration,
    /// A Determined master to read agents from, with the token in DET_USER_TOKEN [default: DET_MASTER]
    #[arg(long, global = true, value_name = "[MANAGER=]URL", num_args = 0..=1, default_missing_value = "")]
    pub master: Option<String>,
    /// Whose way of building pods and finding pools to follow
    #[arg(long, global = true, default_value = "consistent", value_parser = ["consistent", "determined-0.38"])]
    pub rules: String,
    /// The API server does not run the ExtendedResourceToleration plugin
    #[arg(long, global = true)]
    pub no_extended_resource_toleration: bool,
    /// Whether the API server runs that plugin. May repeat for managers [default: as the cluster shows, else true]
    #[arg(
        long,
        global = true,
        value_name = "[MANAGER=]true|false",
        conflicts_with = "no_extended_resource_toleration"
    )]
    pub extended_resource_toleration: Vec<String>,
    /// A YAML or JSON list of the node groups that an autoscaler can grow
    #[arg(long, global = true, value_name = "FILE")]
    pub node_templates: Option<PathBuf>,
    /// Make pods without GPUs avoid the nodes with this label [default: nvidia.com/gpu.present=true]
    #[arg(long, global = true, value_name = "KEY[=VALUE,...]", num_args = 0..=1, require_equals = true)]
    pub prefer_cpu_nodes: Option<Option<String>>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Count every pool's slots
    Pools,
    /// Check task configs, manifests or pool configs, and say whether they would run
    Check(Check),
    /// Show what a change of config would do to each pool
    Diff {
        old: PathBuf,
        new: PathBuf,
        /// Exit with 1 on this, besides errors in the new config
        #[arg(long, value_name = "WHAT")]
        fail_on: Option<FailDiffOn>,
    },
    /// Say why each Pending pod has no node
    Pending,
    /// List the GPUs that each team holds, waits for and is allowed
    Teams {
        /// A label of pods or of namespaces [default: the namespace]
        #[arg(long, value_name = "LABEL")]
        group_by: Option<String>,
        #[arg(long)]
        manager: Option<String>,
    },
    /// Show what draining, removing or adding nodes would do. It changes nothing
    Plan(Plan),
    /// Say where the slots went
    #[command(subcommand)]
    Explain(Subject),
    /// Serve the dashboard, with a read-only feed of each cluster
    Serve(Serve),
    /// Print all that the rules read as one file, without secrets, for --cluster to load
    Snapshot,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Check {
    /// A directory means the YAML and JSON files below it. `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Apply the files as a whole, so that they share nodes, quotas, classes and claims
    #[arg(long)]
    pub together: bool,
    /// Exit with 1 on this, or worse
    #[arg(long, default_value = "never", value_name = "WHAT")]
    pub fail_on: FailOn,
    /// Skip a named file that is no config or manifest, as one in a directory is
    #[arg(long)]
    pub skip_unknown: bool,
    /// Rewrite the files with each safe fix. Standard input goes to standard output
    #[arg(long)]
    pub fix: bool,
    /// With --fix or --diff, also take the fixes that choose, change or delete a value
    #[arg(long)]
    pub unsafe_fixes: bool,
    /// Print the fixes as a unified diff, and write nothing
    #[arg(long)]
    pub diff: bool,
    /// What the files are, if their keys do not tell
    #[arg(long, value_parser = PossibleValuesParser::new(FileKind::NAMES.map(|(name, _)| name)))]
    pub kind: Option<String>,
    /// Whose cluster to try manifests on
    #[arg(long)]
    pub manager: Option<String>,
    /// The Determined template that tasks are submitted with
    #[arg(long, value_name = "NAME")]
    pub template: Option<String>,
    /// The Determined workspace of tasks that name none
    #[arg(long, value_name = "NAME")]
    pub workspace: Option<String>,
    /// For a task that waits for room, list the fewest running pods to move
    #[arg(long)]
    pub moves: bool,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("changes").required(true).multiple(true))]
pub struct Plan {
    /// Cordon the node, and evict its pods. May repeat
    #[arg(long, value_name = "NODE", group = "changes", value_delimiter = ',')]
    pub drain: Vec<String>,
    /// Drain the node, and delete it. May repeat
    #[arg(long, value_name = "NODE", group = "changes", value_delimiter = ',')]
    pub remove: Vec<String>,
    /// Add N nodes like this one. May repeat
    #[arg(long, value_name = "N:LIKE_NODE", group = "changes", value_parser = new_nodes)]
    pub add: Vec<NewNodes>,
    /// Needed only if two clusters have nodes of these names
    #[arg(long)]
    pub manager: Option<String>,
}

fn new_nodes(text: &str) -> Result<NewNodes, &'static str> {
    let wrong = "give a count and a node, as in 2:gpu-1";
    let (count, like) = text.split_once(':').ok_or(wrong)?;
    Ok(NewNodes {
        count: count.trim().parse().map_err(|_| wrong)?,
        like: like.trim().to_owned(),
    })
}

/// As kubectl reads it: a bare number is seconds.
fn duration(text: &str) -> Result<Duration, &'static str> {
    const FOR_GOOD: Duration = Duration::from_secs(365 * 86_400);
    let written = text
        .parse()
        .map(SignedDuration::from_secs)
        .or_else(|_| text.parse());
    match written.ok().and_then(|it| Duration::try_from(it).ok()) {
        Some(Duration::ZERO) => Ok(FOR_GOOD),
        Some(limit) => Ok(limit.min(FOR_GOOD)),
        None => Err("give a duration, as in 10s or 2m"),
    }
}

#[derive(Subcommand)]
pub enum Subject {
    /// A pool's nodes, holders, stranded slots and Pending pods
    Pool {
        name: String,
        /// Needed only if two managers have a pool of this name
        #[arg(long)]
        manager: Option<String>,
        /// Add its nodes up by this label
        #[arg(long, value_name = "LABEL")]
        group_by: Option<String>,
    },
    /// Why a node is in or out of each pool
    Node {
        name: String,
        #[arg(long)]
        manager: Option<String>,
    },
    /// Why a pod is Pending, and which pods to move for it
    Pod {
        #[arg(value_name = "NAMESPACE/NAME")]
        name: String,
        #[arg(long)]
        manager: Option<String>,
    },
    /// What needs attention now, in order of GPUs lost
    Attention,
    /// Which pools share slots
    Overlap,
    /// GPUs that no task can have
    Waste,
    /// Pods without GPUs on GPU nodes, and the config that keeps them off
    Drift,
}

#[derive(Args)]
pub struct Serve {
    #[arg(long, default_value = "127.0.0.1", value_name = "ADDRESS")]
    pub bind: IpAddr,
    /// 0 picks a free one
    #[arg(long, default_value_t = 8080)]
    pub port: u16,
    /// Also answer under this host name, such as an ingress's. May repeat
    #[arg(long, value_name = "NAME")]
    pub allow_host: Vec<String>,
    /// Let pages of this origin read from the server, as in https://console.example.com. May repeat
    #[arg(long, value_name = "ORIGIN")]
    pub allow_origin: Vec<String>,
}
