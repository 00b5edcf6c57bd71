//! Checks every `.table` file in the repository for typos. `policy/document/src/schema/mod.rs` gives the format.

use slotwise_document::schema::Schema;
use std::fs;
use std::path::{Path, PathBuf};

/// These tables have formats of their own. Unit tests beside the code that reads each table check it.
const TESTED_ELSEWHERE: [&str; 3] = [
    "policy/frontends/src/admission/plugins/unmodelled_fields.table",
    "policy/frontends/src/admission/values.table",
    "policy/frontends/src/classify/kinds.table",
];
const KUBERNETES_FIELDS: &str = "policy/frontends/src/admission/fields.table";
const DETERMINED_TASK: &str = "policy/frontends/src/platforms/determined/task.table";

/// The tables that come before this table in its call of `Schema::new`.
fn read_before(table: &str) -> &'static [&'static str] {
    match table {
        KUBERNETES_FIELDS | "policy/src/api/arguments.table" => &[],
        "policy/frontends/src/platforms/determined/master.table" => {
            &[KUBERNETES_FIELDS, DETERMINED_TASK]
        }
        _ => &[KUBERNETES_FIELDS],
    }
}

fn find_tables(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).unwrap() {
        let entry = entry.unwrap();
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') || ["target", "node_modules", "dist"].contains(&name.as_str()) {
            continue;
        }
        if entry.file_type().unwrap().is_dir() {
            find_tables(&entry.path(), found);
        } else if name.ends_with(".table") {
            found.push(entry.path());
        }
    }
}

#[test]
fn no_table_has_a_typo() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut paths = Vec::new();
    find_tables(root, &mut paths);
    paths.sort();
    for known in TESTED_ELSEWHERE.iter().chain([&KUBERNETES_FIELDS]) {
        assert!(paths.contains(&root.join(known)), "{known} was not found");
    }

    let read =
        |table: &str| -> &'static str { fs::read_to_string(root.join(table)).unwrap().leak() };
    let mut typos = Vec::new();
    for path in paths {
        let table = path
            .strip_prefix(root)
            .unwrap()
            .to_string_lossy()
            .replace('\\', "/");
        if TESTED_ELSEWHERE.contains(&table.as_str()) {
            continue;
        }
        let mut texts: Vec<&str> = read_before(&table)
            .iter()
            .map(|earlier| read(earlier))
            .collect();
        texts.push(read(&table));
        for problem in Schema::problems(&texts) {
            // The earlier tables are reported on their own turn.
            if problem.table == texts.len() - 1 {
                typos.push(format!("{table}:{}: {}", problem.line, problem.typo));
            }
        }
    }
    assert!(typos.is_empty(), "\n{}", typos.join("\n"));
}
