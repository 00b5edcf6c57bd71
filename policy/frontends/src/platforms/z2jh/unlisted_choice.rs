//! A value that a user types for a profile's option, in place of picking a choice.
//!
//! Follows KubeSpawner's `_validate_user_options` and `_load_profile` in `kubespawner/spawner.py`.

use super::profiles;
use crate::assumption::{Assumption, Impact};
use regex_lite::Regex;
use slotwise_api::{Spawn, UnlistedChoice};
use slotwise_document::words::quote;
use slotwise_document::{Code, Entry, Finding, Value, YamlNode};

/// The settings of an option's `unlisted_choice`, if it is enabled.
fn settings(option: &Entry) -> Option<&YamlNode> {
    let settings = option.value.get("unlisted_choice");
    settings.get("enabled").is_true().then_some(settings)
}

pub(super) fn form(option: &Entry) -> Option<UnlistedChoice> {
    let settings = settings(option)?;
    let name = settings.get("display_name").scalar();
    let name_in_choices = settings.get("display_name_in_choices").scalar();
    Some(UnlistedChoice {
        key: format!("{}--unlisted-choice", option.key),
        name: name.unwrap_or_else(|| profiles::shown_name(&option.key, &option.value)),
        name_in_choices: name_in_choices.unwrap_or_else(|| "Other…".to_owned()),
    })
}

/// The value that the user typed. A value under the option's own key counts too, if no choice has
/// that key. The value is empty if the option needs one and has none.
pub(super) fn typed<'s>(option: &Entry, spawn: &'s Spawn) -> Option<&'s str> {
    if let Some(value) = spawn.options.get(&form(option)?.key) {
        return Some(value);
    }
    let choices = profiles::choices(option);
    match spawn.options.get(&option.key).filter(|key| !key.is_empty()) {
        Some(key) if choices.iter().any(|choice| choice.key == *key) => None,
        Some(value) => Some(value),
        None => choices.is_empty().then_some(""),
    }
}

/// Whether the pod's placement or size is unknown until the user has typed a value.
pub(super) fn decides_the_pod(option: &Entry) -> bool {
    profiles::choices(option).is_empty()
        && settings(option).is_some_and(|settings| !profiles::effect(settings).is_empty())
}

/// The option's `kubespawner_override`, with `value` in place of each `{value}`.
pub(super) fn overrides(option: &Entry, value: &str) -> YamlNode {
    let mut overrides = profiles::overrides(option.value.get("unlisted_choice")).clone();
    fill_in(&mut overrides, value);
    overrides
}

fn fill_in(node: &mut YamlNode, value: &str) {
    if node.text().contains("{value}") {
        *node = YamlNode::from(node.text().replace("{value}", value).as_str()).with_span(node.span);
    }
    if let Value::Map(entries) = &mut node.value {
        for entry in entries {
            entry.key = entry.key.replace("{value}", value);
        }
    }
    node.change_children(&mut |child| fill_in(child, value));
}

/// Gives an error if the hub refuses the value, and an assumption if Slotwise cannot tell.
pub(super) fn validate(option: &Entry, value: &str) -> Result<Option<Assumption>, Finding> {
    let (Some(settings), Some(field)) = (settings(option), form(option)) else {
        return Ok(None);
    };
    let name = quote(&field.name);
    if value.is_empty() {
        let finding = Code::InvalidArgument.anywhere(format!("The field {name} is empty."));
        return Err(finding.help("Type a value."));
    }
    let pattern = settings.get("validation_regex");
    // Python's `re.match` matches only at the start.
    match Regex::new(&format!("^(?:{})", pattern.text())) {
        Ok(regex) if regex.is_match(value) => Ok(None),
        Ok(_) => {
            let message = format!("The hub does not accept {} for {name}.", quote(value));
            let help = settings.get("validation_message").scalar();
            let help =
                help.unwrap_or_else(|| format!("The value must match {}.", quote(pattern.text())));
            Err(Code::InvalidArgument.anywhere(message).help(help))
        }
        Err(_) => {
            let condition = format!("the value for {name} matches the hub's `validation_regex`");
            let assumption = Assumption::new("hub-python", Impact::MayNotStart, condition);
            Ok(Some(
                assumption.help("Slotwise cannot read this regular expression."),
            ))
        }
    }
}
