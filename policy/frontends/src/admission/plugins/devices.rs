//! The device claims that a pod names or makes.

use super::Admission;
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::Kind;
use slotwise_cluster::device_claims::DeviceClaim;
use slotwise_cluster::records::devices::{Choice, DeviceClass, Request, Wanted};
use slotwise_cluster::records::rules::Namespace;
use slotwise_cluster::records::{Lister, Lookup};
use slotwise_document::{Span, YamlNode, words};
use slotwise_engine::scheduling::PodInfo;
use slotwise_engine::scheduling::dynamic_resources::demand;

/// What follows a class's name in the key of a quota.
const ADMIN_LABEL: &str = "resource.kubernetes.io/admin-access";

pub fn check(template: &Template, pod: &PodInfo, admission: &mut Admission<'_>) {
    if admission.destination.cluster.is_none() {
        return;
    }
    let lister = admission.destination.lister;
    for claim in &pod.pod.device_claims {
        for assumption in assumptions(claim, &pod.pod.namespace, lister) {
            admission.assume(assumption.at(span_of(claim, template.spec())));
        }
    }
}

/// Where a pod spec names the claim or its template.
pub fn span_of(claim: &DeviceClaim, spec: &YamlNode) -> Span {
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

fn assumptions(claim: &DeviceClaim, namespace: &str, lister: Lister<'_>) -> Vec<Assumption> {
    let named = demand::named_claim(&claim.claim, namespace, lister).found();
    if named.is_some_and(|named| named.status.allocation.is_some()) {
        return Vec::new();
    }
    match demand::wanted(claim, namespace, lister) {
        Lookup::Found(wanted) => {
            let loading = lacking(claim, wanted, lister).into_iter();
            loading
                .chain(unmodelled(claim, wanted))
                .chain(admin_access(wanted, namespace, lister))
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
    Assumption::new("not-loaded", Impact::MayNotStart, condition).help(help)
}

fn choices(wanted: &Wanted) -> impl Iterator<Item = &Choice> {
    wanted.requests.iter().flat_map(Request::choices)
}

/// The first thing that allocation reads, and that is not loaded.
fn lacking(claim: &DeviceClaim, wanted: &Wanted, lister: Lister<'_>) -> Option<Assumption> {
    choices(wanted).next()?;
    let is_unknown = |choice: &&Choice| {
        matches!(
            lister.get::<DeviceClass>("", &choice.class),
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
    if !lister.loaded.knows(Kind::ResourceSlice) {
        let condition = format!("its node has the devices for {}", title(claim));
        return Some(not_loaded(Kind::ResourceSlice, condition));
    }
    let claims = lister.loaded.of_kind(Kind::ResourceClaim)?;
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
    Some(Assumption::new("device-feature", Impact::MayChangeEitherWay, condition).help(help))
}

/// The API server refuses a claim with `adminAccess` in a namespace without the label.
fn admin_access(wanted: &Wanted, namespace: &str, lister: Lister<'_>) -> Option<Assumption> {
    let known = lister.get::<Namespace>("", namespace).found();
    let is_allowed =
        known.is_some_and(|known| known.metadata.labels.value(ADMIN_LABEL) == Some("true"));
    (!is_allowed && choices(wanted).any(|choice| choice.is_admin)).then(|| {
        let condition = format!(
            "the namespace {} allows `adminAccess`",
            words::quote(namespace)
        );
        Assumption::new("device-admin-access", Impact::MayNotStart, condition).help(format!(
            "An admin allows it with the label `{ADMIN_LABEL}=true`."
        ))
    })
}
