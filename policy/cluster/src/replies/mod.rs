//! Reads what a Determined master's API and the `det` command print. Neither names its kind, so each
//! reply is told by its keys.

mod agents;
mod database;
mod shapes;

pub use database::{Database, Workspace};

use crate::agents::Fleet;
use serde::{Deserialize, Serialize};
use shapes::{Pagination, Reply};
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

#[derive(Serialize, Deserialize)]
pub struct SavedFleet {
    kind: String,
    pub manager: Option<String>,
    pub fleet: Fleet,
}

impl SavedFleet {
    pub fn json(manager: Option<&str>, fleet: &Fleet) -> String {
        let saved = SavedFleet {
            kind: FLEET_KIND.to_owned(),
            manager: manager.map(str::to_owned),
            fleet: fleet.clone(),
        };
        serde_json::to_string(&saved).unwrap_or_default()
    }
}

/// The replies in one dump.
#[derive(Default)]
pub struct Replies {
    agents: agents::Reading,
    pub saved: Vec<SavedFleet>,
    pub database: Database,
    /// A list of agents has begun.
    pub has_begun: bool,
}

/// Whether a document is a reply, and not a config that happens to share a key with one.
pub fn is_reply(document: &YamlNode) -> bool {
    let is_row = |row: &YamlNode| row.has("agent_id") || row.has("num_slots");
    let is_beside =
        |key: &str| ["pagination", "resourcePoolName", "workspaceId", "error"].contains(&key);
    let mut keys = document.entries().iter().map(|entry| entry.key.as_str());
    let pools = document.get("resourcePools").items();
    document.items().first().is_some_and(is_row)
        || document.get("kind").text() == FLEET_KIND
        || (keys.len() > 0
            && keys.all(|key| LISTS.contains(&key) || is_beside(key))
            && !pools.iter().any(|pool| pool.has("pool_name")))
}

/// For a text that cannot be parsed, such as a reply that was cut short.
pub fn starts_like_a_reply(text: &str) -> bool {
    let start = text.trim_start_matches(|c: char| c.is_whitespace() || "\u{feff}{[\"".contains(c));
    let mut keys = LISTS.iter().chain(&["agent_id", "id"]);
    keys.any(|key| {
        start
            .strip_prefix(key)
            .is_some_and(|it| it.starts_with('"'))
    })
}

impl Replies {
    pub fn is_empty(&self) -> bool {
        self.agents.is_empty() && self.saved.is_empty() && self.database.is_empty()
    }

    /// `None` if no reply is about agents or pools.
    pub fn take_fleet(&mut self) -> Option<Fleet> {
        Some(std::mem::take(&mut self.agents).finish()).filter(Fleet::is_loaded)
    }

    /// An item of a list that has no kind. Returns whether it is a reply's.
    pub fn item(&mut self, json: &[u8]) -> Result<bool, Finding> {
        let is_own = self.agents.item(json)?;
        self.has_begun |= is_own;
        Ok(is_own)
    }

    pub fn saved_fleet(&mut self, json: &[u8]) -> Result<(), Finding> {
        let saved: SavedFleet = serde_json::from_slice(json).map_err(unreadable)?;
        if !saved.fleet.agents().iter().all(|agent| agent.is_sound()) {
            return Err(unreadable("an agent's slots do not add up"));
        }
        self.saved.push(saved);
        Ok(())
    }

    /// A whole object that has no kind, less the agents that went to `item`. Returns whether it is a reply.
    pub fn object(&mut self, json: &str) -> Result<bool, Finding> {
        let Ok(reply) = slotwise_json::read::<Reply<'_>>(json.as_bytes()) else {
            return Ok(false);
        };
        if let Some(error) = &reply.error {
            return Err(refusal(error.code, &error.error));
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
        is_whole(reply.pagination.as_ref(), listed).map(|()| true)
    }
}

/// A page would count as all there is, and so give wrong numbers.
fn is_whole(pagination: Option<&Pagination>, listed: usize) -> Result<(), Finding> {
    match pagination {
        Some(Pagination { total }) if *total > listed as i64 => {
            let message = format!("This is one page of the master's reply: {listed} of {total}.");
            let finding = Code::Truncated.anywhere(message);
            Err(finding.help("Nothing was loaded. Ask again with `?limit=0`."))
        }
        _ => Ok(()),
    }
}

fn refusal(code: i64, said: &str) -> Finding {
    let (cause, help) = match code {
        UNAUTHENTICATED => (
            "the token has expired, or is not valid",
            "Run `det user login`, and ask again.",
        ),
        PERMISSION_DENIED => (
            "this user may not read that",
            "Ask as a user who can view the cluster.",
        ),
        _ => ("the request failed", "Check the path, and ask again."),
    };
    let message = format!(
        "This is the master's error, and not its data: {cause} ({}).",
        words::quote(said)
    );
    Code::WrongKind.anywhere(message).help(help)
}

/// Leaving one agent out would make every count wrong in silence.
fn unreadable(cause: impl std::fmt::Display) -> Finding {
    let finding = Code::BadObject.anywhere(format!("An agent cannot be read: {cause}."));
    finding.error().help("Nothing was loaded.")
}

pub fn web_page() -> Finding {
    Code::WrongKind
        .anywhere("This is a web page, such as a login page, and not JSON.")
        .help("Nothing was loaded. Sign in, check the URL, and ask again.")
}

pub fn cut_off() -> Finding {
    Code::Truncated
        .anywhere("This reply is cut off: it ends in the middle of the agents.")
        .help("Nothing was loaded. Ask the master again.")
}
