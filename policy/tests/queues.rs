//! `queues()`. Each count of Jobs that start now is compared with what `check` says of that many Jobs.

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{Queue, Site, Verdict};

const GPU: &str = "nvidia.com/gpu";

fn kueue(kind: &str, name: &str, spec: Value) -> Value {
    let mut object = json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec});
    if matches!(kind, "LocalQueue" | "Workload") {
        object["metadata"]["namespace"] = "team".into();
    }
    object
}

fn groups(gpus: i64) -> Value {
    json!([{"coveredResources": [GPU], "flavors": [{"name": "a", "resources": [{"name": GPU, "nominalQuota": gpus}]}]}])
}

fn workload(name: &str, queue: &str, gpus: i64, is_admitted: bool) -> Value {
    let template =
        json!({"spec": {"containers": [{"name": "c", "resources": {"requests": {GPU: gpus}}}]}});
    let sets = json!([{"name": "main", "count": 1, "template": template}]);
    let mut workload = kueue(
        "Workload",
        name,
        json!({"queueName": queue, "podSets": sets}),
    );
    if is_admitted {
        let sets = json!([{"name": "main", "count": 1, "flavors": {GPU: "a"}, "resourceUsage": {GPU: gpus}}]);
        workload["status"] =
            json!({"admission": {"clusterQueue": queue, "podSetAssignments": sets}});
    }
    workload
}

const FLAVOR: usize = 0;
const OWN: usize = 1;
const OTHER: usize = 2;
const LOCAL: usize = 3;
const NODE: usize = 4;

/// Two queues of 4 GPUs in a cohort, on two nodes of 8 GPUs. The queue `own` uses 1 GPU.
fn cluster() -> Vec<Value> {
    let spec = json!({"cohortName": "all", "namespaceSelector": {}, "resourceGroups": groups(4)});
    let host = |name| {
        node(
            name,
            8,
            json!({"model": "a", "kubernetes.io/hostname": name}),
        )
    };
    vec![
        kueue("ResourceFlavor", "a", json!({"nodeLabels": {"model": "a"}})),
        kueue("ClusterQueue", "own", spec.clone()),
        kueue("ClusterQueue", "other", spec),
        kueue("LocalQueue", "own", json!({"clusterQueue": "own"})),
        host("n-1"),
        host("n-2"),
        node("elsewhere", 8, json!({})),
        kueue("LocalQueue", "other", json!({"clusterQueue": "other"})),
        pod("running", "n-2", json!({GPU: "1"})),
        workload("running", "own", 1, true),
    ]
}

fn own_row(site: &Site) -> Queue {
    site.queues()
        .into_iter()
        .find(|row| row.name == "own")
        .unwrap()
}

fn first_quota(queue: &mut Value) -> &mut Value {
    &mut queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]
}

/// Whether a file of this many one-GPU Jobs fits, with all of them on the row's flavor.
fn jobs_fit(site: &mut Site, items: &[Value], row: &Queue, jobs: i64) -> bool {
    let of_kind = |kind: &'static str| items.iter().filter(move |it| it["kind"] == kind);
    let flavor = &of_kind("ResourceFlavor")
        .find(|it| it["metadata"]["name"] == row.flavor)
        .unwrap()["spec"];
    let mut local_queues =
        of_kind("LocalQueue").filter(|it| it["spec"]["clusterQueue"] == row.name);
    local_queues.any(|local| {
        let job = |index| {
            let mut job = json!({"apiVersion": "batch/v1", "kind": "Job",
                "metadata": {"name": format!("probe-{index}"), "namespace": local["metadata"]["namespace"],
                             "labels": {"kueue.x-k8s.io/queue-name": local["metadata"]["name"]}},
                "spec": {"template": {"spec": {"restartPolicy": "Never",
                    "nodeSelector": flavor["nodeLabels"], "tolerations": flavor["nodeTaints"],
                    "containers": [{"name": "c", "image": "i", "resources": {"limits": {GPU: 1}}}]}}}});
            if flavor["topologyName"].is_string() {
                job["spec"]["template"]["metadata"] =
                    json!({"annotations": {"kueue.x-k8s.io/podset-unconstrained-topology": "true"}});
            }
            job.to_string()
        };
        let file = Vec::from_iter((0..jobs).map(job)).join("\n---\n");
        check(site, &file).verdict == Verdict::Fits
    })
}

