//! Walks a workflow's steps and DAGs from the entrypoint, and collects the pods in the order in which they run.
//!
//! Follows Argo Workflows 4.1, `workflow/controller/steps.go` and `workflow/controller/dag.go`.

use super::parameters::{Scope, has_tag, number, parse};
use super::{assume_template, pod, referenced_spec, unknown};
use crate::admission::merge;
use crate::assumption::{Assumption, Impact};
use crate::classify::{Class, classify};
use crate::submission::{PodSet, Workload};
use crate::workloads::common::operator::{invalid_value, operator_assumption};
use crate::workloads::{AdaptContext, MAX_POD_SETS};
use slotwise_document::words::quote;
use slotwise_document::{NULL, Span, YamlNode};

const MAX_CALLS: usize = 2000;
const MAX_NESTING: usize = 16;
const POD_TYPES: [&str; 5] = ["container", "script", "containerSet", "resource", "data"];

/// Where in the workflow a template is called.
#[derive(Clone, Copy)]
struct Call<'a> {
    /// The spec in which template names are looked up.
    library: &'a YamlNode,
    /// The steps or DAG template that makes the call.
    boundary: &'a YamlNode,
    /// How many pods run one after another before the call starts.
    start: usize,
    /// How many equal calls run at once. This is 0 for a call that `parallelism` holds back.
    copies: i64,
    /// The innermost `when` that Slotwise cannot decide.
    condition: Option<Span>,
}

struct Walk<'a, 'c> {
    object: &'a YamlNode,
    spec: &'a YamlNode,
    globals: &'a Scope,
    context: &'a mut AdaptContext<'c>,
    /// Until the walk ends, a pod set's `stage` is the `start` of its call.
    workload: Workload,
    /// The templates that are being run, outermost first.
    stack: Vec<YamlNode>,
    calls: usize,
}

pub fn run(
    object: &YamlNode,
    spec: &YamlNode,
    globals: &Scope,
    context: &mut AdaptContext<'_>,
) -> Workload {
    let mut walk = Walk {
        object,
        spec,
        globals,
        context,
        workload: Workload::default(),
        stack: Vec::new(),
        calls: 0,
    };
    let call = Call {
        library: spec,
        boundary: &NULL,
        start: 0,
        copies: 1,
        condition: None,
    };
    if spec.get("entrypoint").is_unset() {
        let condition = "the workflow is submitted with an entrypoint whose pods fit";
        walk.assume(unknown(object.key_span("spec"), condition).help("Set `entrypoint`."));
    }
    let entry = YamlNode::map([
        ("template", spec.get("entrypoint").clone()),
        ("arguments", spec.get("arguments").clone()),
        ("onExit", spec.get("onExit").clone()),
        ("hooks", spec.get("hooks").clone()),
    ]);
    walk.assume_lock_is_free(spec);
    walk.step(&globals.fill(&entry), call);
    walk.finish()
}

impl Walk<'_, '_> {
    fn assume(&mut self, assumption: Assumption) {
        let known = &mut self.workload.assumptions;
        if !known.iter().any(|it| it.condition == assumption.condition) {
            known.push(assumption);
        }
    }

    fn assume_lock_is_free(&mut self, holder: &YamlNode) {
        if holder.has("synchronization") {
            let (span, condition) = (
                holder.key_span("synchronization"),
                "the locks of `synchronization` are free",
            );
            self.assume(operator_assumption(
                Impact::MayChangeEitherWay,
                span,
                condition,
            ));
        }
    }

    fn assume_rest_fits(&mut self) {
        let condition = "the rest of the workflow fits, which is too large for Slotwise to follow";
        self.assume(unknown(self.object.key_span("spec"), condition));
    }

    /// Runs a step or a task once for each of its items. Like the functions below, this returns the
    /// `start` of whatever comes next.
    fn each_item(&mut self, step: &YamlNode, call: Call<'_>, free_slots: &mut i64) -> usize {
        let (items, count) = self.items(step);
        let running = count.min(*free_slots);
        *free_slots -= running;
        if count > 0 && !step.to_json().contains("item") {
            let copies = call.copies.saturating_mul(running);
            return self.step(step, Call { copies, ..call });
        }
        let mut end = call.start;
        let mut bare = step.clone();
        for key in ["withItems", "withParam"] {
            bare.remove(key);
        }
        for index in 0..count {
            if self.calls > MAX_CALLS {
                self.assume_rest_fits();
                break;
            }
            let numbered = sequence_item(step.get("withSequence"), index);
            let item = usize::try_from(index)
                .ok()
                .and_then(|index| items.get(index));
            let filled = Scope::with_item(item.unwrap_or(&numbered)).fill(&bare);
            let copies = if index < running { call.copies } else { 0 };
            end = end.max(self.step(&filled, Call { copies, ..call }));
        }
        end
    }

