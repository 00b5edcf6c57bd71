//! The pod that KubeSpawner makes from its traits, as far as it decides whether the pod starts.

use super::traits::HOME_CLAIM;
use crate::admission;
use crate::admission::SCHEMA;
use crate::assumption::{Assumption, Impact};
use crate::submission::{Template, empty_pod};
use slotwise_document::conform::{Reader, Unknown};
use slotwise_document::words::quote;
use slotwise_document::{Change, Code, Findings, Span, Value, YamlNode, words};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const NEW_USERS_CLAIM: &str = "claim-new-user-";

/// A trait, and where its value goes in the pod as it is.
const PLAIN: [(&str, &[&str]); 7] = [
    ("extra_annotations", &["metadata", "annotations"]),
    ("extra_labels", &["metadata", "labels"]),
    ("fs_gid", &["spec", "securityContext", "fsGroup"]),
    ("node_selector", &["spec", "nodeSelector"]),
    ("priority_class_name", &["spec", "priorityClassName"]),
    ("scheduler_name", &["spec", "schedulerName"]),
    ("service_account", &["spec", "serviceAccountName"]),
];

/// The same for a trait that is a list, or a map whose values are the items.
const LISTS: [(&str, &[&str]); 10] = [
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

pub fn build(
    traits: &YamlNode,
    findings: &mut Findings,
    assumptions: &mut Vec<Assumption>,
) -> Template {
    let mut pod = empty_pod();
    for (name, path) in PLAIN {
        let value = traits.get(name);
        if !value.is_unset() && *value != YamlNode::map([]) {
            pod.set_at(path, value.clone());
        }
    }
    pod.push_at(&["spec", "containers"], notebook(traits, findings));
    for (name, path) in LISTS {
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
    template.claim_templates = settle_claims(&mut pod, traits, assumptions);
    fill_in_names(&mut pod);
    // KubeSpawner's client does not ask the API server to be strict.
    let reader = Reader {
        schema: &SCHEMA,
        name: "Kubernetes",
        unknown: Unknown::Ignored,
        folds_case: false,
    };
    template.pod = reader.conform(&pod, "Pod", findings);
    leave_out_mounts(&mut template.pod);
    admission::check(&template.pod, "Pod", findings);
    template
}

pub fn lists_objects(name: &str) -> bool {
    LISTS.iter().any(|(known, _)| *known == name)
}

/// Those of a map are in the order of their keys.
pub fn items(list: &YamlNode) -> Vec<&YamlNode> {
    let mut entries: Vec<_> = list.entries().iter().collect();
    entries.sort_by_key(|entry| &entry.key);
    let keyed = entries.into_iter().map(|entry| &entry.value);
    list.items()
        .iter()
        .chain(keyed)
        .filter(|item| !item.is_null())
        .collect()
}

/// KubeSpawner takes Python's spelling too, for the outermost keys of an object.
pub fn camel_cased(object: &YamlNode) -> YamlNode {
    let mut object = object.clone();
    if let Value::Map(entries) = &mut object.value {
        for entry in entries.iter_mut().filter(|entry| entry.key.contains('_')) {
            let mut words = entry.key.split('_');
            let first = words.next().unwrap_or_default().to_owned();
            entry.key = words.fold(first, |key, word| match word {
                "ipc" | "pid" | "fqdn" => key + &word.to_uppercase(),
                _ => {
                    let (head, tail) = word.split_at_checked(1).unwrap_or((word, ""));
                    key + &head.to_uppercase() + tail
                }
            });
        }
    }
    object
}

/// Each key of `changes` takes the place of the whole field.
fn replace(target: &mut YamlNode, path: &[&str], changes: &YamlNode) {
    for entry in camel_cased(changes).entries() {
        target.change(path, &mut |map| {
            map.remove(&entry.key);
            map.change_entries(&mut |entries| entries.push(entry.clone()));
        });
    }
}

fn notebook(traits: &YamlNode, findings: &mut Findings) -> YamlNode {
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
                // It is not written as a quantity, so a fix for one would break it.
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
    if written.is_null() || written.number().is_some() {
        return written.number().map(|_| written.clone());
    }
    let text = written.text();
    let meant = match text.strip_suffix('m') {
        Some(millis) => millis.parse().ok().map(|millis: f64| millis / 1000.0),
        None => text.parse().ok(),
    };
    let mut finding = Code::InvalidQuantity
        .at(
            written.span,
            "JupyterHub takes only a plain number of CPUs, and fails on this.",
        )
        .help("Write it as `0.5` or `2`, without quotes.");
    if let Some(meant) = meant.filter(|meant| meant.is_finite()) {
        let change = Change::Replace(written.span, YamlNode::new(Value::Float(meant)));
        finding = finding.fix(format!("Change to {meant}"), change).safe();
    }
    findings.add(finding);
    None
}

/// To JupyterHub, `1G` is 1024 times 1024 times 1024.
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
        return Some(YamlNode::from(amount as i64));
    }
    if !written.is_null() {
        let meant = written
            .text()
            .trim_end_matches(['i', 'B', 'b'])
            .to_uppercase();
        let finding = Code::InvalidQuantity
            .at(written.span, format!("JupyterHub fails on {} as an amount of memory.", words::quote(written.text())))
            .help("Write a number of bytes, or end it in `K`, `M`, `G` or `T`, which are powers of 1024.");
        findings.add(match parse(&meant) {
            Some(_) => finding.suggest(Some(&meant)).safe(),
            None => finding,
        });
    }
    None
}

/// The home is a new user's, so its claim is made now. Any other claim that goes by the user is not followed.
fn settle_claims(
    pod: &mut YamlNode,
    traits: &YamlNode,
    assumptions: &mut Vec<Assumption>,
) -> Vec<YamlNode> {
    let mut made = Vec::new();
    if !pod.at("spec.volumes").is_list() {
        return made;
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
                    made.push(home_claim(volume.get("name"), traits));
                } else if claim.text().contains('{') {
                    let condition = format!("the user's {} can be mounted", quote(claim.text()));
                    let assumption =
                        Assumption::new("volume-source", Impact::MayNotStart, condition);
                    assumptions.push(
                        assumption
                            .at(claim.span)
                            .help("Its name depends on the user."),
                    );
                    volume.remove("persistentVolumeClaim");
                    volume.set("emptyDir", YamlNode::map([]));
                }
            }
        });
    });
    made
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

/// Puts a name in place of each of KubeSpawner's fields, such as `{username}`.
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

/// They decide nothing, and may name volumes that Python or another values file adds.
fn leave_out_mounts(pod: &mut YamlNode) {
    for key in ["initContainers", "containers"] {
        if pod.get("spec").get(key).is_list() {
            pod.change(&["spec", key], &mut |list| {
                list.change_items(&mut |all| {
                    all.iter_mut().for_each(|each| each.remove("volumeMounts"))
                });
            });
        }
    }
}
