//! Which workloads a user asks about.

use crate::selector::Selector;
use slotwise_api::WhyQuery;

/// The short names that `kubectl api-resources` prints.
const SHORT_NAMES: [(&str, &str); 12] = [
    ("po", "pod"),
    ("deploy", "deployment"),
    ("rs", "replicaset"),
    ("sts", "statefulset"),
    ("ds", "daemonset"),
    ("cj", "cronjob"),
    ("rc", "replicationcontroller"),
    ("lws", "leaderworkerset"),
    ("isvc", "inferenceservice"),
    ("wf", "workflow"),
    ("vcjob", "job"),
    ("sparkapp", "sparkapplication"),
];

pub enum InvalidQuery {
    /// The part of the label selector that cannot be read.
    Selector(String),
    /// No loaded cluster has this manager.
    Manager(String),
    /// The Namespaces are loaded, and none has this name.
    Namespace {
        name: String,
        nearest: Option<String>,
    },
}

#[derive(Default)]
pub struct Query<'a> {
    pub namespace: Option<&'a str>,
    pub name: Option<&'a str>,
    /// In lowercase, without an API group.
    kind: Option<String>,
    pub selector: Selector,
}

impl<'a> Query<'a> {
    pub fn new(query: &'a WhyQuery) -> Result<Query<'a>, InvalidQuery> {
        let given = |text: &'a Option<String>| text.as_deref().filter(|it| !it.is_empty());
        let kind = given(&query.kind).map(|typed| {
            let typed = typed.split('.').next().unwrap_or(typed).to_lowercase();
            match SHORT_NAMES.iter().find(|(short, _)| *short == typed) {
                Some((_, kind)) => (*kind).to_owned(),
                None => typed,
            }
        });
        let selector = Selector::parse(given(&query.selector).unwrap_or_default());
        Ok(Query {
            namespace: given(&query.namespace),
            name: given(&query.name),
            kind,
            selector: selector.map_err(InvalidQuery::Selector)?,
        })
    }

    pub fn names(&self, kind: &str, name: &str) -> bool {
        self.name.is_none_or(|asked| asked == name)
            && self.kind.as_ref().is_none_or(|asked| is_kind(asked, kind))
    }
}

fn is_kind(asked: &str, kind: &str) -> bool {
    let is_stem = |stem: Option<&str>, of: &str| stem.is_some_and(|it| it.eq_ignore_ascii_case(of));
    asked.eq_ignore_ascii_case(kind)
        || is_stem(asked.strip_suffix('s'), kind)
        || is_stem(asked.strip_suffix("es"), kind)
        || kind
            .strip_suffix('y')
            .is_some_and(|stem| is_stem(asked.strip_suffix("ies"), stem))
}
