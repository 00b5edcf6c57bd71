//! How each kind is queued, what Kueue refuses, and what Slotwise says and offers.

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{Report, Verdict};

const QUEUE: &str = "kueue.x-k8s.io/queue-name";
const GPU: &str = "nvidia.com/gpu";

fn kueue(kind: &str, name: &str, spec: Value) -> Value {
    let mut object = json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec});
    if ["LocalQueue", "Workload"].contains(&kind) {
        object["metadata"]["namespace"] = "team".into();
    }
    object
}

/// A ClusterQueue and its LocalQueue. The status shows that the queue is empty.
fn queue(name: &str, gpus: i64) -> [Value; 2] {
    let flavors = json!([{"name": "any", "resources": [{"name": GPU, "nominalQuota": gpus}]}]);
    let spec = json!({"namespaceSelector": {}, "resourceGroups": [{"coveredResources": [GPU], "flavors": flavors}]});
    let mut shared = kueue("ClusterQueue", name, spec);
    shared["status"] = json!({"conditions": [{"type": "Active", "status": "True"}]});
    [
        shared,
        kueue("LocalQueue", name, json!({"clusterQueue": name})),
    ]
}

/// Two racks with 8 GPUs each. The first object is the ClusterQueue `main`, and the third is its flavor.
fn lab(quota: i64) -> Vec<Value> {
    let mut objects = Vec::from(queue("main", quota));
    objects.push(kueue(
        "ResourceFlavor",
        "any",
        json!({"nodeLabels": {"pool": "gpu"}}),
    ));
    objects.extend(["a", "b"].map(|name| node(name, 8, json!({"pool": "gpu", "rack": name}))));
    objects.push(pod("dns", "a", json!({"cpu": "1"})));
    objects
}

fn template(gpus: i64) -> Value {
    json!({"metadata": {"labels": {"app": "train"}},
           "spec": {"containers": [{"name": "pytorch", "image": "train:1", "resources": {"limits": {GPU: gpus}}}]}})
}

fn queued(api_version: &str, kind: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "spec": spec,
           "metadata": {"name": "train", "namespace": "team", "labels": {QUEUE: "main"}}})
}

fn job(pods: i64, gpus: i64) -> Value {
    let mut job = queued(
        "batch/v1",
        "Job",
        json!({"parallelism": pods, "template": template(gpus)}),
    );
    job["spec"]["template"]["spec"]["restartPolicy"] = "Never".into();
    job
}

fn replicated(kind: &str, replicas: i64, gpus: i64) -> Value {
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": "train"}}, "template": template(gpus)});
    queued("apps/v1", kind, spec)
}

fn with(mut object: Value, path: &[&str], value: Value) -> Value {
    *path
        .iter()
        .fold(&mut object, |parent, key| &mut parent[*key]) = value;
    object
}

fn admitted(kind: &str, name: &str, gpus: i64) -> Value {
    let spec = json!({"queueName": "main", "podSets": [{"name": "main", "count": 1, "template": template(gpus)}]});
    let mut workload = kueue("Workload", &format!("of-{name}"), spec);
    workload["metadata"]["ownerReferences"] =
        json!([{"kind": kind, "name": name, "controller": true}]);
    let assignment =
        json!({"name": "main", "count": 1, "flavors": {GPU: "any"}, "resourceUsage": {GPU: gpus}});
    workload["status"] =
        json!({"admission": {"clusterQueue": "main", "podSetAssignments": [assignment]}});
    workload
}

fn judge(objects: &[Value], file: &[Value]) -> Report {
    let documents: Vec<String> = file.iter().map(Value::to_string).collect();
    check(&mut site("", objects), &documents.join("\n---\n"))
}

#[track_caller]
fn expect(objects: &[Value], file: &[Value], verdict: Verdict, words: &str) {
    let report = judge(objects, file);
    let mut said = vec![report.summary.as_str()];
    said.extend(report.assumes.iter().map(|it| it.message.as_str()));
    said.extend(report.diagnostics.iter().map(|it| it.message.as_str()));
    let is_said = said.iter().any(|text| text.contains(words));
    assert!(
        report.verdict == verdict && is_said,
        "{:?}: {said:?}",
        report.verdict
    );
}

