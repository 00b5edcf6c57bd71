//! JobSet and LeaderWorkerSet.

use super::*;

#[test]
fn an_exclusive_group_needs_a_domain_to_itself() {
    let exclusive = |mut document: Value, key: &str| {
        document["metadata"]["annotations"] = json!({key: "rack"});
        alone(&document).verdict
    };
    for (groups, pods, verdict) in [
        (2, 2, Verdict::Fits),
        (1, 3, Verdict::Never),
        (3, 1, Verdict::Never),
    ] {
        let of_jobs = exclusive(
            job_set(groups, pods),
            "alpha.jobset.sigs.k8s.io/exclusive-topology",
        );
        let of_leaders = exclusive(
            leader_worker_set(groups, pods),
            "leaderworkerset.sigs.k8s.io/exclusive-topology",
        );
        assert_eq!([of_jobs, of_leaders], [verdict; 2], "{groups} of {pods}");
    }
}

#[test]
fn a_job_that_waits_for_another_to_complete_takes_its_nodes() {
    let mut staged = job_set(1, 4);
    let mut second = staged["spec"]["replicatedJobs"][0].clone();
    second["name"] = "next".into();
    for (status, verdict) in [("Complete", Verdict::Fits), ("Ready", Verdict::Never)] {
        second["dependsOn"] = json!([{"name": "w", "status": status}]);
        staged["spec"]["replicatedJobs"] = json!([staged["spec"]["replicatedJobs"][0], second]);
        assert_eq!(alone(&staged).verdict, verdict);
    }
}

#[test]
fn more_exclusive_groups_than_domains_is_never_however_many_nodes_there_are() {
    let mut document = job_set(4, 2);
    document["metadata"]["annotations"] =
        json!({"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"});
    let report = judged(&racks(&["a", "b", "c"].repeat(100)), &[document]);
    assert_eq!(report.verdict, Verdict::Never, "{}", report.summary);
}
