//! An object's labels, packed into two allocations: a large cluster has millions of them.

use serde::{Serialize, Serializer};
use slotwise_json::{Error, FromJson, Reader, bytes_equal};
use std::borrow::Cow;

/// A label key with its hash worked out once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Key {
    pub text: String,
    hash: u32,
}

impl Key {
    pub fn new(text: &str) -> Key {
        Key {
            text: text.to_owned(),
            hash: hash(text),
        }
    }
}

fn hash(text: &str) -> u32 {
    // Many keys start with the same domain, so the hash reads the end of the key.
    let end = text
        .as_bytes()
        .last_chunk()
        .map_or(0, |end| u32::from_ne_bytes(*end));
    end.rotate_left(7) ^ text.len() as u32
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Pair {
    hash: u32,
    key: u32,
    value: u32,
    end: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labels {
    text: String,
    pairs: Vec<Pair>,
}

impl Labels {
    /// Adds a label whose key is not there yet.
    pub fn push(&mut self, key: &str, value: &str) {
        let start = self.text.len() as u32;
        self.text.push_str(key);
        let middle = self.text.len() as u32;
        self.text.push_str(value);
        self.pairs.push(Pair {
            hash: hash(key),
            key: start,
            value: middle,
            end: self.text.len() as u32,
        });
    }

    #[inline]
    fn slice(&self, start: u32, end: u32) -> &str {
        self.text
            .get(start as usize..end as usize)
            .unwrap_or_default()
    }

    #[inline(always)]
    fn bytes(&self, start: u32, end: u32) -> &[u8] {
        self.text
            .as_bytes()
            .get(start as usize..end as usize)
            .unwrap_or_default()
    }

    fn pair(&self, hash: u32, key: &[u8]) -> Option<&Pair> {
        self.pairs
            .iter()
            .find(|pair| pair.hash == hash && bytes_equal(self.bytes(pair.key, pair.value), key))
    }

    fn find(&self, hash: u32, key: &str) -> Option<&str> {
        self.pair(hash, key.as_bytes())
            .map(|pair| self.slice(pair.value, pair.end))
    }

    /// Frees the spare capacity that reading left, before the labels are stored.
    pub fn packed(mut self) -> Labels {
        self.text.shrink_to_fit();
        self.pairs.shrink_to_fit();
        self
    }

    pub fn get(&self, key: &Key) -> Option<&str> {
        self.find(key.hash, &key.text)
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        self.find(hash(key), key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pairs.iter().map(|pair| {
            (
                self.slice(pair.key, pair.value),
                self.slice(pair.value, pair.end),
            )
        })
    }

    /// Whether these labels include label number `index` of `wanted`, with the same value.
    pub fn has_label(&self, wanted: &Labels, index: usize) -> bool {
        wanted.pairs.get(index).is_some_and(|pair| {
            let own = self.pair(pair.hash, wanted.bytes(pair.key, pair.value));
            own.is_some_and(|own| {
                bytes_equal(
                    self.bytes(own.value, own.end),
                    wanted.bytes(pair.value, pair.end),
                )
            })
        })
    }

    pub fn len(&self) -> usize {
        self.pairs.len()
    }

    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    pub fn includes(&self, wanted: &Labels) -> bool {
        (0..wanted.len()).all(|index| self.has_label(wanted, index))
    }
}

impl Serialize for Labels {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.iter())
    }
}

impl<'a> FromJson<'a> for Labels {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        // This is enough for the labels of a typical pod.
        self.text.reserve(256);
        self.pairs.reserve(8);
        reader.entries(|reader, key| {
            self.push(key, &reader.read::<Cow<'_, str>>()?);
            Ok(())
        })
    }
}

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&self.text)
    }
}

impl<'a> FromJson<'a> for Key {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        *self = Key::new(&reader.text()?);
        Ok(())
    }
}
