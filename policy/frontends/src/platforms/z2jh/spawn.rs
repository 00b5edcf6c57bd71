//! Turns what a user picks on the spawn page into a notebook's pod.
//!
//! Follows KubeSpawner's `load_user_options` and `_load_profile` in `kubespawner/spawner.py`.

use super::profiles::{Profile, overrides};
use super::{Chart, pod, pools, profiles, traits, unlisted_choice};
use crate::assumption::{Assumption, Impact};
use crate::platforms::Spawner;
use crate::submission::{
    PlatformPriorityClass, PodSet, PodSetSpans, Route, Submission, Template, Workload,
};
use slotwise_api::{Spawn, SpawnChoices};
use slotwise_document::words::quote;
use slotwise_document::{Code, Entry, Finding, Findings, Span, YamlNode, words};
use std::borrow::Cow;

/// The order in which the hub reads a map's keys.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    Written,
    /// Sorted by key, as Helm passes them to the hub.
    Sorted,
}

/// A profile, or one choice of one of its options.
pub(super) struct Layer<'a> {
    pub name: String,
    pub span: Span,
    overrides: Cow<'a, YamlNode>,
}

fn in_order(entries: &[Entry], order: Order) -> Vec<&Entry> {
    let mut entries: Vec<&Entry> = entries.iter().collect();
    if order == Order::Sorted {
        entries.sort_by_key(|entry| &entry.key);
    }
    entries
}

/// `missing` is the start of the message, such as "This hub has no profile".
fn unknown(missing: &str, name: &str, known: &[&str]) -> Finding {
    let help = if known.is_empty() {
        format!(
            "Leave {} out, because there is nothing to choose from.",
            quote(name)
        )
    } else {
        let closest = words::closest(name, known, known.len());
        format!("Use {}.", words::list(&closest, "or"))
    };
    Code::UnknownProfile
        .anywhere(format!("{missing} {}.", quote(name)))
        .help(help)
}

