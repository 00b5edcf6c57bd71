//! What a user picks on the spawn page, as a notebook's pod.

use super::profiles::{Profile, overrides};
use super::{Chart, pod, pools, profiles, traits};
use crate::assumption::{Assumption, Impact};
use crate::platforms::Spawner;
use crate::submission::{OwnPriority, Places, PodSet, Route, Submission, Template, Workload};
use slotwise_api::{Spawn, SpawnChoices};
use slotwise_document::words::quote;
use slotwise_document::{Code, Entry, Finding, Findings, Span, YamlNode, words};

/// The order in which the hub meets a map's keys.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    Written,
    /// As Helm hands them on.
    Sorted,
}

/// A profile, or one choice of one of its options.
pub struct Layer<'a> {
    pub name: String,
    pub span: Span,
    node: &'a YamlNode,
}

fn in_order(entries: &[Entry], order: Order) -> Vec<&Entry> {
    let mut entries: Vec<&Entry> = entries.iter().collect();
    if order == Order::Sorted {
        entries.sort_by_key(|entry| &entry.key);
    }
    entries
}

fn unknown(what: &str, name: &str, known: &[&str]) -> Finding {
    let help = match known {
        [] => "There are none.".to_owned(),
        _ => format!(
            "Use {}.",
            words::list(&words::closest(name, known, known.len()), "or")
        ),
    };
    Code::UnknownProfile
        .anywhere(format!("There is no {what} {}.", quote(name)))
        .help(help)
}

/// `None` where a user types the value.
fn chosen<'a>(
    option: &'a Entry,
    spawn: &Spawn,
    order: Order,
    findings: &mut Findings,
) -> Option<Layer<'a>> {
    let choices = in_order(profiles::choices(option), order);
    let choice = match spawn.options.get(&option.key).filter(|key| !key.is_empty()) {
        Some(key) => {
            let found = choices.iter().find(|choice| choice.key == *key).copied();
            if found.is_none() && !option.value.at("unlisted_choice.enabled").is_true() {
                let keys: Vec<&str> = choices.iter().map(|each| each.key.as_str()).collect();
                findings.add(unknown(
                    &format!("{} choice", quote(&option.key)),
                    key,
                    &keys,
                ));
            }
            found
        }
        None => profiles::default_choice(&choices),
    }?;
    Some(Layer {
        name: profiles::shown_name(&choice.key, &choice.value),
        span: choice.key_span,
        node: &choice.value,
    })
}

impl Chart {
    fn profile(&self, spawn: &Spawn, findings: &mut Findings) -> Option<&Profile> {
        let Some(slug) = &spawn.profile else {
            return profiles::default(&self.profiles);
        };
        let found = self.profiles.iter().find(|each| each.slug == *slug);
        if found.is_none() {
            let slugs: Vec<&str> = self
                .profiles
                .iter()
                .map(|each| each.slug.as_str())
                .collect();
            findings.add(unknown("profile", slug, &slugs));
        }
        found
    }

