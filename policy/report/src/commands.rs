//! The kubectl commands that carry out a plan.

use crate::units::argument;
use slotwise_decide::plan::DrainCommand;

/// Cordons first, so that no pod moves to a node that is drained next. Empty without nodes.
pub fn drain(command: &DrainCommand) -> Vec<String> {
    let Some(mut drain) = kubectl("drain", &command.nodes) else {
        return Vec::new();
    };
    let flags = [
        (command.ignore_daemonsets, " --ignore-daemonsets"),
        (command.delete_emptydir_data, " --delete-emptydir-data"),
        (command.force, " --force"),
    ];
    for (is_needed, flag) in flags {
        if is_needed {
            drain += flag;
        }
    }
    let cordon = kubectl("cordon", &command.nodes);
    cordon.into_iter().chain([drain]).collect()
}

/// `None` without nodes.
pub fn kubectl(verb: &str, nodes: &[String]) -> Option<String> {
    let names: Vec<&str> = nodes.iter().map(|name| argument(name)).collect();
    (!names.is_empty()).then(|| format!("kubectl {verb} {}", names.join(" ")))
}
