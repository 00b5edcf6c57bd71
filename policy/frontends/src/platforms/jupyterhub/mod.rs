//! JupyterHub with the library jupyterhub-singleuser-profiles. Profiles that give notebooks the
//! same tolerations and required node affinity form a pool. A layer is a profile or a size: a
//! notebook's pod is a merge of layers.
//!
//! Follows opendatahub-io-contrib/jupyterhub-singleuser-profiles at commit 9fae848. The upstream
//! paths in this module's files are in that repository.

mod configmaps;
mod exceptions;
mod pools;
mod prefer_cpu;
mod sharing;
mod spawn;

use super::{Format, Size};
use crate::admission;
use crate::admission::{FIELDS, quantities};
use pools::HubPool;
use slotwise_api::Spawn;
use slotwise_document::conform::{Reader, Unknown};
use slotwise_document::schema::Schema;
use slotwise_document::{Code, Findings, Source, Span, YamlNode, placeholders, scalar, words};
use std::sync::LazyLock;

pub(super) const FORMAT: Format = Format {
    recognises: configmaps::recognises,
    read: |objects, source, _, findings| Some(Box::new(Hub::read(objects, source, findings)?)),
    table: |_| (&SCHEMA, "Profiles"),
};

static SCHEMA: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(&[FIELDS, include_str!("profiles.table")]));
const MAX_ENTRIES: usize = 500;

#[derive(Clone, Default)]
struct Hub {
    profiles: Vec<YamlNode>,
    sizes: Vec<YamlNode>,
    gpu_types: Vec<YamlNode>,
    /// The sizes that a user can pick, without repeats.
    size_choices: Vec<Size>,
    pools: Vec<HubPool>,
    /// The span of the payload, if the payload has no ConfigMap around it.
    bare_payload: Option<Span>,
    /// Whether the ConfigMap that loads first was given, so that the first profile is known.
    has_first_configmap: bool,
    /// Whether the first ConfigMap has no `profiles`. JupyterHub then starts with an empty profile.
    starts_with_empty_profile: bool,
    /// What reading the config found. A spawn repeats the findings inside its own layers.
    findings: Findings,
    /// The errors that stop every spawn.
    fatal: Findings,
    /// The errors that stop every spawn that names a size.
    size_errors: Findings,
}

impl Hub {
    fn read(objects: &[&YamlNode], source: &mut Source, findings: &mut Findings) -> Option<Hub> {
        let mut hub = Hub {
            bare_payload: objects
                .iter()
                .find(|object| configmaps::is_payload(object))
                .map(|payload| payload.span),
            has_first_configmap: objects.iter().copied().any(configmaps::is_first),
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
        for (mut payload, is_loaded) in payloads? {
            scalar::reread_as_pyyaml(&mut payload, &source.text);
            if is_loaded {
                exceptions::in_payload(&payload, &mut hub.fatal);
                let has_sections = !payload.entries().is_empty();
                hub.starts_with_empty_profile |=
                    has_sections && hub.profiles.is_empty() && !payload.has("profiles");
            }
            placeholders::scan(&payload, findings);
            let payload = reader.conform(&payload, "Profiles", findings);
            if !is_loaded {
                continue;
            }
            for (key, entries) in [
                ("profiles", &mut hub.profiles),
                ("sizes", &mut hub.sizes),
                ("gpuTypes", &mut hub.gpu_types),
            ] {
                let maps = payload.get(key).items().iter().filter(|item| item.is_map());
                entries.extend(maps.cloned());
            }
        }
        if hub.profiles.len() + hub.sizes.len() + hub.gpu_types.len() > MAX_ENTRIES {
            findings.add(Code::TooLarge.anywhere(
                "The config has more than 500 profiles, sizes and GPU types in total, \
                     which is the most that Slotwise reads.",
            ));
            return None;
        }
        for size in &hub.sizes {
            exceptions::in_size(size, &mut hub.size_errors);
        }
        findings.extend(hub.fatal.clone());
        findings.extend(hub.size_errors.clone());
        hub.check_layers(findings);
        hub.findings = findings.clone();
        hub.size_choices = hub.usable_sizes();
        hub.pools = hub.find_pools(findings)?;
        for spawn in hub.sample_spawns() {
            admission::check(&hub.build(&spawn, findings).0.pod, "Pod", findings);
        }
        Some(hub)
    }

    /// Spawns that together use every profile, every size and every pool.
    fn sample_spawns(&self) -> Vec<Spawn> {
        let mut spawns: Vec<Spawn> = self.profiles.iter().map(spawn::example_for).collect();
        spawns.push(Spawn::default());
        for size in &self.size_choices {
            spawns.push(Spawn {
                size: Some(size.name.clone()),
                gpus: 1,
                ..Spawn::default()
            });
        }
        for pool in &self.pools {
            spawns.push(Spawn {
                gpus: 1,
                ..pool.example.clone()
            });
        }
        spawns
    }

    /// Checks each profile and size by itself, even if a later layer replaces its values.
    fn check_layers(&self, findings: &mut Findings) {
        for layer in self.profiles.iter().chain(&self.sizes) {
            exceptions::in_layer(layer, findings);
        }
        for layer in self.profiles.iter().chain(&self.sizes) {
            let resources = layer.get("resources");
            for amounts in [
                resources.get("requests"),
                resources.get("limits"),
                resources,
            ] {
                for entry in amounts.entries() {
                    if let Some(finding) = quantities::fault(&entry.key, &entry.value) {
                        findings.add(finding);
                    }
                }
            }
        }
        for (index, size) in self.sizes.iter().enumerate() {
            let name = size.get("name");
            let mut later = self.sizes.iter().skip(index + 1);
            if later.any(|later| later.get("name") == name && later.span != size.span) {
                let message = format!(
                    "A later size is also named {}, so JupyterHub ignores this size.",
                    words::quote(&name_of(size))
                );
                let finding = Code::Overridden.at(name.span, message);
                findings.add(finding.help("Rename or remove one of the two sizes."));
            }
        }
    }

    fn usable_sizes(&self) -> Vec<Size> {
        let mut usable: Vec<Size> = Vec::new();
        let named = self.sizes.iter().filter(|size| size.has("name"));
        for name in named.map(name_of) {
            if let Some(size) = self.size(&name)
                && usable.iter().all(|known| known.name != name)
            {
                let placement_keys = ["node_tolerations", "node_affinity", "gpu", "volumes"];
                let sets_only_requests = !placement_keys.iter().any(|key| size.has(key));
                usable.push(Size {
                    name,
                    span: size.get("name").span,
                    sets_only_requests,
                });
            }
        }
        usable
    }

    /// The last size with this name. Returns `None` if that size has no resources.
    fn size(&self, name: &str) -> Option<&YamlNode> {
        self.sizes
            .iter()
            .rfind(|size| name_of(size) == name)
            .filter(|size| !spawn::with_requests_and_limits(size.get("resources")).is_null())
    }

    /// The values that profiles list under `users` or `images`.
    fn listed_names(&self, key: &str) -> Vec<String> {
        let names: Vec<String> = self
            .profiles
            .iter()
            .flat_map(|profile| spawn::names(profile.get(key)))
            .filter(|name| name != "*")
            .collect();
        words::sorted(names.iter().map(String::as_str))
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
