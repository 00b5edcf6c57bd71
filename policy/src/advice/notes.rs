//! Remarks on what is loaded, and on the settings.

use crate::pools::gpu_label::LabelFault;
use slotwise_api::CpuPreference;
use slotwise_cluster::{Cluster, Kind};
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding, Span, YamlNode, words};

fn load() -> String {
    format!("Load the output of `{}`.", slotwise_api::dump_command())
}

pub fn no_config() -> Finding {
    Code::NoConfig
        .anywhere("No pool config is loaded, so pools are inferred from the nodes' groups and GPU models.")
        .help("For the pools of Determined or JupyterHub, load `master.yaml`, Helm values or profile ConfigMaps.")
}

pub fn no_profiles() -> Finding {
    Code::NoConfig
        .anywhere("No JupyterHub profiles are loaded.")
        .error()
        .help("Load their ConfigMaps first.")
}

/// `manager` is given where there are several.
pub fn no_nodes(manager: Option<&str>) -> Finding {
    let whose = manager
        .map(|name| format!(" for {}", quote(name)))
        .unwrap_or_default();
    Code::NoCluster
        .anywhere(format!("No nodes are loaded{whose}."))
        .help(load())
}

pub fn nothing_to_try_on() -> Finding {
    Code::NoCluster
        .anywhere("No nodes are loaded to try this on.")
        .help(load())
}

pub fn usage_unknown() -> Finding {
    Code::UsageUnknown
        .anywhere("Use is unknown: nodes are loaded but pods are not, so every slot looks free.")
        .help(load())
}

/// A real cluster also has pods of its own, as in `kube-system`.
pub fn one_namespace(cluster: &Cluster) -> Option<Finding> {
    let namespace = &cluster.pods().next()?.namespace;
    if cluster.pods().any(|pod| pod.namespace != *namespace) {
        return None;
    }
    let message = format!(
        "All loaded pods are in {}. If the dump was made without `-A`, the slots that other namespaces hold look free.",
        quote(namespace)
    );
    Some(
        Code::OneNamespace
            .anywhere(message)
            .help("If so, dump the cluster again."),
    )
}

pub fn order_matters(span: Span) -> Finding {
    let message = "These pods constrain each other, \
                   so how many start depends on the order that the scheduler picks.";
    Code::OrderMatters
        .at(span, message)
        .help("The verdict assumes a good order.")
}

/// The kinds that can stop a pod that gives no sign of them.
const SILENT_KINDS: [(Kind, &str); 4] = [
    (Kind::Namespace, "namespaces"),
    (Kind::ResourceQuota, "quotas"),
    (Kind::LimitRange, "limit ranges"),
    (Kind::PriorityClass, "priority classes"),
];

/// "quotas or limit ranges". `None` if all are loaded.
fn silent_kinds(cluster: &Cluster) -> Option<String> {
    let unknown = SILENT_KINDS
        .iter()
        .filter(|(kind, _)| !cluster.records().knows(*kind));
    let names: Vec<&str> = unknown.map(|(_, name)| *name).collect();
    Some(match names.split_last()? {
        (last, []) => (*last).to_owned(),
        (last, others) => format!("{} or {last}", others.join(", ")),
    })
}

/// `manager` is given where there are several.
pub fn not_loaded(cluster: &Cluster, manager: Option<&str>) -> Option<Finding> {
    let whose = manager
        .map(|name| format!(" for {}", quote(name)))
        .unwrap_or_default();
    let message = format!(
        "No {} are loaded{whose}. If the cluster has any, verdicts miss them.",
        silent_kinds(cluster)?
    );
    Some(Code::NotLoaded.anywhere(message).help(load()))
}

/// What stands beside every verdict by which a pod starts.
pub fn unchecked(cluster: &Cluster) -> String {
    let unseen = "Not checked: image pulls, Secrets, ConfigMaps, network shares, \
                  and admission webhooks and policies.";
    match silent_kinds(cluster) {
        Some(kinds) => format!("{unseen} No {kinds} are loaded."),
        None => unseen.to_owned(),
    }
}

pub fn unknown_manager(name: &str, managers: &[String]) -> Finding {
    let name = quote(name);
    let message =
        format!("No Kubernetes resource manager is named {name}, so no pool uses this cluster.");
    let help = format!("The managers are {}.", words::list_of(managers, "and"));
    Code::UnknownManager.anywhere(message).help(help)
}

pub fn no_default_namespace(named: &YamlNode) -> Finding {
    let name = quote(named.text());
    let message = format!("The master does not start: the cluster has no namespace {name}.");
    let finding = Code::UnknownNamespace.at(named.span, message).error();
    finding.help("Create it, or name another default namespace.")
}

pub fn orphaned_cluster(manager: &str) -> Finding {
    let name = quote(manager);
    let message =
        format!("A cluster is loaded for {name}, but the config has no such Kubernetes manager.");
    Code::UnknownManager
        .anywhere(message)
        .warning()
        .help("Load it again under a manager of the config.")
}

pub fn depends_on_plugin(subject: &str, is_on: bool) -> Finding {
    let (setting, contrast) = if is_on {
        ("on", "a plain API server does not")
    } else {
        ("off", "with it, more nodes would be open")
    };
    let message = format!(
        "{subject} depends on the ExtendedResourceToleration admission plugin, \
         which is taken to be {setting}."
    );
    let help = format!(
        "GKE and EKS run it; {contrast}. Tolerate the GPU taint in the pod spec, \
         or change `extendedResourceToleration`."
    );
    Code::ExtendedResourceToleration
        .anywhere(message)
        .help(help)
}

pub fn gpu_label(preference: &CpuPreference, fault: &LabelFault) -> Finding {
    let how = match fault.missed {
        0 => format!(
            "it also marks {} without GPUs",
            words::count(fault.mistaken, "node")
        ),
        missed => format!("it misses {} with GPUs", words::count(missed, "node")),
    };
    let message = format!(
        "The label {} does not tell GPU nodes apart: {how}.",
        quote(&preference.key)
    );
    let help = match &fault.better {
        Some(better) => {
            let json = serde_json::to_string(better).unwrap_or_default();
            format!("Set `preferCpuNodes` to `{json}`.")
        }
        None => "No label here does. Label the GPU nodes, \
                 for example with NVIDIA's GPU Feature Discovery."
            .to_owned(),
    };
    Code::CpuPreferenceLabel.anywhere(message).help(help)
}
