//! The records that a pod meets: the cluster's, and over them those of its own file.

use super::{Record, Records};

static NONE: Records = Records::new();

#[derive(Clone, Copy)]
pub struct Lister<'a> {
    pub loaded: &'a Records,
    pub own: &'a Records,
}

#[derive(Debug)]
pub enum Lookup<'a, T> {
    Found(&'a T),
    /// Its kind is loaded, and there is none of this name.
    Missing,
    /// Its kind is not loaded, or the object could not be read.
    Unknown,
}

impl<'a, T> Lookup<'a, T> {
    pub fn found(self) -> Option<&'a T> {
        match self {
            Lookup::Found(record) => Some(record),
            Lookup::Missing | Lookup::Unknown => None,
        }
    }
}

impl<'a> Lister<'a> {
    pub fn of(loaded: Option<&'a Records>) -> Lister<'a> {
        Lister {
            loaded: loaded.unwrap_or(&NONE),
            own: &NONE,
        }
    }

    /// The namespace is ignored for a kind that has none.
    pub fn get<T: Record>(self, namespace: &str, name: &str) -> Lookup<'a, T> {
        let own = self.own.table::<T>().entry(namespace, name);
        match own.or_else(|| self.loaded.table::<T>().entry(namespace, name)) {
            Some(Some(record)) => Lookup::Found(record),
            None if self.knows::<T>() => Lookup::Missing,
            _ => Lookup::Unknown,
        }
    }

    /// Whether the cluster's objects of this kind are loaded.
    pub fn knows<T: Record>(self) -> bool {
        self.loaded.table::<T>().is_known()
    }

    pub fn within<T: Record>(self, namespace: &str) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let loaded = self.loaded.table::<T>().within(namespace);
        let kept = loaded.filter(move |record| !self.is_replaced(*record));
        self.own.table::<T>().within(namespace).chain(kept)
    }

    pub fn all<T: Record>(self) -> impl Iterator<Item = &'a T> {
        let loaded = self.loaded.table::<T>().iter();
        let kept = loaded.filter(move |record| !self.is_replaced(*record));
        self.own.table::<T>().iter().chain(kept)
    }

    /// The names of the namespace's objects that could not be read.
    pub fn unreadable_in<T: Record>(self, namespace: &str) -> Vec<&'a str> {
        let names = |records: &'a Records| records.table::<T>().unreadable_in(namespace);
        names(self.own).chain(names(self.loaded)).collect()
    }

    fn is_replaced<T: Record>(self, record: &T) -> bool {
        let own = self.own.table::<T>();
        own.entry(record.written_namespace(), record.name())
            .is_some()
    }
}
