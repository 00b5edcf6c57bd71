//! What claims take of their namespace's quotas.

use super::claims;
use super::claims::{Claim, Class, Group};
use crate::scheduling::PodInfo;
use slotwise_cluster::Quantity;
use slotwise_cluster::records::Lister;
use slotwise_cluster::records::rules::ResourceQuota;
use slotwise_cluster::records::storage::PersistentVolumeClaim;
use slotwise_document::words::sorted;

const COUNT: &str = "persistentvolumeclaims";
const SIZE: &str = "requests.storage";

/// Claims, or bytes, under one key of a quota.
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

/// The new claims of which every copy has one. They are charged along with the pod.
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

/// One key of a quota that has too little left for the claims that are not one to a copy: those of the
/// file, and those that a StatefulSet still lacks.
pub struct Excess<'a> {
    pub claim: super::ClaimId,
    pub quota: &'a ResourceQuota,
    pub key: &'a str,
    pub hard: i64,
    pub used: i64,
    pub needed: i64,
}

impl Excess<'_> {
    pub fn is_permanent(&self) -> bool {
        self.needed > self.hard
    }
}

/// The worst one.
pub fn excess<'a>(groups: &[Group<'_>], namespace: &str, lister: Lister<'a>) -> Option<Excess<'a>> {
    // Each new claim, and how many like it there are beside the file's.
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
                found.push(Excess {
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
    found.into_iter().max_by_key(Excess::is_permanent)
}

/// What one copy of the pod adds to its namespace's quotas, by their keys.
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
        let records = claims.iter().filter_map(|claim| claim.record);
        (key.to_owned(), whole(total(records, key, lister)))
    };
    sorted(keys).into_iter().map(charge).collect()
}

/// What the namespace's claims hold under one key of a quota, for a quota that has no status yet.
pub fn charged(key: &str, namespace: &str, lister: Lister<'_>) -> Quantity {
    whole(total(lister.within(namespace), key, lister))
}

fn whole(units: i64) -> Quantity {
    Quantity::parse(&units.to_string()).unwrap_or_default()
}
