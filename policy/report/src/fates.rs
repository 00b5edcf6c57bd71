//! What a plan does to each pod, in words.

use crate::file;
use crate::units::{IS, count, count_with_verb};
use slotwise_api::{Fate, Harm, HarmKind, PodMove};
use slotwise_decide::plan::{
    ClaimDoubt, Doubt, Effects, Failure, FateCause, Loss, QuotaRefusal, Refusal, Risk,
};
use slotwise_document::words::{self, quote};

pub const OLD_SNAPSHOT: &str =
    "This snapshot does not say where running pods may run. Take a new snapshot.";

pub fn name_of(pod: &PodMove) -> String {
    format!("{}/{}", pod.namespace, pod.name)
}

/// The worst comes first.
pub fn harm(effects: &Effects) -> Vec<Harm> {
    let mut all = Vec::new();
    for (pod, cause) in &effects.displaced {
        let name = quote(&name_of(pod));
        let mut add = |kind, message| {
            all.push(Harm {
                kind,
                namespace: pod.namespace.clone(),
                name: pod.name.clone(),
                node: pod.from.clone(),
                message,
            });
        };
        let found = match pod.fate {
            _ if matches!(cause, Some(FateCause::EndsWith(_))) => None,
            Fate::Fails => Some((HarmKind::Fails, "is not started again")),
            Fate::Blocked => Some((HarmKind::Blocked, "cannot be evicted")),
            Fate::Lost => Some((HarmKind::Lost, "is lost")),
            Fate::Pending => Some((HarmKind::Pending, "does not run again")),
            _ => None,
        };
        if let Some((kind, verb)) = found {
            add(
                kind,
                format!("Pod {name} {verb}. {}", reason(pod, cause.as_ref())),
            );
        }
        if !pod.lost_data.is_empty() {
            let noun = if pod.lost_data.len() == 1 {
                "volume"
            } else {
                "volumes"
            };
            let volumes = words::list_of(&pod.lost_data, "and");
            add(
                HarmKind::DataLost,
                format!("Pod {name} loses the data in its `emptyDir` {noun} {volumes}."),
            );
        }
    }
    all.sort_by_key(|harm| harm.kind);
    all
}

/// Empty for a pod that only moves.
pub fn reason(pod: &PodMove, cause: Option<&FateCause>) -> String {
    let mut sentences = Vec::new();
    if let Some(preemptor) = &pod.preempted_by {
        sentences.push(format!(
            "The scheduler preempts the pod for {}.",
            quote(preemptor)
        ));
    }
    sentences.extend(cause.map(describe));
    match pod.ends_with.len() {
        0 => {}
        1 => sentences.push(format!(
            "Pod {} ends too.",
            words::list_of(&pod.ends_with, "and")
        )),
        others => sentences.push(format!(
            "{others} other pods end too: {}.",
            words::list_of(&pod.ends_with, "and")
        )),
    }
    if let (Some(retry), Some(_)) = (&pod.retry, &pod.to) {
        let job = quote(&retry.job);
        sentences.push(if retry.counted {
            format!(
                "Job {job} starts the pod again and uses up a retry, which leaves {}.",
                retry.left
            )
        } else {
            format!(
                "Job {job} starts the pod again. Its `podFailurePolicy` uses no retry for that."
            )
        });
    }
    sentences.join(" ")
}

fn describe(cause: &FateCause) -> String {
    match cause {
        FateCause::Blocked(refusal) => blocked(refusal),
        FateCause::Fails { failure, owner } => fails(failure, &quote(owner)),
        FateCause::EndsWith(other) => format!("The pod ends when {} fails.", quote(other)),
        FateCause::Lost(Loss::WorkQueueDone(job)) => format!(
            "Job {} has no `completions`, and one of its pods has succeeded, so it creates no more pods.",
            quote(job)
        ),
        FateCause::Refused(message) => format!("The API server refuses the new pod. {message}"),
        FateCause::Lost(Loss::NoController) => {
            "No controller recreates the pod, so `kubectl drain` needs `--force`.".to_owned()
        }
        FateCause::Doubt(doubt) => unknown(doubt),
        FateCause::OldSnapshot => OLD_SNAPSHOT.to_owned(),
        FateCause::DeviceClaims(doubt) => unknown_devices(doubt),
        FateCause::UnreadableConstraints => {
            "The pod's selector, affinity or tolerations cannot be read.".to_owned()
        }
        FateCause::Quota(QuotaRefusal {
            quota,
            key,
            hard,
            used,
            requested,
        }) => format!(
            "ResourceQuota {} refuses the new pod, which needs {requested} of {}. Other pods use {used} of {hard}.",
            quote(quota),
            quote(key)
        ),
        FateCause::WaitsForPod(earlier) => format!(
            "The StatefulSet creates the new pod only once {} is Ready.",
            quote(earlier)
        ),
        FateCause::NoNode(_) => "No node has room for the new pod.".to_owned(),
        FateCause::Checked(check) => file::summary_of(check, &check.decision),
        FateCause::Volume(claim) => format!(
            "The volume of PersistentVolumeClaim {} cannot be used on any other node that has room.",
            quote(claim)
        ),
        FateCause::Preempts(victims) => format!(
            "No node has room, so the scheduler preempts {}. It may pick other pods of lower priority.",
            words::list_of(victims, "and")
        ),
        FateCause::NewNode(group) => format!(
            "No node has room, so the pod waits until the autoscaler adds a node to {}.",
            quote(group)
        ),
    }
}

