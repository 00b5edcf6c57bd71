//! The types that a value can be read into.

use crate::{Error, Reader};
use std::borrow::Cow;

pub trait FromJson<'a> {
    /// Reads the next value, which is not null.
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error>;
}

impl<'a> FromJson<'a> for bool {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        *self = reader.bool()?;
        Ok(())
    }
}

impl<'a> FromJson<'a> for i64 {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        let number = reader.number()?;
        *self = match number.as_i64() {
            Some(whole) => whole,
            None if number.is_u64() => return Err(Error::Refused("a number is out of range")),
            None => return Err(Error::WrongType),
        };
        Ok(())
    }
}

impl<'a> FromJson<'a> for f64 {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        *self = reader.number()?.as_f64().ok_or(Error::WrongType)?;
        Ok(())
    }
}

impl<'a> FromJson<'a> for Cow<'a, str> {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        *self = reader.text()?;
        Ok(())
    }
}

impl<'a> FromJson<'a> for String {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        *self = reader.text()?.into_owned();
        Ok(())
    }
}

impl<'a, T: FromJson<'a> + Default> FromJson<'a> for Option<T> {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        self.insert(T::default()).fill(reader)
    }
}

impl<'a, T: FromJson<'a> + Default> FromJson<'a> for Vec<T> {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        reader.items(|reader| reader.read_into(self.push_mut(T::default())))
    }
}

/// A value's JSON, to be read later if at all. It is "" if the field is absent or null.
#[derive(Clone, Copy, Debug, Default)]
pub struct Raw<'a>(pub &'a str);

impl<'a> Raw<'a> {
    pub fn is_set(self) -> bool {
        !self.0.is_empty()
    }

    /// Whether the JSON has this text. In WebAssembly, this is several times faster than `str::contains`.
    pub fn mentions(self, text: &str) -> bool {
        memchr::memmem::find(self.0.as_bytes(), text.as_bytes()).is_some()
    }

    pub fn read<T: FromJson<'a> + Default>(self) -> Result<T, Error> {
        if self.is_set() {
            crate::read(self.0.as_bytes())
        } else {
            Ok(T::default())
        }
    }
}

impl<'a> FromJson<'a> for Raw<'a> {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        self.0 = reader.raw()?;
        Ok(())
    }
}

/// Declares structs that implement `FromJson`. Each field is `"key" name: Type`, and other keys are skipped.
#[macro_export]
macro_rules! json_structs {
    ($(
        $(#[$own:meta])*
        struct $name:ident $(<$life:lifetime>)? {
            $($(#[$each:meta])* $key:literal $field:ident: $kind:ty,)*
        }
    )*) => {$(
        #[derive(Default)]
        $(#[$own])*
        pub struct $name $(<$life>)? {
            $($(#[$each])* pub $field: $kind,)*
        }

        impl<'a> $crate::FromJson<'a> for $name $(<$life>)? {
            fn fill(&mut self, reader: &mut $crate::Reader<'a>) -> Result<(), $crate::Error> {
                reader.fields(|reader, key| match key {
                    $(key if key == $key.as_bytes() => reader.read_into(&mut self.$field),)*
                    _ => reader.skip(),
                })
            }
        }
    )*};
}