    /// Returns the listed items, and how often the step runs.
    fn items(&mut self, step: &YamlNode) -> (Vec<YamlNode>, i64) {
        let keys = ["withItems", "withParam", "withSequence"];
        let Some(key) = keys.into_iter().find(|key| !step.get(key).is_unset()) else {
            return (Vec::new(), 1);
        };
        let source = step.get(key);
        let list = parse(source).unwrap_or_else(|| source.clone());
        if list.is_list() && (source.is_list() || !has_tag(source)) {
            let count = i64::try_from(list.items().len()).unwrap_or(i64::MAX);
            return (list.items().to_vec(), count);
        }
        if let Some(count) = sequence_length(source) {
            return (Vec::new(), count);
        }
        let condition = format!("step {} has one item", quote(step.get("name").text()));
        let help =
            "The items are known only at run time. Items that find no room wait for the others.";
        self.assume(operator_assumption(Impact::MayNotStart, source.span, condition).help(help));
        (vec![YamlNode::default()], 1)
    }

    fn step(&mut self, step: &YamlNode, mut call: Call<'_>) -> usize {
        self.calls += 1;
        let when = step.get("when");
        match is_met(when) {
            Some(true) => {}
            Some(false) => return call.start,
            None => call.condition = Some(when.span),
        }
        call.start = self.target(step, call);
        let on_exit = YamlNode::map([("template", step.get("onExit").clone())]);
        call.start = self.target(&on_exit, call);
        for hook in step.get("hooks").entries() {
            let expression = hook.value.get("expression");
            let condition = expression
                .non_empty()
                .map(|_| expression.span)
                .or(call.condition);
            call.start = self.target(&hook.value, Call { condition, ..call });
        }
        call.start
    }

    /// Finds the template that a step names, and runs it.
    fn target(&mut self, step: &YamlNode, call: Call<'_>) -> usize {
        let (reference, arguments) = (step.get("templateRef"), step.get("arguments"));
        if step.get("inline").is_map() {
            return self.template(step.get("inline"), arguments, call);
        }
        if !reference.is_map() {
            return self.named(step.get("template"), arguments, call);
        }
        let Some(library) = &referenced_spec(self.object, reference, self.context) else {
            self.assume(assume_template(reference));
            return call.start;
        };
        self.named(
            reference.get("template"),
            arguments,
            Call { library, ..call },
        )
    }

    fn named(&mut self, name: &YamlNode, arguments: &YamlNode, call: Call<'_>) -> usize {
        let mut templates = call.library.get("templates").items().iter();
        if name.is_unset() {
            return call.start;
        }
        if let Some(template) = templates.find(|each| each.get("name").text() == name.text()) {
            return self.template(template, arguments, call);
        }
        if has_tag(name) {
            self.assume(unknown(
                name.span,
                "the template that is chosen at run time fits",
            ));
        } else {
            let message = format!("The workflow has no template named {}.", quote(name.text()));
            let help = "Use the name of one of the `templates`.";
            self.context
                .findings
                .add(invalid_value(name.span, message, help));
        }
        call.start
    }

    fn template(&mut self, written: &YamlNode, arguments: &YamlNode, call: Call<'_>) -> usize {
        let frame = YamlNode::list(vec![written.clone(), arguments.clone()]);
        if self.stack.contains(&frame) {
            // A recursion with the same arguments makes no new kind of pod.
            return call.start;
        }
        if self.calls > MAX_CALLS || self.stack.len() > MAX_NESTING {
            self.assume_rest_fits();
            return call.start;
        }
        let with_defaults = merge::pods(self.spec.get("templateDefaults"), written);
        let mut scope = self.globals.clone();
        scope.add_parameters("inputs", &self.globals.fill(with_defaults.get("inputs")));
        scope.add_parameters("inputs", arguments);
        let template = scope.fill(&with_defaults);
        self.assume_lock_is_free(&template);
        if let Some(key) = POD_TYPES.into_iter().find(|key| written.has(key)) {
            self.add_pod(&template, key, &scope, call);
            return call.start + 1;
        }
        self.stack.push(frame);
        let mut call = Call {
            boundary: &template,
            ..call
        };
        for group in template.get("steps").items() {
            let (mut free_slots, mut end) = (parallelism(&template), call.start);
            for step in group.items() {
                end = end.max(self.each_item(step, call, &mut free_slots));
            }
            call.start = end;
        }
        let end = self.dag(template.get("dag"), call);
        self.stack.pop();
        end
    }

