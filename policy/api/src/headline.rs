//! A report's verdict in the few words that the page and the terminal share.

use crate::{Blocker, Report, Verdict, WaitsFor};
use std::fmt::{self, Display, Formatter};

impl Report {
    /// "Fits", "Fits, if…", "Waits for quota".
    pub fn headline(&self) -> String {
        match self.verdict {
            Verdict::Fits if self.assumes.is_empty() => "Fits".to_owned(),
            Verdict::Fits => "Fits, if…".to_owned(),
            Verdict::Valid => "Valid".to_owned(),
            Verdict::Waits => match self.chief_wait().and_then(WaitsFor::noun) {
                Some(noun) => format!("Waits for {noun}"),
                None => "Waits".to_owned(),
            },
            Verdict::Never => "Never".to_owned(),
            Verdict::Invalid => "Invalid".to_owned(),
        }
    }

    /// Its only cause, or the one that comes before any node is tried. Other causes may be
    /// alternatives, which only the summary tells.
    fn chief_wait(&self) -> Option<WaitsFor> {
        match self.waits_for.as_slice() {
            [only] => Some(*only),
            several => [WaitsFor::Quota, WaitsFor::Queue]
                .into_iter()
                .find(|cause| several.contains(cause)),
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

impl Verdict {
    /// As in JSON.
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

    /// As in JSON.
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

    /// `None` for the plain case, which needs no word.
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
