//! An object's labels, packed into two allocations: a large cluster has millions of them.

use super::wire::Text;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde::{Serialize, Serializer};

/// A label key with its hash worked out once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Key {
    pub text: String,
    hash: u32,
}

impl Key {
    pub fn new(text: &str) -> Key {
        Key { text: text.to_owned(), hash: hash(text) }
    }
}

fn hash(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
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
        self.pairs.push(Pair { hash: hash(key), key: start, value: middle, end: self.text.len() as u32 });
    }

    #[inline]
    fn slice(&self, start: u32, end: u32) -> &str {
        self.text.get(start as usize..end as usize).unwrap_or_default()
    }

    #[inline]
    fn find(&self, hash: u32, key: &str) -> Option<&str> {
        let pair = self.pairs.iter().find(|pair| pair.hash == hash && self.slice(pair.key, pair.value) == key)?;
        Some(self.slice(pair.value, pair.end))
    }

    pub fn get(&self, key: &Key) -> Option<&str> {
        self.find(key.hash, &key.text)
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        self.find(hash(key), key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pairs.iter().map(|pair| (self.slice(pair.key, pair.value), self.slice(pair.value, pair.end)))
    }

    /// Whether label `index` of `wanted` is here with the same value.
    pub fn has_label(&self, wanted: &Labels, index: usize) -> bool {
        wanted.pairs.get(index).is_some_and(|pair| {
            self.find(pair.hash, wanted.slice(pair.key, pair.value)) == Some(wanted.slice(pair.value, pair.end))
        })
    }

    pub fn len(&self) -> usize {
        self.pairs.len()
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

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Labels, D::Error> {
        struct Packer;
        impl<'de> Visitor<'de> for Packer {
            type Value = Labels;

            fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.write_str("a map of labels")
            }

            fn visit_unit<E>(self) -> Result<Labels, E> {
                Ok(Labels::default())
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Labels, A::Error> {
                let mut roomy = Labels { text: String::with_capacity(1024), pairs: Vec::with_capacity(24) };
                while let Some((key, value)) = map.next_entry::<Text<'de>, Text<'de>>()? {
                    roomy.push(&key, &value);
                }
                roomy.text.shrink_to_fit();
                roomy.pairs.shrink_to_fit();
                Ok(roomy)
            }
        }
        input.deserialize_any(Packer)
    }
}

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&self.text)
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Key, D::Error> {
        Text::deserialize(input).map(|text| Key::new(&text))
    }
}
