//! Builds every pod that a user can pick, and groups the pods into pools by the nodes that they may
//! use.

use super::profiles::Profile;
use super::{Chart, profiles, unlisted_choice};
use crate::platforms::{
    DEFAULT_MANAGER, Offering, Patch, Platform, PoolDefinition, Spawner, Uncountable,
};
use crate::submission::Template;
use slotwise_api::{CpuPreference, Settings, Spawn};
use slotwise_cluster::Resource;
use slotwise_document::{Code, Entry, Findings, NULL, Source, Span, YamlNode};
use slotwise_engine::counts::Slot;
use slotwise_engine::scheduling::PodInfo;

const MAX_COMBINATIONS: usize = 1000;

pub(super) struct ChartPool {
    /// The result of `placement` for every offering in this pool.
    pub placement: YamlNode,
    offerings: Vec<Offering>,
    /// For each offering, the names of its profile and of its choices.
    names: Vec<Vec<String>>,
}

/// The fields of a pod that decide which nodes it may use, including the kind of GPU that it
/// requests.
pub(super) fn placement(template: &Template) -> YamlNode {
    let spec = template.spec();
    let required = spec.at("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution");
    let mut tolerations = spec.get("tolerations").items().to_vec();
    tolerations.sort_by_key(|toleration| {
        ["key", "value", "effect"].map(|key| toleration.get(key).to_json())
    });
    let gpu = needs(template)
        .into_iter()
        .find(|(resource, _)| resource.is_gpu_device());
    let fields = ["nodeSelector", "nodeName", "runtimeClassName"].map(|key| spec.get(key).clone());
    let rest = [
        required.clone(),
        YamlNode::list(tolerations),
        gpu.map_or_else(YamlNode::default, |(gpu, _)| gpu.name().into()),
    ];
    YamlNode::list([fields, rest].concat())
}

/// The fields that decide whether and where a pod starts, in a form that can be compared.
pub(super) fn scheduling_fields(template: &Template) -> (YamlNode, Vec<(Resource, i64)>, YamlNode) {
    (
        placement(template),
        needs(template),
        template.spec().get("priorityClassName").clone(),
    )
}

fn needs(template: &Template) -> Vec<(Resource, i64)> {
    PodInfo::written(&template.pod)
        .map(|pod| pod.needs)
        .unwrap_or_default()
}

/// One spawn for each combination of the choices that affect scheduling. Returns `None` if there
/// are too many combinations.
fn spawns(profile: &Profile) -> Option<Vec<Spawn>> {
    if profile
        .options()
        .iter()
        .any(unlisted_choice::decides_the_pod)
    {
        return Some(Vec::new());
    }
    let mut all = vec![Spawn {
        profile: Some(profile.slug.clone()),
        ..Spawn::default()
    }];
    for option in profile.options() {
        let mut distinct: Vec<&Entry> = Vec::new();
        for choice in profiles::choices(option) {
            let effect = profiles::effect(&choice.value);
            if distinct
                .iter()
                .all(|known| profiles::effect(&known.value) != effect)
            {
                distinct.push(choice);
            }
            if distinct.len() * all.len() > MAX_COMBINATIONS {
                return None;
            }
        }
        if distinct.len() > 1 {
            let mut combined = Vec::new();
            for spawn in &all {
                for choice in &distinct {
                    let mut spawn = spawn.clone();
                    spawn.options.insert(option.key.clone(), choice.key.clone());
                    combined.push(spawn);
                }
            }
            all = combined;
        }
    }
    Some(all)
}

