//! The objects of one kind, by namespace and name. `Table` gives them their Rust type.

use super::AnyObject;
use crate::Kind;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

static REVISIONS: AtomicU64 = AtomicU64::new(1);

/// `None` stands for an object that exists but could not be read.
type StoredOrUnreadable = Option<Arc<dyn AnyObject>>;

#[derive(Clone, Debug)]
pub struct Store {
    pub(super) kind: Kind,
    is_namespaced: bool,
    objects: BTreeMap<String, BTreeMap<String, StoredOrUnreadable>>,
    is_known: bool,
    pub(super) revision: u64,
}

impl Store {
    pub(super) const fn new(kind: Kind, is_namespaced: bool) -> Store {
        Store {
            kind,
            is_namespaced,
            objects: BTreeMap::new(),
            is_known: false,
            revision: 0,
        }
    }

    /// Whether an object or a list of this kind was loaded. Until then the store counts as unknown, not as empty.
    pub fn is_known(&self) -> bool {
        self.is_known
    }

    /// The namespaces and names of the objects that could not be read.
    pub fn unreadable(&self) -> Vec<(&str, &str)> {
        let scopes = self.objects.keys().map(String::as_str);
        scopes
            .flat_map(|scope| self.unreadable_in(scope).map(move |name| (scope, name)))
            .collect()
    }

    pub(super) fn unreadable_in<'a>(
        &'a self,
        namespace: &str,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        let named = self
            .objects
            .get(self.scope(namespace))
            .into_iter()
            .flatten();
        named.filter_map(|(name, object)| object.is_none().then_some(name.as_str()))
    }

    pub(super) fn entry(&self, namespace: &str, name: &str) -> Option<Option<&dyn AnyObject>> {
        Some(
            self.objects
                .get(self.scope(namespace))?
                .get(name)?
                .as_deref(),
        )
    }

    pub(super) fn iter(&self) -> Box<dyn Iterator<Item = &dyn AnyObject> + '_> {
        Box::new(
            self.objects
                .values()
                .flat_map(BTreeMap::values)
                .filter_map(Option::as_deref),
        )
    }

    pub(super) fn shared(&self) -> impl Iterator<Item = Arc<dyn AnyObject>> {
        let objects = self.objects.values().flat_map(BTreeMap::values);
        objects.flatten().cloned()
    }

    pub(super) fn within<'a>(
        &'a self,
        namespace: &str,
    ) -> Box<dyn Iterator<Item = &'a dyn AnyObject> + 'a> {
        let named = self.objects.get(self.scope(namespace));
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
        let Some(named) = self.objects.get_mut(scope) else {
            return;
        };
        named.remove(name);
        if named.is_empty() {
            self.objects.remove(scope);
        }
        self.revise();
    }

    pub(super) fn put(&mut self, object: Box<dyn AnyObject>) -> bool {
        let (namespace, name) = object.key();
        if self
            .entry(namespace, name)
            .flatten()
            .is_some_and(|old| object.is_same(old))
        {
            return false;
        }
        let (namespace, name) = (namespace.to_owned(), name.to_owned());
        self.set(&namespace, name, Some(object.into()));
        true
    }

    pub(super) fn absorb(&mut self, other: Store, replaces: bool) {
        self.is_known |= other.is_known;
        for (namespace, named) in other.objects {
            for (name, object) in named {
                if replaces || self.entry(&namespace, &name).is_none() {
                    self.set(&namespace, name, object);
                }
            }
        }
    }

    fn set(&mut self, namespace: &str, name: String, object: StoredOrUnreadable) {
        let scope = self.scope(namespace).to_owned();
        self.objects.entry(scope).or_default().insert(name, object);
        self.is_known = true;
        self.revise();
    }

    fn revise(&mut self) {
        self.revision = REVISIONS.fetch_add(1, Ordering::Relaxed);
    }

    fn scope<'n>(&self, namespace: &'n str) -> &'n str {
        if !self.is_namespaced {
            ""
        } else if namespace.is_empty() {
            "default"
        } else {
            namespace
        }
    }
}
