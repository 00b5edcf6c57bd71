//! What a verdict assumes, in words.

use crate::causes::{devices, kueue, scale_up, volumes};
use crate::node_reasons;
use slotwise_decide::Decision;
use slotwise_decide::assumption::{
    AgentCondition, Assumption, Condition, KubeletCondition, SomeNodes,
};
use slotwise_document::words::{count, quote};
use slotwise_document::{Code, Finding, Span};

pub struct Stated {
    /// Public, and listed in `docs/verdicts.md`.
    code: &'static str,
    /// A clause that fits after "Assumes: " and after "The Job starts now, if ".
    pub condition: String,
    /// How to find out, or how to avoid the assumption.
    help: String,
    span: Span,
    /// A finding with a code of its own already states the assumption.
    pub has_own_finding: bool,
}

pub fn assume(code: &'static str, condition: impl Into<String>, help: impl Into<String>) -> Stated {
    Stated {
        code,
        condition: condition.into(),
        help: help.into(),
        span: Span::NONE,
        has_own_finding: false,
    }
}

fn assume_without_finding(code: &'static str, condition: &str) -> Stated {
    Stated {
        has_own_finding: true,
        ..assume(code, condition, "")
    }
}

impl Stated {
    /// Each of the decision's assumptions, once.
    pub fn all(decision: &Decision) -> Vec<Stated> {
        let mut all: Vec<Stated> = Vec::new();
        let mut conditions = std::collections::BTreeSet::new();
        for assumption in decision.assumptions() {
            let stated = Stated::of(assumption);
            if conditions.insert(stated.condition.clone()) {
                all.push(stated);
            }
        }
        all
    }

    fn of(assumption: &Assumption) -> Stated {
        Stated {
            span: assumption.span,
            ..words_for(&assumption.condition)
        }
    }

    pub fn public(&self) -> slotwise_api::Assumption {
        slotwise_api::Assumption {
            code: self.code.to_owned(),
            message: self.message(),
            document: None,
        }
    }

    pub fn finding(&self) -> Finding {
        Code::NotModelled
            .at(self.span, self.message())
            .help(&self.help)
    }

    fn message(&self) -> String {
        format!("Assumes: {}.", self.condition)
    }
}

fn words_for(condition: &Condition) -> Stated {
    match condition {
        Condition::Stated(it) => Stated {
            has_own_finding: it.is_reported,
            ..assume(it.code, &it.condition, &it.help)
        },
        Condition::AvoidsNodes { nodes, reason } => assume(
            "bound-not-started",
            format!(
                "the scheduler avoids {} where the pod would not start ({})",
                count(*nodes, "node"),
                node_reasons::describe(reason)
            ),
            "The scheduler does not check this. Add a node affinity that keeps the pod off these nodes.",
        ),
        Condition::LeavesRoomForLargerPods => assume(
            "order",
            "the scheduler leaves room for the larger pods, and for pods that can use fewer nodes",
            "The pods fit together only in some arrangements, and the scheduler places one pod at a time. Give the other pods a `nodeSelector` that keeps them out of the way.",
        ),
        Condition::HookNotInstalled {
            kind,
            name,
            command,
        } => assume_without_finding(
            "helm-hook",
            &format!(
                "Helm installs the file, and so leaves out {kind} {}, a hook for `{command}` that would not start now",
                quote(name)
            ),
        ),
        Condition::GoodOrder => assume_without_finding(
            "order",
            "the scheduler takes the pods in an order that lets them all fit",
        ),
        Condition::NoNewNodeForDaemonSet => assume(
            "autoscaler",
            "no node that the DaemonSet selects is added later",
            "A DaemonSet starts a pod on each matching node that joins the cluster.",
        ),
        Condition::NoOtherPods => assume_without_finding("usage", "no other pods are running"),
        Condition::TolerationPlugin { is_on } => {
            let runs = if *is_on { "runs" } else { "does not run" };
            assume_without_finding(
                "extended-resource-toleration",
                &format!("the API server {runs} ExtendedResourceToleration"),
            )
        }
        Condition::NamespaceLabels => assume(
            "not-loaded",
            "the pod's `namespaceSelector` matches Namespaces only by their name",
            "Load the cluster's Namespaces.",
        ),
        Condition::OldPodsDeleted(pods) => assume(
            "rollout",
            format!(
                "someone deletes the workload's {}",
                count(*pods, "running pod")
            ),
            "The controller does not replace running pods by itself.",
        ),
        Condition::TemplateChanged(pods) => assume(
            "rollout",
            format!(
                "the pod template differs from that of the workload's {}",
                count(*pods, "running pod")
            ),
            "An unchanged template starts no rollout.",
        ),
        Condition::Kueue(condition) => kueue::assumptions::of(condition),
        Condition::Volume(claim, condition) => volumes::assumption(claim, condition),
        Condition::Device(condition) => devices::assumption(condition),
        Condition::Kubelet(condition) => about_kubelet(*condition),
        Condition::NewNode(group, uncertainty) => scale_up::assumes_new_node(group, uncertainty),
        Condition::NoNewNode(unknown) => scale_up::assumes_no_new_node(unknown),
        Condition::KarpenterIgnoresLabel(label) => assume(
            "autoscaler",
            format!("Karpenter does not know which new nodes get the label `{label}`"),
            "Add the label to the NodePool's template.",
        ),
        Condition::Agents(condition) => about_agents(*condition),
        Condition::PodIsNew => assume_without_finding(
            "scheduler",
            "the scheduler is running and has not tried the pod yet",
        ),
    }
}

