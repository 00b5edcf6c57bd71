//! The device claims that a pod names or makes.

use super::Admission;
use crate::assumption::{Assumption, Bearing};
use crate::cluster::device_claims::DeviceClaim;
use crate::cluster::records::devices::{
    Choice, DeviceClass, MAX_PER_CLAIM, Request, ResourceClaim, Wanted,
};
use crate::cluster::records::rules::Namespace;
use crate::cluster::records::{Catalog, Lookup};
use crate::cluster::{Kind, Quantity};
use crate::document::{Node, Span, words};
use crate::scheduling::Candidate;
use crate::scheduling::devices::demand;
use crate::submission::Template;

const CLAIM_COUNT: &str = "count/resourceclaims.resource.k8s.io";
/// What follows a class's name in the key of a quota.
const OF_CLASS: &str = ".deviceclass.resource.k8s.io/devices";
const ADMIN_LABEL: &str = "resource.kubernetes.io/admin-access";

pub fn check(template: &Template, pod: &Candidate, admission: &mut Admission<'_>) {
    if admission.to.cluster.is_none() {
        return;
    }
    let catalog = admission.to.catalog;
    for claim in &pod.pod.device_claims {
        for assumption in assumptions(claim, &pod.pod.namespace, catalog) {
            admission.assume(assumption.at(span_of(claim, template.spec())));
        }
    }
}

/// Where a pod spec names the claim or its template.
pub fn span_of(claim: &DeviceClaim, spec: &Node) -> Span {
    let mut written = spec.get("resourceClaims").items().iter();
    written
        .find(|each| each.get("name").text() == claim.name)
        .map_or(Span::NONE, |own| {
            own.get("resourceClaimName")
                .span
                .or(own.get("resourceClaimTemplateName").span)
        })
}

/// Words for a claim, as in "the claim `two-gpus`".
pub fn title(claim: &DeviceClaim) -> String {
    match claim.template.as_str() {
        "" => format!("the claim {}", words::quote(&claim.claim)),
        template => format!("the claim template {}", words::quote(template)),
    }
}

fn assumptions(claim: &DeviceClaim, namespace: &str, catalog: Catalog<'_>) -> Vec<Assumption> {
    let named = demand::named_claim(&claim.claim, namespace, catalog).found();
    if named.is_some_and(|named| named.status.allocation.is_some()) {
        return Vec::new();
    }
    match demand::wanted(claim, namespace, catalog) {
        Lookup::Found(wanted) => {
            let loading = lacking(claim, wanted, catalog).into_iter();
            loading
                .chain(unmodelled(claim, wanted))
                .chain(admin_access(wanted, namespace, catalog))
                .collect()
        }
        Lookup::Missing => Vec::new(),
        Lookup::Unknown => {
            let kind = if claim.template.is_empty() {
                Kind::ResourceClaim
            } else {
                Kind::ResourceClaimTemplate
            };
            vec![not_loaded(
                kind,
                format!("{} exists and gets its devices", title(claim)),
            )]
        }
    }
}

fn not_loaded(kind: Kind, condition: String) -> Assumption {
    let help = format!(
        "Load the cluster's `{}`, and mend any that cannot be read.",
        kind.resource()
    );
    Assumption::new("not-loaded", Bearing::Stops, condition).help(help)
}

fn choices(wanted: &Wanted) -> impl Iterator<Item = &Choice> {
    wanted.requests.iter().flat_map(Request::choices)
}

/// The first thing that allocation reads, and that is not loaded.
fn lacking(claim: &DeviceClaim, wanted: &Wanted, catalog: Catalog<'_>) -> Option<Assumption> {
    choices(wanted).next()?;
    let is_unknown = |choice: &&Choice| {
        matches!(
            catalog.get::<DeviceClass>("", &choice.class),
            Lookup::Unknown
        )
    };
    if let Some(choice) = choices(wanted).find(is_unknown) {
        let condition = format!(
            "the device class {} exists and has devices free",
            words::quote(&choice.class)
        );
        return Some(not_loaded(Kind::DeviceClass, condition));
    }
    if !catalog.loaded.knows(Kind::ResourceSlice) {
        let condition = format!("its node has the devices for {}", title(claim));
        return Some(not_loaded(Kind::ResourceSlice, condition));
    }
    let claims = catalog.loaded.of_kind(Kind::ResourceClaim)?;
    if !claims.is_known() {
        return Some(not_loaded(
            Kind::ResourceClaim,
            "no other claims hold the devices".to_owned(),
        ));
    }
    let condition = format!(
        "the claim {}, which cannot be read, holds no device",
        words::quote(claims.unreadable().first()?.1)
    );
    Some(not_loaded(Kind::ResourceClaim, condition))
}

fn unmodelled(claim: &DeviceClaim, wanted: &Wanted) -> Option<Assumption> {
    let field = if choices(wanted).any(|choice| choice.capacity.is_some()) {
        "capacity"
    } else {
        wanted
            .constraints
            .iter()
            .find(|each| !each.distinct.is_empty())?;
        "distinctAttribute"
    };
    let condition = format!("the `{field}` of {} changes nothing", title(claim));
    let help = "It belongs to consumable capacity, which is off by default in Kubernetes 1.34 and is not modelled.";
    Some(Assumption::new("device-feature", Bearing::Either, condition).help(help))
}

/// The API server refuses a claim with `adminAccess` in a namespace without the label.
fn admin_access(wanted: &Wanted, namespace: &str, catalog: Catalog<'_>) -> Option<Assumption> {
    let known = catalog.get::<Namespace>("", namespace).found();
    let is_allowed =
        known.is_some_and(|known| known.metadata.labels.value(ADMIN_LABEL) == Some("true"));
    (!is_allowed && choices(wanted).any(|choice| choice.is_admin)).then(|| {
        let condition = format!(
            "the namespace {} allows `adminAccess`",
            words::quote(namespace)
        );
        Assumption::new("device-admin-access", Bearing::Stops, condition).help(format!(
            "An admin allows it with the label `{ADMIN_LABEL}=true`."
        ))
    })
}

/// What one copy of the pod adds to its namespace's quotas, by their keys.
pub fn charges(pod: &Candidate, catalog: Catalog<'_>) -> Vec<(String, Quantity)> {
    let made = pod
        .pod
        .device_claims
        .iter()
        .filter(|claim| !claim.template.is_empty());
    let wanted =
        made.filter_map(|claim| demand::wanted(claim, &pod.pod.namespace, catalog).found());
    wanted.flat_map(charges_of).collect()
}

/// What the namespace's claims hold under one key of a quota, for a quota that has no status yet.
pub fn charged(key: &str, namespace: &str, catalog: Catalog<'_>) -> Quantity {
    let claims = catalog.within::<ResourceClaim>(namespace);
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
