//! Each view's place in the standalone page's URL. Links are kept, so these spellings never change.

#[derive(Clone, PartialEq)]
pub enum Route {
    Pools,
    /// The manager, and the name.
    Pool(String, String),
    Node(String, String),
    Validator,
    Overlap,
    Waste,
    Drift,
    WhatIf,
    Data,
}

/// The route, its path and its title.
pub const TABS: [(Route, &str, &str); 7] = [
    (Route::Pools, "pools", "Pools"),
    (Route::Validator, "validator", "Validator"),
    (Route::Overlap, "overlap", "Overlap"),
    (Route::Waste, "waste", "Waste"),
    (Route::Drift, "cpu-work", "CPU work"),
    (Route::WhatIf, "what-if", "What if"),
    (Route::Data, "data", "Data"),
];

pub fn encode(text: &str) -> String {
    js_sys::encode_uri_component(text).into()
}

impl Route {
    pub fn hash(&self) -> String {
        match self {
            Route::Pool(manager, name) => format!("#/pools/{}/{}", encode(manager), encode(name)),
            Route::Node(manager, name) => format!("#/nodes/{}/{}", encode(manager), encode(name)),
            tab => format!(
                "#/{}",
                TABS.iter()
                    .find(|(route, ..)| route == tab)
                    .map_or("", |(_, path, _)| path)
            ),
        }
    }

    pub fn parse(hash: &str) -> Route {
        let decode = |part: &str| {
            js_sys::decode_uri_component(part).map_or_else(|_| part.to_owned(), String::from)
        };
        match hash.split('/').skip(1).collect::<Vec<_>>()[..] {
            ["pools", manager, name] => Route::Pool(decode(manager), decode(name)),
            ["nodes", manager, name] => Route::Node(decode(manager), decode(name)),
            [tab] => TABS
                .into_iter()
                .find(|(_, path, _)| *path == tab)
                .map_or(Route::Pools, |(route, ..)| route),
            _ => Route::Pools,
        }
    }

    pub fn title(&self) -> &str {
        match self {
            Route::Pool(_, name) | Route::Node(_, name) => name,
            tab => TABS
                .iter()
                .find(|(route, ..)| route == tab)
                .map_or("", |(.., title)| title),
        }
    }

    /// The tab that this view is under.
    pub fn tab(&self) -> Route {
        if matches!(self, Route::Pool(..) | Route::Node(..)) {
            Route::Pools
        } else {
            self.clone()
        }
    }
}
