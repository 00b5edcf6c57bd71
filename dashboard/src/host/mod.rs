//! What the TypeScript in `js/` calls.

mod events;
mod page_site;
mod source;
mod unanswered;
mod view;
