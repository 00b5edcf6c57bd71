//! One site as the views see it: its latest counts, and where its data came from.

mod feeds;
mod notices;
mod query;
mod state;

pub use feeds::{Feed, Feeds, LoadedFile};
pub use notices::{Notice, Notices};
pub use query::Query;
pub use state::ClusterState;

use crate::policy::Policy;
use crate::sources::site::OwnSite;
use crate::tasks::{self, now, sleep};
use async_lock::Mutex;
use futures::future::{AbortHandle, FutureExt, LocalBoxFuture, poll_fn};
use js_sys::{Function, Uint8Array};
use leptos::prelude::*;
use serde::de::DeserializeOwned;
use slotwise_api::{Ask, Diagnostic, Overview, Pools, Settings, Unchecked, ask};
use std::sync::Arc;
use std::task::Poll;

/// A dump that is being read.
#[derive(Clone)]
pub struct Progress {
    pub name: String,
    pub done: f64,
    pub total: Option<f64>,
    pub cancel: AbortHandle,
}

/// How far the views lag behind the site.
#[derive(Default)]
struct Lag {
    /// How many changes have been sent to the policy.
    sent: u64,
    /// How many of them the views have been told of. `None` before the first refresh.
    shown: Option<u64>,
    /// How many times the host has begun to change the inputs.
    loads: u64,
    is_refresh_due: bool,
    /// How long the next refresh waits.
    delay: f64,
    /// Held during a refresh, so that an older refresh cannot finish after a newer refresh.
    refreshing: Arc<Mutex<()>>,
}

#[derive(Clone, Copy)]
pub struct Store {
    pub policy: Policy,
    lag: StoredValue<Lag>,
    /// Notified at each refresh.
    version: Trigger,
    pub pools: RwSignal<Arc<Pools>>,
    pub overview: RwSignal<Overview>,
    pub config_diagnostics: RwSignal<Vec<Diagnostic>>,
    pub feeds: Feeds,
    /// The parts that the user has loaded on the standalone page.
    pub site: OwnSite,
    pub notices: Notices,
    pub progress: RwSignal<Option<Progress>>,
    /// Inputs are still loading, so an answer now could mislead.
    pub busy: RwSignal<bool>,
    pub demo: RwSignal<bool>,
    /// A server gives the answers, so the page cannot load or change anything.
    pub is_on_server: RwSignal<bool>,
    /// The host's function that gives request headers.
    pub headers: StoredValue<Function, LocalStorage>,
}

impl Store {
    pub fn new(headers: Function) -> Store {
        let (overview, pools) = (RwSignal::default(), RwSignal::default());
        let store = Store {
            policy: Policy::open(),
            lag: StoredValue::default(),
            version: Trigger::new(),
            pools,
            overview,
            config_diagnostics: RwSignal::default(),
            feeds: Feeds::new(overview, pools),
            site: OwnSite::new(),
            notices: Notices::default(),
            progress: RwSignal::new(None),
            busy: RwSignal::new(false),
            demo: RwSignal::new(false),
            is_on_server: RwSignal::new(false),
            headers: StoredValue::new_local(headers),
        };
        store.spawn(async move {
            loop {
                sleep(500.0).await;
                store.feeds.refresh();
            }
        });
        store
    }

    pub fn close(self) {
        if let Some(progress) = self.progress.get_untracked() {
            progress.cancel.abort();
        }
        self.feeds.clear();
        self.policy.close();
    }

    /// Runs a task until it ends, is aborted, or outlives the store.
    pub fn spawn(self, task: impl Future<Output = ()> + 'static) -> AbortHandle {
        let mut task: LocalBoxFuture<'static, ()> = Box::pin(task);
        tasks::spawn(Box::pin(poll_fn(move |context| {
            if self.policy.is_closed() {
                Poll::Ready(())
            } else {
                task.poll_unpin(context)
            }
        })))
    }

    pub fn begin_loading(self) {
        self.lag.write_value().loads += 1;
        self.busy.set(true);
    }

