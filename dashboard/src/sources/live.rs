//! Lists and watches a Kubernetes API, whoever serves it: `kubectl proxy`, a host's proxy or `slotwise serve`.

use super::http::{Open, Pieces, get, within};
use super::turns::Turn;
use crate::bridge::{now, sleep};
use crate::route::encode;
use crate::store::{Health, Store};
use async_lock::Mutex;
use futures::future::AbortHandle;
use slotwise_policy::{DumpReader, Kind, Watched};
use std::rc::Rc;

const WATCH_SECONDS: f64 = 60.0;
/// In milliseconds: how long a watch keeps a connection that others wait for.
const TURN: f64 = 700.0;
const MAX_EVENT_BYTES: usize = 16 << 20;

/// One cluster's watches. Dropping it closes them.
pub struct Connection {
    pub manager: Option<String>,
    tasks: [AbortHandle; 3],
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.tasks.iter().for_each(AbortHandle::abort);
    }
}

impl Connection {
    pub fn open(store: Store, base: String, manager: Option<String>) -> Connection {
        let listing = Rc::new(Mutex::new(()));
        // Pods come first, so that nodes never show as idle for want of them.
        let tasks = [Kind::Pod, Kind::Node, Kind::Namespace].map(|kind| {
            let url = format!("{}/api/v1/{}", base.trim_end_matches('/'), kind.plural());
            store.spawn(
                Follower {
                    store,
                    manager: manager.clone(),
                    kind,
                    url,
                    listing: listing.clone(),
                    version: None,
                    failures: 0,
                }
                .run(),
            )
        });
        Connection { manager, tasks }
    }
}

enum Failure {
    /// The version is gone, so list again.
    Expired,
    /// The verb that was refused.
    Forbidden(&'static str),
    /// Why, and how many seconds the server asks us to wait.
    Other(String, f64),
}

impl From<String> for Failure {
    fn from(why: String) -> Failure {
        Failure::Other(why, 0.0)
    }
}

fn failure(code: u16, message: &str, verb: &'static str, retry_after: f64) -> Failure {
    match code {
        410 => Failure::Expired,
        // A restored server has not reached our version.
        504 if message.contains("Too large resource version") => Failure::Expired,
        403 if !message.contains("--allow-") => Failure::Forbidden(verb),
        401 => Failure::Other("the server wants a sign-in (401)".to_owned(), 5.0),
        429 => Failure::Other(
            "the server asks for fewer requests (429)".to_owned(),
            retry_after,
        ),
        _ => Failure::Other(
            format!(
                "the server answered {code} {}",
                message
                    .trim_end_matches('.')
                    .chars()
                    .take(200)
                    .collect::<String>()
            )
            .trim_end()
            .to_owned(),
            retry_after,
        ),
    }
}

struct Follower {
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
    fn report(&self, health: Health) {
        self.store.report(&self.manager, Some(self.kind), health);
    }

    async fn run(mut self) {
        self.report(Health::Connecting);
        loop {
            let result = match self.version.clone() {
                None => self.list().await,
                Some(version) => self.watch(&version).await,
            };
            let Err(failure) = result else { continue };
            let asked = match failure {
                Failure::Expired => {
                    self.version = None;
                    self.report(Health::Failing("listing the cluster again".to_owned()));
                    0.0
                }
                Failure::Forbidden(verb) => {
                    self.report(Health::Forbidden(format!(
                        "it needs permission to `{verb}` `{}` in the whole cluster",
                        self.kind.plural()
                    )));
                    10.0
                }
                Failure::Other(why, seconds) => {
                    self.report(Health::Failing(why));
                    seconds.min(300.0)
                }
            };
            let backoff =
                (250.0 * 2f64.powi(self.failures.min(5))) * (0.75 + js_sys::Math::random() / 2.0);
            self.failures += 1;
            sleep(backoff.max(asked * 1000.0)).await;
        }
    }

    async fn request(&self, query: &str, verb: &'static str) -> Result<(Pieces, Open), Failure> {
        let (response, open) = get(
            self.store,
            &format!("{}?{query}", self.url),
            if verb == "list" { 30_000.0 } else { 10_000.0 },
        )
        .await?;
        if response.ok() {
            return Ok((Pieces::new(response.body())?, open));
        }
        let retry_after = response
            .headers()
            .get("retry-after")
            .and_then(|seconds| seconds.parse::<u32>().ok())
            .unwrap_or(0);
        let body = within(5000.0, response.text())
            .await
            .and_then(Result::ok)
            .unwrap_or_default();
        let status = js_sys::JSON::parse(&body)
            .and_then(|status| js_sys::Reflect::get(&status, &"message".into()));
        Err(failure(
            response.status(),
            &status
                .ok()
                .and_then(|message| message.as_string())
                .unwrap_or_default(),
            verb,
            retry_after.into(),
        ))
    }

