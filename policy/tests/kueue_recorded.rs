//! Replays what a real Kueue 0.19.2 did with each Job. `KUEUE_ANSWERS` names a file of other recorded answers.

use crate::common::*;
use serde_json::Value;
use slotwise_policy::{Report, Site, Verdict, WaitsFor};
use std::collections::BTreeSet;

fn starts(answer: &Value) -> bool {
    answer["pods"].as_i64() > Some(0) && answer["bound"] == answer["pods"]
}

/// The names of the Jobs or JobSets whose pods are the report's blockers.
fn blocking_jobs(report: &Report, cluster: &Value) -> BTreeSet<String> {
    let items = cluster["items"].as_array().unwrap().iter();
    let pods = items
        .filter(|item| item["kind"] == "Pod")
        .map(|pod| &pod["metadata"]);
    let blocking = pods.filter(|pod| {
        report
            .blockers
            .iter()
            .any(|it| pod["name"] == it.name && pod["namespace"] == it.namespace)
    });
    let job = |pod: &Value| {
        let labels = &pod["labels"];
        let name = labels["jobset.sigs.k8s.io/jobset-name"]
            .as_str()
            .or(labels["job-name"].as_str());
        name.unwrap().to_owned()
    };
    blocking.map(job).collect()
}

/// Whether the Job holds quota of the flavor in the recorded cluster.
fn holds_flavor(job: &str, flavor: &Value, cluster: &Value) -> bool {
    let items = cluster["items"].as_array().unwrap().iter();
    items
        .filter(|it| {
            it["kind"] == "Workload" && it["metadata"]["ownerReferences"][0]["name"] == job
        })
        .filter_map(|it| it["status"]["admission"]["podSetAssignments"].as_array())
        .flatten()
        .any(|set| set["flavors"]["nvidia.com/gpu"] == *flavor)
}

/// Kueue itself looks at nodes only for a flavor with a Topology.
fn may_lack_cordoned_node(alone: &Value, cluster: &Value) -> bool {
    let items = || cluster["items"].as_array().unwrap().iter();
    let mut cordoned = items().filter(|it| it["spec"]["unschedulable"] == true);
    cordoned.any(|node| {
        let flavor = &node["metadata"]["labels"]["example.com/pool"];
        let has_topology = items()
            .any(|it| it["metadata"]["name"] == *flavor && it["spec"]["topologyName"].is_string());
        has_topology || alone["flavor"] == *flavor
    })
}

fn disagreement(report: &Report, case: &Value, cluster: &Value) -> Option<&'static str> {
    if case["refused"].is_string() {
        return (report.verdict != Verdict::Invalid).then_some("not invalid");
    }
    let (now, alone) = (&case["now"], &case["alone"]);
    let evicted = now["evicted"].as_array().unwrap().iter();
    let evicted: BTreeSet<String> = evicted
        .map(|it| it.as_str().unwrap().rsplit('/').next().unwrap().to_owned())
        .collect();
    let flavor = report
        .queue
        .as_ref()
        .and_then(|queue| queue.flavor.as_deref());
    let waits_for = |what| report.waits_for.contains(&what);
    let starts_at_once = starts(now) && evicted.is_empty();
    // A Job's pods may run in turns. A JobSet's must run together.
    let runs_in_turns =
        |answer: &Value| case["job"]["kind"] == "Job" && answer["bound"].as_i64() > Some(0);
    let ever_starts = [now, alone]
        .into_iter()
        .any(|it| starts(it) || runs_in_turns(it));
    // `alone` proves nothing about another flavor that the Job gets now, or about the time after a cordon ends.
    let alone_shows_nothing = (now["flavor"].is_string() && now["flavor"] != alone["flavor"])
        || may_lack_cordoned_node(alone, cluster);
    match report.verdict {
        Verdict::Fits if !starts_at_once => return Some("false fits"),
        Verdict::Never if ever_starts => return Some("false never"),
        _ => {}
    }
    let is_right = if starts_at_once {
        report.verdict == Verdict::Fits
    } else if !ever_starts && (report.verdict == Verdict::Never || !alone_shows_nothing) {
        report.verdict == Verdict::Never
    } else if !evicted.is_empty() {
        waits_for(WaitsFor::Preemption)
    } else if now["flavor"].is_string() {
        report.verdict == Verdict::Waits && !waits_for(WaitsFor::Queue)
    } else {
        waits_for(WaitsFor::Queue)
    };
    let pods: i64 = report.workloads[0]
        .pod_sets
        .iter()
        .map(|set| set.pods)
        .sum();
    // A victim goes back to its queue, and may itself evict a Job from another flavor. Some recordings list that Job too.
    let blocking = blocking_jobs(report, cluster);
    let mut unnamed = evicted.difference(&blocking);
    let names_victims = blocking.is_subset(&evicted)
        && !unnamed.any(|job| holds_flavor(job, &now["flavor"], cluster));
    // The victims return to their queues at once, and race the Job for the quota that they gave up. They may win.
    let lost_race = !evicted.is_empty() && now["flavor"].is_null();
    if !is_right {
        Some("verdict")
    } else if !lost_race && flavor != now["flavor"].as_str() {
        Some("flavor")
    } else if now["flavor"].is_string() && now["pods"] != pods {
        Some("pods")
    } else if waits_for(WaitsFor::Preemption) && !evicted.is_empty() && !names_victims {
        Some("victims")
    } else {
        None
    }
}

