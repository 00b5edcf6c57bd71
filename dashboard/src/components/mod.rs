//! The pieces that pages are made of.

mod controls;
mod editor;
mod layout;
mod link;
mod problems;
pub mod slots;
pub mod table;
mod text;

pub use controls::{Button, Choice, CopyButton, Select, Switch};
pub use editor::{Checked, CodeEditor, Editor};
pub use layout::{DetailHeading, Heading, Panel, UnseenHeading};
pub use link::Link;
pub use problems::{Place, Problems};
pub use text::{Note, Prose, Snippet, Stat};
