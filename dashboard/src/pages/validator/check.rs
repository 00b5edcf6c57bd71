//! The request for a check, and the report that may be shown while a cluster is still loading.

use super::subject::Subject;
use crate::pages::status::drop_requests_for_a_dump;
use crate::store::Store;
use leptos::prelude::*;
use slotwise_api::{Ask, Report, Request, Response, SourceState, Verdict};
use std::sync::Arc;

const STILL_LOADING: &str = "No mistake was found. The cluster is still loading, so Slotwise cannot yet say whether the task starts.";

#[derive(Clone, PartialEq)]
pub struct Check {
    pub subject: Subject,
    pub loading: Loading,
}

/// How far each cluster had loaded when a check was requested.
#[derive(Clone, PartialEq)]
pub struct Loading {
    /// The clusters that still wait for the first list of some kinds.
    managers: Vec<String>,
    first: Option<String>,
    /// An answer is never more current than its cluster was when the check was requested.
    sources: Vec<(String, SourceState)>,
}

impl Loading {
    pub fn now(store: Store) -> Loading {
        let states = store.feeds.states().into_iter();
        Loading {
            sources: states.clone().map(|it| (it.name, it.whole)).collect(),
            managers: states
                .filter(|it| it.lacks_kinds_for_checks || it.is_awaited())
                .map(|it| it.name)
                .collect(),
            first: store.overview.read().managers.first().cloned(),
        }
    }

    fn includes(&self, manager: Option<&String>) -> bool {
        match manager.or(self.first.as_ref()) {
            Some(name) => self.managers.contains(name),
            None => !self.managers.is_empty(),
        }
    }

    fn source_of(&self, manager: Option<&String>) -> Option<SourceState> {
        let name = manager.or(self.first.as_ref());
        let sources = self.sources.iter();
        let own = sources.filter(|(known, _)| name.is_none_or(|name| name == known));
        SourceState::worst(own.map(|(_, source)| source.clone()))
    }
}

impl Check {
    /// Returns the report to show, with the state of the cluster that it is about.
    pub fn report(&self, answer: Option<Arc<Report>>, store: Store) -> Arc<Report> {
        let answer = answer.unwrap_or_else(|| Arc::new(self.subject.not_found(store)));
        let mut report = self.downgrade_while_loading(answer);
        let manager = report.pool.as_ref().map(|pool| &pool.manager);
        let manager = manager.or(self.subject.manager());
        let (then, now) = (
            self.loading.source_of(manager),
            store.feeds.source_of(manager),
        );
        let source = match (then, now) {
            (Some(then), Some(now)) if then.state > now.state => Some(then),
            (_, now) => now,
        };
        if source.is_some() {
            Arc::make_mut(&mut report).source = source;
        }
        report
    }

    /// Lowers the verdict to `valid` while its cluster loads, because a missing kind could change
    /// it.
    fn downgrade_while_loading(&self, answer: Arc<Report>) -> Arc<Report> {
        let manager = answer.pool.as_ref().map(|pool| &pool.manager);
        if !self.loading.includes(manager.or(self.subject.manager())) {
            return answer;
        }
        let mut answer = Arc::unwrap_or_clone(answer);
        let lacks_cluster = drop_requests_for_a_dump(&mut answer.diagnostics);
        if answer.verdict == Verdict::Invalid
            || (answer.verdict == Verdict::Valid && !lacks_cluster)
        {
            return Arc::new(answer);
        }
        for workload in &mut answer.workloads {
            if workload.verdict == Verdict::Invalid {
                continue;
            }
            (workload.verdict, workload.summary) = (Verdict::Valid, STILL_LOADING.to_owned());
            workload.waits_for.clear();
            workload.blockers.clear();
            for set in &mut workload.pod_sets {
                set.nodes = Default::default();
            }
        }
        Arc::new(Report {
            verdict: Verdict::Valid,
            summary: STILL_LOADING.to_owned(),
            document: None,
            waits_for: Vec::new(),
            blockers: Vec::new(),
            rearrangement: None,
            assumes: Vec::new(),
            unchecked: None,
            nodes: Default::default(),
            preferred_nodes: Default::default(),
            capacity: None,
            refusals: Vec::new(),
            ..answer
        })
    }
}

impl Ask for Check {
    type Answer = Option<Report>;

    fn answer_in(response: Response) -> Option<Option<Report>> {
        match response {
            Response::Check(report) | Response::CheckSpawn(report) => Some(Some(report)),
            Response::ExplainPod(report) => Some(report),
            _ => None,
        }
    }
}

impl From<Check> for Request {
    fn from(check: Check) -> Request {
        check.subject.into()
    }
}
