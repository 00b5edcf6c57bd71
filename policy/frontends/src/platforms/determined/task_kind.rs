//! Guesses a task's kind from the keys that only one kind has.

use super::SCHEMA;
use slotwise_api::FileKind;
use slotwise_document::schema::Section;
use slotwise_document::{YamlNode, words};

/// The section of the field table for this kind of task. Notebooks, shells, commands and
/// TensorBoards have the same keys.
pub fn section_of(kind: FileKind) -> &'static str {
    if kind == FileKind::Experiment {
        "Experiment"
    } else {
        "Command"
    }
}

/// Returns `None` if the document is not a task.
pub fn task_kind(task: &YamlNode) -> Option<FileKind> {
    if task.has("searcher") {
        return Some(FileKind::Experiment);
    }
    let (experiment, command) = (SCHEMA.section("Experiment")?, SCHEMA.section("Command")?);
    let keys = || task.entries().iter().map(|entry| entry.key.as_str());
    let known = |section: &Section| keys().filter(|key| section.field(key).is_some()).count();
    let resources = task.get("resources");
    let for_experiment = known(experiment)
        + usize::from(resources.has("slots_per_trial"))
        + usize::from(task.get("entrypoint").str().is_some());
    let for_command = known(command) + usize::from(resources.has("slots"));

    // Charts and master configs share a few keys with tasks, but mostly have others.
    let votes = for_experiment.max(for_command);
    let is_like_a_task = votes > 0 && votes * 3 >= keys().count();
    let is_misspelt = || {
        keys().count() < 4 && keys().any(|key| words::nearest(key, &experiment.names()).is_some())
    };
    if !is_like_a_task && !is_misspelt() {
        return None;
    }
    // These keys outweigh one key that only experiments have, such as `name`.
    let is_interactive =
        (resources.has("slots") || task.has("idle_timeout") || task.has("notebook_idle_type"))
            && task.get("entrypoint").str().is_none();
    Some(
        if for_experiment >= for_command + usize::from(is_interactive) {
            FileKind::Experiment
        } else if task.entry("tensorboard_args").is_some() {
            FileKind::TensorBoard
        } else if task.has("idle_timeout") || task.has("notebook_idle_type") {
            FileKind::Notebook
        } else {
            FileKind::Command
        },
    )
}

/// Whether most of the document's keys are neither keys of a task, nor typos for them.
pub fn has_mostly_other_keys(document: &YamlNode) -> bool {
    let sections = ["Experiment", "Command"].map(|name| SCHEMA.section(name));
    let names: Vec<&str> = sections
        .iter()
        .flatten()
        .flat_map(|it| it.names())
        .collect();
    let is_other = |key: &&str| !names.contains(key) && words::nearest(key, &names).is_none();
    let keys = document.entries().iter().map(|entry| entry.key.as_str());
    keys.filter(is_other).count() * 2 > document.entries().len()
}

/// Whether the document has at least two keys that only tasks have, and more of these keys than
/// keys that no task has.
pub fn is_more_task_than_config(document: &YamlNode) -> bool {
    let is_in = |sections: [&str; 2], key: &str| {
        let mut sections = sections.into_iter().filter_map(|name| SCHEMA.section(name));
        sections.any(|section| section.field(key).is_some())
    };
    let (mut for_task, mut against) = (0, 0);
    for key in document.entries().iter().map(|entry| entry.key.as_str()) {
        match (
            is_in(["Experiment", "Command"], key),
            is_in(["Master", "Values"], key),
        ) {
            (true, false) => for_task += 1,
            (true, true) => {}
            (false, _) => against += 1,
        }
    }
    for_task >= 2 && for_task > against
}
