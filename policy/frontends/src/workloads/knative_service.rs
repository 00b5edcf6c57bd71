//! Knative's Service, which is checked as its newest revision.
//!
//! Follows Knative Serving 1.23, `pkg/reconciler/revision/resources/deploy.go` and `pkg/reconciler/autoscaling/kpa/scaler.go`.

use super::common::operator::operator_assumption;
use super::common::template::{pod_set_under, pods_with_label};
use super::common::{controllers, knative};
use super::{AdaptContext, Adapter, name_of};
use crate::assumption::{Assumption, Impact};
use crate::submission::{Lifetime, Strategy, Update, Workload};
use slotwise_document::{NULL, YamlNode};
use slotwise_engine::placement::rollout::Surge;

pub const ADAPTER: Adapter = Adapter {
    kind: "Service",
    api_versions: &["serving.knative.dev/v1"],
    section: "KnativeService",
    fields: FIELDS,
    workload,
};

const FIELDS: &str = "
KnativeService
  +CustomResource
  spec KnativeServiceSpec required
KnativeServiceSpec versioned
  template RevisionTemplate required
  traffic any
RevisionTemplate versioned
  metadata ObjectMeta
  spec RevisionSpec required
RevisionSpec versioned
  +PodSpec
  containerConcurrency int
  idleTimeoutSeconds int
  responseStartTimeoutSeconds int
  timeoutSeconds int
";

const REVISION_FIELDS: [&str; 4] = [
    "containerConcurrency",
    "idleTimeoutSeconds",
    "responseStartTimeoutSeconds",
    "timeoutSeconds",
];
const SERVICE_LABEL: &str = "serving.knative.dev/service";

fn workload(service: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let (spec, template) = (service.get("spec"), service.at("spec.template"));
    let mut set = pod_set_under(service, spec, "template", &NULL);
    let scale = |keys: [&str; 2]| {
        let annotations = template.at("metadata.annotations");
        keys.into_iter().find_map(|key| {
            let value = annotations.get(&format!("autoscaling.knative.dev/{key}"));
            Some((value.text().parse::<i64>().ok()?, value.span))
        })
    };
    // A revision that scales to zero still needs one pod to answer a request.
    for (count, span) in [["min-scale", "minScale"], ["initial-scale", "initialScale"]]
        .into_iter()
        .filter_map(scale)
    {
        if count > set.count {
            (set.count, set.places.size) = (count, span);
        }
    }
    if let Some((most @ 1.., _)) = scale(["max-scale", "maxScale"]) {
        set.count = set.count.min(most);
    }
    set.template.labels = vec![(SERVICE_LABEL, name_of(service).to_owned())];
    set.template.pod.change(&["spec"], &mut |pod| {
        for key in REVISION_FIELDS {
            pod.remove(key);
        }
        for (key, name) in [
            ("containers", "user-container"),
            ("initContainers", "init-container"),
        ] {
            if pod.has(key) {
                pod.change(&[key], &mut |list| {
                    list.change_items(&mut |all| complete_containers(all, name))
                });
            }
        }
    });
    if !template.at("spec.containers").is_unset() {
        knative::add_queue_proxy(&mut set);
    }
    controllers::check_deployment(&set, context.findings);
    let flags = knative::assume_feature_flags("Knative", template.get("spec"));
    Workload {
        lifetime: Lifetime::RunsUntilDeleted,
        assumptions: flags
            .into_iter()
            .chain(assume_not_cloud_run(service))
            .collect(),
        // The old revision serves until the new revision is ready.
        update: Some(Update {
            old: pods_with_label(SERVICE_LABEL, name_of(service)),
            strategy: Strategy::Surges {
                span: spec.key_span("template"),
                by: Surge::AllPods,
                fix: None,
            },
        }),
        ..set.into()
    }
}

fn complete_containers(containers: &mut [YamlNode], default_name: &str) {
    let is_alone = containers.len() == 1;
    for (index, container) in containers.iter_mut().enumerate() {
        if container.get("name").is_unset() {
            let name = if is_alone {
                default_name.to_owned()
            } else {
                format!("{default_name}-{index}")
            };
            container.set("name", name.as_str().into());
        }
        knative::add_probe_ports(container);
        // Knative replaces the ports, and accepts a readiness probe without a handler.
        container.remove("ports");
        container.remove("readinessProbe");
    }
}

/// Google's Cloud Run uses the same kind, but runs it outside any cluster.
fn assume_not_cloud_run(service: &YamlNode) -> Option<Assumption> {
    let maps = [
        "metadata.annotations",
        "spec.template.metadata.annotations",
        "spec.template.spec.nodeSelector",
    ];
    let mut entries = maps.into_iter().flat_map(|path| service.at(path).entries());
    let mark = entries.find(|entry| entry.key.starts_with("run.googleapis.com/"))?;
    let condition = "the Service is meant for this cluster, and not for Cloud Run";
    Some(operator_assumption(
        Impact::OutcomeUnknown,
        mark.key_span,
        condition,
    ))
}
