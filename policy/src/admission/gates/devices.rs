//! The device claims that a pod names or makes.

use super::Admission;
use crate::cluster::Quantity;
use crate::cluster::records::Catalog;
use crate::scheduling::Candidate;
use crate::submission::Template;

pub fn check(_template: &Template, _pod: &Candidate, _admission: &mut Admission<'_>) {}

/// What one copy of the pod adds to its namespace's quotas, by their keys.
pub fn charges(_pod: &Candidate, _catalog: Catalog<'_>) -> Vec<(String, Quantity)> {
    Vec::new()
}

/// What the namespace's claims hold under one key of a quota, for a quota that has no status yet.
pub fn charged(_key: &str, _namespace: &str, _catalog: Catalog<'_>) -> Quantity {
    Quantity::default()
}
