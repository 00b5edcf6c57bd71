//! Turns the files that a user drops on the page into parts of the site, or into the validator's text.

use super::change::{Change, apply, take_turn};
use super::documents;
use super::layout::labels;
use super::part::{Contents, Origin, Part, are_whole};
use super::parts::join_configs;
use super::show::inspect;
use super::staging::{self, Failure, Staged, new_part};
use crate::route::Route;
use crate::sources::input::{MAX_TEXT_BYTES, read_text};
use crate::sources::{Input, LoadError};
use crate::store::{Notice, Store};
use crate::ui::Ui;
use slotwise_api::{Role, Settings, SnapshotHeader, ask};

/// What the files of one drop have turned out to be.
#[derive(Default)]
struct Dropped {
    parts: Vec<Part>,
    staged: Staged,
    /// The names and texts of the files for the validator.
    tasks: Vec<(String, String)>,
}

/// A file that cannot be read is reported and left out. If the user cancels, no file is loaded.
pub async fn load(ui: Ui, inputs: Vec<Input>) {
    let store = ui.store;
    let _turn = take_turn(store).await;
    store.notices.clear();
    let (mut dropped, mut has_failure) = (Dropped::default(), false);
    for input in &inputs {
        if let Err(failure) = dropped.read(store, input).await {
            let is_cancelled = matches!(failure, Failure::Missed(LoadError::Cancelled));
            store.notices.show(failure.notice(&input.name()));
            if is_cancelled {
                store.site.free_unused_files();
                return;
            }
            has_failure = true;
        }
    }
    if has_failure {
        dropped.leave_out_half_clusters(store);
    }
    dropped.leave_out_unreadable_configs(store).await;
    if !dropped.tasks.is_empty() {
        ui.open(documents::join(&dropped.tasks));
        ui.go(Route::Validator);
    }
    if !dropped.parts.is_empty() {
        apply(store, Change::Add(dropped.parts), dropped.staged).await;
    }
}

impl Dropped {
    async fn read(&mut self, store: Store, input: &Input) -> Result<(), Failure> {
        let (name, blob) = (input.name(), input.blob(store).await?);
        if blob.size() > MAX_TEXT_BYTES {
            return self
                .read_dump(store, input, Input::Blob { name, blob })
                .await;
        }
        let text = read_text(&blob).await?;
        match store.policy.ask(ask::RoleOf { text: text.clone() }).await {
            Role::Config => self.parts.push(part_of(input, Contents::Config(text))),
            Role::Task => self.tasks.push((name, text)),
            // The browser has decoded the text, which may have been UTF-16.
            Role::Cluster => {
                self.read_dump(store, input, Input::text(name, &text)?)
                    .await?
            }
        }
        Ok(())
    }

    /// `content` has the bytes of `input`, which need not be fetched again.
    async fn read_dump(
        &mut self,
        store: Store,
        input: &Input,
        content: Input,
    ) -> Result<(), Failure> {
        let mut dump = staging::read(store, &content).await?;
        let mut parts = Vec::new();
        if let Some(snapshot) = &dump.snapshot {
            parts.extend(snapshot_config(store, input, snapshot).await?);
        }
        let original = content.blob(store).await?;
        for (piece, staged) in dump.pieces {
            let mut part = part_of(input, Contents::Dump(piece.contents));
            part.manager = piece.manager;
            part.remarks = std::mem::take(&mut dump.diagnostics);
            self.staged.add(store, &part, staged, &original).await?;
            parts.push(part);
        }
        if let Some(snapshot) = &dump.snapshot {
            let saved_at = Some(js_sys::Date::parse(&snapshot.saved_at));
            for part in &mut parts {
                part.origin = Origin::Snapshot;
                part.saved_at = saved_at.filter(|time| time.is_finite()).or(part.saved_at);
            }
        }
        self.parts.extend(parts);
        Ok(())
    }

    /// The file that failed may be the other half. New nodes under old pods would give wrong counts.
    fn leave_out_half_clusters(&mut self, store: Store) {
        let is_half =
            |part: &mut Part| (part.has_nodes() || part.has_pods()) && !are_whole(&[part]);
        for part in self.parts.extract_if(.., is_half) {
            let why =
                "it has only nodes or only pods, and another file of this drop cannot be read";
            store.notices.show(Notice::of_failure(&part.name, why));
        }
    }

    /// Configs that are dropped together are one config, so they load together or not at all.
    async fn leave_out_unreadable_configs(&mut self, store: Store) {
        let configs: Vec<&Part> = self.parts.iter().filter(|it| it.is_own_config()).collect();
        if configs.is_empty() {
            return;
        }
        // To the policy, an empty text means that there is no config. A blank line is an empty file.
        let summary = inspect(store, &(join_configs(&configs) + "\n"), "{}").await;
        if !summary.accepted {
            let notice = Notice::of_load(&labels(&configs), false, summary.diagnostics);
            store.notices.show(notice);
            self.parts.retain(|part| !part.is_own_config());
        }
    }
}

fn part_of(input: &Input, contents: Contents) -> Part {
    let origin = match (input, input.saved_at()) {
        (Input::Url(_), _) => Origin::Url,
        (_, Some(_)) => Origin::File,
        (_, None) => Origin::Pasted,
    };
    Part {
        saved_at: input.saved_at(),
        ..new_part(&input.name(), origin, contents)
    }
}

/// `None` if the snapshot has neither a config nor settings of its own.
async fn snapshot_config(
    store: Store,
    input: &Input,
    snapshot: &SnapshotHeader,
) -> Result<Option<Part>, Failure> {
    let (text, mut settings) = (snapshot.config.clone(), snapshot.settings.clone());
    if settings.is_empty() {
        settings = Settings::default().to_json();
    }
    let summary = inspect(store, &text, &settings).await;
    if !summary.accepted {
        return Err(Failure::Refused(summary.diagnostics));
    }
    if text.is_empty() && serde_json::from_str(&settings).ok() == Some(Settings::default()) {
        return Ok(None);
    }
    Ok(Some(part_of(
        input,
        Contents::SnapshotConfig { text, settings },
    )))
}
