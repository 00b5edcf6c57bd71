//! What the TypeScript in `js/` calls.

mod events;
mod source;
mod unanswered;
mod view;
