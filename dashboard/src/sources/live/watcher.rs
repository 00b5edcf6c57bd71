//! Keeps one kind of one cluster current: a list, then watches. Times are in milliseconds.

use super::connections::ConnectionPermit;
use super::failure::{Failure, FailureCause};
use super::priority::WatchPriority;
use super::server_version;
use super::shared::Shared;
use crate::policy::Dump;
use crate::route::encode;
use crate::sources::LoadError;
use crate::sources::http::{Chunks, get};
use crate::store::{Feed, Store};
use crate::tasks::{now, sleep, within};
use futures::future::{Either, select};
use slotwise_api::{
    EventOutcome, Kind, PageEnd, SHORT_WATCH_SECONDS, Verb, WATCH_GRACE, WatchError, WatchState,
    ask,
};
use std::pin::pin;
use std::rc::Rc;

const MAX_EVENT_BYTES: usize = 16 << 20;
/// How long a request may wait in the browser's own queue, behind those of other tabs.
const QUEUEING: f64 = 10_000.0;

/// After this many failures of its first list, verdicts no longer wait for a kind.
const FIRST_TRIES: u32 = 3;
/// After a cluster leaves a request unanswered, only its nodes and pods are requested for this
/// long.
const COOL_DOWN: f64 = 20_000.0;

pub struct Watcher {
    store: Store,
    manager: Option<String>,
    kind: Kind,
    /// The URL of the API, without a final slash.
    base: String,
    priority: WatchPriority,
    shared: Rc<Shared>,
    watch_state: WatchState,
    /// How long to wait before the next request.
    wait: f64,
}

/// A watch's permission to use a connection, with its deadlines.
struct WatchLease {
    permit: ConnectionPermit,
    /// After this time, the watch gives up its connection if another request is waiting.
    yields_at: f64,
    /// The server should have ended the watch by this time.
    overdue_at: f64,
}

impl WatchLease {
    /// Waits for the task. Returns `None` if the watch must give up its connection first.
    async fn wait_for<T>(&self, task: impl Future<Output = T>) -> Result<Option<T>, WatchError> {
        let mut task = pin!(task);
        while now() < self.yields_at || !self.permit.is_contended() {
            match within(250.0, &mut task).await {
                None if now() > self.overdue_at => return Err(WatchError::TimedOut),
                None => {}
                done => return Ok(done),
            }
        }
        Ok(None)
    }
}

impl Watcher {
    pub fn new(
        store: Store,
        base: &str,
        manager: Option<String>,
        kind: Kind,
        shared: Rc<Shared>,
    ) -> Watcher {
        Watcher {
            store,
            manager,
            kind,
            base: base.trim_end_matches('/').to_owned(),
            priority: WatchPriority::of(kind),
            shared,
            watch_state: WatchState::new(kind),
            wait: 0.0,
        }
    }

    pub async fn run(mut self) {
        self.report();
        loop {
            if !self.watch_state.follows_outages() {
                self.step().await;
                continue;
            }
            let outage = match select(self.shared.next_outage(), pin!(self.step())).await {
                Either::Left((why, _)) => why.ok(),
                Either::Right(_) => None,
            };
            if let Some(why) = outage {
                self.watch_state.restart(why);
                if self.watch_state.freshness.current_at().is_some() {
                    self.report();
                }
            }
        }
    }

    /// Makes one list or one watch.
    async fn step(&mut self) {
        if self.wait > 0.0 {
            sleep(std::mem::take(&mut self.wait)).await;
        }
        let result = match self.watch_state.version().map(str::to_owned) {
            None => self.list().await,
            Some(version) => self.watch(&version).await,
        };
        if let Err(failure) = result
            && !self.watch_state.fall_back_after(&failure.error)
        {
            self.back_off(failure);
        }
    }

    fn report(&self) {
        let feed = Feed::Watch(self.watch_state.clone());
        self.store.feeds.report(&self.manager, feed);
    }

