//! The checks of a task's config that compare several fields, or that a field table cannot express.
//!
//! Follows the JSON schemas in `schemas/expconf/v0`, and `master/pkg/model/command_config.go`.

use super::stock;
use slotwise_document::conform::missing;
use slotwise_document::{Change, Code, Finding, Findings, Mistake, YamlNode, words};

fn invalid(node: &YamlNode, message: &str, help: &str) -> Finding {
    Code::InvalidValue.at(node.span, message).help(help)
}

pub(super) fn check(task: &YamlNode, is_experiment: bool, stock: bool, findings: &mut Findings) {
    check_resources(task.get("resources"), is_experiment, stock, findings);
    for mount in task.get("bind_mounts").items() {
        check_bind_mount(mount, findings);
    }
    if is_experiment {
        check_experiment(task, findings);
    } else {
        check_idle_timeout(task.get("idle_timeout"), findings);
    }
}

fn check_bind_mount(mount: &YamlNode, findings: &mut Findings) {
    let (host_path, container_path) = (mount.get("host_path"), mount.get("container_path"));
    if host_path.str().is_some_and(|path| !path.starts_with('/')) {
        findings.add(invalid(
            host_path,
            "`host_path` must be an absolute path.",
            "Start the path with `/`.",
        ));
    }
    if container_path.text() == "." {
        findings.add(invalid(
            container_path,
            "`container_path` cannot be the working directory itself.",
            "Give a subdirectory or an absolute path.",
        ));
    }
}

fn check_experiment(task: &YamlNode, findings: &mut Findings) {
    check_searcher(task, findings);
    for (given, absent) in [("workspace", "project"), ("project", "workspace")] {
        if !task.get(given).is_unset() && task.get(absent).is_unset() {
            let message = format!("`{given}` is set, so `{absent}` must be set too.");
            let finding = Code::MissingField.at(task.key_span(given), message);
            let help = "Set both fields or neither, unless you pass `--project_id`.";
            findings.add(finding.help(help).removable());
        }
    }
    let is_grid = task.at("searcher.name").text() == "grid";
    for entry in task.get("hyperparameters").entries() {
        check_hyperparameter(&entry.value, is_grid, findings);
    }
    check_storage(task.get("checkpoint_storage"), findings);
    for path in [
        "min_checkpoint_period",
        "min_validation_period",
        "searcher.max_length",
    ] {
        let length = task.at(path);
        if length.is_map() && length.entries().len() != 1 {
            findings.add(invalid(
                length,
                "A training length must have exactly one unit.",
                "Give one of `batches`, `records` or `epochs`.",
            ));
        }
    }
    let end = task.at("profiling.end_after_batch");
    if let (Some(first), Some(last)) = (task.at("profiling.begin_on_batch").int(), end.int())
        && first > last
    {
        let message =
            format!("Profiling ends after batch {last}, before it begins on batch {first}.");
        let help = format!("Set `end_after_batch` to at least {first}.");
        findings.add(invalid(end, &message, &help));
    }
    for policy in task.get("log_policies").items() {
        let has_pattern_and_action = policy.has("pattern") && policy.has("action");
        if policy.is_map() && policy.entry("name").is_none() && !has_pattern_and_action {
            findings.add(missing(policy, "name"));
        }
    }
    if task.has("internal") {
        let finding = invalid(
            task.get("internal"),
            "`internal` is reserved for Determined.",
            "Remove `internal`.",
        );
        findings.add(finding.removable());
    }
}

