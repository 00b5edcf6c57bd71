//! The rules of a task's config that compare fields, or that a field table cannot state.

use slotwise_document::conform::missing;
use slotwise_document::{Change, Code, Finding, Findings, Mistake, YamlNode, words};

fn invalid(node: &YamlNode, message: &str, help: &str) -> Finding {
    Code::InvalidValue.at(node.span, message).help(help)
}

pub fn check(task: &YamlNode, is_experiment: bool, findings: &mut Findings) {
    resources(task.get("resources"), is_experiment, findings);
    for mount in task.get("bind_mounts").items() {
        let (host, inside) = (mount.get("host_path"), mount.get("container_path"));
        if host.str().is_some_and(|path| !path.starts_with('/')) {
            findings.add(invalid(
                host,
                "`host_path` must be an absolute path.",
                "Start it with `/`.",
            ));
        }
        if inside.text() == "." {
            findings.add(invalid(
                inside,
                "`container_path` cannot be the working directory itself.",
                "Name a directory.",
            ));
        }
    }
    if !is_experiment {
        return idle_timeout(task.get("idle_timeout"), findings);
    }
    searcher(task, findings);
    for (given, lacking) in [("workspace", "project"), ("project", "workspace")] {
        if !task.get(given).is_unset() && task.get(lacking).is_unset() {
            let message = format!("`{given}` needs `{lacking}` beside it.");
            let finding = Code::MissingField.at(task.key_span(given), message);
            findings.add(
                finding
                    .help("Give both or neither, unless you pass `--project_id`.")
                    .removable(),
            );
        }
    }
    let is_grid = task.at("searcher.name").text() == "grid";
    task.get("hyperparameters")
        .entries()
        .iter()
        .for_each(|entry| hyperparameter(&entry.value, is_grid, findings));
    storage(task.get("checkpoint_storage"), findings);
    for length in [
        "min_checkpoint_period",
        "min_validation_period",
        "searcher.max_length",
    ]
    .map(|path| task.at(path))
    {
        if length.is_map() && length.entries().len() != 1 {
            findings.add(invalid(
                length,
                "A length has exactly one unit.",
                "Give one of `batches`, `records` or `epochs`.",
            ));
        }
    }
    let (begin, end) = (
        task.at("profiling.begin_on_batch"),
        task.at("profiling.end_after_batch"),
    );
    if begin
        .int()
        .zip(end.int())
        .is_some_and(|(begin, end)| begin > end)
    {
        findings.add(invalid(
            end,
            "Profiling ends before it begins.",
            "Make `end_after_batch` at least `begin_on_batch`.",
        ));
    }
    for policy in task
        .get("log_policies")
        .items()
        .iter()
        .filter(|policy| policy.is_map())
    {
        if policy.entry("name").is_none() && !(policy.has("pattern") && policy.has("action")) {
            findings.add(missing(policy, "name"));
        }
    }
    if task.has("internal") {
        findings.add(
            invalid(
                task.get("internal"),
                "`internal` is Determined's own.",
                "Leave it out.",
            )
            .removable(),
        );
    }
}

fn resources(resources: &YamlNode, is_experiment: bool, findings: &mut Findings) {
    if is_experiment && resources.has("slots") {
        let finding = Code::InvalidValue.at(
            resources.key_span("slots"),
            "The master refuses `slots` in an experiment: it asks with `slots_per_trial`.",
        );
        let finding = finding.help("`slots` is for notebooks, shells and commands.");
        findings.add(if resources.entry("slots_per_trial").is_some() {
            finding.removable()
        } else {
            finding.rename("slots_per_trial")
        });
    }
    if !is_experiment && resources.has("is_single_node") {
        let finding = Code::InvalidValue.at(
            resources.key_span("is_single_node"),
            "`is_single_node` is only for experiments.",
        );
        findings.add(finding.help("Other tasks are always one pod.").removable());
    }
    let size = resources.get("shm_size");
    if size.str().is_some_and(|text| !is_memory_size(text)) {
        let meant = format!("{}B", size.text());
        let finding = invalid(
            size,
            "`shm_size` is not a memory size.",
            "Write bytes, or a size such as `16GB` or `16GiB`.",
        );
        findings.add(
            finding
                .suggest(Some(meant.as_str()).filter(|meant| is_memory_size(meant)))
                .safe(),
        );
    }
    for device in resources.get("devices").items() {
        if device.str().is_some_and(|text| {
            !text.starts_with('/')
                || !text
                    .split_once(':')
                    .is_some_and(|(_, rest)| rest.starts_with('/'))
        }) {
            findings.add(invalid(
                device,
                "This is not a device mapping.",
                "Write `/dev/on-host:/dev/in-container`.",
            ));
        }
    }
}

fn is_memory_size(text: &str) -> bool {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = text.strip_suffix(unit).unwrap_or_default();
    let unit = unit.strip_prefix(' ').unwrap_or(unit).to_ascii_lowercase();
    let is_unit = matches!(&*unit, "" | "b")
        || unit
            .strip_prefix(['k', 'm', 'g', 't', 'p'])
            .is_some_and(|rest| matches!(rest, "" | "b" | "ib"));
    is_unit && number.ends_with(|c: char| c.is_ascii_digit()) && number.matches('.').count() < 2
}