    fn dag(&mut self, dag: &YamlNode, call: Call<'_>) -> usize {
        let mut waiting = targeted_tasks(dag);
        let mut ends: Vec<(&str, usize)> = Vec::new();
        while !waiting.is_empty() {
            let names: foldhash::HashSet<&str> =
                waiting.iter().map(|task| task.get("name").text()).collect();
            let is_ready = |task: &&YamlNode| !dependencies(task).any(|name| names.contains(name));
            let (ready, rest): (Vec<&YamlNode>, Vec<&YamlNode>) =
                waiting.into_iter().partition(is_ready);
            if self.calls > MAX_CALLS {
                self.assume_rest_fits();
                break;
            }
            if ready.is_empty() {
                let message = "The tasks of this DAG depend on each other in a cycle.";
                let finding = invalid_value(
                    dag.key_span("tasks"),
                    message,
                    "Remove one of the dependencies.",
                );
                self.context.findings.add(finding);
                break;
            }
            let mut free_slots = parallelism(call.boundary);
            for task in ready {
                let before = ends
                    .iter()
                    .filter(|(name, _)| dependencies(task).any(|it| it == *name));
                let start = before.map(|(_, end)| *end).max().unwrap_or(call.start);
                // `depends` can ask for a result other than success, as in `train.Failed`.
                let depends = task.get("depends");
                let condition = depends
                    .text()
                    .contains('.')
                    .then_some(depends.span)
                    .or(call.condition);
                let end = self.each_item(
                    task,
                    Call {
                        start,
                        condition,
                        ..call
                    },
                    &mut free_slots,
                );
                ends.push((task.get("name").text(), end));
            }
            waiting = rest;
        }
        ends.iter().map(|(_, end)| *end).max().unwrap_or(call.start)
    }

    fn add_pod(&mut self, template: &YamlNode, key: &str, scope: &Scope, call: Call<'_>) {
        let source = pod::Source {
            object: self.object,
            workflow: self.spec,
            boundary: call.boundary,
            template,
            scope,
        };
        let mut made = Workload::default();
        let set = source.build(key, &mut made, self.context.findings);
        for assumption in made.assumptions {
            self.assume(assumption);
        }
        for object in made.objects {
            if !self.workload.objects.contains(&object) {
                self.workload.objects.push(object);
            }
        }
        let name = quote(&set.name);
        if let Some(span) = call.condition {
            let condition = format!("the condition for running {name} is met");
            self.assume(operator_assumption(Impact::MayStartSooner, span, condition));
        }
        if template.get("daemon").is_true() {
            let condition = format!("the later steps fit beside the daemon {name}");
            self.assume(operator_assumption(
                Impact::MayNotStart,
                template.key_span("daemon"),
                condition,
            ));
        }
        self.resource(template.get("resource"), &name);

        let sets = &mut self.workload.pod_sets;
        let is_equal = |known: &&mut PodSet| {
            known.stage == call.start && known.template.pod == set.template.pod
        };
        if let Some(known) = sets.iter_mut().find(is_equal) {
            known.count = known.count.saturating_add(call.copies);
        } else if sets.len() < MAX_POD_SETS {
            sets.push(PodSet {
                count: call.copies,
                stage: call.start,
                ..set
            });
        } else {
            self.assume_rest_fits();
        }
    }

    /// A `resource` template can create any object, also a workload or a claim for later steps.
    fn resource(&mut self, resource: &YamlNode, name: &str) {
        if !matches!(
            resource.get("action").text(),
            "create" | "apply" | "replace"
        ) {
            return;
        }
        let mut manifest = parse(resource.get("manifest")).unwrap_or_default();
        if !matches!(classify(&manifest, None), Class::CreatesNoPods) {
            let condition = format!("the object that {name} creates can start");
            let help = "Check that object's manifest on its own.";
            self.assume(unknown(resource.key_span("manifest"), condition).help(help));
        } else if manifest.get("kind").text() == "PersistentVolumeClaim"
            && manifest.get("metadata").has("name")
            && !has_tag(&manifest)
        {
            if let Some(namespace) = self.object.at("metadata.namespace").non_empty()
                && !manifest.get("metadata").has("namespace")
            {
                manifest.set_at(&["metadata", "namespace"], namespace.into());
            }
            self.workload.objects.push(manifest);
        }
    }