/// The choice that the spawn gets for this option. Returns `None` if there is no such choice, or
/// if the value that the user must type is missing.
fn chosen<'a>(
    option: &'a Entry,
    spawn: &Spawn,
    order: Order,
    findings: &mut Findings,
) -> Option<Layer<'a>> {
    if let Some(value) = unlisted_choice::typed(option, spawn) {
        return (!value.is_empty()).then(|| Layer {
            name: value.to_owned(),
            span: option.value.key_span("unlisted_choice"),
            overrides: Cow::Owned(unlisted_choice::overrides(option, value)),
        });
    }
    let choices = in_order(profiles::choices(option), order);
    let choice = match spawn.options.get(&option.key).filter(|key| !key.is_empty()) {
        Some(key) => {
            let found = choices.iter().find(|choice| choice.key == *key).copied();
            if found.is_none() {
                let keys: Vec<&str> = choices.iter().map(|choice| choice.key.as_str()).collect();
                findings.add(unknown(
                    &format!("The option {} has no choice", quote(&option.key)),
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
        overrides: Cow::Borrowed(overrides(&choice.value)),
    })
}

impl Chart {
    fn profile(&self, spawn: &Spawn, findings: &mut Findings) -> Option<&Profile> {
        let Some(slug) = &spawn.profile else {
            return profiles::default(&self.profiles);
        };
        let found = self.profiles.iter().find(|profile| profile.slug == *slug);
        if found.is_none() {
            let slugs: Vec<&str> = self
                .profiles
                .iter()
                .map(|profile| profile.slug.as_str())
                .collect();
            findings.add(unknown("This hub has no profile", slug, &slugs));
        }
        found
    }

    /// The layers of a spawn: its profile, and then one choice for each option.
    fn layers_in(&self, spawn: &Spawn, order: Order, findings: &mut Findings) -> Vec<Layer<'_>> {
        let profile = self.profile(spawn, findings);
        let options = profile.map(Profile::options).unwrap_or_default();
        let keys: Vec<&str> = options.iter().map(|option| option.key.as_str()).collect();
        let fields: Vec<_> = options.iter().filter_map(unlisted_choice::form).collect();
        for key in spawn.options.keys() {
            if !keys.contains(&key.as_str()) && fields.iter().all(|field| field.key != *key) {
                findings.add(unknown("The profile has no option", key, &keys));
            }
        }
        let mut layers = Vec::new();
        if let Some(profile) = profile {
            layers.push(Layer {
                name: profile.name(),
                span: profile.node.get("display_name").span,
                overrides: Cow::Borrowed(overrides(&profile.node)),
            });
        }
        for option in in_order(options, order) {
            layers.extend(chosen(option, spawn, order, findings));
        }
        layers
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
        let mut traits = self.base_traits.clone();
        for layer in layers {
            profiles::check_fatal_keys(&layer.overrides, findings);
            traits::apply(&mut traits, &layer.overrides);
        }
        let mut template = pod::build(&traits, findings, assumptions);
        let (scheduling, spec) = (self.values.get("scheduling"), template.spec());
        let has_value = |key, name| spec.get(key).text() == name;
        let priority = scheduling
            .at("podPriority.defaultPriority")
            .int()
            .unwrap_or(0);
        let has_class = scheduling.at("podPriority.enabled").is_true()
            && has_value("priorityClassName", traits::PRIORITY_CLASS);
        template.uses_default_filters = has_value("schedulerName", traits::SCHEDULER)
            && !scheduling.at("userScheduler.plugins").has("filter");
        template.platform_priority_class = has_class.then_some(PlatformPriorityClass::Made {
            value: priority,
            preempts: true,
        });
        template.has_user_namespace = traits.get("enable_user_namespaces").is_true();
        template.namespace_from_pod_label = template
            .namespace
            .is_empty()
            .then_some(("component", "hub"));
        template
    }

    fn validate_typed_values(&self, spawn: &Spawn, findings: &mut Findings) -> Vec<Assumption> {
        let mut assumptions = Vec::new();
        let profile = self.profile(spawn, findings);
        for option in profile.map(Profile::options).unwrap_or_default() {
            let Some(value) = unlisted_choice::typed(option, spawn) else {
                continue;
            };
            match unlisted_choice::validate(option, value) {
                Ok(assumption) => assumptions.extend(assumption),
                Err(refusal) => findings.add(refusal),
            }
        }
        assumptions
    }

    fn assumptions(
        &self,
        spawn: &Spawn,
        layers: &[Layer<'_>],
        template: &Template,
    ) -> Vec<Assumption> {
        let mut found = Vec::new();
        if let Some(span) = self.python {
            let condition = "the Python in `hub.extraConfig` does not change the notebook's pod";
            let assumption =
                Assumption::new("hub-python", Impact::MayChangeEitherWay, condition).at(span);
            found.push(assumption.help(
                "Slotwise does not run Python. Check whether the code changes pods or \
                 adds profiles.",
            ));
        }
        let ignored = &mut Findings::default();
        let sorted = self.layers_in(spawn, Order::Sorted, ignored);
        let sorted_template = self.build(&sorted, ignored, &mut Vec::new());
        if let Some(profile) = layers.first()
            && pools::scheduling_fields(&sorted_template) != pools::scheduling_fields(template)
        {
            let condition = "the hub reads the profile's options and choices in the order in which \
                 they are written";
            let assumption = Assumption::new("hub-order", Impact::MayChangeEitherWay, condition)
                .at(profile.span);
            found.push(assumption.help(
                "Helm sorts options and choices by key, which gives a different pod \
                 here. Mark one choice of each option as `default`, and do not change \
                 the same setting in two options.",
            ));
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
            let finding = Code::InvalidArgument
                .anywhere("This hub does not let a user pick a `size` or a number of `gpus`.");
            findings.add(finding.help("Give a `profile` and its `options` instead."));
        }
        let layers = self.layers(spawn, findings);
        for finding in self.findings.iter() {
            let is_in = |node: &YamlNode| node.span.contains(finding.span);
            let is_own = layers.iter().any(|layer| is_in(&layer.overrides));
            let stops_every_spawn =
                finding.is_error() && !self.profiles.iter().any(|profile| is_in(&profile.node));
            if is_own || stops_every_spawn {
                findings.add(finding.clone());
            }
        }
        let mut assumptions = self.validate_typed_values(spawn, findings);
        let template = self.build(&layers, findings, &mut assumptions);
        assumptions.extend(self.assumptions(spawn, &layers, &template));

        let names: Vec<String> = layers.iter().map(|layer| layer.name.clone()).collect();
        let mut choices = vec![match names.as_slice() {
            [] => "The hub has no profiles, so `singleuser` alone makes the pod.".to_owned(),
            _ => format!(
                "The pod starts from `singleuser`, and gets these overrides in order: {}.",
                words::list_of(&names, "and")
            ),
        }];
        if !template.claim_templates.is_empty() {
            choices.push(
                "The check is for a new user. An existing user's home volume may allow \
                     only the nodes in its zone."
                    .to_owned(),
            );
        }
        let placement = pools::placement(&template);
        let name = names.join(", ");
        let route = Route {
            is_pool_derived: true,
            pool: self
                .pools
                .iter()
                .position(|pool| pool.placement == placement),
            device: None,
            choices,
            profiles: names,
        };
        let places = PodSetSpans {
            size: layers
                .last()
                .map_or(self.values.key_span("singleuser"), |layer| layer.span),
            ..PodSetSpans::default()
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
                name,
                assumptions,
                ..set.into()
            },
            ..Submission::default()
        }
    }
}
