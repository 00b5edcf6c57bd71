//! Tells a task's kind from the keys that only one kind has.

use super::SCHEMA;
use crate::document::schema::Section;
use crate::document::{Node, words};
use slotwise_api::FileKind;

/// The section of the field table. Notebooks, shells, commands and TensorBoards have the same keys.
pub fn section_of(kind: FileKind) -> &'static str {
    if kind == FileKind::Experiment {
        "Experiment"
    } else {
        "Command"
    }
}

/// `None` if the document is no task.
pub fn task_kind(task: &Node) -> Option<FileKind> {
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
    Some(if for_experiment >= for_command {
        FileKind::Experiment
    } else if task.entry("tensorboard_args").is_some() {
        FileKind::TensorBoard
    } else if task.has("idle_timeout") || task.has("notebook_idle_type") {
        FileKind::Notebook
    } else {
        FileKind::Command
    })
}
