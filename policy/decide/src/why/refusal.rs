//! Runs admission on a controller's pod template, to find why the API server refuses its pods.

use crate::values::Resource;
use slotwise_api::Blocker;
use slotwise_cluster::Cluster;
use slotwise_cluster::stores::controllers::Controller;
use slotwise_document::{Code, Finding, Findings, Origin, Span, YamlNode, read};
use slotwise_engine::Destination;
use slotwise_engine::placement::Replicas;
use slotwise_engine::placement::quota::QuotaUsage;
use slotwise_engine::scheduling::PodInfo;
use slotwise_frontends::admission::plugins::Admission;
use slotwise_frontends::submission::Template;

/// The rules that read only fields that a stored template keeps. Pod Security, for one, would refuse the reduced
/// template of a sound pod.
const RULES: [Code; 5] = [
    Code::UnknownClass,
    Code::UnknownAccount,
    Code::LimitRange,
    Code::QuotaRequires,
    Code::ClusterConflict,
];

pub enum Refusal {
    Rule(Finding),
    /// One key of a ResourceQuota has no room for another pod. Amounts are in the units of `unit`.
    Quota {
        name: String,
        key: String,
        unit: Resource,
        hard: i64,
        left: i64,
        per_pod: i64,
        /// Whether the pod is admitted once other pods end.
        fits_later: bool,
        blockers: Vec<Blocker>,
    },
}

/// What one pod of the template requests, and why the pod is refused now.
#[derive(Default)]
pub struct TemplateCheck {
    pub gpus: i64,
    pub refusal: Option<Refusal>,
}

pub fn check(
    destination: Destination<'_>,
    cluster: &Cluster,
    namespace: &str,
    controller: &Controller,
) -> Option<TemplateCheck> {
    let (pod_info, broken) = admit(destination, namespace, controller)?;
    let refusal = match broken {
        Some(finding) => Some(Refusal::Rule(finding)),
        None => over_quota(destination, cluster, &pod_info),
    };
    Some(TemplateCheck {
        gpus: pod_info.pod.requests.gpus(),
        refusal,
    })
}

/// A pod from the controller's template, and the first rule that the pod breaks. `None` if the template is not kept.
pub fn admit(
    destination: Destination<'_>,
    namespace: &str,
    controller: &Controller,
) -> Option<(PodInfo, Option<Finding>)> {
    let json = controller.template_as_pod(namespace)?;
    let mut documents =
        read::parse(&json, Origin::Platform, &mut Findings::default(), None).ok()?;
    let mut pod: YamlNode = documents.pop()?;
    pod.respan(&|_| Span::NONE);
    let mut template = Template {
        pod,
        namespace: namespace.to_owned(),
        ..Template::default()
    };
    let mut admission = Admission::new(destination);
    let admitted = admission.admit(&mut template);
    let pod_info = admitted.or_else(|| PodInfo::written(&template.pod))?;
    let mut findings = admission.findings.iter();
    let broken = findings.find(|it| it.is_error() && RULES.contains(&it.code));
    Some((pod_info, broken.cloned()))
}

fn over_quota(destination: Destination<'_>, cluster: &Cluster, pod: &PodInfo) -> Option<Refusal> {
    let one = Replicas {
        pod,
        count: 1,
        least: 1,
    };
    let checked = QuotaUsage::new(cluster, destination.lister).charge(one, &[]);
    let limit = checked.short.iter().min_by_key(|it| it.copies_at_best())?;
    let blockers = checked.blockers.iter().map(|pod| Blocker {
        namespace: pod.namespace.clone(),
        name: pod.name.clone(),
        node: (!pod.node_name.is_empty()).then(|| pod.node_name.clone()),
    });
    Some(Refusal::Quota {
        name: limit.quota.metadata.name.clone(),
        key: limit.key.to_owned(),
        unit: limit.unit.clone(),
        hard: limit.hard,
        left: limit.left(),
        per_pod: limit.per_pod,
        fits_later: limit.copies_at_best() > 0,
        blockers: blockers.collect(),
    })
}
