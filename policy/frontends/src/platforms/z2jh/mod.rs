//! The Zero to JupyterHub Helm chart. The profiles and choices that may use the same nodes form a
//! pool. A trait is one of KubeSpawner's settings, such as `node_selector`.
//!
//! Follows jupyterhub/zero-to-jupyterhub-k8s 4.4 and jupyterhub/kubespawner 7.1.0.

mod pod;
mod pools;
mod prefer_cpu;
mod profiles;
mod sharing;
mod spawn;
mod traits;
mod unlisted_choice;
mod values;

use super::Format;
use crate::admission::FIELDS;
use pools::ChartPool;
use profiles::Profile;
use slotwise_document::schema::Schema;
use slotwise_document::{Findings, Span, YamlNode};
use std::sync::LazyLock;

pub(super) const FORMAT: Format = Format {
    recognises: |document| values::find(document).is_some(),
    read: |objects, _, _, findings| Some(Box::new(Chart::read(objects, findings)?)),
    table: |_| (&SCHEMA, "HubValues"),
};

static SCHEMA: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(&[FIELDS, include_str!("values.table")]));

struct Chart {
    /// The keys of the subcharts that the values are under.
    subchart_path: Vec<String>,
    values: YamlNode,
    /// KubeSpawner's traits, before any profile overrides them.
    base_traits: YamlNode,
    profiles: Vec<Profile>,
    pools: Vec<ChartPool>,
    /// The span of the custom Python that the hub runs, if there is any.
    python: Option<Span>,
    /// What reading the values found. A spawn repeats the findings that concern it.
    findings: Findings,
}

impl Chart {
    fn read(objects: &[&YamlNode], findings: &mut Findings) -> Option<Chart> {
        let (subchart_path, values) = values::read(objects, findings)?;
        let mut base_traits = traits::of_chart(&values);
        let profiles = profiles::read(base_traits.get("profile_list"), findings);
        base_traits.remove("profile_list");
        let python = values::python(&values);
        values::check(&values, python, findings);
        let mut chart = Chart {
            subchart_path,
            values,
            base_traits,
            profiles,
            pools: Vec::new(),
            python,
            findings: findings.clone(),
        };
        chart.pools = chart.find_pools(findings)?;
        Some(chart)
    }
}
