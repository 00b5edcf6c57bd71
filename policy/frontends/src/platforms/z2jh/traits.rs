//! KubeSpawner's traits: what the chart sets them to, and how an override changes them.
//!
//! Follows the chart's `jupyterhub/files/hub/jupyterhub_config.py` and `jupyterhub/values.yaml`,
//! and KubeSpawner's `_apply_overrides` in `kubespawner/spawner.py` and `recursive_update` in
//! `kubespawner/utils.py`.

use super::SCHEMA;
use slotwise_document::{Value, YamlNode};

/// The names of the chart's scheduler and PriorityClass. In a real cluster, both names start with
/// the name of the Helm release.
pub(super) const SCHEDULER: &str = "user-scheduler";
pub(super) const PRIORITY_CLASS: &str = "priority";
/// KubeSpawner replaces this text with the name of the user's own PersistentVolumeClaim.
pub(super) const HOME_CLAIM: &str = "{pvc_name}";

/// Each trait that comes from `singleuser`, with its path there.
const FROM_SINGLEUSER: [(&str, &str); 27] = [
    ("allow_privilege_escalation", "allowPrivilegeEscalation"),
    ("cpu_guarantee", "cpu.guarantee"),
    ("cpu_limit", "cpu.limit"),
    ("extra_annotations", "extraAnnotations"),
    ("extra_containers", "extraContainers"),
    ("extra_labels", "extraLabels"),
    ("extra_pod_config", "extraPodConfig"),
    ("extra_resource_guarantees", "extraResource.guarantees"),
    ("extra_resource_limits", "extraResource.limits"),
    ("fs_gid", "fsGid"),
    ("image", "image.name"),
    ("init_containers", "initContainers"),
    ("mem_guarantee", "memory.guarantee"),
    ("mem_limit", "memory.limit"),
    ("node_affinity_preferred", "extraNodeAffinity.preferred"),
    ("node_affinity_required", "extraNodeAffinity.required"),
    ("node_selector", "nodeSelector"),
    ("pod_affinity_preferred", "extraPodAffinity.preferred"),
    ("pod_affinity_required", "extraPodAffinity.required"),
    (
        "pod_anti_affinity_preferred",
        "extraPodAntiAffinity.preferred",
    ),
    (
        "pod_anti_affinity_required",
        "extraPodAntiAffinity.required",
    ),
    ("profile_list", "profileList"),
    ("service_account", "serviceAccountName"),
    ("storage_access_modes", "storage.dynamic.storageAccessModes"),
    ("storage_capacity", "storage.capacity"),
    ("storage_class", "storage.dynamic.storageClass"),
    ("uid", "uid"),
];

pub(super) fn is_known(name: &str) -> bool {
    SCHEMA
        .section("Traits")
        .is_some_and(|all| all.field(name).is_some())
}

/// The current name of a trait, which may be written under a deprecated name.
fn current_name(written: &str) -> Option<&str> {
    let name = written
        .strip_prefix("singleuser_")
        .or(written.strip_prefix("user_"))
        .unwrap_or(written);
    let name = if name == "image_spec" { "image" } else { name };
    is_known(name).then_some(name)
}

/// Renames each trait that is written under a deprecated name that KubeSpawner still accepts.
pub(super) fn rename_deprecated(node: &mut YamlNode) {
    let Value::Map(entries) = &mut node.value else {
        return node.change_children(&mut rename_deprecated);
    };
    for entry in entries {
        if let ("kubespawner_override" | "KubeSpawner", Value::Map(traits)) =
            (entry.key.as_str(), &mut entry.value.value)
        {
            for setting in traits {
                if let Some(name) = current_name(&setting.key) {
                    setting.key = name.to_owned();
                }
            }
        }
        rename_deprecated(&mut entry.value);
    }
}

/// The traits that the chart's values set, before any profile.
pub(super) fn of_chart(values: &YamlNode) -> YamlNode {
    let (singleuser, scheduling) = (values.get("singleuser"), values.get("scheduling"));
    let config = values.at("hub.config");
    let mut traits = config.get("Spawner").clone();
    for (name, default) in defaults() {
        traits.set(name, default);
    }
    for (name, path) in FROM_SINGLEUSER {
        let (parent, key) = path.rsplit_once('.').unwrap_or(("", path));
        // An explicit null removes the chart's default.
        if let Some(entry) = singleuser.at(parent).entry(key) {
            traits.set(name, entry.value.clone());
        }
    }
    add_scheduling(scheduling, singleuser, &mut traits);
    add_storage(singleuser.get("storage"), &mut traits);
    if !singleuser.at("cloudMetadata.blockWithIptables").is_false() {
        traits.push_at(&["init_containers"], metadata_blocker(singleuser));
    }
    for entry in config.get("KubeSpawner").entries() {
        traits.set(&entry.key, entry.value.clone());
    }
    traits
}

