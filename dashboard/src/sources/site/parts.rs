//! The list of a site's parts, and the changes that a user can make to the list.

use super::layout::{Layout, Managers, Placement};
use super::part::{Contents, Origin, Part, PartId, are_whole};
use serde::{Deserialize, Serialize};
use slotwise_api::{DumpContents, Settings};
use std::mem::discriminant;

/// All that the page knows of a site. What the page shows is derived from this value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Parts {
    /// Oldest drop first, and by name within a drop.
    pub parts: Vec<Part>,
    /// The user's own settings, as JSON. The policy validates them.
    pub settings: String,
    /// The user has picked a snapshot's config over the user's own config.
    pub prefers_snapshot_config: bool,
}

impl Default for Parts {
    fn default() -> Parts {
        Parts {
            parts: Vec::new(),
            settings: Settings::default().to_json(),
            prefers_snapshot_config: false,
        }
    }
}

/// Questions.
impl Parts {
    pub fn get(&self, id: PartId) -> Option<&Part> {
        self.parts.iter().find(|part| part.id == id)
    }

    pub fn snapshot_config(&self) -> Option<&Part> {
        self.parts.iter().find(|part| part.is_snapshot_config())
    }

    pub fn own_configs(&self) -> Vec<&Part> {
        self.parts.iter().filter(|it| it.is_own_config()).collect()
    }

    /// The user's own config wins over a snapshot's, whichever came first, unless the user says otherwise.
    pub fn configs_in_use(&self) -> Vec<&Part> {
        let own = self.own_configs();
        match self.snapshot_config() {
            Some(saved) if own.is_empty() || self.prefers_snapshot_config => vec![saved],
            _ => own,
        }
    }

    /// The text of the config in use. Empty if there is no config.
    pub fn config(&self) -> String {
        join_configs(&self.configs_in_use())
    }

    /// The settings in use, as JSON. A snapshot's settings go with its config.
    pub fn settings_in_use(&self) -> &str {
        match self.configs_in_use().first().map(|part| &part.contents) {
            Some(Contents::SnapshotConfig { settings, .. }) => settings,
            _ => &self.settings,
        }
    }

    fn last_drop(&self) -> u32 {
        self.parts.last().map_or(0, |part| part.drop)
    }
}

pub fn join_configs(parts: &[&Part]) -> String {
    let texts: Vec<&str> = parts.iter().filter_map(|part| part.config()).collect();
    texts.join("\n---\n")
}

/// Changes.
impl Parts {
    /// Adds parts that were dropped together. A config replaces the previous config of its sort.
    pub fn add(&mut self, mut dropped: Vec<Part>) {
        name_separate_clusters(&mut dropped);
        let has_own_config = dropped.iter().any(Part::is_own_config);
        if has_own_config || dropped.iter().any(Part::is_snapshot_config) {
            self.prefers_snapshot_config = false;
        }
        if has_own_config {
            self.parts.retain(|old| !old.is_own_config());
        }
        self.append(dropped);
        // A site has one snapshot's config at most.
        let newest = self.parts.iter().rfind(|it| it.is_snapshot_config());
        let newest = newest.map(|part| part.id);
        self.parts
            .retain(|part| !part.is_snapshot_config() || Some(part.id) == newest);
    }

    fn append(&mut self, dropped: Vec<Part>) {
        let drop = self.last_drop().saturating_add(1);
        for part in dropped {
            let comes_before = |other: &Part| other.drop < drop || other.name <= part.name;
            let position = self.parts.partition_point(comes_before);
            self.parts.insert(position, Part { drop, ..part });
        }
    }

    /// If the last drop has both a config and a whole cluster, it is another site. This removes the
    /// clusters and agents that were in use for managers which the new config does not have.
    pub fn remove_other_site(&mut self, before: &Layout, managers: &Managers) {
        let last = self.last_drop();
        let dropped: Vec<&Part> = self.parts.iter().filter(|it| it.drop == last).collect();
        let has_config = self.configs_in_use().iter().any(|it| it.drop == last);
        if !(has_config && are_whole(&dropped) && before.has_config) {
            return;
        }
        let has_manager = |name: &str| managers.kubernetes.iter().any(|known| known == name);
        self.parts.retain(|part| match &part.contents {
            _ if part.drop == last => true,
            Contents::Dump(DumpContents::Agents) => match &part.manager {
                Some(name) => managers.agents.contains(name),
                None => !managers.agents.is_empty(),
            },
            _ => match before.manager_of(part.id) {
                Some(name) => has_manager(name) || has_manager(part.stem()),
                None => true,
            },
        });
    }

