//! A request that a component repeats whenever the site changes.

use super::Store;
use crate::policy::Sliced;
use crate::tasks::{now, rerun};
use leptos::prelude::*;
use slotwise_api::Ask;

/// An answer is discarded if the site changed while it was computed, but only for this many
/// milliseconds. Without a limit, a steady stream of events would leave a view without an answer.
const DISCARD_FOR: f64 = 250.0;

pub trait Question: Ask<Answer: Sliced> + Clone + PartialEq + Send + Sync + 'static {}

impl<Q: Ask<Answer: Sliced> + Clone + PartialEq + Send + Sync + 'static> Question for Q {}

type Shared<Q> = <<Q as Ask>::Answer as Sliced>::Shared;

#[derive(Clone)]
pub struct Answered<Q: Question> {
    pub question: Q,
    pub answer: Shared<Q>,
    /// How many times the host had changed the inputs when the question was asked.
    loads: u64,
}

/// Asks again when the question or the site changes, with one request under way at a time. An
/// answer whose question has changed in the meantime is dropped.
#[derive(Clone)]
pub struct Query<Q: Question> {
    store: Store,
    latest: RwSignal<Option<Answered<Q>>>,
}

impl<Q: Question> Copy for Query<Q> {}

impl<Q: Question> Query<Q> {
    pub fn new(store: Store, question: impl Fn() -> Q + Send + Sync + 'static) -> Query<Q> {
        let question = Signal::derive(question);
        let latest = RwSignal::new(None);
        let track = move || {
            question.with(|_| ());
            store.version.track();
            store.busy.track();
        };
        rerun(track, async move || {
            if let Some(answered) = ask(store, question).await {
                latest.set(Some(answered));
            }
        });
        Query { store, latest }
    }

    /// The last answer, which stays until the next answer arrives.
    pub fn latest(self) -> Option<Answered<Q>> {
        self.latest.get()
    }

    /// The last answer, unless the host has changed the inputs since.
    pub fn current(self) -> Option<Answered<Q>> {
        self.store.busy.track();
        let loads = self.store.lag.read_value().loads;
        self.latest().filter(|latest| latest.loads == loads)
    }

    pub fn answer(self) -> Signal<Option<Shared<Q>>> {
        Signal::derive(move || Some(self.latest.read().as_ref()?.answer.clone()))
    }
}

/// Returns `None` if the question or the inputs change, because that change starts another run.
async fn ask<Q: Question>(store: Store, question: Signal<Q>) -> Option<Answered<Q>> {
    if store.busy.get_untracked() {
        return None;
    }
    let (asked, loads) = (question.get_untracked(), store.lag.read_value().loads);
    let start = now();
    loop {
        let changes = store.lag.read_value().sent;
        let answer = store.policy.ask_in_slices(asked.clone()).await;
        if store.lag.read_value().loads != loads || question.get_untracked() != asked {
            return None;
        }
        if store.lag.read_value().sent == changes || now() - start > DISCARD_FOR {
            return Some(Answered {
                question: asked,
                answer: answer.share(),
                loads,
            });
        }
    }
}
