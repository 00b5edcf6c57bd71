//! Decides which diagnostics the terminal shows only with `--verbose`.
//!
//! The choice depends on a diagnostic's code and severity, never on its text. Errors, warnings and
//! assumptions always show, and so does any code that is not listed here.

use crate::print;
use slotwise_policy::{Diagnostic, FileKind, Report, Severity, Verdict};

/// The codes of infos that describe a site, and leave the reader nothing to do.
const ABOUT_A_SITE: &[&str] = &["no-config", "shared-devices", "empty-pool"];
/// The same for a workload that nothing stops. For any other workload, a value that the cluster
/// adds may be the reason for the verdict.
const ABOUT_A_GOOD_WORKLOAD: &[&str] = &["added-by-cluster"];

/// Selects the diagnostics to show about pools or a pool config.
pub fn shown_for_site(diagnostics: &[Diagnostic]) -> Vec<&Diagnostic> {
    without_infos(diagnostics, ABOUT_A_SITE)
}

/// Selects the diagnostics to show about a checked file or a pod.
pub fn shown_for_report(report: &Report) -> Vec<&Diagnostic> {
    let hidden_codes = if report.kind == Some(FileKind::Config) {
        ABOUT_A_SITE
    } else if report.verdict <= Verdict::Valid {
        ABOUT_A_GOOD_WORKLOAD
    } else {
        &[]
    };
    without_infos(&report.diagnostics, hidden_codes)
}

fn without_infos<'a>(diagnostics: &'a [Diagnostic], codes: &[&str]) -> Vec<&'a Diagnostic> {
    let is_shown = |diagnostic: &&Diagnostic| {
        print::is_verbose()
            || diagnostic.severity != Severity::Info
            || !codes.contains(&diagnostic.code.as_str())
    };
    diagnostics.iter().filter(is_shown).collect()
}
