//! The package's TypeScript types, from the Rust ones.

use slotwise_policy as policy;
use std::collections::BTreeMap;
use ts_rs::{Config, TS, TypeVisitor};

struct Declarations(Config, BTreeMap<String, String>);

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        // Only named types have a path.
        if T::output_path().is_some() && !self.1.contains_key(&T::ident(&self.0)) {
            self.1.insert(
                T::ident(&self.0),
                format!(
                    "\n{}export {}\n",
                    T::docs().unwrap_or_default(),
                    T::decl(&self.0)
                ),
            );
            T::visit_dependencies(self);
        }
    }
}

pub fn generate() -> String {
    let mut all = Declarations(Config::new().with_large_int("number"), BTreeMap::new());
    macro_rules! visit {
        ($($name:ident)*) => { $(all.visit::<policy::$name>();)* };
    }
    visit!(Settings CheckOptions Spawn Report Pools PoolDetail NodeDetail Waste Drift Diff Completions
        Unscheduled Team NodeChanges Plan Concern);
    all.1.into_values().fold(
        "// Generated from the Rust types by `npm run generate`.\n".to_owned(),
        |file, each| file + &each,
    )
}
