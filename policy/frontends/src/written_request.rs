//! Finds where a user wrote a resource request, so that a finding can point at it and a fix can change it.

use crate::admission::quantities;
use crate::submission::PodSet;
use slotwise_cluster::Resource;
use slotwise_document::YamlNode;

/// One container's amount of one resource.
pub struct WrittenRequest<'a> {
    /// The request, or else the limit that stands in for it.
    pub amount: &'a YamlNode,
    /// Null if there is no limit.
    pub limit: &'a YamlNode,
}

impl PodSet {
    /// The largest amount of the resource in the pod. `None` if a platform or a plugin set it.
    pub fn largest_request(&self, resource: &Resource) -> Option<WrittenRequest<'_>> {
        let spec = self.template.spec();
        let containers = spec
            .get("initContainers")
            .items()
            .iter()
            .chain(spec.get("containers").items());
        let mut all = Vec::new();
        for holder in containers.chain([spec]) {
            let request = holder.at("resources.requests").get(resource.name());
            let limit = holder.at("resources.limits").get(resource.name());
            let amount = if request.is_null() { limit } else { request };
            if !amount.is_null() {
                all.push(WrittenRequest { amount, limit });
            }
        }
        let largest = all.into_iter().max_by_key(|it| quantities::of(it.amount))?;
        largest.amount.span.is_written().then_some(largest)
    }
}
