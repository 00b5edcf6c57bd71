//! JupyterHub singleuser profiles: each distinct placement among them is a pool.

mod configmaps;
mod patch;
mod spawn;

pub use configmaps::recognises;
pub use spawn::Spawn;

use super::{DEFAULT_MANAGER, Launch, Patch, Platform, PoolPlan, Slot, shared};
use crate::admission::{self, FIELDS, quantities};
use crate::cluster::Resource;
use crate::document::conform::{Reader, Unknown};
use crate::document::schema::Schema;
use crate::document::{Code, Findings, Node, Source, Span, placeholders, words};
use crate::settings::{CpuPreference, Settings};
use std::sync::LazyLock;

pub static SCHEMA: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(&[FIELDS, include_str!("profiles.table")]));
const MAX_ENTRIES: usize = 500;

#[derive(Clone, Default)]
pub struct Hub {
    profiles: Vec<Node>,
    sizes: Vec<Node>,
    gpu_types: Vec<Node>,
    placements: Vec<Placement>,
    /// The payload, if it came without a ConfigMap around it.
    bare: Option<Span>,
    findings: Findings,
}

#[derive(Clone)]
struct Placement {
    name: String,
    span: Span,
    /// A spawn that gets this placement.
    example: Spawn,
    rules: Node,
}

impl Hub {
    pub fn read(objects: &[&Node], source: &mut Source, findings: &mut Findings) -> Option<Hub> {
        let mut hub = Hub {
            bare: objects
                .iter()
                .find(|object| configmaps::is_payload(object))
                .map(|payload| payload.span),
            ..Hub::default()
        };
        let reader = Reader {
            schema: &SCHEMA,
            name: "JupyterHub",
            unknown: Unknown::Ignored,
            folds_case: false,
        };
        for (payload, is_loaded) in configmaps::payloads(objects, source, findings)? {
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
        hub.check_layers(findings);
        hub.findings = findings.clone();
        hub.find_placements();
        let plain = hub
            .profiles
            .iter()
            .map(spawn::matching)
            .chain([Spawn::default()]);
        let sized = hub.size_names().into_iter().map(|size| Spawn {
            size: Some(size),
            gpus: 1,
            ..Spawn::default()
        });
        for spawn in plain
            .chain(sized)
            .chain(hub.placements.iter().map(|each| Spawn {
                gpus: 1,
                ..each.example.clone()
            }))
        {
            admission::check(&hub.build(&spawn).0.pod, "Pod", findings);
        }
        Some(hub)
    }

    /// What each profile and size says, even if a later one replaces it.
    fn check_layers(&self, findings: &mut Findings) {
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
            .map(Node::entries);
            amounts
                .into_iter()
                .flatten()
                .filter_map(|entry| quantities::fault(&entry.key, &entry.value))
                .for_each(|finding| findings.add(finding));
        }
        for (index, size) in self.sizes.iter().enumerate() {
            let name = size.get("name");
            if self
                .sizes
                .iter()
                .skip(index + 1)
                .any(|later| later.get("name") == name)
            {
                let message = format!(
                    "A later size is also named {}, and replaces this one.",
                    words::quote(&name_of(size))
                );
                findings.add(
                    Code::Overridden
                        .at(name.span, message)
                        .help("Rename or remove one of the two."),
                );
            } else if spawn::complete(size.get("resources")).is_null() {
                let finding = Code::IgnoredKey.at(
                    name.span,
                    "This size has no `requests` and no `limits`, so JupyterHub ignores it.",
                );
                findings.add(finding.help("Give it `resources`."));
            }
        }
    }

