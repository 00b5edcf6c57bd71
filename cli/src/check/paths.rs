//! Finds and reads the files that the paths of `slotwise check` stand for.

use crate::args::Check;
use crate::files::{self, File};
use crate::print;
use anyhow::Result;
use slotwise_policy::is_to_be_checked;
use std::collections::HashSet;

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
        for path in files::expand(argument)? {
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
