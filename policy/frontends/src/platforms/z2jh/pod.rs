//! Builds the pod that KubeSpawner makes from its traits, with only the fields that decide whether
//! the pod starts.
//!
//! Follows KubeSpawner's `make_pod` and `make_pvc` in `kubespawner/objects.py`, and
//! `update_k8s_model` in `kubespawner/utils.py`.

use super::traits::HOME_CLAIM;
use crate::admission;
use crate::admission::SCHEMA;
use crate::assumption::{Assumption, Impact};
use crate::submission::{Template, empty_pod};
use slotwise_cluster::Resource;
use slotwise_document::conform::{Reader, Unknown};
use slotwise_document::words::quote;
use slotwise_document::{Change, Code, Findings, Span, Value, YamlNode, words};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const NEW_USERS_CLAIM: &str = "claim-new-user-";

/// The traits that are copied into the pod unchanged, each with its path in the pod.
const COPIED_TRAITS: [(&str, &[&str]); 7] = [
    ("extra_annotations", &["metadata", "annotations"]),
    ("extra_labels", &["metadata", "labels"]),
    ("fs_gid", &["spec", "securityContext", "fsGroup"]),
    ("node_selector", &["spec", "nodeSelector"]),
    ("priority_class_name", &["spec", "priorityClassName"]),
    ("scheduler_name", &["spec", "schedulerName"]),
    ("service_account", &["spec", "serviceAccountName"]),
];

/// The traits that hold several objects, as a list or as the values of a map, each with the path of
/// its list in the pod.
const LIST_TRAITS: [(&str, &[&str]); 10] = [
    ("extra_containers", &["spec", "containers"]),
    ("init_containers", &["spec", "initContainers"]),
    (
        "node_affinity_preferred",
        &["spec", "affinity", "nodeAffinity", PREFERRED],
    ),
    (
        "node_affinity_required",
        &[
            "spec",
            "affinity",
            "nodeAffinity",
            REQUIRED,
            "nodeSelectorTerms",
        ],
    ),
    (
        "pod_affinity_preferred",
        &["spec", "affinity", "podAffinity", PREFERRED],
    ),
    (
        "pod_affinity_required",
        &["spec", "affinity", "podAffinity", REQUIRED],
    ),
    (
        "pod_anti_affinity_preferred",
        &["spec", "affinity", "podAntiAffinity", PREFERRED],
    ),
    (
        "pod_anti_affinity_required",
        &["spec", "affinity", "podAntiAffinity", REQUIRED],
    ),
    ("tolerations", &["spec", "tolerations"]),
    ("volumes", &["spec", "volumes"]),
];

pub(super) fn build(
    traits: &YamlNode,
    findings: &mut Findings,
    assumptions: &mut Vec<Assumption>,
) -> Template {
    let mut pod = empty_pod();
    for (name, path) in COPIED_TRAITS {
        let value = traits.get(name);
        if !value.is_unset() && *value != YamlNode::map([]) {
            pod.set_at(path, value.clone());
        }
    }
    pod.push_at(
        &["spec", "containers"],
        notebook_container(traits, findings),
    );
    for (name, path) in LIST_TRAITS {
        for item in items(traits.get(name)) {
            pod.push_at(path, camel_cased(item));
        }
    }
    replace(
        &mut pod,
        &["spec", "securityContext"],
        traits.get("pod_security_context"),
    );
    replace(&mut pod, &["spec"], traits.get("extra_pod_config"));
    pod.drop_nulls();

    let mut template = Template {
        namespace: traits.get("namespace").text().to_owned(),
        namespace_span: traits.get("namespace").span,
        labels: vec![
            ("app", "jupyterhub".to_owned()),
            ("component", "singleuser-server".to_owned()),
        ],
        ..Template::default()
    };
    template.claim_templates = resolve_claims(&mut pod, traits, assumptions);
    fill_in_names(&mut pod);
    // KubeSpawner does not ask for strict field validation, so the API server ignores unknown
    // fields.
    let reader = Reader {
        schema: &SCHEMA,
        name: "Kubernetes",
        unknown: Unknown::Ignored,
        folds_case: false,
    };
    template.pod = reader.conform(&pod, "Pod", findings);
    remove_volume_mounts(&mut template.pod);
    admission::check(&template.pod, "Pod", findings);
    template
}

/// Whether the trait holds several Kubernetes objects.
pub(super) fn lists_objects(name: &str) -> bool {
    LIST_TRAITS.iter().any(|(known, _)| *known == name)
}

