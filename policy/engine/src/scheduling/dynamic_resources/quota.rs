//! What ResourceClaims are charged under a ResourceQuota.

use super::demand;
use crate::scheduling::PodInfo;
use slotwise_cluster::Quantity;
use slotwise_cluster::records::Lister;
use slotwise_cluster::records::devices::{MAX_PER_CLAIM, ResourceClaim, Wanted};
use slotwise_document::words;

const CLAIM_COUNT: &str = "count/resourceclaims.resource.k8s.io";
const OF_CLASS: &str = ".deviceclass.resource.k8s.io/devices";

/// What one copy of the pod adds to its namespace's quotas, by their keys.
pub fn charges(pod: &PodInfo, lister: Lister<'_>) -> Vec<(String, Quantity)> {
    let made = pod
        .pod
        .device_claims
        .iter()
        .filter(|claim| !claim.template.is_empty());
    let wanted = made.filter_map(|claim| demand::wanted(claim, &pod.pod.namespace, lister).found());
    wanted.flat_map(charges_of).collect()
}

/// What the namespace's claims hold under one key of a quota, for a quota that has no status yet.
pub fn charged(key: &str, namespace: &str, lister: Lister<'_>) -> Quantity {
    let claims = lister.within::<ResourceClaim>(namespace);
    let own = claims
        .flat_map(|claim| charges_of(&claim.spec.devices))
        .filter(|(charged, _)| charged == key);
    own.fold(Quantity::default(), |sum, (_, amount)| sum.plus(amount))
}

/// A request is charged its worst case in each class, which for `All` is the most that a claim holds.
fn charges_of(wanted: &Wanted) -> Vec<(String, Quantity)> {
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
