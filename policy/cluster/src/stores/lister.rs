//! Looks up the objects that a pod refers to. An object in the user's file hides the cluster's object of the same name.

use super::{ObjectStores, StoredKind};

static NONE: ObjectStores = ObjectStores::new();

#[derive(Clone, Copy)]
pub struct Lister<'a> {
    pub loaded: &'a ObjectStores,
    pub own: &'a ObjectStores,
}

#[derive(Debug)]
pub enum Lookup<'a, T> {
    Found(&'a T),
    /// The kind is loaded, and no object has this name.
    Missing,
    /// The kind is not loaded, or the object could not be read.
    Unknown,
}

impl<'a, T> Lookup<'a, T> {
    pub fn found(self) -> Option<&'a T> {
        match self {
            Lookup::Found(object) => Some(object),
            Lookup::Missing | Lookup::Unknown => None,
        }
    }
}

impl<'a> Lister<'a> {
    pub fn of(loaded: Option<&'a ObjectStores>) -> Lister<'a> {
        Lister {
            loaded: loaded.unwrap_or(&NONE),
            own: &NONE,
        }
    }

    /// The namespace is ignored for a cluster-scoped kind.
    pub fn get<T: StoredKind>(self, namespace: &str, name: &str) -> Lookup<'a, T> {
        let own = self.own.table::<T>().entry(namespace, name);
        match own.or_else(|| self.loaded.table::<T>().entry(namespace, name)) {
            Some(Some(object)) => Lookup::Found(object),
            None if self.knows::<T>() => Lookup::Missing,
            _ => Lookup::Unknown,
        }
    }

    /// Whether the cluster's objects of this kind are loaded.
    pub fn knows<T: StoredKind>(self) -> bool {
        self.loaded.table::<T>().is_known()
    }

    pub fn within<T: StoredKind>(
        self,
        namespace: &str,
    ) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let loaded = self.loaded.table::<T>().within(namespace);
        let kept = loaded.filter(move |object| !self.is_replaced(*object));
        self.own.table::<T>().within(namespace).chain(kept)
    }

    pub fn all<T: StoredKind>(self) -> impl Iterator<Item = &'a T> {
        let loaded = self.loaded.table::<T>().iter();
        let kept = loaded.filter(move |object| !self.is_replaced(*object));
        self.own.table::<T>().iter().chain(kept)
    }

    /// The names of the namespace's objects that could not be read.
    pub fn unreadable_in<T: StoredKind>(self, namespace: &str) -> Vec<&'a str> {
        let names = |stores: &'a ObjectStores| stores.table::<T>().unreadable_in(namespace);
        names(self.own).chain(names(self.loaded)).collect()
    }

    fn is_replaced<T: StoredKind>(self, object: &T) -> bool {
        let own = self.own.table::<T>();
        own.entry(object.written_namespace(), object.name())
            .is_some()
    }
}