    /// Argo's pods do not need each other, so each pod set gets its own stage. In a shared stage,
    /// two steps that can only run one after the other would be `never`.
    fn finish(mut self) -> Workload {
        let mut sets = std::mem::take(&mut self.workload.pod_sets);
        sets.sort_by_key(|set| set.stage);
        let most = parallelism(self.spec);
        for pair in sets.windows(2) {
            if let [first, second] = pair
                && first.stage == second.stage
                && second.count > 0
                && most > 1
            {
                let condition =
                    "the parallel steps, each of which was tried alone, also fit side by side";
                let assumption =
                    operator_assumption(Impact::MayNotStart, second.places.size, condition);
                self.assume(
                    assumption.help("If they do not, one step waits until another has finished."),
                );
            }
        }
        for (stage, set) in sets.iter_mut().enumerate() {
            (set.stage, set.count, set.least) = (stage, set.count.clamp(1, most), Some(1));
        }
        if sets.is_empty()
            && !self
                .workload
                .assumptions
                .iter()
                .any(|it| it.impact == Impact::OutcomeUnknown)
        {
            let condition =
                "the workflow can finish without pods, because none of its steps creates a pod";
            self.assume(unknown(self.object.key_span("spec"), condition));
        }
        self.workload.pod_sets = sets;
        self.workload
    }
}

fn parallelism(holder: &YamlNode) -> i64 {
    let written = number(holder.get("parallelism"));
    written.filter(|most| *most > 0).unwrap_or(i64::MAX)
}

fn sequence_start(sequence: &YamlNode) -> Option<i64> {
    if sequence.has("start") {
        number(sequence.get("start"))
    } else {
        Some(0)
    }
}

fn sequence_length(sequence: &YamlNode) -> Option<i64> {
    if let Some(count) = number(sequence.get("count")) {
        return Some(count.max(0));
    }
    let distance = number(sequence.get("end"))?.checked_sub(sequence_start(sequence)?)?;
    distance.checked_abs()?.checked_add(1)
}

/// Returns null if the item is not a plain, known number.
fn sequence_item(sequence: &YamlNode, index: i64) -> YamlNode {
    match sequence_start(sequence) {
        Some(start) if sequence.is_map() && !sequence.has("format") => {
            let counts_down = number(sequence.get("end")).is_some_and(|end| end < start);
            start
                .saturating_add(if counts_down { -index } else { index })
                .into()
        }
        _ => YamlNode::default(),
    }
}

/// Decides a `when` that compares two plain words. Returns `None` for any other expression.
fn is_met(when: &YamlNode) -> Option<bool> {
    fn word(text: &str) -> Option<&str> {
        let word = text.trim().trim_matches(['\'', '"']);
        word.chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_')
            .then_some(word)
    }
    if when.is_unset() {
        return Some(true);
    }
    let text = when.text();
    if let Some((left, right)) = text.split_once("==") {
        return Some(word(left)? == word(right)?);
    }
    if let Some((left, right)) = text.split_once("!=") {
        return Some(word(left)? != word(right)?);
    }
    text.trim().parse().ok()
}

fn dependencies(task: &YamlNode) -> impl Iterator<Item = &str> {
    let operands = task
        .get("depends")
        .text()
        .split([' ', '\n', '&', '|', '!', '(', ')']);
    let names = operands.filter_map(|operand| operand.split('.').next());
    let listed = task.get("dependencies").items().iter().map(YamlNode::text);
    names.chain(listed).filter(|name| !name.is_empty())
}

/// With a `target`, a DAG runs only the named tasks and the tasks that they depend on.
fn targeted_tasks(dag: &YamlNode) -> Vec<&YamlNode> {
    let (mut rest, target): (Vec<&YamlNode>, _) =
        (dag.get("tasks").items().iter().collect(), dag.get("target"));
    if target.is_unset() || has_tag(target) {
        return rest;
    }
    let mut wanted: Vec<&str> = target.text().split_whitespace().collect();
    let mut tasks = Vec::new();
    while let Some(name) = wanted.pop() {
        if let Some(position) = rest.iter().position(|task| task.get("name").text() == name) {
            let task = rest.remove(position);
            wanted.extend(dependencies(task));
            tasks.push(task);
        }
    }
    tasks
}
