//! Assumptions about the ResourceClaims that a pod names or creates.
//!
//! This step is Slotwise's own. The engine's DynamicResources filter allocates the devices. The rule for
//! `adminAccess` follows Kubernetes 1.34, `pkg/registry/resource/utils.go`.

use super::Admission;
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::Kind;
use slotwise_cluster::device_claims::DeviceClaim;
use slotwise_cluster::stores::admission::Namespace;
use slotwise_cluster::stores::devices::{
    Choice, DeviceClass, DeviceRequests, Request, ResourceClaimTemplate,
};
use slotwise_cluster::stores::{Lister, Lookup};
use slotwise_document::{Span, YamlNode, words};
use slotwise_engine::scheduling::PodInfo;
use slotwise_engine::scheduling::dynamic_resources::demand;

/// The namespace label that allows `adminAccess`.
const ADMIN_ACCESS_LABEL: &str = "resource.kubernetes.io/admin-access";
/// The DeviceClass of the IMEX channel that each pod of a ComputeDomain takes.
const CHANNEL_CLASS: &str = "compute-domain-default-channel.nvidia.com";

pub fn validate(template: &Template, pod: &PodInfo, admission: &mut Admission<'_>) {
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

/// Returns the place where a pod spec names the ResourceClaim or its template.
pub fn span_of(claim: &DeviceClaim, spec: &YamlNode) -> Span {
    let mut written = spec.get("resourceClaims").items().iter();
    written
        .find(|each| each.get("name").text() == claim.name)
        .map_or(Span::NONE, |entry| {
            entry
                .get("resourceClaimName")
                .span
                .or(entry.get("resourceClaimTemplateName").span)
        })
}

/// Names a claim in a message, as in "ResourceClaim `two-gpus`".
pub fn describe_claim(claim: &DeviceClaim) -> String {
    match claim.template.as_str() {
        "" => format!("ResourceClaim {}", words::quote(&claim.claim)),
        template => format!("ResourceClaimTemplate {}", words::quote(template)),
    }
}

fn assumptions(claim: &DeviceClaim, namespace: &str, lister: Lister<'_>) -> Vec<Assumption> {
    if claim.is_implied() {
        return Vec::from_iter(first_not_loaded(
            claim,
            &demand::one_of(&claim.class),
            lister,
        ));
    }
    let named = demand::named_claim(&claim.claim, namespace, lister).found();
    if named.is_some_and(|named| named.status.allocation.is_some()) {
        return Vec::new();
    }
    match demand::wanted(claim, namespace, lister) {
        Lookup::Found(wanted) => {
            let found = [
                first_not_loaded(claim, wanted, lister),
                unmodelled_feature(claim, wanted),
                admin_access(wanted, namespace, lister),
                compute_domain(claim, namespace, lister),
            ];
            found.into_iter().flatten().collect()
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
                format!(
                    "{} exists and its devices can be allocated",
                    describe_claim(claim)
                ),
            )]
        }
    }
}

fn not_loaded(kind: Kind, condition: String) -> Assumption {
    Assumption::new("not-loaded", Impact::MayNotStart, condition).help(super::load_or_correct(kind))
}

fn choices(wanted: &DeviceRequests) -> impl Iterator<Item = &Choice> {
    wanted.requests.iter().flat_map(Request::choices)
}

