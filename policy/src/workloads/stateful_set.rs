//! A StatefulSet.

use super::template::{NEW_REVISION, old_pods, pod_set};
use super::{Adapter, Making};
use crate::document::Node;
use crate::submission::{Lifetime, PodSet, Strategy, Update, Workload};
use foldhash::HashSet;
use std::ops::Range;

pub const ADAPTER: Adapter = Adapter {
    kind: "StatefulSet",
    api_versions: &["apps/v1"],
    section: "StatefulSet",
    workload,
};

fn workload(set: &Node, _: &mut Making<'_>) -> Workload {
    let mut pods = pod_set(set, set.get("spec"), "replicas");
    pods.template.labels = vec![("controller-revision-hash", NEW_REVISION.to_owned())];
    let first = set.at("spec.ordinals.start").int().unwrap_or(0).max(0);
    let ordinals = first..first.saturating_add(pods.count);
    let claims = set.at("spec.volumeClaimTemplates").items();
    give_claims(&mut pods, claims, set.at("metadata.name").text(), ordinals);
    let kind = set.at("spec.updateStrategy.type");
    let update = Update {
        old: old_pods(set, set.at("spec.selector")),
        strategy: if kind.text() == "OnDelete" {
            Strategy::OnDelete(kind.span)
        } else {
            Strategy::MakesRoom
        },
    };
    Workload {
        lifetime: Lifetime::Stays,
        update: Some(update),
        ..pods.into()
    }
}

/// Each claim template becomes a volume, in place of any of its name. `series` and an ordinal end a claim's name.
pub fn give_claims(pods: &mut PodSet, templates: &[Node], series: &str, ordinals: Range<i64>) {
    if templates.is_empty() {
        return;
    }
    let prefix = |name: &Node| format!("{}-{series}-", name.text());
    let with_series = |template: &Node| {
        let series = Node::map([
            (
                "prefix",
                prefix(template.at("metadata.name")).as_str().into(),
            ),
            ("start", ordinals.start.into()),
            (
                "end",
                ordinals.end.max(ordinals.start.saturating_add(1)).into(),
            ),
        ]);
        let mut template = template.clone();
        template.set("series", series);
        template
    };
    pods.template.claim_templates = templates.iter().map(with_series).collect();

    let names = || templates.iter().map(|claim| claim.at("metadata.name"));
    let replaced: HashSet<&str> = names().map(Node::text).collect();
    let volume = |name: &Node| {
        let claim = format!("{}{}", prefix(name), ordinals.start);
        let source = Node::map([("claimName", claim.as_str().into())]).with_span(name.span);
        Node::map([("name", name.clone()), ("persistentVolumeClaim", source)])
    };
    pods.template
        .pod
        .change(&["spec", "volumes"], &mut |list: &mut Node| {
            list.change_items(&mut |volumes: &mut Vec<Node>| {
                volumes.retain(|own| !replaced.contains(own.get("name").text()));
                volumes.extend(names().map(volume));
            });
        });
}
