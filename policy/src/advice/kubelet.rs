//! What a kubelet may hold against a pod that is bound to it, in words.

use super::Subject;
use crate::assumption::Assumption;
use crate::document::{Finding, Span};
use crate::placement::Placement;
use crate::scheduling::Candidate;
use crate::scheduling::kubelet::KubeletCause;

/// Words that fit after "3 nodes: ".
pub fn describe(cause: KubeletCause, _pod: &Candidate) -> String {
    match cause {}
}

pub fn span_of(cause: KubeletCause, _subject: Subject<'_>) -> Span {
    match cause {}
}

/// Why the pod set never runs. Its first sentence goes in the summary.
pub fn obstacle(cause: KubeletCause, _subject: Subject<'_>) -> Finding {
    match cause {}
}

pub fn assumptions(_subject: Subject<'_>, _placement: &Placement<'_>) -> Vec<Assumption> {
    Vec::new()
}