    /// The profile, and then a choice of each option.
    fn layers_in(&self, spawn: &Spawn, order: Order, findings: &mut Findings) -> Vec<Layer<'_>> {
        let profile = self.profile(spawn, findings);
        let options = profile.map(Profile::options).unwrap_or_default();
        let keys: Vec<&str> = options.iter().map(|option| option.key.as_str()).collect();
        for key in spawn
            .options
            .keys()
            .filter(|key| !keys.contains(&key.as_str()))
        {
            findings.add(unknown("option", key, &keys));
        }
        let own = profile.map(|profile| Layer {
            name: profile.name(),
            span: profile.node.get("display_name").span,
            node: &profile.node,
        });
        let options = in_order(options, order).into_iter();
        own.into_iter()
            .chain(options.filter_map(|option| chosen(option, spawn, order, findings)))
            .collect()
    }

    pub(super) fn layers(&self, spawn: &Spawn, findings: &mut Findings) -> Vec<Layer<'_>> {
        self.layers_in(spawn, Order::Written, findings)
    }

    pub(super) fn build(
        &self,
        layers: &[Layer<'_>],
        findings: &mut Findings,
        assumptions: &mut Vec<Assumption>,
    ) -> Template {
        let mut traits = self.base.clone();
        for layer in layers {
            profiles::check_fatal_keys(overrides(layer.node), findings);
            traits::apply(&mut traits, overrides(layer.node));
        }
        let mut template = pod::build(&traits, findings, assumptions);
        let (scheduling, spec) = (self.values.get("scheduling"), template.spec());
        let is_the_charts = |key, name| spec.get(key).text() == name;
        let priority = scheduling
            .at("podPriority.defaultPriority")
            .int()
            .unwrap_or(0);
        let has_class = scheduling.at("podPriority.enabled").is_true()
            && is_the_charts("priorityClassName", traits::PRIORITY_CLASS);
        template.scheduler_is_stock = is_the_charts("schedulerName", traits::SCHEDULER)
            && !scheduling.at("userScheduler.plugins").has("filter");
        template.own_priority = has_class.then_some(OwnPriority::Made {
            value: priority,
            preempts: true,
        });
        template.runs_beside = template
            .namespace
            .is_empty()
            .then_some(("component", "hub"));
        template
    }

    fn assumptions(
        &self,
        spawn: &Spawn,
        layers: &[Layer<'_>],
        template: &Template,
    ) -> Vec<Assumption> {
        let mut found = Vec::new();
        if let Some(span) = self.python {
            let condition = "the Python in `hub.extraConfig` changes no pod";
            let assumption =
                Assumption::new("hub-python", Impact::MayChangeEitherWay, condition).at(span);
            found.push(assumption.help("Slotwise does not run it."));
        }
        let unheard = &mut Findings::default();
        let sorted = self.layers_in(spawn, Order::Sorted, unheard);
        let other = self.build(&sorted, unheard, &mut Vec::new());
        if let Some(profile) = layers
            .first()
            .filter(|_| pools::what_counts(&other) != pools::what_counts(template))
        {
            let condition = "the hub meets the profile's options and choices as they are written, though Helm sorts them";
            let assumption = Assumption::new("hub-order", Impact::MayChangeEitherWay, condition)
                .at(profile.span);
            found.push(assumption.help("Mark one choice of each option as `default`, and let no two options set one trait."));
        }
        found
    }
}

impl Spawner for Chart {
    fn choices(&self) -> SpawnChoices {
        let default = profiles::default(&self.profiles).map(|profile| &profile.slug);
        let form = |profile: &Profile| profile.form(Some(&profile.slug) == default);
        SpawnChoices {
            profiles: Some(self.profiles.iter().map(form).collect()),
            ..SpawnChoices::default()
        }
    }

    fn submit(&self, spawn: &Spawn, findings: &mut Findings) -> Submission {
        if spawn.size.is_some() || spawn.gpus > 0 {
            let finding =
                Code::InvalidArgument.anywhere("This hub has no sizes, and no field for GPUs.");
            findings.add(finding.help("Give a `profile` and its `options`."));
        }
        let layers = self.layers(spawn, findings);
        for finding in self.findings.iter() {
            let is_in = |node: &YamlNode| node.span.contains(finding.span);
            let is_own = layers.iter().any(|layer| is_in(overrides(layer.node)));
            let is_of_all =
                finding.is_error() && !self.profiles.iter().any(|each| is_in(&each.node));
            if is_own || is_of_all {
                findings.add(finding.clone());
            }
        }
        let mut assumptions = Vec::new();
        let template = self.build(&layers, findings, &mut assumptions);
        assumptions.extend(self.assumptions(spawn, &layers, &template));

        let names: Vec<String> = layers.iter().map(|layer| layer.name.clone()).collect();
        let mut choices = vec![match names.as_slice() {
            [] => "The hub has no profiles, so `singleuser` alone makes the pod.".to_owned(),
            _ => format!(
                "Over `singleuser`, in order: {}.",
                words::list_of(&names, "and")
            ),
        }];
        if !template.claim_templates.is_empty() {
            choices.push(
                "The user is new. A home volume that exists may tie a user to its zone.".to_owned(),
            );
        }
        let placement = pools::placement(&template);
        let route = Route {
            pool: self
                .pools
                .iter()
                .position(|pool| pool.placement == placement),
            device: None,
            choices,
            profiles: names,
        };
        let places = Places {
            size: layers
                .last()
                .map_or(self.values.key_span("singleuser"), |layer| layer.span),
            ..Places::default()
        };
        let set = PodSet {
            template,
            count: 1,
            places,
            ..PodSet::default()
        };
        Submission {
            route,
            workload: Workload {
                assumptions,
                ..set.into()
            },
            ..Submission::default()
        }
    }
}
