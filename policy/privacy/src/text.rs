//! Applies the rules to the text of a file, which need not be valid YAML.

use crate::credentials::{is_secret_name, may_hold_a_secret, secret_start};
use crate::fields::{Field, field_at, is_trivial, private_from};
use crate::scanner::{Part, Token, scan};
use std::collections::BTreeSet;

/// Which rule applies to a text.
#[derive(Clone, Copy)]
pub enum Audience<'a> {
    /// A checked file, whose author reads the output.
    Author,
    /// A pool config, which an admin wrote. Only these values of the config are shared with everyone.
    Everyone(&'a BTreeSet<String>),
}

/// The text with a star for each UTF-16 unit of each private value, so that lines, columns and edits still fit.
pub fn masked(text: &str, audience: Audience<'_>) -> String {
    let is_config = matches!(audience, Audience::Everyone(_));
    let written = |token: &Token<'_>| text.get(token.range.clone()).unwrap_or_default();
    let mut private_anchors = BTreeSet::new();
    if text.contains('&') {
        scan(text, is_config, &mut |token| {
            if token.part == Part::Marker && is_private(token.path) {
                private_anchors.extend(written(&token).strip_prefix('*'));
            }
        });
    }

    let (mut masked, mut copied) = (String::new(), 0);
    scan(text, is_config, &mut |token| {
        let is_aliased = token.anchors.iter().any(|it| private_anchors.contains(it));
        let start = if is_aliased && token.part == Part::Value {
            Some(0)
        } else {
            private_start(&token, written(&token), audience)
        };
        let Some(start) = start else { return };
        let start = token.range.start + start;
        masked += text.get(copied..start).unwrap_or_default();
        for c in text.get(start..token.range.end).unwrap_or_default().chars() {
            if c.is_whitespace() {
                masked.push(c);
            } else {
                masked.extend(std::iter::repeat_n('*', c.len_utf16()));
            }
        }
        copied = token.range.end;
    });
    masked + text.get(copied..).unwrap_or_default()
}

fn is_private(path: &[&str]) -> bool {
    !matches!(field_at(path), Field::Public | Field::Unlisted)
}

fn private_start(token: &Token<'_>, written: &str, audience: Audience<'_>) -> Option<usize> {
    match (token.part, audience) {
        // A value that was typed with `=` can end up in a key.
        (Part::Key, _) => written
            .find('=')
            .map(|sign| sign + 1)
            .or_else(|| secret_start(written)),
        (Part::Comment | Part::Marker, _) if is_private(token.path) => Some(1),
        (Part::Comment | Part::Marker, _) => secret_start(written),
        (Part::Value, Audience::Everyone(shared))
            if field_at(token.path) != Field::Public
                && !is_trivial(written)
                && !shared.contains(written.trim_matches(['"', '\''])) =>
        {
            Some(0)
        }
        (Part::Value, _) => private_from(token.path, written),
    }
}