fn agrees_with_check(site: &mut Site, items: &[Value], row: &Queue) -> bool {
    (row.starts_now == 0 || jobs_fit(site, items, row, row.starts_now))
        && !jobs_fit(site, items, row, row.starts_now + 1)
}

fn assert_starts(expected: i64, change: impl FnOnce(&mut Vec<Value>)) -> Queue {
    let mut items = cluster();
    change(&mut items);
    let mut site = site("", &items);
    let row = own_row(&site);
    assert_eq!(row.starts_now, expected);
    assert!(agrees_with_check(&mut site, &items, &row));
    assert_eq!(own_row(&reopened(&site)), row);
    row
}

#[test]
fn quota_limits_the_jobs_that_start() {
    assert_starts(7, |_| {});
    assert_starts(3, |items| items[OWN]["spec"]["cohortName"] = "".into());
    assert_starts(5, |items| {
        first_quota(&mut items[OWN])["borrowingLimit"] = 2.into()
    });
    assert_starts(4, |items| {
        first_quota(&mut items[OTHER])["lendingLimit"] = 1.into()
    });
    assert_starts(2, |items| {
        let quotas = json!([{"name": GPU, "nominalQuota": 4}, {"name": "pods", "nominalQuota": 2}]);
        items[OWN]["spec"]["resourceGroups"] = json!([{"coveredResources": [GPU, "pods"], "flavors": [{"name": "a", "resources": quotas}]}]);
    });
}

#[test]
fn the_flavors_nodes_limit_the_jobs_that_start() {
    let shared = kueue(
        "Cohort",
        "all",
        json!({"parentName": "site", "resourceGroups": groups(20)}),
    );
    let row = assert_starts(15, |items| items.push(shared.clone()));
    let cohorts = Vec::from_iter(
        row.cohorts
            .iter()
            .map(|it| (&*it.name, it.nominal, it.total_nominal, it.used)),
    );
    assert_eq!(
        cohorts,
        [("all", 20.0, 28.0, 1.0), ("site", 0.0, 28.0, 1.0)]
    );
    assert_eq!((row.available, row.on_nodes), (27.0, Some(16.0)));
    assert!(
        row.quota_warning
            .unwrap()
            .starts_with("The quotas add up to 28 ")
    );
    assert_starts(7, |items| {
        items.push(shared);
        items[NODE]["spec"]["unschedulable"] = true.into();
    });
}

#[test]
fn a_topology_keeps_the_room_of_workloads_whose_pods_are_not_bound() {
    assert_starts(10, |items| {
        let levels = json!([{"nodeLabel": "kubernetes.io/hostname"}]);
        items[FLAVOR]["spec"]["topologyName"] = "hosts".into();
        items[OWN]["spec"]["resourceGroups"] = groups(40);
        let mut assigned = workload("assigned", "own", 5, true);
        assigned["apiVersion"] = "kueue.x-k8s.io/v1beta1".into();
        assigned["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"] = json!({"levels": ["kubernetes.io/hostname"], "domains": [{"values": ["n-1"], "count": 1}]});
        items.extend([
            kueue("Topology", "hosts", json!({"levels": levels})),
            assigned,
        ]);
    });
}

#[test]
fn the_head_of_another_strict_queue_keeps_its_quota() {
    assert_starts(2, |items| {
        items[OTHER]["spec"]["queueingStrategy"] = "StrictFIFO".into();
        items.push(kueue(
            "ClusterQueue",
            "third",
            json!({"cohortName": "all", "resourceGroups": groups(0)}),
        ));
        let mut less_urgent = workload("head", "other", 4, false);
        less_urgent["spec"]["priority"] = (-1).into();
        items.extend([workload("borrower", "third", 5, true), less_urgent]);
    });
    assert_starts(0, |items| {
        items[OTHER]["spec"]["queueingStrategy"] = "StrictFIFO".into();
        items.extend([
            workload("borrower", "own", 4, true),
            workload("head", "other", 4, false),
        ]);
    });
}

