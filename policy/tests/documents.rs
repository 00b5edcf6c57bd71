//! Files as people type and save them.

use crate::common::*;
use slotwise_policy::{Report, Site, Verdict};

const CLEAN: &str = "name: a\nsearcher:\n  name: single\n  metric: loss\nresources:\n  resource_pool: t4\n  slots_per_trial: 2\nentrypoint: x\n";

#[test]
fn every_spelling_gives_the_clean_result() {
    let mut site = site(CONFIG, &cluster());
    // The rows have each spelling's own lines.
    let mut judge = |text: &str| Report {
        workloads: Vec::new(),
        ..check(&mut site, text)
    };
    let clean = judge(CLEAN);
    assert_eq!((clean.verdict, clean.diagnostics.len()), (Verdict::Fits, 0));
    for text in [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        format!("\u{feff}{CLEAN}"),
        format!("# größe 🚀\n---\n{}...\n---\n", CLEAN.replace('\n', "  # note\n")),
        format!("{CLEAN}environment:\nhyperparameters: ~\ndebug: off\n"),
        CLEAN.replace(": 2", ": 0x2"),
        CLEAN.lines().map(|line| format!("    {line}\n")).collect(),
        CLEAN.trim_end().to_owned(),
        "name: a\nentrypoint: x\ndata: &r {resource_pool: t4, slots_per_trial: 1}\nsearcher: {name: single, metric: loss}\nresources:\n  <<: *r\n  slots_per_trial: 2\n".to_owned(),
        "{\"name\": \"a\", \"entrypoint\": \"x\",\n\t\"searcher\": {\"name\": \"single\", \"metric\": \"loss\"},\n\t\"resources\": {\"resource_pool\": \"t4\", \"slots_per_trial\": 2}\n}".to_owned(),
    ] {
        assert_eq!(judge(&text), clean, "{text:?}");
    }
}

#[test]
fn each_cause_is_named() {
    for (text, code, line) in [
        (
            "name: a\nresources:\n\tslots_per_trial: 2\n",
            "tab-indent",
            3,
        ),
        (
            "name: a\nresources:\n  slots_per_trial: 2\n  slots_per_trial: 4\n",
            "duplicate-key",
            4,
        ),
        (
            "name: a\nresources:\n  slots_per_trial: ${SLOTS}\n",
            "placeholder",
            3,
        ),
        (
            "name: a\nresources: {slots_per_trial: ${SLOTS}}\n",
            "placeholder",
            2,
        ),
        (
            "name: a\nresources:\n  slots_per_trial: {{ .Values.slots }}\n",
            "template",
            3,
        ),
        (
            "name: a\n{{- if .Values.big }}\nresources: {}\n{{- end }}\n",
            "template",
            2,
        ),
        (
            "name: a\nresources:\n  resource_pool: \"{{ pool }}\"\n",
            "template",
            3,
        ),
        ("name: a\nresources: [1,\nb: }\n", "syntax", 2),
        ("name: a\ndata: *nowhere\n", "syntax", 2),
        (
            "just some words\n---\napiVersion: v1\nkind: Service\n",
            "wrong-kind",
            1,
        ),
        ("apiVersion: v1\nkind: Servce\n", "invalid-value", 2),
    ] {
        let report = check(&mut site(CONFIG, &[]), text);
        assert_eq!(
            (report.verdict, codes(&report.diagnostics)),
            (Verdict::Invalid, vec![code]),
            "{text}"
        );
        assert_eq!(report.diagnostics[0].line, Some(line), "{text}");
    }
}

#[test]
fn places_count_utf_16_units() {
    let text = "\u{feff}name: 🚀é\r\nresources: {resource_pool: t4, devices: ['/🚀:/🚀'], slots_per_trail: 2}\r\n";
    let report = check(&mut site(CONFIG, &[]), text);
    let found = find(&report.diagnostics, "unknown-field");
    assert_eq!(underlined(text, found), "slots_per_trail");
    assert_eq!(found.path.as_deref(), Some("resources.slots_per_trail"));
    assert_eq!(
        found.fixes.as_ref().unwrap()[0].apply(text),
        text.replace("trail", "trial")
    );
}

