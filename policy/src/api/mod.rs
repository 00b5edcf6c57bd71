//! The policy as its callers see it.

mod answer;

pub(crate) use answer::Unfinished;
