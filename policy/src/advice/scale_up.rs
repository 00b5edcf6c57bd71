//! What an autoscaler could add, or why it could not, in words.

use super::Subject;
use crate::assumption::Assumption;
use crate::document::Finding;
use crate::placement::Placement;
use crate::placement::scale_up::Growth;
use crate::pools::{Census, Counted};

/// Words that fit after "It waits: ".
pub fn clause(_growth: &Growth) -> String {
    String::new()
}

/// For a pod set that never runs: why no new node would help.
pub fn refusals(_subject: Subject<'_>, _growth: &Growth) -> Vec<Finding> {
    Vec::new()
}

pub fn assumptions(_subject: Subject<'_>, _placement: &Placement<'_>) -> Vec<Assumption> {
    Vec::new()
}

/// What could be added to a pool, in a sentence.
pub fn of_pool(_census: Census<'_>, _pool: Counted<'_>) -> Option<String> {
    None
}
