//! Replays the answers of a real Determined master, which ran on a real Kubernetes control plane.
//!
//! The recording's first line has the versions and the nodes. Each other line has a master config,
//! whether the master started, its pools' sizes, and what became of each task: `refused` by the
//! master, `job-refused` by the API server, `no-job`, or a `job` with its reduced pod.

use crate::common::*;
use serde_json::{Map, Value, json};
use slotwise_policy::{CheckOptions, Report, Site, Verdict};

/// The seed and the position of each task that never gets a Job, and whose pod is invalid too.
/// Slotwise reports the invalid pod, which the real API server never saw.
const WITH_TWO_FAULTS: [(i64, usize); 2] = [(54, 9), (77, 9)];

fn recording() -> (Vec<Value>, Vec<Value>) {
    let text = fixture("oracle/determined.jsonl");
    let mut lines = text
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let nodes = items(&lines.next().unwrap()["nodes"]).to_vec();
    (nodes, lines.collect())
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The site, and whether its config has no errors.
fn stock_site(master: &Value) -> (Site, bool) {
    let mut site = Site::default();
    let settings = r#"{"rules": "determined-0.38", "extendedResourceToleration": false}"#;
    assert_eq!(site.load_settings(settings), []);
    let is_valid = errors(&site.load_config(&master["config"].to_string())).is_empty();
    (site, is_valid)
}

fn without_empty_values(value: Value) -> Value {
    let empty = [json!(null), json!({}), json!([]), json!(""), json!(false)];
    match value {
        Value::Object(fields) => {
            let fields = fields
                .into_iter()
                .map(|(key, field)| (key, without_empty_values(field)));
            Value::Object(fields.filter(|(_, field)| !empty.contains(field)).collect())
        }
        Value::Array(all) => {
            let all = all.into_iter().map(without_empty_values);
            all.filter(|item| *item != json!({})).collect()
        }
        other => other,
    }
}

fn reduce_containers(containers: &Value, volumes: &[Value]) -> Map<String, Value> {
    let mut reduced = Map::new();
    for container in items(containers) {
        let mut mounts = Map::new();
        for mount in items(&container["volumeMounts"]) {
            let volume = volumes
                .iter()
                .find(|volume| volume["name"] == mount["name"])
                .unwrap();
            let source = volume["hostPath"]["path"]
                .as_str()
                .or(volume["persistentVolumeClaim"]["claimName"].as_str());
            let path = mount["mountPath"].as_str().unwrap();
            mounts.insert(path.to_owned(), source.unwrap_or("emptyDir").into());
        }
        let ports = items(&container["ports"]).iter();
        let mut ports: Vec<i64> = ports
            .map(|port| port["containerPort"].as_i64().unwrap())
            .collect();
        ports.sort_unstable();
        let resources = &container["resources"];
        reduced.insert(
            container["name"].as_str().unwrap().to_owned(),
            json!({"image": container["image"], "mounts": mounts, "ports": ports,
                   "requests": resources["requests"], "limits": resources["limits"]}),
        );
    }
    reduced
}

/// The recording leaves out what differs from run to run: generated names and labels, the ports that
/// the master picks, the volumes for the task's files, and the affinity that avoids disabled nodes.
fn reduce(pod: &Value) -> Value {
    let (spec, labels) = (&pod["spec"], &pod["metadata"]["labels"]);
    let volumes = items(&spec["volumes"]);
    let claims = volumes
        .iter()
        .filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str());
    let mut claims: Vec<&str> = claims.collect();
    claims.sort_unstable();
    let mut reduced = json!({
        "labels": {"team": labels["team"], "app": labels["app"]},
        "claims": claims,
        "containers": reduce_containers(&spec["containers"], volumes),
        "initContainers": reduce_containers(&spec["initContainers"], volumes),
    });
    for key in [
        "nodeSelector",
        "tolerations",
        "affinity",
        "hostNetwork",
        "priorityClassName",
    ] {
        reduced[key] = spec[key].clone();
    }
    if spec["schedulerName"] != "default-scheduler" {
        reduced["schedulerName"] = spec["schedulerName"].clone();
    }
    without_empty_values(reduced)
}

