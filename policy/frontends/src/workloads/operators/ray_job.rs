//! KubeRay's RayJob: a cluster, and a pod that submits the job to it.

use super::parts::{assumed, check_service_name, container, refusal};
use super::ray_cluster::{API_VERSIONS, CLUSTER};
use super::{parts, ray_cluster};
use crate::assumption::Impact;
use crate::submission::{Lifetime, PodSet, Strategy, Update, Workload};
use crate::workloads::template::{if_true, pod_set_under};
use crate::workloads::{AdaptContext, Adapter, name_of};
use slotwise_document::conform::missing;
use slotwise_document::{NULL, YamlNode};
use slotwise_engine::placement::rollout::OldPods;

pub const ADAPTER: Adapter = Adapter {
    kind: "RayJob",
    api_versions: API_VERSIONS,
    section: "RayJob",
    workload,
};

fn workload(job: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    check_service_name(job, 47, context.findings);
    let spec = job.get("spec");
    let (selector, suspended) = (spec.get("clusterSelector"), if_true(spec.get("suspend")));
    let shuts_down = spec.get("shutdownAfterJobFinishes").is_true();
    if let Some(span) = suspended.filter(|_| !shuts_down) {
        let message = "Only a RayJob with `shutdownAfterJobFinishes: true` can be suspended.";
        context
            .findings
            .add(refusal(span, message, "Set that too."));
    }

    let mut workload = Workload::default();
    if !selector.entries().is_empty() {
        let condition = "the Ray cluster that it selects is running, and has room for the job";
        let assumption = assumed(Impact::MayNotStart, selector.span, condition);
        workload
            .assumptions
            .push(assumption.help("Only the submitter is placed."));
    } else if spec.has("rayClusterSpec") {
        workload = ray_cluster::of_spec(job, spec.get("rayClusterSpec"), context.findings);
    } else if spec.is_map() {
        context.findings.add(missing(spec, "rayClusterSpec"));
    }
    match (
        spec.get("submissionMode").text(),
        workload.pod_sets.first_mut(),
    ) {
        ("" | "K8sJobMode", _) => workload.pod_sets.push(submitter(job)),
        ("SidecarMode", Some(head)) => parts::add_container(head, submitter_container()),
        _ => {}
    }
    if shuts_down || spec.has("deletionStrategy") {
        workload.lifetime = Lifetime::Ends;
    }
    workload.suspended = suspended;
    workload.update = Some(Update {
        old: OldPods::Generated {
            label: CLUSTER,
            from: name_of(job).to_owned(),
        },
        strategy: Strategy::OnDelete(job.key_span("spec")),
    });
    workload
}

fn submitter_container() -> YamlNode {
    container("ray-job-submitter", ("500m", "200Mi"), ("1", "1Gi"))
}

/// It gets none of the cluster's selectors or tolerations.
fn submitter(job: &YamlNode) -> PodSet {
    let spec = job.get("spec");
    let mut set = pod_set_under(job, spec, "submitterPodTemplate", &NULL);
    "submitter".clone_into(&mut set.name);
    set.template.counted_as = Some("count/jobs.batch");
    if !spec.has("submitterPodTemplate") {
        parts::add_container(&mut set, submitter_container());
        parts::fill_in(&mut set, "restartPolicy", "Never".into());
        // A template with only a toleration in it would have no container.
        set.places.root = NULL.span;
    }
    set
}
