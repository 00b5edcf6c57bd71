//! Loads a config from a URL, and follows later edits of it.

use crate::sources::http::get;
use crate::sources::input::read_text;
use crate::sources::{Input, LoadError, Outcome, config};
use crate::store::{Notice, Store};
use crate::tasks::within;
use leptos::prelude::*;
use std::cell::RefCell;
use std::rc::Rc;
use wasm_bindgen_futures::JsFuture;

/// In milliseconds.
const TIMEOUT: f64 = 30_000.0;

/// One reply from the URL.
struct Fetched {
    text: String,
    /// The server forbids reusing the reply without asking again, as `slotwise serve` does.
    may_change: bool,
}

struct Followed {
    url: String,
    fetched: Fetched,
    /// Why the policy refused the text, if it did.
    refusal: Option<String>,
}

/// The config that was last fetched, unless the host has given another since.
#[derive(Clone, Default)]
pub struct ConfigUrl(Rc<RefCell<Option<Rc<Followed>>>>);

impl ConfigUrl {
    pub fn forget(&self) {
        self.0.take();
    }

    pub async fn fetch(self, store: Store, url: String) -> Outcome {
        self.forget();
        let name = Input::Url(url.clone()).name();
        match read(store, &url).await {
            Ok(fetched) => {
                let outcome = config::load(store, name, fetched.text.clone()).await;
                self.remember(url, fetched, outcome.failure());
                outcome
            }
            Err(error) => {
                store.notices.show(Notice::of_failure(&name, &error));
                Outcome::Missed(error)
            }
        }
    }

    /// Reads the URL again, and loads the config if it was edited. A config that cannot be read makes
    /// the answers stale. Beside a live cluster every config is read again, because `live` is a
    /// promise about the whole answer.
    pub async fn refresh(self, store: Store) {
        let Some(last) = self.0.borrow().clone() else {
            return;
        };
        if !last.fetched.may_change && !store.feeds.is_any_followed() {
            return;
        }
        let reply = read(store, &last.url).await;
        if !self.is_following(&last) {
            return;
        }
        let failure = match reply {
            Err(error) => Some(error.to_string()),
            Ok(fetched) if fetched.text == last.fetched.text => last.refusal.clone(),
            Ok(fetched) => {
                let name = Input::Url(last.url.clone()).name();
                let refusal = config::load(store, name, fetched.text.clone())
                    .await
                    .failure();
                // The views refresh first, so that the old config's answers never show as current.
                store.settle().await;
                if !self.is_following(&last) {
                    return;
                }
                self.remember(last.url.clone(), fetched, refusal.clone());
                refusal
            }
        };
        if store.feeds.config_failure.get_untracked() != failure {
            store.feeds.config_failure.set(failure);
        }
    }

    fn is_following(&self, last: &Rc<Followed>) -> bool {
        let current = self.0.borrow();
        current.as_ref().is_some_and(|it| Rc::ptr_eq(it, last))
    }

    fn remember(&self, url: String, fetched: Fetched, refusal: Option<String>) {
        self.0.replace(Some(Rc::new(Followed {
            url,
            fetched,
            refusal,
        })));
    }
}

async fn read(store: Store, url: &str) -> Result<Fetched, LoadError> {
    let (response, _connection) = get(store, url, TIMEOUT).await?;
    if !response.ok() {
        return Err(LoadError::Status(response.status()));
    }
    let caching = response.headers().get("cache-control").unwrap_or_default();
    let body = web_sys::Response::from(response).blob();
    let body = JsFuture::from(body.map_err(|_| LoadError::Unreadable)?);
    let body = within(TIMEOUT, body).await.and_then(Result::ok);
    Ok(Fetched {
        text: read_text(&body.ok_or(LoadError::Interrupted)?.into()).await?,
        may_change: caching.contains("no-cache") || caching.contains("no-store"),
    })
}
