//! Each view's place in the standalone page's URL. Links are kept, so these spellings never change.

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Route {
    Pools,
    Pool { manager: String, name: String },
    Node { manager: String, name: String },
    Validator,
    Overlap,
    Waste,
    Drift,
    WhatIf,
    Data,
}

pub struct Tab {
    pub route: Route,
    path: &'static str,
    pub title: &'static str,
}

const fn tab(route: Route, path: &'static str, title: &'static str) -> Tab {
    Tab { route, path, title }
}

pub static TABS: [Tab; 7] = [
    tab(Route::Pools, "pools", "Pools"),
    tab(Route::Validator, "validator", "Validator"),
    tab(Route::Overlap, "overlap", "Overlap"),
    tab(Route::Waste, "waste", "Waste"),
    tab(Route::Drift, "cpu-work", "CPU work"),
    tab(Route::WhatIf, "what-if", "What if"),
    tab(Route::Data, "data", "Data"),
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

    pub fn parse(fragment: &str) -> Route {
        match fragment.split('/').skip(1).collect::<Vec<_>>()[..] {
            ["pools", manager, name] => Route::pool(&decode(manager), &decode(name)),
            ["nodes", manager, name] => Route::node(&decode(manager), &decode(name)),
            [path] => match TABS.iter().find(|tab| tab.path == path) {
                Some(tab) => tab.route.clone(),
                None => Route::Pools,
            },
            _ => Route::Pools,
        }
    }

    pub fn fragment(&self) -> String {
        match self {
            Route::Pool { manager, name } => {
                format!("#/pools/{}/{}", encode(manager), encode(name))
            }
            Route::Node { manager, name } => {
                format!("#/nodes/{}/{}", encode(manager), encode(name))
            }
            _ => format!("#/{}", self.tab().path),
        }
    }

    pub fn title(&self) -> &str {
        match self {
            Route::Pool { name, .. } | Route::Node { name, .. } => name,
            _ => self.tab().title,
        }
    }

    /// The tab that this view is under. One without its own is under the first.
    pub fn tab(&self) -> &'static Tab {
        TABS.iter()
            .find(|tab| tab.route == *self)
            .unwrap_or(&TABS[0])
    }
}