#[test]
fn a_broken_queue_admits_nothing() {
    let mut cycle = lab(4);
    cycle[0]["spec"]["cohortName"] = "x".into();
    cycle.push(kueue("Cohort", "x", json!({"parentName": "y"})));
    cycle.push(kueue("Cohort", "y", json!({"parentName": "x"})));
    expect(&cycle, &[job(1, 1)], Verdict::Never, "cycle of cohorts");
    let mut renamed = lab(4);
    renamed[2]["metadata"]["name"] = "other".into();
    expect(
        &renamed,
        &[job(1, 1)],
        Verdict::Never,
        "ResourceFlavor `any` does not exist",
    );
}

#[test]
fn what_holds_a_queue_or_is_not_known_is_named() {
    let changed = |path: &[&str], value| {
        let mut objects = lab(4);
        objects[0] = with(objects[0].take(), path, value);
        objects
    };
    let stopped = changed(&["spec", "stopPolicy"], "Hold".into());
    expect(
        &stopped,
        &[job(1, 1)],
        Verdict::Waits,
        "`stopPolicy` of ClusterQueue `main`",
    );
    let checked = changed(
        &["spec", "admissionChecksStrategy"],
        json!({"admissionChecks": [{"name": "provision"}]}),
    );
    expect(
        &checked,
        &[job(1, 1)],
        Verdict::Waits,
        "AdmissionCheck `provision`",
    );
    let mut fair = changed(&["status", "fairSharing"], json!({"weightedShare": 0}));
    fair[0]["spec"]["cohortName"] = "all".into();
    expect(&fair, &[job(1, 1)], Verdict::Fits, "fair sharing");
    expect(
        &changed(&["status"], json!({})),
        &[job(1, 1)],
        Verdict::Waits,
        "until Kueue admits it",
    );
}

#[test]
fn two_jobs_of_one_file_compete_for_quota() {
    let file = [
        job(1, 3),
        with(job(1, 3), &["metadata", "name"], "second".into()),
    ];
    expect(&lab(6), &file, Verdict::Fits, "");
    expect(
        &lab(4),
        &file,
        Verdict::Waits,
        "`second` waits in ClusterQueue `main`",
    );
}

#[test]
fn workloads_of_both_api_versions_hold_quota() {
    for version in ["v1beta1", "v1beta2"] {
        let mut objects = lab(4);
        objects.push(with(
            admitted("Job", "old", 3),
            &["apiVersion"],
            format!("kueue.x-k8s.io/{version}").into(),
        ));
        expect(&objects, &[job(1, 1)], Verdict::Fits, "Kueue admits");
        expect(
            &objects,
            &[job(1, 2)],
            Verdict::Waits,
            "waits in ClusterQueue `main`",
        );
    }
}

#[test]
fn a_running_deployment_does_not_compete_with_itself() {
    let mut objects = lab(4);
    objects.push(with(
        pod("train-1-a", "a", json!({GPU: 4})),
        &["metadata", "labels"],
        json!({"app": "train"}),
    ));
    objects.push(admitted("Pod", "train-1-a", 4));
    let deployment = with(
        replicated("Deployment", 1, 4),
        &["spec", "strategy"],
        json!({"type": "Recreate"}),
    );
    expect(&objects, &[deployment], Verdict::Fits, "Kueue admits");
    expect(
        &objects,
        &[job(1, 4)],
        Verdict::Waits,
        "waits in ClusterQueue `main`",
    );
}

#[test]
fn each_kind_is_admitted_in_its_own_units() {
    expect(
        &lab(4),
        &[replicated("StatefulSet", 3, 2)],
        Verdict::Never,
        "at most 4",
    );
    expect(
        &lab(4),
        &[replicated("Deployment", 3, 2)],
        Verdict::Never,
        "only 2 of the 3",
    );
    let groups = |replicas: i64| {
        let spec = json!({"replicas": replicas, "leaderWorkerTemplate": {"size": 2, "workerTemplate": template(2)}});
        [queued(
            "leaderworkerset.x-k8s.io/v1",
            "LeaderWorkerSet",
            spec,
        )]
    };
    expect(&lab(8), &groups(2), Verdict::Fits, "Kueue admits");
    expect(&lab(7), &groups(2), Verdict::Never, "only 2 of the 4");
    let roles = json!({"Worker": {"replicas": 1, "template": template(2)}, "Master": {"replicas": 1, "template": template(2)}});
    let pytorch = queued(
        "kubeflow.org/v1",
        "PyTorchJob",
        json!({"pytorchReplicaSpecs": roles}),
    );
    expect(&lab(4), &[pytorch], Verdict::Fits, "Kueue admits");
    let system = with(job(1, 8), &["metadata", "namespace"], "kube-system".into());
    assert!(judge(&lab(4), &[system]).queue.is_none());
}