    /// Tries a user and an image of each kind that some placing profile names.
    fn find_placements(&mut self) {
        let placing: Vec<&Node> = self
            .profiles
            .iter()
            .filter(|profile| spawn::places(profile))
            .collect();
        let kinds = |key: &str| {
            let mut kinds: Vec<(Vec<bool>, Option<String>)> = Vec::new();
            let named = placing
                .iter()
                .flat_map(|profile| spawn::names(profile.get(key)))
                .take(5000)
                .map(Some);
            for name in std::iter::once(None).chain(named) {
                let matches: Vec<bool> = placing
                    .iter()
                    .map(|profile| spawn::matches(profile, key, name.as_deref()))
                    .collect();
                if !kinds.iter().any(|(known, _)| *known == matches) {
                    kinds.push((matches, name));
                }
            }
            kinds
        };
        let (users, images) = (kinds("users"), kinds("images"));
        let mut found: Vec<Placement> = Vec::new();
        for ((_, user), (_, image)) in images
            .iter()
            .flat_map(|image| users.iter().map(move |user| (user, image)))
            .take(1000)
        {
            let example = Spawn {
                user: user.clone(),
                image: image.clone(),
                ..Spawn::default()
            };
            let rules = self.placement_of(&example);
            if found.iter().any(|known| known.rules == rules) {
                continue;
            }
            let own: Vec<&&Node> = placing
                .iter()
                .filter(|profile| {
                    spawn::gets(&example, profile) && !spawn::gets(&Spawn::default(), profile)
                })
                .collect();
            let mut name = own
                .iter()
                .map(|profile| name_of(profile))
                .collect::<Vec<_>>()
                .join(" + ");
            if own.is_empty() {
                name = "default".to_owned();
            }
            if found.iter().any(|known| known.name == name) {
                name = format!("{name} ({})", found.len() + 1);
            }
            found.push(Placement {
                name,
                span: own
                    .last()
                    .map_or(Span::NONE, |profile| profile.get("name").span),
                example,
                rules,
            });
        }
        self.placements = found;
    }

    /// In order, each once.
    pub fn size_names(&self) -> Vec<String> {
        let mut names: Vec<String> = Vec::new();
        for name in self
            .sizes
            .iter()
            .filter(|size| size.has("name"))
            .map(name_of)
        {
            if !names.contains(&name) && self.size(&name).is_some() {
                names.push(name);
            }
        }
        names
    }

    pub fn size(&self, name: &str) -> Option<&Node> {
        self.sizes
            .iter()
            .rfind(|size| name_of(size) == name)
            .filter(|size| !spawn::complete(size.get("resources")).is_null())
    }

    /// The values that profiles list under `users` or `images`.
    pub fn named(&self, key: &str) -> Vec<String> {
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

    /// A notebook of this size in a pool.
    pub fn notebook(&self, pool: usize, size: Option<&str>, gpus: i64) -> Option<Launch> {
        Some(
            self.build(&Spawn {
                size: size.map(str::to_owned),
                gpus,
                ..self.placements.get(pool)?.example.clone()
            })
            .0,
        )
    }
}

fn name_of(layer: &Node) -> String {
    layer
        .get("name")
        .scalar()
        .unwrap_or_else(|| "unnamed".to_owned())
}

impl Platform for Hub {
    fn managers(&self) -> Vec<String> {
        vec![DEFAULT_MANAGER.to_owned()]
    }

    fn pools(&self, _: &Settings) -> Vec<PoolPlan> {
        let plan = |placement: &Placement| {
            let Spawn { user, image, .. } = &placement.example;
            let mut findings = Findings::default();
            let launch = self
                .plan(
                    &Spawn {
                        gpus: 1,
                        ..placement.example.clone()
                    },
                    &mut findings,
                )
                .launch
                .unwrap_or_default();
            let fault = findings
                .iter()
                .find(|finding| finding.is_error() && finding.code != Code::DuplicateKey);
            let slot = Slot {
                resource: Resource::NVIDIA,
                size: 1,
            };
            let who = [
                user.as_ref().map(|user| format!("users such as {user}")),
                image
                    .as_ref()
                    .map(|image| format!("images such as {image}")),
            ];
            let who: Vec<String> = who.into_iter().flatten().collect();
            PoolPlan {
                manager: DEFAULT_MANAGER.to_owned(),
                name: placement.name.clone(),
                description: format!(
                    "For {}",
                    if who.is_empty() {
                        "everyone else".to_owned()
                    } else {
                        who.join(", with ")
                    }
                ),
                span: placement.span,
                pod: fault.map_or(Ok((launch, slot)), |error| {
                    Err(format!("Its pod is invalid. {}", error.message))
                }),
                max_slots_per_pod: None,
                auxiliary: true,
            }
        };
        self.placements.iter().map(plan).collect()
    }

    fn pod(&self, pool: usize, slots: i64, _: &Settings) -> Option<Launch> {
        self.notebook(pool, None, slots)
    }

    fn prefer_cpu(&self, preference: &CpuPreference, source: &Source, _: &Settings) -> Patch {
        self.patch(preference, source)
    }

    fn shareable(&self) -> String {
        let lists = [
            ("profiles", &self.profiles),
            ("sizes", &self.sizes),
            ("gpuTypes", &self.gpu_types),
        ];
        shared::yaml(
            &Node::map(lists.map(|(key, items)| (key, Node::list(items.clone())))),
            "SharedProfiles",
        )
    }
}
