//! The patterns of `--exclude`.

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use std::path::Path;

pub struct Excluded(GlobSet);

impl Excluded {
    /// As in `.gitignore`, a pattern without a `/` matches a name at any depth.
    pub fn new(patterns: &[String]) -> Result<Excluded> {
        let mut set = GlobSetBuilder::new();
        for written in patterns {
            let pattern = written.trim_end_matches('/');
            let pattern = match pattern.strip_prefix("./") {
                Some(anchored) => anchored.to_owned(),
                None if pattern.contains('/') => pattern.to_owned(),
                None => format!("**/{pattern}"),
            };
            let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
            set.add(glob.with_context(|| format!("`--exclude {written}` is not a valid pattern"))?);
        }
        Ok(Excluded(set.build()?))
    }

    /// Whether the path or a directory above it matches, either as written or from the `argument` on.
    /// The directories above a directory argument never match, because the user asked for it by name.
    pub fn contains(&self, path: &Path, argument: &Path) -> bool {
        let matches = |path: &Path| {
            let path = path.strip_prefix(".").unwrap_or(path);
            !path.as_os_str().is_empty() && self.0.is_match(path)
        };
        if path == argument {
            return path.ancestors().any(matches);
        }
        let mut below = path.ancestors().take_while(|it| *it != argument);
        below.any(|it| matches(it) || it.strip_prefix(argument).is_ok_and(matches))
    }
}
