//! Pool counts and task verdicts, behind [`Site`].

mod clusters;
mod complete;
mod diff;
mod drift;
mod node_detail;
mod overlap;
mod pool_detail;
mod pool_findings;
mod pools;
mod reasons;
mod role;
mod site;
mod snapshot;
mod tally;
mod verdict;
mod waste;

pub use clusters::Discarded;
pub use complete::{Completion, Completions};
pub use diff::{Diff, PoolChange, PoolSize};
pub use drift::{CpuPlacement, Drift, Drifter, PreferencePatch};
pub use node_detail::{Membership, NodeDetail, NodeResource};
pub use overlap::{Overlap, Share};
pub use pool_detail::{Group, Holder, NodeSlots, PendingPod, PoolDetail, Startable};
pub use pools::{ClusterTotal, Count, Largest, Pool, PoolRef, Pools, SizeCount};
pub use reasons::{Reason, Refusal};
pub use role::Role;
pub use site::{Loading, Site, SpawnChoices};
pub use tally::Slots;
pub use verdict::{CheckOptions, FileKind, PodLine, Report, Verdict};
pub use waste::Waste;
