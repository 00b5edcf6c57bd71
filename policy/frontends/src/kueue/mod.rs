//! Turns a workload into the Workloads that Kueue would create for it.
//!
//! Follows Kueue 0.19.2, `pkg/controller/jobframework`, with every integration on that is on by default.

mod pod_set;
mod settings;

pub use settings::{Integration, KueueSettings};

use crate::assumption::{Assumption, Impact};
use crate::submission::{Template, Workload};
use slotwise_cluster::conventions::QUEUE_LABEL;
use slotwise_cluster::stores::Lookup;
use slotwise_cluster::stores::queues::{LocalQueue, WorkloadPriorityClass};
use slotwise_document::words::quote;
use slotwise_document::{Span, YamlNode};
use slotwise_engine::Destination;
use slotwise_engine::kueue::QueuedWorkload;

const DEFAULT_QUEUE: &str = "default";
const PRIORITY_CLASS_LABEL: &str = "kueue.x-k8s.io/priority-class";

/// What a workload asks of Kueue.
pub struct Queueing {
    pub namespace: String,
    pub local_queue: String,
    /// The label that names the queue. This is not written if the queue is the namespace's default.
    pub span: Span,
    pub units: Vec<Unit>,
    /// The label that names a WorkloadPriorityClass that does not exist. Kueue then creates no Workload.
    pub missing_priority_class: Option<YamlNode>,
    pub assumptions: Vec<Assumption>,
}

/// Equal Workloads, which Kueue admits one by one.
pub struct Unit {
    pub workload: QueuedWorkload,
    /// For each of the Workload's pod sets, its position in the submitted workload.
    pub positions: Vec<usize>,
    pub copies: i64,
    /// How many of the copies must hold quota at the same time.
    pub least: i64,
}

/// `None` if Kueue does not manage the workload.
pub fn queueing(workload: &Workload, destination: Destination<'_>) -> Option<Queueing> {
    let template = &workload.pod_sets.first()?.template;
    let (labels, integration) = deciding_labels(&workload.kueue, template, destination)?;
    let label = labels.get(QUEUE_LABEL);
    let mut queueing = Queueing {
        namespace: template.namespace().to_owned(),
        local_queue: label.non_empty().unwrap_or(DEFAULT_QUEUE).to_owned(),
        span: label.span,
        units: units(workload, integration, destination)?,
        missing_priority_class: None,
        assumptions: Vec::new(),
    };
    queueing.set_priority(labels.get(PRIORITY_CLASS_LABEL), destination);
    Some(queueing)
}

/// The labels that name the queue, and what Kueue then admits at a time.
fn deciding_labels<'w>(
    settings: &'w KueueSettings,
    template: &'w Template,
    destination: Destination<'_>,
) -> Option<(&'w YamlNode, Integration)> {
    let of_pod = template.pod.at("metadata.labels");
    let names_queue = |labels: &YamlNode| labels.get(QUEUE_LABEL).non_empty().is_some();
    let default = destination
        .lister
        .get::<LocalQueue>(template.namespace(), DEFAULT_QUEUE);
    let has_default = default.found().is_some();
    match settings.integration {
        Integration::Unmanaged => None,
        Integration::OnlyItsPods if has_default || names_queue(of_pod) => {
            Some((of_pod, Integration::EachPod))
        }
        Integration::OnlyItsPods => None,
        own if has_default || names_queue(&settings.labels) => Some((&settings.labels, own)),
        _ => names_queue(of_pod).then_some((of_pod, Integration::EachPod)),
    }
}

fn units(
    workload: &Workload,
    integration: Integration,
    destination: Destination<'_>,
) -> Option<Vec<Unit>> {
    let mut units: Vec<Unit> = Vec::new();
    for (position, set) in workload.pod_sets.iter().enumerate() {
        let (mut pod_set, priority) = pod_set::of(set, destination)?;
        let (copies, least) = match integration {
            Integration::EachPod => (set.count, set.least.unwrap_or(set.count)),
            _ => (1, 1),
        };
        if copies == 0 {
            continue;
        }
        pod_set.count = set.count / copies;
        pod_set.min_count = workload.kueue.min_count;
        if integration == Integration::EachPod || units.is_empty() {
            let queued_at = workload.kueue.queued_at.clone();
            let workload = QueuedWorkload {
                priority,
                queued_at,
                pod_sets: Vec::new(),
            };
            units.push(Unit {
                workload,
                positions: Vec::new(),
                copies,
                least,
            });
        }
        let unit = units.last_mut()?;
        unit.workload.pod_sets.push(pod_set);
        unit.positions.push(position);
    }
    (!units.is_empty()).then_some(units)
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
