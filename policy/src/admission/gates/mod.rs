//! What happens to a pod between its controller and the scheduler. Each gate may change it, or refuse it.

mod accounting;
mod additions;
pub mod cpu_preference;
mod critical_priority;
pub mod devices;
pub mod extended_tolerations;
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

use crate::assumption::{Assumption, Bearing};
use crate::cluster::records::{Catalog, Records};
use crate::cluster::{Cluster, Pod};
use crate::document::{Findings, Node, Span};
use crate::scheduling::Candidate;
use crate::submission::Template;
use slotwise_api::Settings;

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
const CHECKS: [fn(&Template, &Candidate, &mut Admission<'_>); 11] = [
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

/// Where a pod is sent.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub settings: &'a Settings,
    pub manager: &'a str,
    /// `None` until its nodes are loaded.
    pub cluster: Option<&'a Cluster>,
    pub catalog: Catalog<'a>,
}

impl<'a> Destination<'a> {
    pub fn new(
        settings: &'a Settings,
        manager: &'a str,
        cluster: Option<&'a Cluster>,
    ) -> Destination<'a> {
        Destination {
            settings,
            manager,
            cluster,
            catalog: Catalog::of(cluster.map(Cluster::records)),
        }
    }

    /// With the objects that are applied along with the pod.
    pub fn with(mut self, own: &'a Records) -> Destination<'a> {
        self.catalog.own = own;
        self
    }
}

/// One pod's way through the gates.
pub struct Admission<'a> {
    pub to: Destination<'a>,
    /// An error among them refuses the pod.
    pub findings: Findings,
    pub assumptions: Vec<Assumption>,
    pub imposed: Vec<Imposed>,
}

/// Something that a gate added to the pod, and that limits where it runs.
#[derive(Clone, Debug)]
pub struct Imposed {
    /// The user's line that brought it on.
    pub span: Span,
    /// What was added, and by what.
    pub message: String,
    /// Who can change it.
    pub help: String,
}

impl<'a> Admission<'a> {
    pub fn new(to: Destination<'a>) -> Admission<'a> {
        Admission {
            to,
            findings: Findings::default(),
            assumptions: Vec::new(),
            imposed: Vec::new(),
        }
    }

    /// The pod that the scheduler gets, unless it is refused.
    pub fn admit(&mut self, template: &mut Template) -> Option<Candidate> {
        self.change(template);
        let candidate = as_scheduled(template, Candidate::written(&template.pod)?, self.to);
        self.check(template, &candidate);
        (!self.findings.has_errors()).then_some(candidate)
    }

    pub fn change(&mut self, template: &mut Template) {
        for gate in CHANGES {
            gate(template, self);
        }
    }

    pub fn check(&mut self, template: &Template, candidate: &Candidate) {
        for gate in CHECKS {
            gate(template, candidate, self);
        }
    }

    /// For a pod that has passed the gates before: only what a verdict on it takes on trust.
    pub fn readmit(&mut self, template: &Template, candidate: &Candidate) {
        for gate in [
            volumes::check,
            devices::check,
            extenders::check,
            accounting::check,
        ] {
            gate(template, candidate, self);
        }
    }

    /// The pod names an object of a kind that is not loaded.
    fn assume_unloaded(&mut self, condition: &str, bearing: Bearing, span: Span) {
        let assumption = Assumption::new("not-loaded", bearing, condition).at(span);
        self.assume(assumption.help("Load the cluster's objects of that kind."));
    }

    pub fn assume(&mut self, assumption: Assumption) {
        self.assumptions.push(assumption);
    }
}

/// The pod that the scheduler would get if no gate refused it. `None` if a field that it reads has the wrong type.
pub fn candidate(mut template: Template, to: Destination<'_>) -> Option<Candidate> {
    Admission::new(to).change(&mut template);
    Some(as_scheduled(
        &template,
        Candidate::written(&template.pod)?,
        to,
    ))
}

/// `written` is the template's pod, to which its platform and the API server still add.
pub fn as_scheduled(template: &Template, mut written: Candidate, to: Destination<'_>) -> Candidate {
    template.namespace().clone_into(&mut written.pod.namespace);
    for (key, value) in &template.labels {
        if written.pod.labels.value(key).is_none() {
            written.pod.labels.push(key, value);
        }
    }
    written.avoids_disabled = template.avoids_disabled;
    written.is_made_again = template.is_made_again;
    volumes::add_claim_templates(template, &mut written);
    extenders::leave_out(&mut written, to);
    written.submitted(extended_tolerations::is_on(to))
}

/// A pod of the cluster, as its scheduler reads it.
pub fn as_stored(pod: Pod, to: Destination<'_>) -> Candidate {
    let mut candidate = Candidate::stored(pod);
    extenders::leave_out(&mut candidate, to);
    candidate
}

/// Init containers, and then the others.
fn containers(spec: &Node) -> impl Iterator<Item = &Node> {
    let listed = |key| spec.get(key).items();
    listed("initContainers").iter().chain(listed("containers"))
}
