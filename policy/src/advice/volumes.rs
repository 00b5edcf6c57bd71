//! What a pod's volumes hold against a node, in words.

use super::Subject;
use crate::assumption::Assumption;
use crate::document::{Finding, Span};
use crate::placement::Placement;
use crate::scheduling::Candidate;
use crate::scheduling::volumes::VolumeCause;

/// Words that fit after "3 nodes: ".
pub fn describe(cause: VolumeCause, _pod: &Candidate) -> String {
    match cause {}
}

pub fn span_of(cause: VolumeCause, _subject: Subject<'_>) -> Span {
    match cause {}
}

/// Why the pod set never runs. Its first sentence goes in the summary.
pub fn obstacle(cause: VolumeCause, _subject: Subject<'_>) -> Finding {
    match cause {}
}

pub fn assumptions(_subject: Subject<'_>, _placement: &Placement<'_>) -> Vec<Assumption> {
    Vec::new()
}
