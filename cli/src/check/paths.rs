//! Finds and reads the files that the paths of `slotwise check` stand for.

use crate::args::Check;
use crate::files::File;
use crate::print;
use anyhow::{Result, ensure};
use slotwise_policy::is_to_be_checked;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

pub struct InputFile {
    pub file: File,
    /// True if the file is not a config or a manifest, and may be skipped.
    pub is_skipped: bool,
}

/// Returns the files that were read, and the number that could not be read. Each failure is printed.
/// Fails if no file could be read.
pub fn read(flags: &Check) -> Result<(Vec<InputFile>, usize)> {
    let (mut files, mut failures) = (Vec::new(), Vec::new());
    let mut seen = HashSet::new();
    for argument in &flags.paths {
        let may_skip = (flags.skip_unknown || argument.is_dir()) && flags.kind.is_none();
        for path in expand(argument)? {
            // With `--together`, a file that is read twice would compete with itself for nodes.
            if flags.together
                && let Ok(path) = &path
                && !seen.insert(path.canonicalize().unwrap_or(path.clone()))
            {
                continue;
            }
            match path.and_then(|path| File::read(&path)) {
                Ok(file) => files.push(InputFile {
                    is_skipped: may_skip && !is_to_be_checked(&file.text),
                    file,
                }),
                Err(error) => failures.push(error),
            }
        }
    }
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

/// Returns a file's own path, or the YAML and JSON files below a directory in the order of their names.
fn expand(path: &Path) -> Result<Vec<Result<PathBuf>>> {
    if !path.is_dir() {
        return Ok(vec![Ok(path.to_owned())]);
    }
    let mut paths = Vec::new();
    let entries = WalkDir::new(path).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != ".git") {
        match entry {
            Ok(entry) if is_yaml_or_json_file(entry.path()) => paths.push(Ok(entry.into_path())),
            Ok(_) => {}
            Err(error) => paths.push(Err(error.into())),
        }
    }
    ensure!(
        !paths.is_empty(),
        "the directory {} has no YAML or JSON file",
        path.display()
    );
    Ok(paths)
}

fn is_yaml_or_json_file(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    let is_known = ["yaml", "yml", "json"]
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known));
    is_known && !path.is_dir()
}
