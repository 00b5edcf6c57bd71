//! A label selector as `kubectl -l` takes it.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/apimachinery/pkg/labels/selector.go`, without `<` and `>`.

use slotwise_cluster::Labels;

#[derive(Default)]
pub struct Selector(Vec<Term>);

struct Term {
    key: String,
    /// `None` stands for any value.
    values: Option<Vec<String>>,
    is_negated: bool,
}

impl Selector {
    /// The error is the part that cannot be read.
    pub fn parse(text: &str) -> Result<Selector, String> {
        if text.trim().is_empty() {
            return Ok(Selector::default());
        }
        let mut is_in_set = false;
        let parts = text.split(move |c: char| {
            is_in_set = c == '(' || (is_in_set && c != ')');
            c == ',' && !is_in_set
        });
        let terms = parts.map(|part| Term::parse(part.trim()).ok_or_else(|| part.to_owned()));
        terms.collect::<Result<_, _>>().map(Selector)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|term| {
            let is_listed = |value: &str| match &term.values {
                Some(values) => values.iter().any(|it| it == value),
                None => true,
            };
            labels.value(&term.key).is_some_and(is_listed) != term.is_negated
        })
    }
}

impl Term {
    fn parse(text: &str) -> Option<Term> {
        let (key, values, is_negated) = if let Some((head, set)) = text.split_once('(') {
            let (key, operator) = head.trim().split_once(' ')?;
            let is_negated = match operator.trim() {
                "in" => false,
                "notin" => true,
                _ => return None,
            };
            let values = set.strip_suffix(')')?.split(',').collect();
            (key, Some(values), is_negated)
        } else if let Some((key, value)) = text.split_once("!=") {
            (key, Some(vec![value]), true)
        } else if let Some((key, value)) = text.split_once("==").or(text.split_once('=')) {
            (key, Some(vec![value]), false)
        } else if let Some(key) = text.strip_prefix('!') {
            (key, None, true)
        } else {
            (text, None, false)
        };
        let word = |text: &str| {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
            let text = text.trim();
            text.chars().all(is_allowed).then(|| text.to_owned())
        };
        Some(Term {
            key: word(key).filter(|key| !key.is_empty())?,
            values: match values {
                Some(values) => Some(values.into_iter().map(word).collect::<Option<_>>()?),
                None => None,
            },
            is_negated,
        })
    }
}
