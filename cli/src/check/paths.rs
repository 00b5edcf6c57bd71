//! Finds and reads the files that the arguments of `slotwise check` stand for.

use super::exclude::Excluded;
use super::owners::{self, Owners, Role, Tool};
use super::render::render;
use crate::args::Check;
use crate::files::{self, File};
use crate::print;
use anyhow::{Context, Error, Result};
use slotwise_policy::is_to_be_checked;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub struct InputFile {
    pub file: File,
    pub treatment: Treatment,
    /// True if the user asked for this very file, and did not allow it to be skipped.
    pub is_named: bool,
}

#[derive(PartialEq)]
pub enum Treatment {
    Whole,
    /// A kustomization lists the file as a resource, and may add to it.
    Fragment,
    /// The text is the output of a tool. `definition` names the kustomization or the `Chart.yaml`.
    Rendered {
        definition: String,
    },
    Skipped(Skip),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Skip {
    KustomizePatch,
    KustomizeSettings,
    HelmTemplate,
    Unknown,
}

impl Skip {
    pub fn reason(self) -> &'static str {
        match self {
            Skip::KustomizePatch => "The file is a kustomize patch.",
            Skip::KustomizeSettings => "The file configures kustomize.",
            Skip::HelmTemplate => "The file is a template of a Helm chart.",
            Skip::Unknown => "The file is not a task config, a manifest or a pool config.",
        }
    }
}

struct Found {
    /// As the user would write it.
    path: PathBuf,
    canonical: PathBuf,
    is_named: bool,
}

/// The files so far, and the errors of the files that could not be read or rendered.
#[derive(Default)]
struct Collected {
    files: Vec<InputFile>,
    failures: Vec<Error>,
}

/// Returns the files that were read, and the number that could not be read. Each failure is printed.
/// Fails if there are only failures.
pub fn read(flags: &Check, namespace: Option<&str>) -> Result<(Vec<InputFile>, usize)> {
    let (mut owners, mut collected) = (Owners::default(), Collected::default());
    let mut found = find(flags, &mut owners, &mut collected.failures)?;
    if flags.together {
        // A file that is read twice would compete with itself for nodes.
        let mut seen = HashSet::new();
        found.retain(|file| seen.insert(file.canonical.clone()));
    }
    for directory in &flags.kustomize {
        let definition = owners::kustomization_in(directory).with_context(|| {
            format!(
                "{} is not a directory with a kustomization.yaml",
                directory.display()
            )
        })?;
        collected.add_rendered(Tool::Kustomize, &definition, namespace, true);
    }
    if flags.render {
        render_owners(&mut found, &owners, namespace, &mut collected);
    }
    for found in found {
        match File::read(&found.path) {
            Ok(file) => collected.files.push(InputFile {
                treatment: treatment(&found, &file, &owners, flags),
                is_named: found.is_named,
                file,
            }),
            Err(error) => collected.failures.push(error),
        }
    }

    let Collected {
        files,
        mut failures,
    } = collected;
    let fatal = if files.is_empty() {
        failures.pop()
    } else {
        None
    };
    for error in &failures {
        print::message(&format!("{error:#}"));
    }
    match fatal {
        Some(error) => Err(error),
        None => Ok((files, failures.len())),
    }
}

/// Lists the files that are not excluded. An excluded kustomization still says what other files are.
fn find(flags: &Check, owners: &mut Owners, failures: &mut Vec<Error>) -> Result<Vec<Found>> {
    let excluded = Excluded::new(&flags.exclude)?;
    let depth_of_filenames = if flags.recursive { usize::MAX } else { 1 };
    let paths = flags.paths.iter().map(|path| (path, usize::MAX));
    let filenames = flags.filename.iter().map(|path| (path, depth_of_filenames));
    let mut found = Vec::new();
    for (argument, depth) in paths.chain(filenames) {
        let is_directory = argument.is_dir();
        let is_named = !is_directory && !flags.skip_unknown;
        let paths = if is_directory {
            files::below(argument, depth)?
        } else {
            vec![Ok(argument.clone())]
        };
        for path in paths {
            let path = match path {
                Ok(path) => path,
                Err(error) => {
                    if !error
                        .path()
                        .is_some_and(|path| excluded.contains(path, argument))
                    {
                        failures.push(error.into());
                    }
                    continue;
                }
            };
            let canonical = owners::canonical(&path);
            if !is_named || flags.render {
                owners.look_above(&canonical);
            }
            if !excluded.contains(&path, argument) {
                found.push(Found {
                    path,
                    canonical,
                    is_named,
                });
            }
        }
    }
    Ok(found)
}

/// Renders each kustomization and chart that is applied by itself, and takes its files out of `found`.
fn render_owners(
    found: &mut Vec<Found>,
    owners: &Owners,
    namespace: Option<&str>,
    collected: &mut Collected,
) {
    let (mut kustomize_inputs, mut charts) = (HashSet::new(), HashSet::new());
    for file in found.iter() {
        let (Some(tool), Some(directory)) =
            (owners.renderer_of(&file.canonical), file.canonical.parent())
        else {
            continue;
        };
        collected.add_rendered(tool, &file.path, namespace, file.is_named);
        if tool == Tool::Kustomize {
            owners.add_inputs_of(directory, &mut kustomize_inputs);
        } else {
            charts.insert(directory.to_owned());
        }
    }
    found.retain(|Found { canonical, .. }| {
        let is_in_rendered_chart = canonical.ancestors().any(|it| charts.contains(it));
        let is_chart_input =
            owners.role_of(canonical) == Some(Role::Template) || canonical.ends_with("Chart.yaml");
        !(kustomize_inputs.contains(canonical) || (is_in_rendered_chart && is_chart_input))
    });
}

impl Collected {
    fn add_rendered(
        &mut self,
        tool: Tool,
        definition: &Path,
        namespace: Option<&str>,
        is_named: bool,
    ) {
        let directory = definition.parent().filter(|it| !it.as_os_str().is_empty());
        match render(tool, directory.unwrap_or(Path::new(".")), namespace) {
            Ok(file) if has_no_document(&file.text) => {}
            Ok(file) => self.files.push(InputFile {
                file,
                treatment: Treatment::Rendered {
                    definition: definition.display().to_string(),
                },
                is_named,
            }),
            Err(error) => self.failures.push(error),
        }
    }
}

/// A chart whose templates are all turned off renders to nothing, or to comments.
fn has_no_document(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim);
    lines.all(|line| line.is_empty() || line == "---" || line.starts_with('#'))
}

fn treatment(found: &Found, file: &File, owners: &Owners, flags: &Check) -> Treatment {
    if found.is_named {
        return Treatment::Whole;
    }
    match owners.role_of(&found.canonical) {
        Some(Role::Patch) => Treatment::Skipped(Skip::KustomizePatch),
        Some(Role::Settings) => Treatment::Skipped(Skip::KustomizeSettings),
        Some(Role::Template) => Treatment::Skipped(Skip::HelmTemplate),
        Some(Role::Resource) if !has_no_document(&file.text) => Treatment::Fragment,
        _ if flags.kind.is_some() || is_to_be_checked(&file.text) => Treatment::Whole,
        _ => Treatment::Skipped(Skip::Unknown),
    }
}
