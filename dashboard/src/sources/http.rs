//! Requests and streams that stop when they are dropped.

use super::LoadError;
use crate::store::Store;
use crate::tasks::{now, within};
use gloo_net::http::{Headers, Request, Response};
use js_sys::{Array, Object, Promise, Reflect, Uint8Array};
use leptos::prelude::GetValue;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortController, ReadableStream, ReadableStreamDefaultReader, RequestCache};

/// Closes the connection when dropped.
pub struct Connection(AbortController);

impl Drop for Connection {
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

/// Fetches without the browser's cache, for watches and polls. The cache would keep a 410 forever,
/// and would make tabs wait for each other.
pub async fn get(
    store: Store,
    url: &str,
    timeout: f64,
) -> Result<(Response, Connection), LoadError> {
    send(store, url, RequestCache::NoStore, timeout).await
}

/// `timeout` is how many milliseconds the response may take to start.
async fn send(
    store: Store,
    url: &str,
    cache: RequestCache,
    timeout: f64,
) -> Result<(Response, Connection), LoadError> {
    let connection = Connection(AbortController::new().map_err(|_| LoadError::Unreachable)?);
    let request = Request::get(url)
        .headers(
            host_headers(store)
                .await
                .map_err(|_| LoadError::NoHeaders)?,
        )
        .cache(cache)
        .abort_signal(Some(&connection.0.signal()))
        .send();
    let response = within(timeout, request).await.ok_or(LoadError::NoAnswer)?;
    Ok((response.map_err(|_| LoadError::Unreachable)?, connection))
}

/// When the response was current, according to its `Age` header.
pub fn current_at(response: &Response) -> Option<f64> {
    let seconds: f64 = response.headers().get("age")?.parse().ok()?;
    Some(now() - seconds * 1000.0)
}

/// Fetches a file. Any status other than a success is an error.
pub async fn get_file(store: Store, url: &str) -> Result<(Response, Connection), LoadError> {
    let (response, connection) = send(store, url, RequestCache::Default, 30_000.0).await?;
    if !response.ok() {
        return Err(LoadError::Status(response.status()));
    }
    Ok((response, connection))
}

/// The bytes of a stream. They stay in JavaScript's memory, from where they can be transferred.
pub struct Chunks {
    reader: ReadableStreamDefaultReader,
    _connection: Option<Connection>,
}

impl Chunks {
    pub fn new(stream: &ReadableStream, connection: Option<Connection>) -> Chunks {
        Chunks {
            reader: stream.get_reader().unchecked_into(),
            _connection: connection,
        }
    }

    pub fn of_response(response: &Response, connection: Connection) -> Result<Chunks, LoadError> {
        Ok(Chunks::new(
            &response.body().ok_or(LoadError::Empty)?,
            Some(connection),
        ))
    }

    /// `None` at the end.
    pub async fn next(&self) -> Result<Option<Uint8Array>, LoadError> {
        let read = JsFuture::from(self.reader.read()).await;
        let chunk = read.and_then(|read| Reflect::get(&read, &"value".into()));
        Ok(chunk.map_err(|_| LoadError::Interrupted)?.dyn_into().ok())
    }
}
