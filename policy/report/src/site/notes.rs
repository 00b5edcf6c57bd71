//! What is wrong with the config, and what is missing from the site, as findings.

use super::{pools, waste};
use crate::file;
use crate::units::plain_list;
use slotwise_decide::pools::gpu_label::WrongGpuLabel;
use slotwise_decide::site_notes::{Offered, SiteNote};
use slotwise_decide::values::Kind;
use slotwise_document::words::{self, quote};
use slotwise_document::{Code, Finding, Span};
use std::collections::BTreeMap;

const HOW_TO_LOAD_AGENTS: &str = "Load the output of `det dev curl /api/v1/agents`.";

pub fn finding(note: &SiteNote) -> Finding {
    match note {
        SiteNote::NoConfig => Code::NoConfig
            .anywhere("No pool config is loaded, so pools are inferred from the nodes' groups and GPU models.")
            .help("For the pools of Determined or JupyterHub, load `master.yaml`, Helm values or profile ConfigMaps."),
        SiteNote::NoNodes { manager } => no_nodes(manager.as_deref()),
        SiteNote::EmptyPool { label, span, why, is_harmless } => pools::empty(label, *span, why, *is_harmless),
        SiteNote::Miscount(miscount) => pools::miscount(miscount),
        SiteNote::DependsOnTolerationPlugin { pools, is_on } => depends_on_plugin(&format!("The count of {}", words::list_of(pools, "and")), *is_on),
        SiteNote::SettingForUnknownManager { manager, known } => Code::UnknownManager
            .anywhere(format!("A setting for manager {} has no effect, because the config has no such manager.", quote(manager)))
            .warning()
            .help(format!("The managers are {}.", words::list_of(known, "and"))),
        SiteNote::NoAgents { manager } => no_agents(manager, Span::NONE),
        SiteNote::AgentUsageUnknown => Code::UsageUnknown
            .anywhere("`det agent list` does not show which slots are in use, so every slot looks free.")
            .help(HOW_TO_LOAD_AGENTS),
        SiteNote::AgentsOfUnknownPools(pools) => Code::UnknownPool
            .anywhere(format!(
                "Agents are loaded for {}, but no agent, Slurm or PBS manager in the config has such a pool.",
                words::list_of(pools, "and")
            ))
            .warning()
            .help("Load the config of the master that these agents belong to."),
        SiteNote::PodsNotLoaded => pods_not_loaded(),
        SiteNote::OneNamespace(namespace) => Code::OneNamespace
            .anywhere(format!(
                "All loaded pods are in namespace {}. If the dump was made without `-A`, the slots that other namespaces hold look free.",
                quote(namespace)
            ))
            .help("Dump the cluster with `-A`."),
        SiteNote::KindsNotLoaded { kinds, manager } => Code::NotLoaded
            .anywhere(format!(
                "No {} are loaded{}. If the cluster has any, verdicts do not take them into account.",
                any_of_kinds(kinds),
                for_manager(manager.as_deref())
            ))
            .help(how_to_load()),
        SiteNote::MissingNamespace { name, span } => Code::UnknownNamespace
            .at(*span, format!("The Determined master does not start, because the cluster has no namespace {}.", quote(name)))
            .error()
            .help("Create the namespace, or set another default namespace."),
        SiteNote::ClusterOfUnknownManager(manager) => Code::UnknownManager
            .anywhere(format!("A cluster is loaded for {}, but the config has no Kubernetes manager of that name.", quote(manager)))
            .warning()
            .help("Load the cluster again, under the name of one of the config's managers."),
        SiteNote::Waste(total) => waste::finding(total),
        SiteNote::UnknownResources { resources, manager } => unknown_resources(resources, manager.as_deref()),
        SiteNote::WrongGpuLabel(wrong) => wrong_gpu_label(wrong),
        SiteNote::SizeTooLarge { name, span } => Code::SizeTooLarge
            .at(*span, format!("No node can hold a notebook of size {}, even when idle.", quote(name)))
            .help("Lower the size's requests, or add larger nodes."),
        SiteNote::ProfileNeverStarts { name, span, check } => Code::ProfileNeverStarts
            .at(*span, format!("A user who picks {} gets no notebook. {}", quote(name), file::summary_of(check, &check.decision)))
            .help("Change or remove this profile or choice. Check its spawn to see every reason."),
    }
}

