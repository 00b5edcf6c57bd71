//! Kubernetes objects that make pods. Each kind is one adapter, which knows nothing of nodes.

mod cron_job;
mod deployment;
mod job;
mod pod;
mod replica_set;
mod stateful_set;
mod template;

use crate::admission::{self, SCHEMA};
use crate::document::conform::{Reader, Unknown, missing, one_of};
use crate::document::{Change, Findings, Node, placeholders};
use crate::submission::Workload;

pub static ADAPTERS: [Adapter; 6] = [
    pod::ADAPTER,
    job::ADAPTER,
    cron_job::ADAPTER,
    deployment::ADAPTER,
    replica_set::ADAPTER,
    stateful_set::ADAPTER,
];

pub struct Adapter {
    /// Also the name of its section in the field table.
    pub kind: &'static str,
    api_version: &'static str,
    /// What its controller makes of an object that has been through the field table.
    workload: fn(&Node) -> Workload,
}

pub fn adapter_for(object: &Node) -> Option<&'static Adapter> {
    let named = |kind: &str| {
        ADAPTERS
            .iter()
            .find(|each| each.kind.eq_ignore_ascii_case(kind))
    };
    if !object.has("kind") && object.at("spec.containers").is_list() {
        return named("Pod");
    }
    // Other API groups use these names too, such as Volcano's Job.
    let api_version = object.get("apiVersion").text();
    if api_version
        .split_once('/')
        .is_some_and(|(group, _)| group.contains('.'))
    {
        return None;
    }
    named(object.get("kind").text())
}

impl Adapter {
    /// Checks the object as the API server would, and gives its pods.
    pub fn adapt(&self, written: &Node, findings: &mut Findings) -> Workload {
        findings.literal_placeholders = true;
        placeholders::scan(written, findings);
        let reader = Reader {
            schema: &SCHEMA,
            name: "Kubernetes",
            unknown: Unknown::Refused,
            folds_case: false,
        };
        let object = reader.conform(written, self.kind, findings);
        require(&object, "apiVersion", self.api_version, findings);
        require(&object, "kind", self.kind, findings);
        admission::check_name(&object, findings);
        admission::check(&object, self.kind, findings);
        (self.workload)(&object)
    }
}

fn require(object: &Node, key: &str, right: &str, findings: &mut Findings) {
    if object.has(key) {
        return one_of(object.get(key), &[right], key, findings);
    }
    let add = Change::set(object.span, &[key], right.into());
    findings.add(missing(object, key).fix(format!("Add `{key}: {right}`"), add));
}
