//! A node's NUMA zones, and its kubelet's policy on them.

use super::{Checked, Name};

api_structs! {
    struct NodeResourceTopology {
        "metadata" metadata: Name,
    }
}

impl Checked for NodeResourceTopology {}
