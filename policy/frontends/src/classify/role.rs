//! What a file that someone drops on the page is for.

use super::{Class, classify};
use slotwise_api::{DumpSort, Kind, Role};
use slotwise_cluster::dump::is_description;
use slotwise_cluster::replies;
use slotwise_cluster::slim::SNAPSHOT_KIND;
use slotwise_document::{Findings, Origin, Source, YamlNode, objects};

/// Only the API server, kubectl or a snapshot writes these.
const DUMP_MARKS: [&str; 8] = [
    "\"allocatable\"",
    " allocatable:",
    "NodeList",
    "PodList",
    "NamespaceList",
    "SlotwiseSnapshot",
    "\"qosClass\"",
    " qosClass:",
];

/// A text that cannot be read gets the role whose reader will explain it best.
pub fn role_of(text: &str) -> Role {
    if text.starts_with("NAME")
        || is_description(text)
        || DUMP_MARKS.iter().any(|mark| text.contains(mark))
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
    let is_cut_list = text.contains("\"items\"");
    if classes().any(|class| matches!(class, Class::PoolConfig)) {
        Role::Config
    } else if objects(&documents).any(|object| is_to_submit(object, is_list)) {
        Role::Task
    } else if is_list || is_cut_list || objects(&documents).next().is_some_and(is_stored) {
        Role::Cluster
    } else if classes().any(|class| !matches!(class, Class::Unknown))
        || (documents.is_empty() && is_like_a_task(text))
    {
        Role::Task
    } else {
        Role::Config
    }
}

/// For a text that cannot be parsed.
fn is_like_a_task(text: &str) -> bool {
    let of_tasks = [
        "searcher",
        "entrypoint",
        "idle_timeout",
        "resources",
        "environment",
        "spec",
    ];
    of_tasks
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

pub fn sort_of(text: &str) -> DumpSort {
    let opening = text
        .get(..text.floor_char_boundary(4096))
        .unwrap_or_default();
    let documents = || Source::read(text, Origin::Task, &mut Findings::default()).documents;
    if opening.contains(SNAPSHOT_KIND) {
        DumpSort::Snapshot
    } else if replies::starts_like_a_reply(text)
        || (!opening.contains("apiVersion") && documents().first().is_some_and(replies::is_reply))
    {
        DumpSort::Reply
    } else {
        DumpSort::Objects
    }
}

/// Keys that few files but ours have at the top.
const OWN_KEYS: [&str; 10] = [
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

/// Whether a file that nobody has named is a task, a manifest or a pool config, even a broken one.
pub fn is_to_be_checked(text: &str) -> bool {
    let documents = Source::read(text, Origin::Task, &mut Findings::default()).documents;
    if documents.is_empty() {
        // It cannot be parsed.
        return OWN_KEYS.iter().any(|key| starts_a_line(text, key))
            && role_of(text) != Role::Cluster;
    }
    let is_ours = |object: &YamlNode| match classify(object, None) {
        Class::Unknown => false,
        Class::Task(_) => is_clearly_a_task(object),
        Class::Foreign => object.has("apiVersion") && (object.has("kind") || object.has("spec")),
        _ => true,
    };
    let is_dump = documents.iter().any(|each| each.has("items")) && role_of(text) == Role::Cluster;
    !is_dump && !documents.iter().any(replies::is_reply) && objects(&documents).any(is_ours)
}

/// Many files have a `name` and a `description`.
fn is_clearly_a_task(object: &YamlNode) -> bool {
    let nested = [
        "resources.slots",
        "resources.slots_per_trial",
        "resources.resource_pool",
        "environment.pod_spec",
        "environment.image",
    ];
    let own = OWN_KEYS.iter().filter(|key| **key != "apiVersion");
    own.chain(&nested).any(|path| !object.at(path).is_null())
}

fn kind_of(object: &YamlNode) -> Option<Kind> {
    Kind::of(object.get("apiVersion").text(), object.get("kind").text())
}

fn has_been_created(object: &YamlNode) -> bool {
    let metadata = object.get("metadata");
    metadata.has("uid") || metadata.has("resourceVersion")
}

/// A workload that someone wrote, whatever comes with it. The pods of a list are a cluster's.
fn is_to_submit(object: &YamlNode, is_in_list: bool) -> bool {
    let is_listed_pod = is_in_list && kind_of(object) == Some(Kind::Pod);
    matches!(classify(object, None), Class::Workload(_))
        && !(is_listed_pod || has_been_created(object) || is_stored(object))
}

fn is_stored(object: &YamlNode) -> bool {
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
fn a_quota_goes_by_who_wrote_it() {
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
