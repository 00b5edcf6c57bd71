//! Where, or at what size, a task would start now.

use slotwise_document::words::quote;
use slotwise_document::{Change, Code, Finding, Span, words};

/// Each pool's label, and the edits that send the task there.
pub fn elsewhere(span: Span, pools: Vec<(&str, Vec<Change>)>, has_more: bool) -> Finding {
    let names = words::list_of(pools.iter().map(|(label, _)| label), "or");
    let among = if has_more { ", among others" } else { "" };
    let finding = Code::FitsElsewhere
        .at(span, format!("It would start now in {names}{among}."))
        .help("Their hardware may differ.");
    pools
        .into_iter()
        .fold(finding, |finding, (label, changes)| {
            finding.fix_all(format!("Use {}", quote(label)), changes)
        })
}

pub fn smaller(span: Span, pool: &str, slots: i64, changes: Vec<Change>) -> Finding {
    let (size, pool) = (words::count(slots as usize, "slot"), quote(pool));
    Code::FitsElsewhere
        .at(span, format!("With {size}, it would start now in {pool}."))
        .help("Check that the work runs on fewer.")
        .fix_all(format!("Ask {pool} for {slots}"), changes)
}
