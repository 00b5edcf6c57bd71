//! Nodes, pods and namespaces as the API writes them. One shape serves all three, because a list
//! may name its kind after its items, and a tagged enum would buffer every object.

use super::placement::Taint;
use super::{Labels, Quantity, Resource};
use serde::de::{Deserializer, Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::ops::Deref;

macro_rules! wire_structs {
    ($($item:item)*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
        $item
    )*};
}

wire_structs! {
    pub struct Object<'a> {
        pub kind: Text<'a>,
        pub metadata: Option<Metadata<'a>>,
        pub spec: Option<Spec<'a>>,
        pub status: Option<Status<'a>>,
    }

    pub struct Metadata<'a> {
        pub name: Text<'a>,
        pub namespace: Text<'a>,
        pub resource_version: Text<'a>,
        pub labels: Labels,
        pub deletion_timestamp: Option<IgnoredAny>,
        pub owner_references: List<Owner<'a>>,
    }

    pub struct Owner<'a> {
        pub kind: Text<'a>,
    }

    pub struct Spec<'a> {
        pub taints: List<Taint>,
        pub unschedulable: Option<bool>,
        pub finalizers: Option<IgnoredAny>,
        pub node_name: Text<'a>,
        pub containers: List<Container<'a>>,
        pub init_containers: List<Container<'a>>,
        pub overhead: Amounts,
        pub resources: Option<Requirements>,
        pub host_network: Option<bool>,
        pub scheduler_name: Text<'a>,
        pub scheduling_gates: List<IgnoredAny>,
        // Most pods are bound already, and these are then never parsed.
        pub affinity: Option<&'a RawValue>,
        pub node_selector: Option<&'a RawValue>,
        pub tolerations: Option<&'a RawValue>,
        pub topology_spread_constraints: Option<&'a RawValue>,
    }

    pub struct Container<'a> {
        pub name: Text<'a>,
        pub resources: Option<Requirements>,
        pub restart_policy: Text<'a>,
        pub ports: List<Port<'a>>,
        /// Only in a container's status.
        pub allocated_resources: Amounts,
    }

    pub struct Port<'a> {
        pub container_port: Option<i64>,
        pub host_port: Option<i64>,
        #[serde(rename = "hostIP")]
        pub host_ip: Text<'a>,
        pub protocol: Text<'a>,
    }

    pub struct Status<'a> {
        pub phase: Text<'a>,
        pub allocatable: Option<Amounts>,
        pub capacity: Option<Amounts>,
        pub conditions: Option<&'a RawValue>,
        pub container_statuses: List<Container<'a>>,
        pub init_container_statuses: List<Container<'a>>,
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Requirements {
    pub requests: Amounts,
    pub limits: Amounts,
}

/// A string, borrowed where it has no escapes. Null is "", as in Go.
#[derive(Default)]
pub struct Text<'a>(Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Reads a string or null, and with `true` a number too.
struct TextVisitor(bool);

impl<'de> Visitor<'de> for TextVisitor {
    type Value = Text<'de>;

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("a string")
    }

    fn visit_unit<E>(self) -> Result<Text<'de>, E> {
        Ok(Text::default())
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Text<'de>, E> {
        Ok(Text(Cow::Borrowed(text)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Text<'de>, E> {
        Ok(Text(Cow::Owned(text.to_owned())))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Text<'de>, E> {
        if self.0 { self.visit_str(&number.to_string()) } else { Err(E::custom("a number where a string is needed")) }
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Text<'de>, E> {
        self.visit_i64(number.try_into().unwrap_or(i64::MAX))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Text<'de>, E> {
        if self.0 { self.visit_str(&serde_json::to_string(&number).unwrap_or_default()) } else { self.visit_i64(0) }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Text<'a>, D::Error> {
        input.deserialize_any(TextVisitor(false))
    }
}

/// An owned string. Null is "".
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Name(pub String);

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Name {
        Name(text.to_owned())
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Name, D::Error> {
        Text::deserialize(input).map(|text| Name(text.0.into_owned()))
    }
}

/// A list. Null is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct List<T>(pub Vec<T>);

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<List<T>, D::Error> {
        Option::deserialize(input).map(|items| List(items.unwrap_or_default()))
    }
}

/// Exact quantities by resource.
#[derive(Clone, Default)]
pub struct Amounts(pub Vec<(Resource, Quantity)>);

/// No real node or container names this many resources, and lookups here are linear.
const MAX_RESOURCES: usize = 256;

impl<'de> Deserialize<'de> for Amounts {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Amounts, D::Error> {
        struct Written<'a>(Text<'a>);
        impl<'de> Deserialize<'de> for Written<'de> {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Written<'de>, D::Error> {
                input.deserialize_any(TextVisitor(true)).map(Written)
            }
        }
        struct Parser;
        impl<'de> Visitor<'de> for Parser {
            type Value = Amounts;

            fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.write_str("a map of quantities")
            }

            fn visit_unit<E>(self) -> Result<Amounts, E> {
                Ok(Amounts::default())
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Amounts, A::Error> {
                let mut amounts = Vec::new();
                while let Some((name, Written(text))) = map.next_entry::<Text<'de>, Written<'de>>()? {
                    let quantity = if text.is_empty() { Some(Quantity::default()) } else { Quantity::parse(&text) };
                    let invalid = || A::Error::custom(format!("its {} is not a quantity", &*name));
                    amounts.push((Resource::new(&name), quantity.ok_or_else(invalid)?.as_stored()));
                    if amounts.len() > MAX_RESOURCES {
                        return Err(A::Error::custom("it names more than 256 resources"));
                    }
                }
                Ok(Amounts(amounts))
            }
        }
        input.deserialize_any(Parser)
    }
}
