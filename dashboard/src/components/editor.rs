//! A text and its CodeMirror, which loads only when it is first shown.

use crate::bridge::{self, json};
use crate::policy::Policy;
use crate::ui::Ui;
use js_sys::Promise;
use leptos::html::Div;
use leptos::prelude::*;
use slotwise_api::{Diagnostic, FileKind, Fix, ask};
use wasm_bindgen::closure::Closure;
use wasm_bindgen_futures::future_to_promise;
use web_sys::Element;

/// Diagnostics, with the text that their positions and fixes refer to.
#[derive(Clone, Default, PartialEq)]
pub struct Checked {
    pub text: String,
    pub diagnostics: Vec<Diagnostic>,
}

/// A text that is being edited. Fixes can be applied even if no [`CodeEditor`] shows the text.
#[derive(Clone, Copy)]
pub struct Editor {
    text: Signal<String>,
    edited: Callback<String>,
    checked: Memo<Checked>,
    mounted: RwSignal<Option<Mounted>, LocalStorage>,
}

impl Editor {
    pub fn new(text: Signal<String>, edited: Callback<String>, checked: Memo<Checked>) -> Editor {
        Editor {
            text,
            edited,
            checked,
            mounted: RwSignal::new_local(None),
        }
    }

    pub fn diagnostics(self) -> Vec<Diagnostic> {
        self.checked.read().diagnostics.clone()
    }

    pub fn has_diagnostics(self) -> bool {
        !self.checked.read().diagnostics.is_empty()
    }

    /// Whether the text has changed since it was checked, so that positions and fixes no longer
    /// match.
    pub fn is_edited_since_check(self) -> bool {
        self.checked.read().text != *self.text.read()
    }

    pub fn is_shown(self) -> bool {
        self.mounted.read().is_some()
    }

    pub fn jump(self, line: usize, column: usize) {
        if let Some(code_mirror) = self.code_mirror() {
            code_mirror.jump(line, column);
        }
    }

    /// Applies a fix, but only if the fix was made for the current text.
    pub fn apply(self, fix: &Fix) {
        let Checked { text, diagnostics } = self.checked.get_untracked();
        let is_offered = diagnostics
            .iter()
            .flat_map(|found| found.fixes.iter().flatten())
            .any(|own| own == fix);
        if is_offered && !self.is_edited_since_check() {
            // The fix's button is about to disappear, and would take the focus with it.
            if let Some(code_mirror) = self.code_mirror() {
                code_mirror.focus();
            }
            self.edited.run(fix.apply(&text));
        }
    }

    fn code_mirror(self) -> Option<bridge::Editor> {
        Some(self.mounted.read().as_ref()?.code_mirror.clone())
    }
}

#[component]
pub fn CodeEditor(
    editor: Editor,
    label: &'static str,
    /// The kind of file whose keys are completed, if it is not to be detected.
    #[prop(optional)]
    kind: Signal<Option<FileKind>>,
) -> impl IntoView {
    let policy = Ui::current().store.policy;
    let parent = NodeRef::<Div>::new();
    Effect::new(move || {
        if let Some(parent) = parent.get() {
            editor
                .mounted
                .set(Some(Mounted::new(&parent, label, editor, kind, policy)));
        }
    });
    Effect::new(move || {
        let Some(code_mirror) = editor.code_mirror() else {
            return;
        };
        let marks = if editor.is_edited_since_check() {
            None
        } else {
            Some(json(&editor.diagnostics()))
        };
        code_mirror.show(&editor.text.get(), marks);
    });
    on_cleanup(move || drop(editor.mounted.try_set(None)));
    view! { <div class="editor" part="editor" node_ref=parent></div> }
}

/// CodeMirror, and the callbacks that must live as long as it does.
struct Mounted {
    code_mirror: bridge::Editor,
    _edited: Closure<dyn Fn(String)>,
    _fix: Closure<dyn Fn(String)>,
    _complete: Closure<dyn Fn(String, usize) -> Promise>,
}

impl Mounted {
    fn new(
        parent: &Element,
        label: &str,
        editor: Editor,
        kind: Signal<Option<FileKind>>,
        policy: Policy,
    ) -> Mounted {
        let edited = Closure::<dyn Fn(String)>::new(move |text| editor.edited.run(text));
        let fix = Closure::<dyn Fn(String)>::new(move |fix: String| {
            if let Ok(fix) = serde_json::from_str(&fix) {
                editor.apply(&fix);
            }
        });
        let complete = Closure::<dyn Fn(String, usize) -> Promise>::new(move |text, offset| {
            let completions = policy.ask(ask::Complete {
                text,
                offset,
                kind: kind.get_untracked(),
            });
            future_to_promise(async move { Ok(json(&completions.await).into()) })
        });
        Mounted {
            code_mirror: bridge::create_editor(
                parent,
                label,
                edited.as_ref(),
                fix.as_ref(),
                complete.as_ref(),
            ),
            _edited: edited,
            _fix: fix,
            _complete: complete,
        }
    }
}

impl Drop for Mounted {
    fn drop(&mut self) {
        self.code_mirror.destroy();
    }
}
