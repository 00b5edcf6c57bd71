//! Generates the package's TypeScript types from the Rust types.

use slotwise_policy as policy;
use std::collections::BTreeMap;
use ts_rs::{Config, TS, TypeVisitor};

struct Declarations {
    config: Config,
    by_name: BTreeMap<String, String>,
    /// Whether new declarations are marked `@internal`, which keeps them out of the package's
    /// types.
    is_internal: bool,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        // Only named types have a path.
        if T::output_path().is_none() || self.by_name.contains_key(&T::ident(&self.config)) {
            return;
        }
        let tag = if self.is_internal {
            "/** @internal */\n"
        } else {
            ""
        };
        let docs = T::docs().unwrap_or_default();
        let declaration = format!("\n{tag}{docs}export {}\n", T::decl(&self.config));
        self.by_name.insert(T::ident(&self.config), declaration);
        T::visit_dependencies(self);
    }
}

pub fn generate() -> String {
    let mut declarations = Declarations {
        config: Config::new().with_large_int("number"),
        by_name: BTreeMap::new(),
        is_internal: false,
    };
    macro_rules! visit {
        ($($name:ident)*) => { $(declarations.visit::<policy::$name>();)* };
    }
    visit!(Availability ServerStatus Summary GpuQuery GpuDetail Settings CheckOptions Spawn Report Pools PoolDetail NodeDetail Waste Drift Diff Completions
        Unscheduled Team NodeChanges Plan Concern Queue WhyQuery WhyAnswer);
    declarations.is_internal = true;
    visit!(Request Answers ServedSite);

    let mut file = "// Generated from the Rust types by `npm run generate`.\n".to_owned();
    file.extend(declarations.by_name.into_values());
    file
}
