//! Turns a workload into the Workloads that Kueue would create for it.
//!
//! Follows Kueue 0.19.2, `pkg/controller/jobframework`, with every integration on.

mod assumptions;
mod pod_group;
mod pod_set;
mod roles;
mod settings;
mod topology_webhook;
mod webhook;

pub use assumptions::assume_multikueue;
pub use settings::{Integration, KueueSettings};
pub use webhook::validate;

use crate::admission::plugins;
use crate::assumption::{Assumption, Impact};
use crate::submission::{Lifetime, PodSet, Template, Workload};
use roles::Role;
use slotwise_cluster::conventions::QUEUE_LABEL;
use slotwise_cluster::stores::Lookup;
use slotwise_cluster::stores::queues::{LocalQueue, WorkloadPriorityClass};
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding, Span, YamlNode};
use slotwise_engine::Destination;
use slotwise_engine::kueue::QueuedWorkload;

const DEFAULT_QUEUE: &str = "default";
const PRIORITY_CLASS_LABEL: &str = "kueue.x-k8s.io/priority-class";
const MIN_PARALLELISM: &str = "kueue.x-k8s.io/job-min-parallelism";
/// The default `managedJobsNamespaceSelector` leaves these out.
const UNMANAGED_NAMESPACES: [&str; 2] = ["kube-system", "kueue-system"];

/// What a workload asks of Kueue.
pub struct Queueing {
    pub namespace: String,
    pub local_queue: String,
    /// The label that names the queue. This is not written if the queue is the namespace's default.
    pub span: Span,
    pub units: Vec<Unit>,
    /// The label that names a WorkloadPriorityClass that does not exist. Kueue then creates no Workload.
    pub missing_priority_class: Option<YamlNode>,
    /// Set if Kueue accepts the object, but no queue can admit its Workload.
    pub inadmissible: Option<Finding>,
    /// The field that still suspends the workload after Kueue has admitted it.
    pub suspended: Option<Span>,
    pub assumptions: Vec<Assumption>,
}

/// Equal Workloads, which Kueue admits one by one.
pub struct Unit {
    pub workload: QueuedWorkload,
    /// For each of the Workload's pod sets, its position in the submitted workload, or among a pod group's roles.
    pub positions: Vec<usize>,
    /// For each of the Workload's pod sets, all positions that it stands for.
    pub members: Vec<Vec<usize>>,
    pub copies: i64,
    /// How many of the copies must hold quota at the same time.
    pub least: i64,
}

/// A workload that Kueue manages.
struct Managed<'w> {
    workload: &'w Workload,
    namespace: &'w str,
    /// The metadata that names the queue.
    metadata: &'w YamlNode,
    /// This is `Whole`, `EachGroup`, or `EachPod`.
    integration: Integration,
    /// Whether Kueue manages only the pods, and not the object that creates them.
    is_pods_only: bool,
}

/// `None` if Kueue does not manage the workload.
pub fn queueing(workload: &Workload, destination: Destination<'_>) -> Option<Queueing> {
    let managed = Managed::of(workload, destination)?;
    let mut queueing = Queueing {
        namespace: managed.namespace.to_owned(),
        local_queue: managed.queue().to_owned(),
        span: managed.label(QUEUE_LABEL).span,
        units: managed
            .units(destination)
            .filter(|units| !units.is_empty())?,
        missing_priority_class: None,
        inadmissible: shared_resource_claim(workload),
        suspended: managed.still_suspended(),
        assumptions: assumptions::of(&managed),
    };
    queueing.set_priority(managed.label(PRIORITY_CLASS_LABEL), destination);
    Some(queueing)
}

fn queue_in(metadata: &YamlNode) -> Option<&str> {
    metadata.get("labels").get(QUEUE_LABEL).non_empty()
}

fn pod_metadata(set: &PodSet) -> &YamlNode {
    set.template.pod.get("metadata")
}

