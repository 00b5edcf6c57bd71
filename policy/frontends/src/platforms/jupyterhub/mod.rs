//! JupyterHub singleuser profiles: each distinct placement among them is a pool.

mod configmaps;
mod patch;
mod pools;
mod raises;
mod sharing;
mod spawn;

use super::{Format, Size};
use crate::admission;
use crate::admission::{FIELDS, quantities};
use pools::HubPool;
use slotwise_api::Spawn;
use slotwise_document::conform::{Reader, Unknown};
use slotwise_document::schema::Schema;
use slotwise_document::{Code, Findings, Source, Span, YamlNode, placeholders, words};
use std::sync::LazyLock;

pub const FORMAT: Format = Format {
    recognises: configmaps::recognises,
    read: |objects, source, _, findings| Some(Box::new(Hub::read(objects, source, findings)?)),
    table: |_| (&SCHEMA, "Profiles"),
};

static SCHEMA: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(&[FIELDS, include_str!("profiles.table")]));
const MAX_ENTRIES: usize = 500;

#[derive(Clone, Default)]
pub struct Hub {
    profiles: Vec<YamlNode>,
    sizes: Vec<YamlNode>,
    gpu_types: Vec<YamlNode>,
    /// The sizes that a user can pick, each once.
    choices: Vec<Size>,
    pools: Vec<HubPool>,
    /// The payload, if it came without a ConfigMap around it.
    bare: Option<Span>,
    /// The ConfigMap that loads first is here, so no other profile comes before these.
    has_first: bool,
    /// The first ConfigMap has no `profiles`, for which JupyterHub takes an empty one.
    starts_empty: bool,
    findings: Findings,
    /// What stops every spawn.
    fatal: Findings,
    /// What stops every spawn that names a size.
    size_faults: Findings,
}

impl Hub {
    fn read(objects: &[&YamlNode], source: &mut Source, findings: &mut Findings) -> Option<Hub> {
        let mut hub = Hub {
            bare: objects
                .iter()
                .find(|object| configmaps::is_payload(object))
                .map(|payload| payload.span),
            has_first: objects.iter().copied().any(configmaps::is_first),
            ..Hub::default()
        };
        let reader = Reader {
            schema: &SCHEMA,
            name: "JupyterHub",
            unknown: Unknown::Ignored,
            folds_case: false,
        };
        let payloads = configmaps::payloads(objects, source, &mut hub.fatal, findings);
        findings.extend(hub.fatal.clone());
        for (payload, is_loaded) in payloads? {
            if is_loaded {
                raises::in_payload(&payload, &mut hub.fatal);
                let has_sections = !payload.entries().is_empty();
                hub.starts_empty |=
                    has_sections && hub.profiles.is_empty() && !payload.has("profiles");
            }
            placeholders::scan(&payload, findings);
            let payload = reader.conform(&payload, "Profiles", findings);
            for (key, all) in [
                ("profiles", &mut hub.profiles),
                ("sizes", &mut hub.sizes),
                ("gpuTypes", &mut hub.gpu_types),
            ] {
                all.extend(
                    payload
                        .get(key)
                        .items()
                        .iter()
                        .filter(|item| is_loaded && item.is_map())
                        .cloned(),
                );
            }
        }
        if hub.profiles.len() + hub.sizes.len() + hub.gpu_types.len() > MAX_ENTRIES {
            findings.add(Code::TooLarge.anywhere(
                "There are more than 500 profiles, sizes and GPU types, which is the limit.",
            ));
            return None;
        }
        for size in &hub.sizes {
            raises::in_size(size, &mut hub.size_faults);
        }
        findings.extend(hub.fatal.clone());
        findings.extend(hub.size_faults.clone());
        hub.check_layers(findings);
        hub.findings = findings.clone();
        hub.choices = hub.usable_sizes();
        hub.pools = hub.find_pools(findings)?;
        let with_a_gpu = |spawn: Spawn| Spawn { gpus: 1, ..spawn };
        let of_size = |size: &Size| Spawn {
            size: Some(size.name.clone()),
            ..Spawn::default()
        };
        let plain = hub
            .profiles
            .iter()
            .map(spawn::matching)
            .chain([Spawn::default()]);
        let sized = hub.choices.iter().map(of_size).map(with_a_gpu);
        let pooled = hub
            .pools
            .iter()
            .map(|pool| pool.example.clone())
            .map(with_a_gpu);
        for spawn in plain.chain(sized).chain(pooled) {
            admission::check(&hub.build(&spawn, findings).0.pod, "Pod", findings);
        }
        Some(hub)
    }

    /// What each profile and size says, even if a later one replaces it.
    fn check_layers(&self, findings: &mut Findings) {
        for layer in self.profiles.iter().chain(&self.sizes) {
            raises::in_layer(layer, findings);
        }
        for resources in self
            .profiles
            .iter()
            .chain(&self.sizes)
            .map(|layer| layer.get("resources"))
        {
            let amounts = [
                resources.get("requests"),
                resources.get("limits"),
                resources,
            ]
            .map(YamlNode::entries);
            amounts
                .into_iter()
                .flatten()
                .filter_map(|entry| quantities::fault(&entry.key, &entry.value))
                .for_each(|finding| findings.add(finding));
        }
        for (index, size) in self.sizes.iter().enumerate() {
            let name = size.get("name");
            let mut later = self.sizes.iter().skip(index + 1);
            if later.any(|later| later.get("name") == name && later.span != size.span) {
                let message = format!(
                    "A later size is also named {}, and replaces this one.",
                    words::quote(&name_of(size))
                );
                findings.add(
                    Code::Overridden
                        .at(name.span, message)
                        .help("Rename or remove one of the two."),
                );
            }
        }
    }

    fn usable_sizes(&self) -> Vec<Size> {
        let mut usable: Vec<Size> = Vec::new();
        for name in self
            .sizes
            .iter()
            .filter(|size| size.has("name"))
            .map(name_of)
        {
            if let Some(size) = self.size(&name)
                && usable.iter().all(|known| known.name != name)
            {
                let placing = ["node_tolerations", "node_affinity", "gpu", "volumes"];
                let is_only_requests = !placing.iter().any(|key| size.has(key));
                usable.push(Size {
                    name,
                    span: size.get("name").span,
                    is_only_requests,
                });
            }
        }
        usable
    }

    fn size(&self, name: &str) -> Option<&YamlNode> {
        self.sizes
            .iter()
            .rfind(|size| name_of(size) == name)
            .filter(|size| !spawn::complete(size.get("resources")).is_null())
    }

    /// The values that profiles list under `users` or `images`.
    fn named(&self, key: &str) -> Vec<String> {
        let all: Vec<String> = self
            .profiles
            .iter()
            .flat_map(|profile| spawn::names(profile.get(key)))
            .filter(|name| name != "*")
            .collect();
        words::sorted(all.iter().map(String::as_str))
            .into_iter()
            .map(str::to_owned)
            .collect()
    }
}

fn name_of(layer: &YamlNode) -> String {
    layer
        .get("name")
        .scalar()
        .unwrap_or_else(|| "unnamed".to_owned())
}