fn defaults() -> [(&'static str, YamlNode); 7] {
    [
        ("allow_privilege_escalation", false.into()),
        ("fs_gid", 100.into()),
        ("image", "notebook".into()),
        ("mem_guarantee", "1G".into()),
        (
            "storage_access_modes",
            YamlNode::list(vec!["ReadWriteOnce".into()]),
        ),
        ("storage_capacity", "10Gi".into()),
        ("uid", 1000.into()),
    ]
}

fn add_scheduling(scheduling: &YamlNode, singleuser: &YamlNode, traits: &mut YamlNode) {
    if !scheduling.at("userScheduler.enabled").is_false() {
        traits.set("scheduler_name", SCHEDULER.into());
    }
    if scheduling.at("podPriority.enabled").is_true() {
        traits.set("priority_class_name", PRIORITY_CLASS.into());
    }

    let purpose = scheduling.at("userPods.nodeAffinity.matchNodePurpose");
    let requirement = YamlNode::map([
        ("key", "hub.jupyter.org/node-purpose".into()),
        ("operator", "In".into()),
        ("values", YamlNode::list(vec!["user".into()])),
    ]);
    let term = YamlNode::map([("matchExpressions", YamlNode::list(vec![requirement]))]);
    match purpose.text() {
        "ignore" => {}
        "require" => traits.push_at(&["node_affinity_required"], term),
        _ => {
            let preferred = YamlNode::map([("weight", 100.into()), ("preference", term)]);
            traits.push_at(&["node_affinity_preferred"], preferred);
        }
    }

    let dedicated = |key: &str| {
        let fields = [
            ("key", key),
            ("operator", "Equal"),
            ("value", "user"),
            ("effect", "NoSchedule"),
        ];
        YamlNode::map(fields.map(|(field, text)| (field, text.into())))
    };
    let mut tolerations = match scheduling.get("userPods").entry("tolerations") {
        Some(own) => own.value.items().to_vec(),
        None => ["hub.jupyter.org/dedicated", "hub.jupyter.org_dedicated"]
            .map(dedicated)
            .into(),
    };
    tolerations.extend_from_slice(singleuser.get("extraTolerations").items());
    traits.set("tolerations", YamlNode::list(tolerations));
}

fn add_storage(storage: &YamlNode, traits: &mut YamlNode) {
    let claim = match storage.get("type").text() {
        "none" => None,
        "static" => Some(storage.at("static.pvcName").clone()),
        _ => Some(HOME_CLAIM.into()),
    };
    let mut volumes = YamlNode::map([]);
    if let Some(claim) = claim {
        traits.set("storage_pvc_ensure", (claim.text() == HOME_CLAIM).into());
        let source = YamlNode::map([("claimName", claim)]);
        volumes.set(
            "home",
            YamlNode::map([("name", "home".into()), ("persistentVolumeClaim", source)]),
        );
    }
    let extra = storage.get("extraVolumes");
    let listed = extra
        .items()
        .iter()
        .map(|volume| (volume.get("name").text(), volume));
    let keyed = extra
        .entries()
        .iter()
        .map(|entry| (entry.key.as_str(), &entry.value));
    for (key, volume) in listed.chain(keyed) {
        volumes.set(key, volume.clone());
    }
    traits.set("volumes", volumes);
}

/// The chart's init container that blocks the cloud's metadata server. The container is privileged,
/// so Pod Security admission may refuse the pod.
fn metadata_blocker(singleuser: &YamlNode) -> YamlNode {
    let security = YamlNode::map([("privileged", true.into()), ("runAsUser", 0.into())]);
    YamlNode::map([
        ("name", "block-cloud-metadata".into()),
        ("image", "network-tools".into()),
        ("securityContext", security),
        ("resources", singleuser.at("networkTools.resources").clone()),
    ])
}

/// Applies a `kubespawner_override`. A map is merged into a map, and a null in it deletes the key.
/// Any other value replaces the trait.
pub(super) fn apply(traits: &mut YamlNode, overrides: &YamlNode) {
    for entry in overrides.entries() {
        traits.change(&[&entry.key], &mut |own| {
            if entry.value.is_map() && !own.is_list() {
                merge_map(own, &entry.value);
            } else {
                *own = entry.value.clone();
            }
        });
    }
}

fn merge_map(target: &mut YamlNode, new: &YamlNode) {
    target.span = new.span;
    // The target becomes a map even if `new` is empty.
    target.change_entries(&mut |_| {});
    for entry in new.entries() {
        if entry.value.is_map() {
            target.change(&[&entry.key], &mut |own| merge_map(own, &entry.value));
            continue;
        }
        target.change_entries(&mut |entries| {
            entries.retain(|own| own.key != entry.key);
            if !entry.value.is_null() {
                entries.push(entry.clone());
            }
        });
    }
}
