//! Requests and streams that stop when they are dropped.

use super::Fault;
use crate::store::Store;
use crate::tasks::{now, within};
use gloo_net::http::{Headers, Request, Response};
use js_sys::{Array, Object, Promise, Reflect, Uint8Array};
use leptos::prelude::GetValue;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortController, ReadableStream, ReadableStreamDefaultReader, RequestCache};

/// Closes the connection when it is dropped.
pub struct Open(AbortController);

impl Drop for Open {
    fn drop(&mut self) {
        self.0.abort();
    }
}

async fn host_headers(store: Store) -> Result<Headers, JsValue> {
    let given = store.headers.get_value().call0(&JsValue::NULL)?;
    let given = JsFuture::from(Promise::resolve(&given)).await?;
    let headers = Headers::new();
    for pair in Object::entries(given.unchecked_ref()) {
        let pair: Array = pair.unchecked_into();
        let text = |index| pair.get(index).as_string().unwrap_or_default();
        headers.set(&text(0), &text(1));
    }
    Ok(headers)
}

/// For what is followed. A browser's cache would keep a 410 for good, and make tabs wait for each other.
pub async fn get(store: Store, url: &str, patience: f64) -> Result<(Response, Open), Fault> {
    send(store, url, RequestCache::NoStore, patience).await
}

/// `patience` is how many milliseconds the response may take to start.
async fn send(
    store: Store,
    url: &str,
    cache: RequestCache,
    patience: f64,
) -> Result<(Response, Open), Fault> {
    let open = Open(AbortController::new().map_err(|_| Fault::Unreachable)?);
    let request = Request::get(url)
        .headers(host_headers(store).await.map_err(|_| Fault::NoHeaders)?)
        .cache(cache)
        .abort_signal(Some(&open.0.signal()))
        .send();
    let response = within(patience, request).await.ok_or(Fault::NoAnswer)?;
    Ok((response.map_err(|_| Fault::Unreachable)?, open))
}

/// By its `Age`, if it has one.
pub fn current_at(response: &Response) -> Option<f64> {
    let seconds: f64 = response.headers().get("age")?.parse().ok()?;
    Some(now() - seconds * 1000.0)
}

/// For a file, where any status but a success is a fault.
pub async fn get_file(store: Store, url: &str) -> Result<(Response, Open), Fault> {
    let (response, open) = send(store, url, RequestCache::Default, 30_000.0).await?;
    if !response.ok() {
        return Err(Fault::Status(response.status()));
    }
    Ok((response, open))
}

/// The bytes of a stream. They stay in JavaScript's memory, from where they can be transferred.
pub struct Pieces {
    reader: ReadableStreamDefaultReader,
    _connection: Option<Open>,
}

impl Pieces {
    pub fn new(stream: &ReadableStream, connection: Option<Open>) -> Pieces {
        Pieces {
            reader: stream.get_reader().unchecked_into(),
            _connection: connection,
        }
    }

    pub fn of_response(response: &Response, connection: Open) -> Result<Pieces, Fault> {
        Ok(Pieces::new(
            &response.body().ok_or(Fault::Empty)?,
            Some(connection),
        ))
    }

    /// `None` at the end.
    pub async fn next(&self) -> Result<Option<Uint8Array>, Fault> {
        let read = JsFuture::from(self.reader.read()).await;
        let piece = read.and_then(|read| Reflect::get(&read, &"value".into()));
        Ok(piece.map_err(|_| Fault::BrokeOff)?.dyn_into().ok())
    }
}
