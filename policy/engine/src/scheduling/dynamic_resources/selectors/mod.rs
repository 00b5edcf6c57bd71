//! CEL selectors. The `cel` crate parses and runs them, once for each shape of device that they can tell apart.

mod library;
mod prepare;
mod version;

use cel::extractors::Arguments;
use cel::{Context, ExecutionError, Value};
use foldhash::HashMap;
use prepare::Prepared;
use slotwise_cluster::inventory::{Answer, Fact, Inventory, Scalar, Selection};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Selectors come from users' files too, so the memory of them starts afresh once it holds this many.
const KEPT: usize = 256;
/// The most that one selector may cost on all shapes together. The shapes past it get no answer.
const TOTAL_COST: u64 = 10_000_000;

pub fn select(expression: &str, inventory: &Inventory) -> Arc<Selection> {
    let Ok(mut known) = inventory.selections.lock() else {
        return Arc::new(selection(expression, inventory));
    };
    if known.len() == KEPT {
        known.clear();
    }
    let kept = known.entry(expression.to_owned());
    kept.or_insert_with(|| Arc::new(selection(expression, inventory)))
        .clone()
}

fn selection(expression: &str, inventory: &Inventory) -> Selection {
    let answers = match prepare::prepare(expression) {
        Some(prepared) => answers(&prepared, inventory),
        None => vec![Answer::Unknown; inventory.shapes.len()],
    };
    Selection {
        is_clear: answers
            .iter()
            .all(|answer| matches!(answer, Answer::Yes | Answer::No)),
        answers,
    }
}

fn answers(prepared: &Prepared, inventory: &Inventory) -> Vec<Answer> {
    let runner = Runner::new();
    let fact = |number: &usize| inventory.facts.get(*number);
    // Each device has a serial number of its own, which few selectors read.
    let is_read = |number: &usize| fact(number).is_some_and(|fact| prepared.reads(&fact.name));
    let mut known: HashMap<(&str, Vec<usize>), Answer> = HashMap::default();
    let mut runs_left = TOTAL_COST / prepared.cost.max(1);
    let mut answers = Vec::new();
    for shape in &inventory.shapes {
        let read = shape.facts.iter().copied().filter(is_read).collect();
        let answer = known
            .entry((&shape.driver, read))
            .or_insert_with_key(|(driver, read)| {
                let Some(left) = runs_left.checked_sub(1) else {
                    return Answer::Unknown;
                };
                runs_left = left;
                let device = device(driver, read.iter().filter_map(fact));
                device.map_or(Answer::Unknown, |device| runner.run(prepared, device))
            });
        answers.push(*answer);
    }
    answers
}

struct Runner {
    context: Context<'static, 'static>,
    /// The run has met a call that the library lacks, so a failure may be ours alone.
    has_lacked: Arc<AtomicBool>,
}

impl Runner {
    fn new() -> Runner {
        let has_lacked = Arc::new(AtomicBool::new(false));
        let noted = has_lacked.clone();
        let call = move |Arguments(arguments): Arguments| {
            library::call(&arguments).ok_or_else(|| {
                noted.store(true, Ordering::Relaxed);
                ExecutionError::MissingArgumentOrTarget
            })
        };
        let mut context = Context::empty();
        // An empty context has no function that the name could clash with.
        let _ = context.add_function(library::ENTRY, call);
        Runner {
            context,
            has_lacked,
        }
    }

    fn run(&self, prepared: &Prepared, device: Value) -> Answer {
        let mut scope = self.context.new_inner_scope();
        scope.add_variable_from_value("device", device);
        let result = Value::resolve(&prepared.tree, &scope);
        let has_lacked = self.has_lacked.swap(false, Ordering::Relaxed);
        match result {
            Ok(Value::Bool(true)) => Answer::Yes,
            Ok(Value::Bool(false)) => Answer::No,
            Ok(_) => Answer::Error,
            Err(ExecutionError::NoSuchKey(_)) if !has_lacked && !prepared.binds_early => {
                Answer::Error
            }
            Err(_) => Answer::Unknown,
        }
    }
}

type Fields<T> = std::collections::HashMap<String, T>;

/// The value of `device`. `None` if a version is malformed.
fn device<'a>(driver: &str, facts: impl Iterator<Item = &'a Fact>) -> Option<Value> {
    let mut attributes: Fields<Fields<Value>> = Fields::new();
    let mut capacity = attributes.clone();
    for fact in facts {
        let (domains, value) = match &fact.value {
            Scalar::Int(number) => (&mut attributes, Value::Int(*number)),
            Scalar::Flag(flag) => (&mut attributes, Value::Bool(*flag)),
            Scalar::Text(text) => (&mut attributes, library::text(text)),
            Scalar::Version(text) => (&mut attributes, library::version(text)?),
            Scalar::Capacity(amount) => (&mut capacity, library::quantity(*amount)),
        };
        domains
            .entry(fact.domain.clone())
            .or_default()
            .insert(fact.name.clone(), value);
    }
    let fields: Fields<Value> = Fields::from([
        ("driver".to_owned(), library::text(driver)),
        ("attributes".to_owned(), attributes.into()),
        ("capacity".to_owned(), capacity.into()),
    ]);
    Some(fields.into())
}
