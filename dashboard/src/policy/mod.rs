//! Typed requests to a site in `policy.wasm`, which `js/policy/` runs in a worker or in the page.
//!
//! A request is sent at the call, not at the first `await`, and answers come in that order.

mod dump;
mod sliced;

pub use dump::Dump;
pub use sliced::Sliced;

use crate::bridge::{self, RemoteSite, Reply, json};
use crate::tasks::TimeSlicer;
use js_sys::{Promise, Uint8Array};
use leptos::prelude::*;
use serde::de::DeserializeOwned;
use slotwise_api::{Ask, JsonFile, Request};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::Blob;

#[derive(Clone, Copy)]
pub struct Policy {
    site: StoredValue<RemoteSite, LocalStorage>,
    /// Why the policy has stopped answering. Open requests then never resolve, and the page shows
    /// this text in place of its views.
    pub failure: RwSignal<Option<String>>,
}

impl Policy {
    pub fn open() -> Policy {
        Policy {
            site: StoredValue::new_local(bridge::open_site()),
            failure: RwSignal::new(None),
        }
    }

    pub fn close(self) {
        self.site.read_value().close();
    }

    pub fn use_server(self, server: &JsValue) {
        self.site.read_value().use_server(server);
        self.failure.set(None);
    }

    pub fn is_closed(self) -> bool {
        self.site.is_disposed()
    }

    /// Sends a request, and ignores its answer.
    pub fn tell(self, request: impl Into<Request>) {
        self.site
            .try_with_value(|site| site.tell(&json(&request.into())));
    }

    pub fn ask<Q: Ask<Answer: DeserializeOwned>>(
        self,
        request: Q,
    ) -> impl Future<Output = Q::Answer> {
        self.ask_with(request, None)
    }

    pub fn ask_with<Q: Ask<Answer: DeserializeOwned>>(
        self,
        request: Q,
        bytes: Option<Uint8Array>,
    ) -> impl Future<Output = Q::Answer> {
        let sent = self.send(request.into(), bytes, &[]);
        async move {
            let reply: Reply = self.receive(sent).await.unchecked_into();
            self.or_fail(serde_json::from_str(&reply.json())).await
        }
    }

    /// Parses a long answer in several short tasks, so that the page stays responsive.
    pub async fn ask_in_slices<Q: Ask<Answer: Sliced>>(self, request: Q) -> Q::Answer {
        let sent = self.send(request.into(), None, Q::Answer::LISTS);
        let reply: Reply = self.receive(sent).await.unchecked_into();
        let mut slicer = TimeSlicer::start();
        let mut answer: Q::Answer = self.or_fail(serde_json::from_str(&reply.json())).await;
        for slice in reply.slices() {
            slicer.step().await;
            self.or_fail(answer.add_slice(&slice.list(), &slice.json()))
                .await;
        }
        answer
    }

    /// Gets a file as a Blob, so that its text is never copied into this module's memory.
    pub fn ask_for_file(self, request: impl Ask<Answer = JsonFile>) -> impl Future<Output = Blob> {
        let request: Request = request.into();
        let sent = self.site.read_value().ask_for_file(&json(&request));
        async move { self.receive(sent).await.unchecked_into() }
    }

    fn send(self, request: Request, bytes: Option<Uint8Array>, lists: &[&str]) -> Promise {
        self.site
            .read_value()
            .ask(&json(&request), bytes, &json(&lists))
    }

    async fn receive(self, sent: Promise) -> JsValue {
        let reply = JsFuture::from(sent).await;
        let explain =
            |error: JsValue| String::from(error.unchecked_into::<js_sys::Error>().message());
        self.or_fail(reply.map_err(explain)).await
    }

    async fn or_fail<T>(self, result: Result<T, impl ToString>) -> T {
        match result {
            Ok(value) => value,
            Err(why) => {
                self.failure.try_set(Some(why.to_string()));
                std::future::pending().await
            }
        }
    }
}
