//! `slotwise why`.

mod live;
mod text;

use crate::args::{Inputs, Output, Why};
use crate::inputs::split_manager;
use crate::policy::Policy;
use crate::{Outcome, print};
use anyhow::{Context, Result, bail, ensure};
use slotwise_policy::{Kind, NotLoaded, Site, WhyAnswer, WhyQuery, ask};

pub async fn run(inputs: &Inputs, flags: &Why, output: Output) -> Outcome {
    let mut loaded = inputs.load_files()?;
    loaded.warn_of_load_problems();
    let mut site = Policy::of(loaded.site, inputs)?;
    let mut query = query(inputs, flags, &site)?;
    // A mistake in the query is reported before any cluster is contacted.
    let without_manager = WhyQuery {
        manager: None,
        ..query.clone()
    };
    if let Some(error) = Site::default().why(&without_manager).error {
        bail!(error);
    }

    let mut notes = read_contexts(&mut site, inputs, &query).await?;
    let mut answer = why(&mut site, &query)?;
    if answer.workloads.is_empty()
        && let Some(of_kind) = as_query_for_kind(&mut site, &query)?
    {
        query = of_kind;
        notes = read_contexts(&mut site, inputs, &query).await?;
        answer = why(&mut site, &query)?;
    }
    if let Some(error) = &answer.error {
        bail!("{error}");
    }
    if inputs.context.is_empty() {
        if answer.workloads.is_empty() {
            ensure_pods_are_loaded(&mut site, &query)?;
        }
        if query.name.is_none() || answer.workloads.is_empty() {
            notes.extend(note_on_dump(&answer.unread, &query));
        }
    }

    let total = answer.workloads.len();
    if query.name.is_none() {
        answer.workloads.retain(|it| !it.state.is_healthy());
    } else if total == 0 {
        notes.iter().for_each(|note| print::message(note));
        bail!(text::not_found(&query, &answer.nearest));
    }
    print::answer(answer.workloads.as_slice(), output, |workloads| {
        text::render(workloads, total, &query, output == Output::Wide)
    })?;
    notes.iter().for_each(|note| print::message(note));
    Ok(answer.workloads.iter().all(|it| it.state.is_healthy()))
}

fn why(site: &mut Policy, query: &WhyQuery) -> Result<WhyAnswer> {
    site.ask(ask::Why {
        query: query.clone(),
    })
}

/// Returns notes on what could not be read.
async fn read_contexts(
    site: &mut Policy,
    inputs: &Inputs,
    query: &WhyQuery,
) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let Policy::Local(site) = site else {
        return Ok(notes);
    };
    for (manager, context) in inputs.context.iter().map(|it| split_manager(it)) {
        let read = live::read(site, inputs, context, manager, query).await;
        notes.extend(read.with_context(|| format!("cannot read the context `{context}`"))?);
    }
    Ok(notes)
}

/// A single word that names no workload may name a kind, as in `why jobs`.
fn as_query_for_kind(site: &mut Policy, query: &WhyQuery) -> Result<Option<WhyQuery>> {
    let (None, Some(word)) = (&query.kind, &query.name) else {
        return Ok(None);
    };
    let of_kind = WhyQuery {
        kind: Some(word.clone()),
        name: None,
        ..query.clone()
    };
    let is_kind = built_in_kind(word).is_some() || !why(site, &of_kind)?.workloads.is_empty();
    Ok(is_kind.then_some(of_kind))
}

/// The kind that the user typed, if it is Pod or a controller that Slotwise reads.
fn built_in_kind(typed: &str) -> Option<Kind> {
    let typed = typed.to_lowercase();
    let without_group = typed.strip_suffix(".apps").or(typed.strip_suffix(".batch"));
    match without_group.unwrap_or(&typed) {
        "po" | "pod" | "pods" => Some(Kind::Pod),
        "deploy" => Some(Kind::Deployment),
        "rs" => Some(Kind::ReplicaSet),
        "sts" => Some(Kind::StatefulSet),
        word => Kind::CONTROLLERS
            .into_iter()
            .find(|kind| kind.plural() == word || kind.name().eq_ignore_ascii_case(word)),
    }
}

/// The query includes running workloads, whose nodes must be read and which the answer counts.
fn query(inputs: &Inputs, flags: &Why, site: &Policy) -> Result<WhyQuery> {
    let (kind, name) = kind_and_name(flags.workload.as_deref(), flags.name.as_deref())?;
    let mut namespace = None;
    if !flags.all_namespaces {
        namespace = inputs.namespace_for(site.managers(), flags.manager.as_deref())?;
        // A dump has no context, so all of its namespaces are searched.
        if namespace.is_none() && !inputs.context.is_empty() {
            namespace = Some("default".to_owned());
        }
    }
    Ok(WhyQuery {
        namespace,
        kind: kind.map(str::to_owned),
        name: name.map(str::to_owned),
        manager: flags.manager.clone(),
        selector: flags.selector.clone(),
        all: Some(true),
    })
}

fn kind_and_name<'a>(
    first: Option<&'a str>,
    second: Option<&'a str>,
) -> Result<(Option<&'a str>, Option<&'a str>)> {
    let words = first.into_iter().chain(second);
    let parts: Vec<&str> = words.flat_map(|word| word.split('/')).collect();
    match *parts.as_slice() {
        [] => Ok((None, None)),
        [name] if !name.is_empty() => Ok((None, Some(name))),
        [kind, name] if !kind.is_empty() && !name.is_empty() => Ok((Some(kind), Some(name))),
        _ => bail!(
            "name one workload, as KIND/NAME, KIND NAME or NAME. Give its namespace with `-n`."
        ),
    }
}

/// An empty answer from a dump without pods would look like good news.
fn ensure_pods_are_loaded(site: &mut Policy, query: &WhyQuery) -> Result<()> {
    let not_loaded = site.pools()?.not_loaded(query.manager.as_deref());
    ensure!(
        !matches!(not_loaded, Some(NotLoaded::Pods | NotLoaded::Kubernetes)),
        "this command needs a Kubernetes cluster's pods, but no pods are loaded. \
         Make the dump with `kubectl get nodes,pods,namespaces,jobs,deployments,replicasets,statefulsets,events -A -o json`."
    );
    Ok(())
}

/// A dump cannot show that a kind was listed and had no objects. So one absent kind is only worth a note if the
/// user asked for that kind.
fn note_on_dump(unread: &[Kind], query: &WhyQuery) -> Option<String> {
    let asked = query.kind.as_deref().and_then(built_in_kind);
    let has_no_controllers = unread.len() == Kind::CONTROLLERS.len();
    let missed = unread
        .iter()
        .filter(|kind| has_no_controllers || asked == Some(**kind));
    let plurals: Vec<&str> = missed.map(|kind| kind.plural()).collect();
    (!plurals.is_empty()).then(|| {
        format!(
            "the dump has no {}. If the cluster has any, add them to the dump, or a workload without pods is missed.",
            plurals.join(", ")
        )
    })
}

#[test]
fn a_workload_is_named_as_kubectl_names_it() {
    let parse = |first, second| kind_and_name(Some(first), second).ok();
    let job = Some((Some("job"), Some("train")));
    assert_eq!(parse("job/train", None), job);
    assert_eq!(parse("job", Some("train")), job);
    assert_eq!(parse("train", None), Some((None, Some("train"))));
    for wrong in ["", "job/", "/train", "vision/job/train"] {
        assert_eq!(parse(wrong, None), None, "{wrong}");
    }
    assert_eq!(parse("job/a", Some("job/b")), None);
}
