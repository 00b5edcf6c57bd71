//! What is wrong with a node's device plugin, in words.

use crate::units::count;
use slotwise_decide::pools::device_plugin::{MissingDevices, PluginState};
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding};

/// A sentence that follows a sentence about the node.
pub fn describe(state: &PluginState) -> String {
    match state {
        PluginState::Failing {
            pod,
            reason,
            restarts,
        } => {
            let restarts = match restarts {
                1.. => format!(" after {}", count(*restarts, "restart")),
                _ => String::new(),
            };
            format!(
                "Its device plugin, pod {}, is in {reason}{restarts}.",
                quote(pod)
            )
        }
        PluginState::Running { pod } => format!(
            "Its device plugin, pod {}, is running, so the missing devices are probably unhealthy.",
            quote(pod)
        ),
        PluginState::KeptOff(taint) => format!(
            "Its device plugin does not tolerate the node's taint {}.",
            quote(&taint.to_string())
        ),
        PluginState::Absent => "The device plugin has no pod on this node.".to_owned(),
        PluginState::NotFound => "No pod of a device plugin was found in the cluster.".to_owned(),
    }
}

pub fn missing(devices: &MissingDevices) -> String {
    let noun = if devices.resource.is_other_accelerator() {
        "accelerator"
    } else {
        "GPU"
    };
    let has = match devices.installed {
        Some(installed @ 1..) => count(installed, noun),
        _ => format!("{noun}s"),
    };
    let offers = match devices.offered {
        0 => "none".to_owned(),
        offered => format!("only {offered}"),
    };
    let cause = match &devices.plugin {
        None | Some(PluginState::NotFound) if devices.offered > 0 => {
            " Its device plugin has probably marked the rest as unhealthy.".to_owned()
        }
        Some(state) => format!(" {}", describe(state)),
        None => String::new(),
    };
    format!(
        "Node {} has {has} but offers {offers}.{cause}",
        quote(&devices.node)
    )
}

pub fn help(devices: &MissingDevices) -> &'static str {
    match devices.plugin {
        Some(PluginState::KeptOff(_)) => {
            "Ask an admin to add a toleration for the taint to the device plugin's DaemonSet."
        }
        Some(PluginState::Absent) => {
            "Ask an admin to check that the device plugin's DaemonSet selects the node."
        }
        Some(PluginState::NotFound) if devices.offered == 0 => {
            "Ask an admin to check that the driver and the device plugin are installed."
        }
        _ => "Ask an admin to read the device plugin's log, and to check the node's driver.",
    }
}

pub fn finding(devices: &MissingDevices) -> Finding {
    let code = match devices.offered {
        0 => Code::GpusNotAdvertised,
        _ => Code::CapacityAboveAllocatable,
    };
    code.anywhere(missing(devices)).help(help(devices))
}
