//! Decides when a command reads the current context without being asked to.

use crate::args::{Command, Inputs};
use std::path::Path;

/// Whether the program runs as `kubectl slotwise`. kubectl finds a plugin by its file name.
pub fn is_kubectl_plugin() -> bool {
    let program = std::env::args_os().next().unwrap_or_default();
    Path::new(&program).file_stem() == Some("kubectl-slotwise".as_ref())
}

/// A command that can answer from the files that it is given contacts nothing.
pub fn is_current_context(command: &Command, inputs: &Inputs) -> bool {
    if inputs.has_cluster() {
        return false;
    }
    let is_implied = inputs.kubeconfig.is_some();
    match command {
        Command::Completions { .. } => false,
        Command::Serve(_) => is_implied,
        Command::Check(_) | Command::Diff { .. } => is_implied || is_kubectl_plugin(),
        Command::Pools | Command::Explain(_) => {
            is_implied || is_kubectl_plugin() || inputs.config.is_empty()
        }
        Command::Why(_)
        | Command::Summary { .. }
        | Command::Queues
        | Command::Pending { .. }
        | Command::Teams { .. }
        | Command::Plan(_)
        | Command::Snapshot => true,
    }
}
