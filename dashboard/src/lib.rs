//! The views of Slotwise, for the standalone page and the custom elements alike. This file is what
//! the TypeScript in `js/` calls.

mod bridge;
mod erased;
mod parts;
mod route;
mod sources;
mod store;
mod ui;
mod views;

use js_sys::{Function, Promise};
use leptos::prelude::*;
use slotwise_policy::{Loading, Site};
use sources::files::{self, Input};
use sources::live::Connection;
use std::any::Any;
use std::cell::OnceCell;
use store::Store;
use ui::{Options, Ui};
use wasm_bindgen::prelude::*;

struct ResolveOnDrop(Function);

impl Drop for ResolveOnDrop {
    fn drop(&mut self) {
        drop(self.0.call0(&JsValue::NULL));
    }
}

/// A site that any number of views can show. Free its views first.
#[wasm_bindgen]
pub struct Source {
    store: Store,
    owner: Owner,
    connections: Vec<Connection>,
}

impl Drop for Source {
    fn drop(&mut self) {
        self.connections.clear();
        self.store
            .progress
            .get_untracked()
            .iter()
            .for_each(|progress| progress.cancel.abort());
        self.owner.cleanup();
    }
}

#[wasm_bindgen]
impl Source {
    #[wasm_bindgen(constructor)]
    pub fn new(headers: Function) -> Source {
        let owner = Owner::new_root(None);
        let store = owner.with(Store::new);
        store.headers.set_value(Some(headers));
        owner.clone().unset();
        Source {
            store,
            owner,
            connections: Vec::new(),
        }
    }

    /// Resolves when the task ends, for whatever reason.
    fn run(&self, task: impl Future<Output = ()> + 'static) -> Promise {
        self.run_boxed(Box::pin(task))
    }

    fn run_boxed(&self, task: futures::future::LocalBoxFuture<'static, ()>) -> Promise {
        let mut resolver = None;
        let promise = Promise::new(&mut |resolve, _| resolver = Some(ResolveOnDrop(resolve)));
        self.store.spawn(async move {
            task.await;
            drop(resolver);
        });
        promise
    }

    pub fn begin(&self) {
        self.store.busy.set(true);
    }

    pub fn settle(&self) -> Promise {
        self.run(self.store.settle())
    }

    pub fn end(&self) {
        self.store.busy.set(false);
    }

    /// Starts afresh.
    pub fn reset(&mut self) {
        self.connections.clear();
        self.store.replace(Site::default());
    }

    pub fn label_as_demo(&self) {
        self.store.demo.set(true);
        self.store.feeds.set(Vec::new());
    }

    pub fn set_settings(&self, json: &str) {
        let diagnostics = self.store.change(|site| site.load_settings(json));
        files::announce(
            self.store,
            "The settings",
            !diagnostics.is_empty(),
            diagnostics,
        );
    }

    pub fn set_config(&self, text: Option<String>) {
        match text {
            Some(text) => files::load_config(self.store, "The config", &text),
            None => {
                self.store.change(Site::remove_config);
                self.store.config_diagnostics.set(Vec::new());
            }
        }
    }

    pub fn fetch_config(&self, url: String) -> Promise {
        self.run(files::fetch_config(self.store, url))
    }

    /// With `whole`, the dump takes the place of all that the manager had.
    pub fn load_cluster(
        &self,
        dump: web_sys::Blob,
        manager: Option<String>,
        whole: bool,
    ) -> Promise {
        self.run(files::load_cluster(
            self.store,
            Input::Blob("The cluster".to_owned(), dump),
            manager,
            if whole {
                Loading::Replace
            } else {
                Loading::Add
            },
        ))
    }

    pub fn fetch_cluster(&self, url: String, manager: Option<String>) -> Promise {
        self.run(files::load_cluster(
            self.store,
            Input::Url(url),
            manager,
            Loading::Replace,
        ))
    }

    pub fn remove_cluster(&self, manager: Option<String>) {
        self.store.forget(&manager);
    }

    pub fn apply_event(&self, event: &str, manager: Option<String>) {
        let diagnostics = self
            .store
            .change(|site| site.apply_event(event.as_bytes(), manager.as_deref()))
            .diagnostics();
        if diagnostics.is_empty() {
            self.store.report(
                &manager,
                None,
                store::Health::File("the page's own events".to_owned(), None),
            );
        } else {
            files::announce(self.store, "An event", true, diagnostics);
        }
    }

    pub fn connect(&mut self, url: String, manager: Option<String>) {
        self.disconnect(manager.clone());
        self.connections
            .push(Connection::open(self.store, url, manager));
    }

    pub fn disconnect(&mut self, manager: Option<String>) {
        self.connections
            .retain(|connection| connection.manager != manager);
    }
}

/// A view and its inputs. Freeing it removes it.
#[wasm_bindgen]
#[derive(Default)]
pub struct View {
    text: ArcRwSignal<String>,
    options: ArcRwSignal<Options>,
    mounted: OnceCell<Box<dyn Any>>,
}

#[wasm_bindgen]
impl View {
    #[wasm_bindgen(constructor)]
    pub fn new() -> View {
        View::default()
    }

    /// `kind` is `app`, `pools` or `validator`. `emit(name, json)` returns false if the host cancels the event.
    pub fn mount(
        &self,
        kind: String,
        parent: web_sys::HtmlElement,
        source: &Source,
        emit: Function,
    ) {
        let (store, text, options) = (source.store, self.text.clone(), self.options.clone());
        let root = move || {
            views::root(
                &kind,
                Ui::new(store, text.into(), options.into(), emit, kind == "app"),
            )
        };
        self.mounted
            .get_or_init(|| Box::new(leptos::mount::mount_to(parent, root)));
    }

    pub fn set_text(&self, text: String) {
        self.text.set(text);
    }

    pub fn set_options(
        &self,
        pool: Option<String>,
        manager: Option<String>,
        kind: Option<String>,
        compact: bool,
        editor: bool,
    ) {
        self.options.set(Options {
            pool,
            manager,
            kind,
            compact,
            no_editor: !editor,
        });
    }
}
