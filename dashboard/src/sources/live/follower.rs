//! Keeps one kind of one cluster current: a list, then watches. Times are in milliseconds.

use super::failure::{Failure, Outlook};
use super::pace::Pace;
use super::turns::Turn;
use crate::policy::Dump;
use crate::route::encode;
use crate::sources::Fault;
use crate::sources::http::{Pieces, get};
use crate::store::{Feed, Store};
use crate::tasks::{now, sleep, within};
use async_lock::Mutex;
use slotwise_api::{
    BRIEF_WATCH, Following, Kind, PageEnd, Setback, Verb, WATCH_GRACE, Watched, ask,
};
use std::cell::Cell;
use std::pin::pin;
use std::rc::Rc;

const MAX_EVENT_BYTES: usize = 16 << 20;
/// How long a request may wait in the browser's own queue, behind those of other tabs.
const QUEUEING: f64 = 10_000.0;

/// After this many failures of its first list, verdicts no longer wait for a kind.
const FIRST_TRIES: u32 = 3;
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
    following: Following,
}

/// How long a watch may take.
struct Term {
    turn: Turn,
    /// From then on, it gives up its connection to a request that waits.
    yields_at: f64,
    /// By then, the server should have ended it.
    overdue_at: f64,
}

impl Term {
    /// `None` if the connection is to be given up.
    async fn wait_for<T>(&self, task: impl Future<Output = T>) -> Result<Option<T>, Setback> {
        let mut task = pin!(task);
        while now() < self.yields_at || !self.turn.is_wanted() {
            match within(250.0, &mut task).await {
                None if now() > self.overdue_at => return Err(Setback::Silent),
                None => {}
                done => return Ok(done),
            }
        }
        Ok(None)
    }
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
            following: Following::new(kind),
        }
    }

    pub async fn run(mut self) {
        self.report();
        loop {
            let result = match self.following.version().map(str::to_owned) {
                None => self.list().await,
                Some(version) => self.watch(&version).await,
            };
            if let Err(failure) = result {
                self.back_off(failure).await;
            }
        }
    }

    fn report(&self) {
        let feed = Feed::Watched(self.following.clone());
        self.store.feeds.report(&self.manager, feed);
    }

    async fn back_off(&mut self, failure: Failure) {
        if !self.kind.is_required() && failure.outlook == Outlook::Unanswered {
            self.shared.hushed_until.set(now() + HUSH);
        }
        let is_loading =
            self.following.pulse.current_at().is_none() && self.may_come_soon(&failure);
        if let Some(as_of) = failure.as_of {
            self.following.pulse.date_back(as_of);
        }
        let wait = self
            .following
            .failed(failure.setback, js_sys::Math::random());
        if !is_loading {
            self.report();
        }
        sleep(wait).await;
    }

    fn may_come_soon(&self, failure: &Failure) -> bool {
        let is_refusal = matches!(failure.setback, Setback::Forbidden(_) | Setback::Absent);
        match failure.outlook {
            Outlook::Listing => true,
            _ if self.kind.is_required() => false,
            Outlook::Throttled => true,
            Outlook::Unanswered => false,
            Outlook::Unknown => !is_refusal && self.following.failures() < FIRST_TRIES,
        }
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
            // Its term ends sooner.
            Verb::Watch => 120_000.0,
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
        let (version, asked_at) = if self.kind.is_required() {
            let _alone = self.shared.listing.lock().await;
            let listed = self
                .read_list(async || self.take_turn(Verb::List).await)
                .await?;
            self.store.settle().await;
            listed
        } else {
            // One turn for all pages, as the next one may be long in coming.
            let _turn = self.take_turn(Verb::List).await;
            self.read_list(async || Turn::UNLIMITED).await?
        };
        self.following.listed(version, asked_at);
        self.report();
        Ok(())
    }

    /// Hands the list to the policy, and gives its version and the time at which it was asked for.
    async fn read_list(
        &self,
        turn_for_page: impl AsyncFn() -> Turn,
    ) -> Result<(String, f64), Failure> {
        let asked_at = now();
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
        Ok((version, asked_at))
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
        let (opened_at, is_wanted) = (now(), turn.is_wanted());
        let seconds = match self.kind.is_required() && is_wanted {
            true => BRIEF_WATCH,
            false => self.following.watch_seconds(opened_at),
        };
        let grace = WATCH_GRACE + if is_wanted { QUEUEING } else { 0.0 };
        let term = Term {
            turn,
            yields_at: match seconds {
                BRIEF_WATCH => f64::INFINITY,
                _ => opened_at + self.pace.turn(),
            },
            overdue_at: opened_at + f64::from(seconds) * 1000.0 + grace,
        };
        let query = format!(
            "watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={}",
            encode(version)
        );
        // Firefox may show no response until the first event, or the end.
        if let Some(pieces) = term.wait_for(self.request(Verb::Watch, &query)).await? {
            if self.listen(&pieces?, &term).await? {
                let ended_at = now();
                if !self.following.is_live(ended_at) {
                    // The numbers catch up before the state says that they have.
                    self.store.settle().await;
                }
                self.following.ended(version, opened_at, ended_at)?;
            } else if !self.kind.is_required() {
                // The nodes' watch vouches for the server, which sends what was missed at once.
                self.following.caught_up(now());
            }
        }
        self.report();
        let rest = match term.turn.is_wanted() {
            true => self.pace.rest(term.turn.is_beside_tabs()),
            false => 50.0,
        };
        drop(term);
        sleep(rest).await;
        Ok(())
    }

    /// Returns whether the server has ended the watch.
    async fn listen(&mut self, pieces: &Pieces, term: &Term) -> Result<bool, Failure> {
        let mut unread = Vec::new();
        while let Some(piece) = term.wait_for(pieces.next()).await? {
            let Some(piece) = piece? else {
                return Ok(true);
            };
            self.apply(&mut unread, &piece.to_vec()).await?;
            self.report();
        }
        Ok(false)
    }

    /// Applies each whole line, and leaves the rest in `unread`.
    async fn apply(&mut self, unread: &mut Vec<u8>, piece: &[u8]) -> Result<(), Failure> {
        let Some(end) = piece.iter().rposition(|byte| *byte == b'\n') else {
            unread.extend_from_slice(piece);
            if unread.len() > MAX_EVENT_BYTES {
                return Err(Setback::Expired.into());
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
                Watched::Version(version) => self.following.heard(version, now()),
                Watched::Failed { code, message } => {
                    return Err(Setback::of_status(code, &message, Verb::Watch, 0).into());
                }
                // The counts would be wrong without it, and a list can leave one object out.
                Watched::Unreadable(_) => return Err(Setback::Expired.into()),
            }
        }
        Ok(())
    }
}
