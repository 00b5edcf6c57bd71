//! Parses a CEL selector to a tree that is safe to run. The tree has a bounded depth and cost, and
//! Kubernetes' extensions to CEL are rewritten as calls to `library`.

use super::library;
use cel::IdedExpr;
use cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, ListExpr, LiteralValue, MapExpr, operators,
};
use cel::parser::PrattParser;
use slotwise_cluster::stores::devices::{MAX_FACTS, MAX_TEXT};

/// The API limits a selector to this many bytes.
const MAX_LENGTH: usize = 10 * 1024;
/// Each operator can deepen the tree, which is built and dropped by recursion.
const MAX_OPERATORS: usize = 600;
const MAX_DEPTH: u16 = 24;
/// One evaluation may touch at most this many values.
const MAX_COST: u64 = 100_000;

pub struct Prepared {
    pub tree: IdedExpr,
    pub cost: u64,
    /// The selector uses `cel.bind` with a value that may fail. Kubernetes evaluates such a value
    /// only when it is used, but the `cel` crate evaluates it at once.
    pub binds_early: bool,
    /// The names of the attributes and capacities that the selector can read. `None` stands for all
    /// names.
    names: Option<Vec<String>>,
}

impl Prepared {
    pub fn reads(&self, name: &str) -> bool {
        self.names
            .as_ref()
            .is_none_or(|names| names.iter().any(|each| each == name))
    }
}

/// Returns `None` if the selector does not parse, costs too much, or uses something that is not
/// supported.
pub fn prepare(text: &str) -> Option<Prepared> {
    let operators = text
        .bytes()
        .filter(|byte| b"+-*/%.[(?!<>=".contains(byte))
        .count();
    if text.len() > MAX_LENGTH || operators + text.matches("in").count() > MAX_OPERATORS {
        return None;
    }
    let parser = PrattParser::new()
        .max_recursion_depth(MAX_DEPTH)
        .enable_optional_syntax(true);
    let mut tree = parser.parse(text).ok()?;
    let mut walk = Walk {
        scope: vec![("device".to_owned(), Estimate::of(Part::Device))],
        names: Some(Vec::new()),
        cost: 0,
        binds_early: false,
        repeats: 1,
        depth: 0,
    };
    walk.value(&mut tree)?;
    Some(Prepared {
        tree,
        cost: walk.cost,
        binds_early: walk.binds_early,
        names: walk.names,
    })
}

/// What is known about a value before it is evaluated.
#[derive(Clone, Copy)]
struct Estimate {
    part: Part,
    /// The most items that the value can hold, including nested items. A string counts as one item
    /// for each `MAX_TEXT` bytes.
    size: u64,
}

/// Which part of the `device` variable a value is.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Device,
    /// `device.attributes` or `device.capacity`.
    Domains,
    /// The entries of one domain, such as `device.attributes["gpu.nvidia.com"]`.
    Domain,
    Other,
}

impl Estimate {
    fn of(part: Part) -> Estimate {
        let size = if part == Part::Other {
            1
        } else {
            MAX_FACTS as u64
        };
        Estimate { part, size }
    }

    fn sized(size: u64) -> Estimate {
        Estimate {
            part: Part::Other,
            size: size.max(1),
        }
    }
}

/// The state of one pass over the tree, which checks, rewrites and estimates it.
struct Walk {
    scope: Vec<(String, Estimate)>,
    names: Option<Vec<String>>,
    cost: u64,
    binds_early: bool,
    /// How many times the enclosing loops evaluate the current expression.
    repeats: u64,
    depth: u16,
}

