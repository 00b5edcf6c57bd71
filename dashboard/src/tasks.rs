//! Timers, and helpers that split long work into short tasks. Times are in milliseconds.

use crate::bridge;
use futures::StreamExt;
use futures::channel::mpsc;
use futures::future::{AbortHandle, Either, FutureExt, LocalBoxFuture, abortable, select};
use leptos::prelude::*;
use std::pin::pin;
use wasm_bindgen_futures::{JsFuture, spawn_local};

/// How long to work before yielding to the browser.
const SLICE: f64 = 10.0;

pub fn now() -> f64 {
    js_sys::Date::now()
}

pub async fn sleep(milliseconds: f64) {
    gloo_timers::future::TimeoutFuture::new(milliseconds as u32).await;
}

/// Yields to the browser. Unlike a timer, this is not slowed in a hidden tab.
pub async fn next_task() {
    drop(JsFuture::from(bridge::next_task()).await);
}

/// Waits for a frame of the caller's own, so that the page's large parts are laid out one by one.
pub async fn turn_to_draw() {
    drop(JsFuture::from(bridge::turn_to_draw()).await);
}

/// How many of a list's `total` items to draw. The number grows by `step` with each frame.
pub fn drawn_so_far(total: Memo<usize>, step: usize) -> RwSignal<usize> {
    let drawn = RwSignal::new(step);
    let grow = async move || {
        while drawn.get_untracked() < total.get_untracked() {
            turn_to_draw().await;
            *drawn.write() += step;
        }
    };
    rerun(move || _ = total.get(), grow);
    drawn
}

/// Runs the task with a timeout. Returns `None` if the time runs out.
pub async fn within<T>(milliseconds: f64, task: impl Future<Output = T>) -> Option<T> {
    match select(pin!(task), pin!(sleep(milliseconds))).await {
        Either::Left((result, _)) => Some(result),
        Either::Right(_) => None,
    }
}

/// Cuts a long loop into short tasks.
pub struct TimeSlicer {
    yielded_at: f64,
}

impl TimeSlicer {
    pub fn start() -> TimeSlicer {
        TimeSlicer { yielded_at: now() }
    }

    pub async fn step(&mut self) {
        if now() - self.yielded_at > SLICE {
            next_task().await;
            self.yielded_at = now();
        }
    }
}

pub fn spawn(task: LocalBoxFuture<'static, ()>) -> AbortHandle {
    let (task, handle) = abortable(task);
    spawn_local(task.map(drop));
    handle
}

/// Runs `job` now and after each change of what `track` reads, until the component is removed. Runs
/// never overlap, and all changes during a run cause only one more run.
pub fn rerun(track: impl Fn() + 'static, mut job: impl AsyncFnMut() + 'static) {
    let (mut wake, mut wakes) = mpsc::channel(0);
    Effect::new(move || {
        track();
        // The channel is full if a run is due already.
        _ = wake.try_send(());
    });
    let running = spawn(Box::pin(async move {
        while wakes.next().await.is_some() {
            job().await;
        }
    }));
    on_cleanup(move || running.abort());
}
