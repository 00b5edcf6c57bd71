//! A shelf, seen as the records of its type.

use super::{AnyRecord, Record, Store};
use crate::Kind;
use std::any::Any;
use std::marker::PhantomData;

static EMPTY: Store = Store::new(Kind::Node, false);

pub struct Table<'a, T>(&'a Store, PhantomData<T>);

impl<T> Clone for Table<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Table<'_, T> {}

fn typed<T: Record>(record: &dyn AnyRecord) -> Option<&T> {
    (record as &dyn Any).downcast_ref()
}

impl<'a, T: Record> Table<'a, T> {
    pub(super) fn of(shelf: Option<&'a Store>) -> Table<'a, T> {
        Table(shelf.unwrap_or(&EMPTY), PhantomData)
    }

    pub fn is_known(&self) -> bool {
        self.0.is_known()
    }

    /// Two tables with one revision hold the same records, so what is derived from them can be kept.
    pub fn revision(&self) -> u64 {
        self.0.revision
    }

    /// The namespace is ignored for a kind that has none.
    pub fn get(&self, namespace: &str, name: &str) -> Option<&'a T> {
        self.entry(namespace, name)?
    }

    /// By namespace and name.
    pub fn iter(&self) -> impl Iterator<Item = &'a T> + use<'a, T> {
        self.0.iter().filter_map(typed)
    }

    /// By name.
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
