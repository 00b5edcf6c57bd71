//! The steps between a pod's creation and the scheduler. A step may mutate the pod or refuse it.
//!
//! A module that models a Kubernetes admission plugin has that plugin's name. The other modules say
//! that they are Slotwise's own steps. As in Kubernetes, `admit` mutates a pod and `validate` checks it.
//! To add a step, write one of these functions, and list it in `MUTATING` or `VALIDATING`.

mod additions;
pub mod cpu_preference;
pub mod devices;
pub mod feature_gates;
mod gke_critical_pods;
mod hub_namespace;
mod kueue;
mod limit_ranger;
mod namespace_lifecycle;
mod pod_node_selector;
mod pod_security;
mod pod_toleration_restriction;
mod priority;
mod resource_quota;
mod runtime_class;
mod scheduler_extenders;
mod service_account;
mod sidecar_injection;
mod unmodelled_fields;
pub mod volumes;

use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::Kind;
use slotwise_document::{Findings, Span, YamlNode};
use slotwise_engine::Destination;
use slotwise_engine::scheduling::dynamic_resources::extended_resources;
use slotwise_engine::scheduling::{PodInfo, extended_resource_toleration};

/// Whether any admission step reads the pod annotation with this key.
pub fn reads_annotation(key: &str) -> bool {
    let names_a_profile = key.contains("apparmor.security.beta.kubernetes.io/")
        || key.contains("seccomp.security.alpha.kubernetes.io/");
    names_a_profile || sidecar_injection::is_injection_key(key)
}

/// The steps that mutate a pod, in the order in which they run.
const MUTATING: &[fn(&mut Template, &mut Admission<'_>)] = &[
    hub_namespace::admit,
    limit_ranger::admit,
    kueue::admit,
    pod_node_selector::admit,
    pod_toleration_restriction::admit,
    priority::admit,
    runtime_class::admit,
];

/// The steps that check the mutated pod.
const VALIDATING: &[fn(&Template, &PodInfo, &mut Admission<'_>)] = &[
    feature_gates::validate,
    namespace_lifecycle::validate,
    limit_ranger::validate,
    service_account::validate,
    pod_security::validate,
    gke_critical_pods::validate,
    resource_quota::validate,
    volumes::validate,
    devices::validate,
    sidecar_injection::validate,
    scheduler_extenders::validate,
    unmodelled_fields::validate,
];

/// The results of running the admission steps on one pod.
pub struct Admission<'a> {
    pub destination: Destination<'a>,
    /// The pod is refused if any of these findings is an error.
    pub findings: Findings,
    pub assumptions: Vec<Assumption>,
    pub mutations: Vec<Mutation>,
}

/// Something that an admission step added to the pod, and that limits where the pod can run.
#[derive(Clone, Debug)]
pub struct Mutation {
    /// The line in the user's file that caused the mutation.
    pub span: Span,
    /// A sentence that says what was added, and which object added it.
    pub message: String,
    /// How the user or an admin can avoid the mutation.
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

    /// Runs every step. Returns the pod that the scheduler receives, or `None` if the pod is refused.
    pub fn admit(&mut self, template: &mut Template) -> Option<PodInfo> {
        self.change(template);
        let pod_info = as_scheduled(template, PodInfo::written(&template.pod)?, self.destination);
        self.check(template, &pod_info);
        (!self.findings.has_errors()).then_some(pod_info)
    }

    /// Runs the mutating steps.
    pub fn change(&mut self, template: &mut Template) {
        for step in MUTATING {
            step(template, self);
        }
    }

    /// Runs the validating steps.
    pub fn check(&mut self, template: &Template, pod_info: &PodInfo) {
        for step in VALIDATING {
            step(template, pod_info, self);
        }
    }

    /// Collects the assumptions about a pod that the API server has already admitted.
    pub fn collect_assumptions(&mut self, template: &Template, pod_info: &PodInfo) {
        for step in [
            volumes::validate,
            devices::validate,
            scheduler_extenders::validate,
            unmodelled_fields::validate,
        ] {
            step(template, pod_info, self);
        }
    }

    /// Records an assumption about an object whose kind is not loaded.
    fn assume_unloaded(&mut self, kind: Kind, condition: &str, impact: Impact, span: Span) {
        let help = format!(
            "Load the cluster's `{}`, so that Slotwise can check this.",
            kind.resource()
        );
        self.assume(
            Assumption::new("not-loaded", impact, condition)
                .at(span)
                .help(help),
        );
    }

    pub fn assume(&mut self, assumption: Assumption) {
        self.assumptions.push(assumption);
    }
}

/// Returns the pod that the scheduler would receive if no step refused it, or `None` if a field
/// that the scheduler reads has the wrong type.
pub fn pod_info(mut template: Template, destination: Destination<'_>) -> Option<PodInfo> {
    Admission::new(destination).change(&mut template);
    Some(as_scheduled(
        &template,
        PodInfo::written(&template.pod)?,
        destination,
    ))
}

/// Completes `written`, the template's parsed pod, with what its platform and the API server add.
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
    extended_resources::add_claims(&mut written, destination);
    written.submitted(extended_resource_toleration::is_on(destination))
}

/// The help for an assumption about objects that are not loaded, or that could not be read.
fn load_or_correct(kind: Kind) -> String {
    format!(
        "Load the cluster's `{}`, and correct any object that cannot be read.",
        kind.resource()
    )
}

/// Returns the init containers, and then the regular containers.
fn containers(spec: &YamlNode) -> impl Iterator<Item = &YamlNode> {
    let listed = |key| spec.get(key).items();
    listed("initContainers").iter().chain(listed("containers"))
}
