//! The views of Slotwise, for the standalone page and the custom elements alike.
//!
//! The TypeScript in `js/` calls `host`. `sources` load data through a `store`, which sends
//! requests to the `policy` in the worker. `pages` show the answers, using `components`.

mod bridge;
mod components;
mod host;
mod navigation;
mod pages;
mod policy;
mod route;
mod sources;
mod store;
mod tasks;
mod ui;
mod words;
