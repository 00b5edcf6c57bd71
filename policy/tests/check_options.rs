//! The `namespace` and `manager` options of `check`.

use crate::common::{node, site};
use serde_json::json;
use slotwise_policy::repair::{Allowed, repair};
use slotwise_policy::{CheckOptions, Site, Verdict};

const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: train\nspec:\n  containers:\n  \
                   - {name: main, image: app, resources: {limits: {nvidia.com/gpu: 2}}}\n";
const QUOTA: &str = "apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: gpus}\n\
                     spec: {hard: {requests.nvidia.com/gpu: 1}}\n";

fn in_namespace(name: &str) -> CheckOptions {
    slotwise_policy::read_options(&json!({"namespace": name}).to_string()).unwrap()
}

fn site_with_a_small_quota() -> Site {
    let hard = json!({"hard": {"requests.nvidia.com/gpu": "1"}});
    let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "spec": hard, "status": hard,
                       "metadata": {"name": "gpus", "namespace": "small"}});
    site("", &[node("a", 8, json!({})), quota])
}

#[test]
fn only_an_object_without_a_namespace_gets_the_option() {
    let mut site = site_with_a_small_quota();
    let written = POD.replace("name: train", "name: train\n  namespace: large");
    let listed = format!(
        "apiVersion: v1\nkind: List\nitems:\n- {}",
        POD.replace('\n', "\n  ")
    );
    for (text, namespace, verdict) in [
        (POD, "small", Verdict::Never),
        (POD, "large", Verdict::Fits),
        (&listed, "small", Verdict::Never),
        (&written, "small", Verdict::Fits),
    ] {
        let report = site.check(text, &in_namespace(namespace));
        assert_eq!(report.verdict, verdict, "{namespace}: {text}");
    }
}

#[test]
fn a_quota_in_the_file_goes_to_the_same_namespace() {
    let mut site = site_with_a_small_quota();
    let report = site.check(&format!("{QUOTA}---\n{POD}"), &in_namespace("large"));
    assert_eq!(report.verdict, Verdict::Never);
}

#[test]
fn a_fix_never_writes_the_option_into_the_file() {
    let broken = POD.replace("name: train", "name: train\n  lables: {a: b}");
    let (mut site, options) = (site_with_a_small_quota(), in_namespace("large"));
    let repaired = repair(
        &mut |text| site.check(text, &options),
        &broken,
        Allowed::Safe,
    )
    .unwrap();
    assert_eq!(repaired.text, broken.replace("lables", "labels"));
}

#[test]
fn a_manager_without_a_cluster_is_refused_also_without_a_config() {
    let options = slotwise_policy::read_options(r#"{"manager": "typo"}"#).unwrap();
    let report = site_with_a_small_quota().check(POD, &options);
    assert_eq!(
        crate::common::errors(&report.diagnostics),
        ["No cluster is loaded for manager `typo`."]
    );
}
