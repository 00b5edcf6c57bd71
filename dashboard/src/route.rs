//! The routes in the standalone page's URL. Users save links, so these spellings must never change.

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Route {
    Pools,
    Pool {
        manager: String,
        name: String,
    },
    Node {
        manager: String,
        name: String,
    },
    /// The validator, on a pod of the cluster.
    Pod(PodId),
    Workload(WorkloadId),
    Workloads,
    Attention,
    /// The nodes and workloads behind a part of the first page's summary.
    Gpus,
    Pending,
    Teams,
    Validator,
    Overlap,
    Waste,
    Drift,
    Plan,
    WhatIf,
    Data,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PodId {
    pub manager: String,
    pub namespace: String,
    pub name: String,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct WorkloadId {
    pub manager: String,
    pub namespace: String,
    pub kind: String,
    pub name: String,
}

pub struct View {
    pub route: Route,
    path: &'static str,
    pub title: &'static str,
    /// The tab of the navigation bar that this view belongs to.
    pub tab: Route,
}

const fn view(route: Route, path: &'static str, title: &'static str, tab: Route) -> View {
    View {
        route,
        path,
        title,
        tab,
    }
}

pub static VIEWS: [View; 13] = [
    view(Route::Pools, "pools", "Pools", Route::Pools),
    view(
        Route::Attention,
        "attention",
        "Needs attention",
        Route::Pools,
    ),
    view(Route::Gpus, "gpus", "GPUs", Route::Pools),
    view(Route::Overlap, "overlap", "Overlap", Route::Pools),
    view(Route::Workloads, "workloads", "Workloads", Route::Workloads),
    view(Route::Pending, "pending", "Pending", Route::Pending),
    view(Route::Teams, "teams", "Teams", Route::Teams),
    view(Route::Waste, "waste", "Waste", Route::Waste),
    view(Route::Drift, "cpu-work", "CPU work", Route::Waste),
    view(Route::Plan, "plan", "Plan", Route::Plan),
    view(Route::WhatIf, "what-if", "What if", Route::Plan),
    view(Route::Validator, "validator", "Validator", Route::Validator),
    view(Route::Data, "data", "Data", Route::Data),
];

pub fn encode(text: &str) -> String {
    js_sys::encode_uri_component(text).into()
}

fn decode(part: &str) -> String {
    js_sys::decode_uri_component(part).map_or_else(|_| part.to_owned(), String::from)
}

impl Route {
    pub fn pool(manager: &str, name: &str) -> Route {
        Route::Pool {
            manager: manager.to_owned(),
            name: name.to_owned(),
        }
    }

    pub fn node(manager: &str, name: &str) -> Route {
        Route::Node {
            manager: manager.to_owned(),
            name: name.to_owned(),
        }
    }

    pub fn pod(manager: &str, namespace: &str, name: &str) -> Route {
        Route::Pod(PodId {
            manager: manager.to_owned(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        })
    }

    pub fn workload(manager: &str, namespace: &str, kind: &str, name: &str) -> Route {
        Route::Workload(WorkloadId {
            manager: manager.to_owned(),
            namespace: namespace.to_owned(),
            kind: kind.to_owned(),
            name: name.to_owned(),
        })
    }

    pub fn named(path: &str) -> Option<Route> {
        let found = VIEWS.iter().find(|view| view.path == path);
        found.map(|view| view.route.clone())
    }

    /// The views that `<slotwise-pools>` can open on.
    pub fn for_element(path: &str) -> Option<Route> {
        Route::named(path)
            .filter(|route| !matches!(route, Route::Validator | Route::WhatIf | Route::Data))
    }

    /// Parses a URL fragment whose query has been removed.
    pub fn parse(fragment: &str) -> Route {
        match fragment.split('/').skip(1).collect::<Vec<_>>()[..] {
            ["pools", manager, name] => Route::pool(&decode(manager), &decode(name)),
            ["nodes", manager, name] => Route::node(&decode(manager), &decode(name)),
            ["pods", manager, namespace, name] => {
                Route::pod(&decode(manager), &decode(namespace), &decode(name))
            }
            ["workloads", manager, namespace, kind, name] => Route::workload(
                &decode(manager),
                &decode(namespace),
                &decode(kind),
                &decode(name),
            ),
            [path] => Route::named(path).unwrap_or(Route::Pools),
            _ => Route::Pools,
        }
    }

    pub fn fragment(&self) -> String {
        let parts = match self {
            Route::Pool { manager, name } => vec!["pools", manager, name],
            Route::Node { manager, name } => vec!["nodes", manager, name],
            Route::Pod(PodId {
                manager,
                namespace,
                name,
            }) => vec!["pods", manager, namespace, name],
            Route::Workload(WorkloadId {
                manager,
                namespace,
                kind,
                name,
            }) => vec!["workloads", manager, namespace, kind, name],
            _ => vec![self.view().path],
        };
        parts.into_iter().fold("#".to_owned(), |fragment, part| {
            format!("{fragment}/{}", encode(part))
        })
    }

    pub fn title(&self) -> &str {
        match self {
            Route::Pool { name, .. }
            | Route::Node { name, .. }
            | Route::Workload(WorkloadId { name, .. })
            | Route::Pod(PodId { name, .. }) => name,
            _ => self.view().title,
        }
    }

    /// The view that this route belongs to. Pools and nodes belong to Pools, and pods to Validator.
    pub fn view(&self) -> &'static View {
        let own = match self {
            Route::Pod(_) => &Route::Validator,
            Route::Workload(_) => &Route::Workloads,
            other => other,
        };
        VIEWS
            .iter()
            .find(|view| view.route == *own)
            .unwrap_or(&VIEWS[0])
    }
}
