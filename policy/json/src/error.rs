//! Why a value could not be read.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The bytes end inside the value, so more of them might complete it.
    CutOff,
    /// The bytes are not JSON, whatever follows them.
    Broken(Syntax),
    WrongType,
    /// The value has the right JSON type, but is not acceptable, for this reason.
    Refused(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Value,
    Key,
    Colon,
    AfterField,
    AfterItem,
    Number,
    Escape,
    ControlCharacter,
    Utf8,
    TrailingText,
}

impl From<Syntax> for Error {
    fn from(syntax: Syntax) -> Error {
        Error::Broken(syntax)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::CutOff => out.write_str("the JSON ends too early"),
            Error::Broken(syntax) => syntax.fmt(out),
            Error::WrongType => out.write_str("a field has the wrong type"),
            Error::Refused(reason) => out.write_str(reason),
        }
    }
}

impl fmt::Display for Syntax {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Syntax::Value => "expected value",
            Syntax::Key => "key must be a string",
            Syntax::Colon => "expected `:`",
            Syntax::AfterField => "expected `,` or `}`",
            Syntax::AfterItem => "expected `,` or `]`",
            Syntax::Number => "invalid number",
            Syntax::Escape => "invalid escape",
            Syntax::ControlCharacter => "a string holds a control character",
            Syntax::Utf8 => "a string is not UTF-8",
            Syntax::TrailingText => "text after the end of the value",
        })
    }
}

impl std::error::Error for Error {}
