//! The nodes that an autoscaler could add for a pod.

use crate::admission::gates::Destination;
use crate::scheduling::{Candidate, View};

#[derive(Debug, Default)]
pub struct Growth {}

impl Growth {
    /// How many copies the new nodes hold. It may stop counting at the number that was wanted.
    pub fn pods(&self) -> i64 {
        0
    }

    /// How many copies the roomiest new node holds.
    pub fn pods_on_one_node(&self) -> i64 {
        0
    }
}

pub fn find(_pod: &Candidate, _wanted: i64, _idle: &View<'_>, _to: Destination<'_>) -> Growth {
    Growth {}
}
