//! Drives serde_json from one visitor, which fills any [`Target`].
//!
//! `derive(Deserialize)` compiles a copy of the parser into each struct, so a WebAssembly module can
//! be either fast or small. This crate holds the only copy, and is the only one built for speed.
//! Null is read as Go reads it: as if the field were absent.

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;

pub const WRONG_TYPE: &str = "a field has the wrong type";

/// How a value starts, if it is not null.
pub enum Token<'a> {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Cow<'a, str>),
    Map,
    List,
}

pub type Filled = Result<(), &'static str>;

pub trait Target<'a> {
    fn start(&mut self, token: Token<'a>) -> Filled;

    /// Where a field's value goes, or with `None` for a key, a list's next item. `None` skips it.
    fn next(&mut self, _key: Option<&[u8]>) -> Option<&mut dyn Target<'a>> {
        None
    }

    /// A target that takes the value's JSON, unparsed.
    fn raw(&mut self) -> Option<&mut &'a str> {
        None
    }
}

/// Reads the value at the start of the bytes. Returns its length, or `None` if they end first.
pub fn read_first<'a>(
    bytes: &'a [u8],
    target: &mut dyn Target<'a>,
) -> Result<Option<usize>, String> {
    let mut input = serde_json::Deserializer::from_slice(bytes);
    match Seed(target).deserialize(&mut input) {
        Ok(()) => Ok(Some(input.into_iter::<IgnoredAny>().byte_offset())),
        Err(error) if error.is_eof() => Ok(None),
        Err(error) => Err(error
            .to_string()
            .split(" at line ")
            .next()
            .unwrap_or_default()
            .to_owned()),
    }
}

/// Reads bytes that hold one value.
pub fn read<'a, T: Target<'a> + Default>(bytes: &'a [u8]) -> Result<T, String> {
    let mut target = T::default();
    read_all(bytes, &mut target).map(|()| target)
}

fn read_all<'a>(bytes: &'a [u8], target: &mut dyn Target<'a>) -> Result<(), String> {
    let rest = read_first(bytes, target)?.and_then(|length| bytes.get(length..));
    if rest.is_some_and(|rest| rest.trim_ascii().is_empty()) {
        Ok(())
    } else {
        Err("it is not one whole JSON value".to_owned())
    }
}

struct Seed<'t, 'a>(&'t mut dyn Target<'a>);

impl<'a> DeserializeSeed<'a> for Seed<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, input: D) -> Result<(), D::Error> {
        match self.0.raw() {
            Some(json) => {
                <&RawValue as de::Deserialize>::deserialize(input).map(|raw| *json = raw.get())
            }
            None => input.deserialize_any(self),
        }
    }
}

/// Asks a list for a place only once there is an item.
struct Item<'t, 'a>(&'t mut dyn Target<'a>);

impl<'a> DeserializeSeed<'a> for Item<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, input: D) -> Result<(), D::Error> {
        Seed(
            self.0
                .next(None)
                .ok_or_else(|| de::Error::custom(WRONG_TYPE))?,
        )
        .deserialize(input)
    }
}

/// Reads a key, and finds the place for its value.
struct Field<'t, 'a>(&'t mut dyn Target<'a>);

impl<'t, 'a> DeserializeSeed<'a> for Field<'t, 'a> {
    type Value = Option<&'t mut dyn Target<'a>>;

    fn deserialize<D: Deserializer<'a>>(self, input: D) -> Result<Self::Value, D::Error> {
        input.deserialize_bytes(self)
    }
}

impl<'t, 'a> Visitor<'a> for Field<'t, 'a> {
    type Value = Option<&'t mut dyn Target<'a>>;

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("a key")
    }

    fn visit_bytes<E>(self, key: &[u8]) -> Result<Self::Value, E> {
        Ok(self.0.next(Some(key)))
    }
}

impl<'a> Seed<'_, 'a> {
    fn start<E: de::Error>(&mut self, token: Token<'a>) -> Result<(), E> {
        self.0.start(token).map_err(E::custom)
    }
}

impl<'a> Visitor<'a> for Seed<'_, 'a> {
    type Value = ();

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E: de::Error>(mut self, flag: bool) -> Result<(), E> {
        self.start(Token::Bool(flag))
    }

