//! What is in the editor: the user's draft, or a guest that must leave the draft alone.

use crate::route::PodId;
use crate::ui::{Event, Ui};
use leptos::prelude::*;

#[derive(Clone, PartialEq)]
pub enum Guest {
    /// A pod of the cluster, judged as itself.
    Pod(PodId),
    /// From a link, or a pod's manifest once it is edited.
    Text { text: String, is_edited: bool },
}

#[derive(Clone, Copy)]
pub struct Desk {
    pub ui: Ui,
    pub guest: RwSignal<Option<Guest>>,
    /// What the user has picked. "" is nothing.
    pub kind: RwSignal<String>,
    pub manager: RwSignal<String>,
}

impl Desk {
    pub fn new(ui: Ui, pod: Option<PodId>) -> Desk {
        let (kind, manager) = (ui.place.param("kind"), ui.place.param("manager"));
        if let Some(pod) = &pod {
            manager.set(pod.manager.clone());
        }
        Desk {
            ui,
            guest: RwSignal::new(pod.map(Guest::Pod)),
            kind,
            manager,
        }
    }

    /// An edit of a guest is kept among the earlier drafts.
    pub fn edit(self, text: String) {
        let Some(guest) = self.guest.get_untracked() else {
            return self.ui.edit(text);
        };
        self.ui.emit(Event::SetAside(&text));
        if let Guest::Text {
            text: old,
            is_edited: true,
        } = guest.clone()
            && old != text
        {
            self.ui.emit(Event::TakeBack(&old));
        }
        self.guest.set(Some(Guest::Text {
            text,
            is_edited: true,
        }));
    }
}
