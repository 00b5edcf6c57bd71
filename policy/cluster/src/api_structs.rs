//! The macro that declares which fields of a Kubernetes object Slotwise keeps.

/// Structs that are read from the API's JSON, and written back to it. A field that is not declared
/// is dropped, so it reaches no snapshot and no browser.
macro_rules! api_structs {
    ($(
        $(#[$own:meta])*
        struct $name:ident { $($(#[$each:meta])* $key:literal $field:ident: $kind:ty,)* }
    )*) => {
        slotwise_json::json_structs! {$(
            #[derive(Clone, Debug, PartialEq, serde::Serialize)]
            $(#[$own])*
            struct $name {$(
                $(#[$each])*
                #[serde(rename = $key, skip_serializing_if = "crate::api_structs::is_default")]
                $key $field: $kind,
            )*}
        )*}
    };
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
