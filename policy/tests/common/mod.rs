pub mod evictable;

use serde_json::{Value, json};
use slotwise_policy::{CheckOptions, Diagnostic, Report, Severity, Site};

pub fn fixture(path: &str) -> String {
    std::fs::read_to_string(format!(
        "{}/../tests/fixtures/{path}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

pub fn value(anything: &impl serde::Serialize) -> Value {
    serde_json::to_value(anything).unwrap()
}

pub fn node(name: &str, gpus: i64, labels: Value) -> Value {
    json!({"kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": {},
           "status": {"allocatable": {"cpu": "32", "memory": "128Gi", "pods": "110", "nvidia.com/gpu": gpus.to_string()}}})
}

pub fn tainted(mut node: Value, key: &str, value: &str, effect: &str) -> Value {
    node["spec"]["taints"] = json!([{"key": key, "value": value, "effect": effect}]);
    node
}

/// Karpenter's, named `gpu`.
pub fn node_pool(requirements: &[Value], limits: Value) -> Value {
    json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "gpu"},
           "spec": {"limits": limits, "template": {"spec": {"requirements": requirements}}}})
}

pub fn pod(name: &str, node: &str, requests: Value) -> Value {
    json!({"kind": "Pod", "metadata": {"name": name, "namespace": "team"},
           "spec": {"nodeName": node, "containers": [{"name": "main", "resources": {"requests": requests}}]}})
}

pub fn list(items: &[Value]) -> Vec<u8> {
    json!({"apiVersion": "v1", "items": items, "kind": "List"})
        .to_string()
        .into_bytes()
}

pub fn site(config: &str, items: &[Value]) -> Site {
    let mut site = Site::default();
    if !config.is_empty() {
        assert_eq!(errors(&site.load_config(config)), [] as [&str; 0]);
    }
    if !items.is_empty() {
        assert_eq!(
            errors(&site.load_cluster(&list(items), None)),
            [] as [&str; 0]
        );
    }
    site
}

pub fn check(site: &mut Site, text: &str) -> Report {
    site.check(text, &CheckOptions::default())
}

pub fn errors(diagnostics: &[Diagnostic]) -> Vec<&str> {
    diagnostics
        .iter()
        .filter(|each| each.severity == Severity::Error)
        .map(|each| each.message.as_str())
        .collect()
}

/// The codes of the errors and warnings.
pub fn codes(diagnostics: &[Diagnostic]) -> Vec<&str> {
    diagnostics
        .iter()
        .filter(|each| each.severity != Severity::Info)
        .map(|each| each.code.as_str())
        .collect()
}

pub fn find<'a>(diagnostics: &'a [Diagnostic], code: &str) -> &'a Diagnostic {
    diagnostics
        .iter()
        .find(|each| each.code == code)
        .unwrap_or_else(|| panic!("no {code} in {diagnostics:#?}"))
}

/// The text that a diagnostic underlines, if it is on one line.
pub fn underlined(text: &str, diagnostic: &Diagnostic) -> String {
    let line: Vec<u16> = text
        .trim_start_matches('\u{feff}')
        .lines()
        .nth(diagnostic.line.unwrap() - 1)
        .unwrap()
        .encode_utf16()
        .collect();
    let end = if diagnostic.end_line == diagnostic.line {
        diagnostic.end_column.unwrap() - 1
    } else {
        line.len()
    };
    String::from_utf16(&line[diagnostic.column.unwrap() - 1..end]).unwrap()
}

pub const CONFIG: &str = include_str!("../../../examples/site/master.yaml");

/// Two A100 nodes (one full, one with 2 free), an idle T4 node, a reserved T4 node and a CPU node.
pub fn cluster() -> Vec<Value> {
    serde_json::from_str::<Value>(include_str!("../../../examples/site/cluster.json")).unwrap()["items"]
        .as_array()
        .unwrap()
        .clone()
}

/// The site that its snapshot opens as.
pub fn reopened(site: &Site) -> Site {
    let snapshot: String = site.snapshot("2026-01-01T00:00:00Z").collect();
    let mut opened = Site::default();
    assert_eq!(
        errors(&opened.load_cluster(snapshot.as_bytes(), None)),
        [] as [&str; 0]
    );
    opened
}
