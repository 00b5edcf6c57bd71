//! A StatefulSet.

use super::template::{NEW_REVISION, old_pods, pod_set};
use super::{Adapter, Making};
use crate::document::Node;
use crate::submission::{Lifetime, Strategy, Update, Workload};
use foldhash::HashSet;

pub const ADAPTER: Adapter = Adapter {
    kind: "StatefulSet",
    api_versions: &["apps/v1"],
    section: "StatefulSet",
    workload,
};

fn workload(set: &Node, _: &mut Making<'_>) -> Workload {
    let mut pods = pod_set(set, set.get("spec"), "replicas");
    pods.template.labels = vec![("controller-revision-hash", NEW_REVISION.to_owned())];
    add_claims(set, &mut pods.template.pod);
    let templates = set.at("spec.volumeClaimTemplates").items().iter();
    pods.template.claim_templates = templates
        .map(|claim| with_series(claim, set, pods.count))
        .collect();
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

fn first_ordinal(set: &Node) -> i64 {
    set.at("spec.ordinals.start").int().unwrap_or(0).max(0)
}

/// The name of a template's claims, up to their ordinal.
fn prefix(template_name: &Node, set: &Node) -> String {
    format!(
        "{}-{}-",
        template_name.text(),
        set.at("metadata.name").text()
    )
}

/// A claim template, which says under `series` what claims are made from it.
fn with_series(claim: &Node, set: &Node, replicas: i64) -> Node {
    let start = first_ordinal(set);
    let series = Node::map([
        (
            "prefix",
            prefix(claim.at("metadata.name"), set).as_str().into(),
        ),
        ("start", start.into()),
        ("end", start.saturating_add(replicas.max(1)).into()),
    ]);
    let mut claim = claim.clone();
    claim.set("series", series);
    claim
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
        let claim = format!("{}{}", prefix(name, set), first_ordinal(set));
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