#[test]
fn limits_refuse_and_the_site_lives_on() {
    let mut site = site(CONFIG, &cluster());
    let bomb: String = (1..30)
        .map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1))
        .collect();
    let deep_block: String = (0..200)
        .map(|depth| format!("{}a:\n", " ".repeat(depth)))
        .collect();
    for text in [
        format!("a0: &a0 x\n{bomb}"),
        "[".repeat(100_000),
        deep_block,
        "- ".repeat(50_000),
        format!("name: {}", "x".repeat(128 << 20)),
    ] {
        assert_eq!(codes(&check(&mut site, &text).diagnostics), ["too-large"]);
        assert_eq!(codes(&site.load_config(&text)), ["too-large"]);
        assert_eq!(check(&mut site, CLEAN).verdict, Verdict::Fits);
    }
}

#[test]
fn the_worst_of_several_documents_decides() {
    let report = check(
        &mut site(CONFIG, &cluster()),
        &format!("{CLEAN}---\n{}", CLEAN.replace(": 2", ": 8")),
    );
    assert_eq!(
        (
            report.verdict,
            find(&report.diagnostics, "request-too-large").line
        ),
        (Verdict::Never, Some(16))
    );
}

#[test]
fn no_message_has_a_secret() {
    let config = "resource_manager: {type: kubernetes}\ndb:\n  password: [hunter2]\ntask_container_defaults:\n  registry_auth:\n    password: [hunter2]\n    \
                  password:hunter2: 1\n    pasword: hunter2\n  environment_variables: hunter2=hunter2\n  gpu_pod_spec:\n    spec:\n      containers:\n        \
                  - {name: a, image: b, env: [{name: KEY=hunter2}, {name: B, value: [hunter2]}, {name: C, value: hunter2, valueFrom: {}}]}\n";
    for text in [
        config,
        &config.replace("db:\n", "db: hunter2: \"hunter2\n"),
        "resource_manager: {}\ndb: {password: *hunter2}",
    ] {
        let diagnostics = Site::default().load_config(text);
        assert!(!errors(&diagnostics).is_empty());
        for found in diagnostics {
            assert!(
                !format!("{} {:?} {:?}", found.message, found.help, found.path).contains("hunter2"),
                "{found:?}"
            );
        }
    }
}

#[test]
fn pasted_no_break_spaces_are_named_and_fixed() {
    let clean = "name: a # hi\nsearcher:\n  name: single\n  metric: loss\nlabels:\n  - one\nresources:\n  slots_per_trial: 2\n";
    let mut site = site(CONFIG, &cluster());
    for (from, to, line) in [
        ("  ", "~~", 3),
        ("name: a", "name:~a", 1),
        ("trial: ", "trial:~", 8),
        ("- ", "-~", 6),
    ] {
        let text = clean.replace(from, &to.replace('~', "\u{a0}"));
        let found = check(&mut site, &text).diagnostics.remove(0);
        assert!(
            found.message.contains("no-break space"),
            "{text}: {found:?}"
        );
        assert_eq!(
            (found.line, found.fixes.unwrap()[0].apply(&text).as_str()),
            (Some(line), clean)
        );
    }
    for meant in [
        "description: ~Note:~10~GB",
        "description: a\n  Note:~b",
        "description: |\n  ~Note:~a",
        "description: \"~a\" # ~",
        "# a:~b",
    ] {
        let report = check(
            &mut site,
            &format!("{clean}{}\n", meant.replace('~', "\u{a0}")),
        );
        assert_eq!(errors(&report.diagnostics), [] as [&str; 0], "{meant}");
    }
    let fenced = check(&mut site, &format!("```yaml\n{clean}```\n"));
    assert!(
        find(&fenced.diagnostics, "syntax")
            .help
            .as_ref()
            .unwrap()
            .contains("Markdown")
    );
}