    /// Changes the site. The views refresh soon afterwards.
    pub fn change<Q: Ask<Answer: DeserializeOwned>>(
        self,
        request: Q,
    ) -> impl Future<Output = Q::Answer> {
        self.change_with(request, None)
    }

    pub fn change_with<Q: Ask<Answer: DeserializeOwned>>(
        self,
        request: Q,
        bytes: Option<Uint8Array>,
    ) -> impl Future<Output = Q::Answer> {
        self.note_change();
        self.policy.ask_with(request, bytes)
    }

    /// Sends a change that has no answer.
    pub fn send(self, request: impl Ask<Answer = ()>) {
        self.note_change();
        self.policy.tell(request);
    }

    /// Replaces the settings with JSON that the policy validates.
    pub fn load_settings(self, json: String) -> impl Future<Output = Vec<Diagnostic>> {
        self.change(ask::LoadSettings {
            settings: unchecked_settings(&json),
        })
    }

    /// The managers whose Kubernetes clusters are loaded.
    pub fn cluster_names(self) -> Vec<String> {
        let pools = self.pools.read();
        let own = pools.clusters.iter().filter(|it| it.manager_type.is_none());
        own.map(|it| it.manager.clone()).collect()
    }

    /// Removes everything that is loaded.
    pub fn reset(self) {
        self.send(ask::Reset {});
        self.notices.clear();
        self.demo.set(false);
        self.feeds.clear();
        self.site.clear();
        self.config_diagnostics.set(Vec::new());
    }

    pub fn remove_cluster(self, manager: Option<String>) {
        self.feeds.remove(&manager);
        self.send(ask::RemoveCluster { manager });
    }

    pub fn change_settings(self, edit: impl FnOnce(&mut Settings)) {
        edit(&mut self.overview.write().settings);
        let settings = self.overview.read_untracked().settings.clone();
        let findings = self.change(ask::SetSettings { settings });
        self.spawn(async move { self.config_diagnostics.set(findings.await) });
    }

    pub fn note_change(self) {
        self.lag.write_value().sent += 1;
        self.plan_refresh();
    }

    /// Schedules a refresh. The longer the last refresh took, the longer the next refresh waits.
    fn plan_refresh(self) {
        let mut lag = self.lag.write_value();
        if std::mem::replace(&mut lag.is_refresh_due, true) {
            return;
        }
        let delay = lag.delay;
        self.spawn(async move {
            sleep(delay).await;
            let start = now();
            self.settle().await;
            let is_behind = {
                let mut lag = self.lag.write_value();
                lag.delay = (4.0 * (now() - start)).clamp(50.0, 2000.0);
                lag.is_refresh_due = false;
                lag.shown != Some(lag.sent)
            };
            if is_behind {
                self.plan_refresh();
            }
        });
    }

    /// Returns once the views have every change that was made before the call.
    pub async fn settle(self) {
        let refreshing = self.lag.read_value().refreshing.clone();
        let _guard = refreshing.lock().await;
        let sent = self.lag.read_value().sent;
        if self.lag.read_value().shown == Some(sent) {
            return;
        }
        while !self.is_on_server.get_untracked() && self.policy.ask(ask::CatchUp {}).await {}
        let overview = self.policy.ask(ask::Overview {});
        let pools = self.policy.ask_in_slices(ask::Pools {}).await;
        set_if_new(self.overview, overview.await);
        set_if_new(self.pools, Arc::new(pools));
        self.feeds.refresh();
        self.lag.write_value().shown = Some(sent);
        self.version.notify();
    }
}

/// Text that is not JSON becomes `false`, which the policy refuses.
pub fn unchecked_settings(json: &str) -> Unchecked<Settings> {
    Unchecked::new(&serde_json::from_str(json).unwrap_or(serde_json::Value::Bool(false)))
}

fn set_if_new<T: PartialEq + Send + Sync + 'static>(signal: RwSignal<T>, value: T) {
    if *signal.read_untracked() != value {
        signal.set(value);
    }
}
