//! Each distinct way that profiles place a notebook is a pool.

use super::{Hub, name_of, spawn};
use crate::platforms::{
    DEFAULT_MANAGER, Notebooks, Patch, Platform, PoolDefinition, Size, Spawner, Uncountable,
};
use crate::submission::Template;
use foldhash::HashSet;
use slotwise_api::{CpuPreference, Settings, Spawn};
use slotwise_cluster::Resource;
use slotwise_document::{Code, Finding, Findings, Source, Span, YamlNode};
use slotwise_engine::counts::Slot;

/// Of kinds of user times kinds of image, each of which may be a pool.
const MAX_COMBINATIONS: usize = 1000;

#[derive(Clone)]
pub struct HubPool {
    name: String,
    span: Span,
    /// A spawn that lands in this pool.
    pub example: Spawn,
    /// What `Hub::rules_of` gives for each such spawn.
    pub rules: YamlNode,
}

impl Hub {
    /// Tries a user and an image of each kind that some placing profile names. `None` past the limit.
    pub(super) fn find_pools(&self, findings: &mut Findings) -> Option<Vec<HubPool>> {
        let placing: Vec<&YamlNode> = self
            .profiles
            .iter()
            .filter(|profile| spawn::places(profile))
            .collect();
        let (users, images) = (
            one_of_each_kind(&placing, "users"),
            one_of_each_kind(&placing, "images"),
        );
        if users.len() * images.len() > MAX_COMBINATIONS {
            let message = "The profiles place notebooks by more than 1,000 combinations \
                           of users and images, which is the limit.";
            findings.add(Code::TooLarge.anywhere(message));
            return None;
        }
        let mut pools: Vec<HubPool> = Vec::new();
        for image in &images {
            for user in &users {
                let example = Spawn {
                    user: user.clone(),
                    image: image.clone(),
                    ..Spawn::default()
                };
                let rules = self.rules_of(&example);
                if pools.iter().all(|known| known.rules != rules) {
                    pools.push(HubPool::new(example, rules, &placing, &pools));
                }
            }
        }
        Some(pools)
    }

    fn define(&self, pool: &HubPool) -> PoolDefinition {
        let mut findings = Findings::default();
        let submission = self.submit(
            &Spawn {
                gpus: 1,
                ..pool.example.clone()
            },
            &mut findings,
        );
        let pods = submission
            .workload
            .pod_sets
            .into_iter()
            .next()
            .unwrap_or_default();
        let spoils = |finding: &&Finding| finding.is_error() && finding.code != Code::DuplicateKey;
        let pod = match findings.iter().find(spoils) {
            Some(error) => Err(Uncountable::InvalidPod(error.message.clone())),
            None => Ok((
                pods.template,
                Slot {
                    resource: Resource::NVIDIA,
                    size: 1,
                },
            )),
        };
        let description = match (&pool.example.user, &pool.example.image) {
            (None, None) => "For everyone else".to_owned(),
            (Some(user), None) => format!("For users such as {user}"),
            (None, Some(image)) => format!("For images such as {image}"),
            (Some(user), Some(image)) => {
                format!("For users such as {user}, with images such as {image}")
            }
        };
        PoolDefinition {
            manager: DEFAULT_MANAGER.to_owned(),
            name: pool.name.clone(),
            description,
            span: pool.span,
            pod,
            agents: None,
            max_slots_per_pod: None,
            auxiliary: true,
        }
    }
}

/// No name at all, and then the first name under `key` that gets each other set of profiles.
fn one_of_each_kind(profiles: &[&YamlNode], key: &str) -> Vec<Option<String>> {
    let named = profiles
        .iter()
        .flat_map(|profile| spawn::names(profile.get(key)));
    let mut seen: HashSet<Vec<bool>> = HashSet::default();
    let is_new_kind = |name: &Option<String>| {
        let gets = profiles
            .iter()
            .map(|profile| spawn::matches(profile, key, name.as_deref()));
        seen.insert(gets.collect())
    };
    std::iter::once(None)
        .chain(named.map(Some))
        .filter(is_new_kind)
        .collect()
}

impl HubPool {
    /// Named after the placing profiles that only some spawns get.
    fn new(example: Spawn, rules: YamlNode, placing: &[&YamlNode], earlier: &[HubPool]) -> HubPool {
        let is_own = |profile: &&YamlNode| {
            spawn::gets(&example, profile) && !spawn::gets(&Spawn::default(), profile)
        };
        let own: Vec<&YamlNode> = placing.iter().copied().filter(is_own).collect();
        let mut names: Vec<String> = own.iter().copied().map(name_of).collect();
        // A ConfigMap can load twice.
        let mut seen = HashSet::default();
        names.retain(|name| seen.insert(name.clone()));
        let mut name = if own.is_empty() {
            "default".to_owned()
        } else {
            names.join(" + ")
        };
        if earlier.iter().any(|known| known.name == name) {
            name = format!("{name} ({})", earlier.len() + 1);
        }
        let span = own
            .last()
            .map_or(Span::NONE, |profile| profile.get("name").span);
        HubPool {
            name,
            span,
            example,
            rules,
        }
    }
}

impl Platform for Hub {
    fn managers(&self) -> Vec<String> {
        vec![DEFAULT_MANAGER.to_owned()]
    }

    fn pools(&self, _: &Settings) -> Vec<PoolDefinition> {
        self.pools.iter().map(|pool| self.define(pool)).collect()
    }

    fn pod(&self, pool: usize, slots: i64, _: &Settings) -> Option<Template> {
        self.notebook(pool, None, slots)
    }

    fn prefer_cpu(&self, preference: &CpuPreference, source: &Source, _: &Settings) -> Patch {
        self.patch(preference, source)
    }

    fn shareable(&self) -> String {
        self.shared()
    }

    fn notebooks(&self) -> Option<&dyn Notebooks> {
        Some(self)
    }

    fn spawner(&self) -> Option<&dyn Spawner> {
        Some(self)
    }
}

impl Notebooks for Hub {
    fn sizes(&self) -> &[Size] {
        &self.choices
    }

    fn notebook(&self, pool: usize, size: Option<&str>, gpus: i64) -> Option<Template> {
        let example = self.pools.get(pool)?.example.clone();
        let size = size.map(str::to_owned);
        let mut raised = match size {
            Some(_) if self.size_faults.has_errors() => return None,
            _ => Findings::default(),
        };
        let (template, _) = self.build(
            &Spawn {
                size,
                gpus,
                ..example
            },
            &mut raised,
        );
        (!raised.has_errors()).then_some(template)
    }

    fn gpus(&self, pool: usize, asked: i64) -> i64 {
        let example = self.pools.get(pool).map(|pool| pool.example.clone());
        spawn::count(&self.gpus_of(&Spawn {
            gpus: asked,
            ..example.unwrap_or_default()
        }))
    }
}
