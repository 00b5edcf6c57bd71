//! Finds and merges the kubeconfig files as kubectl does.
//!
//! Follows `Load` in kubernetes/client-go, `tools/clientcmd/loader.go`.

use anyhow::{Context, Result, bail};
use kube::config::{Kubeconfig, KubeconfigError};
use std::env;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

fn paths(explicit: Option<&Path>) -> Vec<PathBuf> {
    if let Some(path) = explicit {
        return vec![path.to_owned()];
    }
    match env::var_os("KUBECONFIG") {
        Some(list) if !list.is_empty() => env::split_paths(&list).collect(),
        _ => Vec::from_iter(env::home_dir().map(|home| home.join(".kube/config"))),
    }
}

/// A file that does not exist is passed over. The first file that sets a value wins.
/// The `explicit` file of `--kubeconfig` is used alone.
pub fn read(explicit: Option<&Path>) -> Result<Kubeconfig> {
    let (paths, mut merged) = (paths(explicit), None);
    for path in &paths {
        let config = match Kubeconfig::read_from(path) {
            Ok(config) => config,
            Err(KubeconfigError::ReadConfig(cause, _)) if cause.kind() == ErrorKind::NotFound => {
                continue;
            }
            Err(KubeconfigError::ReadConfig(cause, _)) => bail!("{}: {cause}", path.display()),
            // The parser's message quotes the file, which holds tokens and keys.
            Err(_) => bail!(
                "{} is not a valid kubeconfig. `kubectl config view` shows the mistake.",
                path.display()
            ),
        };
        merged = Some(match merged {
            Some(earlier) => Kubeconfig::merge(earlier, config)?,
            None => config,
        });
    }
    merged.with_context(|| {
        let names: Vec<String> = paths.iter().map(|it| it.display().to_string()).collect();
        format!("no kubeconfig file exists at {}", names.join(" or "))
    })
}
