//! Joins several files into one YAML text, in the form that `helm template` prints.

/// `files` are names and texts. A single file stays as it is.
pub fn join(files: &[(String, String)]) -> String {
    if let [(_, text)] = files {
        return text.clone();
    }
    let mut joined = String::new();
    for (name, text) in files {
        let (directives, body) = without_first_marker(text.trim_start_matches('\u{feff}'));
        // A directive is valid only after the end of the previous document.
        if !directives.is_empty() && !joined.is_empty() {
            joined += "...\n";
        }
        let name = name.replace(char::is_control, " ");
        joined += &format!("{directives}---\n# Source: {name}\n{body}");
        if !joined.ends_with('\n') {
            joined.push('\n');
        }
    }
    joined
}

/// Returns the text's directives, and the rest without the `---` that opens its first document.
fn without_first_marker(text: &str) -> (String, String) {
    let (mut directives, mut body) = (String::new(), String::new());
    let mut lines = text.split_inclusive('\n');
    for line in lines.by_ref() {
        let after_marker = line.strip_prefix("---");
        if let Some(rest) = after_marker
            && rest.chars().next().is_none_or(char::is_whitespace)
        {
            body += rest.trim_start();
            break;
        }
        if line.starts_with('%') {
            directives += line;
            continue;
        }
        body += line;
        if !line.trim().is_empty() && !line.trim_start().starts_with('#') {
            break;
        }
    }
    body.extend(lines);
    (directives, body)
}

#[test]
fn each_file_is_opened_by_a_marker_and_its_name() {
    let file = |name: &str, text: &str| (name.to_owned(), text.to_owned());
    for (text, expected) in [
        ("b: 2\n", "b: 2\n"),
        ("b: 2", "b: 2\n"),
        ("\u{feff}b: 2\n", "b: 2\n"),
        ("{\n\t\"b\": 2\n}", "{\n\t\"b\": 2\n}\n"),
        ("---\nb: 2\n---\nc: 3\n", "b: 2\n---\nc: 3\n"),
        ("\u{feff}---\r\nb: 2\r\n", "b: 2\r\n"),
        ("# Licence\n\n--- # b\nb: 2\n", "# Licence\n\n# b\nb: 2\n"),
        ("--- {b: 2}\n", "{b: 2}\n"),
        ("b: 2\n---\nc: 3\n", "b: 2\n---\nc: 3\n"),
        ("---b: 2\n", "---b: 2\n"),
    ] {
        assert_eq!(
            join(&[file("a.yaml", "a: 1"), file("b\n.yaml", text)]),
            format!("---\n# Source: a.yaml\na: 1\n---\n# Source: b .yaml\n{expected}")
        );
    }
    assert_eq!(
        join(&[file("a", "a: 1"), file("b", "%YAML 1.2\n---\nb: 2\n")]),
        "---\n# Source: a\na: 1\n...\n%YAML 1.2\n---\n# Source: b\nb: 2\n"
    );
    assert_eq!(join(&[file("a", "---\na: 1")]), "---\na: 1");
}
