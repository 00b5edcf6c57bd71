//! A sound manifest is written with slips, comments and a random layout. Safe fixes must give back
//! the very same values, keep every comment, and settle in one run. Seeded, so a failure repeats.

use crate::common::*;
use fastrand::Rng;
use serde_json::{Value, json};
use slotwise_policy::CheckOptions;
use slotwise_policy::repair::{Allowed, repair};

fn sound() -> Value {
    let term =
        json!({"matchExpressions": [{"key": "zone", "operator": "NotIn", "values": ["007"]}]});
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "a", "labels": {"version": "1.10"}, "annotations": {"note": "é 🙂 # text, {a}"}},
        "spec": {
            "hostNetwork": true,
            "affinity": {
                "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}},
                "podAffinity": {},
            },
            "tolerations": [{"key": "team", "operator": "Exists"}],
            "terminationGracePeriodSeconds": 5,
            "containers": [{
                "name": "main",
                "image": "app",
                "command": ["train"],
                "args": ["one\n# two\n", "0x10"],
                "env": [{"name": "A", "value": "yes"}, {"name": "B", "value": "1e3"}],
                "resources": {"limits": {"memory": "4G"}, "requests": {"cpu": "500m"}},
            }],
        },
    })
}

/// Writes YAML, and makes slips on the way.
struct Author {
    random: Rng,
    comments: usize,
}

impl Author {
    fn sometimes(&mut self) -> bool {
        self.random.u8(..4) == 0
    }

    fn comment(&mut self) -> String {
        self.comments += 1;
        format!("# note {};", self.comments)
    }

    /// What follows a line, up to the start of the next at `indent`.
    fn line_break(&mut self, indent: usize) -> String {
        let newline = format!("\n{:indent$}", "");
        let mut text = String::new();
        if self.sometimes() {
            text += &format!(" {}", self.comment());
        }
        if self.sometimes() {
            text += &format!("{newline}{}", self.comment());
        }
        text + &newline
    }

    /// Puts keys one level too high.
    fn misplace(&mut self, pod: &mut Value) {
        for (parent, map, key) in [
            ("", "metadata", "labels"),
            ("", "metadata", "annotations"),
            ("/spec", "affinity", "nodeAffinity"),
            ("/spec", "affinity", "podAffinity"),
            ("/spec/containers/0", "resources", "limits"),
            ("/spec/containers/0", "resources", "requests"),
        ] {
            if self.sometimes() {
                let parent = pod.pointer_mut(parent).unwrap().as_object_mut().unwrap();
                let inner = parent[map].as_object_mut().unwrap();
                let value = inner.shift_remove(key).unwrap();
                if inner.is_empty() {
                    parent.shift_remove(map);
                }
                parent.shift_insert(self.random.usize(..=parent.len()), key.to_owned(), value);
            }
        }
    }

    fn entry(&mut self, key: &str, value: &Value) -> (String, Value) {
        let value = match (key, value) {
            ("tolerations" | "command", Value::Array(items)) if self.sometimes() => {
                items[0].clone()
            }
            ("image" | "affinity", _) if self.sometimes() => json!([value]),
            _ => value.clone(),
        };
        let may_slip = [
            "hostNetwork",
            "terminationGracePeriodSeconds",
            "env",
            "args",
            "memory",
        ];
        if may_slip.contains(&key) && self.sometimes() {
            return (key.to_uppercase(), value);
        }
        (key.to_owned(), value)
    }

    fn scalar(&mut self, value: &Value) -> String {
        match (value.as_str(), self.sometimes()) {
            (Some(text @ ("007" | "1.10" | "0x10" | "yes" | "1e3")), true) => text.to_owned(),
            (Some("4G"), true) => "4GB".to_owned(),
            (Some(text @ ("Exists" | "NotIn")), true) => text.to_lowercase(),
            _ => value.to_string(),
        }
    }

