//! Keeps one kind of one cluster current: a list, then watches. Times are in milliseconds.

use super::failure::{Failure, Verb};
use super::pace::{Pace, after_refusal};
use super::turns::Turn;
use crate::policy::Dump;
use crate::route::encode;
use crate::sources::Fault;
use crate::sources::http::{Pieces, get};
use crate::store::{Health, Store};
use crate::tasks::{now, sleep, within};
use async_lock::Mutex;
use js_sys::Uint8Array;
use slotwise_api::{Kind, PageEnd, Watched, ask};
use std::cell::Cell;
use std::pin::pin;
use std::rc::Rc;

const WATCH_SECONDS: u32 = 60;
/// The server ends each watch in time, so a longer silence is a dead connection.
const MAX_SILENCE: f64 = (WATCH_SECONDS + 15) as f64 * 1000.0;
const MAX_EVENT_BYTES: usize = 16 << 20;

/// After this many failures of its first list, verdicts no longer wait for a kind.
const FIRST_TRIES: i32 = 3;
/// How long a cluster that has left a request unanswered asks only for nodes and pods.
const HUSH: f64 = 20_000.0;

/// What keeps a cluster that hangs from holding the connections that others need.
#[derive(Default)]
pub struct Shared {
    /// Held during a list of nodes or pods.
    listing: Mutex<()>,
    hushed_until: Cell<f64>,
}

pub struct Follower {
    store: Store,
    manager: Option<String>,
    kind: Kind,
    url: String,
    pace: Pace,
    shared: Rc<Shared>,
    has_listed: bool,
    /// Where to resume. `None` calls for a list.
    version: Option<String>,
    failures: i32,
}

impl Follower {
    pub fn new(
        store: Store,
        base: &str,
        manager: Option<String>,
        kind: Kind,
        shared: Rc<Shared>,
    ) -> Follower {
        let url = format!("{}{}", base.trim_end_matches('/'), kind.path());
        Follower {
            store,
            manager,
            kind,
            url,
            pace: Pace::of(kind),
            shared,
            has_listed: false,
            version: None,
            failures: 0,
        }
    }

    pub async fn run(mut self) {
        self.report(Health::Connecting);
        loop {
            let result = match self.version.clone() {
                None => self.list().await,
                Some(version) => self.watch(&version).await,
            };
            if let Err(failure) = result {
                self.back_off(failure).await;
            }
        }
    }

    fn report(&self, health: Health) {
        self.store
            .feeds
            .report(&self.manager, Some(self.kind), health);
    }

    async fn back_off(&mut self, failure: Failure) {
        if matches!(failure, Failure::Expired) {
            self.version = None;
        }
        let is_optional = !self.kind.is_required();
        if is_optional && failure.is_silence() {
            self.shared.hushed_until.set(now() + HUSH);
        }
        let is_refused = is_optional && failure.is_refusal();
        let has_tries_left = self.failures < FIRST_TRIES && !is_refused && !failure.is_silence();
        let may_come_soon = has_tries_left || failure.is_delay();
        let is_still_loading = is_optional && !self.has_listed && may_come_soon;
        if !is_still_loading {
            self.report(failure.health(self.kind));
        }
        let wait = if is_refused {
            after_refusal(self.has_listed, self.failures)
        } else {
            self.pace.backoff(self.failures).max(failure.least_wait())
        };
        self.failures += 1;
        sleep(wait).await;
    }

    /// The other kinds are asked for only while the cluster's nodes come.
    async fn take_turn(&self, verb: Verb) -> Turn {
        let may_ask = || {
            let is_hushed = now() < self.shared.hushed_until.get();
            self.kind.is_required()
                || (!is_hushed && self.store.feeds.has_live_nodes(&self.manager))
        };
        loop {
            while !may_ask() {
                sleep(100.0).await;
            }
            let turn = Turn::take(&self.url, self.kind, self.pace.handicap(verb)).await;
            if may_ask() {
                return turn;
            }
        }
    }

    async fn request(&self, verb: Verb, query: &str) -> Result<Pieces, Failure> {
        let patience = match verb {
            Verb::List => 30_000.0,
            Verb::Watch => 10_000.0,
        };
        let mut url = format!("{}?{query}", self.url);
        if let Some(selector) = self.kind.field_selector() {
            url += &format!("&fieldSelector={}", encode(&selector));
        }
        let (response, connection) = get(self.store, &url, patience).await?;
        if !response.ok() {
            return Err(Failure::of_response(response, verb).await);
        }
        Ok(Pieces::of_response(&response, connection)?)
    }

