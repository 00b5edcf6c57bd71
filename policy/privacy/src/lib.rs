//! Decides what is private. The other crates apply these decisions, and `docs/privacy.md` explains them to users.
//!
//! | input | rule | module |
//! | --- | --- | --- |
//! | A pool config | Only the fields that the table lists are public. | `shared_config.table` |
//! | A checked file | The fields that can hold secrets are private. | `fields` |
//! | A cluster | Only the fields that a rule reads are kept. Two of them are free text, and are rewritten. | `cluster` |
//! | Any text | A value that looks like a credential is private, wherever it is. | `credentials` |

mod cluster;
mod credentials;
mod fields;
mod scanner;
mod text;

pub use cluster::{digest, without_credentials};
pub use fields::private_from;
pub use text::{Audience, lines_like_secrets, masked};

/// What an answer says in place of a private value.
pub const WITHHELD: &str = "withheld";

/// The field table of everything that is public in a pool config.
pub const SHARED_CONFIG_FIELDS: &str = include_str!("shared_config.table");
