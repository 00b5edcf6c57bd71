//! Kubeflow's Notebook, including the authentication proxy that OpenShift AI adds.
//!
//! Follows opendatahub-io/kubeflow 1.10, `components/notebook-controller` and `components/odh-notebook-controller`.

use super::common::names::{self, MAX_STATEFUL_SET_NAME};
use super::common::operator::{annotation, companion_object, container, operator_assumption};
use super::common::template::pod_set_under;
use super::common::{controllers, operator};
use super::{AdaptContext, Adapter, name_of};
use crate::assumption::Impact;
use crate::submission::{Lifetime, PodSet, Strategy, Update, Workload};
use slotwise_document::{NULL, YamlNode};
use slotwise_engine::placement::rollout::OldPods;

pub const ADAPTER: Adapter = Adapter {
    kind: "Notebook",
    api_versions: &[
        "kubeflow.org/v1",
        "kubeflow.org/v1beta1",
        "kubeflow.org/v1alpha1",
    ],
    section: "Notebook",
    fields: FIELDS,
    workload,
};

const FIELDS: &str = "
Notebook
  +CustomResource
  spec NotebookSpec required
NotebookSpec versioned
  template PodTemplateSpec required
";

/// Each annotation that requests a proxy, with the name of the proxy's container.
const PROXIES: [(&str, &str); 2] = [
    ("notebooks.opendatahub.io/inject-auth", "kube-rbac-proxy"),
    ("notebooks.opendatahub.io/inject-oauth", "oauth-proxy"),
];
const HARDWARE_PROFILE_KEYS: [&str; 2] = [
    "opendatahub.io/hardware-profile-name",
    "notebooks.opendatahub.io/hardware-profile-name",
];

fn workload(notebook: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let name = name_of(notebook);
    let mut set = pod_set_under(notebook, notebook.get("spec"), "template", &NULL);
    // The pod gets the Notebook's own labels and annotations, and not those of the template.
    let mut metadata = YamlNode::map(
        ["labels", "annotations"].map(|key| (key, notebook.get("metadata").get(key).clone())),
    );
    metadata.drop_nulls();
    set.template.pod.set("metadata", metadata);
    set.template.labels = vec![
        ("statefulset", name.to_owned()),
        ("notebook-name", name.to_owned()),
    ];

    let mut workload = Workload {
        lifetime: Lifetime::RunsUntilDeleted,
        update: Some(Update {
            old: OldPods::Named(format!("{name}-0")),
            strategy: Strategy::DeletesOldPodFirst,
        }),
        ..Workload::default()
    };
    // OpenShift AI briefly sets this annotation to a lock value on every new Notebook.
    let stopped = annotation(notebook, "kubeflow-resource-stopped");
    if !stopped.is_null() && stopped.text() != "odh-notebook-controller-lock" {
        workload.suspended = Some(stopped.span);
    }
    let wanted = |(key, _): &(&str, &str)| annotation(notebook, key).text() == "true";
    if let Some((_, proxy)) = PROXIES.into_iter().find(wanted) {
        add_proxy(notebook, proxy, &mut set);
        let account = companion_object(notebook, "ServiceAccount", name);
        workload.objects.push(account);
    }
    let mut profiles = HARDWARE_PROFILE_KEYS
        .into_iter()
        .map(|key| annotation(notebook, key));
    if let Some(profile) = profiles.find(|profile| !profile.is_unset()) {
        let condition = "the Notebook's hardware profile adds nothing to the pod";
        let assumption = operator_assumption(Impact::MayChangeEitherWay, profile.span, condition);
        workload
            .assumptions
            .push(assumption.help("Check the Notebook as `kubectl get` prints it."));
    }
    // Since 1.10.0-2, `controllers/notebook_controller.go` generates the StatefulSet's name if the
    // Notebook's name is too long for it. Earlier versions always use the Notebook's name.
    let stored = names::stored_name(notebook);
    if stored.text().len() <= MAX_STATEFUL_SET_NAME {
        names::check_dns_label(notebook, "", "a StatefulSet", context.findings);
    } else if names::check_length(notebook, "", "a pod label", context.findings) {
        let condition = "the Notebook controller gives its StatefulSet a shorter name";
        let assumption = operator_assumption(Impact::OutcomeUnknown, stored.span, condition);
        workload.assumptions.push(assumption.help(format!(
            "Shorten the name to {MAX_STATEFUL_SET_NAME} characters. A StatefulSet with a longer name usually gets no pod."
        )));
    }
    controllers::check_stateful_set(&set, &NULL, context.findings);
    workload.pod_sets.push(set);
    workload
}

fn add_proxy(notebook: &YamlNode, name: &str, set: &mut PodSet) {
    let account = YamlNode::from(name_of(notebook));
    set.template
        .pod
        .set_at(&["spec", "serviceAccountName"], account);
    let containers = set.template.spec().get("containers").items();
    if containers
        .iter()
        .any(|existing| existing.get("name").text() == name)
    {
        return;
    }
    let size = ("100m", "64Mi");
    let mut proxy = container(name, size, size);
    for resource in ["cpu", "memory"] {
        for (word, side) in [("request", "requests"), ("limit", "limits")] {
            let key = format!("notebooks.opendatahub.io/auth-sidecar-{resource}-{word}");
            let amount = annotation(notebook, &key);
            if !amount.is_unset() {
                proxy.set_at(&["resources", side, resource], amount.clone());
            }
        }
    }
    operator::add_container(set, proxy);
}
