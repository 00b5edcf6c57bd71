//! A StatefulSet.

use super::Adapter;
use super::template::{NEW_REVISION, pod_set};
use crate::document::Node;
use crate::submission::Workload;
use foldhash::HashSet;

pub const ADAPTER: Adapter = Adapter {
    kind: "StatefulSet",
    api_version: "apps/v1",
    workload,
};

fn workload(set: &Node) -> Workload {
    let mut pods = pod_set(set, set.get("spec"), "replicas");
    pods.template.labels = vec![("controller-revision-hash", NEW_REVISION.to_owned())];
    add_claims(set, &mut pods.template.pod);
    pods.template.claim_templates = set.at("spec.volumeClaimTemplates").items().to_vec();
    pods.into()
}

/// Each claim template becomes a volume, in place of any of its name.
fn add_claims(set: &Node, pod: &mut Node) {
    let templates = set.at("spec.volumeClaimTemplates").items();
    if templates.is_empty() {
        return;
    }
    let names = || templates.iter().map(|claim| claim.at("metadata.name"));
    let replaced: HashSet<&str> = names().map(Node::text).collect();
    let volume = |name: &Node| {
        let claim = format!("{}-{}-0", name.text(), set.at("metadata.name").text());
        let source = Node::map([("claimName", claim.as_str().into())]).with_span(name.span);
        Node::map([("name", name.clone()), ("persistentVolumeClaim", source)])
    };
    pod.change(&["spec", "volumes"], &mut |list: &mut Node| {
        list.change_items(&mut |volumes: &mut Vec<Node>| {
            volumes.retain(|own| !replaced.contains(own.get("name").text()));
            volumes.extend(names().map(volume));
        });
    });
}
