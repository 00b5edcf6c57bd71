//! Replays what real operators did with each object in `oracle/operators.jsonl`. The first line has their versions.
//! Each other line says who refused the object, or which pods existed after the controllers had settled. A TrainJob's
//! line also has its `runtime`. If the outcome depends on something that no manifest shows, such as
//! Trainer's version, `dependsOn` has words from the assumption that the report must state.

use crate::common::*;
use serde_json::{Map, Value, json};
use slotwise_policy::{Report, Verdict};

/// Returns each container's requests. As in the API server, a limit stands in for a missing request.
fn requests(pod_spec: &Value) -> Value {
    let lists = ["initContainers", "containers"].map(|key| pod_spec[key].as_array());
    let mut by_container = Map::new();
    for container in lists.into_iter().flatten().flatten() {
        let sides = ["limits", "requests"].map(|side| container["resources"][side].as_object());
        let mut amounts = Map::new();
        for (resource, amount) in sides.into_iter().flatten().flatten() {
            let text = amount.as_str().map_or(amount.to_string(), str::to_owned);
            amounts.insert(resource.clone(), text.into());
        }
        let name = container["name"].as_str().unwrap();
        by_container.insert(name.to_owned(), amounts.into());
    }
    by_container.into()
}

fn pods_by_role(report: &Report) -> Value {
    let mut roles = Map::new();
    for set in &report.workloads[0].pod_sets {
        if set.pods > 0 {
            let spec = &set.pod.as_ref().unwrap()["spec"];
            let mut pods = json!({"count": set.pods, "requests": requests(spec), "nodeSelector": spec["nodeSelector"]});
            // Tolerations are recorded only for TrainJobs, whose patches can replace them.
            if let Some(tolerations) = spec["tolerations"].as_array()
                && report.workloads[0].kind == "TrainJob"
            {
                let keys = tolerations.iter().map(|each| each["key"].clone());
                pods["tolerations"] = keys.collect();
            }
            roles.insert(set.name.clone(), pods);
        }
    }
    roles.into()
}

fn agrees(recorded: &Value, report: &Report) -> bool {
    let is_invalid = report.verdict == Verdict::Invalid;
    if let Some(unknown) = recorded["dependsOn"].as_str() {
        let mut assumptions = report.assumes.iter();
        return !is_invalid && assumptions.any(|each| each.message.contains(unknown));
    }
    if is_invalid || recorded["refusedBy"].is_string() {
        return is_invalid && recorded["refusedBy"].is_string();
    }
    if recorded["object"]["spec"]["suspend"] == true {
        return report.verdict == Verdict::Waits && recorded["pods"] == json!({});
    }
    recorded["pods"] == pods_by_role(report)
}

#[test]
fn each_object_is_refused_or_gets_the_pods_that_the_real_operator_made() {
    let nodes = ["a", "b"].map(|rack| node(rack, 16, json!({"rack": rack})));
    let mut site = site("", &nodes);
    let text = fixture("oracle/operators.jsonl");
    let mut disagreements = Vec::new();
    for line in text.lines().skip(1) {
        let recorded: Value = serde_json::from_str(line).unwrap();
        let mut file = recorded["object"].to_string();
        if recorded["runtime"].is_object() {
            file = format!("{file}\n---\n{}", recorded["runtime"]);
        }
        let report = check(&mut site, &file);
        if !agrees(&recorded, &report) {
            disagreements.push(format!("{}: {}", recorded["case"], report.summary));
        }
    }
    assert!(text.lines().count() > 380);
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

#[test]
fn a_train_job_that_trainer_ran_is_not_invalid_without_its_runtime() {
    let mut site = site("", &[node("a", 16, json!({}))]);
    let mut checked = 0;
    for line in fixture("oracle/operators.jsonl").lines().skip(1) {
        let recorded: Value = serde_json::from_str(line).unwrap();
        if recorded["runtime"].is_object() && recorded["pods"].is_object() {
            let report = check(&mut site, &recorded["object"].to_string());
            assert_ne!(
                report.verdict,
                Verdict::Invalid,
                "{}: {}",
                recorded["case"],
                report.summary
            );
            checked += 1;
        }
    }
    assert!(checked > 50);
}
