//! Finds the built dashboard pages for `serve`. Builds them if they are missing, as in a fresh clone.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let root = PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join("..")
        .canonicalize()?;
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    let pages = if env::var_os("CARGO_FEATURE_DASHBOARD").is_none() {
        fs::create_dir_all(out.join("none"))?;
        out.join("none")
    } else if root.join("dist/index.html").exists() {
        root.join("dist")
    } else {
        build(&root, &out.join("web"))?
    };
    println!("cargo::rerun-if-changed={}", pages.display());
    println!("cargo::rustc-env=SLOTWISE_PAGES={}", pages.display());
    Ok(())
}

/// Builds the pages in a copy of the sources, because a build script must not change the sources.
fn build(root: &Path, copy: &Path) -> io::Result<PathBuf> {
    copy_sources(root, copy)?;
    let mut npm = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
    for name in [
        "CARGO_ENCODED_RUSTFLAGS",
        "CARGO_TARGET_DIR",
        "RUSTC_WORKSPACE_WRAPPER",
        "NODE_ENV",
    ] {
        npm.env_remove(name);
    }
    // The pages need another target directory, because the build that runs this script locks its own.
    if let Some(directory) = env::var_os("SLOTWISE_PAGES_TARGET_DIR") {
        npm.env("CARGO_TARGET_DIR", directory);
    }
    match npm
        .arg("ci")
        .current_dir(copy)
        .stdout(io::stderr())
        .status()
    {
        Ok(status) if status.success() => Ok(copy.join("dist")),
        _ => Err(io::Error::other(
            "could not build the dashboard, which needs Node 20 and rustup. To install without the dashboard, pass --no-default-features.",
        )),
    }
}

fn copy_sources(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        if ["target", "node_modules", ".git", ".cache", "fixtures"]
            .iter()
            .any(|skipped| name == *skipped)
            || to.starts_with(&path)
        {
            continue;
        }
        if path.is_dir() {
            copy_sources(&path, &to.join(name))?
        } else {
            fs::copy(&path, to.join(name)).map(drop)?
        }
    }
    Ok(())
}
