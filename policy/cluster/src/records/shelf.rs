//! The records of one kind, by namespace and name, whatever their type.

use super::AnyRecord;
use crate::Kind;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

static REVISIONS: AtomicU64 = AtomicU64::new(1);

/// `None` stands for an object that is there, but could not be read.
type Stored = Option<Arc<dyn AnyRecord>>;

#[derive(Clone, Debug)]
pub struct Store {
    pub(super) kind: Kind,
    is_namespaced: bool,
    records: BTreeMap<String, BTreeMap<String, Stored>>,
    is_known: bool,
    pub(super) revision: u64,
}

impl Store {
    pub(super) const fn new(kind: Kind, is_namespaced: bool) -> Store {
        Store {
            kind,
            is_namespaced,
            records: BTreeMap::new(),
            is_known: false,
            revision: 0,
        }
    }

    /// An object or a list of the kind was loaded. Until then the kind is unknown, and not empty.
    pub fn is_known(&self) -> bool {
        self.is_known
    }

    /// The namespaces and names of the objects that could not be read.
    pub fn unreadable(&self) -> Vec<(&str, &str)> {
        let scopes = self.records.keys().map(String::as_str);
        scopes
            .flat_map(|scope| self.unreadable_in(scope).map(move |name| (scope, name)))
            .collect()
    }

    pub(super) fn unreadable_in<'a>(
        &'a self,
        namespace: &str,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        let named = self
            .records
            .get(self.scope(namespace))
            .into_iter()
            .flatten();
        named.filter_map(|(name, record)| record.is_none().then_some(name.as_str()))
    }

    pub(super) fn entry(&self, namespace: &str, name: &str) -> Option<Option<&dyn AnyRecord>> {
        Some(
            self.records
                .get(self.scope(namespace))?
                .get(name)?
                .as_deref(),
        )
    }

    pub(super) fn iter(&self) -> Box<dyn Iterator<Item = &dyn AnyRecord> + '_> {
        Box::new(
            self.records
                .values()
                .flat_map(BTreeMap::values)
                .filter_map(Option::as_deref),
        )
    }

    pub(super) fn within<'a>(
        &'a self,
        namespace: &str,
    ) -> Box<dyn Iterator<Item = &'a dyn AnyRecord> + 'a> {
        let named = self.records.get(self.scope(namespace));
        Box::new(
            named
                .into_iter()
                .flat_map(BTreeMap::values)
                .filter_map(Option::as_deref),
        )
    }

    pub fn mark_listed(&mut self) {
        self.is_known = true;
    }

    pub fn mark_unreadable(&mut self, namespace: &str, name: &str) {
        self.set(namespace, name.to_owned(), None);
    }

    pub fn remove(&mut self, namespace: &str, name: &str) {
        let scope = self.scope(namespace);
        let Some(named) = self.records.get_mut(scope) else {
            return;
        };
        named.remove(name);
        if named.is_empty() {
            self.records.remove(scope);
        }
        self.revise();
    }

    pub(super) fn put(&mut self, record: Box<dyn AnyRecord>) -> bool {
        let (namespace, name) = record.key();
        if self
            .entry(namespace, name)
            .flatten()
            .is_some_and(|old| record.is_same(old))
        {
            return false;
        }
        let (namespace, name) = (namespace.to_owned(), name.to_owned());
        self.set(&namespace, name, Some(record.into()));
        true
    }

    pub(super) fn absorb(&mut self, other: Store, replaces: bool) {
        self.is_known |= other.is_known;
        for (namespace, named) in other.records {
            for (name, record) in named {
                if replaces || self.entry(&namespace, &name).is_none() {
                    self.set(&namespace, name, record);
                }
            }
        }
    }

    fn set(&mut self, namespace: &str, name: String, record: Stored) {
        let scope = self.scope(namespace).to_owned();
        self.records.entry(scope).or_default().insert(name, record);
        self.is_known = true;
        self.revise();
    }

    fn revise(&mut self) {
        self.revision = REVISIONS.fetch_add(1, Ordering::Relaxed);
    }

    fn scope<'n>(&self, namespace: &'n str) -> &'n str {
        match namespace {
            _ if !self.is_namespaced => "",
            "" => "default",
            named => named,
        }
    }
}
