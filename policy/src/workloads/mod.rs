//! Kubernetes objects that make pods. Each kind is one adapter, which knows nothing of nodes.

mod cron_job;
mod daemon_set;
mod deployment;
mod job;
mod pod;
mod replica_set;
pub mod serving;
mod stateful_set;
mod template;
pub mod training;

use crate::admission::{self, FIELDS};
use crate::document::conform::{Reader, Unknown, missing, one_of};
use crate::document::schema::Schema;
use crate::document::{Change, Findings, Node, placeholders};
use crate::submission::Workload;
use std::sync::LazyLock;

const BUILT_IN: [Adapter; 7] = [
    pod::ADAPTER,
    job::ADAPTER,
    cron_job::ADAPTER,
    deployment::ADAPTER,
    replica_set::ADAPTER,
    stateful_set::ADAPTER,
    daemon_set::ADAPTER,
];

pub static SCHEMA: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(&[FIELDS, training::TABLE, serving::TABLE]));

const QUEUE_LABEL: &str = "kueue.x-k8s.io/queue-name";

pub struct Adapter {
    pub kind: &'static str,
    /// All of one API group, the newest first.
    pub api_versions: &'static [&'static str],
    /// Its section in `SCHEMA`.
    pub section: &'static str,
    /// What its controller makes of an object that has been through the field table.
    workload: fn(&Node, &mut Making<'_>) -> Workload,
}

/// What an adapter works with, beside its object.
pub struct Making<'a> {
    /// The objects that are applied along with it, as they are written.
    pub neighbours: &'a [&'a Node],
    /// An error among them refuses the object.
    pub findings: &'a mut Findings,
}

pub fn adapters() -> impl Iterator<Item = &'static Adapter> {
    BUILT_IN
        .iter()
        .chain(training::ADAPTERS)
        .chain(serving::ADAPTERS)
}

/// An operator's API group. Empty for those of Kubernetes itself, which users often get wrong.
pub fn custom_group(api_version: &str) -> &str {
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    if group.contains('.') { group } else { "" }
}

pub fn adapter_for(object: &Node) -> Option<&'static Adapter> {
    if !object.has("kind") && object.at("spec.containers").is_list() {
        return Some(&pod::ADAPTER);
    }
    let (kind, api_version) = (object.get("kind").text(), object.get("apiVersion").text());
    let named = || adapters().filter(|each| each.kind.eq_ignore_ascii_case(kind));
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
    pub fn adapt(&self, written: &Node, making: &mut Making<'_>) -> Workload {
        let findings = &mut *making.findings;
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

        let mut workload = (self.workload)(&object, making);
        name(&mut workload, &object, self.kind);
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
                admission::check(&set.template.pod, "PodTemplateSpec", making.findings);
            }
        }
        workload
    }
}

/// Says which object a workload comes from.
pub fn name(workload: &mut Workload, object: &Node, kind: &str) {
    workload.kind = kind.to_owned();
    workload.name = name_of(object).to_owned();
    workload.span = object.span;
}

pub fn name_of(object: &Node) -> &str {
    let metadata = object.get("metadata");
    metadata
        .get("name")
        .non_empty()
        .unwrap_or(metadata.get("generateName").text())
}

fn require(object: &Node, key: &str, right: &[&str], findings: &mut Findings) {
    if object.has(key) {
        return one_of(object.get(key), right, key, findings);
    }
    let best = right.first().copied().unwrap_or_default();
    let add = Change::set(object.span, &[key], best.into());
    findings.add(missing(object, key).fix(format!("Add `{key}: {best}`"), add));
}
