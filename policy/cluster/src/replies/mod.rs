//! Reads the replies of a Determined master's API, and the output of the `det` command. Neither has a `kind` field, so
//! each reply is recognised by its keys.

mod agents;
mod database;
mod fields;

pub use database::{Database, Workspace};

use crate::agents::Fleet;
use fields::{Pagination, Reply};
use serde::{Deserialize, Serialize};
use slotwise_document::{Code, Finding, YamlNode, words};

/// The kind of the item that holds a fleet in a snapshot.
pub const FLEET_KIND: &str = "SlotwiseAgents";
const UNAUTHENTICATED: i64 = 16;
const PERMISSION_DENIED: i64 = 7;

const LISTS: [&str; 6] = [
    "agents",
    "resourcePools",
    "workspaces",
    "templates",
    "workspaceIds",
    "namespaceBindings",
];

/// The item that holds one manager's agents in a snapshot.
#[derive(Serialize, Deserialize)]
pub struct SavedFleet {
    kind: String,
    pub manager: Option<String>,
    pub fleet: Fleet,
}

impl SavedFleet {
    pub fn new(manager: Option<&str>, fleet: &Fleet) -> SavedFleet {
        SavedFleet {
            kind: FLEET_KIND.to_owned(),
            manager: manager.map(str::to_owned),
            fleet: fleet.clone(),
        }
    }
}

/// The replies in one dump.
#[derive(Default)]
pub struct Replies {
    agents: agents::FleetBuilder,
    pub saved: Vec<SavedFleet>,
    pub database: Database,
    /// A list of agents has begun.
    pub has_begun: bool,
}

/// Whether a document is a reply, and not a config that happens to share a key with one.
pub fn is_reply(document: &YamlNode) -> bool {
    let is_row = |row: &YamlNode| row.has("agent_id") || row.has("num_slots");
    let is_other_reply_key =
        |key: &str| ["pagination", "resourcePoolName", "workspaceId", "error"].contains(&key);
    let mut keys = document.entries().iter().map(|entry| entry.key.as_str());
    let pools = document.get("resourcePools").items();
    document.items().first().is_some_and(is_row)
        || document.get("kind").text() == FLEET_KIND
        || (keys.len() > 0
            && keys.all(|key| LISTS.contains(&key) || is_other_reply_key(key))
            && !pools.iter().any(|pool| pool.has("pool_name")))
}

/// Whether a text starts as a reply does. This works on text that cannot be parsed, such as a truncated reply.
pub fn starts_like_a_reply(text: &str) -> bool {
    let start = text.trim_start_matches(|c: char| c.is_whitespace() || "\u{feff}{[\"".contains(c));
    let mut keys = LISTS.iter().chain(&["agent_id", "id"]);
    keys.any(|key| {
        start
            .strip_prefix(key)
            .is_some_and(|rest| rest.starts_with('"'))
    })
}

impl Replies {
    pub fn is_empty(&self) -> bool {
        self.agents.is_empty() && self.saved.is_empty() && self.database.is_empty()
    }

    /// Takes the agents and pools that were read. `None` if no reply had any.
    pub fn take_fleet(&mut self) -> Option<Fleet> {
        Some(std::mem::take(&mut self.agents).finish()).filter(Fleet::is_loaded)
    }

    /// Reads a list item that has no `kind`. Returns whether the item belongs to a reply.
    pub fn item(&mut self, json: &[u8]) -> Result<bool, Finding> {
        let is_reply_item = self.agents.item(json)?;
        self.has_begun |= is_reply_item;
        Ok(is_reply_item)
    }

    pub fn saved_fleet(&mut self, json: &[u8]) -> Result<(), Finding> {
        let saved: SavedFleet = serde_json::from_slice(json).map_err(unreadable)?;
        let listed = saved.fleet.listed_agents.iter().flatten();
        let mut agents = saved.fleet.agents().iter().chain(listed);
        if !agents.all(|agent| agent.is_consistent()) {
            return Err(unreadable("its slot counts do not add up"));
        }
        self.saved.push(saved);
        Ok(())
    }

    /// Reads a top-level object that has no `kind`. Streamed agents have already gone to `item`. Returns whether the
    /// object is a reply.
    pub fn object(&mut self, json: &str) -> Result<bool, Finding> {
        let Ok(reply) = slotwise_json::read::<Reply<'_>>(json.as_bytes()) else {
            return Ok(false);
        };
        if let Some(error) = &reply.error {
            return Err(master_error(error.code, &error.error));
        }
        let listed = match (&reply.agents, &reply.pools) {
            (Some(agents), _) => {
                for agent in agents {
                    self.item(agent.0.as_bytes())?;
                }
                self.agents.end_list()
            }
            (_, Some(pools)) if pools.iter().all(|pool| !pool.name.is_empty()) => {
                self.agents.add_pools(pools);
                pools.len()
            }
            _ => match self.database.read(&reply)? {
                Some(listed) => listed,
                None => return Ok(false),
            },
        };
        check_not_paged(reply.pagination.as_ref(), listed).map(|()| true)
    }
}

/// Refuses one page of a longer reply, because the page would count as the whole list and give wrong numbers.
fn check_not_paged(pagination: Option<&Pagination>, listed: usize) -> Result<(), Finding> {
    match pagination {
        Some(Pagination { total }) if *total > listed as i64 => {
            let message = format!(
                "This is only one page of the Determined master's reply: it has {listed} of {total} items."
            );
            let finding = Code::Truncated.anywhere(message);
            Err(finding.help(format!(
                "Nothing was loaded. Repeat the request with `?limit={total}` to get all items."
            )))
        }
        _ => Ok(()),
    }
}

fn master_error(code: i64, error_text: &str) -> Finding {
    let (cause, help) = match code {
        UNAUTHENTICATED => (
            "the token has expired, or is not valid",
            "Run `det user login`, then repeat the request.",
        ),
        PERMISSION_DENIED => (
            "your user does not have permission for the request",
            "Repeat the request as a user who can view the cluster.",
        ),
        _ => (
            "the request failed",
            "Check the URL's path, then repeat the request.",
        ),
    };
    let message = format!(
        "The Determined master returned an error instead of data: {cause} ({}).",
        words::quote(error_text)
    );
    Code::WrongKind.anywhere(message).help(help)
}

/// Refuses the whole reply, because leaving one agent out would silently make the counts wrong.
fn unreadable(cause: impl std::fmt::Display) -> Finding {
    let finding = Code::BadObject.anywhere(format!("A Determined agent cannot be read: {cause}."));
    finding
        .error()
        .help("Nothing was loaded. Get the list of agents again.")
}

pub fn web_page() -> Finding {
    Code::WrongKind
        .anywhere("This is a web page, such as a login page, and not JSON.")
        .help("Nothing was loaded. Sign in, check the URL, then repeat the request.")
}

pub fn cut_off() -> Finding {
    Code::Truncated
        .anywhere("The Determined master's reply is cut off in the middle of the list of agents.")
        .help("Nothing was loaded. Repeat the request.")
}
