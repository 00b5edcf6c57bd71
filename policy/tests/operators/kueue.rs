//! Workloads in a queue of Kueue.

use super::*;

#[test]
fn a_queue_gives_its_flavor_and_refuses_what_it_can_never_admit() {
    let kueue = |kind: &str, spec| object("kueue.x-k8s.io/v1beta1", kind, spec);
    let quota = json!([{"coveredResources": ["nvidia.com/gpu"], "flavors": [{"name": "a", "resources": [{"name": "nvidia.com/gpu", "nominalQuota": 4}]}]}]);
    let cluster = |shared: Value| {
        let flavor = json!({"nodeLabels": {"rack": "b"}, "tolerations": [{"key": "queued", "operator": "Exists"}]});
        let reserved = tainted(
            node("reserved", 8, json!({"rack": "b"})),
            "queued",
            "yes",
            "NoSchedule",
        );
        let queues = vec![
            reserved,
            kueue("LocalQueue", json!({"clusterQueue": "a"})),
            kueue("ClusterQueue", shared),
            kueue("ResourceFlavor", flavor),
        ];
        [racks(&["a"]), queues].concat()
    };
    let report = |shared: Value, queue: &str, pods: i64| {
        let mut job = object(
            "batch/v1",
            "Job",
            json!({"parallelism": pods, "template": template("c", 1)}),
        );
        job["spec"]["template"]["spec"]["restartPolicy"] = "Never".into();
        job["metadata"]["labels"] = json!({"kueue.x-k8s.io/queue-name": queue});
        judged(&cluster(shared), &[job])
    };
    let open = json!({"namespaceSelector": {}, "resourceGroups": quota});
    let admitted = report(open.clone(), "a", 4);
    assert_eq!(
        (admitted.verdict, admitted.nodes.to_vec()),
        (Verdict::Waits, vec!["reserved".to_owned()])
    );
    let mut partial = object(
        "batch/v1",
        "Job",
        json!({"parallelism": 5, "template": template("c", 1)}),
    );
    partial["spec"]["template"]["spec"]["restartPolicy"] = "Never".into();
    partial["metadata"]["labels"] = json!({"kueue.x-k8s.io/queue-name": "a"});
    partial["metadata"]["annotations"] = json!({"kueue.x-k8s.io/job-min-parallelism": "4"});
    assert_eq!(
        judged(&cluster(open.clone()), &[partial]).verdict,
        Verdict::Waits
    );
    // A cohort with one queue has nothing to lend.
    let alone = json!({"cohort": "all", "namespaceSelector": {}, "resourceGroups": quota});
    for refused in [
        report(alone, "a", 5),
        report(open.clone(), "a", 5),
        report(open, "b", 1),
        report(json!({"resourceGroups": quota}), "a", 1),
    ] {
        assert_eq!(
            (refused.verdict, codes(&refused.diagnostics)),
            (Verdict::Never, vec!["queue-refuses"])
        );
    }
}