fn unknown_resources(resources: &BTreeMap<String, Offered>, manager: Option<&str>) -> Finding {
    let listed = resources.iter().map(|(name, offered)| {
        let nodes = words::count(offered.nodes, "node");
        format!("{} ({} on {nodes})", quote(name), offered.amount)
    });
    Code::UnknownResources
        .anywhere(format!(
            "No pool{} counts the extended resources that are not known accelerators: {}.",
            for_manager(manager),
            plain_list(&Vec::from_iter(listed), "and")
        ))
        .help(
            "Verdicts do count these resources. A node's details show how much of each is in use.",
        )
}

pub(crate) fn how_to_load() -> String {
    format!("Load the output of `{}`.", slotwise_api::dump_command())
}

fn for_manager(manager: Option<&str>) -> String {
    match manager {
        Some(name) => format!(" for {}", quote(name)),
        None => String::new(),
    }
}

/// "ResourceQuotas or LimitRanges".
pub(crate) fn any_of_kinds(kinds: &[Kind]) -> String {
    let plural = |kind: &Kind| match kind.name() {
        name if name.ends_with('s') => format!("{name}es"),
        name => format!("{name}s"),
    };
    plain_list(&Vec::from_iter(kinds.iter().map(plural)), "or")
}

pub(crate) fn no_nodes(manager: Option<&str>) -> Finding {
    let message = format!("No nodes are loaded{}.", for_manager(manager));
    Code::NoCluster.anywhere(message).help(how_to_load())
}

pub(crate) fn no_agents(manager: &str, span: Span) -> Finding {
    let message = format!("No agents are loaded for {}.", quote(manager));
    Code::NoCluster.at(span, message).help(HOW_TO_LOAD_AGENTS)
}

pub fn unknown_agent_manager(name: &str, managers: &[String]) -> Finding {
    let message = format!("No resource manager is named {}.", quote(name));
    let help = format!(
        "The agent, Slurm and PBS managers are {}.",
        words::list_of(managers, "and")
    );
    Code::UnknownManager.anywhere(message).help(help)
}

pub(crate) fn pods_not_loaded() -> Finding {
    Code::UsageUnknown
        .anywhere("Nodes are loaded but pods are not, so every slot looks free.")
        .help(how_to_load())
}

/// `what` is the subject of the sentence.
pub(crate) fn depends_on_plugin(what: &str, is_on: bool) -> Finding {
    let (state, contrast) = if is_on {
        (
            "on",
            "GKE and EKS run the plugin, and a plain API server does not.",
        )
    } else {
        (
            "off",
            "With the plugin, which GKE and EKS run, the pod could use more nodes.",
        )
    };
    let message = format!(
        "{what} depends on the ExtendedResourceToleration admission plugin, which Slotwise takes to be {state}."
    );
    let help = format!(
        "{contrast} Tolerate the GPU taint in the pod spec, or set `extendedResourceToleration`."
    );
    Code::ExtendedResourceToleration
        .anywhere(message)
        .help(help)
}

pub fn wrong_gpu_label(wrong: &WrongGpuLabel) -> Finding {
    let how = match wrong.missed {
        0 => format!(
            "it also marks {} without GPUs",
            words::count(wrong.mistaken, "node")
        ),
        missed => format!("it misses {} with GPUs", words::count(missed, "node")),
    };
    let message = format!(
        "The label {} does not identify the GPU nodes: {how}.",
        quote(&wrong.key)
    );
    let help = match &wrong.better {
        Some(better) => format!("Set `preferCpuNodes` to `{}`.", serde_json::to_string(better).unwrap_or_default()),
        None => "No label of this cluster does. Label the GPU nodes, for example with NVIDIA's GPU Feature Discovery.".to_owned(),
    };
    Code::CpuPreferenceLabel.anywhere(message).help(help)
}
