//! Workloads of one file, placed together.

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{CheckOptions, Report, Verdict, WaitsFor};

fn workload(kind: &str, name: &str, count: i64, limits: &Value) -> Value {
    let labels = json!({"app": name});
    let container = json!({"name": "c", "image": "x", "resources": {"limits": limits}});
    let mut spec =
        json!({"template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}}});
    match kind {
        "Job" => {
            spec["parallelism"] = count.into();
            spec["template"]["spec"]["restartPolicy"] = "Never".into();
        }
        "DaemonSet" => {}
        _ => spec["replicas"] = count.into(),
    }
    if kind != "Job" {
        spec["selector"] = json!({"matchLabels": labels});
    }
    let api_version = if kind == "Job" { "batch/v1" } else { "apps/v1" };
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "team"}, "spec": spec})
}

fn gpus(kind: &str, name: &str, count: i64, gpus: i64) -> Value {
    workload(kind, name, count, &json!({"nvidia.com/gpu": gpus}))
}

fn nodes(sizes: &[i64]) -> Vec<Value> {
    let nodes = sizes
        .iter()
        .enumerate()
        .map(|(at, gpus)| node(&format!("n{at}"), *gpus, json!({})));
    nodes.chain([pod("idle", "n0", json!({}))]).collect()
}

fn file(documents: &[Value]) -> String {
    let texts: Vec<String> = documents.iter().map(Value::to_string).collect();
    texts.join("\n---\n")
}

fn judged(items: &[Value], documents: &[Value]) -> Report {
    check(&mut site("", items), &file(documents))
}

fn verdicts(report: &Report) -> Vec<Verdict> {
    report.workloads.iter().map(|row| row.verdict).collect()
}

fn old_pod(name: &str, node: &str) -> Value {
    let mut old = pod(name, node, json!({"nvidia.com/gpu": 1}));
    old["metadata"]["labels"] = json!({"app": "serve"});
    old
}

fn gpu_quota(hard: i64) -> Value {
    json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "share", "namespace": "team"}, "spec": {"hard": {"requests.nvidia.com/gpu": hard}}})
}

#[test]
fn only_a_job_makes_room_by_ending() {
    let (job, service) = (
        gpus("Job", "fetch", 1, 1),
        gpus("Deployment", "serve", 1, 1),
    );
    for items in [nodes(&[1]), [nodes(&[8]), vec![gpu_quota(1)]].concat()] {
        assert_eq!(
            verdicts(&judged(&items, &[job.clone(), service.clone()])),
            [Verdict::Fits, Verdict::Waits]
        );
        let report = judged(&items, &[service.clone(), job.clone()]);
        assert_eq!(verdicts(&report), [Verdict::Fits, Verdict::Never]);
        assert!(
            report.summary.starts_with("Job `fetch`"),
            "{}",
            report.summary
        );
        assert_eq!(report.workloads[1].line, Some(3));
    }
}

#[test]
fn a_job_needs_room_for_one_pod_and_says_how_many_start() {
    let report = judged(&nodes(&[2]), &[gpus("Job", "sweep", 4, 1)]);
    assert_eq!(
        (report.waits_for, report.blockers),
        (vec![WaitsFor::Capacity], vec![])
    );
    assert!(report.summary.contains("4 pods, but only 2 fit now"));
    assert_eq!(
        judged(&nodes(&[2]), &[gpus("Job", "sweep", 4, 3)]).verdict,
        Verdict::Never
    );
    assert_eq!(
        judged(&nodes(&[8]), &[gpu_quota(2), gpus("Job", "sweep", 4, 1)]).waits_for,
        [WaitsFor::Quota]
    );
}

#[test]
fn nothing_starts_for_zero_replicas_or_while_suspended() {
    let report = judged(&nodes(&[1]), &[gpus("Deployment", "off", 0, 9)]);
    assert_eq!(report.verdict, Verdict::Fits);
    assert!(report.summary.contains("nothing starts"));
    let mut job = gpus("Job", "later", 1, 1);
    job["spec"]["suspend"] = true.into();
    assert_eq!(
        judged(&nodes(&[1]), &[job.clone()]).waits_for,
        [WaitsFor::Queue]
    );
    assert_eq!(judged(&nodes(&[0]), &[job]).verdict, Verdict::Never);
}

#[test]
fn a_daemon_set_names_the_nodes_without_room() {
    let agent = [gpus("DaemonSet", "agent", 0, 1)];
    let report = judged(&nodes(&[1, 4]), &agent);
    assert_eq!((report.verdict, report.pods), (Verdict::Fits, 2));
    let report = judged(
        &[nodes(&[1, 4]), vec![old_pod("busy", "n0")]].concat(),
        &agent,
    );
    assert_eq!((report.verdict, report.blockers.len()), (Verdict::Waits, 1));
    assert!(
        report.summary.ends_with("no room for its pod on `n0`."),
        "{}",
        report.summary
    );
    let report = judged(&nodes(&[4, 0]), &agent);
    assert_eq!(report.verdict, Verdict::Never);
    assert!(
        report.summary.ends_with("no room for its pod on `n1`."),
        "{}",
        report.summary
    );
}

