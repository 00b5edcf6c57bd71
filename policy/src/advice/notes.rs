//! Remarks on what is loaded, and on the settings.

use crate::document::words::{self, quote};
use crate::document::{Code, Finding};
use crate::pools::gpu_label::LabelFault;
use slotwise_api::CpuPreference;

const LOAD: &str = "Load `kubectl get nodes,pods,namespaces -A -o json`.";

pub fn no_config() -> Finding {
    Code::NoConfig
        .anywhere("No config is loaded, so there are no pools.")
        .help("Load `master.yaml`, Helm values or profile ConfigMaps.")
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
        .help(LOAD)
}

pub fn nothing_to_try_on() -> Finding {
    Code::NoCluster
        .anywhere("No nodes are loaded to try this on.")
        .help(LOAD)
}

pub fn usage_unknown() -> Finding {
    Code::UsageUnknown
        .anywhere("Use is unknown: nodes are loaded but pods are not, so every slot looks free.")
        .help("Load the pods too: `kubectl get nodes,pods,namespaces -A -o json`.")
}

pub fn namespaces_unknown() -> Finding {
    let message = "Namespaces are not loaded, so a `namespaceSelector` sees only their names.";
    Code::NotModelled.anywhere(message).help(LOAD)
}

pub fn may_scale_up() -> Finding {
    Code::NotModelled
        .anywhere("Autoscaling is not modelled: this cluster may add a node for the pod.")
        .help("The verdict leaves this out.")
}

pub fn unknown_manager(name: &str, managers: &[String]) -> Finding {
    let name = quote(name);
    let message =
        format!("No Kubernetes resource manager is named {name}, so no pool uses this cluster.");
    let help = format!("The managers are {}.", words::list_of(managers, "and"));
    Code::UnknownManager.anywhere(message).help(help)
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