    fn flow(&mut self, value: &Value, indent: usize) -> String {
        let (parts, [open, close]): (Vec<String>, _) = match value {
            Value::Array(items) => (
                items.iter().map(|item| self.flow(item, indent)).collect(),
                ['[', ']'],
            ),
            Value::Object(map) => {
                let pair = |(key, value): (&String, &Value)| {
                    let (key, value) = self.entry(key, value);
                    format!("{key}: {}", self.flow(&value, indent))
                };
                (map.iter().map(pair).collect(), ['{', '}'])
            }
            _ => return self.scalar(value),
        };
        let mut text = open.to_string();
        for (index, part) in parts.iter().enumerate() {
            text += if index > 0 { ", " } else { "" };
            if self.sometimes() {
                text += &self.line_break(indent + 2);
            }
            text += part;
        }
        format!("{text}{close}")
    }

    /// The lines of a map or a list, the first without its indentation.
    fn block(&mut self, value: &Value, indent: usize) -> String {
        let parts: Vec<(String, Value)> = match value {
            Value::Object(map) => map
                .iter()
                .map(|(key, value)| self.entry(key, value))
                .map(|(key, value)| (key + ":", value))
                .collect(),
            _ => value
                .as_array()
                .unwrap()
                .iter()
                .map(|item| ("-".to_owned(), item.clone()))
                .collect(),
        };
        let mut text = String::new();
        for (lead, value) in parts {
            if text.ends_with("two") {
                text += &format!("\n{:indent$}", "");
            } else if !text.is_empty() {
                text += &self.line_break(indent);
            }
            let is_nested = (value.is_object() || value.is_array()) && value != json!({});
            text += &if value == "one\n# two\n" {
                let inner = " ".repeat(indent + 2);
                format!("- | {}\n{inner}one\n{inner}# two", self.comment())
            } else if !is_nested || self.sometimes() {
                format!("{lead} {}", self.flow(&value, indent))
            } else if lead == "-" {
                format!("- {}", self.block(&value, indent + 2))
            } else {
                let deeper = indent + 2 * self.random.usize(usize::from(value.is_object())..3);
                format!(
                    "{lead}{}{}",
                    self.line_break(deeper),
                    self.block(&value, deeper)
                )
            };
        }
        text
    }
}

#[test]
fn safe_fixes_keep_every_comment_and_value_and_settle() {
    let (mut site, options) = (site("", &[]), CheckOptions::default());
    let expected = value(&check(&mut site, &sound().to_string()).pod);
    assert_eq!(
        expected["spec"]["containers"][0]["args"],
        sound()["spec"]["containers"][0]["args"]
    );
    let mut fixes = 0;
    for seed in 0..200 {
        let mut author = Author {
            random: Rng::with_seed(seed),
            comments: 0,
        };
        let mut pod = sound();
        author.misplace(&mut pod);
        let newline = if author.sometimes() { "\r\n" } else { "\n" };
        let text = (author.block(&pod, 0) + "\n").replace('\n', newline);

        let repaired =
            repair(&mut |text| site.check(text, &options), &text, Allowed::Safe).unwrap();
        let new = &repaired.text;
        let case = format!("seed {seed}\n{text}\n{new}");
        assert_eq!(
            codes(&repaired.report.diagnostics),
            [] as [&str; 0],
            "{case}"
        );
        assert_eq!(value(&repaired.report.pod), expected, "{case}");
        for number in 1..=author.comments {
            assert_eq!(
                new.matches(&format!("# note {number};")).count(),
                1,
                "{number} {case}"
            );
        }
        assert_eq!(
            new.matches('\n').count(),
            new.matches(newline).count(),
            "{case}"
        );
        assert_eq!(
            &repair(&mut |text| site.check(text, &options), new, Allowed::Safe)
                .unwrap()
                .text,
            new,
            "{case}"
        );
        fixes += repaired.applied.len();
    }
    assert!(fixes > 500, "{fixes}");
}
