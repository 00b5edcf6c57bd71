//! A StatefulSet.
//!
//! Follows Kubernetes 1.34, `pkg/controller/statefulset/stateful_set_utils.go`.

use super::common::names::check_revision_label;
use super::common::template::{NEW_REVISION, pod_set, pods_matching};
use super::{AdaptContext, Adapter, BUILT_IN};
use crate::submission::{Lifetime, PodSet, Strategy, Update, Workload};
use foldhash::HashSet;
use slotwise_document::YamlNode;
use std::ops::Range;

pub const ADAPTER: Adapter = Adapter {
    kind: "StatefulSet",
    api_versions: &["apps/v1"],
    section: "StatefulSet",
    fields: BUILT_IN,
    workload,
};

fn workload(set: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let mut pods = pod_set(set, set.get("spec"), "replicas");
    pods.template.labels = vec![("controller-revision-hash", NEW_REVISION.to_owned())];
    let first = set.at("spec.ordinals.start").int().unwrap_or(0).max(0);
    let ordinals = first..first.saturating_add(pods.count);
    let claims = set.at("spec.volumeClaimTemplates").items();
    add_claim_templates(&mut pods, claims, set.at("metadata.name").text(), ordinals);
    let kind = set.at("spec.updateStrategy.type");
    let update = Update {
        old: pods_matching(set, set.at("spec.selector")),
        strategy: if kind.text() == "OnDelete" {
            Strategy::OnDelete(kind.span)
        } else {
            Strategy::DeletesOldPodFirst
        },
    };
    Workload {
        lifetime: Lifetime::RunsUntilDeleted,
        update: Some(update),
        assumptions: Vec::from_iter(check_revision_label(set, "", context.findings)),
        ..pods.into()
    }
}

/// Adds a volume for each claim template, replacing any volume with the same name. A pod's claim is
/// named `<template>-<series>-<ordinal>`.
pub fn add_claim_templates(
    pods: &mut PodSet,
    templates: &[YamlNode],
    series: &str,
    ordinals: Range<i64>,
) {
    if templates.is_empty() {
        return;
    }
    let prefix = |name: &YamlNode| format!("{}-{series}-", name.text());
    let with_series = |template: &YamlNode| {
        let series = YamlNode::map([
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
    let replaced: HashSet<&str> = names().map(YamlNode::text).collect();
    let volume = |name: &YamlNode| {
        let claim = format!("{}{}", prefix(name), ordinals.start);
        let source = YamlNode::map([("claimName", claim.as_str().into())]).with_span(name.span);
        YamlNode::map([("name", name.clone()), ("persistentVolumeClaim", source)])
    };
    pods.template
        .pod
        .change(&["spec", "volumes"], &mut |list: &mut YamlNode| {
            list.change_items(&mut |volumes: &mut Vec<YamlNode>| {
                volumes.retain(|existing| !replaced.contains(existing.get("name").text()));
                volumes.extend(names().map(volume));
            });
        });
}
