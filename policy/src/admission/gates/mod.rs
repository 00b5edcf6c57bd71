//! What happens to a pod between its controller and the scheduler. Each gate may change it, or refuse it.

pub mod cpu_preference;
mod unmodelled;

use crate::document::Findings;
use crate::scheduling::Candidate;
use crate::submission::Template;
use slotwise_api::Settings;

/// In the order that a pod meets them.
const GATES: [fn(&mut Admission<'_>); 2] = [cpu_preference::gate, unmodelled::gate];

/// One pod on its way through the gates. An error among the findings refuses it.
pub struct Admission<'a> {
    pub template: &'a mut Template,
    pub settings: &'a Settings,
    pub findings: &'a mut Findings,
}

impl Admission<'_> {
    /// The pod that the scheduler gets, unless it is refused.
    pub fn admit(mut self) -> Option<Candidate> {
        for gate in GATES {
            gate(&mut self);
        }
        if self.findings.has_errors() {
            return None;
        }
        candidate(self.template, self.settings)
    }
}

/// The template as the scheduler reads it. `None` if a field that it reads has the wrong type.
pub fn candidate(template: &Template, settings: &Settings) -> Option<Candidate> {
    let mut candidate = Candidate::written(&template.pod)?;
    if !template.namespace.is_empty() {
        candidate.pod.namespace.clone_from(&template.namespace);
    }
    for (key, value) in &template.labels {
        if candidate.pod.labels.value(key).is_none() {
            candidate.pod.labels.push(key, value);
        }
    }
    candidate.avoids_disabled = template.avoids_disabled;
    Some(candidate.submitted(settings.extended_resource_toleration))
}
