//! What a sentence is about, and how the sentence names it.

use slotwise_decide::check::WorkloadDecision;
use slotwise_document::words::quote;
use slotwise_frontends::submission::{Lifetime, PodSet, Workload};
use std::sync::LazyLock;

/// Stands in for the pod set of a task on agents, which has none.
static NO_POD_SET: LazyLock<PodSet> = LazyLock::new(PodSet::default);

/// One pod set of a workload, as the user wrote it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub workload: &'a Workload,
    pub set: &'a PodSet,
    /// The label of the workload's pool, if the user knows the pool by that name.
    pub pool: Option<&'a str>,
    is_stored: bool,
}

impl<'a> Subject<'a> {
    pub fn of(decided: &'a WorkloadDecision, pod_set: usize) -> Subject<'a> {
        let workload = &decided.submission.workload;
        let pool = match &decided.pool {
            Some((_, label)) if !decided.submission.route.is_pool_derived => Some(label.as_str()),
            _ => None,
        };
        Subject {
            workload,
            set: workload.pod_sets.get(pod_set).unwrap_or(&NO_POD_SET),
            pool,
            is_stored: decided.is_stored,
        }
    }

    /// For a workload whose pod templates are not known.
    pub fn without_pods(workload: &'a Workload) -> Subject<'a> {
        Subject {
            workload,
            set: &NO_POD_SET,
            pool: None,
            is_stored: true,
        }
    }

    /// "Job `train`", or "the experiment" if it has no name.
    pub fn name(self) -> String {
        // Pending pods with the same cause share one summary, so theirs has no name in it.
        if self.workload.name.is_empty() || self.is_stored {
            return self.short_name();
        }
        format!("{} {}", self.kind(), quote(&self.workload.name))
    }

    /// "the Job", for a sentence that follows one with the full name.
    pub fn short_name(self) -> String {
        if self.is_stored {
            return "the pod".to_owned();
        }
        format!("the {}", self.kind())
    }

    /// The kind of a foreign object is the user's own text, so it is quoted unless it is a plain word.
    fn kind(self) -> String {
        let kind = &self.workload.kind;
        if is_plain_kind(kind) {
            return kind.clone();
        }
        quote(kind)
    }

    /// "`worker` pod", or "pod" where the workload has only one kind of pod.
    pub fn pod_noun(self) -> String {
        if self.has_roles() {
            return format!("{} pod", quote(&self.set.name));
        }
        "pod".to_owned()
    }

    pub fn has_roles(self) -> bool {
        self.workload.pod_sets.len() > 1 && !self.set.name.is_empty()
    }

    pub fn is_daemon_set(self) -> bool {
        self.workload.lifetime == Lifetime::OnEveryNode
    }

    /// " in pool `a100`", or nothing.
    pub fn in_pool(self) -> String {
        match self.pool {
            Some(label) => format!(" in pool {}", quote(label)),
            None => String::new(),
        }
    }

    /// How many pods must be able to run at once.
    pub fn needed_pods(self) -> i64 {
        self.set.least.unwrap_or(self.set.count)
    }
}

/// Whether a kind that a user wrote can stand in a sentence without quotes.
pub fn is_plain_kind(kind: &str) -> bool {
    kind.len() <= 63 && kind.chars().all(|c| c.is_ascii_alphanumeric())
}

/// Makes a sentence of a clause.
pub fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    let first = letters.next().unwrap_or_default().to_ascii_uppercase();
    format!("{first}{}.", letters.as_str())
}