/// Follows `HasResourceClaim`, as `pkg/controller/core/workload_controller.go` uses it.
fn shared_resource_claim(workload: &Workload) -> Option<Finding> {
    let sets = workload.pod_sets.iter();
    let claims = sets.flat_map(|set| set.template.spec().get("resourceClaims").items());
    let name = claims
        .map(|claim| claim.get("resourceClaimName"))
        .find(|name| name.span.is_written())?;
    let message = format!(
        "Kueue admits no pod that names a ResourceClaim, such as {}.",
        quote(name.text())
    );
    let help = "Use a ResourceClaimTemplate, and name it in `resourceClaimTemplateName`.";
    Some(Code::QueueRefuses.at(name.span, message).help(help))
}

impl<'w> Managed<'w> {
    fn of(workload: &'w Workload, destination: Destination<'_>) -> Option<Managed<'w>> {
        let (settings, first) = (&workload.kueue, workload.pod_sets.first()?);
        let namespace = first.template.namespace();
        if settings.integration == Integration::Unmanaged
            || UNMANAGED_NAMESPACES.contains(&namespace)
        {
            return None;
        }
        let default = destination
            .lister
            .get::<LocalQueue>(namespace, DEFAULT_QUEUE);
        // `DefaultLocalQueueExist` does not see a stopped LocalQueue, so a workload without the label then runs outside Kueue.
        let has_default = default.found().is_some_and(|it| !it.spec.is_stopped());
        let own = settings.job().get("metadata");
        if settings.integration != Integration::OnlyItsPods
            && (has_default || queue_in(own).is_some())
        {
            let spec = settings.object.get("spec");
            // Kueue skips a RayJob that runs on an existing cluster.
            if spec.has("clusterSelector") && !spec.has("rayClusterSpec") {
                return None;
            }
            return Some(Managed {
                workload,
                namespace,
                metadata: own,
                integration: settings.integration,
                is_pods_only: false,
            });
        }
        let mut of_pods = workload.pod_sets.iter().map(pod_metadata);
        let set = match of_pods.position(|it| queue_in(it).is_some()) {
            Some(position) => workload.pod_sets.get(position)?,
            None if has_default => first,
            None => return None,
        };
        // Determined creates one Job for a task, and gives the Job the metadata of its pods.
        let is_task = settings.object.is_null()
            && set.template.object_count_quota_key == Some("count/jobs.batch");
        let is_one_workload = is_task || !pod_group::group_name(&set.template.pod).is_unset();
        Some(Managed {
            workload,
            namespace,
            metadata: pod_metadata(set),
            integration: if is_one_workload {
                Integration::Whole
            } else {
                Integration::EachPod
            },
            is_pods_only: !is_task,
        })
    }

    fn queue(&self) -> &'w str {
        queue_in(self.metadata).unwrap_or(DEFAULT_QUEUE)
    }

    /// Where each pod is a Workload, a label of the pod template counts too.
    fn label(&self, key: &str) -> &'w YamlNode {
        let own = self.metadata.get("labels").get(key);
        match self.workload.pod_sets.first() {
            Some(set) if own.is_unset() && self.integration == Integration::EachPod => {
                pod_metadata(set).get("labels").get(key)
            }
            _ => own,
        }
    }

    fn annotation(&self, key: &str) -> &'w YamlNode {
        self.metadata.get("annotations").get(key)
    }

    /// The kind whose webhook and controller handle the workload.
    fn kind(&self) -> &'w str {
        if self.is_pods_only {
            "Pod"
        } else {
            self.workload.kueue.kind()
        }
    }

    /// Whether the pods go to the workload's queue. Pods that are queued one by one may each name a queue.
    fn queues(&self, set: &PodSet) -> bool {
        !self.is_pods_only || queue_in(pod_metadata(set)).unwrap_or(DEFAULT_QUEUE) == self.queue()
    }

    /// Kueue resumes a job that it manages, but not a CronJob or a paused Deployment.
    fn still_suspended(&self) -> Option<Span> {
        let (suspended, object) = (self.workload.suspended, &self.workload.kueue.object);
        let is_cron_job_suspended =
            self.workload.kind == "CronJob" && object.at("spec.suspend").is_true();
        let resumes =
            self.integration == Integration::Whole && !self.is_pods_only && !is_cron_job_suspended;
        if resumes { None } else { suspended }
    }

    fn groups(&self) -> i64 {
        match self.integration {
            Integration::EachGroup => self
                .workload
                .kueue
                .object
                .at("spec.replicas")
                .int()
                .unwrap_or(1),
            _ => 1,
        }
    }

    fn units(&self, destination: Destination<'_>) -> Option<Vec<Unit>> {
        let workload = self.workload;
        if let Some(group) = &workload.kueue.pod_group {
            let own = &workload.pod_sets.first()?.template;
            let mut roles = Vec::new();
            for (position, (pod, count)) in group.roles.iter().enumerate() {
                let template = Template {
                    pod: pod.clone(),
                    ..own.clone()
                };
                roles.push(Role {
                    template,
                    count: *count,
                    members: vec![position],
                });
            }
            return Some(vec![self.unit(roles, 1, 1, destination)?]);
        }
        if self.integration != Integration::EachPod {
            let copies = self.groups();
            if copies < 1 {
                return None;
            }
            return Some(vec![self.unit(
                roles::of(workload, copies),
                copies,
                copies,
                destination,
            )?]);
        }
        let mut units = Vec::new();
        for (position, set) in workload.pod_sets.iter().enumerate() {
            let mut copies = set.count;
            if workload.lifetime == Lifetime::OnEveryNode {
                let pod = plugins::pod_info(set.template.clone(), destination)?;
                copies = destination
                    .cluster?
                    .nodes()
                    .filter(|node| pod.belongs_on(node))
                    .count() as i64;
            }
            if copies > 0 && self.queues(set) {
                let role = Role {
                    template: set.template.clone(),
                    count: 1,
                    members: vec![position],
                };
                // The pods of a later stage get the quota that the earlier stages give back.
                let least = if set.stage > 0 {
                    1
                } else {
                    set.least.unwrap_or(copies)
                };
                units.push(self.unit(vec![role], copies, least, destination)?);
            }
        }
        Some(units)
    }

    fn unit(
        &self,
        roles: Vec<Role>,
        copies: i64,
        least: i64,
        destination: Destination<'_>,
    ) -> Option<Unit> {
        let settings = &self.workload.kueue;
        let is_pod = self.is_pods_only || self.integration == Integration::EachPod;
        let mut pod_sets = Vec::new();
        for role in &roles {
            let mut set = pod_set::of(role, is_pod, destination)?;
            if self.kind() == "Job" {
                set.min_count = self.annotation(MIN_PARALLELISM).text().parse().ok();
            }
            pod_sets.push(set);
        }
        let class = if is_pod {
            &slotwise_document::NULL
        } else {
            settings
                .object
                .at("spec.runPolicy.schedulingPolicy.priorityClass")
        };
        Some(Unit {
            workload: QueuedWorkload {
                priority: pod_set::priority(&roles, class, destination)?,
                queued_at: settings.queued_at.clone(),
                pod_sets,
            },
            positions: roles
                .iter()
                .filter_map(|role| role.members.first().copied())
                .collect(),
            members: roles.into_iter().map(|role| role.members).collect(),
            copies,
            least,
        })
    }
}

impl Queueing {
    /// A WorkloadPriorityClass beats the pods' own priority. Follows `ExtractPriority`.
    fn set_priority(&mut self, label: &YamlNode, destination: Destination<'_>) {
        let Some(name) = label.non_empty() else {
            return;
        };
        match destination.lister.get::<WorkloadPriorityClass>("", name) {
            Lookup::Found(class) => {
                for unit in &mut self.units {
                    unit.workload.priority = class.value;
                }
            }
            Lookup::Missing => self.missing_priority_class = Some(label.clone()),
            Lookup::Unknown => {
                let condition = format!(
                    "WorkloadPriorityClass {} exists, and does not change the workload's place in the queue",
                    quote(name)
                );
                let assumption =
                    Assumption::new("not-loaded", Impact::MayChangeEitherWay, condition);
                self.assumptions.push(
                    assumption
                        .at(label.span)
                        .help("Load the cluster's `workloadpriorityclasses`."),
                );
            }
        }
    }
}
