//! Plain Kubernetes manifests: a Pod, or a controller and its template.

use super::{Launch, Plan, empty_pod};
use crate::admission::{self, SCHEMA};
use crate::document::conform::{Reader, Unknown, missing, one_of};
use crate::document::{Findings, Node, placeholders};

/// Each kind, its API version, and the path to the spec that holds its template.
pub const KINDS: [(&str, &str, &str); 6] = [
    ("Pod", "v1", ""),
    ("Job", "batch/v1", "spec"),
    ("CronJob", "batch/v1", "spec.jobTemplate.spec"),
    ("Deployment", "apps/v1", "spec"),
    ("ReplicaSet", "apps/v1", "spec"),
    ("StatefulSet", "apps/v1", "spec"),
];

/// The field table's name for the object, if it makes pods.
pub fn kind_of(object: &Node) -> Option<&'static str> {
    let named = KINDS
        .iter()
        .find(|(kind, ..)| kind.eq_ignore_ascii_case(object.get("kind").text()));
    // Other API groups use these names too, such as Volcano's Job.
    let group = object
        .get("apiVersion")
        .text()
        .split_once('/')
        .map_or("", |(group, _)| group);
    let unnamed = !object.has("kind") && object.at("spec.containers").is_list();
    named
        .filter(|_| !group.contains('.'))
        .map(|(kind, ..)| *kind)
        .or(unnamed.then_some("Pod"))
}

pub fn plan(object: &Node, kind: &'static str, findings: &mut Findings) -> Plan {
    let (version, path) = KINDS
        .iter()
        .find(|(known, ..)| *known == kind)
        .map(|(_, v, p)| (*v, *p))
        .unwrap_or_default();
    findings.literal_placeholders = true;
    placeholders::scan(object, findings);
    let reader = Reader {
        schema: &SCHEMA,
        name: "Kubernetes",
        unknown: Unknown::Refused,
        folds_case: false,
    };
    let object = reader.conform(object, kind, findings);
    for (key, right) in [("apiVersion", version), ("kind", kind)] {
        if object.has(key) {
            one_of(object.get(key), &[right], key, findings);
        } else {
            findings.add(missing(&object, key).fix(
                format!("Add `{key}: {right}`"),
                crate::document::Change::set(object.span, &[key], right.into()),
            ));
        }
    }
    admission::check_name(&object, findings);
    admission::check(&object, kind, findings);

    let (spec, name) = (
        object.at(path),
        object.at("metadata.name").text().to_owned(),
    );
    let mut launch = Launch {
        namespace: object.at("metadata.namespace").text().to_owned(),
        ..Launch::default()
    };
    if kind == "Pod" {
        launch.pod = object.clone();
        return Plan {
            launch: Some(launch),
            pods: 1,
            span: object.key_span("spec"),
            spec: (object.span, vec!["spec"]),
            ..Plan::default()
        };
    }
    launch.pod = empty_pod();
    spec.get("template")
        .entries()
        .iter()
        .filter(|e| e.value.is_map())
        .for_each(|e| launch.pod.set(&e.key, e.value.clone()));
    for claim in spec.get("volumeClaimTemplates").items().iter().take(100) {
        let claim = claim.at("metadata.name");
        let source = Node::map([(
            "claimName",
            format!("{}-{name}-0", claim.text()).as_str().into(),
        )])
        .with_span(claim.span);
        launch.pod.change(&["spec", "volumes"], &mut |list| {
            list.change_items(&mut |all| all.retain(|v| v.get("name") != claim))
        });
        launch.pod.push_at(
            &["spec", "volumes"],
            Node::map([("name", claim.clone()), ("persistentVolumeClaim", source)]),
        );
    }
    // Selectors may name the labels that the controller adds. No running pod has a new revision's.
    let new = || "new-revision".to_owned();
    launch.labels = match kind {
        "Deployment" => vec![("pod-template-hash", new())],
        "StatefulSet" => vec![("controller-revision-hash", new())],
        "ReplicaSet" => Vec::new(),
        _ => vec![
            ("job-name", name.clone()),
            ("batch.kubernetes.io/job-name", name),
            ("batch.kubernetes.io/controller-uid", new()),
        ],
    };
    let count = spec.get(if kind.ends_with("Job") {
        "parallelism"
    } else {
        "replicas"
    });
    let pods = count
        .int()
        .unwrap_or(1)
        .min(spec.get("completions").int().unwrap_or(i64::MAX))
        .clamp(0, i32::MAX.into());
    Plan {
        launch: Some(launch),
        pods,
        span: count.span.or(spec.key_span("template")),
        count: count.span,
        spec: (spec.span, vec!["template", "spec"]),
        ..Plan::default()
    }
}
