//! A Job or a Pod that Helm runs apart from the rest of its chart.
//!
//! Follows https://helm.sh/docs/topics/charts_hooks/.

use slotwise_document::{Span, YamlNode};

#[derive(Clone, Copy, Debug)]
pub struct HelmHook {
    /// The command that creates the hook, if `helm install` and `helm upgrade` do not.
    pub only_by: Option<&'static str>,
    /// Whether the chart's workloads are running while the hook runs.
    pub runs_beside_the_chart: bool,
    pub span: Span,
}

/// Each event, with its `only_by` and `runs_beside_the_chart`. Of a hook's events, the first in this
/// list counts.
const EVENTS: [(&str, Option<&str>, bool); 10] = [
    ("post-install", None, true),
    ("post-upgrade", None, true),
    ("pre-install", None, false),
    ("pre-upgrade", None, false),
    ("test", Some("helm test"), true),
    ("test-success", Some("helm test"), true),
    ("pre-rollback", Some("helm rollback"), true),
    ("post-rollback", Some("helm rollback"), true),
    ("pre-delete", Some("helm uninstall"), true),
    ("post-delete", Some("helm uninstall"), false),
];

impl HelmHook {
    /// Helm waits until a Job or a Pod has finished. A hook of any other kind keeps running, so it
    /// is an ordinary workload if an install creates it.
    pub fn of(object: &YamlNode) -> Option<HelmHook> {
        let annotation = object.at("metadata.annotations").get("helm.sh/hook");
        let has_event = |event: &str| {
            let mut events = annotation.text().split(',');
            events.any(|own| own.trim().eq_ignore_ascii_case(event))
        };
        let (_, only_by, runs_beside_the_chart) =
            EVENTS.into_iter().find(|(event, ..)| has_event(event))?;
        let finishes = matches!(object.get("kind").text(), "Job" | "Pod");
        (finishes || only_by.is_some()).then_some(HelmHook {
            only_by,
            runs_beside_the_chart,
            span: annotation.span,
        })
    }
}
