//! The records of one kind, by namespace and name.

use super::Record;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

static REVISIONS: AtomicU64 = AtomicU64::new(1);

#[derive(Debug)]
pub struct Table<T> {
    /// `None` stands for an object that is there, but could not be read.
    records: BTreeMap<String, BTreeMap<String, Option<T>>>,
    is_known: bool,
    revision: u64,
}

/// A table of any kind.
pub trait AnyTable {
    /// An object or a list of the kind was loaded. Until then the kind is unknown, and not empty.
    fn is_known(&self) -> bool;
    fn mark_listed(&mut self);
    fn mark_unreadable(&mut self, namespace: &str, name: &str);
    fn remove(&mut self, namespace: &str, name: &str);
    /// The namespaces and names of the objects that could not be read.
    fn unreadable(&self) -> Vec<(&str, &str)>;
}

impl<T: Record> Table<T> {
    pub const fn new() -> Table<T> {
        Table {
            records: BTreeMap::new(),
            is_known: false,
            revision: 0,
        }
    }

    /// Two tables with one revision hold the same records, so what is derived from them can be kept.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The namespace is ignored for a kind that has none.
    pub fn get(&self, namespace: &str, name: &str) -> Option<&T> {
        self.entry(namespace, name)?.as_ref()
    }

    /// By namespace and name.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.records.values().flat_map(BTreeMap::values).flatten()
    }

    /// By name.
    pub fn within<'a>(&'a self, namespace: &str) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let named = self.records.get(Self::scope(namespace));
        named.into_iter().flat_map(BTreeMap::values).flatten()
    }

    /// The names of the namespace's objects that could not be read.
    pub fn unreadable_in<'a>(
        &'a self,
        namespace: &str,
    ) -> impl Iterator<Item = &'a str> + use<'a, T> {
        let named = self
            .records
            .get(Self::scope(namespace))
            .into_iter()
            .flatten();
        named.filter_map(|(name, record)| record.is_none().then_some(name.as_str()))
    }

    pub(super) fn entry(&self, namespace: &str, name: &str) -> Option<&Option<T>> {
        self.records.get(Self::scope(namespace))?.get(name)
    }

    pub(super) fn put(&mut self, record: T) -> bool {
        if self.get(record.written_namespace(), record.name()) == Some(&record) {
            return false;
        }
        let (namespace, name) = (
            record.written_namespace().to_owned(),
            record.name().to_owned(),
        );
        self.set(&namespace, name, Some(record));
        true
    }

    pub(super) fn absorb(&mut self, other: Table<T>, replaces: bool) {
        self.is_known |= other.is_known;
        for (namespace, named) in other.records {
            for (name, record) in named {
                if replaces || self.entry(&namespace, &name).is_none() {
                    self.set(&namespace, name, record);
                }
            }
        }
    }

    fn set(&mut self, namespace: &str, name: String, record: Option<T>) {
        let named = self.records.entry(Self::scope(namespace).to_owned());
        named.or_default().insert(name, record);
        self.is_known = true;
        self.revise();
    }

    fn revise(&mut self) {
        self.revision = REVISIONS.fetch_add(1, Ordering::Relaxed);
    }

    fn scope(namespace: &str) -> &str {
        match namespace {
            _ if !T::IS_NAMESPACED => "",
            "" => "default",
            named => named,
        }
    }
}

impl<T: Record> AnyTable for Table<T> {
    fn is_known(&self) -> bool {
        self.is_known
    }

    fn mark_listed(&mut self) {
        self.is_known = true;
    }

    fn mark_unreadable(&mut self, namespace: &str, name: &str) {
        self.set(namespace, name.to_owned(), None);
    }

    fn remove(&mut self, namespace: &str, name: &str) {
        let scope = Self::scope(namespace);
        let Some(named) = self.records.get_mut(scope) else {
            return;
        };
        named.remove(name);
        if named.is_empty() {
            self.records.remove(scope);
        }
        self.revise();
    }

    fn unreadable(&self) -> Vec<(&str, &str)> {
        let scopes = self.records.keys().map(String::as_str);
        scopes
            .flat_map(|scope| self.unreadable_in(scope).map(move |name| (scope, name)))
            .collect()
    }
}
