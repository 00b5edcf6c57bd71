//! The macro that declares the public result types.

/// Declares structs that cross the public boundary: camelCase in JSON, with a TypeScript type.
/// A field marked `#[optional]` is left out when it is `None`, and
/// `#[json = "…"]` gives the TypeScript type of a field that holds free-form JSON.
macro_rules! public_data {
    ($(
        $(#[doc = $doc:literal])*
        $(#[derive($($derive:ident),*)])?
        pub struct $name:ident { $($fields:tt)* }
    )*) => {$(
        public_data!(@fields [$(#[doc = $doc])* $(#[derive($($derive),*)])? pub struct $name] [] $($fields)*);
    )*};
    (@fields $head:tt [$($done:tt)*] $(#[doc = $doc:literal])* #[optional] pub $field:ident: $kind:ty, $($rest:tt)*) => {
        public_data!(@fields $head [
            $($done)* $(#[doc = $doc])*
            #[serde(skip_serializing_if = "Option::is_none")]
            #[cfg_attr(feature = "typescript", ts(optional))]
            pub $field: $kind,
        ] $($rest)*);
    };
    (@fields $head:tt [$($done:tt)*] $(#[doc = $doc:literal])* #[json = $type:literal] pub $field:ident: $kind:ty, $($rest:tt)*) => {
        public_data!(@fields $head [
            $($done)* $(#[doc = $doc])* #[cfg_attr(feature = "typescript", ts(type = $type))] pub $field: $kind,
        ] $($rest)*);
    };
    (@fields $head:tt [$($done:tt)*] $(#[doc = $doc:literal])* pub $field:ident: NodeNames, $($rest:tt)*) => {
        public_data!(@fields $head [
            $($done)* $(#[doc = $doc])*
            #[cfg_attr(feature = "typescript", ts(as = "Vec<String>"), schemars(with = "Vec<String>"))]
            pub $field: $crate::NodeNames,
        ] $($rest)*);
    };
    (@fields $head:tt [$($done:tt)*] $(#[doc = $doc:literal])* pub $field:ident: $kind:ty, $($rest:tt)*) => {
        public_data!(@fields $head [$($done)* $(#[doc = $doc])* pub $field: $kind,] $($rest)*);
    };
    (@fields [$($head:tt)*] [$($done:tt)*]) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
        #[serde(rename_all = "camelCase")]
        $($head)* { $($done)* }
    };
}
