//! Generators for the files that are derived from source.
//!
//! The programs here are Cargo examples, not binaries, so that `cargo install --git` finds only
//! one package to install.
#![cfg(feature = "generate")]

mod codes;
mod field_table;
mod openapi;
mod typescript;

/// Each generated file's path from the project's root, and its contents.
pub fn files() -> [(&'static str, String); 4] {
    [
        (
            "policy/frontends/src/admission/fields.table",
            field_table::generate(),
        ),
        ("policy/js/types.ts", typescript::generate()),
        ("cli/src/serve/openapi.json", openapi::generate()),
        ("docs/diagnostics.md", codes::generate()),
    ]
}

#[test]
fn generated_files_are_current() {
    for (path, contents) in files() {
        let committed =
            std::fs::read_to_string(format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert!(
            committed == contents,
            "{path} is out of date: run `npm run generate`"
        );
    }
}
