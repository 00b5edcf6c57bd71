//! A text and its CodeMirror, which loads only when it is first shown.

use crate::bridge::{self, json};
use crate::erased::effect;
use crate::store::Store;
use leptos::html::Div;
use leptos::prelude::*;
use slotwise_policy::{Diagnostic, Fix};
use wasm_bindgen::closure::Closure;

/// CodeMirror, and the callbacks that must live as long as it does.
struct Mounted(bridge::Editor, #[allow(dead_code)] Box<dyn std::any::Any>);

impl Drop for Mounted {
    fn drop(&mut self) {
        self.0.destroy();
    }
}

#[derive(Clone, Copy)]
pub struct Editor {
    text: Signal<String>,
    edited: Callback<String>,
    mounted: StoredValue<Option<Mounted>, LocalStorage>,
    shown: RwSignal<bool>,
}

impl Editor {
    pub fn new(text: Signal<String>, edited: Callback<String>) -> Editor {
        Editor {
            text,
            edited,
            mounted: StoredValue::new_local(None),
            shown: RwSignal::new(false),
        }
    }

    pub fn is_shown(self) -> bool {
        self.shown.get()
    }

    fn handle(self) -> Option<bridge::Editor> {
        self.mounted
            .try_with_value(|mounted| mounted.as_ref().map(|mounted| mounted.0.clone()))
            .flatten()
    }

    pub fn jump(self, line: usize, column: usize) {
        self.handle()
            .iter()
            .for_each(|editor| editor.jump(line, column));
    }

    pub fn apply(self, fix: &Fix) {
        self.edited.run(fix.apply(&self.text.get_untracked()));
    }

    pub fn view(
        self,
        store: Store,
        label: &'static str,
        diagnostics: Signal<Vec<Diagnostic>>,
    ) -> AnyView {
        let parent = NodeRef::<Div>::new();
        effect(move || {
            let Some(parent) = parent.get() else { return };
            let edited = Closure::<dyn Fn(String)>::new(move |text| self.edited.run(text));
            let fix = Closure::<dyn Fn(usize, usize)>::new(move |diagnostic: usize, fix: usize| {
                let fix = diagnostics
                    .get_untracked()
                    .get(diagnostic)
                    .and_then(|found| found.fixes.as_ref()?.get(fix).cloned());
                fix.iter().for_each(|fix| self.apply(fix));
            });
            let complete =
                Closure::<dyn Fn(String, usize) -> String>::new(move |text: String, offset| {
                    json(&store.peek(|site| site.complete(&text, offset)))
                });
            let editor = bridge::create_editor(
                &parent,
                label,
                edited.as_ref(),
                fix.as_ref(),
                complete.as_ref(),
            );
            self.mounted
                .set_value(Some(Mounted(editor, Box::new((edited, fix, complete)))));
            self.shown.set(true);
        });
        effect(move || {
            let (text, diagnostics, _) =
                (self.text.get(), json(&diagnostics.get()), self.shown.get());
            self.handle()
                .iter()
                .for_each(|editor| editor.show(&text, &diagnostics));
        });
        on_cleanup(move || {
            self.mounted.try_set_value(None);
            self.shown.try_set(false);
        });
        view! { <div class="editor" part="editor" node_ref=parent></div> }.into_any()
    }
}