/// The objects in a trait that is a list or a map. The values of a map are sorted by key.
pub(super) fn items(list: &YamlNode) -> Vec<&YamlNode> {
    let mut entries: Vec<_> = list.entries().iter().collect();
    entries.sort_by_key(|entry| &entry.key);
    let keyed = entries.into_iter().map(|entry| &entry.value);
    list.items()
        .iter()
        .chain(keyed)
        .filter(|item| !item.is_null())
        .collect()
}

/// Renames the top-level keys of an object from snake_case to camelCase. KubeSpawner accepts both.
pub(super) fn camel_cased(object: &YamlNode) -> YamlNode {
    let mut object = object.clone();
    if let Value::Map(entries) = &mut object.value {
        for entry in entries {
            if entry.key.contains('_') {
                entry.key = camel_case(&entry.key);
            }
        }
    }
    object
}

fn camel_case(snake_case: &str) -> String {
    let mut words = snake_case.split('_');
    let mut key = words.next().unwrap_or_default().to_owned();
    for word in words {
        if matches!(word, "ipc" | "pid" | "fqdn") {
            key += &word.to_uppercase();
        } else {
            let (head, tail) = word.split_at_checked(1).unwrap_or((word, ""));
            key += &head.to_uppercase();
            key += tail;
        }
    }
    key
}

/// Each key of `changes` replaces the whole field of that name in the map at `path`.
fn replace(target: &mut YamlNode, path: &[&str], changes: &YamlNode) {
    for entry in camel_cased(changes).entries() {
        target.change(path, &mut |map| {
            map.remove(&entry.key);
            map.change_entries(&mut |entries| entries.push(entry.clone()));
        });
    }
}

fn notebook_container(traits: &YamlNode, findings: &mut Findings) -> YamlNode {
    let image = traits.get("image").non_empty().unwrap_or("notebook");
    let mut container = YamlNode::map([("name", "notebook".into()), ("image", image.into())]);
    let sides = [
        (
            "requests",
            "cpu_guarantee",
            "mem_guarantee",
            "extra_resource_guarantees",
        ),
        ("limits", "cpu_limit", "mem_limit", "extra_resource_limits"),
    ];
    for (side, cpu, memory, extra) in sides {
        let amounts = [
            ("cpu", cores(traits.get(cpu), findings), cpu),
            ("memory", bytes(traits.get(memory), findings), memory),
        ];
        for (resource, amount, name) in amounts {
            if let Some(amount) = amount.filter(|amount| amount.number() != Some(0.0)) {
                // The trait is not written as a Kubernetes quantity, so a fix that writes a
                // quantity there would break it.
                let span = Span {
                    editable: false,
                    ..traits.get(name).span
                };
                container.set_at(&["resources", side, resource], amount.with_span(span));
            }
        }
        for entry in traits.get(extra).entries() {
            container.change(&["resources", side], &mut |amounts| {
                amounts.remove(&entry.key);
                amounts.change_entries(&mut |entries| entries.push(entry.clone()));
            });
        }
    }
    let security = [
        ("runAsUser", "uid"),
        ("runAsGroup", "gid"),
        ("privileged", "privileged"),
        ("allowPrivilegeEscalation", "allow_privilege_escalation"),
    ];
    for (key, name) in security {
        container.set_at(&["securityContext", key], traits.get(name).clone());
    }
    replace(
        &mut container,
        &["securityContext"],
        traits.get("container_security_context"),
    );
    replace(&mut container, &[], traits.get("extra_container_config"));
    container
}

fn cores(written: &YamlNode, findings: &mut Findings) -> Option<YamlNode> {
    if written.is_null() {
        return None;
    }
    if written.number().is_some() {
        return Some(written.clone());
    }
    let text = written.text();
    let meant = match text.strip_suffix('m') {
        Some(millis) => millis.parse().ok().map(|millis: f64| millis / 1000.0),
        None => text.parse().ok(),
    };
    let mut finding = Code::InvalidQuantity
        .at(
            written.span,
            "JupyterHub fails because this amount of CPU is not a plain number.",
        )
        .help("Write a number of cores without quotes or a unit, such as `0.5` or `2`.");
    if let Some(meant) = meant.filter(|meant| meant.is_finite()) {
        let change = Change::Replace(written.span, YamlNode::new(Value::Float(meant)));
        finding = finding.fix(format!("Change to {meant}"), change).safe();
    }
    findings.add(finding);
    None
}

