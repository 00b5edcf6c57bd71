//! Which fields of a manifest or a task config are private. A path is the keys that lead to a value.

use crate::credentials::{is_secret_name, is_typo_of, is_word_character, secret_start};

/// Sections of variables. A variable's name is public, and its value is private.
const VARIABLES: [&str; 5] = [
    "env",
    "envs",
    "env_vars",
    "extraEnv",
    "environment_variables",
];
/// Sections in which every value is a credential, or may be.
const CREDENTIALS: [&str; 4] = ["data", "stringData", "binaryData", "registry_auth"];
/// Sections of free text, which a program other than the scheduler reads.
const FREE_TEXT: [&str; 18] = [
    "annotations",
    "args",
    "cmd",
    "command",
    "entrypoint",
    "httpHeaders",
    "mountOptions",
    "options",
    "parameters",
    "pbsbatch_args",
    "rayStartParams",
    "runtimeEnvYAML",
    "sbatch_args",
    "serveConfigV2",
    "startup_hook",
    "tensorboard_args",
    "volumeAttributes",
    "volumeHandle",
];
/// Maps that scheduling reads, and whose keys the author chooses. A label may well be named `data` or `team-key`.
const LABEL_MAPS: [&str; 7] = [
    "labels",
    "matchLabels",
    "nodeSelector",
    "node_selector",
    "limits",
    "requests",
    "guarantees",
];
/// Fields that hold one of a few keywords.
const KEYWORDS: [&str; 9] = [
    "apiVersion",
    "dnsPolicy",
    "effect",
    "imagePullPolicy",
    "kind",
    "operator",
    "protocol",
    "terminationMessagePolicy",
    "type",
];
/// A number with fewer characters, such as a port or a count, is no secret unless its field is a credential.
const SECRET_NUMBER_LENGTH: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field {
    Public,
    /// Public in a checked file. In a pool config, the table of shared fields decides.
    Unlisted,
    FreeText,
    Variable,
    Credential,
}

/// A section with a misspelt name holds the same secrets, and is the likeliest to be printed.
fn is_one_of(key: &str, names: &[&str]) -> bool {
    names.iter().any(|name| is_typo_of(key, name))
}

/// The annotations of Kubernetes' own projects, such as Kueue, and the names of security profiles.
fn is_scheduling_annotation(key: &str) -> bool {
    key.contains("k8s.io/") || key.contains(".security.")
}

pub fn field_at(path: &[&str]) -> Field {
    let mut field = Field::Unlisted;
    let mut keys = path;
    while let [key, below @ ..] = keys {
        keys = below;
        match (*key, below) {
            ("annotations", [name]) if is_scheduling_annotation(name) => return Field::Unlisted,
            ("env", ["name"] | ["valueFrom", ..]) | ("secret", [_, ..]) => return Field::Unlisted,
            _ if is_one_of(key, &CREDENTIALS) || is_secret_name(key) => return Field::Credential,
            _ if is_one_of(key, &VARIABLES) => {
                return if below.iter().any(|name| is_secret_name(name)) {
                    Field::Credential
                } else {
                    Field::Variable
                };
            }
            _ if is_one_of(key, &FREE_TEXT) => return Field::FreeText,
            (_, [] | [_]) if is_one_of(key, &LABEL_MAPS) => return Field::Public,
            ("metadata", ["name"]) | ("pool_name", []) => return Field::Public,
            (_, []) if KEYWORDS.contains(key) => field = Field::Public,
            _ => {}
        }
    }
    field
}

/// Whether the value is a boolean or a short number, with or without quotes.
pub fn is_trivial(value: &str) -> bool {
    let value = value.trim_matches(['"', '\'']).to_ascii_lowercase();
    let is_number = value.bytes().all(|c| c.is_ascii_digit() || c == b'.');
    (is_number && value.len() < SECRET_NUMBER_LENGTH)
        || ["true", "false", "yes", "no", "on", "off", "null"].contains(&value.as_str())
}

/// The offset from which a value of a checked file is private. `None` if all of the value is public.
pub fn private_from(path: &[&str], value: &str) -> Option<usize> {
    let start = match field_at(path) {
        Field::Credential => 0,
        _ if is_trivial(value) => return None,
        Field::Public | Field::Unlisted if path.ends_with(&["env", "name"]) => value.find('=')? + 1,
        Field::Public | Field::Unlisted => secret_start(value)?,
        Field::Variable if path.last() != Some(&"value") => after_variable_name(value),
        // The program's name is public, and its arguments are private.
        Field::FreeText if path == ["entrypoint"] => {
            let arguments = value.find([' ', '=']).map(|end| end + 1);
            arguments.into_iter().chain(secret_start(value)).min()?
        }
        Field::Variable | Field::FreeText => 0,
    };
    (start < value.len()).then_some(start)
}

/// The offset of the value in `NAME=value`, or 0 for any other text. Base64 ends in `=`, and has no name.
fn after_variable_name(text: &str) -> usize {
    match text.split_once('=') {
        Some((name, value))
            if value.starts_with(|c| !matches!(c, '=' | '"' | '\''))
                && name
                    .trim_start_matches(['"', '\''])
                    .chars()
                    .all(is_word_character) =>
        {
            name.len() + 1
        }
        _ => 0,
    }
}
