//! Leptos compiles its machinery again for each closure that it is given. These box the closure
//! first, so that the download has one copy for each type of value.

use leptos::prelude::*;
use std::sync::Arc;

type Shared<T> = Arc<dyn Fn() -> T + Send + Sync>;

pub fn memo<T: PartialEq + Send + Sync + 'static>(
    compute: impl Fn() -> T + Send + Sync + 'static,
) -> Memo<T> {
    #[inline(never)]
    fn new<T: PartialEq + Send + Sync + 'static>(compute: Shared<T>) -> Memo<T> {
        Memo::new(move |_| compute())
    }
    new(Arc::new(compute))
}

pub fn derived<T: Send + Sync + 'static>(
    compute: impl Fn() -> T + Send + Sync + 'static,
) -> Signal<T> {
    #[inline(never)]
    fn new<T: Send + Sync + 'static>(compute: Shared<T>) -> Signal<T> {
        Signal::derive(move || compute())
    }
    new(Arc::new(compute))
}

pub fn effect(run: impl Fn() + 'static) {
    #[inline(never)]
    fn new(run: Box<dyn Fn()>) {
        Effect::new(run);
    }
    new(Box::new(run));
}

/// A part of a view that is made again when what it reads changes.
pub fn live<V: IntoView + 'static>(make: impl Fn() -> V + Send + Sync + 'static) -> AnyView {
    #[inline(never)]
    fn new(make: Shared<AnyView>) -> AnyView {
        (move || make()).into_any()
    }
    new(Arc::new(move || make().into_any()))
}

/// A view for each key, which stays for as long as its key does.
pub fn keyed(
    keys: impl Fn() -> Vec<String> + Send + Sync + 'static,
    make: impl Fn(String) -> AnyView + Send + Sync + 'static,
) -> AnyView {
    #[inline(never)]
    fn new(
        keys: Shared<Vec<String>>,
        make: Arc<dyn Fn(String) -> AnyView + Send + Sync>,
    ) -> AnyView {
        view! { <For each=move || keys() key=String::clone children=move |key| make(key) /> }
            .into_any()
    }
    new(Arc::new(keys), Arc::new(make))
}

pub trait Views {
    /// Many views as one.
    fn joined(self) -> AnyView;
}

impl<I: Iterator<Item: IntoView + 'static>> Views for I {
    fn joined(self) -> AnyView {
        self.map(IntoAny::into_any).collect::<Vec<_>>().into_any()
    }
}
