//! Many operators create a Job, a StatefulSet or a Deployment instead of pods. If the API server
//! refuses that object, no pod is ever created.

use super::template::NEW_REVISION;
use crate::admission;
use crate::submission::PodSet;
use slotwise_document::{Findings, YamlNode};

/// Checks the Job that has the settings in `spec`, and the finished pod of `set`.
pub fn check_job(mut spec: YamlNode, set: &PodSet, findings: &mut Findings) {
    spec.set("template", set.template.pod.clone());
    admission::check(&spec, "JobSpec", findings);
}

/// Checks the StatefulSet that runs the pods of `set`. `claims` is its `volumeClaimTemplates`, or null.
pub fn check_stateful_set(set: &PodSet, claims: &YamlNode, findings: &mut Findings) {
    let mut spec = replicated_spec(set);
    spec.set("volumeClaimTemplates", claims.clone());
    admission::check(&spec, "StatefulSetSpec", findings);
}

/// Checks the Deployment that runs the pods of `set`.
pub fn check_deployment(set: &PodSet, findings: &mut Findings) {
    admission::check(&replicated_spec(set), "DeploymentSpec", findings);
}

/// An operator selects its pods by a label that it adds, so the selector always matches.
fn replicated_spec(set: &PodSet) -> YamlNode {
    let mut spec = YamlNode::map([("template", set.template.pod.clone())]);
    spec.set_at(&["selector", "matchLabels", NEW_REVISION], "yes".into());
    let label = ["template", "metadata", "labels", NEW_REVISION];
    spec.set_at(&label, "yes".into());
    spec
}