impl Walk {
    fn visit(&mut self, node: &mut IdedExpr) -> Option<Estimate> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return None;
        }
        let estimate = self.visit_kind(node)?;
        self.depth -= 1;
        self.cost = self
            .cost
            .saturating_add(estimate.size.saturating_mul(self.repeats));
        (self.cost <= MAX_COST).then_some(estimate)
    }

    fn visit_kind(&mut self, node: &mut IdedExpr) -> Option<Estimate> {
        match &mut node.expr {
            Expr::Literal(LiteralValue::String(text)) => {
                Some(Estimate::sized(1 + (text.len() / MAX_TEXT) as u64))
            }
            Expr::Literal(LiteralValue::Bytes(_)) | Expr::Struct(_) | Expr::Unspecified => None,
            Expr::Literal(_) => Some(Estimate::sized(1)),
            Expr::Ident(name) => Some(self.scope.iter().rfind(|(known, _)| known == name)?.1),
            Expr::List(list) => self.values(&mut list.elements).map(Estimate::sized),
            Expr::Map(map) => self.map(map),
            Expr::Comprehension(fold) => self.fold(fold),
            Expr::Select(select) => {
                let whole = self.visit(&mut select.operand)?;
                let estimate = self.member(whole, Some(&select.field))?;
                match (whole.part, select.test) {
                    (Part::Domains, true) => return None,
                    (Part::Domains, false) => {
                        let domains = std::mem::take(&mut *select.operand);
                        node.expr = domain_or_empty(domains, literal(&select.field));
                    }
                    (_, true) => return Some(Estimate::sized(1)),
                    (_, false) => {}
                }
                Some(estimate)
            }
            Expr::Call(call) => {
                let (expr, estimate) = self.call(std::mem::take(call))?;
                node.expr = expr;
                Some(estimate)
            }
        }
    }

    /// Visits a value that is used as a whole, and returns its size.
    fn value(&mut self, node: &mut IdedExpr) -> Option<u64> {
        let estimate = self.visit(node)?;
        match estimate.part {
            Part::Device | Part::Domains => return None,
            Part::Domain => self.names = None,
            Part::Other => {}
        }
        Some(estimate.size)
    }

    fn values(&mut self, nodes: &mut [IdedExpr]) -> Option<u64> {
        nodes.iter_mut().map(|node| self.value(node)).sum()
    }

    fn map(&mut self, map: &mut MapExpr) -> Option<Estimate> {
        let mut size = 0;
        for entry in &mut map.entries {
            let EntryExpr::MapEntry(entry) = &mut entry.expr else {
                return None;
            };
            size += self.value(&mut entry.key)? + self.value(&mut entry.value)?;
        }
        Some(Estimate::sized(size))
    }

    /// Estimates one member of a value. `name` is `None` if the selector computes the member's
    /// name.
    fn member(&mut self, whole: Estimate, name: Option<&str>) -> Option<Estimate> {
        Some(match (whole.part, name) {
            (Part::Device, Some("attributes" | "capacity")) => Estimate::of(Part::Domains),
            (Part::Device, Some("driver")) => Estimate::sized(1),
            (Part::Device, _) => return None,
            (Part::Domains, _) => Estimate::of(Part::Domain),
            (Part::Domain, _) => {
                match (&mut self.names, name) {
                    (Some(names), Some(name)) => names.push(name.to_owned()),
                    _ => self.names = None,
                }
                Estimate::sized(1)
            }
            (Part::Other, _) => whole,
        })
    }

    fn fold(&mut self, fold: &mut ComprehensionExpr) -> Option<Estimate> {
        let range = self.visit(&mut fold.iter_range)?;
        let item = match range.part {
            Part::Device => return None,
            Part::Other => range,
            Part::Domains | Part::Domain => {
                self.names = None;
                Estimate::sized(2)
            }
        };
        self.value(&mut fold.accu_init)?;
        let (outer, repeats) = (self.scope.len(), self.repeats);
        self.scope.push((fold.accu_var.clone(), Estimate::sized(1)));
        self.scope.push((fold.iter_var.clone(), item));
        self.repeats = repeats.saturating_mul(range.size);
        self.value(&mut fold.loop_cond)?;
        let step = self.value(&mut fold.loop_step)?;
        self.repeats = repeats;
        self.value(&mut fold.result)?;
        self.scope.truncate(outer);
        let builds_a_list = matches!(fold.accu_init.expr, Expr::List(_));
        Some(Estimate::sized(if builds_a_list {
            step.saturating_mul(range.size)
        } else {
            1
        }))
    }

    fn call(&mut self, mut call: CallExpr) -> Option<(Expr, Estimate)> {
        let is_on_cel = matches!(call.target.as_deref(), Some(IdedExpr { expr: Expr::Ident(name), .. }) if name == "cel");
        let estimate = match (call.func_name.as_str(), call.args.as_mut_slice()) {
            ("bind", _) if is_on_cel => return self.bind(call.args),
            (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, [whole, key]) => {
                let of = self.visit(whole)?;
                self.value(key)?;
                let estimate = self.member(of, text_of(key))?;
                if of.part == Part::Domains {
                    let is_plain = call.func_name == operators::INDEX;
                    return is_plain.then(|| {
                        (
                            domain_or_empty(std::mem::take(whole), std::mem::take(key)),
                            estimate,
                        )
                    });
                }
                if call.func_name != operators::INDEX && estimate.part != Part::Other {
                    return None;
                }
                estimate
            }
            (operators::IN, [key, whole]) => {
                let of = self.visit(whole)?;
                self.value(key)?;
                self.member(of, text_of(key))?;
                if of.part == Part::Domains {
                    self.names = None;
                }
                Estimate::sized(1)
            }
            (operators::EQUALS | operators::NOT_EQUALS, _) => return self.library_call(call),
            (operators::ADD | operators::CONDITIONAL, arguments) => {
                Estimate::sized(self.values(arguments)?)
            }
            (name, arguments) if is_operator(name) => {
                self.values(arguments)?;
                Estimate::sized(1)
            }
            _ => return self.library_call(call),
        };
        Some((Expr::Call(call), estimate))
    }

    /// Rewrites a call as a call to `library`, with the function's name and its target as the first
    /// arguments.
    fn library_call(&mut self, call: CallExpr) -> Option<(Expr, Estimate)> {
        let growth = library::growth(&call.func_name)?;
        let mut arguments = vec![literal(&call.func_name)];
        arguments.extend(call.target.map(|target| *target));
        arguments.extend(call.args);
        let size = self.values(arguments.get_mut(1..)?)?;
        Some((
            global(library::ENTRY, arguments).expr,
            Estimate::sized(size.saturating_mul(growth)),
        ))
    }

    /// Rewrites `cel.bind(name, value, body)` as a loop over an empty list, whose accumulator is
    /// `name`.
    fn bind(&mut self, arguments: Vec<IdedExpr>) -> Option<(Expr, Estimate)> {
        let [name, mut value, mut body] = <[IdedExpr; 3]>::try_from(arguments).ok()?;
        let Expr::Ident(variable) = &name.expr else {
            return None;
        };
        let estimate = self.visit(&mut value)?;
        self.scope.push((variable.clone(), estimate));
        let result = self.visit(&mut body)?;
        self.scope.pop();
        self.binds_early |= estimate.part == Part::Other;
        let fold = ComprehensionExpr {
            iter_range: node(Expr::List(ListExpr::default())),
            iter_var: "@unused".to_owned(),
            iter_var2: None,
            accu_var: variable.clone(),
            accu_init: value,
            loop_cond: literal(""),
            loop_step: name,
            result: body,
        };
        Some((Expr::Comprehension(Box::new(fold)), result))
    }
}

fn is_operator(name: &str) -> bool {
    name == operators::NOT_STRICTLY_FALSE
        || (name.contains('_') && !name.contains(char::is_alphanumeric))
}

/// Builds a lookup that gives an empty map for a domain that the device does not have.
fn domain_or_empty(domains: IdedExpr, key: IdedExpr) -> Expr {
    let found = global(operators::OPT_INDEX, vec![domains, key]);
    let empty = node(Expr::Map(MapExpr::default()));
    global(library::ENTRY, vec![literal("orValue"), found, empty]).expr
}

fn text_of(node: &IdedExpr) -> Option<&str> {
    match &node.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}

fn literal(text: &str) -> IdedExpr {
    node(Expr::Literal(LiteralValue::String(text.to_owned().into())))
}

fn global(name: &str, args: Vec<IdedExpr>) -> IdedExpr {
    node(Expr::Call(CallExpr {
        func_name: name.to_owned(),
        target: None,
        args,
    }))
}
