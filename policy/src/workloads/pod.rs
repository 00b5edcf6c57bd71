//! A bare Pod.

use super::Adapter;
use crate::document::Node;
use crate::submission::{Places, PodSet, Template, Workload};

pub const ADAPTER: Adapter = Adapter {
    kind: "Pod",
    api_version: "v1",
    workload,
};

fn workload(pod: &Node) -> Workload {
    let template = Template {
        pod: pod.clone(),
        namespace: pod.at("metadata.namespace").text().to_owned(),
        namespace_span: pod.at("metadata.namespace").span,
        ..Template::default()
    };
    let places = Places {
        size: pod.key_span("spec"),
        root: pod.span,
        spec_path: vec!["spec"],
        ..Places::default()
    };
    PodSet {
        template,
        count: 1,
        slots: None,
        places,
    }
    .into()
}
