//! A Pod that has no controller.

use super::{AdaptContext, Adapter, BUILT_IN};
use crate::submission::{Lifetime, PodSet, PodSetSpans, Strategy, Template, Update, Workload};
use slotwise_document::YamlNode;
use slotwise_engine::placement::rollout::OldPods;

pub const ADAPTER: Adapter = Adapter {
    kind: "Pod",
    api_versions: &["v1"],
    section: "Pod",
    fields: BUILT_IN,
    workload,
};

fn workload(pod: &YamlNode, _: &mut AdaptContext<'_>) -> Workload {
    let template = Template {
        pod: pod.clone(),
        namespace: pod.at("metadata.namespace").text().to_owned(),
        namespace_span: pod.at("metadata.namespace").span,
        ..Template::default()
    };
    let places = PodSetSpans {
        size: pod.key_span("spec"),
        root: pod.span,
        spec_path: vec!["spec"],
        ..PodSetSpans::default()
    };
    let name = pod.at("metadata.name").non_empty();
    Workload {
        pod_sets: vec![PodSet {
            template,
            count: 1,
            places,
            ..PodSet::default()
        }],
        lifetime: Lifetime::RunsUntilDeleted,
        update: name.map(|name| Update {
            old: OldPods::Named(name.to_owned()),
            strategy: Strategy::DeletesOldPodFirst,
        }),
        ..Workload::default()
    }
}
