//! Replays what a real cluster-autoscaler did, from `oracle/autoscaler.jsonl`. The first line has its version.
//!
//! A line with `items` starts a cluster. Each line after it is one workload on that cluster: how many of its pods
//! were `bound` in the end, the nodes that were `added` to each group, and the groups that the expander had as
//! `options`.

use super::assumed;
use crate::common::{check, errors, fixture, site};
use serde_json::{Value, json};
use slotwise_policy::{Report, Site, Verdict, WaitsFor};

fn load(line: &Value) -> Site {
    let mut site = site("", line["items"].as_array().unwrap());
    let settings =
        json!({"nodeTemplates": line["nodeTemplates"], "extendedResourceToleration": false});
    let found = site.load_settings(&settings.to_string());
    assert_eq!(errors(&found), [] as [&str; 0]);
    site
}

fn deployment(line: &Value) -> String {
    let labels = json!({"app": "x"});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "x", "namespace": "default"},
        "spec": {"replicas": line["replicas"], "selector": {"matchLabels": labels},
                 "template": {"metadata": {"labels": labels}, "spec": line["spec"]}}})
    .to_string()
}

/// Whether the report says that new nodes are enough, without any running pod ending.
fn promises_new_nodes(report: &Report) -> bool {
    report.waits_for == [WaitsFor::ScaleUp] || report.summary.contains("lternatively, ")
}

/// Returns each group that the summary says can scale up, with the number of nodes if it gives one.
fn additions(report: &Report) -> Vec<(&str, Option<i64>)> {
    let mut additions = Vec::new();
    for clause in report.summary.split("node group `") {
        if let Some((group, rest)) = clause.split_once("` can scale up by adding ") {
            additions.push((group, rest.split(' ').next().unwrap().parse().ok()));
        }
    }
    additions
}

/// A template may be named after the label of an EKS group, whose full name is `eks-LABEL-ID`.
fn is_named(group: &str, name: &str) -> bool {
    let without_id = group.rsplitn(3, '-').last().unwrap();
    group == name || without_id.strip_prefix("eks-") == Some(name)
}

fn agrees(line: &Value, report: &Report) -> bool {
    let added = line["added"].as_object().unwrap();
    if line["bound"] != line["replicas"] {
        return matches!(report.verdict, Verdict::Waits | Verdict::Never)
            && !promises_new_nodes(report);
    }
    if added.is_empty() {
        return report.verdict == Verdict::Fits;
    }
    // Which option wins depends on the expander, which Slotwise cannot see.
    let options = line["options"].as_array().unwrap();
    let was_an_option = |(name, nodes): &(&str, Option<i64>)| match options.as_slice() {
        [only] => {
            let only = only.as_str().unwrap();
            is_named(only, name) && nodes.is_none_or(|nodes| added[only] == nodes)
        }
        _ => options
            .iter()
            .any(|group| is_named(group.as_str().unwrap(), name)),
    };
    let additions = additions(report);
    promises_new_nodes(report) && !additions.is_empty() && additions.iter().all(was_an_option)
}

#[test]
fn each_workload_gets_the_nodes_that_the_real_autoscaler_added() {
    let mut site = Site::default();
    let (mut agreed, mut assuming, mut wrong) = (0, Vec::new(), Vec::new());
    let text = fixture("oracle/autoscaler.jsonl");
    for (index, line) in text.lines().enumerate().skip(1) {
        let line: Value = serde_json::from_str(line).unwrap();
        if line["items"].is_array() {
            site = load(&line);
            continue;
        }
        let report = check(&mut site, &deployment(&line));
        let is_about_new_nodes = |code: &&str| ["autoscaler", "new-node", "order"].contains(code);
        let described = format!("line {}: {}", index + 1, report.summary);
        if agrees(&line, &report) {
            agreed += 1;
        } else if assumed(&report).iter().any(is_about_new_nodes) {
            assuming.push(described);
        } else {
            wrong.push(described);
        }
    }
    // Some answers depend on what Slotwise is not given, such as the nodes of an empty group without a template.
    assert_eq!(
        (agreed, assuming.len(), wrong.len()),
        (254, 23, 0),
        "wrong:\n{}\nwrong under a stated assumption:\n{}",
        wrong.join("\n"),
        assuming.join("\n")
    );
}
