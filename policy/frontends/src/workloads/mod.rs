//! Kubernetes objects that make pods. Each kind is one adapter, which knows nothing of nodes.

mod cron_job;
mod daemon_set;
mod deployment;
pub mod foreign;
mod job;
mod operators;
mod pod;
mod replica_set;
mod stateful_set;
pub mod stored;
mod template;

use crate::admission;
use crate::admission::FIELDS;
use crate::assumption::{Assumption, Impact};
use crate::submission::Workload;
use slotwise_cluster::conventions::QUEUE_LABEL;
use slotwise_document::conform::{Reader, Unknown, missing, one_of};
use slotwise_document::schema::Schema;
use slotwise_document::{Change, Code, Findings, Mistake, Span, YamlNode, placeholders};
use std::sync::LazyLock;

pub static ADAPTERS: [Adapter; 19] = [
    pod::ADAPTER,
    job::ADAPTER,
    cron_job::ADAPTER,
    deployment::ADAPTER,
    replica_set::ADAPTER,
    stateful_set::ADAPTER,
    daemon_set::ADAPTER,
    operators::pytorch_job::ADAPTER,
    operators::tf_job::ADAPTER,
    operators::mpi_job::ADAPTER,
    operators::train_job::ADAPTER,
    operators::job_set::ADAPTER,
    operators::leader_worker_set::ADAPTER,
    operators::volcano_job::ADAPTER,
    operators::ray_cluster::ADAPTER,
    operators::ray_job::ADAPTER,
    operators::ray_service::ADAPTER,
    operators::notebook::ADAPTER,
    operators::inference_service::ADAPTER,
];

pub static SCHEMA: LazyLock<Schema> = LazyLock::new(|| Schema::new(&[FIELDS, operators::TABLE]));

const MAX_POD_SETS: usize = 100;

pub struct Adapter {
    pub kind: &'static str,
    /// All of one API group, the newest first.
    pub api_versions: &'static [&'static str],
    /// Its section in `SCHEMA`.
    pub section: &'static str,
    /// What its controller makes of an object that has been through the field table.
    workload: fn(&YamlNode, &mut AdaptContext<'_>) -> Workload,
}

/// What an adapter works with, beside its object.
pub struct AdaptContext<'a> {
    /// The objects that are applied along with it, as they are written.
    pub neighbours: &'a [&'a YamlNode],
    /// An error among them refuses the object.
    pub findings: &'a mut Findings,
}

impl AdaptContext<'_> {
    /// A copy without places, since it may be written in another file.
    fn neighbour(&self, kind: &str, name: &str) -> Option<YamlNode> {
        let is_it =
            |object: &&YamlNode| object.get("kind").text() == kind && name_of(object) == name;
        let mut found = self.neighbours.iter().copied().find(is_it)?.clone();
        found.respan(&|_| Span::NONE);
        Some(found)
    }
}

/// An operator's API group. Empty for those of Kubernetes itself, which users often get wrong.
pub fn custom_group(api_version: &str) -> &str {
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    if group.contains('.') { group } else { "" }
}

pub fn adapter_for(object: &YamlNode) -> Option<&'static Adapter> {
    if !object.has("kind") && object.at("spec.containers").is_list() {
        return Some(&pod::ADAPTER);
    }
    let (kind, api_version) = (object.get("kind").text(), object.get("apiVersion").text());
    let named = || {
        ADAPTERS
            .iter()
            .filter(|each| each.kind.eq_ignore_ascii_case(kind))
    };
    named()
        .find(|each| each.api_versions.contains(&api_version))
        .or_else(|| {
            named().find(|each| api_version.is_empty() || each.group() == custom_group(api_version))
        })
}

impl Adapter {
    pub fn group(&self) -> &'static str {
        self.api_versions
            .first()
            .map_or("", |newest| custom_group(newest))
    }

    /// Checks the object as the API server would, and gives its pods.
    pub fn adapt(&self, written: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
        let findings = &mut *context.findings;
        findings.literal_placeholders = true;
        placeholders::scan(written, findings);
        let reader = Reader {
            schema: &SCHEMA,
            name: "Kubernetes",
            unknown: Unknown::Refused,
            folds_case: false,
        };
        let object = reader.conform(written, self.section, findings);
        require(&object, "apiVersion", self.api_versions, findings);
        require(&object, "kind", &[self.kind], findings);
        admission::check_name(&object, findings);
        if self.group().is_empty() {
            admission::check(&object, self.section, findings);
        }

        let mut workload = (self.workload)(&object, context);
        name(&mut workload, &object, self.kind);
        limit_pod_sets(&mut workload, context.findings);
        workload
            .assumptions
            .extend(unfamiliar_keys(context.findings));
        for set in &mut workload.pod_sets {
            let labels = [&object, &set.template.pod]
                .map(|holder| holder.at("metadata.labels").get(QUEUE_LABEL));
            set.template.queue = labels
                .into_iter()
                .find(|label| !label.is_unset())
                .cloned()
                .unwrap_or_default();
            // The API server meets an operator's pods only once the operator has filled them in.
            if !self.group().is_empty() {
                admission::check(&set.template.pod, "PodTemplateSpec", context.findings);
            }
        }
        workload
    }
}

pub fn limit_pod_sets(workload: &mut Workload, findings: &mut Findings) {
    if workload.pod_sets.len() > MAX_POD_SETS {
        let message = "This has more than 100 sets of pods, which is the limit.";
        findings.add(Code::TooLarge.at(workload.span, message));
        workload.pod_sets.clear();
    }
}

fn unfamiliar_keys(findings: &Findings) -> Option<Assumption> {
    let condition = "its operator knows the keys that Slotwise does not, and they change no pod";
    findings.has(Mistake::Unfamiliar).then(|| {
        Assumption::new("operator", Impact::MayChangeEitherWay, condition).already_reported()
    })
}

/// Says which object a workload comes from.
pub fn name(workload: &mut Workload, object: &YamlNode, kind: &str) {
    workload.kind = kind.to_owned();
    workload.name = name_of(object).to_owned();
    workload.span = object.span;
}

pub fn name_of(object: &YamlNode) -> &str {
    let metadata = object.get("metadata");
    metadata
        .get("name")
        .non_empty()
        .unwrap_or(metadata.get("generateName").text())
}

fn require(object: &YamlNode, key: &str, right: &[&str], findings: &mut Findings) {
    if object.has(key) {
        return one_of(object.get(key), right, key, findings);
    }
    let best = right.first().copied().unwrap_or_default();
    let add = Change::set(object.span, &[key], best.into());
    findings.add(missing(object, key).fix(format!("Add `{key}: {best}`"), add));
}
