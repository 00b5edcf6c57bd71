//! KubeRay's RayCluster.

use super::parts;
use super::parts::{assumed, check_service_name, container, made_beside, refusal};
use crate::assumption::{Assumption, Impact};
use crate::submission::{Lifetime, PodSet, Strategy, Update, Workload};
use crate::workloads::template::{if_true, labelled, pod_set, pod_set_under};
use crate::workloads::{AdaptContext, Adapter, name_of};
use slotwise_document::{Findings, NULL, YamlNode};

pub const API_VERSIONS: &[&str] = &["ray.io/v1", "ray.io/v1alpha1"];
pub const CLUSTER: &str = "ray.io/cluster";

pub const ADAPTER: Adapter = Adapter {
    kind: "RayCluster",
    api_versions: API_VERSIONS,
    section: "RayCluster",
    workload,
};

fn workload(cluster: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    check_service_name(cluster, 53, context.findings);
    let spec = cluster.get("spec");
    let strategy = match spec.at("upgradeStrategy.type").text() {
        "Recreate" => Strategy::MakesRoom,
        _ => Strategy::OnDelete(cluster.key_span("spec")),
    };
    Workload {
        update: Some(Update {
            old: labelled(CLUSTER, name_of(cluster)),
            strategy,
        }),
        ..of_spec(cluster, spec, context.findings)
    }
}

/// `owner` is the RayCluster, or what makes one. The head is the first set.
pub fn of_spec(owner: &YamlNode, spec: &YamlNode, findings: &mut Findings) -> Workload {
    let mut workload = Workload {
        lifetime: Lifetime::Stays,
        suspended: if_true(spec.get("suspend")),
        assumptions: unmodelled(spec),
        ..Workload::default()
    };
    let mut head = pod_set_under(owner, spec.get("headGroupSpec"), "template", &NULL);
    "head".clone_into(&mut head.name);
    label(&mut head, owner, "head", "headgroup");
    if spec.get("enableInTreeAutoscaling").is_true() {
        parts::add_container(&mut head, autoscaler(spec.get("autoscalerOptions")));
        if head.template.spec().get("serviceAccountName").is_unset() {
            let account = name_of(owner).trim_end_matches('-');
            parts::fill_in(&mut head, "serviceAccountName", account.into());
            let account = made_beside(owner, "ServiceAccount", account);
            workload.objects.push(account);
        }
    }
    workload.pod_sets.push(head);
    for group in spec.get("workerGroupSpecs").items() {
        workload.pod_sets.push(workers(owner, group, findings));
    }
    workload
}

fn label(set: &mut PodSet, owner: &YamlNode, role: &str, group: &str) {
    set.template.labels = vec![
        (CLUSTER, name_of(owner).to_owned()),
        ("ray.io/node-type", role.to_owned()),
        ("ray.io/group", group.to_owned()),
        ("ray.io/is-ray-node", "yes".to_owned()),
    ];
}

fn autoscaler(options: &YamlNode) -> YamlNode {
    let size = ("500m", "512Mi");
    let mut container = container("autoscaler", size, size);
    for key in ["resources", "securityContext"] {
        if options.has(key) {
            container.set(key, options.get(key).clone());
        }
    }
    container
}

fn workers(owner: &YamlNode, group: &YamlNode, findings: &mut Findings) -> PodSet {
    let number = |key, default| group.get(key).int().unwrap_or(default).max(0);
    let (least, most) = (number("minReplicas", 0), number("maxReplicas", i64::MAX));
    if least > most {
        let message = "`minReplicas` is above `maxReplicas`.";
        findings.add(refusal(group.get("minReplicas").span, message, "Lower it."));
    }
    let mut set = pod_set(owner, group, "replicas");
    let name = group.get("groupName").text();
    name.clone_into(&mut set.name);
    label(&mut set, owner, "worker", name);
    let (written, hosts) = (number("replicas", 0), number("numOfHosts", 1));
    set.count = match group.get("suspend").is_true() {
        true => 0,
        false => written.min(most).max(least).saturating_mul(hosts),
    };
    if set.count != written {
        // No edit of this one number gives another count.
        set.places.count = NULL.span;
    }

    let size = ("200m", "256Mi");
    let mut waiter = container("wait-gcs-ready", size, size);
    let main = set.template.spec().get("containers").items().first();
    if let Some(main) = main.filter(|main| main.has("securityContext")) {
        waiter.set("securityContext", main.get("securityContext").clone());
    }
    parts::add_init_container(&mut set, waiter);
    set
}

fn unmodelled(spec: &YamlNode) -> Vec<Assumption> {
    let additions = [
        (spec.get("historyServerOptions"), "its collector sidecars"),
        (
            spec.at("gcsFaultToleranceOptions.storage"),
            "its head's volume",
        ),
    ];
    let given = additions.into_iter().filter(|(key, _)| !key.is_null());
    let assumption = |(key, what): (&YamlNode, &str)| {
        assumed(
            Impact::MayNotStart,
            key.span,
            format!("there is room for {what}"),
        )
        .help("Slotwise does not add this to the pods.")
    };
    given.map(assumption).collect()
}