fn about_kubelet(condition: KubeletCondition) -> Stated {
    let which = |nodes| match nodes {
        SomeNodes::All => "every node that the pod can use".to_owned(),
        SomeNodes::Count(some) => format!("{} that the pod can use", count(some, "node")),
    };
    match condition {
        KubeletCondition::RunsOnWindows(nodes) => assume(
            "image-platform",
            format!(
                "the images run on Windows, the operating system of {}",
                which(nodes)
            ),
            "The scheduler does not look at images. Add `kubernetes.io/os: linux` to the `nodeSelector`.",
        ),
        KubeletCondition::RunsOnArm(nodes) => assume(
            "image-platform",
            format!(
                "the images run on arm64, the architecture of {}",
                which(nodes)
            ),
            "The scheduler does not look at images. Add `kubernetes.io/arch` to the `nodeSelector`.",
        ),
        KubeletCondition::SeveralSharesAllowed => assume(
            "node-setup",
            "the device plugin gives one container several time slices or MPS shares",
            "Several time slices do not give more GPU time, and the device plugin may refuse them. Request 1.",
        ),
        KubeletCondition::NumaAligned(nodes) => assume(
            "numa-policy",
            format!(
                "the pod's requests can be aligned under the NUMA policy of {}",
                count(nodes, "node")
            ),
            "The scheduler does not check this, and the kubelet fails a pod that it cannot align.",
        ),
    }
}

fn about_agents(condition: AgentCondition) -> Stated {
    match condition {
        AgentCondition::NoTaskAhead => assume(
            "queue",
            "no other task is ahead in the pool's queue",
            "A queued task of higher priority holds back the others. See `det job list`.",
        ),
        AgentCondition::RoomForAuxTask(most) => assume(
            "usage",
            format!("some agent runs fewer than {most} tasks without slots"),
            "Load the output of `det dev curl /api/v1/resource-pools`.",
        ),
        AgentCondition::NoOtherTasks => assume(
            "usage",
            "no other tasks are running",
            "Also load the output of `det slot list --json`.",
        ),
        AgentCondition::MayExceedMaxSlots => assume(
            "queue",
            "the fair-share scheduler lets a trial exceed `max_slots`",
            "Raise `max_slots`.",
        ),
        AgentCondition::LargerAgentsFirst => assume(
            "order",
            "the larger agents are always unused when the scheduler tries the task",
            "The scheduler takes the largest unused agents first, and does not try another combination.",
        ),
    }
}