#[test]
fn a_group_without_a_leader_template_is_one_pod_set() {
    let mut objects = lab(16);
    objects[2]["spec"]["topologyName"] = "racks".into();
    objects.push(kueue(
        "Topology",
        "racks",
        json!({"levels": [{"nodeLabel": "rack"}]}),
    ));
    let group = |size: i64| {
        let pods = with(
            template(4),
            &["metadata", "annotations"],
            json!({"kueue.x-k8s.io/podset-required-topology": "rack"}),
        );
        let spec = json!({"leaderWorkerTemplate": {"size": size, "workerTemplate": pods}});
        [queued(
            "leaderworkerset.x-k8s.io/v1",
            "LeaderWorkerSet",
            spec,
        )]
    };
    expect(&objects, &group(2), Verdict::Fits, "Kueue admits");
    expect(&objects, &group(3), Verdict::Never, "rack");
}

#[test]
fn a_pod_group_is_admitted_once_and_as_a_whole() {
    let member = |(name, gpus): (&str, i64)| {
        let mut pod = queued("v1", "Pod", template(gpus)["spec"].take());
        pod["metadata"]["name"] = name.into();
        pod["metadata"]["labels"]["kueue.x-k8s.io/pod-group-name"] = "g".into();
        with(
            pod,
            &["metadata", "annotations"],
            json!({"kueue.x-k8s.io/pod-group-total-count": "3"}),
        )
    };
    let file = [("a", 1), ("b", 2), ("c", 2)].map(member);
    expect(&lab(5), &file, Verdict::Fits, "All 3 workloads start now");
    expect(&lab(4), &file, Verdict::Never, "at most 4");
    expect(&lab(5), &file[..1], Verdict::Fits, "the other 2 pods");
}

#[test]
fn kueue_resumes_a_job_but_not_a_cron_job() {
    let suspended = with(job(1, 1), &["spec", "suspend"], true.into());
    let jobs = json!({"metadata": {"labels": {QUEUE: "main"}}, "spec": suspended["spec"]});
    expect(&lab(4), &[suspended], Verdict::Fits, "Kueue admits");
    let cron = queued(
        "batch/v1",
        "CronJob",
        json!({"schedule": "@daily", "suspend": true, "jobTemplate": jobs}),
    );
    expect(&lab(4), &[cron], Verdict::Waits, "suspended");
}

#[test]
fn a_named_resource_claim_is_never_admitted() {
    let claims = json!([{"name": "gpu", "resourceClaimName": "shared"}]);
    let job = with(
        job(1, 1),
        &["spec", "template", "spec", "resourceClaims"],
        claims,
    );
    expect(&lab(4), &[job], Verdict::Never, "names a ResourceClaim");
}

#[test]
fn the_webhook_refuses_only_what_kueue_manages() {
    let own = |key: &str, value: &str| {
        with(
            job(2, 1),
            &["metadata", "annotations", &format!("kueue.x-k8s.io/{key}")],
            value.into(),
        )
    };
    let of_pods = |pairs: &[(&str, &str)]| {
        let annotations = pairs
            .iter()
            .map(|(key, value)| (format!("kueue.x-k8s.io/podset-{key}"), *value));
        with(
            job(2, 1),
            &["spec", "template", "metadata", "annotations"],
            annotations.collect(),
        )
    };
    let ray = json!({"rayClusterSpec": {"headGroupSpec": {"template": template(1)}}, "entrypoint": "train"});
    for (mut object, words) in [
        (
            with(
                job(1, 1),
                &["metadata", "labels", QUEUE],
                "Main_Queue".into(),
            ),
            "Main_Queue",
        ),
        (own("job-min-parallelism", "2"), "runs at once (2)"),
        (
            own("job-completions-equal-parallelism", "true"),
            "completionMode: Indexed",
        ),
        (
            of_pods(&[
                ("required-topology", "rack"),
                ("preferred-topology", "rack"),
            ]),
            "together with",
        ),
        (
            of_pods(&[("slice-required-topology", "rack")]),
            "podset-slice-size",
        ),
        (
            of_pods(&[("slice-required-topology", "rack"), ("slice-size", "3")]),
            "no larger than the pod set (2)",
        ),
        (
            of_pods(&[("slice-required-topology-constraints", "[")]),
            "JSON list",
        ),
        (
            queued("ray.io/v1", "RayJob", ray),
            "shutdownAfterJobFinishes",
        ),
    ] {
        expect(&[], std::slice::from_ref(&object), Verdict::Invalid, words);
        object["metadata"]["labels"] = json!({});
        expect(&lab(4), &[object], Verdict::Fits, "");
    }
}