    /// Removes each part of which a later drop has a new copy: the same name, for the same manager.
    pub fn remove_outdated(&mut self, managers: &Managers) {
        let layout = Layout::of(self, managers);
        let mut kept: Vec<Part> = Vec::new();
        for mut part in std::mem::take(&mut self.parts) {
            let is_old_copy = |old: &mut Part| {
                old.drop < part.drop
                    && is_same_source(old, &part)
                    && layout.manager_of(old.id) == layout.manager_of(part.id)
                    && layout.placement(part.id) != Some(&Placement::NeedsManager)
            };
            let old = kept.extract_if(.., is_old_copy).last();
            part.manager = part.manager.or(old.and_then(|old| old.manager));
            kept.push(part);
        }
        self.parts = kept;
    }

    pub fn remove(&mut self, id: PartId) {
        self.parts.retain(|part| part.id != id);
    }

    /// `None` skips the part.
    pub fn set_manager(&mut self, id: PartId, manager: Option<String>) {
        if let Some(part) = self.parts.iter_mut().find(|part| part.id == id) {
            part.is_skipped = manager.is_none();
            part.manager = manager.or(part.manager.take());
        }
    }

    /// Puts a config or a replaced dump back in use. The dumps that were dropped with it come too.
    pub fn prefer(&mut self, id: PartId, layout: &Layout) {
        let Some(part) = self.get(id) else { return };
        if part.config().is_some() {
            self.prefers_snapshot_config = part.is_snapshot_config();
            return;
        }
        let (drop, manager) = (part.drop, layout.manager_of(id));
        let comes_too = |it: &mut Part| it.drop == drop && layout.manager_of(it.id) == manager;
        let last = self.last_drop();
        let moved: Vec<Part> = self.parts.extract_if(.., comes_too).collect();
        self.parts.extend(moved.into_iter().map(|part| Part {
            drop: last.saturating_add(1),
            ..part
        }));
    }

    pub fn dismiss_remarks(&mut self, id: PartId) {
        if let Some(part) = self.parts.iter_mut().find(|part| part.id == id) {
            part.remarks.clear();
        }
    }

    pub fn edit_settings(&mut self, edit: &dyn Fn(&mut Settings)) {
        let mut settings = serde_json::from_str(self.settings_in_use()).unwrap_or_default();
        edit(&mut settings);
        let config = self.configs_in_use().first().map(|part| part.id);
        let config = self.parts.iter_mut().find(|it| Some(it.id) == config);
        let stored = match config.map(|part| &mut part.contents) {
            Some(Contents::SnapshotConfig { settings, .. }) => settings,
            _ => &mut self.settings,
        };
        *stored = settings.to_json();
    }
}

/// Pasted texts all have the same name, which says nothing about what they hold.
fn is_same_source(old: &Part, new: &Part) -> bool {
    let is_same_sort = match (&old.contents, &new.contents) {
        (Contents::Dump(DumpContents::Agents), Contents::Dump(DumpContents::Agents)) => {
            old.manager == new.manager
        }
        (Contents::Dump(old), Contents::Dump(new)) => discriminant(old) == discriminant(new),
        (Contents::Api(_), Contents::Api(_)) => true,
        _ => false,
    };
    is_same_sort && old.name == new.name && new.origin != Origin::Pasted
}

/// If the drop has whole dumps of different clusters, each gets its file's name as its manager, so
/// that they are never counted as one cluster.
fn name_separate_clusters(dropped: &mut [Part]) {
    let is_alone_in_file = |part: &&Part| {
        let is_sibling = |it: &Part| it.id != part.id && it.name == part.name && it.is_of_cluster();
        !dropped.iter().any(is_sibling)
    };
    let whole = dropped.iter().filter(|part| are_whole(&[part]));
    let whole: Vec<&Part> = whole.filter(is_alone_in_file).collect();
    let is_one_cluster = |pair: &[&Part]| matches!(pair, [one, other] if may_be_merged(one, other));
    if whole.windows(2).all(is_one_cluster) {
        return;
    }
    let separate: Vec<PartId> = whole.iter().map(|part| part.id).collect();
    for part in dropped {
        if separate.contains(&part.id) && part.manager.as_deref().is_none_or(|it| it == "default") {
            part.manager = Some(part.stem().to_owned());
        }
    }
}

/// Whether two dumps look like `kubectl get nodes,pods` for two namespaces of one cluster.
fn may_be_merged(one: &Part, other: &Part) -> bool {
    one.objects()
        .zip(other.objects())
        .is_some_and(|(one, other)| {
            one.node_hash == other.node_hash && one.pod_namespaces.max(other.pod_namespaces) <= 1
        })
}