/// Returns an assumption about the first kind of object that allocation needs and that is not loaded.
fn first_not_loaded(
    claim: &DeviceClaim,
    wanted: &DeviceRequests,
    lister: Lister<'_>,
) -> Option<Assumption> {
    choices(wanted).next()?;
    let is_unknown = |choice: &&Choice| {
        matches!(
            lister.get::<DeviceClass>("", &choice.class),
            Lookup::Unknown
        )
    };
    if let Some(choice) = choices(wanted).find(is_unknown) {
        let condition = format!(
            "DeviceClass {} exists and has free devices",
            words::quote(&choice.class)
        );
        return Some(not_loaded(Kind::DeviceClass, condition));
    }
    if !lister.loaded.knows(Kind::ResourceSlice) {
        let condition = format!(
            "the pod's node has the devices for {}",
            describe_claim(claim)
        );
        return Some(not_loaded(Kind::ResourceSlice, condition));
    }
    let claims = lister.loaded.of_kind(Kind::ResourceClaim)?;
    if !claims.is_known() {
        return Some(not_loaded(
            Kind::ResourceClaim,
            "no other ResourceClaim holds the devices".to_owned(),
        ));
    }
    let condition = format!(
        "ResourceClaim {}, which cannot be read, holds no device",
        words::quote(claims.unreadable().first()?.1)
    );
    Some(not_loaded(Kind::ResourceClaim, condition))
}

fn unmodelled_feature(claim: &DeviceClaim, wanted: &DeviceRequests) -> Option<Assumption> {
    let field = if choices(wanted).any(|choice| choice.capacity.is_some()) {
        "capacity"
    } else if wanted
        .constraints
        .iter()
        .any(|each| !each.distinct.is_empty())
    {
        "distinctAttribute"
    } else {
        return None;
    };
    let condition = format!(
        "`{field}` in {} does not affect the allocation",
        describe_claim(claim)
    );
    let help = "Slotwise does not model consumable capacity, which this field belongs to.";
    Some(Assumption::new("device-feature", Impact::MayChangeEitherWay, condition).help(help))
}

/// Returns the ResourceClaimTemplate that NVIDIA's controller creates for a ComputeDomain.
///
/// Follows NVIDIA/k8s-dra-driver-gpu, `templates/compute-domain-workload-claim-template.tmpl.yaml`.
pub fn template_of_compute_domain(object: &YamlNode) -> Option<ResourceClaimTemplate> {
    let name = object.at("spec.channel.resourceClaimTemplate.name").text();
    if object.get("kind").text() != "ComputeDomain"
        || !object
            .get("apiVersion")
            .text()
            .starts_with("resource.nvidia.com/")
        || name.is_empty()
    {
        return None;
    }
    let mut template = ResourceClaimTemplate::default();
    name.clone_into(&mut template.metadata.name);
    object
        .at("metadata.namespace")
        .text()
        .clone_into(&mut template.metadata.namespace);
    object
        .at("metadata.name")
        .text()
        .clone_into(&mut template.compute_domain);
    template.spec.spec.devices = demand::one_of(CHANNEL_CLASS);
    Some(template)
}

fn compute_domain(claim: &DeviceClaim, namespace: &str, lister: Lister<'_>) -> Option<Assumption> {
    let template = lister
        .get::<ResourceClaimTemplate>(namespace, &claim.template)
        .found()?;
    if template.compute_domain.is_empty() {
        return None;
    }
    let condition = format!(
        "NVIDIA's controller creates {} for ComputeDomain {}",
        describe_claim(claim),
        words::quote(&template.compute_domain)
    );
    let help = "The controller is part of NVIDIA's DRA driver. Slotwise does not check that the pods' nodes share an NVLink domain.";
    Some(Assumption::new("operator", Impact::MayNotStart, condition).help(help))
}

/// The API server refuses a claim with `adminAccess` in a namespace without the label.
fn admin_access(
    wanted: &DeviceRequests,
    namespace: &str,
    lister: Lister<'_>,
) -> Option<Assumption> {
    let known = lister.get::<Namespace>("", namespace).found();
    let is_allowed =
        known.is_some_and(|known| known.metadata.labels.value(ADMIN_ACCESS_LABEL) == Some("true"));
    if is_allowed || !choices(wanted).any(|choice| choice.is_admin) {
        return None;
    }
    let condition = format!("namespace {} allows `adminAccess`", words::quote(namespace));
    let help =
        format!("Ask an admin to add the label `{ADMIN_ACCESS_LABEL}=true` to the namespace.");
    Some(Assumption::new("device-admin-access", Impact::MayNotStart, condition).help(help))
}