#[test]
fn a_stopped_queue_needs_attention() {
    let blocked = |items: &[Value]| {
        let concerns = site("", items).attention();
        concerns
            .iter()
            .filter(|it| it.code == "queue-blocked")
            .count()
    };
    let mut items = cluster();
    let before = blocked(&items);
    items[OWN]["spec"]["stopPolicy"] = "Hold".into();
    assert_eq!(blocked(&items), before + 1);
}

#[test]
fn a_queue_that_admits_nothing_says_why() {
    let why = |change: fn(&mut Vec<Value>)| assert_starts(0, change).blocked.unwrap();
    assert!(why(|items| items[OWN]["spec"]["stopPolicy"] = "Hold".into()).contains("`stopPolicy`"));
    assert!(why(|items| items[LOCAL]["spec"]["stopPolicy"] = "Hold".into()).contains("is stopped"));
    assert!(why(|items| drop(items.remove(LOCAL))).contains("no LocalQueue"));
    let checks = why(|items| {
        items[OWN]["spec"]["admissionChecksStrategy"] =
            json!({"admissionChecks": [{"name": "budget"}]})
    });
    assert!(checks.contains("`budget`"));
    let strict = why(|items| {
        items[OWN]["spec"]["queueingStrategy"] = "StrictFIFO".into();
        items.push(workload("head", "own", 8, false));
    });
    assert!(strict.contains("`team/head`"), "{strict}");
    assert_eq!(
        assert_starts(7, |items| items.push(workload("head", "own", 8, false))).pending,
        1
    );
}

#[test]
fn without_workloads_the_status_gives_use_and_backlog() {
    let mut items = cluster();
    items.retain(|it| it["kind"] != "Workload");
    let row = own_row(&site("", &items));
    assert_eq!(
        (row.usage_known, row.reservations_known, row.starts_now),
        (false, false, 0)
    );
    items[OWN]["status"] = json!({"pendingWorkloads": 3, "reservingWorkloads": 2,
        "flavorsReservation": [{"name": "a", "resources": [{"name": GPU, "total": "6"}]}]});
    let row = own_row(&site("", &items));
    assert_eq!(
        (row.used, row.borrowed, row.available, row.pending),
        (6.0, 2.0, 2.0, 3)
    );
    assert_eq!(
        (row.usage_known, row.reservations_known, row.starts_now),
        (false, true, 0)
    );
}

#[test]
fn a_team_has_the_queues_of_its_namespace() {
    let teams = site("", &cluster()).teams(None, None);
    assert_eq!(teams[0].queues, ["other", "own"]);
}

#[test]
fn the_counts_agree_with_check_on_the_recorded_states() {
    let recorded = match std::env::var("KUEUE_ANSWERS") {
        Ok(path) => std::fs::read_to_string(path).unwrap(),
        Err(_) => fixture("oracle/kueue.jsonl"),
    };
    let (mut wrong, mut total) = (Vec::new(), 0);
    for (line, state) in recorded.lines().enumerate() {
        let state: Value = serde_json::from_str(state).unwrap();
        let items = state["cluster"]["items"].as_array().unwrap();
        let mut site = site("", items);
        for row in site
            .queues()
            .iter()
            .filter(|row| row.resource == GPU && row.on_nodes.is_some())
        {
            total += 1;
            if !agrees_with_check(&mut site, items, row) {
                wrong.push((
                    line + 1,
                    row.name.clone(),
                    row.flavor.clone(),
                    row.starts_now,
                ));
            }
        }
    }
    println!("{total} rows");
    assert!(total > 0 && wrong.is_empty(), "{wrong:?} of {total} differ");
}