/// Reads an amount of memory as JupyterHub does: `1G` is 1024 × 1024 × 1024 bytes.
fn bytes(written: &YamlNode, findings: &mut Findings) -> Option<YamlNode> {
    let parse = |text: &str| {
        let (unit, power) = ['K', 'M', 'G', 'T']
            .into_iter()
            .zip(1..)
            .find(|(unit, _)| text.ends_with(*unit))?;
        let number: f64 = text.strip_suffix(unit)?.trim().parse().ok()?;
        Some(number * 1024_f64.powi(power))
    };
    if let Some(amount) = written.number().or_else(|| parse(written.text())) {
        // KubeSpawner sends the same amount as a number of bytes, which is harder to read.
        let quantity = Resource::MEMORY.quantity(amount as i64);
        return Some(if quantity.ends_with('i') {
            quantity.as_str().into()
        } else {
            YamlNode::from(amount as i64)
        });
    }
    if !written.is_null() {
        let meant = written
            .text()
            .trim_end_matches(['i', 'B', 'b'])
            .to_uppercase();
        let finding = Code::InvalidQuantity
            .at(
                written.span,
                format!(
                    "JupyterHub fails because it cannot read {} as an amount of memory.",
                    words::quote(written.text())
                ),
            )
            .help(
                "Write a number of bytes, or use the unit `K`, `M`, `G` or `T`. In \
                 JupyterHub, `1G` is 1 GiB.",
            );
        findings.add(match parse(&meant) {
            Some(_) => finding.suggest(Some(&meant)).safe(),
            None => finding,
        });
    }
    None
}

/// Returns the PersistentVolumeClaim that KubeSpawner makes for a new user's home. Any other claim
/// whose name depends on the user cannot be looked up, so it becomes an assumption.
fn resolve_claims(
    pod: &mut YamlNode,
    traits: &YamlNode,
    assumptions: &mut Vec<Assumption>,
) -> Vec<YamlNode> {
    let mut new_claims = Vec::new();
    if !pod.at("spec.volumes").is_list() {
        return new_claims;
    }
    pod.change(&["spec", "volumes"], &mut |list| {
        list.change_items(&mut |volumes| {
            for volume in volumes {
                let claim = volume.at("persistentVolumeClaim.claimName").clone();
                if claim.text() == HOME_CLAIM && traits.get("storage_pvc_ensure").is_true() {
                    let name = format!("{NEW_USERS_CLAIM}0");
                    volume.set_at(
                        &["persistentVolumeClaim", "claimName"],
                        name.as_str().into(),
                    );
                    fill_in_names(volume);
                    new_claims.push(home_claim(volume.get("name"), traits));
                } else if claim.text().contains('{') {
                    let condition = format!(
                        "the user's PersistentVolumeClaim {} can be mounted",
                        quote(claim.text())
                    );
                    let assumption =
                        Assumption::new("volume-source", Impact::MayNotStart, condition);
                    assumptions.push(assumption.at(claim.span).help(
                        "The name of the PersistentVolumeClaim depends on the user, \
                                 so Slotwise cannot look it up.",
                    ));
                    volume.remove("persistentVolumeClaim");
                    volume.set("emptyDir", YamlNode::map([]));
                }
            }
        });
    });
    new_claims
}

fn home_claim(volume: &YamlNode, traits: &YamlNode) -> YamlNode {
    let series = YamlNode::map([
        ("prefix", NEW_USERS_CLAIM.into()),
        ("start", 0.into()),
        ("end", 1.into()),
    ]);
    let mut claim = YamlNode::map([("series", series)]);
    claim.set_at(&["metadata", "name"], volume.clone());
    let fields: [(&[&str], &str); 3] = [
        (&["spec", "accessModes"], "storage_access_modes"),
        (&["spec", "storageClassName"], "storage_class"),
        (
            &["spec", "resources", "requests", "storage"],
            "storage_capacity",
        ),
    ];
    for (path, name) in fields {
        claim.set_at(path, traits.get(name).clone());
    }
    claim.drop_nulls();
    claim
}

/// Replaces each of KubeSpawner's template fields, such as `{username}`, with an example name.
fn fill_in_names(node: &mut YamlNode) {
    const FIELDS: [&str; 14] = [
        "username",
        "userid",
        "servername",
        "user_server",
        "pod_name",
        "pvc_name",
        "namespace",
        "hubnamespace",
        "escaped_username",
        "escaped_servername",
        "escaped_user_server",
        "safe_username",
        "unescaped_username",
        "unescaped_servername",
    ];
    match &mut node.value {
        Value::Str(text) if text.contains('{') => {
            for field in FIELDS {
                *text = text.replace(&format!("{{{field}}}"), "new-user");
            }
        }
        _ => node.change_children(&mut fill_in_names),
    }
}

/// Volume mounts do not affect scheduling, and may name volumes that custom Python or another
/// values file adds.
fn remove_volume_mounts(pod: &mut YamlNode) {
    for key in ["initContainers", "containers"] {
        if pod.get("spec").get(key).is_list() {
            pod.change(&["spec", key], &mut |list| {
                list.change_children(&mut |container| container.remove("volumeMounts"));
            });
        }
    }
}