#[test]
fn every_recorded_job_gets_kueues_answer_from_a_dump_and_from_a_snapshot() {
    let recorded = match std::env::var("KUEUE_ANSWERS") {
        Ok(path) => std::fs::read_to_string(path).unwrap(),
        Err(_) => fixture("oracle/kueue.jsonl"),
    };
    let (mut wrong, mut total) = (Vec::new(), 0);
    for (line, state) in recorded.lines().enumerate() {
        let state: Value = serde_json::from_str(state).unwrap();
        let (mut dumped, mut saved) = (Site::default(), Site::default());
        let diagnostics = dumped.load_cluster(state["cluster"].to_string().as_bytes(), None);
        assert_eq!(errors(&diagnostics), [] as [&str; 0]);
        saved.load_cluster(
            dumped
                .snapshot("2026-01-01T00:00:00Z")
                .collect::<String>()
                .as_bytes(),
            None,
        );
        for case in state["cases"].as_array().unwrap() {
            total += 1;
            let job = case["job"].to_string();
            let report = check(&mut dumped, &job);
            assert_eq!(check(&mut saved, &job).summary, report.summary);
            if let Some(what) = disagreement(&report, case, &state["cluster"]) {
                let (name, now, alone) = (
                    &case["job"]["metadata"]["name"],
                    &case["now"],
                    &case["alone"],
                );
                wrong.push(format!(
                    "line {}, {name}, {what}: {:?} {}\n  now {now}\n  alone {alone}",
                    line + 1,
                    report.verdict,
                    report.summary
                ));
            }
        }
    }
    assert!(total > 0);
    assert!(
        wrong.is_empty(),
        "{} of {total} differ:\n{}",
        wrong.len(),
        wrong.join("\n")
    );
}

/// The cluster and the Job of the first recorded Job that started at once and is wanted.
fn started_job(is_wanted: impl Fn(&Value) -> bool) -> (Value, Value) {
    for line in fixture("oracle/kueue.jsonl").lines() {
        let state: Value = serde_json::from_str(line).unwrap();
        for case in state["cases"].as_array().unwrap() {
            let now = &case["now"];
            if starts(now) && now["evicted"][0].is_null() && is_wanted(&case["job"]) {
                return (state["cluster"].clone(), case["job"].clone());
            }
        }
    }
    panic!("no recorded Job is of that kind");
}

fn check_in(cluster: &Value, job: &Value) -> Report {
    let mut site = Site::default();
    site.load_cluster(cluster.to_string().as_bytes(), None);
    check(&mut site, &job.to_string())
}

#[test]
fn a_job_without_the_label_runs_outside_kueue_while_the_default_queue_is_stopped() {
    let (mut cluster, job) =
        started_job(|job| job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"].is_null());
    assert!(check_in(&cluster, &job).queue.is_some());
    for item in cluster["items"].as_array_mut().unwrap() {
        if item["kind"] == "LocalQueue" {
            item["spec"]["stopPolicy"] = "Hold".into();
        }
    }
    let report = check_in(&cluster, &job);
    assert!(report.queue.is_none(), "{}", report.summary);
    assert_eq!(report.verdict, Verdict::Fits, "{}", report.summary);
}

#[test]
fn a_pod_outside_a_whole_slice_does_not_start() {
    let size = "/spec/template/metadata/annotations/kueue.x-k8s.io~1podset-slice-size";
    let (cluster, mut job) = started_job(|job| {
        job["spec"]["parallelism"] == 3 && job.pointer(size).is_some_and(|size| size == "3")
    });
    *job.pointer_mut(size).unwrap() = "2".into();
    let report = check_in(&cluster, &job);
    assert_eq!(report.verdict, Verdict::Waits);
    assert!(
        report.summary.contains("whole slices of 2"),
        "{}",
        report.summary
    );
}
