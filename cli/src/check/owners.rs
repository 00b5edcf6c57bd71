//! Finds out which files belong to a kustomization or to a Helm chart.
//!
//! The fields are those of `Kustomization` in kubernetes-sigs/kustomize, `api/types/kustomization.go`.

use crate::files::File;
use slotwise_document::{Findings, Origin, Source, YamlNode};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

const KUSTOMIZATION_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const CHART_NAME: &str = "Chart.yaml";

/// The fields of a kustomization that name files or directories. An item is a path, or has a `path`.
const PATH_FIELDS: [(&str, Role); 13] = [
    ("resources", Role::Resource),
    ("bases", Role::Resource),
    ("components", Role::Resource),
    ("patches", Role::Patch),
    ("patchesStrategicMerge", Role::Patch),
    ("patchesJson6902", Role::Patch),
    ("configurations", Role::Settings),
    ("crds", Role::Settings),
    ("generators", Role::Settings),
    ("openapi", Role::Settings),
    ("replacements", Role::Settings),
    ("transformers", Role::Settings),
    ("validators", Role::Settings),
];

/// What a file is to its owner. For a file with several roles, the first in this order counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Resource,
    Patch,
    /// A kustomization itself, or a file that configures kustomize.
    Settings,
    Template,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Kustomize,
    Helm,
}

struct Kustomization {
    /// A Component is only ever a part of another kustomization.
    is_component: bool,
    /// The files and directories that the kustomization names, and its own file.
    uses: Vec<PathBuf>,
}

/// All paths in here are canonical, so that `../base/job.yaml` and `base/job.yaml` are one file.
#[derive(Default)]
pub struct Owners {
    /// By directory.
    kustomizations: BTreeMap<PathBuf, Kustomization>,
    roles: BTreeMap<PathBuf, Role>,
    /// The directories of the charts.
    charts: HashSet<PathBuf>,
    visited: HashSet<PathBuf>,
}

pub fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

pub fn is_kustomization(file: &Path) -> bool {
    KUSTOMIZATION_NAMES.iter().any(|name| file.ends_with(name))
}

pub fn kustomization_in(directory: &Path) -> Option<PathBuf> {
    let mut paths = KUSTOMIZATION_NAMES.iter().map(|name| directory.join(name));
    paths.find(|path| path.is_file())
}

/// The file's first document. `None` if the file has a mistake.
fn read_document(path: &Path) -> Option<YamlNode> {
    let mut findings = Findings::default();
    let source = Source::read(&File::read(path).ok()?.text, Origin::Task, &mut findings);
    if findings.has_errors() {
        return None;
    }
    source.documents.into_iter().next()
}

impl Owners {
    /// Looks for owners in a canonical file's directory and above it, up to the root of its repository.
    pub fn look_above(&mut self, file: &Path) {
        for directory in file.ancestors().skip(1) {
            if !self.visited.insert(directory.to_owned()) {
                return;
            }
            if directory.join(CHART_NAME).is_file() {
                self.charts.insert(directory.to_owned());
            }
            if let Some(path) = kustomization_in(directory) {
                self.add_kustomization(directory, &path);
            }
            if directory.join(".git").exists() {
                return;
            }
        }
    }

    /// A kustomization that cannot be read gets no role, so that it is checked and its mistake is reported.
    fn add_kustomization(&mut self, directory: &Path, file: &Path) {
        let Some(document) = read_document(file) else {
            return;
        };
        let mut uses = vec![(canonical(file), Role::Settings)];
        for (field, role) in PATH_FIELDS {
            let value = document.get(field);
            for item in value.items().iter().chain([value]) {
                // A URL or an inline patch is not a path that exists.
                if let Some(name) = item.str().or(item.get("path").str())
                    && let Ok(path) = directory.join(name).canonicalize()
                {
                    uses.push((path, role));
                }
            }
        }
        for (path, role) in &uses {
            let known = self.roles.entry(path.clone()).or_insert(*role);
            *known = (*known).min(*role);
        }
        let kustomization = Kustomization {
            is_component: document.get("kind").text() == "Component",
            uses: uses.into_iter().map(|(path, _)| path).collect(),
        };
        self.kustomizations
            .insert(directory.to_owned(), kustomization);
    }

    pub fn role_of(&self, file: &Path) -> Option<Role> {
        if self.chart_of_template(file).is_some() {
            return Some(Role::Template);
        }
        let listed = self.roles.get(file).copied();
        listed.or(self.is_unused_patch(file).then_some(Role::Patch))
    }

    /// Kubebuilder writes patches such as `manager_webhook_patch.yaml`, which a kustomization lists only
    /// once they are needed. Such a file lies beside the kustomization, or in its directory `patches`.
    fn is_unused_patch(&self, file: &Path) -> bool {
        let (Some(directory), Some(name)) = (file.parent(), file.file_stem()) else {
            return false;
        };
        let has_kustomization = |directory: &Path| self.kustomizations.contains_key(directory);
        if directory.ends_with("patches") && directory.parent().is_some_and(has_kustomization) {
            return true;
        }
        let name = name.to_string_lossy();
        has_kustomization(directory) && name.split(['-', '_', '.']).any(|word| word == "patch")
    }

    fn chart_of_template<'a>(&self, file: &'a Path) -> Option<&'a Path> {
        let mut charts = file.ancestors().filter(|it| self.charts.contains(*it));
        charts.find(|chart| file.starts_with(chart.join("templates")))
    }

    /// The tool that renders the file's directory, if the file defines something that is applied by
    /// itself. A base, a Component, a subchart and a library chart are only parts of something else.
    pub fn renderer_of(&self, file: &Path) -> Option<Tool> {
        let directory = file.parent()?;
        if file.ends_with(CHART_NAME) {
            let is_subchart = directory.parent().is_some_and(|parent| {
                parent.ends_with("charts")
                    && parent.parent().is_some_and(|it| self.charts.contains(it))
            });
            let is_library =
                read_document(file).is_some_and(|it| it.get("type").text() == "library");
            return (!is_subchart && !is_library).then_some(Tool::Helm);
        }
        let is_part =
            self.kustomizations.get(directory)?.is_component || self.roles.contains_key(directory);
        (is_kustomization(file) && !is_part).then_some(Tool::Kustomize)
    }

    /// Adds the paths that rendering the kustomization in this directory reads.
    pub fn add_inputs_of(&self, directory: &Path, inputs: &mut HashSet<PathBuf>) {
        let mut unvisited = vec![directory];
        while let Some(path) = unvisited.pop() {
            if inputs.insert(path.to_owned())
                && let Some(kustomization) = self.kustomizations.get(path)
            {
                unvisited.extend(kustomization.uses.iter().map(PathBuf::as_path));
            }
        }
    }
}