    fn back_off(&mut self, failure: Failure) {
        if !self.kind.is_required() && failure.cause == FailureCause::Unanswered {
            self.shared.cool_down_until.set(now() + COOL_DOWN);
        }
        let is_loading =
            self.watch_state.freshness.current_at().is_none() && self.may_succeed_soon(&failure);
        if let Some(as_of) = failure.as_of {
            self.watch_state.freshness.limit_current_at(as_of);
        }
        let retry = self
            .watch_state
            .failed(failure.error, js_sys::Math::random());
        if !is_loading {
            self.report();
        }
        self.wait = retry.wait;
        if let Some(why) = retry.outage {
            self.shared.announce_outage(&why);
        }
    }

    fn may_succeed_soon(&self, failure: &Failure) -> bool {
        let is_refusal = matches!(failure.error, WatchError::Forbidden(_) | WatchError::Absent);
        match failure.cause {
            FailureCause::Listing => true,
            _ if self.kind.is_required() => false,
            FailureCause::Throttled => true,
            FailureCause::Unanswered => false,
            FailureCause::Unknown => !is_refusal && self.watch_state.failures() < FIRST_TRIES,
        }
    }

    /// Waits for a connection. Optional kinds also wait until the cluster's nodes are live.
    async fn take_permit(&self, verb: Verb) -> ConnectionPermit {
        let may_ask = || {
            let is_cooling_down = now() < self.shared.cool_down_until.get();
            self.kind.is_required()
                || (!is_cooling_down && self.store.feeds.has_live_nodes(&self.manager))
        };
        loop {
            while !may_ask() {
                sleep(100.0).await;
            }
            let permit =
                ConnectionPermit::take(&self.base, self.kind, self.priority.queue_delay(verb))
                    .await;
            if may_ask() {
                return permit;
            }
        }
    }

    async fn request(&self, verb: Verb, query: &str) -> Result<Chunks, Failure> {
        let timeout = match verb {
            Verb::List => 30_000.0,
            // The watch's lease ends before this timeout.
            Verb::Watch => 120_000.0,
        };
        let mut url = format!(
            "{}{}?{query}",
            self.base,
            self.watch_state.resource().path()
        );
        if let Some(selector) = self.kind.field_selector() {
            url += &format!("&fieldSelector={}", encode(&selector));
        }
        let (response, connection) = get(self.store, &url, timeout).await?;
        if !response.ok() {
            return Err(Failure::of_response(response, verb).await);
        }
        Ok(Chunks::of_response(&response, connection)?)
    }

    /// Lists the kind. The views do not change until the last page has arrived.
    async fn list(&mut self) -> Result<(), Failure> {
        let (version, asked_at) = if self.kind.is_required() {
            let _guard = self.shared.listing.lock().await;
            self.read_list(async || self.take_permit(Verb::List).await)
                .await?
        } else {
            // One permit covers all pages, because the wait for another permit may be long.
            let _turn = self.take_permit(Verb::List).await;
            self.read_list(async || ConnectionPermit::UNLIMITED).await?
        };
        if self.kind == Kind::Node {
            // An upgrade restarts the API server, so the nodes are listed again.
            let _turn = self.take_permit(Verb::List).await;
            self.store.send(ask::SetServerVersion {
                version: server_version::read(self.store, &self.base).await,
                manager: self.manager.clone(),
            });
        }
        // The counts are refreshed first, so that the page never shows old counts as live.
        if self.kind.is_required() || self.is_last_to_catch_up() {
            self.store.settle().await;
        }
        self.watch_state.listed(version, asked_at, now());
        self.report();
        Ok(())
    }

    fn is_last_to_catch_up(&self) -> bool {
        let cluster = self.store.feeds.state_of(self.manager.as_ref());
        cluster.is_some_and(|cluster| cluster.kinds_behind() == 1)
    }

    /// Sends the list to the policy. Returns the list's version, and when it was requested.
    async fn read_list(
        &self,
        permit_for_page: impl AsyncFn() -> ConnectionPermit,
    ) -> Result<(String, f64), Failure> {
        let asked_at = now();
        let dump = Dump::open(self.store.policy, 0);
        let mut query = "limit=1000".to_owned();
        let version = loop {
            let _turn = permit_for_page().await;
            let page = self.read_page(&dump, &query).await?;
            if page.next.is_empty() {
                break page.version;
            }
            query = format!("limit=1000&continue={}", encode(&page.next));
        };
        if version.is_empty() {
            return Err(LoadError::NotAList.into());
        }
        self.store.send(ask::ReplaceList {
            dump: dump.id,
            kind: self.kind,
            manager: self.manager.clone(),
        });
        Ok((version, asked_at))
    }