fn check_resources(
    resources: &YamlNode,
    is_experiment: bool,
    stock: bool,
    findings: &mut Findings,
) {
    if is_experiment && resources.has("slots") {
        let finding = Code::InvalidValue.at(
            resources.key_span("slots"),
            "An experiment must use `slots_per_trial`, not `slots`.",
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
        findings.add(
            finding
                .help(
                    "Remove `is_single_node`. A notebook, shell or command always runs in one pod.",
                )
                .removable(),
        );
    }
    let weight = resources.get("weight");
    if !is_experiment && weight.number().is_some_and(|weight| weight <= 0.0) {
        findings.add(invalid(
            weight,
            "`weight` must be above 0.",
            "The default is 1.",
        ));
    }
    let size = resources.get("shm_size");
    if let Some(text) = size.str() {
        check_shm_size(size, text, is_experiment, stock, findings);
    }
    for device in resources.get("devices").items() {
        if device.str().is_some_and(|text| !is_device_mapping(text)) {
            findings.add(invalid(
                device,
                "An item of `devices` must map a host path to a container path.",
                "Write `/dev/on-host:/dev/in-container`.",
            ));
        }
    }
}

/// The schema of an experiment allows a size with a unit, but the master then reads only a number.
fn check_shm_size(
    size: &YamlNode,
    text: &str,
    is_experiment: bool,
    stock: bool,
    findings: &mut Findings,
) {
    let meant = format!("{text}B");
    let finding = match memory_bytes(text) {
        Some(_) if !is_experiment => return,
        Some(_) => stock::refuses(
            size.span,
            "an experiment whose `shm_size` is a string",
            stock,
        )
        .help("Write a number of bytes."),
        None if is_experiment => invalid(
            size,
            "`shm_size` is not a memory size.",
            "Write a number of bytes.",
        ),
        None => invalid(
            size,
            "`shm_size` is not a memory size.",
            "Write a number of bytes, or a size such as `16GB` or `16GiB`.",
        ),
    };
    findings.add(match memory_bytes(text).or(memory_bytes(&meant)) {
        Some(bytes) if is_experiment => {
            let change = Change::Replace(size.span, bytes.into());
            finding
                .fix(format!("Set `shm_size` to {bytes}"), change)
                .safe()
        }
        Some(_) => finding.suggest(Some(meant.as_str())).safe(),
        None => finding,
    });
}

fn is_device_mapping(text: &str) -> bool {
    text.split_once(':').is_some_and(|(host_path, container)| {
        host_path.starts_with('/') && container.starts_with('/')
    })
}

/// Every unit is a power of 1024, as in Docker.
fn memory_bytes(text: &str) -> Option<i64> {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = text
        .strip_suffix(unit)
        .filter(|number| !number.ends_with('.'))?;
    let unit = unit.strip_prefix(' ').unwrap_or(unit).to_ascii_lowercase();
    let mut bytes: f64 = number.parse().ok()?;
    if matches!(&*unit, "" | "b") {
        return Some(bytes as i64);
    }
    for prefix in ['k', 'm', 'g', 't', 'p'] {
        bytes *= 1024.0;
        if matches!(unit.strip_prefix(prefix), Some("" | "b" | "ib")) {
            return Some(bytes as i64);
        }
    }
    None
}

/// `idle_timeout` is a Go duration: one or more numbers, each followed by a unit.
fn check_idle_timeout(timeout: &YamlNode, findings: &mut Findings) {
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
            "Write a duration such as `30m`, `2h` or `1h30m`. There is no unit for days.",
        ));
    }
}

fn check_searcher(task: &YamlNode, findings: &mut Findings) {
    let searcher = task.get("searcher");
    let name = searcher.get("name");
    let required_keys: &[&'static str] = match name.text() {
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
        _ => &[],
    };
    for &key in required_keys {
        if searcher.has(key) || findings.has(Mistake::Misspelt(key)) {
            continue;
        }
        let mut finding = missing(searcher, key);
        if searcher.has("max_length") && matches!(key, "time_metric" | "max_time") {
            finding = finding.help("Set `time_metric` and `max_time`, which replace `max_length`.");
        }
        findings.add(finding);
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

fn check_hyperparameter(node: &YamlNode, is_grid: bool, findings: &mut Findings) {
    if !node.has("type") {
        for entry in node.entries() {
            check_hyperparameter(&entry.value, is_grid, findings);
        }
        return;
    }
    if !matches!(node.get("type").text(), "int" | "double" | "log") {
        return;
    }
    let (low, high) = (node.get("minval"), node.get("maxval"));
    if let (Some(from), Some(to)) = (low.number(), high.number())
        && from >= to
    {
        let finding = invalid(
            low,
            "`minval` must be below `maxval`.",
            "For a single value, use `type: const`.",
        );
        let swap = vec![
            Change::Replace(low.span, high.clone()),
            Change::Replace(high.span, low.clone()),
        ];
        findings.add(if from > to {
            finding.fix_all("Swap `minval` and `maxval`", swap)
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

fn check_storage(storage: &YamlNode, findings: &mut Findings) {
    let (prefix, storage_path, host_path) = (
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
    if !is_inside_host_path(storage_path.text(), host_path.text()) {
        findings.add(invalid(
            storage_path,
            "`storage_path` must be inside `host_path`.",
            "Give a relative path.",
        ));
    }
    for key in ["credential", "account_url"] {
        if storage.has(key) && storage.has("connection_string") {
            let message = format!("`{key}` cannot be used together with `connection_string`.");
            let finding = Code::InvalidValue.at(storage.key_span(key), message);
            findings.add(finding.help("Keep only one way to sign in.").removable());
        }
    }
}

/// Whether `path`, which is absolute or relative to `host_path`, stays inside `host_path`.
fn is_inside_host_path(path: &str, host_path: &str) -> bool {
    let mut relative = path;
    if path.starts_with('/') {
        match path.strip_prefix(host_path.trim_end_matches('/')) {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => relative = rest,
            _ => return false,
        }
    }
    let mut depth = 0;
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            ".." if depth == 0 => return false,
            ".." => depth -= 1,
            _ => depth += 1,
        }
    }
    true
}
