//! Keeps one kind of one cluster current: a list, then watches. Times are in milliseconds.

use super::failure::{Failure, Verb};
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
use std::pin::pin;
use std::rc::Rc;

const WATCH_SECONDS: u32 = 60;
/// The server ends each watch in time, so a longer silence is a dead connection.
const MAX_SILENCE: f64 = (WATCH_SECONDS + 15) as f64 * 1000.0;
/// How long a watch keeps a connection that others wait for.
const TURN: f64 = 700.0;
const MAX_EVENT_BYTES: usize = 16 << 20;

pub struct Follower {
    store: Store,
    manager: Option<String>,
    kind: Kind,
    url: String,
    /// A cluster that hangs may hold only one connection with its lists.
    listing: Rc<Mutex<()>>,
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
        listing: Rc<Mutex<()>>,
    ) -> Follower {
        let url = format!("{}{}", base.trim_end_matches('/'), kind.path());
        Follower {
            store,
            manager,
            kind,
            url,
            listing,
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
        self.report(failure.health(self.kind));
        let jitter = 0.75 + js_sys::Math::random() / 2.0;
        let backoff = 250.0 * 2f64.powi(self.failures.min(5)) * jitter;
        self.failures += 1;
        sleep(backoff.max(failure.least_wait())).await;
    }

    async fn request(&self, verb: Verb, query: &str) -> Result<Pieces, Failure> {
        let patience = match verb {
            Verb::List => 30_000.0,
            Verb::Watch => 10_000.0,
        };
        let url = format!("{}?{query}", self.url);
        let (response, connection) = get(self.store, &url, patience).await?;
        if !response.ok() {
            return Err(Failure::of_response(response, verb).await);
        }
        Ok(Pieces::of_response(&response, connection)?)
    }

    /// Nothing shows until the last page has come.
    async fn list(&mut self) -> Result<(), Failure> {
        let listing = self.listing.clone();
        let _alone = listing.lock().await;
        let dump = Dump::open(self.store.policy, 0);
        let mut page = self.read_page(&dump, "limit=1000").await?;
        while !page.next.is_empty() {
            let query = format!("limit=1000&continue={}", encode(&page.next));
            page = self.read_page(&dump, &query).await?;
        }
        if page.version.is_empty() {
            return Err(Fault::NotAList.into());
        }
        self.store.send(ask::ReplaceList {
            dump: dump.id,
            kind: self.kind,
            manager: self.manager.clone(),
        });
        self.store.settle().await;
        self.version = Some(page.version);
        self.report(Health::Live);
        Ok(())
    }

    async fn read_page(&self, dump: &Dump, query: &str) -> Result<PageEnd, Failure> {
        let _turn = Turn::take(&self.url).await;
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
        let turn = Turn::take(&self.url).await;
        let query = format!(
            "watch=true&allowWatchBookmarks=true&timeoutSeconds={WATCH_SECONDS}&resourceVersion={}",
            encode(version)
        );
        let pieces = self.request(Verb::Watch, &query).await?;
        let (opened_at, mut unread) = (now(), Vec::new());
        while let Some(piece) = self.listen(&pieces, &turn, opened_at).await? {
            self.apply(&mut unread, &piece.to_vec()).await?;
            self.report(Health::Live);
            if now() - opened_at > 3.0 * TURN && turn.is_wanted() {
                break;
            }
        }
        let (is_wanted, is_brief) = (turn.is_wanted(), now() - opened_at < TURN);
        drop((pieces, turn));
        if is_brief && self.version.as_deref() == Some(version) {
            return Err(Fault::WatchClosed.into());
        }
        self.failures = 0;
        // Namespaces seldom change, so they leave most turns to the others.
        let gives_way = is_wanted && self.kind == Kind::Namespace;
        sleep(if gives_way { 15_000.0 } else { 50.0 }).await;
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
            if now() - opened_at > TURN && turn.is_wanted() {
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
