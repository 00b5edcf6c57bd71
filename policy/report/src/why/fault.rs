//! A pod that is stuck or has failed, in words.

use super::Step;
use crate::units::{argument, count};
use slotwise_decide::why::{Fault, Warning};
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding};

/// What a reason code of the kubelet means. Follows Kubernetes 1.34, `pkg/kubelet/images/types.go` and
/// `pkg/kubelet/kuberuntime/kuberuntime_container.go`.
fn meaning(reason: &str) -> Option<&'static str> {
    Some(match reason {
        "ImagePullBackOff" | "ErrImagePull" => "cannot pull its image",
        "InvalidImageName" => "has an invalid image name",
        "ErrImageNeverPull" => "needs an image that the node does not have, and may not pull it",
        "CrashLoopBackOff" => "keeps exiting",
        "CreateContainerConfigError" => "cannot be configured",
        "CreateContainerError" | "RunContainerError" | "StartError" | "ContainerCannotRun" => {
            "cannot be started"
        }
        "OOMKilled" => "ran out of memory",
        "Error" => "exited with an error",
        "ContainerCreating" => "is not created yet",
        "PodInitializing" => "waits for the pod's volumes or init containers",
        _ => return None,
    })
}

/// One or more sentences.
pub fn describe(fault: &Fault) -> String {
    let (reason, container) = (fault.reason.as_str(), quote(&fault.container));
    let mut text = match (reason, meaning(reason)) {
        ("NodeLost", _) => {
            "The node has stopped reporting, so the pod's status is not current and the pod may not be running".to_owned()
        }
        ("Pending", _) => "The node's kubelet has not started the pod yet".to_owned(),
        ("Failed", _) => "The pod's status gives no reason".to_owned(),
        _ if fault.container.is_empty() => format!("The reason is {reason}"),
        (_, Some(meaning)) => format!("Container {container} {meaning} ({reason})"),
        (_, None) => format!("Container {container} is in {reason}"),
    };
    if fault.restarts > 0 {
        text += &format!(", after {}", count(fault.restarts, "restart"));
    }
    text.push('.');
    if !fault.last_reason.is_empty() {
        let (last, code) = (&fault.last_reason, fault.exit_code);
        text += &format!(" Its last run ended with {last} and exit code {code}.");
    } else if fault.exit_code != 0 {
        text += &format!(" Its exit code was {}.", fault.exit_code);
    }
    let warned = fault.warning.as_ref().and_then(|it| it.message.as_ref());
    if let Some(message) = fault.message.as_ref().filter(|it| Some(*it) != warned) {
        text += &format!(" The kubelet says: {}", quoted(message));
    }
    if let Some(found) = &fault.warning {
        text += &format!(" {}", warning(found));
    }
    text
}

/// Someone else's message, at the end of a sentence.
pub fn quoted(message: &str) -> String {
    format!("\"{}\".", message.trim_end_matches('.'))
}

pub fn warning(warning: &Warning) -> String {
    let reason = &warning.reason;
    match &warning.message {
        Some(message) => format!("The latest warning is {reason}: {}", quoted(message)),
        None => format!("The latest warning is {reason}."),
    }
}

pub fn next_step(fault: &Fault) -> Step {
    match remedy(fault) {
        step if fault.is_part_of_node => Step::admin(step.text),
        step => step,
    }
}

fn remedy(fault: &Fault) -> Step {
    let pod = format!("{} -n {}", argument(&fault.pod), argument(&fault.namespace));
    let describe = format!("`kubectl describe pod {pod}`");
    let logs = format!("kubectl logs {pod} -c {}", argument(&fault.container));
    let node = quote(&fault.node);
    let warning = fault.warning.as_ref().map_or("", |it| it.reason.as_str());
    match (fault.reason.as_str(), warning) {
        ("NodeLost", _) => Step::admin(format!("Ask an admin to check node {node}.")),
        ("ImagePullBackOff" | "ErrImagePull" | "InvalidImageName" | "ErrImageNeverPull", _) => {
            Step::user(
                "Correct the image's name or tag. If the registry is private, check `imagePullSecrets`.",
            )
        }
        (reason, _) if reason == "OOMKilled" || fault.last_reason == "OOMKilled" => {
            Step::user("Raise the container's memory limit, or use less memory.")
        }
        ("CrashLoopBackOff", _) => Step::user(format!(
            "Read the log of the last run: `{logs} --previous`."
        )),
        ("Error", _) => Step::user(format!("Read the container's log: `{logs}`.")),
        ("CreateContainerConfigError", _) => Step::user(format!(
            "Check that each Secret, ConfigMap and key that the container names exists. {describe} gives the details."
        )),
        ("UnexpectedAdmissionError", _) => Step::admin(format!(
            "Ask an admin to check the device plugin on node {node}, and submit the workload again."
        )),
        ("Evicted", _) => Step::user(
            "Request as much memory and ephemeral storage as the pod uses, and submit the workload again.",
        ),
        (_, "FailedMount") => Step::user(
            "Create the Secret or ConfigMap that the pod mounts, or correct its name. If the volume is a PersistentVolumeClaim, ask an admin to check the storage.",
        ),
        (_, "FailedAttachVolume" | "FailedMapVolume") => Step::admin(format!(
            "Ask an admin why the volume cannot be attached to node {node}."
        )),
        (_, "FailedCreatePodSandBox" | "NetworkNotReady" | "FailedPrepareDynamicResources") => {
            Step::admin(format!(
                "Ask an admin to check the container runtime, the network and the drivers of node {node}."
            ))
        }
        _ if fault.may_be_starting && fault.are_events_loaded => {
            Step::user("Wait. The pod has no warning, and a large image takes minutes to pull.")
        }
        _ if fault.may_be_starting => Step::user(format!(
            "The pod may only be starting. If this lasts, read its Events, which are not loaded here: {describe}."
        )),
        _ => Step::user(format!("Read the pod's Events: {describe}.")),
    }
}

/// "is stuck on node `a`".
pub fn predicate(fault: &Fault) -> String {
    let verb = if fault.may_be_starting {
        "has not started"
    } else {
        "is stuck"
    };
    format!("{verb} on node {}", quote(&fault.node))
}

pub fn finding(fault: &Fault) -> Finding {
    let message = format!(
        "Pod {} {}. {}",
        quote(&fault.pod),
        predicate(fault),
        describe(fault)
    );
    Code::PodStuck.anywhere(message).help(next_step(fault).text)
}
