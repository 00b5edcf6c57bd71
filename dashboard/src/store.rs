//! One site, and what the views need to know about where its data came from.

use crate::bridge::{now, sleep};
use crate::erased::memo;
use futures::future::{AbortHandle, FutureExt, LocalBoxFuture, abortable, poll_fn};
use leptos::prelude::*;
use slotwise_policy::{Diagnostic, Discarded, Kind, Pools, Site};
use std::sync::Arc;
use std::task::Poll;

#[derive(Clone, PartialEq)]
pub enum Health {
    Connecting,
    Live,
    /// Why the numbers are no longer current.
    Failing(String),
    Forbidden(String),
    /// Loaded once from this file. A snapshot also says when it was saved.
    File(String, Option<String>),
}

/// One source of a cluster's objects.
#[derive(Clone, PartialEq)]
pub struct Feed {
    pub manager: Option<String>,
    /// `None` for a file.
    pub kind: Option<Kind>,
    pub health: Health,
    /// When it was last known to be current.
    pub current_at: Option<f64>,
}

/// What a load had to say.
#[derive(Clone, PartialEq)]
pub struct Notice {
    pub source: String,
    pub failed: bool,
    pub text: String,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone)]
pub struct Progress {
    pub name: String,
    pub done: f64,
    pub total: Option<f64>,
    pub cancel: AbortHandle,
}

#[derive(Clone, Copy)]
pub struct Store {
    site: StoredValue<Site>,
    version: Trigger,
    /// The site has changed since the views were last told.
    is_changed: StoredValue<bool>,
    /// The wait before the next refresh of the views, and whether one is under way.
    refresh: StoredValue<(f64, bool)>,
    pub pools: Memo<Arc<Pools>>,
    pub config_diagnostics: RwSignal<Vec<Diagnostic>>,
    pub feeds: RwSignal<Vec<Feed>>,
    pub notices: RwSignal<Vec<Notice>>,
    pub progress: RwSignal<Option<Progress>>,
    /// Inputs are still loading, so a verdict now could mislead.
    pub busy: RwSignal<bool>,
    pub demo: RwSignal<bool>,
    /// The host's function that gives request headers.
    pub headers: StoredValue<Option<js_sys::Function>, LocalStorage>,
}

impl Store {
    pub fn new() -> Store {
        let (site, version) = (StoredValue::new(Site::default()), Trigger::new());
        Store {
            site,
            version,
            is_changed: StoredValue::new(false),
            refresh: StoredValue::new((0.0, false)),
            pools: memo(move || {
                version.track();
                Arc::new(site.write_value().pools())
            }),
            config_diagnostics: RwSignal::default(),
            feeds: RwSignal::default(),
            notices: RwSignal::default(),
            progress: RwSignal::new(None),
            busy: RwSignal::new(false),
            demo: RwSignal::new(false),
            headers: StoredValue::new_local(None),
        }
    }

    /// Asks the policy, and asks again whenever the site changes. The question holds the site's lock,
    /// so it must read no memo: that could ask in its turn.
    pub fn ask<T>(self, question: impl FnOnce(&mut Site) -> T) -> T {
        self.version.track();
        self.peek(question)
    }

    pub fn peek<T>(self, question: impl FnOnce(&mut Site) -> T) -> T {
        question(&mut self.site.write_value())
    }

    /// Changes the site. The views follow soon, and less often the longer they take.
    pub fn change<T>(self, change: impl FnOnce(&mut Site) -> T) -> T {
        let (wait, is_under_way) = self.refresh.get_value();
        if !is_under_way {
            self.refresh.set_value((wait, true));
            self.spawn(async move {
                sleep(wait).await;
                let start = now();
                self.settle().await;
                self.refresh
                    .set_value(((4.0 * (now() - start)).clamp(50.0, 2000.0), false));
            });
        }
        self.is_changed.set_value(true);
        self.peek(change)
    }

    /// Counts in slices, and then shows the result.
    pub async fn settle(self) {
        while self.peek(Site::count_some) {
            sleep(0.0).await;
        }
        if self.is_changed.get_value() {
            self.is_changed.set_value(false);
            self.version.notify();
            self.pools.with_untracked(|_| ());
        }
    }

    /// Runs a task until it ends, is aborted, or outlives the store.
    pub fn spawn(self, task: impl Future<Output = ()> + 'static) -> AbortHandle {
        self.spawn_boxed(Box::pin(task))
    }

    fn spawn_boxed(self, task: LocalBoxFuture<'static, ()>) -> AbortHandle {
        let (mut task, handle) = abortable(task);
        wasm_bindgen_futures::spawn_local(poll_fn(move |context| {
            if self.site.is_disposed() {
                Poll::Ready(())
            } else {
                task.poll_unpin(context).map(drop)
            }
        }));
        handle
    }

    pub fn discard(self, old: impl IntoIterator<Item = Discarded>) {
        for mut old in old {
            self.spawn(async move {
                while old.free_some() {
                    sleep(0.0).await;
                }
            });
        }
    }

    /// Replaces the last notice from the same source.
    pub fn notify(self, notice: Notice) {
        self.notices.update(|all| {
            all.retain(|other| other.source != notice.source);
            all.extend(
                Some(notice).filter(|notice| notice.failed || !notice.diagnostics.is_empty()),
            );
        });
    }

    pub fn fail(self, source: &str, text: String) {
        self.notify(Notice {
            source: source.to_owned(),
            failed: true,
            text,
            diagnostics: Vec::new(),
        });
    }

    pub fn report(self, manager: &Option<String>, kind: Option<Kind>, health: Health) {
        self.feeds.maybe_update(|feeds| {
            let at = feeds
                .iter()
                .position(|feed| feed.manager == *manager && feed.kind == kind)
                .unwrap_or(feeds.len());
            let old = feeds.get(at).cloned();
            let is_current = matches!(health, Health::Live | Health::File(..));
            let is_news = kind.is_none() || old.as_ref().is_none_or(|old| old.health != health);
            let current_at = if is_current {
                Some(now())
            } else {
                old.and_then(|old| old.current_at)
            };
            feeds.splice(
                at..feeds.len().min(at + 1),
                [Feed {
                    manager: manager.clone(),
                    kind,
                    health,
                    current_at,
                }],
            );
            is_news
        });
    }

    pub fn forget(self, manager: &Option<String>) {
        self.feeds
            .update(|feeds| feeds.retain(|feed| feed.manager != *manager));
        self.discard(self.change(|site| site.remove_cluster(manager.as_deref())));
    }

    /// Tries a load. The first one that succeeds takes the place of the demo, whole.
    pub fn load<T>(self, load: impl FnOnce(&mut Site) -> (bool, T)) -> (bool, T) {
        if !self.demo.get_untracked() {
            return self.change(load);
        }
        let mut fresh = Site::default();
        fresh.set_settings(self.peek(|site| site.settings().clone()));
        let result = load(&mut fresh);
        if result.0 {
            self.replace(fresh);
        }
        result
    }

    pub fn replace(self, fresh: Site) {
        self.change(|site| *site = fresh);
        self.demo.set(false);
        self.feeds.set(Vec::new());
        self.notices.set(Vec::new());
        self.config_diagnostics.set(Vec::new());
    }
}
