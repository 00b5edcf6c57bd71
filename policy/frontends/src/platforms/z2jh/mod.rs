//! The Zero to JupyterHub chart: each distinct placement among its profiles and their choices is a pool.

mod patch;
mod pod;
mod pools;
mod profiles;
mod sharing;
mod spawn;
mod traits;
mod values;

use super::Format;
use crate::admission::FIELDS;
use pools::ChartPool;
use profiles::Profile;
use slotwise_document::schema::Schema;
use slotwise_document::{Findings, Span, YamlNode};
use std::sync::LazyLock;

pub const FORMAT: Format = Format {
    recognises: |document| values::find(document).is_some(),
    read: |objects, _, _, findings| Some(Box::new(Chart::read(objects, findings)?)),
    table: |_| (&SCHEMA, "HubValues"),
};

static SCHEMA: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(&[FIELDS, include_str!("values.table")]));

pub struct Chart {
    /// The keys of the subcharts that the values are under.
    path: Vec<String>,
    values: YamlNode,
    /// KubeSpawner's traits, before any profile.
    base: YamlNode,
    profiles: Vec<Profile>,
    pools: Vec<ChartPool>,
    /// Where the hub is given Python to run.
    python: Option<Span>,
    /// Those of reading. A spawn repeats the ones in its own overrides.
    findings: Findings,
}

impl Chart {
    fn read(objects: &[&YamlNode], findings: &mut Findings) -> Option<Chart> {
        let (path, values) = values::read(objects, findings)?;
        let mut base = traits::of_chart(&values);
        let profiles = profiles::read(base.get("profile_list"), findings);
        base.remove("profile_list");
        let python = values::python(&values);
        values::check(&values, python, findings);
        let mut chart = Chart {
            path,
            values,
            base,
            profiles,
            pools: Vec::new(),
            python,
            findings: findings.clone(),
        };
        chart.pools = chart.find_pools(findings)?;
        Some(chart)
    }
}