/// The numbers of the lines that deserve a warning before the whole text is shared, starting at 1.
pub fn lines_like_secrets(text: &str) -> Vec<usize> {
    // These values need not be on the same line as their keys.
    let mut credentials = Vec::new();
    scan(text, false, &mut |token| {
        let key = token.path.iter().rfind(|key| !key.is_empty());
        let is_credential =
            key.is_some_and(|key| is_secret_name(key)) || token.path.contains(&"stringData");
        if token.part == Part::Value && is_credential {
            credentials.push(token.range.start);
        }
    });
    let (mut numbers, mut start) = (Vec::new(), 0);
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        let end = start + line.len();
        let next = credentials.get(credentials.partition_point(|at| *at < start));
        if next.is_some_and(|at| *at < end) || may_hold_a_secret(line.trim_end()) {
            numbers.push(number);
        }
        start = end;
    }
    numbers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_values_are_masked_however_they_are_written() {
        for text in [
            "stringData:\n  a: ZZ\n  a: ZZ\nkind: Secret",
            "data:\n  a.yaml: |\n    ZZ: ZZ\n\n    # ZZ\n",
            "registry_auth:\n  pasword: ZZ",
            "db:\n  pasword: ZZ",
            "db:\n  password:\n    ZZ",
            "db:\n\tpassword:ZZ",
            "db:\n  password ZZ",
            "password: ZZ: ZZ # ZZ",
            "password: !ZZ\ntoken: *ZZ\nsecret: >ZZ\napi_key: {ZZ",
            "password: \"ZZ\n  ZZ: ZZ\"",
            "password: 'ZZ''ZZ'",
            "env:\n- name: A\n  value: ZZ\n- name: B\n  value:ZZ\n- name: C=ZZ\n- name: D\n  value ZZ",
            "evn: [{name: A, value: ZZ}]",
            "env: [{name: A,\nvalue: ZZ}]",
            "limits: {cpu: 1\nenv:\n- name: A\n  value: ZZ",
            "enviroment_variables:\n  - A=ZZ\n  - ZZ==\n  - B=ZZ: ZZ",
            r#"{"a":{"env":[{"value":"ZZ\"ZZ","name":"A"}]},"args":["ZZ"]}"#,
            "entrypoint: train --with ZZ",
            "entrypoint: [train, ZZ]",
            "entrypoint:\n- train\n- ZZ",
            "entrypoint: >\n  train\n  ZZ",
            "a: &shared ZZ\npassword: *shared",
            "a: &all\n- {name: A, value: ZZ}\nenv: *all",
            "url: postgres://ada:ZZ@db/x",
            "a: 1 # token: ZZ",
            "annotations: {note: ZZ}",
            "a: 1\rpassword: ZZ🙂\r",
        ] {
            let masked = masked(text, Audience::Author);
            assert!(!masked.contains("ZZ"), "{masked}");
            assert_eq!(masked.encode_utf16().count(), text.encode_utf16().count());
        }
    }

    #[test]
    fn other_values_are_kept() {
        for text in [
            "kind: Job\nmetadata: {name: rotate-secret, labels: {data: a, team-key: b}} # the key job",
            "metadata:\n  name: secret-token-job\n  namespace: auth",
            "env:\n- name: HF_TOKEN\n  valueFrom: {secretKeyRef: {name: a, key: b}}\n- {name: A, value: 80}\nimage: sk-learn-job",
            "volumes:\n- name: data\n  secret: {secretName: a}",
            "tolerations: [{key: a, value: b}]\nentrypoint: train\nmax_tokens: 5000000",
            "resources: {slots: ${SLOTS}}\nimage: {{ .Values.image }}",
        ] {
            assert_eq!(masked(text, Audience::Author), text);
        }
        let text = "args:\n- ab\nimage: c\nenvironment_variables: [A=bc]\n---\nname: d";
        let expected = "args:\n- **\nimage: c\nenvironment_variables: [A=**]\n---\nname: d";
        assert_eq!(masked(text, Audience::Author), expected);
    }

    #[test]
    fn a_config_shows_only_what_is_shared() {
        let shared = BTreeSet::from(["a100".to_owned()]);
        let text = "data:\n  master.yaml: |\n    db: {host: ab, password: a100}\n    pool_name: a100\n  b: cd";
        let expected = "data:\n  master.yaml: |\n    db: {host: **, password: ****}\n    pool_name: a100\n  b: **";
        assert_eq!(masked(text, Audience::Everyone(&shared)), expected);
        let names = "metadata: {name: unused}\nresource_pools:\n - pool_name: cpu";
        assert_eq!(masked(names, Audience::Everyone(&shared)), names);
    }

    #[test]
    fn any_text_keeps_its_length() {
        let pieces = [
            "a", "env", ":", " ", "\n", "\t", "- ", "{", "]", ",", "\"", "'", "\\", "|", "#", "&",
            "*", "é", "=", "\u{a0}", "---",
        ];
        let mut seed: usize = 1;
        for _ in 0..5000 {
            let mut text = String::new();
            for _ in 0..14 {
                seed = seed * 48271 % 2_147_483_647;
                text.extend(pieces.get(seed % pieces.len()).copied());
            }
            let masked = masked(&text, Audience::Everyone(&BTreeSet::new()));
            assert_eq!(masked.chars().count(), text.chars().count(), "{text:?}");
        }
    }

    #[test]
    fn secrets_get_a_warning_and_references_to_secrets_do_not() {
        for line in [
            "password: hunter2",
            "  - WANDB_API_KEY=0123",
            "  - DB_PWD=0123",
            "  - DB_PW=0123",
            "  - AWS_ACCESS_KEY_ID=0123",
            "id: ASIAIOSFODNN7EXAMPLE",
            "notify: https://hooks.slack.com/services/T0/B0/x",
            "notify: https://discord.com/api/webhooks/1/x",
            "- name: HF_TOKEN",
            "- --password",
            "kind: Secret",
            r#"{"secret_key":"a"}"#,
            "args: [--hub, hf_abcdefghijkl]",
            "url: postgres://ada:pw@db/x",
        ] {
            assert_eq!(lines_like_secrets(&format!("a: b\n{line}")), [2], "{line}");
        }
        for text in [
            "password:\n  hunter2",
            "api_key: >-\n  abc",
            "\"token\":\n  \"a\"",
            "stringData:\n  a: b",
        ] {
            assert_eq!(lines_like_secrets(text).last(), Some(&2), "{text}");
        }
        let harmless = "- {key: nvidia.com/gpu, operator: Exists}\nmax_tokens: 5\nsecretName: a\n\
            topologyKey: zone\nimage: https://a.example/b@sha256:1\nsecret:\n  secretName: a\n\
            imagePullSecrets: [{name: a}]";
        assert_eq!(lines_like_secrets(harmless), [0; 0]);
    }
}
