//! The namespace of a pod whose config does not name one, told from where its platform runs.

use super::Admission;
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_document::YamlNode;

pub fn apply(template: &mut Template, admission: &mut Admission<'_>) {
    let (Some((key, value)), Some(cluster)) = (template.runs_beside, admission.destination.cluster)
    else {
        return;
    };
    let beside = cluster
        .pods()
        .filter(|pod| pod.labels.value(key) == Some(value));
    let mut namespaces = beside.map(|pod| pod.namespace.as_str());
    match namespaces.next() {
        Some(first) if namespaces.all(|other| other == first) => {
            first.clone_into(&mut template.namespace)
        }
        _ => take_on_trust(template, admission),
    }
}

/// Its account and its claims would be looked for in the wrong namespace.
fn take_on_trust(template: &mut Template, admission: &mut Admission<'_>) {
    let made: Vec<YamlNode> = template
        .claim_templates
        .iter()
        .map(|claim| claim.at("metadata.name").clone())
        .collect();
    let is_named = |volume: &YamlNode| {
        volume.has("persistentVolumeClaim") && !made.contains(volume.get("name"))
    };
    let spec = template.spec();
    if !spec.has("serviceAccountName") && !spec.get("volumes").items().iter().any(is_named) {
        return;
    }
    template.pod.change(&["spec"], &mut |spec| {
        spec.remove("serviceAccountName");
        spec.change(&["volumes"], &mut |list| {
            list.change_items(&mut |volumes| volumes.retain(|each| !is_named(each)))
        });
    });
    let condition = "the hub's namespace has the account and the claims that it names";
    let assumption = Assumption::new("namespace", Impact::MayNotStart, condition);
    admission.assume(
        assumption
            .help("The cluster shows no hub, or several. Set `hub.config.KubeSpawner.namespace`."),
    );
}