#[test]
fn each_offer_makes_the_workload_fit() {
    let mut objects = lab(8);
    objects.push(admitted("Job", "old", 3));
    objects.extend([queue("large", 8), queue("small", 1)].concat());
    let mut site = site("", &objects);
    for (object, titles) in [
        (job(4, 2), vec!["Use LocalQueue `large`", "Use 2 pods"]),
        (
            job(1, 8),
            vec!["Use LocalQueue `large`", "Use 5 GPUs for each pod"],
        ),
        (replicated("Deployment", 12, 1), vec!["Use 5 pods"]),
        (job(1, 5), vec![]),
    ] {
        let text = format!("{object:#}");
        let report = check(&mut site, &text);
        let offers = report
            .diagnostics
            .iter()
            .filter(|it| it.code == "fits-elsewhere");
        let fixes: Vec<_> = offers.flat_map(|it| it.fixes.iter().flatten()).collect();
        assert_eq!(
            Vec::from_iter(fixes.iter().map(|fix| fix.title.as_str())),
            titles
        );
        for fix in fixes {
            assert_eq!(check(&mut site, &fix.apply(&text)).verdict, Verdict::Fits);
        }
    }
}

#[test]
fn a_queue_whose_nodes_are_too_small_is_not_offered() {
    let mut objects = lab(4);
    objects.extend(queue("large", 16));
    let report = judge(&objects, &[job(1, 12)]);
    let offer = find(&report.diagnostics, "fits-elsewhere");
    assert_eq!(
        offer.message,
        "The Job would start now with 4 GPUs for each pod."
    );
}

#[test]
fn a_gated_pending_pod_waits_for_its_queue() {
    let mut gated = with(
        pod("next", "", json!({GPU: 2})),
        &["metadata", "labels"],
        json!({QUEUE: "main"}),
    );
    gated["spec"]["schedulingGates"] = json!([{"name": "kueue.x-k8s.io/admission"}]);
    let mut objects = lab(4);
    objects.extend([gated, admitted("Job", "old", 3)]);
    let report = site("", &objects)
        .explain_pod("team", "next", None)
        .unwrap();
    assert_eq!(report.verdict, Verdict::Waits);
    assert!(
        report.summary.contains("ClusterQueue `main`"),
        "{}",
        report.summary
    );
}

#[test]
fn the_operators_kinds_are_charged_for_all_their_pods() {
    let workers =
        json!([{"groupName": "gpu", "replicas": 1, "numOfHosts": 2, "template": template(1)}]);
    let ray = json!({"headGroupSpec": {"template": template(2)}, "workerGroupSpecs": workers});
    let jobs =
        json!([{"name": "w", "replicas": 2, "template": {"spec": {"template": template(2)}}}]);
    let job_set = queued(
        "jobset.x-k8s.io/v1alpha2",
        "JobSet",
        json!({"replicatedJobs": jobs}),
    );
    let exclusive = json!({"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"});
    let roles = json!({"Worker": {"replicas": 1, "template": template(2)}, "Launcher": {"replicas": 1, "template": template(2)}});
    for object in [
        queued("ray.io/v1", "RayCluster", ray),
        with(job_set.clone(), &["metadata", "annotations"], exclusive),
        job_set,
        queued(
            "kubeflow.org/v2beta1",
            "MPIJob",
            json!({"mpiReplicaSpecs": roles}),
        ),
    ] {
        let file = [object];
        expect(&lab(4), &file, Verdict::Fits, "Kueue admits");
        expect(&lab(3), &file, Verdict::Never, "at most 3");
    }
}
