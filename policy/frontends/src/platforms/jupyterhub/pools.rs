//! Finds the pools of a hub: one pool for each distinct set of tolerations and required node
//! affinity that the profiles can give a notebook.

use super::{Hub, name_of, spawn};
use crate::platforms::{
    DEFAULT_MANAGER, Notebooks, Patch, Platform, PoolDefinition, Size, Spawner, Uncountable,
    invalidates_pod,
};
use crate::submission::Template;
use foldhash::HashSet;
use slotwise_api::{CpuPreference, Settings, Spawn};
use slotwise_cluster::Resource;
use slotwise_document::{Code, Findings, Source, Span, YamlNode};
use slotwise_engine::counts::Slot;

/// The limit on groups of users times groups of images. Each combination may be a pool.
const MAX_COMBINATIONS: usize = 1000;

#[derive(Clone)]
pub(super) struct HubPool {
    name: String,
    span: Span,
    /// A spawn that lands in this pool.
    pub example: Spawn,
    /// The result of `Hub::placement_of` for every spawn in this pool.
    pub placement: YamlNode,
}

impl Hub {
    /// Tries one user and one image from each group that the profiles place differently. Returns
    /// `None` if there are too many combinations.
    pub(super) fn find_pools(&self, findings: &mut Findings) -> Option<Vec<HubPool>> {
        let placing_profiles: Vec<&YamlNode> = self
            .profiles
            .iter()
            .filter(|profile| spawn::affects_placement(profile))
            .collect();
        let (users, images) = (
            one_name_per_group(&placing_profiles, "users"),
            one_name_per_group(&placing_profiles, "images"),
        );
        if users.len() * images.len() > MAX_COMBINATIONS {
            let message = "The profiles place notebooks by more than 1,000 combinations \
                           of users and images, which is the most that Slotwise reads.";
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
                let placement = self.placement_of(&example);
                if pools.iter().all(|known| known.placement != placement) {
                    pools.push(HubPool::new(example, placement, &placing_profiles, &pools));
                }
            }
        }
        Some(pools)
    }

    fn pool_definition(&self, pool: &HubPool) -> PoolDefinition {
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

        let pod = match findings.iter().find(|finding| invalidates_pod(finding)) {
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
            (None, None) => "For all other users and images".to_owned(),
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

/// One name for each group of users or images (as `key` says) that match the same profiles. The
/// first item is `None`, which stands for every name that no profile lists.
fn one_name_per_group(profiles: &[&YamlNode], key: &str) -> Vec<Option<String>> {
    let listed = profiles
        .iter()
        .flat_map(|profile| spawn::names(profile.get(key)));
    let mut seen: HashSet<Vec<bool>> = HashSet::default();
    let mut names = Vec::new();
    for name in std::iter::once(None).chain(listed.map(Some)) {
        let matched = profiles
            .iter()
            .map(|profile| spawn::matches(profile, key, name.as_deref()));
        if seen.insert(matched.collect()) {
            names.push(name);
        }
    }
    names
}

impl HubPool {
    /// The pool is named after the profiles that place its notebooks and that do not apply to every
    /// spawn.
    fn new(
        example: Spawn,
        placement: YamlNode,
        placing_profiles: &[&YamlNode],
        earlier: &[HubPool],
    ) -> HubPool {
        let is_own = |profile: &&YamlNode| {
            spawn::uses_profile(&example, profile)
                && !spawn::uses_profile(&Spawn::default(), profile)
        };
        let own: Vec<&YamlNode> = placing_profiles.iter().copied().filter(is_own).collect();
        let mut names: Vec<String> = own.iter().copied().map(name_of).collect();
        // A ConfigMap can load twice, and then its profiles appear twice.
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
            placement,
        }
    }
}

impl Platform for Hub {
    fn managers(&self) -> Vec<String> {
        vec![DEFAULT_MANAGER.to_owned()]
    }

    fn pools(&self, _: &Settings) -> Vec<PoolDefinition> {
        self.pools
            .iter()
            .map(|pool| self.pool_definition(pool))
            .collect()
    }

    fn pod(&self, pool: usize, slots: i64, _: &Settings) -> Option<Template> {
        self.notebook(pool, None, slots)
    }

    fn prefer_cpu(&self, preference: &CpuPreference, source: &Source, _: &Settings) -> Patch {
        self.cpu_preference_patch(preference, source)
    }

    fn shareable(&self) -> String {
        self.shareable_profiles()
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
        &self.size_choices
    }

    fn notebook(&self, pool: usize, size: Option<&str>, gpus: i64) -> Option<Template> {
        let example = self.pools.get(pool)?.example.clone();
        if size.is_some() && self.size_errors.has_errors() {
            return None;
        }
        let spawn = Spawn {
            size: size.map(str::to_owned),
            gpus,
            ..example
        };
        let mut findings = Findings::default();
        let (template, _) = self.build(&spawn, &mut findings);
        (!findings.has_errors()).then_some(template)
    }

    fn gpus(&self, pool: usize, asked: i64) -> i64 {
        let example = self.pools.get(pool).map(|pool| pool.example.clone());
        spawn::gpu_count(&self.gpus_of(&Spawn {
            gpus: asked,
            ..example.unwrap_or_default()
        }))
    }
}
