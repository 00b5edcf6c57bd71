//! Polls a Determined master, and passes its agents on. The last good ones outlast a failure.

use super::api;
use crate::master::{Failure, Master};
use crate::print;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use slotwise_policy::Site;
use std::time::{Duration, Instant};
use tokio::sync::watch;

pub const ROUTE: &str = "/agents.json";
/// Its value says why the numbers are no longer current.
pub const STALE: HeaderName = HeaderName::from_static("slotwise-stale");
const EVERY: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Polled {
    last_good: Option<(Bytes, Instant)>,
    failure: Option<Failure>,
}

pub fn open(master: Master, manager: String) -> watch::Receiver<Polled> {
    let (sender, receiver) = watch::channel(Polled::default());
    tokio::spawn(follow(master, manager, sender));
    receiver
}

async fn follow(master: Master, manager: String, sender: watch::Sender<Polled>) {
    let mut failures = 0;
    loop {
        let (mut site, mut polled) = (Site::default(), sender.borrow().clone());
        let failure = master.poll(&mut site, Some(&manager)).await.err();
        match failure {
            None => polled.last_good = Some((site.shareable_agents().into(), Instant::now())),
            Some(new) if failure != polled.failure => print::warn(&format!("{manager}: {new}")),
            Some(_) => {}
        }
        sender.send_replace(Polled { failure, ..polled });
        failures = failure.map_or(0, |_| failures + 1);
        let backoff = LONGEST_WAIT.min(Duration::from_millis(500 << failures.min(7)));
        tokio::time::sleep(failure.map_or(EVERY, |_| backoff)).await;
    }
}

pub async fn read(State(mut receiver): State<watch::Receiver<Polled>>) -> Response {
    let has_tried = |polled: &Polled| polled.last_good.is_some() || polled.failure.is_some();
    let polled = receiver.wait_for(has_tried).await.map(|it| it.clone());
    let Polled { last_good, failure } = polled.unwrap_or_default();
    let why = failure.map(|failure| failure.to_string());
    let mut response = match last_good {
        Some((body, since)) => {
            let kind = (header::CONTENT_TYPE, "application/json".to_owned());
            (
                [kind, (header::AGE, since.elapsed().as_secs().to_string())],
                body,
            )
                .into_response()
        }
        None => api::status(
            StatusCode::SERVICE_UNAVAILABLE,
            why.as_deref().unwrap_or_default(),
        ),
    };
    let why = why.and_then(|why| HeaderValue::from_str(&why).ok());
    response.headers_mut().extend(why.map(|why| (STALE, why)));
    let exposed = HeaderValue::from_static("age, slotwise-stale");
    response
        .headers_mut()
        .insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
    response
}
