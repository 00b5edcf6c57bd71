//! A report's verdict in the few words that the page and the terminal share.

use crate::{Blocker, Report, Verdict, WaitsFor};
use std::fmt::{self, Display, Formatter};

impl Report {
    /// "Fits", "Fits, if…", "Waits for quota". A bare "Waits" is for running pods to end.
    pub fn headline(&self) -> String {
        match self.verdict {
            Verdict::Fits if self.assumes.is_empty() => "Fits".to_owned(),
            Verdict::Fits => "Fits, if…".to_owned(),
            Verdict::Valid => "Valid".to_owned(),
            Verdict::Waits => match self.waits_for.as_slice() {
                [] | [WaitsFor::Capacity] => "Waits".to_owned(),
                causes => {
                    let nouns: Vec<&str> = causes.iter().map(|cause| cause.noun()).collect();
                    format!("Waits for {}", nouns.join(" and "))
                }
            },
            Verdict::Never => "Never".to_owned(),
            Verdict::Invalid => "Invalid".to_owned(),
        }
    }

    /// What has to happen to the `blockers`.
    pub fn blockers_heading(&self) -> &'static str {
        if self.waits_for == [WaitsFor::Preemption] {
            "Evicts"
        } else {
            "Starts after"
        }
    }
}

impl WaitsFor {
    fn noun(self) -> &'static str {
        match self {
            WaitsFor::Capacity => "capacity",
            WaitsFor::Preemption => "preemption",
            WaitsFor::Quota => "quota",
            WaitsFor::ScaleUp => "scale-up",
            WaitsFor::Queue => "its queue",
            WaitsFor::Volume => "a volume",
            WaitsFor::Node => "a node",
        }
    }
}

impl Display for Blocker {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.namespace, self.name)?;
        match &self.node {
            Some(node) => write!(out, " on {node}"),
            None => Ok(()),
        }
    }
}