    fn visit_i64<E: de::Error>(mut self, number: i64) -> Result<(), E> {
        self.start(Token::Int(number))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<(), E> {
        self.visit_i64(number.try_into().unwrap_or(i64::MAX))
    }

    fn visit_f64<E: de::Error>(mut self, number: f64) -> Result<(), E> {
        self.start(Token::Float(number))
    }

    fn visit_borrowed_str<E: de::Error>(mut self, text: &'a str) -> Result<(), E> {
        self.start(Token::Text(Cow::Borrowed(text)))
    }

    fn visit_str<E: de::Error>(mut self, text: &str) -> Result<(), E> {
        self.start(Token::Text(Cow::Owned(text.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
        self.start(Token::List)?;
        while items.next_element_seed(Item(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut fields: A) -> Result<(), A::Error> {
        self.start(Token::Map)?;
        while let Some(place) = fields.next_key_seed(Field(self.0))? {
            match place {
                Some(target) => fields.next_value_seed(Seed(target))?,
                None => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }
}

macro_rules! scalars {
    ($($kind:ty: $token:ident($value:ident) => $own:expr;)*) => {$(
        impl<'a> Target<'a> for $kind {
            fn start(&mut self, token: Token<'a>) -> Filled {
                let Token::$token($value) = token else { return Err(WRONG_TYPE) };
                *self = $own;
                Ok(())
            }
        }
    )*};
}

scalars! {
    bool: Bool(flag) => flag;
    f64: Float(number) => number;
    i64: Int(number) => number;
    Cow<'a, str>: Text(text) => text;
    String: Text(text) => text.into_owned();
}

/// A value's JSON, or "" if the field is absent.
#[derive(Clone, Copy, Default)]
pub struct Raw<'a>(pub &'a str);

impl<'a> Raw<'a> {
    pub fn is_set(self) -> bool {
        !matches!(self.0, "" | "null")
    }

    pub fn read<T: Target<'a> + Default>(self) -> Result<T, String> {
        read(if self.is_set() { self.0 } else { "null" }.as_bytes())
    }
}

impl<'a> Target<'a> for Raw<'a> {
    fn start(&mut self, _: Token<'a>) -> Filled {
        Ok(())
    }

    fn raw(&mut self) -> Option<&mut &'a str> {
        Some(&mut self.0)
    }
}

impl<'a, T: Target<'a> + Default> Target<'a> for Option<T> {
    fn start(&mut self, token: Token<'a>) -> Filled {
        self.insert(T::default()).start(token)
    }

    fn next(&mut self, key: Option<&[u8]>) -> Option<&mut dyn Target<'a>> {
        self.as_mut()?.next(key)
    }
}

impl<'a, T: Target<'a> + Default> Target<'a> for Vec<T> {
    fn start(&mut self, token: Token<'a>) -> Filled {
        matches!(token, Token::List).then_some(()).ok_or(WRONG_TYPE)
    }

    fn next(&mut self, _: Option<&[u8]>) -> Option<&mut dyn Target<'a>> {
        self.push(T::default());
        Some(self.last_mut()?)
    }
}

#[doc(hidden)]
pub fn pick<'t, 'a>(
    keys: &[&str],
    fields: &mut [Option<&'t mut dyn Target<'a>>],
    key: Option<&[u8]>,
) -> Option<&'t mut dyn Target<'a>> {
    let key = key?;
    fields
        .get_mut(
            keys.iter()
                .position(|known| known.len() == key.len() && same(known.as_bytes(), key))?,
        )?
        .take()
}

/// `a == b`, eight bytes at a time. WebAssembly's own comparison takes one at a time.
#[inline(never)]
pub fn same(a: &[u8], b: &[u8]) -> bool {
    let word = |bytes: &[u8; 8]| u64::from_ne_bytes(*bytes);
    a.len() == b.len()
        && match a.last_chunk().zip(b.last_chunk()) {
            Some((end, other)) => {
                word(end) == word(other)
                    && a.as_chunks()
                        .0
                        .iter()
                        .zip(b.as_chunks().0)
                        .all(|(a, b)| word(a) == word(b))
            }
            None => a.iter().zip(b).all(|(a, b)| a == b),
        }
}

pub fn expect_map(token: Token<'_>) -> Filled {
    matches!(token, Token::Map).then_some(()).ok_or(WRONG_TYPE)
}

/// Declares structs that are targets. Each field is `"key" name: Type`, and other keys are skipped.
#[macro_export]
macro_rules! targets {
    ($($(#[$own:meta])* struct $name:ident $(<$life:lifetime>)? { $($(#[$each:meta])* $key:literal $field:ident: $kind:ty,)* })*) => {$(
        #[derive(Default)]
        $(#[$own])*
        pub struct $name $(<$life>)? { $($(#[$each])* pub $field: $kind,)* }

        impl<'a> $crate::Target<'a> for $name $(<$life>)? {
            fn start(&mut self, token: $crate::Token<'a>) -> $crate::Filled {
                $crate::expect_map(token)
            }

            fn next(&mut self, key: Option<&[u8]>) -> Option<&mut dyn $crate::Target<'a>> {
                $crate::pick(&[$($key),*], &mut [$(Some(&mut self.$field)),*], key)
            }
        }
    )*};
}
