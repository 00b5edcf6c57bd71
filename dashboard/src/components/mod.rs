//! The pieces that pages are made of.

pub mod changes;
mod controls;
mod editor;
mod layout;
mod link;
mod more;
mod pods;
mod problems;
mod queue;
pub mod slots;
pub mod table;
mod text;

pub use controls::{Button, Choice, CopyButton, Select, SuggestingField, Switch};
pub use editor::{Checked, CodeEditor, Editor};
pub use layout::{DetailHeading, Heading, Panel, ScreenReaderHeading, UsageNote, if_loaded};
pub use link::Link;
pub use more::{Limit, ShowMore};
pub use pods::{Blockers, NodeName, PodName};
pub use problems::{LinePosition, Problems};
pub use queue::QueueFacts;
pub use text::{Assumptions, Conditions, Note, Prose, Snippet, Stat};
