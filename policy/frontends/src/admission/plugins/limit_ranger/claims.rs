//! A LimitRange's `min` and `max` for the size of a new PersistentVolumeClaim.

use crate::admission::plugins::Admission;
use crate::admission::plugins::volumes::describe_claim;
use slotwise_cluster::stores::admission::LimitRange;
use slotwise_cluster::{Quantity, Resource};
use slotwise_document::words::quote;
use slotwise_document::{Code, Span};
use slotwise_engine::scheduling::volume_binding::claims::Claim;

pub fn validate_claim(
    claim: &Claim<'_>,
    size: Quantity,
    namespace: &str,
    span: Span,
    admission: &mut Admission<'_>,
) {
    let format_size = |quantity: Quantity| Resource::STORAGE.quantity(quantity.units());
    for range in admission.destination.lister.within::<LimitRange>(namespace) {
        for allowed in range.bounds_broken_by_claim(size) {
            let rule = if size < allowed {
                "requires at least"
            } else {
                "allows at most"
            };
            let message = format!(
                "LimitRange {} in namespace {} {rule} {} for a claim, but {} requests {}.",
                quote(&range.metadata.name),
                quote(namespace),
                format_size(allowed),
                describe_claim(&claim.name, &claim.mount.name),
                format_size(size)
            );
            let help = "Change the claim's size, or ask an admin to change the LimitRange.";
            admission
                .findings
                .add(Code::LimitRange.at(span, message).help(help));
        }
    }
}
