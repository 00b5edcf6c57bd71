//! Files of many documents, and how their kinds are told apart.

use super::*;
use slotwise_policy::is_to_be_checked;

#[test]
fn other_documents_are_skipped_and_only_unknown_ones_hold_the_file_back() {
    let beside = |other: Value| judged(&racks(&["a", "a"]), &[pytorch(1), other]);
    let foreign = |pod: Value| object("example.com/v1", "Server", json!({"template": pod}));
    let mut nameless = template("", 1);
    nameless["spec"]["timeoutSeconds"] = 30.into();
    let mut mistaken = template("c", 1);
    mistaken["spec"]["containers"][0]["resources"]["limits"]["memory"] = "4GB".into();
    for (other, verdict) in [
        (object("v1", "Service", json!({})), Verdict::Fits),
        (
            object("monitoring.coreos.com/v1", "ServiceMonitor", json!({})),
            Verdict::Fits,
        ),
        (
            object("kubeflow.org/v1", "MXJob", json!({})),
            Verdict::Valid,
        ),
        (foreign(nameless), Verdict::Waits),
        (foreign(template("c", 9)), Verdict::Never),
        (foreign(mistaken), Verdict::Invalid),
    ] {
        let report = beside(other);
        assert_eq!(
            (
                report.verdict,
                report.workloads.len(),
                report.skipped[0].line
            ),
            (verdict, 1, Some(3)),
            "{}",
            report.summary
        );
    }
    for (version, kind) in [("v1", "Servce"), ("kubeflow.org/v1", "PyTorhcJob")] {
        assert_eq!(
            beside(object(version, kind, json!({}))).verdict,
            Verdict::Invalid
        );
    }
}

#[test]
fn a_broken_document_leaves_the_others_judged() {
    let good = pytorch(1).to_string();
    for broken in ["a: [1", "a: \"b", "a: 1\n  b: 2", "\ta: *b"] {
        for text in [
            format!("{broken}\n---\n{good}"),
            format!("{good}\n---\n{broken}\n---\n"),
        ] {
            let report = check(&mut site("", &racks(&["a", "a"])), &text);
            assert_eq!(
                (report.verdict, errors(&report.diagnostics).len()),
                (Verdict::Invalid, 1),
                "{text}"
            );
            assert_eq!(report.workloads[0].verdict, Verdict::Fits, "{text}");
        }
    }
}

#[test]
fn an_unrendered_chart_gets_one_message() {
    let quoted = "apiVersion: v1\nkind: Pod\nmetadata: {name: '{{ .Release.Name }}'}\nspec:\n  priority: '{{ .Values.a }}'\n  containers: '{{ .Values.b }}'\n";
    let bare = "{{- if .Values.on }}\napiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n{{- end }}\n";
    for one in [quoted, bare] {
        let report = check(&mut site("", &[]), &[one; 3].join("---\n"));
        assert_eq!(
            (report.verdict, codes(&report.diagnostics)),
            (Verdict::Invalid, vec!["template"])
        );
    }
}

#[test]
fn one_stray_key_changes_no_files_kind() {
    let task = "name: a\nentrypoint: x\nsearcher: {name: single, metric: loss}\n";
    for key in [
        "kind",
        "apiVersion",
        "spec",
        "resource_pools",
        "singleuser",
        "profiles",
        "maxSlotsPerPod",
    ] {
        let report = check(&mut site("", &[]), &format!("{task}{key}: []\n"));
        assert_eq!(report.kind.unwrap().name(), "experiment", "{key}");
        let mut manifest = pytorch(1);
        manifest[key] = manifest.get(key).cloned().unwrap_or(json!([]));
        assert_eq!(alone(&manifest).kind.unwrap().name(), "manifest", "{key}");
    }
}

#[test]
fn a_directory_is_searched_only_for_our_files() {
    let dump = String::from_utf8(list(&racks(&["a"]))).unwrap();
    for other in [
        "name: ci\non: push\njobs: {}",
        "apiVersion: v2\nname: chart\ndescription: x",
        "{\"name\": \"x\"}",
        "{ // no\n",
        "",
        &dump,
    ] {
        assert!(!is_to_be_checked(other), "{other}");
    }
    for ours in [
        "resources: {slots: 1}",
        "searcher: {name: [",
        "apiVersion: v1\nkind: Service",
        CONFIG,
    ] {
        assert!(is_to_be_checked(ours), "{ours}");
    }
}
