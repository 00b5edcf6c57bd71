//! Why Determined could not delete an experiment's old checkpoints.

use slotwise_document::{Code, Finding, YamlNode, words};

/// `pool` is where the pod that deletes them would run.
pub fn stuck(experiment: &YamlNode, pool: &str, selects_a_node: bool) -> Finding {
    let why = match selects_a_node {
        true => "is too large for each node that it may use, or finds them closed",
        false => "selects no node whose taints it tolerates",
    };
    let message = format!(
        "Its old checkpoints would not be deleted: the pod that does so, in {}, {why}.",
        words::quote(pool)
    );
    let help = "It has no GPU, but gets the experiment's pod spec over that pool's GPU spec. \
                An admin can set `task_container_defaults.checkpoint_gc_pod_spec`.";
    let span = experiment.get("environment").key_span("pod_spec");
    let span = span.or(experiment.key_span("resources"));
    Code::CheckpointGcStuck.at(span, message).help(help)
}
