//! What happens to a pod between its controller and the scheduler. Each gate may change it, or refuse it.

mod accounting;
mod additions;
pub mod cpu_preference;
mod critical_priority;
pub mod devices;
mod extenders;
mod home_namespace;
mod limit_defaults;
mod limit_range;
mod namespace;
mod namespace_defaults;
mod pod_security;
mod priority;
mod queue;
mod quota;
mod runtime_class;
mod service_account;
mod sidecars;
pub mod volumes;

use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_document::{Findings, Span, YamlNode};
use slotwise_engine::Destination;
use slotwise_engine::scheduling::{PodInfo, extended_resource_toleration};

/// Whether a gate looks at a pod's annotation of this name.
pub fn reads_annotation(key: &str) -> bool {
    let names_a_profile = key.contains("apparmor.security.beta.kubernetes.io/")
        || key.contains("seccomp.security.alpha.kubernetes.io/");
    names_a_profile || sidecars::is_mark(key)
}

/// The gates that change a pod, in the API server's order.
const CHANGES: [fn(&mut Template, &mut Admission<'_>); 6] = [
    home_namespace::apply,
    limit_defaults::apply,
    queue::apply,
    namespace_defaults::apply,
    priority::apply,
    runtime_class::apply,
];

/// The gates that then look at it.
const CHECKS: [fn(&Template, &PodInfo, &mut Admission<'_>); 11] = [
    namespace::check,
    limit_range::check,
    service_account::check,
    pod_security::check,
    critical_priority::check,
    quota::check,
    volumes::check,
    devices::check,
    sidecars::check,
    extenders::check,
    accounting::check,
];

/// One pod's way through the gates.
pub struct Admission<'a> {
    pub destination: Destination<'a>,
    /// An error among them refuses the pod.
    pub findings: Findings,
    pub assumptions: Vec<Assumption>,
    pub mutations: Vec<Mutation>,
}

/// Something that a gate added to the pod, and that limits where it runs.
#[derive(Clone, Debug)]
pub struct Mutation {
    /// The user's line that brought it on.
    pub span: Span,
    /// What was added, and by what.
    pub message: String,
    /// Who can change it.
    pub help: String,
}

impl<'a> Admission<'a> {
    pub fn new(destination: Destination<'a>) -> Admission<'a> {
        Admission {
            destination,
            findings: Findings::default(),
            assumptions: Vec::new(),
            mutations: Vec::new(),
        }
    }

    /// The pod that the scheduler gets, unless it is refused.
    pub fn admit(&mut self, template: &mut Template) -> Option<PodInfo> {
        self.change(template);
        let pod_info = as_scheduled(template, PodInfo::written(&template.pod)?, self.destination);
        self.check(template, &pod_info);
        (!self.findings.has_errors()).then_some(pod_info)
    }

    pub fn change(&mut self, template: &mut Template) {
        for gate in CHANGES {
            gate(template, self);
        }
    }

    pub fn check(&mut self, template: &Template, pod_info: &PodInfo) {
        for gate in CHECKS {
            gate(template, pod_info, self);
        }
    }

    /// For a pod that has passed the gates before: only what a verdict on it takes on trust.
    pub fn readmit(&mut self, template: &Template, pod_info: &PodInfo) {
        for gate in [
            volumes::check,
            devices::check,
            extenders::check,
            accounting::check,
        ] {
            gate(template, pod_info, self);
        }
    }

    /// The pod names an object of a kind that is not loaded.
    fn assume_unloaded(&mut self, condition: &str, impact: Impact, span: Span) {
        let assumption = Assumption::new("not-loaded", impact, condition).at(span);
        self.assume(assumption.help("Load the cluster's objects of that kind."));
    }

    pub fn assume(&mut self, assumption: Assumption) {
        self.assumptions.push(assumption);
    }
}

/// The pod that the scheduler would get if no gate refused it. `None` if a field that it reads has the wrong type.
pub fn pod_info(mut template: Template, destination: Destination<'_>) -> Option<PodInfo> {
    Admission::new(destination).change(&mut template);
    Some(as_scheduled(
        &template,
        PodInfo::written(&template.pod)?,
        destination,
    ))
}

/// `written` is the template's pod, to which its platform and the API server still add.
pub fn as_scheduled(
    template: &Template,
    mut written: PodInfo,
    destination: Destination<'_>,
) -> PodInfo {
    template.namespace().clone_into(&mut written.pod.namespace);
    for (key, value) in &template.labels {
        if written.pod.labels.value(key).is_none() {
            written.pod.labels.push(key, value);
        }
    }
    written.avoids_disabled = template.avoids_disabled;
    written.is_recreated = template.is_recreated;
    volumes::add_claim_templates(template, &mut written);
    slotwise_engine::scheduling::extenders::leave_out(&mut written, destination);
    written.submitted(extended_resource_toleration::is_on(destination))
}

/// Init containers, and then the others.
fn containers(spec: &YamlNode) -> impl Iterator<Item = &YamlNode> {
    let listed = |key| spec.get(key).items();
    listed("initContainers").iter().chain(listed("containers"))
}
