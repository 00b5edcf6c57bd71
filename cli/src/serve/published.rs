//! The parts of the config and of the `--cluster` files that clients may see. The config is
//! reloaded when its files change.

use crate::files::File;
use crate::inputs::{Loaded, joined, load_config};
use crate::{diagnostics, print};
use axum::body::Bytes;
use jiff::Timestamp;
use slotwise_policy::{Diagnostic, Settings, Severity, Site};
use std::path::PathBuf;
use std::time::Duration;
use tokio::sync::watch;

/// How often the files are read. Polling also notices when Kubernetes swaps the symlinks of a
/// mounted Secret.
const EVERY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Published {
    pub config: Option<String>,
    pub settings: Settings,
    pub snapshot: Bytes,
    /// When the oldest of the files in the snapshot was written.
    pub saved_at: Option<Timestamp>,
    /// Why the latest edit of the config is not in use, as a clause. It quotes nothing from the
    /// file.
    pub config_error: Option<String>,
}

impl Published {
    fn of(site: &Site, saved_at: Option<Timestamp>) -> Published {
        let time = saved_at.map(|it| format!("{it:.0}")).unwrap_or_default();
        Published {
            config: site.shareable_config(),
            settings: site.settings().clone(),
            snapshot: site.snapshot(&time).collect::<String>().into(),
            saved_at,
            config_error: None,
        }
    }
}

pub fn open(loaded: Loaded, paths: Vec<PathBuf>) -> watch::Receiver<Published> {
    let saved_at = loaded.saved_at();
    let (sender, receiver) = watch::channel(Published::of(&loaded.site, saved_at));
    // A pipe can be read only once.
    if !paths.is_empty() && paths.iter().all(|path| path.is_file()) {
        std::thread::spawn(move || follow(loaded, &paths, &sender));
    }
    receiver
}

fn follow(mut loaded: Loaded, paths: &[PathBuf], sender: &watch::Sender<Published>) {
    let mut seen = Some(loaded.site.config().to_owned());
    while !sender.is_closed() {
        std::thread::sleep(EVERY);
        let files: Option<Vec<File>> = paths.iter().map(|path| File::read(path).ok()).collect();
        let text = files.as_deref().map(joined);
        if text == seen {
            continue;
        }
        seen = text;
        let outcome = match files {
            Some(files) => reload(&mut loaded, &files),
            None => Err("the file cannot be read".to_owned()),
        };
        match outcome {
            Ok(()) => {
                print::warn("the config changed, and was reloaded");
                let published = Published::of(&loaded.site, sender.borrow().saved_at);
                sender.send_replace(published);
            }
            Err(why) => {
                print::warn(&format!(
                    "the config changed, but {why}. The last valid config stays in use."
                ));
                sender.send_modify(|published| published.config_error = Some(why));
            }
        }
    }
}

/// Loads the edited config, unless it has an error that the config in use does not have. On
/// failure, returns a clause that says why.
fn reload(loaded: &mut Loaded, files: &[File]) -> Result<(), String> {
    let (text, mut trial) = (joined(files), Site::default());
    trial.set_settings(loaded.site.settings().clone());
    let found = load_config(&mut trial, &text);
    let is_known = |new: &Diagnostic| {
        loaded
            .diagnostics
            .iter()
            .any(|old| old.message == new.message)
    };
    let error = found
        .iter()
        .find(|new| new.severity == Severity::Error && !is_known(new));
    if error.is_none() && !trial.config().is_empty() {
        loaded.diagnostics = load_config(&mut loaded.site, &text);
        return Ok(());
    }
    diagnostics::warn(&found, files);
    let line = error.and_then(|error| diagnostics::locate(error.line?, files));
    Err(match line {
        Some((_, line)) => format!("line {line} has an error"),
        None => "the file is not a pool config".to_owned(),
    })
}