impl Chart {
    /// Returns `None` if the profiles make too many different pods.
    pub(super) fn find_pools(&self, findings: &mut Findings) -> Option<Vec<ChartPool>> {
        let mut all = Vec::new();
        if self.profiles.is_empty() {
            all.push(Spawn::default());
        }
        for profile in &self.profiles {
            let more = spawns(profile).filter(|more| all.len() + more.len() <= MAX_COMBINATIONS);
            let Some(more) = more else {
                let message = "The profiles and their choices make more than 1,000 different pods, \
                     which is the most that Slotwise reads.";
                findings.add(Code::TooLarge.anywhere(message));
                return None;
            };
            all.extend(more);
        }
        let mut pools: Vec<ChartPool> = Vec::new();
        for spawn in all {
            let (offering, names) = self.offering(spawn, findings);
            let placement = placement(&offering.template);
            match pools.iter_mut().find(|pool| pool.placement == placement) {
                Some(pool) => {
                    pool.offerings.push(offering);
                    pool.names.push(names);
                }
                None => pools.push(ChartPool {
                    placement,
                    offerings: vec![offering],
                    names: vec![names],
                }),
            }
        }
        Some(pools)
    }

    fn offering(&self, spawn: Spawn, findings: &mut Findings) -> (Offering, Vec<String>) {
        let mut own = Findings::default();
        let layers = self.layers(&spawn, &mut own);
        let template = self.build(&layers, &mut own, &mut Vec::new());
        let profile = self
            .profiles
            .iter()
            .find(|profile| Some(&profile.slug) == spawn.profile.as_ref());
        let options = profile.map(Profile::options).unwrap_or_default();
        // An option that does not affect scheduling is not in `spawn`, and is left out of the name.
        let is_picked = |span: Span| {
            options.iter().all(|option| {
                !option.value.span.contains(span) || spawn.options.contains_key(&option.key)
            })
        };
        let named_layers: Vec<_> = layers
            .iter()
            .filter(|layer| is_picked(layer.span))
            .collect();
        let mut names: Vec<String> = named_layers
            .iter()
            .map(|layer| layer.name.clone())
            .collect();
        if names.is_empty() {
            names.push("default".to_owned());
        }
        let offering = Offering {
            name: names.join(", "),
            span: named_layers
                .last()
                .map_or(self.values.key_span("singleuser"), |layer| layer.span),
            error: own
                .iter()
                .find(|finding| finding.is_error())
                .map(|error| error.message.clone()),
            spawn,
            template,
        };
        findings.extend(own);
        (offering, names)
    }
}

impl ChartPool {
    /// The pool's name is the names that all its offerings share, or else the names of its
    /// profiles.
    fn name(&self) -> String {
        let first = self.names.first().into_iter().flatten();
        let common: Vec<&str> = first
            .filter(|name| self.names.iter().all(|own| own.contains(name)))
            .map(String::as_str)
            .collect();
        if !common.is_empty() {
            return common.join(", ");
        }
        let mut profiles: Vec<&str> = self
            .names
            .iter()
            .filter_map(|own| own.first())
            .map(String::as_str)
            .collect();
        profiles.dedup();
        profiles.join(" + ")
    }

    fn selector(&self) -> &YamlNode {
        let first = self.offerings.first();
        first.map_or(&NULL, |first| first.template.spec().get("nodeSelector"))
    }

    /// The values in this pool's `nodeSelector` that differ from those of at least one other pool.
    fn distinguishing_selector_values(&self, others: &[&ChartPool]) -> Vec<&str> {
        let differs = |entry: &&Entry| {
            others
                .iter()
                .any(|other| *other.selector().get(&entry.key) != entry.value)
        };
        let entries = self.selector().entries().iter().filter(differs);
        entries.map(|entry| entry.value.text()).collect()
    }

    /// The pool's smallest notebook, and what one slot is. In a pool with GPUs, a slot is one GPU.
    /// In any other pool, a slot is that notebook's memory request, or else its CPU request.
    fn one_slot(&self) -> Result<(Template, Slot), Uncountable> {
        let valid = self
            .offerings
            .iter()
            .filter(|offering| offering.error.is_none());
        let sized = valid
            .filter_map(|offering| Some((offering, PodInfo::written(&offering.template.pod)?)));
        let order = [Resource::MEMORY, Resource::CPU];
        let smallest = sized.min_by_key(|(_, pod)| {
            (
                pod.pod.requests.gpu_devices(),
                order
                    .each_ref()
                    .map(|resource| pod.pod.requests.get(resource)),
            )
        });
        let Some((offering, pod)) = smallest else {
            let error = self
                .offerings
                .iter()
                .find_map(|offering| offering.error.clone());
            return Err(Uncountable::InvalidPod(error.unwrap_or_default()));
        };
        let template = without_home(&offering.template);
        if let Some((gpu, _)) = pod
            .needs
            .iter()
            .find(|(resource, _)| resource.is_gpu_device())
        {
            let slot = Slot {
                resource: gpu.clone(),
                size: 1,
            };
            return Ok((template, slot));
        }
        let mut sizes = order.into_iter().map(|resource| Slot {
            size: pod.pod.requests.get(&resource),
            resource,
        });
        let slot = sizes
            .find(|slot| slot.size > 0)
            .ok_or(Uncountable::NoRequests)?;
        Ok((template, slot))
    }
}