fn submit(site: &mut Site, task: &Value) -> Report {
    let options = json!({"moves": false, "kind": task["kind"], "template": task["template"], "workspace": task["workspace"]});
    let options: CheckOptions = serde_json::from_value(options).unwrap();
    site.check(&task["config"].to_string(), &options)
}

fn answer(report: &Report) -> Value {
    match report.verdict {
        Verdict::Invalid => json!("refused"),
        Verdict::Never => json!("no-job"),
        _ => {
            let pod = value(&report.pod);
            let has_own_class = pod["spec"]["priorityClassName"] == "task-priorityclass";
            json!({"pool": report.pool.as_ref().unwrap().name, "pods": report.pods, "pod": reduce(&pod),
                   "priority": has_own_class.then_some(&pod["spec"]["priority"])})
        }
    }
}

#[test]
fn the_master_starts_with_the_same_configs() {
    for master in recording().1 {
        assert_eq!(
            stock_site(&master).1,
            master["starts"],
            "{}",
            master["config"]
        );
    }
}

#[test]
fn each_task_gets_the_same_refusal_or_pod() {
    let (mut count, mut wrong) = (0, Vec::new());
    for master in recording().1 {
        let (mut site, _) = stock_site(&master);
        for reply in items(&master["replies"]) {
            let found = site.load_cluster(reply.to_string().as_bytes(), None);
            assert_eq!(errors(&found), [] as [&str; 0]);
        }
        for (index, task) in items(&master["tasks"]).iter().enumerate() {
            let id = (master["seed"].as_i64().unwrap(), index);
            let real = match task["outcome"].as_str().unwrap() {
                "no-job" if WITH_TWO_FAULTS.contains(&id) => json!("refused"),
                "job" => {
                    json!({"pool": task["pool"], "pods": task["pods"], "pod": task["pod"], "priority": task["priority"]})
                }
                "no-job" => json!("no-job"),
                _ => json!("refused"),
            };
            let report = submit(&mut site, task);
            let ours = answer(&report);
            if ours != real {
                let (seed, says, summary) = (&master["seed"], &task["says"], &report.summary);
                wrong.push(format!(
                    "{seed}/{index} real: {real} {says}\n  ours: {ours} {summary}"
                ));
            }
            count += 1;
        }
    }
    assert!(count > 300);
    assert!(
        wrong.is_empty(),
        "{} of {count}:\n{}",
        wrong.len(),
        wrong.join("\n")
    );
}

/// Slotwise counts what the scheduler would use, and says what the master shows wherever that differs.
#[test]
fn each_pool_shows_the_same_slots_and_nodes() {
    let (nodes, masters) = recording();
    let mut wrong = Vec::new();
    for master in masters.iter().filter(|master| master["starts"] == true) {
        let (mut site, _) = stock_site(master);
        let has_two_managers = master["config"]["additional_resource_managers"].is_array();
        let managers = if has_two_managers {
            vec![Some("one"), Some("two")]
        } else {
            vec![None]
        };
        for manager in managers {
            assert_eq!(
                errors(&site.load_cluster(&list(&nodes), manager)),
                [] as [&str; 0]
            );
        }
        let counted = site.pools();
        assert_eq!(
            counted.pools.len(),
            master["pools"].as_object().unwrap().len()
        );
        for pool in &counted.pools {
            let mut ours = json!([pool.slots.map(|slots| slots.total), pool.nodes.len()]);
            for diagnostic in &counted.diagnostics {
                let message = diagnostic
                    .message
                    .strip_prefix("Stock Determined 0.38 shows ");
                let ending = format!(" for pool `{}`", pool.name);
                if let Some((shown, _)) = message.and_then(|message| message.split_once(&ending)) {
                    ours = shown
                        .split(' ')
                        .filter_map(|word| word.parse::<i64>().ok())
                        .collect();
                }
            }
            let real = &master["pools"][&pool.name];
            if ours != json!([real["slots"], real["nodes"]]) {
                wrong.push(format!(
                    "{}/{}: real {real}, ours {ours}",
                    master["seed"], pool.name
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
