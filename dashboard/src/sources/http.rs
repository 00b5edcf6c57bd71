//! Requests and streams that stop when they are dropped, and that never hold the main thread for long.

use crate::bridge::{now, sleep};
use crate::store::Store;
use futures::future::{Either, select};
use gloo_net::http::{Request, Response};
use js_sys::{Array, Object, Promise, Reflect, Uint8Array};
use leptos::prelude::GetValue;
use std::pin::pin;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortController, ReadableStream, ReadableStreamDefaultReader};

const PIECE: u32 = 512 << 10;
/// How long to work before the page gets a turn, in milliseconds.
const SLICE: f64 = 25.0;

/// `None` if it takes longer.
pub async fn within<T>(milliseconds: f64, task: impl Future<Output = T>) -> Option<T> {
    match select(pin!(task), pin!(sleep(milliseconds))).await {
        Either::Left((result, _)) => Some(result),
        Either::Right(_) => None,
    }
}

/// Closes the connection when it is dropped.
pub struct Open(AbortController);

impl Drop for Open {
    fn drop(&mut self) {
        self.0.abort();
    }
}

pub async fn get(store: Store, url: &str, patience: f64) -> Result<(Response, Open), String> {
    let open = Open(AbortController::new().map_err(|_| "this browser cannot make the request")?);
    let headers = gloo_net::http::Headers::new();
    if let Some(give) = store.headers.get_value() {
        let given = JsFuture::from(Promise::resolve(
            &give.call0(&JsValue::NULL).unwrap_or_default(),
        ))
        .await;
        for pair in Object::entries(
            given
                .map_err(|_| "the page could not supply its request headers")?
                .unchecked_ref(),
        ) {
            let [name, value] = [0, 1].map(|index| {
                pair.unchecked_ref::<Array>()
                    .get(index)
                    .as_string()
                    .unwrap_or_default()
            });
            headers.set(&name, &value);
        }
    }
    let request = Request::get(url)
        .headers(headers)
        .abort_signal(Some(&open.0.signal()))
        .send();
    match within(patience, request).await {
        Some(Ok(response)) => Ok((response, open)),
        Some(Err(_)) => {
            Err("the server cannot be reached, or does not allow this page's origin".to_owned())
        }
        None => Err("the server does not answer".to_owned()),
    }
}

pub struct Pieces {
    reader: ReadableStreamDefaultReader,
    rest: Uint8Array,
    rested_at: f64,
}

impl Pieces {
    pub fn new(stream: Option<ReadableStream>) -> Result<Pieces, String> {
        let reader = stream
            .ok_or("the answer is empty")?
            .get_reader()
            .unchecked_into();
        Ok(Pieces {
            reader,
            rest: Uint8Array::new_with_length(0),
            rested_at: now(),
        })
    }

    /// `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, String> {
        if now() - self.rested_at > SLICE {
            sleep(0.0).await;
            self.rested_at = now();
        }
        while self.rest.length() == 0 {
            let read = JsFuture::from(self.reader.read())
                .await
                .map_err(|_| "it broke off while it was being read")?;
            let Ok(chunk) = Reflect::get(&read, &"value".into())
                .unwrap_or_default()
                .dyn_into()
            else {
                return Ok(None);
            };
            self.rest = chunk;
        }
        let piece = self.rest.subarray(0, PIECE).to_vec();
        self.rest = self.rest.subarray(PIECE, self.rest.length());
        Ok(Some(piece))
    }
}
