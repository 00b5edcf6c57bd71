//! Evaluates CEL device selectors with the `cel` crate. A selector runs once for each group of
//! devices that it can tell apart.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/dynamic-resource-allocation/cel/compile.go`.

mod library;
mod prepare;
mod version;

use cel::extractors::Arguments;
use cel::{Context, ExecutionError, Value};
use foldhash::HashMap;
use prepare::Prepared;
use slotwise_cluster::inventory::{Answer, DeviceProperty, Inventory, Scalar, Selection};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Selectors also come from users' files, so the cache is emptied once it holds this many.
const MAX_CACHED: usize = 256;
/// One selector may cost at most this much over all devices. The remaining devices get
/// `Answer::Unknown`.
const TOTAL_COST: u64 = 10_000_000;

/// Returns the selector's answer for each shape of device, from the inventory's cache if possible.
pub fn select(expression: &str, inventory: &Inventory) -> Arc<Selection> {
    let Ok(mut known) = inventory.selections.lock() else {
        return Arc::new(selection(expression, inventory));
    };
    if known.len() == MAX_CACHED {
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
    // Each device has its own serial number, which few selectors read. Ignoring unread attributes
    // lets many devices share one evaluation.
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
    /// The selector called a function that `library` does not support, so it might not fail in
    /// Kubernetes.
    hit_unsupported_call: Arc<AtomicBool>,
}

impl Runner {
    fn new() -> Runner {
        let hit_unsupported_call = Arc::new(AtomicBool::new(false));
        let noted = hit_unsupported_call.clone();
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
            hit_unsupported_call,
        }
    }

    fn run(&self, prepared: &Prepared, device: Value) -> Answer {
        let mut scope = self.context.new_inner_scope();
        scope.add_variable_from_value("device", device);
        let result = Value::resolve(&prepared.tree, &scope);
        let hit_unsupported_call = self.hit_unsupported_call.swap(false, Ordering::Relaxed);
        match result {
            Ok(Value::Bool(true)) => Answer::Yes,
            Ok(Value::Bool(false)) => Answer::No,
            Ok(_) => Answer::Error,
            Err(ExecutionError::NoSuchKey(_)) if !hit_unsupported_call && !prepared.binds_early => {
                Answer::Error
            }
            Err(_) => Answer::Unknown,
        }
    }
}

type Fields<T> = std::collections::HashMap<String, T>;

/// Builds the value of the `device` variable. Returns `None` if a version is malformed, or a value
/// has a newer type.
fn device<'a>(driver: &str, facts: impl Iterator<Item = &'a DeviceProperty>) -> Option<Value> {
    let mut attributes: Fields<Fields<Value>> = Fields::new();
    let mut capacity = attributes.clone();
    for fact in facts {
        let (domains, value) = match &fact.value {
            Scalar::Int(number) => (&mut attributes, Value::Int(*number)),
            Scalar::Flag(flag) => (&mut attributes, Value::Bool(*flag)),
            Scalar::Text(text) => (&mut attributes, library::text(text)),
            Scalar::Version(text) => (&mut attributes, library::version(text)?),
            Scalar::Capacity(amount) => (&mut capacity, library::quantity(*amount)),
            Scalar::Unknown => return None,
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
