//! The LimitRanger admission plugin, which applies a namespace's LimitRanges.
//!
//! Follows Kubernetes 1.34, `plugin/pkg/admission/limitranger/admission.go`.

mod claims;
mod constraints;
mod defaults;

pub use claims::validate_claim;
pub use constraints::validate;
pub use defaults::admit;

use slotwise_cluster::{Quantity, Resource};

fn format_amount(resource: &Resource, quantity: Quantity) -> String {
    resource.quantity(resource.amount(quantity))
}
