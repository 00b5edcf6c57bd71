//! What applying fixes does to a text, and what it leaves alone.

use crate::common::*;
use slotwise_policy::CheckOptions;
use slotwise_policy::repair::{Allowed, repair};

/// Also holds that the text has settled, and that CRLF gives the same.
fn fixed(text: &str, allowed: Allowed) -> String {
    let mut site = site(CONFIG, &cluster());
    let mut run = |text: &str| {
        repair(
            &mut |text| site.check(text, &CheckOptions::default()),
            text,
            allowed,
        )
        .unwrap()
    };
    let new = run(text).text;
    assert_eq!(run(&new).applied.len(), 0, "{new}");
    assert_eq!(
        run(&text.replace('\n', "\r\n")).text,
        new.replace('\n', "\r\n")
    );
    new
}

fn input(name: &str) -> String {
    fixture(&format!("inputs/fix/{name}.yaml"))
}

fn task(rest: &str) -> String {
    format!("searcher: {{name: single, metric: loss}}\n{rest}")
}

fn container(rest: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nspec:\n  containers:\n  - name: a\n    image: b\n    {rest}\n"
    )
}

#[test]
fn nothing_is_chosen_or_deleted_unasked() {
    for name in [
        "unknown-pool",
        "forbidden-keys",
        "anchor",
        "anchor-flips",
        "affinity-with-comments",
    ] {
        assert_eq!(fixed(&input(name), Allowed::Safe), input(name));
    }
    let pod = input("pod")
        .replace("1.10, on: yes", r#""1.10", on: "yes""#)
        .replace("0x10", r#""0x10""#)
        .replace("4GB, cpu: 1.5 cores", r#"4G, cpu: "1.5""#);
    assert_eq!(fixed(&input("pod"), Allowed::Safe), pod);
    let hub = input("hub").replace("4GB", "4G").replace(
        "          key: y\n          operator: Exists",
        "          - key: y\n            operator: Exists",
    );
    assert_eq!(fixed(&input("hub"), Allowed::Safe), hub);
}

#[test]
fn unsafe_fixes_are_applied_on_request() {
    assert!(fixed(&input("unknown-pool"), Allowed::Unsafe).contains("resource_pool: a100"));
    let without_keys = fixed(&input("forbidden-keys"), Allowed::Unsafe);
    assert!(!without_keys.contains("my/image") && without_keys.contains("# comment"));
    assert!(fixed(&input("hub"), Allowed::Unsafe).contains("singleuser-profiles}"));
}

#[test]
fn fixes_that_undo_each_other_are_left_out() {
    let text = input("anchor-flips");
    let misspelt = text.replace("entrypoint", "entrypiont");
    assert_eq!(fixed(&misspelt, Allowed::Unsafe), text);
}

#[test]
fn comments_move_with_their_lines() {
    let text = input("move-with-comments").replace("trail", "trial");
    let (head, moved) = text.split_at(text.find("environment_variables").unwrap());
    let indented: String = moved.lines().map(|line| format!("  {line}\n")).collect();
    assert_eq!(
        fixed(&input("move-with-comments"), Allowed::Safe),
        format!("{head}environment:\n{indented}")
    );

    let unwrapped = input("unwrap").replace("  - ", "  ").replace("    ", "  ");
    assert_eq!(fixed(&input("unwrap"), Allowed::Safe), unwrapped);

    let text = input("affinity-with-comments").replace("trial: 1", "trial: 0\n  resource_pool: t4");
    let mut site = site(CONFIG, &cluster());
    let report = check(&mut site, &text);
    let joined = find(&report.diagnostics, "leaves-pool")
        .fixes
        .as_ref()
        .unwrap()[0]
        .apply(&text);
    assert!(
        joined.len() > text.len() && joined.starts_with(&text),
        "{joined}"
    );
}

#[test]
fn a_key_moves_into_any_kind_of_map() {
    let moved = "# why\nslots_per_trial: 2 # two\n";
    for (before, after) in [
        (
            format!("{moved}resources:\n    priority: 1\nname: a\n"),
            "resources:\n    priority: 1\n    # why\n    slots_per_trial: 2 # two\nname: a\n",
        ),
        (
            format!("resources:\n{moved}"),
            "resources:\n  # why\n  slots_per_trial: 2 # two\n",
        ),
        (
            format!("resources: {{priority: 1}}\n{moved}"),
            "# why\n# two\nresources: {priority: 1, slots_per_trial: 2}\n",
        ),
        (
            format!("{moved}max_slots: 4\n"),
            "resources:\n  # why\n  slots_per_trial: 2 # two\n  max_slots: 4\n",
        ),
        (
            format!("{moved}resorces:\n  priority: 1\n"),
            "resources:\n  priority: 1\n  # why\n  slots_per_trial: 2 # two\n",
        ),
    ] {
        assert_eq!(fixed(&task(&before), Allowed::Safe), task(after));
    }
    let json = r#"{"searcher": {"name": "single", "metric": "loss"}, "slots_per_trial": 2}"#;
    let nested = json.replace(
        r#""slots_per_trial": 2"#,
        r#""resources": {"slots_per_trial": 2}"#,
    );
    assert_eq!(fixed(json, Allowed::Safe), nested);
}

#[test]
fn a_moved_number_keeps_its_spelling() {
    let pod = container("stdin: true");
    let labelled = pod.replace("{name: a}", r#"{name: a, labels: {version: "1.10"}}"#);
    assert_eq!(
        fixed(&format!("{pod}labels: {{version: 1.10}}\n"), Allowed::Safe),
        labelled
    );
}

#[test]
fn a_deleted_value_leaves_its_comments() {
    let text = task(
        "data_layer: # old\n  # very old\n  type: 'a # b' # gone\n  text: | # header\n    # no comment\nname: a\n",
    );
    assert_eq!(
        fixed(&text, Allowed::Unsafe),
        task("# old\n# very old\n# gone\n# header\nname: a\n")
    );
    let anchored = task("data_layer:\n  type: &kind s3\nname: *kind\n");
    assert_eq!(fixed(&anchored, Allowed::Unsafe), anchored);
}

#[test]
fn what_is_not_evident_is_not_safe() {
    for text in [
        task("resources: {slots_per_trail: 2, slots_per_tral: 4}\n"),
        task("resources: {slots_per_trial: 2}\nslots_per_trial: 4\n"),
        task("resources: {slots_per_trial: \"010\"}\n"),
        task("resources: {gpus: 2}\n"),
        task("environment:\n  priority: 2\n"),
        task("environment:\n  image:\n\tcuda: a\n"),
        task("resources: &shared {slots_per_trail: 2}\ndata: *shared\n"),
        task("resources: &shared {priority: 1}\ndata: *shared\nslots_per_trial: 2\n"),
        container("env: {A: b}"),
        container("resources: {limits: {memory: 4g}}"),
        container("resources: {limits: {tpu: 1}}"),
        container("resources: {limits: {memory: 500m}}"),
    ] {
        assert_eq!(fixed(&text, Allowed::Safe), text);
    }
}

#[test]
fn units_keep_their_meaning() {
    for (written, meant) in [
        ("4GB", "4G"),
        ("4GiB", "4Gi"),
        ("4 Gi", "4Gi"),
        ("512mb", "512M"),
        ("900KB", "900k"),
    ] {
        let with = |memory| container(&format!("resources: {{limits: {{memory: {memory}}}}}"));
        assert_eq!(fixed(&with(written), Allowed::Safe), with(meant));
    }
}

fn variables(count: usize, entry: &str) -> String {
    (0..count)
        .map(|index| format!("\n    - {{name: V{index}, {entry}}}"))
        .collect()
}

#[test]
fn more_mistakes_than_a_report_lists_take_one_run() {
    let with = |entry| container(&format!("env:{}", variables(1200, entry)));
    assert_eq!(
        fixed(&with("vaule: 1"), Allowed::Safe),
        with("value: \"1\"")
    );
}

#[test]
fn fixes_hidden_by_other_findings_are_said_to_be() {
    let text = container(&format!(
        "env:{}{}",
        variables(600, "other: a"),
        variables(1, "value: 1")
    ));
    let mut site = site("", &[]);
    let repaired = repair(
        &mut |text| site.check(text, &CheckOptions::default()),
        &text,
        Allowed::Safe,
    )
    .unwrap();
    assert!(repaired.has_unlisted_findings());
}

#[test]
fn long_lists_are_checked_to_their_end() {
    let mut site = site("", &[]);
    let many = |each: fn(usize) -> String| (0..2100).map(each).collect::<Vec<_>>().join(", ");
    let volumes = many(|index| format!("{{name: v{index}}}"));
    let mounted = container(&format!(
        "volumeMounts: [{{name: v2099, mountPath: /a}}]\n  volumes: [{volumes}]"
    ));
    assert_eq!(
        errors(&check(&mut site, &mounted).diagnostics),
        [] as [&str; 0]
    );
    let zeros = many(|index| format!("example.com/r{index}: 0"));
    let above = container(&format!(
        "resources: {{requests: {{{zeros}, cpu: 2}}, limits: {{{zeros}, cpu: 1}}}}"
    ));
    assert_eq!(
        codes(&check(&mut site, &above).diagnostics),
        ["request-above-limit"]
    );
}
