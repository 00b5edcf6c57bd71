//! Computes what PersistentVolumeClaims count against a ResourceQuota.
//!
//! Follows Kubernetes 1.34, `pkg/quota/v1/evaluator/core/persistent_volume_claims.go`.

use super::claims;
use super::claims::{Claim, Class, Group};
use crate::scheduling::PodInfo;
use slotwise_cluster::Quantity;
use slotwise_cluster::stores::Lister;
use slotwise_cluster::stores::admission::ResourceQuota;
use slotwise_cluster::stores::storage::PersistentVolumeClaim;
use slotwise_document::words::sorted;

const COUNT: &str = "persistentvolumeclaims";
const SIZE: &str = "requests.storage";

/// Returns what the claim counts under one key of a quota, as a number of claims or of bytes.
pub fn charge(claim: &PersistentVolumeClaim, key: &str, lister: Lister<'_>) -> i64 {
    let measure = match key.split_once(".storageclass.storage.k8s.io/") {
        Some((class, measure)) if class_name(claim, lister) == class => measure,
        Some(_) => return 0,
        None => key,
    };
    match measure {
        COUNT | "count/persistentvolumeclaims" => 1,
        SIZE => claim.size().units(),
        _ => 0,
    }
}

pub fn total<'a>(
    claims: impl Iterator<Item = &'a PersistentVolumeClaim>,
    key: &str,
    lister: Lister<'_>,
) -> i64 {
    claims.fold(0, |sum, claim| {
        sum.saturating_add(charge(claim, key, lister))
    })
}

fn class_name<'a>(claim: &'a PersistentVolumeClaim, lister: Lister<'a>) -> &'a str {
    let default = || Some(Class::of(claim, lister)?.name);
    claim.class().or_else(default).unwrap_or_default()
}

/// Returns the new claims that are created once for each copy. They are charged together with the
/// pod.
pub fn of_each_copy<'g, 'a>(
    groups: &'g [Group<'a>],
    namespace: &str,
    lister: Lister<'a>,
) -> Vec<&'g Claim<'a>> {
    let [only] = groups else { return Vec::new() };
    let is_charged = |claim: &&Claim<'_>| claim.is_new && !is_in_the_file(claim, namespace, lister);
    only.claims.iter().filter(is_charged).collect()
}

fn is_in_the_file(claim: &Claim<'_>, namespace: &str, lister: Lister<'_>) -> bool {
    let own = lister.own.table::<PersistentVolumeClaim>();
    own.get(namespace, &claim.name).is_some()
}

/// One key of a quota that has too little left for the claims that are not charged with each copy.
/// Those are the claims in the user's file, and the claims that a StatefulSet still lacks.
pub struct QuotaExcess<'a> {
    pub claim: super::ClaimId,
    pub quota: &'a ResourceQuota,
    pub key: &'a str,
    pub hard: i64,
    pub used: i64,
    pub needed: i64,
}

impl QuotaExcess<'_> {
    /// Whether the claims would exceed the quota even if nothing else used it.
    pub fn is_permanent(&self) -> bool {
        self.needed > self.hard
    }
}

/// Returns a quota key that the new claims would exceed. A permanent excess is preferred.
pub fn excess<'a>(
    groups: &[Group<'_>],
    namespace: &str,
    lister: Lister<'a>,
) -> Option<QuotaExcess<'a>> {
    // This lists each new claim with its number of copies. A claim from the file has 0, because the
    // file's claims are added up separately.
    let mut new = Vec::new();
    for group in groups {
        for claim in group.claims.iter().filter(|claim| claim.is_new) {
            if is_in_the_file(claim, namespace, lister) {
                new.push((claim.id, claim.record?, 0));
            } else if groups.len() > 1 {
                new.push((claim.id, claim.record?, group.count.unwrap_or(1)));
            }
        }
    }
    let loaded = lister.loaded.table::<PersistentVolumeClaim>();
    let mut found = Vec::new();
    for quota in lister
        .within::<ResourceQuota>(namespace)
        .filter(|quota| !quota.has_scopes())
    {
        for (resource, hard) in &quota.spec.hard.0 {
            let key = resource.name();
            let Some((claim, ..)) = new
                .iter()
                .find(|(_, claim, _)| charge(claim, key, lister) > 0)
            else {
                continue;
            };
            let written = lister
                .own
                .table::<PersistentVolumeClaim>()
                .within(namespace);
            let written =
                written.filter(|claim| loaded.get(namespace, &claim.metadata.name).is_none());
            let needed = new
                .iter()
                .fold(total(written, key, lister), |sum, (_, claim, count)| {
                    sum.saturating_add(charge(claim, key, lister).saturating_mul(*count))
                });
            let used = match quota.status.used.get(resource) {
                Some(used) => used.units(),
                None => total(loaded.within(namespace), key, lister),
            };
            let hard = hard.units();
            if used.saturating_add(needed) > hard {
                found.push(QuotaExcess {
                    claim: *claim,
                    quota,
                    key,
                    hard,
                    used,
                    needed,
                });
            }
        }
    }
    found.into_iter().max_by_key(QuotaExcess::is_permanent)
}

/// Returns what one copy of the pod adds to each key of its namespace's quotas.
pub fn charges(pod: &PodInfo, lister: Lister<'_>) -> Vec<(String, Quantity)> {
    let pod = &pod.pod;
    if pod.mounts.iter().all(|mount| mount.template().is_none()) {
        return Vec::new();
    }
    let groups = claims::groups(pod, lister);
    let claims = of_each_copy(&groups, &pod.namespace, lister);
    let quotas = lister.within::<ResourceQuota>(&pod.namespace);
    let keys = quotas
        .flat_map(|quota| &quota.spec.hard.0)
        .map(|(key, _)| key.name());
    let charge = |key: &str| {
        let stores = claims.iter().filter_map(|claim| claim.record);
        (key.to_owned(), whole(total(stores, key, lister)))
    };
    sorted(keys).into_iter().map(charge).collect()
}

/// Returns what the namespace's claims use under one key. This is needed for a quota that has no
/// `status` yet.
pub fn charged(key: &str, namespace: &str, lister: Lister<'_>) -> Quantity {
    whole(total(lister.within(namespace), key, lister))
}

fn whole(units: i64) -> Quantity {
    Quantity::parse(&units.to_string()).unwrap_or_default()
}
