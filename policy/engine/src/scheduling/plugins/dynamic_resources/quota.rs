//! Computes what ResourceClaims count against a ResourceQuota.
//!
//! Follows Kubernetes 1.34, `pkg/quota/v1/evaluator/core/resource_claims.go`.

use super::demand;
use crate::scheduling::PodInfo;
use slotwise_cluster::Quantity;
use slotwise_cluster::stores::Lister;
use slotwise_cluster::stores::devices::{
    DeviceClass, DeviceRequests, MAX_PER_CLAIM, ResourceClaim,
};
use slotwise_document::words;

const CLAIM_COUNT: &str = "count/resourceclaims.resource.k8s.io";
const OF_CLASS: &str = ".deviceclass.resource.k8s.io/devices";

/// Whether a quota key limits ResourceClaims or their devices.
pub fn is_key(key: &str) -> bool {
    key == CLAIM_COUNT || key.ends_with(OF_CLASS)
}

/// Returns what one copy of the pod adds to each key of its namespace's quotas.
pub fn charges(pod: &PodInfo, lister: Lister<'_>) -> Vec<(String, Quantity)> {
    let made = pod
        .pod
        .device_claims
        .iter()
        .filter(|claim| !claim.template.is_empty());
    let wanted = made.filter_map(|claim| demand::wanted(claim, &pod.pod.namespace, lister).found());
    wanted.flat_map(charges_of).collect()
}

/// Returns the quota keys that name the pod's devices in the way that the pod does not: by class if
/// the pod requests an extended resource, and by extended resource if the pod has a claim template.
/// `charges` leaves these keys out.
pub fn keys_of_other_form(pod: &PodInfo, lister: Lister<'_>) -> Vec<String> {
    let mut keys = Vec::new();
    for claim in &pod.pod.device_claims {
        if claim.is_implied() {
            keys.push(format!("{}{OF_CLASS}", claim.class));
        } else if !claim.template.is_empty()
            && let Some(wanted) = demand::wanted(claim, &pod.pod.namespace, lister).found()
        {
            for choice in wanted.requests.iter().flat_map(|request| request.choices()) {
                if let Some(class) = lister.get::<DeviceClass>("", &choice.class).found()
                    && !class.spec.extended_resource.is_empty()
                {
                    keys.push(format!("requests.{}", class.spec.extended_resource));
                }
            }
        }
    }
    keys
}

/// Returns what the namespace's claims use under one key. This is needed for a quota that has no
/// `status` yet.
pub fn charged(key: &str, namespace: &str, lister: Lister<'_>) -> Quantity {
    let claims = lister.within::<ResourceClaim>(namespace);
    let own = claims
        .flat_map(|claim| charges_of(&claim.spec.devices))
        .filter(|(charged, _)| charged == key);
    own.fold(Quantity::default(), |sum, (_, amount)| sum.plus(amount))
}

/// Each request is charged its worst case in each DeviceClass. For `allocationMode: All`, the worst
/// case is the most devices that a claim can hold.
fn charges_of(wanted: &DeviceRequests) -> Vec<(String, Quantity)> {
    let mut counts = vec![(CLAIM_COUNT.to_owned(), 1)];
    for request in &wanted.requests {
        for class in words::sorted(request.choices().map(|choice| choice.class.as_str())) {
            let own = request.choices().filter(|choice| choice.class == class);
            let worst = own
                .map(|choice| choice.count().unwrap_or(MAX_PER_CLAIM))
                .max();
            counts.extend(worst.map(|count| (format!("{class}{OF_CLASS}"), count)));
        }
    }
    let amount = |(key, count): (String, usize)| Some((key, Quantity::parse(&count.to_string())?));
    counts.into_iter().filter_map(amount).collect()
}
