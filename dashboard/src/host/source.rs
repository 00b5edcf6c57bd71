//! A site that any number of views can show.

use crate::sources::live::Connection;
use crate::sources::{Input, config, dump};
use crate::store::{Health, Notice, Store};
use js_sys::{Function, Promise};
use leptos::prelude::*;
use slotwise_api::{Loading, ask};
use wasm_bindgen::prelude::*;
use web_sys::Blob;

/// Free its views first.
#[wasm_bindgen]
pub struct Source {
    store: Store,
    owner: Owner,
    connections: Vec<Connection>,
}

impl Drop for Source {
    fn drop(&mut self) {
        self.connections.clear();
        self.store.close();
        self.owner.cleanup();
    }
}

#[wasm_bindgen]
impl Source {
    /// `headers` gives the headers for each request.
    #[wasm_bindgen(constructor)]
    pub fn new(headers: Function) -> Source {
        let owner = Owner::new_root(None);
        let store = owner.with(|| Store::new(headers));
        owner.clone().unset();
        Source {
            store,
            owner,
            connections: Vec::new(),
        }
    }

    /// Holds back all answers until `end`, since the inputs are about to change.
    pub fn begin(&self) {
        self.store.begin_loading();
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
        self.store.send(ask::Reset {});
        self.store.forget_sources();
    }

    pub fn label_as_demo(&self) {
        self.store.demo.set(true);
        self.store.feeds.clear();
    }

    pub fn set_settings(&self, json: String) -> Promise {
        let store = self.store;
        self.run(async move {
            let diagnostics = store.change(ask::LoadSettings { json }).await;
            let accepted = diagnostics.is_empty();
            store
                .notices
                .show(Notice::of_load("The settings", accepted, diagnostics));
        })
    }

    pub fn set_config(&self, text: String) -> Promise {
        self.run(config::load(self.store, "The config".to_owned(), text))
    }

    pub fn fetch_config(&self, url: String) -> Promise {
        self.run(config::fetch(self.store, url))
    }

    pub fn remove_config(&self) {
        self.store.send(ask::RemoveConfig {});
        self.store.config_diagnostics.set(Vec::new());
    }

    /// The dump takes the place of all that the manager had.
    pub fn set_cluster(&self, blob: Blob, manager: Option<String>) -> Promise {
        self.load_blob(blob, manager, Loading::Replace)
    }

    pub fn add_objects(&self, blob: Blob, manager: Option<String>) -> Promise {
        self.load_blob(blob, manager, Loading::Add)
    }

    pub fn fetch_cluster(&self, url: String, manager: Option<String>) -> Promise {
        self.run(dump::load(
            self.store,
            Input::Url(url),
            manager,
            Loading::Replace,
        ))
    }

    pub fn remove_cluster(&self, manager: Option<String>) {
        self.store.feeds.remove(&manager);
        self.store.send(ask::RemoveCluster { manager });
    }

    pub fn apply_events(&self, events: Vec<String>, manager: Option<String>) -> Promise {
        let store = self.store;
        let sent = events.len();
        let applying = store.change(ask::ApplyEvents {
            events,
            manager: manager.clone(),
        });
        self.run(async move {
            let refusals = applying.await;
            if refusals.len() < sent {
                let name = "the page's own events".to_owned();
                store.feeds.report(
                    &manager,
                    None,
                    Health::File {
                        name,
                        saved_at: None,
                    },
                );
            }
            if !refusals.is_empty() {
                store
                    .notices
                    .show(Notice::of_load("An event", false, refusals));
            }
        })
    }

    pub fn connect(&mut self, url: String, manager: Option<String>) {
        self.disconnect(manager.clone());
        self.connections
            .push(Connection::open(self.store, &url, manager));
    }

    pub fn poll_agents(&mut self, url: String, manager: Option<String>) {
        self.disconnect(manager.clone());
        self.connections
            .push(Connection::poll(self.store, url, manager));
    }

    pub fn disconnect(&mut self, manager: Option<String>) {
        self.connections
            .retain(|connection| connection.manager != manager);
    }
}

impl Source {
    pub fn store(&self) -> Store {
        self.store
    }

    fn load_blob(&self, blob: Blob, manager: Option<String>, loading: Loading) -> Promise {
        let input = Input::Blob {
            name: "The cluster".to_owned(),
            blob,
        };
        self.run(dump::load(self.store, input, manager, loading))
    }

    /// Resolves when the task ends, for whatever reason.
    fn run(&self, task: impl Future<Output = ()> + 'static) -> Promise {
        let mut resolver = None;
        let promise = Promise::new(&mut |resolve, _| resolver = Some(ResolveOnDrop(resolve)));
        self.store.spawn(async move {
            task.await;
            drop(resolver);
        });
        promise
    }
}

struct ResolveOnDrop(Function);

impl Drop for ResolveOnDrop {
    fn drop(&mut self) {
        drop(self.0.call0(&JsValue::NULL));
    }
}
