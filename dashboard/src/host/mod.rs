//! What the TypeScript in `js/` calls.

mod events;
mod page_site;
mod server;
mod source;
mod unanswered;
mod view;
