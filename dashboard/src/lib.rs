//! The views of Slotwise, for the standalone page and the custom elements alike.
//!
//! The TypeScript in `js/` calls `host`. `sources` feed a `store`, which holds no site itself: it
//! sends requests to the `policy`. `pages` show its answers, and are made of `components`.

mod bridge;
mod components;
mod host;
mod pages;
mod place;
mod policy;
mod route;
mod sources;
mod store;
mod tasks;
mod ui;
mod words;
