//! Decides whether a file is a cluster dump, a pool config, or a task to check.

use super::{Class, classify};
use crate::platforms::determined;
use slotwise_api::{Kind, Role};
use slotwise_cluster::dump::{is_description, starts_with_kubectl_output};
use slotwise_cluster::replies;
use slotwise_document::{Findings, Origin, Source, YamlNode, objects};

/// Text that appears only in the output of the API server or kubectl, or in a snapshot.
const DUMP_MARKERS: [&str; 8] = [
    "\"allocatable\"",
    " allocatable:",
    "NodeList",
    "PodList",
    "NamespaceList",
    "SlotwiseSnapshot",
    "\"qosClass\"",
    " qosClass:",
];

/// A text that cannot be parsed gets the role whose reader will give the most useful error.
pub fn role_of(text: &str) -> Role {
    if text.starts_with("NAME")
        || is_description(text)
        || starts_with_kubectl_output(text)
        || DUMP_MARKERS.iter().any(|mark| text.contains(mark))
    {
        return Role::Cluster;
    }
    let documents = Source::read(text, Origin::Task, &mut Findings::default()).documents;
    let is_reply = match documents.first() {
        Some(first) => replies::is_reply(first),
        None => replies::starts_like_a_reply(text),
    };
    if is_reply || text.trim_start().starts_with('<') {
        return Role::Cluster;
    }
    let classes = || objects(&documents).map(|object| classify(object, None));
    let is_list = documents.iter().any(|each| each.has("items"));
    let is_truncated_list = text.contains("\"items\"");
    if classes().any(|class| matches!(class, Class::PoolConfig)) {
        Role::Config
    } else if objects(&documents).any(|object| is_user_workload(object, is_list)) {
        Role::Task
    } else if is_list
        || is_truncated_list
        || objects(&documents).next().is_some_and(is_from_cluster)
    {
        Role::Cluster
    } else if classes().any(|class| !matches!(class, Class::Unknown))
        || (documents.is_empty() && is_like_a_task(text))
    {
        Role::Task
    } else {
        Role::Config
    }
}

/// Guesses whether a text that cannot be parsed was meant to be a task or a manifest.
fn is_like_a_task(text: &str) -> bool {
    let task_keys = [
        "searcher",
        "entrypoint",
        "idle_timeout",
        "resources",
        "environment",
        "spec",
    ];
    task_keys
        .iter()
        .any(|key| starts_a_line(text, &format!("{key}:")))
}

fn starts_a_line(text: &str, key: &str) -> bool {
    let mut lines = text.lines();
    lines.any(|line| {
        line.trim_start_matches(['\u{feff}', '{', '"'])
            .starts_with(key)
    })
}

/// Top-level keys that are rare outside the files that Slotwise checks.
const DISTINCTIVE_KEYS: [&str; 10] = [
    "apiVersion",
    "searcher",
    "entrypoint",
    "bind_mounts",
    "idle_timeout",
    "tensorboard_args",
    "resource_manager",
    "resource_pools",
    "singleuser",
    "profiles",
];

/// Whether a file that was found in a folder is a task, a manifest or a pool config, even a broken one.
pub fn is_to_be_checked(text: &str) -> bool {
    let documents = Source::read(text, Origin::Task, &mut Findings::default()).documents;
    if documents.is_empty() {
        // The text cannot be parsed.
        return DISTINCTIVE_KEYS.iter().any(|key| starts_a_line(text, key))
            && role_of(text) != Role::Cluster;
    }
    let is_checkable = |object: &YamlNode| match classify(object, None) {
        Class::Unknown => false,
        Class::Task(_) => is_clearly_a_task(object),
        Class::UnknownKind => {
            object.has("apiVersion") && (object.has("kind") || object.has("spec"))
        }
        _ => true,
    };
    let is_dump = documents.iter().any(|each| each.has("items")) && role_of(text) == Role::Cluster;
    !is_dump && !documents.iter().any(replies::is_reply) && objects(&documents).any(is_checkable)
}

/// Whether the document is for another tool. A CI workflow or a `Chart.yaml` has a `name`, as a task has.
pub fn is_for_another_tool(object: &YamlNode) -> bool {
    match classify(object, None) {
        Class::Unknown => true,
        Class::Task(_) => !is_clearly_a_task(object) && determined::has_mostly_other_keys(object),
        _ => false,
    }
}

/// Whether the object has a key that only a task has. Many other files have `name` and `description`.
pub fn is_clearly_a_task(object: &YamlNode) -> bool {
    let nested = [
        "resources.slots",
        "resources.slots_per_trial",
        "resources.resource_pool",
        "environment.pod_spec",
        "environment.image",
    ];
    let own = DISTINCTIVE_KEYS.iter().filter(|key| **key != "apiVersion");
    own.chain(&nested).any(|path| !object.at(path).is_null())
}

fn kind_of(object: &YamlNode) -> Option<Kind> {
    let kind = Kind::of(object.get("apiVersion").text(), object.get("kind").text());
    // A Job that was exported from a cluster is still a file to check.
    kind.filter(|kind| !Kind::CONTROLLERS.contains(kind))
}

fn has_been_created(object: &YamlNode) -> bool {
    let metadata = object.get("metadata");
    metadata.has("uid") || metadata.has("resourceVersion")
}

/// Whether the object is a workload that a user wrote. A Pod in a List counts as part of a dump.
fn is_user_workload(object: &YamlNode, is_in_list: bool) -> bool {
    let is_listed_pod = is_in_list && kind_of(object) == Some(Kind::Pod);
    matches!(classify(object, None), Class::Workload(_))
        && !(is_listed_pod || has_been_created(object) || is_from_cluster(object))
}

/// Whether the object appears to come from a cluster.
fn is_from_cluster(object: &YamlNode) -> bool {
    match kind_of(object) {
        Some(Kind::Node | Kind::Namespace) => true,
        Some(Kind::Pod) => {
            object.at("spec.nodeName").str().is_some()
                && (object.has("status") || has_been_created(object))
        }
        Some(_) => has_been_created(object),
        None => object.get("kind").text() == "Status",
    }
}

#[test]
fn a_quota_is_a_dump_only_if_it_comes_from_a_cluster() {
    let own = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: a}}";
    let stored = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: a, uid: b}}";
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: a}}";
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: a}}";
    let list = |items: &str| format!("apiVersion: v1\nkind: List\nitems: [{items}]");
    for (text, role) in [
        (stored.to_owned(), Role::Cluster),
        (list(stored), Role::Cluster),
        (own.to_owned(), Role::Task),
        (format!("{stored}\n---\n{job}"), Role::Task),
        (format!("{namespace}\n---\n{own}\n---\n{job}"), Role::Task),
        (list(&format!("{own}, {job}")), Role::Task),
    ] {
        assert_eq!(role_of(&text), role, "{text}");
    }
}
