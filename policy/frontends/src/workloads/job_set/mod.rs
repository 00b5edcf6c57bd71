//! A JobSet.
//!
//! Follows JobSet 0.12.0, `pkg/controllers/jobset_controller.go` and `pkg/webhooks/jobset_webhook.go`.

mod validation;

use super::common::exclusive_placement::ReplicatedGroups;
use super::common::operator::{annotation, companion_object, invalid_value, operator_assumption};
use super::common::template::{span_if_true, update_without_replacement};
use super::common::{controllers, operator};
use super::{AdaptContext, Adapter, job, name_of};
use crate::assumption::Impact;
use crate::submission::{PodSet, Workload};
use slotwise_document::words::quote;
use slotwise_document::{Findings, YamlNode};

pub const ADAPTER: Adapter = Adapter {
    kind: "JobSet",
    api_versions: &["jobset.x-k8s.io/v1alpha2"],
    section: "JobSet",
    fields: FIELDS,
    workload,
};

const FIELDS: &str = "
JobSet
  +CustomResource
  spec JobSetSpec required
JobSetSpec versioned
  coordinator JobSetCoordinator
  failurePolicy JobSetFailurePolicy
  managedBy string
  network JobSetNetwork
  replicatedJobs [ReplicatedJob]
  startupPolicy JobSetStartupPolicy
  successPolicy JobSetSuccessPolicy
  suspend bool
  ttlSecondsAfterFinished int32:0..
  volumeClaimPolicies [ClaimPolicy]
JobSetCoordinator versioned
  jobIndex int:0..
  podIndex int:0..
  replicatedJob string required
JobSetFailurePolicy versioned
  maxRestarts int32
  restartStrategy (Recreate,BlockingRecreate,InPlaceRestart)
  rules [JobSetFailureRule]
JobSetFailureRule versioned
  action (FailJobSet,RestartJobSet,RestartJobSetAndIgnoreMaxRestarts,RestartJob,RestartJobAndIgnoreMaxRestarts) required
  name string
  onJobFailureMessagePatterns [string]
  onJobFailureReasons [(BackoffLimitExceeded,DeadlineExceeded,FailedIndexes,MaxFailedIndexesExceeded,PodFailurePolicy)]
  targetReplicatedJobs [string]
JobSetNetwork versioned
  enableDNSHostnames bool
  publishNotReadyAddresses bool
  subdomain string
JobSetStartupPolicy versioned
  startupPolicyOrder (AnyOrder,InOrder) required
JobSetSuccessPolicy versioned
  operator (All,Any) required
  targetReplicatedJobs [string]
ReplicatedJob versioned
  dependsOn [JobDependency]
  groupName string
  name string required
  replicas int32:0..
  template JobTemplateSpec required
JobDependency
  name string required
  status (Ready,Complete) required
ClaimPolicy versioned
  retentionPolicy {any}
  templates [PersistentVolumeClaim]
";

const NAME_LABEL: &str = "jobset.sigs.k8s.io/jobset-name";
const EXCLUSIVE_TOPOLOGY: &str = "alpha.jobset.sigs.k8s.io/exclusive-topology";
const NODE_SELECTOR_STRATEGY: &str = "alpha.jobset.sigs.k8s.io/node-selector";

fn workload(set: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    workload_from_spec(set, set.get("spec"), context.findings)
}

fn replicas(job: &YamlNode) -> i64 {
    job.get("replicas").int().unwrap_or(1).max(0)
}

/// JobSet makes a Job `Indexed` unless the Job says otherwise.
fn is_indexed(job_spec: &YamlNode) -> bool {
    job_spec.get("completionMode").text() != "NonIndexed"
}

