//! An argument that the policy has yet to validate.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::marker::PhantomData;

/// An argument that should be a `T`, or null for the defaults. It may be any JSON value, because
/// the policy reports a wrong argument as a diagnostic and does not reject the whole request.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(
    feature = "typescript",
    derive(ts_rs::TS),
    ts(type = "T | null", bound = "T: ts_rs::TS")
)]
#[serde(transparent)]
pub struct Unchecked<T> {
    value: Value,
    #[serde(skip)]
    expected: PhantomData<T>,
}

impl<T> Unchecked<T> {
    /// `value` need not be a `T`. For example, a form may hold text where a `T` has a number.
    pub fn new(value: &impl Serialize) -> Unchecked<T> {
        Unchecked {
            value: serde_json::to_value(value).unwrap_or_default(),
            expected: PhantomData,
        }
    }

    pub fn json(&self) -> String {
        self.value.to_string()
    }
}

impl<T> PartialEq for Unchecked<T> {
    fn eq(&self, other: &Unchecked<T>) -> bool {
        self.value == other.value
    }
}

#[test]
fn an_argument_is_sent_as_a_value_and_not_as_a_string() {
    let changes = Unchecked::new(&serde_json::json!({"drain": ["a"]}));
    let sent = serde_json::to_string(&crate::Request::Plan { changes }).unwrap();
    assert_eq!(sent, r#"{"plan":{"changes":{"drain":["a"]}}}"#);
}
