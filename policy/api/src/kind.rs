//! The kinds of Kubernetes object that a cluster is made of.

use serde::{Deserialize, Serialize};

macro_rules! kinds {
    ($($name:ident: $api_version:literal, $plural:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Kind {
            $($name,)*
        }

        impl Kind {
            pub const ALL: [Kind; [$($plural),*].len()] = [$(Kind::$name),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Kind::$name => stringify!($name),)*
                }
            }

            /// The version, after the API group if it has one.
            pub fn api_version(self) -> &'static str {
                match self {
                    $(Kind::$name => $api_version,)*
                }
            }

            /// The name in API paths and RBAC rules.
            pub fn plural(self) -> &'static str {
                match self {
                    $(Kind::$name => $plural,)*
                }
            }
        }
    };
}

kinds! {
    Node: "v1", "nodes";
    Pod: "v1", "pods";
    Namespace: "v1", "namespaces";
}

impl Kind {
    pub fn named(name: &str) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// Where an API server lists every object of the kind.
    pub fn path(self) -> String {
        let has_group = self.api_version().contains('/');
        let root = if has_group { "apis" } else { "api" };
        format!("/{root}/{}/{}", self.api_version(), self.plural())
    }
}
