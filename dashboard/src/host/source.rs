//! A site that any number of views can show.

use super::events;
use super::server::ServerState;
use crate::sources::live::ConfigUrl;
use crate::sources::{Input, Outcome, agents, config, dump, live};
use crate::store::{Feed, Notice, Store};
use futures::FutureExt;
use futures::channel::oneshot;
use js_sys::{Function, Promise};
use leptos::prelude::*;
use slotwise_api::{Loading, ask};
use std::cell::RefCell;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;
use web_sys::Blob;

/// Free all views of a source before the source itself.
#[wasm_bindgen]
pub struct Source {
    store: Store,
    owner: Owner,
    config_url: ConfigUrl,
    server: RefCell<ServerState>,
}

impl Drop for Source {
    fn drop(&mut self) {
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
            config_url: ConfigUrl::default(),
            server: RefCell::default(),
        }
    }

    /// Holds back all answers until `end`, because the inputs are about to change.
    pub fn begin(&self) {
        self.store.begin_loading();
    }

    pub fn settle(&self) -> Promise {
        self.run(self.store.settle())
    }

    pub fn end(&self) {
        self.store.busy.set(false);
    }

    /// Removes everything that is loaded.
    pub fn reset(&self) {
        self.config_url.forget();
        self.store.reset();
    }

    /// Removes everything that is loaded, and takes all answers from a `TeamServer`, or else from the policy.
    pub fn use_server(&self, server: &JsValue) {
        self.server.take();
        self.store.policy.use_server(server);
        self.store.is_on_server.set(!server.is_undefined());
        self.reset();
    }

    /// Takes the JSON of a `Poll`.
    pub fn show_server_poll(&self, json: &str) {
        let poll = serde_json::from_str(json).unwrap_or_default();
        self.server.borrow_mut().show(self.store, poll);
    }

    pub fn label_as_demo(&self) {
        self.store.demo.set(true);
        self.store.feeds.clear();
    }

    pub fn set_settings(&self, json: String) -> Promise {
        let store = self.store;
        self.run(async move {
            let diagnostics = store.load_settings(json).await;
            let accepted = diagnostics.is_empty();
            store
                .notices
                .show(Notice::of_load("The settings", accepted, diagnostics));
        })
    }

    pub fn set_config(&self, text: String) -> Promise {
        self.config_url.forget();
        self.load_config(config::load(self.store, "The config".to_owned(), text))
    }

    /// Resolves to true if the fetch failed and a retry may succeed.
    pub fn fetch_config(&self, url: String) -> Promise {
        self.load_config(self.config_url.clone().fetch(self.store, url))
    }

    /// Loads the fetched config again, if it has been edited.
    pub fn refresh_config(&self) -> Promise {
        self.run(self.config_url.clone().refresh(self.store))
    }

    pub fn remove_config(&self) {
        self.config_url.forget();
        self.store.send(ask::RemoveConfig {});
        self.store.config_diagnostics.set(Vec::new());
        self.store.feeds.config_failure.set(None);
    }

    /// Replaces the manager's whole cluster with the dump.
    pub fn set_cluster(&self, blob: Blob, manager: Option<String>) -> Promise {
        self.load_dump(host_blob(blob), manager, Loading::Replace)
    }

    pub fn add_objects(&self, blob: Blob, manager: Option<String>) -> Promise {
        self.load_dump(host_blob(blob), manager, Loading::Add)
    }

    /// Resolves to true if the fetch failed and a retry may succeed.
    pub fn fetch_cluster(&self, url: String, manager: Option<String>) -> Promise {
        self.load_dump(Input::Url(url), manager, Loading::Replace)
    }

    pub fn remove_cluster(&self, manager: Option<String>) {
        self.store.remove_cluster(manager);
    }

    pub fn apply_events(&self, events: Vec<String>, manager: Option<String>) -> Promise {
        self.run(events::apply(self.store, events, manager))
    }

    pub fn connect(&self, url: &str, manager: Option<String>) {
        live::follow(self.store, url, manager);
    }

    pub fn poll_agents(&self, url: String, manager: Option<String>) {
        agents::follow(self.store, url, manager);
    }

    pub fn disconnect(&self, manager: Option<String>) {
        self.store.feeds.stop(&manager);
    }

    /// Shows a failure notice. Without `text`, removes the notice.
    pub fn notify(&self, source: String, text: Option<String>) {
        self.store.notices.show(Notice {
            source,
            failed: text.is_some(),
            text: text.unwrap_or_default(),
            diagnostics: Vec::new(),
        });
    }
}

fn host_blob(blob: Blob) -> Input {
    let name = "The cluster".to_owned();
    Input::Blob { name, blob }
}

impl Source {
    pub fn store(&self) -> Store {
        self.store
    }

    fn load_config(&self, loading: impl Future<Output = Outcome> + 'static) -> Promise {
        let feeds = self.store.feeds;
        self.answer(async move {
            let outcome = loading.await;
            feeds.config_failure.set(outcome.failure());
            outcome.should_retry().into()
        })
    }

    fn load_dump(&self, input: Input, manager: Option<String>, loading: Loading) -> Promise {
        let store = self.store;
        self.answer(async move {
            if store
                .feeds
                .state_of(manager.as_ref())
                .is_some_and(|it| it.is_unread)
            {
                store.feeds.remove(&manager);
            }
            let outcome = dump::load(store, &input, manager.clone(), loading).await;
            if let Some(why) = outcome.failure() {
                if store.feeds.state_of(manager.as_ref()).is_none() {
                    let why = format!("the cluster was not loaded: {why}");
                    store.feeds.report(&manager, Feed::Unread(why));
                } else if loading == Loading::Replace {
                    // The notice has the cause.
                    let why = "the new cluster was not loaded".to_owned();
                    store.feeds.mark_outdated(&manager, why);
                }
            }
            outcome.should_retry().into()
        })
    }

    fn run(&self, task: impl Future<Output = ()> + 'static) -> Promise {
        self.answer(task.map(|()| JsValue::UNDEFINED))
    }

    /// Runs the task as a promise, which resolves to `undefined` if the source is freed first.
    fn answer(&self, task: impl Future<Output = JsValue> + 'static) -> Promise {
        let (give, given) = oneshot::channel();
        self.store.spawn(task.map(|value| drop(give.send(value))));
        future_to_promise(given.map(|value| Ok(value.unwrap_or(JsValue::UNDEFINED))))
    }
}
