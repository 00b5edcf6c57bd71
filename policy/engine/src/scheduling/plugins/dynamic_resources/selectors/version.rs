//! Parses and compares semantic versions.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/apiserver/pkg/cel/library/semverlib.go`.

/// The fields are in the order in which they are compared.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: i64,
    pub minor: i64,
    pub patch: i64,
    is_release: bool,
    pre_release: Vec<Identifier>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(i64),
    Word(String),
}

impl Version {
    pub fn parse(text: &str) -> Option<Version> {
        let (text, build) = text.split_once('+').unwrap_or((text, "0"));
        let (core, pre_release) = match text.split_once('-') {
            Some((core, rest)) => (
                core,
                rest.split('.').map(identifier).collect::<Option<_>>()?,
            ),
            None => (text, Vec::new()),
        };
        let numbers: Vec<i64> = core.split('.').map(number).collect::<Option<_>>()?;
        let [major, minor, patch] = numbers.try_into().ok()?;
        build.split('.').all(is_word).then_some(Version {
            major,
            minor,
            patch,
            is_release: pre_release.is_empty(),
            pre_release,
        })
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn number(text: &str) -> Option<i64> {
    text.parse()
        .ok()
        .filter(|number: &i64| number.to_string() == text)
}

fn identifier(text: &str) -> Option<Identifier> {
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return number(text).map(Identifier::Number);
    }
    is_word(text).then(|| Identifier::Word(text.to_owned()))
}
