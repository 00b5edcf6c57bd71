//! What the TypeScript in `js/` calls.

mod source;
mod view;