#[test]
fn an_update_goes_by_its_strategy() {
    let running = |sizes: &[i64]| [nodes(sizes), vec![old_pod("serve-a-1", "n0")]].concat();
    let rolling = gpus("Deployment", "serve", 1, 1);
    assert_eq!(
        judged(&running(&[2]), std::slice::from_ref(&rolling)).verdict,
        Verdict::Fits
    );
    let busy = [
        running(&[2]),
        vec![pod("other", "n0", json!({"nvidia.com/gpu": 1}))],
    ]
    .concat();
    assert_eq!(
        judged(&busy, std::slice::from_ref(&rolling)).verdict,
        Verdict::Waits
    );
    assert_eq!(
        judged(&running(&[2]), &[gpu_quota(1), rolling.clone()]).verdict,
        Verdict::Never
    );

    let mut site = site("", &running(&[1]));
    let text = rolling.to_string();
    let report = check(&mut site, &text);
    assert_eq!(report.verdict, Verdict::Never);
    let edits = &find(&report.diagnostics, "rollout-stalls")
        .fixes
        .as_ref()
        .unwrap()[0]
        .edits;
    let mut fixed = text.clone();
    edits
        .iter()
        .rev()
        .for_each(|edit| fixed.replace_range(edit.start..edit.end, &edit.text));
    let report = check(&mut site, &fixed);
    assert_eq!(report.verdict, Verdict::Fits);
    assert!(report.summary.contains("in place of its 1 running pod"));
    assert_eq!(
        check(&mut site, &gpus("StatefulSet", "serve", 1, 1).to_string()).verdict,
        Verdict::Fits
    );
}

#[test]
fn files_that_are_applied_together_share_nodes_and_objects() {
    let texts = [
        gpu_quota(3),
        gpus("Deployment", "a", 1, 2),
        gpus("Deployment", "b", 1, 2),
    ]
    .map(|each| each.to_string());
    let mut site = site("", &nodes(&[8]));
    let reports = site.check_together(
        &texts.each_ref().map(String::as_str),
        &CheckOptions::default(),
    );
    assert_eq!(
        Vec::from_iter(reports.iter().map(|report| report.verdict)),
        [Verdict::Valid, Verdict::Fits, Verdict::Never]
    );
    assert_eq!(reports[0].skipped[0].kind, "ResourceQuota");
}

#[test]
fn many_workloads_that_are_one_too_many_get_a_reason() {
    let many: Vec<Value> = (0..41)
        .map(|at| gpus("Deployment", &format!("d{at}"), 1, 2))
        .collect();
    assert_eq!(judged(&nodes(&[3; 40]), &many).verdict, Verdict::Never);
    assert_eq!(
        judged(
            &nodes(&[1]),
            &[
                gpus("Job", "a", 1, 1),
                gpus("Deployment", "huge", 2_000_000_000, 1)
            ]
        )
        .verdict,
        Verdict::Never
    );
}

#[test]
fn a_search_that_is_cut_short_says_so() {
    // Any two pods fill a node and no three fit, which no sum shows. The nodes all differ.
    let mut items = nodes(&[0; 14]);
    for (at, node) in items.iter_mut().take(14).enumerate() {
        node["status"]["allocatable"]["cpu"] = format!("{}m", 10_000 + at).into();
        node["status"]["allocatable"]["memory"] = "100".into();
    }
    let pods = |name, count, cpu, memory| {
        workload(
            "Deployment",
            name,
            count,
            &json!({"cpu": cpu, "memory": memory}),
        )
    };
    let report = judged(
        &items,
        &[
            pods("a", 14, 4, 70),
            pods("b", 7, 7, 10),
            pods("c", 1, 1, 1),
        ],
    );
    assert_eq!(report.verdict, Verdict::Valid);
    assert!(
        report.summary.contains("too many ways"),
        "{}",
        report.summary
    );
}

/// Whether pods of these sizes go on nodes with this much left, by trying every way.
fn packs(pods: &[[i64; 2]], left: &mut [[i64; 2]]) -> bool {
    let Some((pod, rest)) = pods.split_first() else {
        return true;
    };
    (0..left.len()).any(|at| {
        let before = left[at];
        left[at] = [before[0] - pod[0], before[1] - pod[1]];
        let does = left[at].iter().all(|amount| *amount >= 0) && packs(rest, left);
        left[at] = before;
        does
    })
}

#[test]
fn deployments_fit_exactly_when_some_packing_holds_them() {
    let mut random = fastrand::Rng::with_seed(3);
    let (mut fitting, mut arranged) = (0, 0);
    for round in 0..400 {
        let sizes: Vec<i64> = (0..random.usize(2..=4))
            .map(|_| random.i64(4..=8))
            .collect();
        let (mut pods, mut documents) = (Vec::new(), Vec::new());
        for at in 0..random.usize(2..=4) {
            let (count, size) = (random.i64(1..=2), [random.i64(1..=4), random.i64(1..=20)]);
            pods.extend((0..count).map(|_| size));
            documents.push(workload(
                "Deployment",
                &format!("d{at}"),
                count,
                &json!({"nvidia.com/gpu": size[0], "cpu": size[1]}),
            ));
        }
        let does = packs(
            &pods,
            &mut Vec::from_iter(sizes.iter().map(|gpus| [*gpus, 32])),
        );
        let report = judged(&nodes(&sizes), &documents);
        assert_eq!(
            report.verdict,
            if does { Verdict::Fits } else { Verdict::Never },
            "{round}: {sizes:?} {pods:?}"
        );
        fitting += usize::from(does);
        arranged += usize::from(!report.assumes.is_empty());
    }
    assert!(
        (100..300).contains(&fitting) && arranged > 5,
        "{fitting} {arranged}"
    );
}

#[test]
fn a_daemon_sets_pods_are_not_moved_to_make_room() {
    let documents = [
        gpus("DaemonSet", "agent", 0, 1),
        gpus("Deployment", "serve", 1, 2),
    ];
    assert_eq!(
        verdicts(&judged(&nodes(&[2, 2]), &documents)),
        [Verdict::Fits, Verdict::Never]
    );
}
