//! What the editor shows: the user's draft, or temporary content that must not replace the draft.

use crate::route::PodId;
use crate::ui::{Event, Ui};
use crate::words::non_empty;
use leptos::prelude::*;
use slotwise_api::FileKind;

#[derive(Clone, PartialEq)]
pub enum TemporaryContent {
    /// A pod of the cluster, explained as it is and not as a new pod.
    Pod(PodId),
    /// The text of a link, or a pod's manifest after the user has edited it.
    Text { text: String, is_edited: bool },
}

#[derive(Clone, Copy)]
pub struct EditorState {
    pub ui: Ui,
    pub temporary: RwSignal<Option<TemporaryContent>>,
    /// The kind, the namespace and the manager that the user has picked. "" means no choice.
    pub kind: RwSignal<String>,
    pub namespace: RwSignal<String>,
    pub picked_manager: RwSignal<String>,
    /// The picked manager, or "" if this site has no such manager. A link may come from another site.
    pub manager: Memo<String>,
}

impl EditorState {
    pub fn new(ui: Ui, pod: Option<PodId>) -> EditorState {
        let (kind, picked_manager) = (ui.navigation.param("kind"), ui.navigation.param("manager"));
        if let Some(pod) = &pod {
            picked_manager.set(pod.manager.clone());
        }
        let manager = Memo::new(move |_| {
            let picked = picked_manager.get();
            let is_known = ui.store.cluster_names().contains(&picked)
                || ui.store.overview.read().managers.contains(&picked);
            if is_known { picked } else { String::new() }
        });
        EditorState {
            ui,
            temporary: RwSignal::new(pod.map(TemporaryContent::Pod)),
            kind,
            namespace: ui.navigation.param("namespace"),
            picked_manager,
            manager,
        }
    }

    /// The kind that the user has picked, or else the element's.
    pub fn declared_kind(self) -> Option<FileKind> {
        FileKind::named(&self.kind.read()).or(self.ui.options.read().kind)
    }

    /// The namespace that the user has picked, or else the element's.
    pub fn declared_namespace(self) -> Option<String> {
        non_empty(&self.namespace.read()).or(self.ui.options.read().namespace.clone())
    }

    /// Applies an edit. Edited temporary content is saved among the earlier drafts.
    pub fn edit(self, text: String) {
        let Some(temporary) = self.temporary.get_untracked() else {
            return self.ui.edit(text);
        };
        self.ui.emit(Event::SetAside(&text));
        if let TemporaryContent::Text {
            text: old,
            is_edited: true,
        } = temporary.clone()
            && old != text
        {
            self.ui.emit(Event::TakeBack(&old));
        }
        self.temporary.set(Some(TemporaryContent::Text {
            text,
            is_edited: true,
        }));
    }
}