fn blocked(refusal: &Refusal) -> String {
    let names = words::list_of(refusal.budgets(), "and");
    match refusal {
        Refusal::SeveralBudgets(_) => {
            format!(
                "PodDisruptionBudgets {names} all select the pod, and Kubernetes evicts no pod that has more than one."
            )
        }
        Refusal::TooFewHealthy {
            healthy, desired, ..
        } => format!(
            "PodDisruptionBudget {names} needs {} after the eviction, and {} Ready now.",
            count(*desired, "Ready pod"),
            count_with_verb(usize::try_from(*healthy).unwrap_or(0), "pod", IS)
        ),
        Refusal::NoneAllowed { .. } => {
            format!(
                "PodDisruptionBudget {names} allows no disruption. `kubectl describe pdb` says why."
            )
        }
    }
}

fn fails(failure: &Failure, job: &str) -> String {
    match failure {
        Failure::BackoffLimit { limit, failed: 0 } => {
            format!("Job {job} has `backoffLimit: {limit}`, so the whole Job fails.")
        }
        Failure::BackoffLimit { limit, .. } => {
            format!(
                "Job {job} has no retry left of its `backoffLimit: {limit}`, so the whole Job fails."
            )
        }
        Failure::FailurePolicy => {
            format!("The `podFailurePolicy` of Job {job} then fails the whole Job.")
        }
        Failure::Index => format!(
            "Job {job} does not try the pod's index again, and fails once its other pods have ended."
        ),
        Failure::MaxFailedIndexes(most) => {
            format!(
                "The pod's index fails, which passes `maxFailedIndexes: {most}`, so the whole Job {job} fails."
            )
        }
        Failure::DeterminedTask(task) => {
            format!("Determined ends the {task}, and does not start it again.")
        }
    }
}

fn unknown(doubt: &Doubt) -> String {
    match doubt {
        Doubt::JobNotLoaded(job) => format!(
            "Job {} is not loaded, and may have no retry left.",
            quote(job)
        ),
        Doubt::ExitCode(job) => format!(
            "Whether Job {} fails depends on the pod's exit code. See the Job's `podFailurePolicy`.",
            quote(job)
        ),
        Doubt::Operator { kind, name } => format!(
            "The pod belongs to the {} {}, whose operator may restart or fail all of its pods.",
            words::key(kind),
            quote(name)
        ),
        Doubt::Unreachable(node) => format!(
            "Node {} is unreachable, so the pod stays Terminating, and `kubectl drain` waits until the node is back. A StatefulSet creates no new pod until then.",
            quote(node)
        ),
        Doubt::Finalizer(finalizer) => format!(
            "The pod is Terminating, and `kubectl drain` waits until its finalizer {} is removed.",
            quote(finalizer)
        ),
        Doubt::Kueue => {
            "Kueue must admit the new pod, and may give the quota to another Workload first."
                .to_owned()
        }
        Doubt::Returns(node) => format!(
            "The new pod goes to {} in spite of the cordon, because of its `nodeName` or its tolerations. Work on the node would stop the pod.",
            quote(node)
        ),
        Doubt::NewTemplate { kind, name } => format!(
            "The template of {kind} {} has changed since the pod was created, so the new pod will differ.",
            quote(name)
        ),
        Doubt::UnreadableBudget(budget) => {
            format!(
                "PodDisruptionBudget {} cannot be read, and may block the eviction.",
                quote(budget)
            )
        }
    }
}

pub fn risk(risk: &Risk) -> String {
    match risk {
        Risk::Crowded(pod) => format!(
            "Room is tight: if the scheduler picks other nodes for the other pods, {} may find no node.",
            quote(pod)
        ),
        Risk::Affinity(pod) => format!(
            "Pod {} must run near another pod that moves, and the scheduler may put that pod where there is no room for both.",
            quote(pod)
        ),
        Risk::VolumeLeftBehind(volume) => format!(
            "PersistentVolume {} is in use, and no node that remains can reach it.",
            quote(volume)
        ),
        Risk::QuotaRival { pod, kind, name } => format!(
            "{kind} {} lacks pods, and may take the quota that {} frees.",
            quote(name),
            quote(pod)
        ),
    }
}

fn unknown_devices(doubt: &ClaimDoubt) -> String {
    match doubt {
        ClaimDoubt::NamedClaim(claim) => format!(
            "The pod uses ResourceClaim {}, and Slotwise knows no template for it. The claim may get new devices, or keep the old ones.",
            quote(claim)
        ),
        ClaimDoubt::NotLoaded(kind) => format!(
            "The new pod needs DRA devices, and no {} is loaded.",
            kind.name()
        ),
        ClaimDoubt::Quota(quota) => format!(
            "ResourceQuota {} may have no room for the new pod's ResourceClaim.",
            quote(quota)
        ),
        ClaimDoubt::NotSimulated => "Slotwise cannot tell which DRA devices the new pod would get. Check the pod's manifest to see why.".to_owned(),
    }
}