    /// Nothing shows until the last page has come.
    async fn list(&mut self) -> Result<(), Failure> {
        let version = if self.kind.is_required() {
            let _alone = self.shared.listing.lock().await;
            let version = self
                .read_list(async || self.take_turn(Verb::List).await)
                .await?;
            self.store.settle().await;
            version
        } else {
            // One turn for all pages, as the next one may be long in coming.
            let _turn = self.take_turn(Verb::List).await;
            self.read_list(async || Turn::UNLIMITED).await?
        };
        (self.version, self.has_listed) = (Some(version), true);
        self.report(Health::Live);
        Ok(())
    }

    /// Hands the list to the policy, and gives its version.
    async fn read_list(&self, turn_for_page: impl AsyncFn() -> Turn) -> Result<String, Failure> {
        let dump = Dump::open(self.store.policy, 0);
        let mut query = "limit=1000".to_owned();
        let version = loop {
            let _turn = turn_for_page().await;
            let page = self.read_page(&dump, &query).await?;
            if page.next.is_empty() {
                break page.version;
            }
            query = format!("limit=1000&continue={}", encode(&page.next));
        };
        if version.is_empty() {
            return Err(Fault::NotAList.into());
        }
        self.store.send(ask::ReplaceList {
            dump: dump.id,
            kind: self.kind,
            manager: self.manager.clone(),
        });
        Ok(version)
    }

    async fn read_page(&self, dump: &Dump, query: &str) -> Result<PageEnd, Failure> {
        let pieces = self.request(Verb::List, query).await?;
        while let Some(piece) = within(30_000.0, pieces.next())
            .await
            .ok_or(Fault::ListStalled)??
        {
            dump.read(piece).await;
        }
        let end = self.store.policy.ask(ask::EndPage { dump: dump.id }).await;
        Ok(end.ok_or(Fault::NotAList)?)
    }

    /// Returns when the server ends the watch, or another watch needs the connection.
    async fn watch(&mut self, version: &str) -> Result<(), Failure> {
        let turn = self.take_turn(Verb::Watch).await;
        let query = format!(
            "watch=true&allowWatchBookmarks=true&timeoutSeconds={WATCH_SECONDS}&resourceVersion={}",
            encode(version)
        );
        let pieces = self.request(Verb::Watch, &query).await?;
        let (opened_at, mut unread) = (now(), Vec::new());
        while let Some(piece) = self.listen(&pieces, &turn, opened_at).await? {
            self.apply(&mut unread, &piece.to_vec()).await?;
            self.report(Health::Live);
            if now() - opened_at > 3.0 * self.pace.turn() && turn.is_wanted() {
                break;
            }
        }
        let (is_wanted, is_brief) = (turn.is_wanted(), now() - opened_at < self.pace.turn());
        drop((pieces, turn));
        if is_brief && self.version.as_deref() == Some(version) {
            return Err(Fault::WatchClosed.into());
        }
        self.failures = 0;
        sleep(if is_wanted { self.pace.rest() } else { 50.0 }).await;
        Ok(())
    }

    /// The next piece of a watch. `None` at its end, or if it is idle and its turn is over.
    async fn listen(
        &self,
        pieces: &Pieces,
        turn: &Turn,
        opened_at: f64,
    ) -> Result<Option<Uint8Array>, Fault> {
        let (mut next, since) = (pin!(pieces.next()), now());
        loop {
            if let Some(piece) = within(250.0, &mut next).await {
                return piece;
            }
            let silence = now() - since;
            if silence > MAX_SILENCE {
                return Err(Fault::WatchSilent);
            }
            // A refusal comes at once, as an event, so a watch that is still open is sound.
            if silence < 1000.0 {
                self.report(Health::Live);
            }
            if now() - opened_at > self.pace.turn() && turn.is_wanted() {
                return Ok(None);
            }
        }
    }

    /// Applies each whole line, and leaves the rest in `unread`.
    async fn apply(&mut self, unread: &mut Vec<u8>, piece: &[u8]) -> Result<(), Failure> {
        let Some(end) = piece.iter().rposition(|byte| *byte == b'\n') else {
            unread.extend_from_slice(piece);
            if unread.len() > MAX_EVENT_BYTES {
                return Err(Failure::Expired);
            }
            return Ok(());
        };
        unread.extend_from_slice(&piece[..end]);
        let lines = std::mem::replace(unread, piece[end..].to_vec());
        let request = ask::ApplyWatch {
            manager: self.manager.clone(),
        };
        for outcome in self
            .store
            .change_with(request, Some(lines[..].into()))
            .await
        {
            match outcome {
                Watched::Version(version) if version.is_empty() => {}
                Watched::Version(version) => self.version = Some(version),
                Watched::Failed { code, message } => {
                    return Err(Failure::of_status(code, message, Verb::Watch, 0));
                }
                // The counts would be wrong without it, and a list can leave one object out.
                Watched::Unreadable(_) => return Err(Failure::Expired),
            }
        }
        Ok(())
    }
}
