//! Fragments, Helm's test hooks, and files that are not checked.

use crate::common::*;
use serde_json::json;
use slotwise_policy::{CheckOptions, NotChecked, Report, Severity, Site, Verdict};

fn four_gpus() -> Site {
    site("", &[node("a", 4, json!({}))])
}

fn as_fragment(text: &str) -> Report {
    let options = CheckOptions {
        fragment: true,
        ..CheckOptions::default()
    };
    four_gpus().check(text, &options)
}

fn deployment(spec: &str) -> String {
    format!("{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: a}}, spec: {spec}}}")
}

fn pod_with(name: &str, gpus: i64, annotations: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, annotations: {{{annotations}}}}}, \
         spec: {{containers: [{{name: a, image: a, resources: {{limits: {{nvidia.com/gpu: {gpus}}}}}}}]}}}}\n"
    )
}

#[test]
fn what_a_fragment_lacks_is_no_error() {
    for spec in [
        "{replicas: 2}",
        "{template: {spec: {containers: [{name: a}]}}}",
        "{selector: {matchLabels: {app: a}}, template: {spec: {containers: [{name: a, image: a}]}}}",
        "{template: {spec: {containers: [{name: a, volumeMounts: [{name: data, mountPath: /d}]}]}}}",
    ] {
        let text = deployment(spec);
        assert_eq!(check(&mut four_gpus(), &text).verdict, Verdict::Invalid);
        let report = as_fragment(&text);
        assert_eq!(
            (report.verdict, codes(&report.diagnostics)),
            (Verdict::Valid, vec![]),
            "{spec}"
        );
    }
}

#[test]
fn what_a_fragment_writes_wrongly_is_an_error() {
    for (spec, code) in [
        ("{replicas: two}", "wrong-type"),
        ("{replcas: 2}", "unknown-field"),
        (
            "{template: {spec: {containers: [{name: a, resources: {limits: {memory: 4GB}}}]}}}",
            "invalid-quantity",
        ),
        (
            "{selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: b}}}}",
            "invalid-value",
        ),
    ] {
        let report = as_fragment(&deployment(spec));
        assert_eq!(
            (report.verdict, codes(&report.diagnostics)),
            (Verdict::Invalid, vec![code]),
            "{spec}"
        );
    }
}

#[test]
fn a_fragment_is_not_placed_because_a_patch_may_change_its_pods() {
    for gpus in [1, 8] {
        assert_eq!(
            as_fragment(&pod_with("a", gpus, "")).verdict,
            Verdict::Valid
        );
    }
}

#[test]
fn a_test_hook_takes_no_room() {
    let text = [
        pod_with("first-test", 2, "helm.sh/hook: test"),
        pod_with("second-test", 2, "helm.sh/hook: test"),
        pod_with("app", 2, ""),
    ];
    let report = check(&mut four_gpus(), &text.concat());
    let verdicts: Vec<Verdict> = report.workloads.iter().map(|it| it.verdict).collect();
    assert_eq!(verdicts, [Verdict::Fits; 3]);
}

#[test]
fn an_unknown_file_or_a_limit_is_not_invalid() {
    let pools: Vec<String> = (0..1001).map(|n| format!("{{pool_name: p{n}}}")).collect();
    for (text, why) in [
        ("just some words".to_owned(), NotChecked::UnknownFile),
        (
            "name: ci\non: push\njobs: {}".to_owned(),
            NotChecked::UnknownFile,
        ),
        (
            "apiVersion: v2\nname: a\nversion: 1.0.0".to_owned(),
            NotChecked::UnknownFile,
        ),
        ("[".repeat(200) + &"]".repeat(200), NotChecked::TooLarge),
        ("---\nkind: Pod\n".repeat(20_001), NotChecked::TooLarge),
        (
            format!(
                "resource_manager: {{type: agent}}\nresource_pools: [{}]",
                pools.join(",")
            ),
            NotChecked::TooLarge,
        ),
    ] {
        let report = check(&mut four_gpus(), &text);
        assert_eq!(
            (report.verdict, report.not_checked),
            (Verdict::Valid, Some(why)),
            "{}",
            report.summary
        );
        assert!(
            report.summary.contains("was not checked"),
            "{}",
            report.summary
        );
        assert!(
            report
                .diagnostics
                .iter()
                .all(|it| it.severity != Severity::Error)
        );
    }
}

#[test]
fn the_last_workload_of_a_large_file_is_checked_and_named() {
    let padding = format!("# {}\n", "x".repeat(5 << 20));
    let mut text: String = (0..300)
        .map(|n| pod_with(&format!("p{n}"), 0, ""))
        .collect();
    text += &(padding + &pod_with("last", -1, ""));
    let report = check(&mut Site::default(), &text);
    assert_eq!(
        (report.verdict, report.workloads.len()),
        (Verdict::Invalid, 301)
    );
    assert_eq!(report.document.unwrap().name, "last");
}

#[test]
fn many_small_pods_that_nearly_fill_a_cluster_need_no_arrangement() {
    let nodes: Vec<_> = (0..8)
        .map(|n| node(&format!("n{n}"), 0, json!({})))
        .collect();
    let text: String = (0..800)
        .map(|n| pod_with(&format!("p{n}"), 0, ""))
        .collect();
    let items = [nodes, vec![pod("running", "n0", json!({}))]].concat();
    let report = check(&mut site("", &items), &text);
    assert_eq!((report.verdict, report.assumes), (Verdict::Fits, vec![]));
}
