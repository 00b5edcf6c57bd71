//! Sends any bytes through every reader, compares the JSON reader with serde_json, and applies every fix.
//! `npm run fuzz` runs it.
#![no_main]

#[path = "../../policy/json/tests/agreement/mod.rs"]
mod agreement;

use slotwise_policy::{CheckOptions, DumpId, Request, Site, Spawn, lines_like_secrets, role_of};

const CONFIG: &str = include_str!("../../dashboard/js/demo/master.yaml");
const CLUSTER: &str = include_str!("fuzz-site/cluster.json");
/// Meets whatever rules, volumes and devices the bytes add to the cluster. The names are those of the seeds.
const POD: &str = include_str!("fuzz-site/pod.yaml");

thread_local! {
    static LOADED: std::cell::RefCell<Site> = {
        let mut site = Site::default();
        site.withhold_config();
        site.load_config(CONFIG);
        site.load_cluster(CLUSTER.as_bytes(), None);
        site.into()
    };
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    agreement::check(bytes);
    let mut site = Site::default();
    site.load_cluster(CLUSTER.as_bytes(), None);
    site.load_cluster(bytes, None);
    site.apply_event(bytes, None);
    site.check(POD, &CheckOptions::default());
    let text = String::from_utf8_lossy(bytes);
    site.plan(&text);
    site.plan(r#"{"drain": ["a"], "add": [{"like": "a", "count": 1}]}"#);
    site.attention();
    site.teams(None, Some("team"));
    role_of(&text);
    lines_like_secrets(&text);
    let (dump, into) = (DumpId(0), DumpId(1));
    site.answer(Request::ReadDump { dump }, bytes);
    site.answer(Request::StageDump { dump }, &[]);
    site.answer(Request::SplitDump { dump, into }, &[]);
    site.answer(Request::SaveDump { dump: into }, &[]);
    let mut diagnostics = site.load_config(&text);
    diagnostics.extend(site.pools().diagnostics);
    site.check_spawn(&Spawn::default());
    site.drift();
    let snapshot: String = site.snapshot("").collect();
    Site::default().load_cluster(snapshot.as_bytes(), None);
    LOADED.with_borrow_mut(|site| {
        site.complete(&text, text.len() / 2, None);
        diagnostics.extend(site.check(&text, &CheckOptions::default()).diagnostics);
    });
    let length = text.encode_utf16().count();
    for fix in diagnostics
        .iter()
        .flat_map(|diagnostic| diagnostic.fixes.iter().flatten())
    {
        assert!(
            fix.edits
                .iter()
                .all(|edit| edit.start <= edit.end && edit.end <= length)
        );
        fix.apply(&text);
    }
});