/// Removes the new user's home volume, because a pool's slots also serve users whose home volumes
/// already exist.
fn without_home(template: &Template) -> Template {
    let mut template = template.clone();
    for claim in std::mem::take(&mut template.claim_templates) {
        template.pod.change(&["spec", "volumes"], &mut |list| {
            list.change_items(&mut |volumes| {
                volumes.retain(|volume| volume.get("name") != claim.at("metadata.name"))
            });
        });
    }
    template
}

fn with_slots(mut template: Template, slot: &Slot, slots: i64) -> Template {
    let amount = slot.resource.quantity(slot.size.saturating_mul(slots));
    template.pod.change(&["spec", "containers"], &mut |list| {
        list.change_items(&mut |containers| {
            for side in ["requests", "limits"] {
                if let Some(notebook) = containers.first_mut() {
                    notebook.set_at(
                        &["resources", side, slot.resource.name()],
                        amount.as_str().into(),
                    );
                }
            }
        });
    });
    template
}

impl Platform for Chart {
    fn managers(&self) -> Vec<String> {
        vec![DEFAULT_MANAGER.to_owned()]
    }

    fn pools(&self, _: &Settings) -> Vec<PoolDefinition> {
        let mut definitions: Vec<PoolDefinition> = Vec::new();
        let names: Vec<String> = self.pools.iter().map(ChartPool::name).collect();
        for (pool, own) in self.pools.iter().zip(&names) {
            let same_name = self
                .pools
                .iter()
                .zip(&names)
                .filter(|(_, name)| *name == own);
            let same_name: Vec<&ChartPool> = same_name.map(|(pool, _)| pool).collect();
            let mut name = [
                vec![own.as_str()],
                pool.distinguishing_selector_values(&same_name),
            ]
            .concat()
            .join(", ");
            if definitions.iter().any(|earlier| earlier.name == name) {
                name = format!("{name} ({})", definitions.len() + 1);
            }
            let pod = pool.one_slot();
            let description = match &pod {
                Ok((_, slot)) if !slot.resource.is_gpu() => format!(
                    "This pool has no GPUs. One slot is {} of {}, the request of its \
                         smallest notebook.",
                    slot.resource.rounded(slot.size),
                    slot.resource.name()
                ),
                _ => String::new(),
            };
            definitions.push(PoolDefinition {
                manager: DEFAULT_MANAGER.to_owned(),
                name,
                description,
                span: pool
                    .offerings
                    .first()
                    .map_or(Span::NONE, |first| first.span),
                pod,
                agents: None,
                max_slots_per_pod: None,
                auxiliary: false,
            });
        }
        definitions
    }

    fn pod(&self, pool: usize, slots: i64, _: &Settings) -> Option<Template> {
        let (template, slot) = self.pools.get(pool)?.one_slot().ok()?;
        if slot.resource.is_gpu() {
            Some(with_slots(template, &slot, slots))
        } else {
            Some(template)
        }
    }

    fn prefer_cpu(&self, preference: &CpuPreference, _: &Source, _: &Settings) -> Patch {
        self.cpu_preference_patch(preference)
    }

    fn shareable(&self) -> String {
        self.shareable_values()
    }

    fn spawner(&self) -> Option<&dyn Spawner> {
        Some(self)
    }

    fn offerings(&self, pool: usize) -> &[Offering] {
        self.pools.get(pool).map_or(&[], |pool| &pool.offerings)
    }
}
