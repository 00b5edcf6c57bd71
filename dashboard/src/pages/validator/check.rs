//! A subject as it is sent to the policy, and the report that may be given for it.

use super::subject::Subject;
use crate::store::Store;
use leptos::prelude::*;
use slotwise_api::{Ask, Report, Request, Verdict};
use std::sync::Arc;

const STILL_LOADING: &str =
    "No mistake was found. The cluster is still loading, so whether it starts is not known yet.";

#[derive(Clone, PartialEq)]
pub struct Check {
    pub subject: Subject,
    pub loading: Loading,
}

/// The clusters that a report would judge by only some of their kinds.
#[derive(Clone, PartialEq)]
pub struct Loading {
    /// `None` is the first manager.
    managers: Vec<Option<String>>,
    first: Option<String>,
}

impl Loading {
    pub fn now(store: Store) -> Loading {
        Loading {
            managers: store.feeds.loading(),
            first: store.overview.read().managers.first().cloned(),
        }
    }

    fn includes(&self, manager: Option<&String>) -> bool {
        let first = self.first.as_ref();
        let is_it = |each: &Option<String>| each.as_ref().or(first) == manager.or(first);
        self.managers.iter().any(is_it)
    }
}

impl Check {
    /// A kind that has yet to come could overturn what the policy says of a start, so that is held
    /// back.
    pub fn report(&self, answer: Option<Arc<Report>>) -> Arc<Report> {
        let answer = answer.unwrap_or_else(|| {
            Arc::new(Report {
                summary: "No loaded cluster has this pod. It may have been deleted.".to_owned(),
                ..Report::default()
            })
        });
        let manager = answer.pool.as_ref().map(|pool| &pool.manager);
        let is_of_a_start = !matches!(answer.verdict, Verdict::Valid | Verdict::Invalid);
        if !is_of_a_start || !self.loading.includes(manager.or(self.subject.manager())) {
            return answer;
        }
        let mut answer = Arc::unwrap_or_clone(answer);
        for workload in answer
            .workloads
            .iter_mut()
            .filter(|each| each.verdict != Verdict::Invalid)
        {
            (workload.verdict, workload.summary) = (Verdict::Valid, STILL_LOADING.to_owned());
            workload
                .pod_sets
                .iter_mut()
                .for_each(|set| set.nodes.clear());
        }
        Arc::new(Report {
            verdict: Verdict::Valid,
            summary: STILL_LOADING.to_owned(),
            waits_for: Vec::new(),
            blockers: Vec::new(),
            rearrangement: None,
            assumes: Vec::new(),
            unchecked: None,
            nodes: Vec::new(),
            preferred_nodes: Vec::new(),
            capacity: None,
            refusals: Vec::new(),
            ..answer
        })
    }
}

impl Ask for Check {
    type Answer = Option<Report>;
}

impl From<Check> for Request {
    fn from(check: Check) -> Request {
        check.subject.into()
    }
}