    /// Nothing shows until the last page has come.
    async fn list(&mut self) -> Result<(), Failure> {
        let listing = self.listing.clone();
        let _alone = listing.lock().await;
        let (mut reader, mut query) = (DumpReader::default(), "limit=1000".to_owned());
        let version = loop {
            let _turn = Turn::take(&self.url).await;
            let (mut pieces, _open) = self.request(&query, "list").await?;
            while let Some(piece) = within(30_000.0, pieces.next())
                .await
                .ok_or("the list stalled".to_owned())??
            {
                reader.push(&piece);
            }
            match reader.end_page() {
                Ok((version, next)) if next.is_empty() && !version.is_empty() => break version,
                Ok((_, next)) if !next.is_empty() => {
                    query = format!("limit=1000&continue={}", encode(&next))
                }
                _ => {
                    return Err("the answer is not a whole Kubernetes list"
                        .to_owned()
                        .into());
                }
            }
        };
        self.store.discard(
            self.store
                .change(|site| site.replace_list(self.kind, reader, self.manager.as_deref())),
        );
        self.store.settle().await;
        self.version = Some(version);
        self.report(Health::Live);
        Ok(())
    }

    /// Returns when the server ends the watch, or another watch needs the connection.
    async fn watch(&mut self, version: &str) -> Result<(), Failure> {
        let turn = Turn::take(&self.url).await;
        let query = format!(
            "watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
            WATCH_SECONDS as u32,
            encode(version)
        );
        let (mut pieces, open) = self.request(&query, "watch").await?;
        let (opened_at, mut heard_at, mut pending) = (now(), now(), Vec::new());
        loop {
            let mut next = std::pin::pin!(pieces.next());
            let piece = loop {
                let piece = within(250.0, &mut next).await;
                if let Some(piece) = piece {
                    break piece?;
                }
                if now() - heard_at > (WATCH_SECONDS + 15.0) * 1000.0 {
                    return Err("the watch has gone silent".to_owned().into());
                }
                // A refusal comes at once, as an event, so a watch that is still open is sound.
                if now() - heard_at < 1000.0 {
                    self.report(Health::Live);
                }
                if now() - opened_at > TURN && turn.is_wanted() {
                    break None;
                }
            };
            let Some(piece) = piece else { break };
            heard_at = now();
            self.apply(&mut pending, &piece)?;
            self.report(Health::Live);
            if now() - opened_at > 3.0 * TURN && turn.is_wanted() {
                break;
            }
        }
        let (is_wanted, is_brief) = (turn.is_wanted(), now() - opened_at < TURN);
        drop((open, turn));
        if is_brief && self.version.as_deref() == Some(version) {
            return Err("the server closes the watch at once".to_owned().into());
        }
        self.failures = 0;
        // Namespaces seldom change, so they leave most turns to the others.
        sleep(if is_wanted && self.kind == Kind::Namespace {
            15_000.0
        } else {
            50.0
        })
        .await;
        Ok(())
    }

    /// Applies each whole line, and keeps the rest.
    fn apply(&mut self, pending: &mut Vec<u8>, piece: &[u8]) -> Result<(), Failure> {
        pending.extend_from_slice(piece);
        let Some(end) = piece
            .iter()
            .rposition(|byte| *byte == b'\n')
            .map(|at| pending.len() - piece.len() + at)
        else {
            return if pending.len() > MAX_EVENT_BYTES {
                Err(Failure::Expired)
            } else {
                Ok(())
            };
        };
        let rest = pending.split_off(end);
        for line in std::mem::replace(pending, rest)
            .split(|byte| *byte == b'\n')
            .filter(|line| !line.trim_ascii().is_empty())
        {
            match self
                .store
                .change(|site| site.apply_event(line, self.manager.as_deref()))
            {
                Watched::Version(version) => {
                    self.version = Some(version)
                        .filter(|version| !version.is_empty())
                        .or(self.version.take())
                }
                Watched::Failed { code, message } => {
                    return Err(failure(code, &message, "watch", 0.0));
                }
                // The counts would be wrong without it, and a list can leave one object out.
                _ => return Err(Failure::Expired),
            }
        }
        Ok(())
    }
}
