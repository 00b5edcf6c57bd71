//! From paths to the files to check.

use crate::args::Check;
use crate::files::File;
use crate::print;
use anyhow::{Result, ensure};
use slotwise_policy::is_to_be_checked;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

pub struct Found {
    pub file: File,
    /// It is no config or manifest.
    pub is_skipped: bool,
}

/// Also returns how many could not be read, each of which is named. It fails if none could.
pub fn read(flags: &Check) -> Result<(Vec<Found>, usize)> {
    let (mut found, mut failures) = (Vec::new(), Vec::new());
    let mut seen = HashSet::new();
    for given in &flags.paths {
        let may_skip = flags.skip_unknown || given.is_dir();
        let is_new = |path: &Result<PathBuf>| match path {
            // Taken twice, a file would compete with itself.
            Ok(path) if flags.together => seen.insert(path.canonicalize().unwrap_or(path.clone())),
            _ => true,
        };
        for path in below(given)?.into_iter().filter(is_new) {
            match path.and_then(|path| File::read(&path)) {
                Ok(file) => found.push(Found {
                    is_skipped: may_skip && flags.kind.is_none() && !is_to_be_checked(&file.text),
                    file,
                }),
                Err(error) => failures.push(error),
            }
        }
    }
    let last = if found.is_empty() {
        failures.pop()
    } else {
        None
    };
    failures
        .iter()
        .for_each(|error| print::warn(&format!("{error:#}")));
    last.map_or(Ok((found, failures.len())), Err)
}

/// A file itself, or a directory's YAML and JSON files in the order of their names.
fn below(path: &Path) -> Result<Vec<Result<PathBuf>>> {
    if !path.is_dir() {
        return Ok(vec![Ok(path.to_owned())]);
    }
    let is_data = |path: &Path| {
        let ends_in = |ending| {
            path.extension()
                .is_some_and(|own| own.eq_ignore_ascii_case(ending))
        };
        ["yaml", "yml", "json"].into_iter().any(ends_in) && !path.is_dir()
    };
    let entries = WalkDir::new(path).sort_by_file_name().into_iter();
    let paths = entries
        .filter_entry(|entry| entry.file_name() != ".git")
        .map(|entry| Ok(entry?.into_path()))
        .filter(|path: &Result<PathBuf>| path.as_deref().map_or(true, is_data));
    let paths: Vec<_> = paths.collect();
    ensure!(
        !paths.is_empty(),
        "{} holds no YAML or JSON file",
        path.display()
    );
    Ok(paths)
}
