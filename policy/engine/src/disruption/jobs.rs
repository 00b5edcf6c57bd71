//! What the Job controller does when one of a Job's pods is evicted or preempted.
//!
//! Follows Kubernetes 1.34, `pkg/controller/job/job_controller.go`, `pod_failure_policy.go` and `indexed_job_utils.go`.

use super::{Doubt, Eviction, Failure, Loss};
use foldhash::HashMap;
use slotwise_api::JobRetry;
use slotwise_cluster::stores::controllers::{Job, PodFailureRule};
use slotwise_cluster::{Cluster, Pod};

const DEFAULT_BACKOFF_LIMIT: i64 = 6;
/// A container that is stopped exits with 143 after SIGTERM, or with 137 after SIGKILL. Some programs, such as
/// `torchrun`, catch SIGTERM and exit with 1.
const EXIT_CODES: [i64; 3] = [143, 137, 1];

#[derive(Clone, Copy, Default)]
struct Failures {
    pods: i64,
    indexes: i64,
}

/// The failures that come on top of those in each Job's status, by namespace and name. They are counted once for each
/// of `EXIT_CODES`, as if all of the Job's evicted pods exit with that code.
#[derive(Clone, Default)]
pub struct Jobs(HashMap<(String, String), [Failures; 3]>);

impl Jobs {
    pub fn deletion_of(&self, cluster: &Cluster, pod: &Pod, name: &str) -> Eviction {
        let Some(job) = cluster.stores().table::<Job>().get(&pod.namespace, name) else {
            return Eviction::Unknown(Doubt::JobNotLoaded(name.to_owned()));
        };
        let key = (pod.namespace.clone(), name.to_owned());
        let earlier = self.0.get(&key).copied().unwrap_or_default();
        match after_each_exit(job, pod, earlier).into() {
            (Err(failure), Err(_), _) => Eviction::Fails(failure),
            _ if job.spec.completions.is_none() && job.status.succeeded > 0 => {
                Eviction::Lost(Loss::WorkQueueDone(name.to_owned()))
            }
            (Ok(first), Ok(second), Ok(third)) => Eviction::Allowed(
                [first, second, third]
                    .into_iter()
                    .min_by_key(|retry| retry.left),
            ),
            _ => Eviction::Unknown(Doubt::ExitCode(name.to_owned())),
        }
    }

    pub fn record(&mut self, cluster: &Cluster, pod: &Pod) {
        let Some(owner) = pod.owner.as_ref().filter(|owner| owner.is("Job")) else {
            return;
        };
        let Some(job) = cluster
            .stores()
            .table::<Job>()
            .get(&pod.namespace, owner.name())
        else {
            return;
        };
        let key = (pod.namespace.clone(), owner.name().to_owned());
        let all = self.0.entry(key).or_default();
        let results = after_each_exit(job, pod, *all);
        for (failures, result) in all.iter_mut().zip(results) {
            failures.pods += i64::from(!matches!(result, Ok(JobRetry { counted: false, .. })));
            failures.indexes += i64::from(result.is_err());
        }
    }
}

fn after_each_exit(job: &Job, pod: &Pod, earlier: [Failures; 3]) -> [Result<JobRetry, Failure>; 3] {
    let ([terminated, killed, error], [first, second, third]) = (EXIT_CODES, earlier);
    [(terminated, first), (killed, second), (error, third)]
        .map(|(code, earlier)| after_exit(job, pod, earlier, code))
}

fn after_exit(
    job: &Job,
    pod: &Pod,
    earlier: Failures,
    exit_code: i64,
) -> Result<JobRetry, Failure> {
    let mut rules = job.spec.pod_failure_policy.rules.iter();
    let action = rules
        .find(|rule| matches(rule, exit_code))
        .map_or("Count", |rule| &rule.action);
    if action == "FailJob" {
        return Err(Failure::FailurePolicy);
    }
    let counted = action != "Ignore";
    let per_index = job.spec.backoff_limit_per_index;
    let default_limit = per_index.map_or(DEFAULT_BACKOFF_LIMIT, |_| i32::MAX.into());
    let limit = job.spec.backoff_limit.unwrap_or(default_limit);
    let failed = job.status.failed.saturating_add(earlier.pods);
    let mut left = limit.saturating_sub(failed).saturating_sub(counted.into());
    if left < 0 {
        return Err(Failure::BackoffLimit { limit, failed });
    }
    if let Some(limit) = per_index {
        left = left.min(limit.saturating_sub(i64::from(pod.index_failures) + i64::from(counted)));
        if left < 0 || action == "FailIndex" {
            let failed = count_indexes(&job.status.failed_indexes).saturating_add(earlier.indexes);
            return Err(match job.spec.max_failed_indexes {
                Some(most) if failed >= most => Failure::MaxFailedIndexes(most),
                _ => Failure::Index,
            });
        }
    }
    Ok(JobRetry {
        job: job.metadata.name.clone(),
        counted,
        left,
    })
}

/// Both an eviction and a preemption give the pod the condition `DisruptionTarget`.
fn matches(rule: &PodFailureRule, exit_code: i64) -> bool {
    match &rule.on_exit_codes {
        Some(codes) => codes.values.contains(&exit_code) == (codes.operator == "In"),
        None => rule.on_pod_conditions.iter().any(|it| {
            it.kind.as_str() == "DisruptionTarget" && matches!(it.status.as_str(), "" | "True")
        }),
    }
}

/// Counts the indexes in a list such as `0,2-4`.
fn count_indexes(list: &str) -> i64 {
    let size = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(i64::from(last.parse::<u32>().ok()?) - i64::from(first.parse::<u32>().ok()?) + 1)
    };
    list.split(',').filter_map(size).sum()
}