/// `owner` is the JobSet, or the TrainJob that creates the JobSet.
pub fn workload_from_spec(owner: &YamlNode, spec: &YamlNode, findings: &mut Findings) -> Workload {
    validation::check(owner, spec, findings);
    let mut workload = Workload {
        assumptions: validation::feature_gates(spec),
        suspended: span_if_true(spec.get("suspend")),
        update: Some(update_without_replacement(owner, NAME_LABEL)),
        ..Workload::default()
    };
    let claims = shared_claims(owner, spec, &mut workload);
    let mut stages: Vec<(&str, usize)> = Vec::new();
    for job in spec.get("replicatedJobs").items() {
        let name = job.get("name").text();
        let mut set = build_pod_set(owner, job, &claims, findings);
        set.stage = stage(job, &stages, findings);
        stages.push((name, set.stage));

        let annotated = [job.get("template"), owner]
            .into_iter()
            .find(|holder| !annotation(holder, EXCLUSIVE_TOPOLOGY).is_null())
            .unwrap_or(owner);
        let strategy = annotation(annotated, NODE_SELECTOR_STRATEGY);
        if !strategy.is_null() {
            let condition = "nodes are labelled and tainted for each Job of the JobSet";
            let assumption = operator_assumption(Impact::OutcomeUnknown, strategy.span, condition);
            workload.assumptions.push(assumption.help(
                "With the `node-selector` strategy, you must label and taint the nodes first.",
            ));
        }
        let groups = ReplicatedGroups {
            sets: vec![set],
            copies: replicas(job),
            topology: annotation(annotated, EXCLUSIVE_TOPOLOGY),
            label: (
                "jobset.sigs.k8s.io/job-key",
                format!("{}-{name}", name_of(owner)),
            ),
            spans_namespaces: true,
        };
        groups.add_to(&mut workload);
    }
    workload
}

/// Builds the pod set of one Job of a replicated job.
fn build_pod_set(
    owner: &YamlNode,
    job: &YamlNode,
    claims: &[(&str, String)],
    findings: &mut Findings,
) -> PodSet {
    let mut set = job::build_pod_set(owner, job.at("template.spec"));
    job.get("name").text().clone_into(&mut set.name);
    set.least = None;
    set.template.labels = vec![
        (NAME_LABEL, name_of(owner).to_owned()),
        ("jobset.sigs.k8s.io/replicatedjob-name", set.name.clone()),
    ];
    operator::set_default(&mut set, "restartPolicy", "OnFailure".into());
    for (volume, claim) in claims {
        if mounts(set.template.spec(), volume) {
            operator::add_claim(&mut set, volume, claim.as_str().into());
        }
    }
    let mut spec = job.at("template.spec").clone();
    if spec.is_map() && !spec.has("completionMode") {
        spec.set("completionMode", "Indexed".into());
    }
    controllers::check_job(spec, &set, findings);
    set
}

fn mounts(pod_spec: &YamlNode, volume: &str) -> bool {
    let containers = ["initContainers", "containers"].map(|key| pod_spec.get(key));
    let containers = containers.into_iter().flat_map(YamlNode::items);
    let mut mounts = containers.flat_map(|container| container.get("volumeMounts").items());
    mounts.any(|mount| mount.get("name").text() == volume)
}

/// Creates a PersistentVolumeClaim from each template. Returns each volume's name with its claim's name.
fn shared_claims<'a>(
    owner: &YamlNode,
    spec: &'a YamlNode,
    workload: &mut Workload,
) -> Vec<(&'a str, String)> {
    let policies = spec.get("volumeClaimPolicies").items().iter();
    let mut names = Vec::new();
    for template in policies.flat_map(|policy| policy.get("templates").items()) {
        let volume = template.at("metadata.name").text();
        let name = format!("{volume}-{}", name_of(owner));
        let mut claim = companion_object(owner, "PersistentVolumeClaim", &name);
        claim.set("spec", template.get("spec").clone());
        workload.objects.push(claim);
        names.push((volume, name));
    }
    names
}

/// A job starts one stage after its `Complete` dependencies, and in the same stage as its `Ready` dependencies.
fn stage(job: &YamlNode, earlier: &[(&str, usize)], findings: &mut Findings) -> usize {
    let mut stage = 0;
    for dependency in job.get("dependsOn").items() {
        let name = dependency.get("name");
        match earlier.iter().find(|(known, _)| *known == name.text()) {
            Some((_, dependency_stage)) => {
                let is_after = dependency.get("status").text() == "Complete";
                stage = stage.max(dependency_stage + usize::from(is_after));
            }
            None => {
                let message = format!(
                    "No earlier entry of `replicatedJobs` is named {}.",
                    quote(name.text())
                );
                let help =
                    "Correct the name, or list the dependency before the job that depends on it.";
                findings.add(invalid_value(name.span, message, help));
            }
        }
    }
    stage
}