/// Go's durations: numbers, each with a unit.
fn idle_timeout(timeout: &YamlNode, findings: &mut Findings) {
    let Some(text) = timeout.str().filter(|text| *text != "0") else {
        return;
    };
    let is_digit = |c: char| c.is_ascii_digit() || c == '.';
    let mut units = text.split(is_digit).filter(|unit| !unit.is_empty());
    if !text.starts_with(is_digit)
        || text.ends_with(is_digit)
        || !units.all(|unit| ["ns", "us", "µs", "ms", "s", "m", "h"].contains(&unit))
    {
        findings.add(invalid(
            timeout,
            "`idle_timeout` is not a duration.",
            "Write it as `30m`, `2h` or `1h30m`. There is no unit for days.",
        ));
    }
}

fn searcher(task: &YamlNode, findings: &mut Findings) {
    let searcher = task.get("searcher");
    let name = searcher.get("name");
    let needs: &[&'static str] = match name.text() {
        "adaptive" | "adaptive_simple" | "sync_halving" | "custom" => {
            let finding = Code::Deprecated.at(
                name.span,
                format!(
                    "Determined 0.38 has removed the {} searcher.",
                    words::quote(name.text())
                ),
            );
            return findings.add(
                finding
                    .error()
                    .help("Use `adaptive_asha`, `random` or `grid`."),
            );
        }
        "single" | "grid" => &["metric"],
        "random" => &["metric", "max_trials"],
        "adaptive_asha" => &["metric", "max_trials", "time_metric", "max_time"],
        "async_halving" => &[
            "metric",
            "max_trials",
            "num_rungs",
            "time_metric",
            "max_time",
        ],
        _ if name.is_null() && (searcher.is_map() || searcher.is_null()) => {
            let finding = Code::MissingField.at(
                searcher.span,
                "There is no searcher here, so a template must supply one.",
            );
            let finding =
                finding.help("An experiment needs `searcher.name` and `searcher.metric`.");
            return findings.add(if task.has("entrypoint") {
                finding.warning()
            } else {
                finding.info()
            });
        }
        _ => &[],
    };
    for key in needs
        .iter()
        .filter(|key| !searcher.has(key) && !findings.has(Mistake::Misspelt(key)))
        .collect::<Vec<_>>()
    {
        let replaced = searcher.has("max_length") && matches!(*key, "time_metric" | "max_time");
        findings.add(if replaced {
            missing(searcher, key).help("It takes the place of `max_length`.")
        } else {
            missing(searcher, key)
        });
    }
    if searcher
        .get("divisor")
        .number()
        .is_some_and(|divisor| divisor <= 1.0)
    {
        findings.add(invalid(
            searcher.get("divisor"),
            "`divisor` must be above 1.",
            "The default is 4.",
        ));
    }
}

fn hyperparameter(node: &YamlNode, is_grid: bool, findings: &mut Findings) {
    if !node.has("type") {
        return node
            .entries()
            .iter()
            .for_each(|entry| hyperparameter(&entry.value, is_grid, findings));
    }
    if !matches!(node.get("type").text(), "int" | "double" | "log") {
        return;
    }
    let (low, high) = (node.get("minval"), node.get("maxval"));
    if let Some((from, to)) = low
        .number()
        .zip(high.number())
        .filter(|(from, to)| from >= to)
    {
        let finding = invalid(
            low,
            "`minval` must be below `maxval`.",
            "For one value, use `type: const`.",
        );
        let swap = vec![
            Change::Replace(low.span, high.clone()),
            Change::Replace(high.span, low.clone()),
        ];
        findings.add(if from > to {
            finding.fix_all("Swap them", swap)
        } else {
            finding
        });
    }
    if node.get("base").number().is_some_and(|base| base <= 0.0) {
        findings.add(invalid(
            node.get("base"),
            "`base` must be above 0.",
            "The usual base is 10.",
        ));
    }
    if is_grid && !node.has("count") {
        findings.add(
            missing(node, "count").help("A grid search needs the number of points in each range."),
        );
    }
}

fn storage(storage: &YamlNode, findings: &mut Findings) {
    let (prefix, inside, host) = (
        storage.get("prefix"),
        storage.get("storage_path"),
        storage.get("host_path"),
    );
    if prefix.text().split('/').any(|part| part == "..") {
        findings.add(invalid(
            prefix,
            "`prefix` cannot contain `..`.",
            "Give a path inside the bucket.",
        ));
    }
    let depth = |depth: i32, part: &str| {
        Some(depth + i32::from(!matches!(part, "" | "." | "..")) - i32::from(part == ".."))
            .filter(|depth| *depth >= 0)
    };
    let below_host = inside
        .text()
        .strip_prefix(host.text().trim_end_matches('/'))
        .filter(|rest| rest.is_empty() || rest.starts_with('/'));
    let relative = if inside.text().starts_with('/') {
        below_host
    } else {
        Some(inside.text())
    };
    if relative
        .and_then(|path| path.split('/').try_fold(0, depth))
        .is_none()
    {
        findings.add(invalid(
            inside,
            "`storage_path` must lie inside `host_path`.",
            "Give a relative path.",
        ));
    }
    for other in ["credential", "account_url"]
        .into_iter()
        .filter(|other| storage.has(other) && storage.has("connection_string"))
    {
        let finding = Code::InvalidValue.at(
            storage.key_span(other),
            format!("`{other}` is not allowed beside `connection_string`."),
        );
        findings.add(finding.help("Use one way to sign in.").removable());
    }
}
