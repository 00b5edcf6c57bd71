//! A view of one store, with the Rust type of its objects.

use super::{AnyObject, Store, StoredKind};
use crate::Kind;
use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

static EMPTY: Store = Store::new(Kind::Node, false);

pub struct Table<'a, T>(&'a Store, PhantomData<T>);

impl<T> Clone for Table<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Table<'_, T> {}

fn typed<T: StoredKind>(object: &dyn AnyObject) -> Option<&T> {
    (object as &dyn Any).downcast_ref()
}

impl<'a, T: StoredKind> Table<'a, T> {
    pub(super) fn of(store: Option<&'a Store>) -> Table<'a, T> {
        Table(store.unwrap_or(&EMPTY), PhantomData)
    }

    pub fn is_known(&self) -> bool {
        self.0.is_known()
    }

    /// A number that changes whenever the objects change, so that values derived from them can be cached.
    pub fn revision(&self) -> u64 {
        self.0.revision
    }

    /// The namespace is ignored for a cluster-scoped kind.
    pub fn get(&self, namespace: &str, name: &str) -> Option<&'a T> {
        self.entry(namespace, name)?
    }

    /// Every readable object, in order of namespace and name.
    pub fn iter(&self) -> impl Iterator<Item = &'a T> + use<'a, T> {
        self.0.iter().filter_map(typed)
    }

    /// Like `iter`, for an index that outlives this view.
    pub fn shared(&self) -> impl Iterator<Item = Arc<T>> {
        let objects = self.0.shared();
        objects.filter_map(|object| (object as Arc<dyn Any + Send + Sync>).downcast().ok())
    }

    /// The readable objects of one namespace, in order of name.
    pub fn within(&self, namespace: &str) -> impl Iterator<Item = &'a T> + use<'a, T> {
        self.0.within(namespace).filter_map(typed)
    }

    /// The names of the namespace's objects that could not be read.
    pub fn unreadable_in(&self, namespace: &str) -> impl Iterator<Item = &'a str> + use<'a, T> {
        self.0.unreadable_in(namespace)
    }

    /// The inner `None` stands for an object that could not be read.
    pub(super) fn entry(&self, namespace: &str, name: &str) -> Option<Option<&'a T>> {
        Some(self.0.entry(namespace, name)?.and_then(typed))
    }
}
