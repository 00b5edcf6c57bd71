//! The short headline of a report, shared by the page and the terminal.

use crate::{Blocker, Freshness, PodState, Report, Unscheduled, Verdict, WaitsFor, WorkloadReport};
use std::fmt::{self, Display, Formatter};

impl Report {
    /// For example "Fits", "Fits, if…" or "Waits for quota".
    pub fn headline(&self) -> String {
        let is_loading = self
            .source
            .as_ref()
            .is_some_and(|source| source.state == Freshness::Loading);
        let headline = match self.stored_pod.as_ref().map(|pod| pod.state) {
            None if self.verdict == Verdict::Valid && self.not_checked.is_some() => "Not checked",
            None if self.verdict == Verdict::Fits && !self.assumes.is_empty() => "Fits, if…",
            None => return of_verdict(self.verdict, &self.waits_for),
            Some(PodState::Pending | PodState::NotFound) if is_loading => "Loading…",
            Some(PodState::Pending) => return of_pending_pod(self.verdict, &self.waits_for),
            Some(PodState::Bound) if self.verdict == Verdict::Never => "Stuck",
            Some(PodState::Bound) if self.verdict != Verdict::Fits => "Not started",
            Some(PodState::Bound) => "Scheduled",
            Some(PodState::Terminating) => "Terminating",
            Some(PodState::Ended) => "Ended",
            Some(PodState::NotFound) => "Not found",
        };
        headline.to_owned()
    }

    /// The heading above the `blockers`, which says what has to happen to them.
    pub fn blockers_heading(&self) -> &'static str {
        blockers_heading(&self.waits_for)
    }
}

impl Unscheduled {
    /// The same as the headline of the pod's own report.
    pub fn headline(&self) -> String {
        of_pending_pod(self.verdict, &self.waits_for)
    }

    pub fn blockers_heading(&self) -> &'static str {
        blockers_heading(&self.waits_for)
    }
}

impl WorkloadReport {
    pub fn blockers_heading(&self) -> &'static str {
        blockers_heading(&self.waits_for)
    }
}

/// A Pending pod has not started, so "Fits" and "Valid" would read as good news that is not true.
fn of_pending_pod(verdict: Verdict, waits_for: &[WaitsFor]) -> String {
    match verdict {
        Verdict::Fits => "Not scheduled yet".to_owned(),
        Verdict::Valid => "Unexplained".to_owned(),
        _ => of_verdict(verdict, waits_for),
    }
}

fn of_verdict(verdict: Verdict, waits_for: &[WaitsFor]) -> String {
    match verdict {
        Verdict::Fits => "Fits".to_owned(),
        Verdict::Valid => "Valid".to_owned(),
        Verdict::Waits => match main_wait(waits_for).and_then(WaitsFor::noun) {
            Some(noun) => format!("Waits for {noun}"),
            None => "Waits".to_owned(),
        },
        Verdict::Never => "Never".to_owned(),
        Verdict::Invalid => "Invalid".to_owned(),
    }
}

/// The only cause of the wait, or else the cause that applies before any node is tried. Other
/// causes may be alternatives, which only the summary explains.
fn main_wait(waits_for: &[WaitsFor]) -> Option<WaitsFor> {
    match waits_for {
        [only] => Some(*only),
        several => [WaitsFor::Quota, WaitsFor::Queue]
            .into_iter()
            .find(|cause| several.contains(cause)),
    }
}

fn blockers_heading(waits_for: &[WaitsFor]) -> &'static str {
    if waits_for == [WaitsFor::Preemption] {
        "Evicts"
    } else {
        "Starts after"
    }
}

impl Verdict {
    /// The name that JSON uses.
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Fits => "fits",
            Verdict::Valid => "valid",
            Verdict::Waits => "waits",
            Verdict::Never => "never",
            Verdict::Invalid => "invalid",
        }
    }
}

impl WaitsFor {
    pub const ALL: [WaitsFor; 7] = [
        WaitsFor::Capacity,
        WaitsFor::Preemption,
        WaitsFor::Quota,
        WaitsFor::ScaleUp,
        WaitsFor::Queue,
        WaitsFor::Volume,
        WaitsFor::Node,
    ];

    /// The name that JSON uses.
    pub fn name(self) -> &'static str {
        match self {
            WaitsFor::Capacity => "capacity",
            WaitsFor::Preemption => "preemption",
            WaitsFor::Quota => "quota",
            WaitsFor::ScaleUp => "scale-up",
            WaitsFor::Queue => "queue",
            WaitsFor::Volume => "volume",
            WaitsFor::Node => "node",
        }
    }

    /// The words after "Waits for". Waiting for capacity is the usual case, and gets none.
    fn noun(self) -> Option<&'static str> {
        match self {
            WaitsFor::Capacity => None,
            WaitsFor::Preemption => Some("preemption"),
            WaitsFor::Quota => Some("quota"),
            WaitsFor::ScaleUp => Some("scale-up"),
            WaitsFor::Queue => Some("its queue"),
            WaitsFor::Volume => Some("a volume"),
            WaitsFor::Node => Some("a node"),
        }
    }
}

impl Display for Blocker {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        // An agent's task has no namespace.
        if !self.namespace.is_empty() {
            write!(out, "{}/", self.namespace)?;
        }
        out.write_str(&self.name)?;
        match &self.node {
            Some(node) => write!(out, " on {node}"),
            None => Ok(()),
        }
    }
}