    async fn read_page(&self, dump: &Dump, query: &str) -> Result<PageEnd, Failure> {
        let chunks = self.request(Verb::List, query).await?;
        while let Some(chunk) = within(30_000.0, chunks.next())
            .await
            .ok_or(LoadError::ListStalled)??
        {
            dump.read(chunk).await;
        }
        let end = self.store.policy.ask(ask::EndPage { dump: dump.id }).await;
        Ok(end.ok_or(LoadError::NotAList)?)
    }

    /// Returns when the server ends the watch, or another watch needs the connection.
    async fn watch(&mut self, version: &str) -> Result<(), Failure> {
        let permit = self.take_permit(Verb::Watch).await;
        let (opened_at, is_contended) = (now(), permit.is_contended());
        let seconds = if self.kind.is_required() && is_contended {
            SHORT_WATCH_SECONDS
        } else {
            self.watch_state.watch_seconds(opened_at)
        };
        let grace = WATCH_GRACE + if is_contended { QUEUEING } else { 0.0 };
        let lease = WatchLease {
            permit,
            yields_at: match seconds {
                SHORT_WATCH_SECONDS => f64::INFINITY,
                _ => opened_at + self.priority.time_slice(),
            },
            overdue_at: opened_at + f64::from(seconds) * 1000.0 + grace,
        };
        let query = format!(
            "watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={}",
            encode(version)
        );
        // Firefox may show no response until the first event, or the end.
        if let Some(chunks) = lease.wait_for(self.request(Verb::Watch, &query)).await? {
            if self.listen(&chunks?, &lease).await? {
                let ended_at = now();
                if !self.watch_state.is_live(ended_at) {
                    // The counts are refreshed first, so that the page never shows old counts as
                    // live.
                    self.store.settle().await;
                }
                self.watch_state.ended(version, opened_at, ended_at)?;
            } else if !self.kind.is_required() {
                // The watch of nodes shows that the server is healthy, and a healthy server sends
                // missed events immediately.
                self.watch_state.caught_up(now());
            }
        }
        self.report();
        let pause = if lease.permit.is_contended() {
            self.priority.pause(lease.permit.has_other_tabs_open())
        } else {
            50.0
        };
        drop(lease);
        sleep(pause).await;
        Ok(())
    }

    /// Applies events as they arrive. Returns true if the server ended the watch, and false if the
    /// watch gave up its connection.
    async fn listen(&mut self, chunks: &Chunks, lease: &WatchLease) -> Result<bool, Failure> {
        let mut unread = Vec::new();
        while let Some(chunk) = lease.wait_for(chunks.next()).await? {
            let Some(chunk) = chunk? else {
                return Ok(true);
            };
            self.apply(&mut unread, &chunk.to_vec()).await?;
            self.report();
        }
        Ok(false)
    }

    /// Applies each whole line, and leaves the rest in `unread`.
    async fn apply(&mut self, unread: &mut Vec<u8>, chunk: &[u8]) -> Result<(), Failure> {
        let Some(end) = chunk.iter().rposition(|byte| *byte == b'\n') else {
            unread.extend_from_slice(chunk);
            if unread.len() > MAX_EVENT_BYTES {
                return Err(WatchError::Expired.into());
            }
            return Ok(());
        };
        unread.extend_from_slice(&chunk[..end]);
        let lines = std::mem::replace(unread, chunk[end..].to_vec());
        let request = ask::ApplyWatch {
            manager: self.manager.clone(),
        };
        for outcome in self
            .store
            .change_with(request, Some(lines[..].into()))
            .await
        {
            match outcome {
                EventOutcome::Version(version) if version.is_empty() => {}
                EventOutcome::Version(version) => self.watch_state.event_received(version, now()),
                EventOutcome::Failed { code, message } => {
                    return Err(WatchError::of_status(code, &message, Verb::Watch, 0).into());
                }
                // Skipping the event would make the counts wrong, so the kind is listed again.
                EventOutcome::Unreadable(_) => return Err(WatchError::Expired.into()),
            }
        }
        Ok(())
    }
}
