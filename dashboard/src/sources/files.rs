//! Configs and dumps that are loaded once. What fails to load changes nothing.

use super::http::{Pieces, get};
use crate::bridge::{self, sleep};
use crate::route::Route;
use crate::store::{Health, Notice, Progress, Store};
use crate::ui::Ui;
use futures::future::{AbortHandle, Abortable};
use leptos::prelude::*;
use slotwise_policy::{Diagnostic, DumpReader, Loading, Role, Severity, Site};
use wasm_bindgen_futures::JsFuture;
use web_sys::Blob;

const MAX_TEXT_BYTES: f64 = (4 << 20) as f64;

pub enum Input {
    Blob(String, Blob),
    Url(String),
}

/// A URL's query or user may hold a token, and its path says enough.
fn name_of(url: &str) -> String {
    url.split(['?', '#'])
        .next()
        .and_then(|path| path.trim_end_matches('/').rsplit(['/', '@']).next())
        .unwrap_or_default()
        .to_owned()
}

pub fn announce(store: Store, source: &str, failed: bool, diagnostics: Vec<Diagnostic>) {
    let text = if failed {
        "was not loaded. Nothing has changed."
    } else {
        "was loaded, with remarks."
    }
    .to_owned();
    store.notify(Notice {
        source: source.to_owned(),
        failed,
        text,
        diagnostics,
    });
}

pub fn load_config(store: Store, name: &str, text: &str) {
    let (loaded, diagnostics) = store.load(|site| {
        let diagnostics = site.load_config(text);
        (!text.is_empty() && site.config() == text, diagnostics)
    });
    if loaded {
        store.config_diagnostics.set(diagnostics);
        announce(store, name, false, Vec::new());
    } else {
        announce(store, name, true, diagnostics);
    }
}

async fn open(
    store: Store,
    url: &str,
) -> Result<(gloo_net::http::Response, super::http::Open), String> {
    let (response, open) = get(store, url, 30_000.0).await?;
    if response.ok() {
        Ok((response, open))
    } else {
        Err(format!("the server answered {}", response.status()))
    }
}

fn fail(store: Store, name: &str, why: &str) {
    store.fail(name, format!("was not loaded: {why}."));
}

async fn fetch_blob(store: Store, url: &str) -> Result<Blob, String> {
    let (response, _open) = open(store, url).await?;
    let blob = web_sys::Response::from(response)
        .blob()
        .map_err(|_| "the answer cannot be read")?;
    Ok(JsFuture::from(blob)
        .await
        .map_err(|_| "it broke off while it was being read")?
        .into())
}

/// Up to just past the policy's limit, so that the policy is the one to refuse.
async fn read_text(blob: &Blob) -> Result<String, String> {
    let start = blob
        .slice_with_f64_and_f64(0.0, MAX_TEXT_BYTES + 8.0)
        .map_err(|_| "it cannot be read")?;
    JsFuture::from(bridge::read_text(&start))
        .await
        .ok()
        .and_then(|text| text.as_string())
        .ok_or("it cannot be read".to_owned())
}

pub async fn fetch_config(store: Store, url: String) {
    match async { read_text(&fetch_blob(store, &url).await?).await }.await {
        Ok(text) => load_config(store, &name_of(&url), &text),
        Err(why) => fail(store, &name_of(&url), &why),
    }
}

async fn read_dump(store: Store, input: &Input) -> Result<DumpReader, String> {
    let (stream, total, _open) = match input {
        Input::Blob(_, blob) => (Some(blob.stream()), Some(blob.size()), None),
        Input::Url(url) => open(store, url)
            .await
            .map(|(response, open)| (response.body(), None, Some(open)))?,
    };
    let (mut pieces, mut reader) = (
        Pieces::new(stream)?,
        DumpReader::expecting(total.unwrap_or(0.0) as u64),
    );
    while let Some(piece) = pieces.next().await? {
        store.progress.update(|progress| {
            progress.iter_mut().for_each(|progress| {
                (progress.done, progress.total) = (progress.done + piece.len() as f64, total)
            })
        });
        if !reader.push(&piece) {
            break;
        }
    }
    Ok(reader)
}

pub async fn load_cluster(store: Store, input: Input, manager: Option<String>, loading: Loading) {
    let name = match &input {
        Input::Blob(name, _) => name.clone(),
        Input::Url(url) => name_of(url),
    };
    let (cancel, registration) = AbortHandle::new_pair();
    store.progress.set(Some(Progress {
        name: name.clone(),
        done: 0.0,
        total: None,
        cancel,
    }));
    let reader = Abortable::new(read_dump(store, &input), registration).await;
    match reader.unwrap_or(Err("it was cancelled".to_owned())) {
        Ok(reader) => {
            sleep(0.0).await;
            let saved_at = reader.saved_at().map(str::to_owned);
            let load = |site: &mut Site| {
                let (diagnostics, old) = site.load_dump(reader, manager.as_deref(), loading);
                (
                    diagnostics.iter().all(|found| {
                        found.severity != Severity::Error || found.code == "unknown-manager"
                    }),
                    (diagnostics, old),
                )
            };
            let (loaded, (mut diagnostics, old)) = store.load(load);
            store.discard(old);
            // The pools view says this for as long as it holds.
            diagnostics.retain(|found| {
                !matches!(
                    found.code.as_str(),
                    "gpus-not-advertised" | "unknown-manager"
                )
            });
            announce(store, &name, !loaded, diagnostics);
            if loaded {
                store.report(&manager, None, Health::File(name, saved_at));
                store.settle().await;
            }
        }
        Err(why) => fail(store, &name, &why),
    }
    store.progress.set(None);
}

/// Files of any kind, as a user drops them. Configs go first, because they name the managers.
pub async fn load_any(ui: Ui, inputs: Vec<Input>, manager: Option<String>) {
    let store = ui.store;
    store.notices.set(Vec::new());
    let (mut configs, mut dumps) = (Vec::new(), Vec::new());
    for input in inputs {
        let (name, blob) = match input {
            Input::Blob(name, blob) => (name, Ok(blob)),
            Input::Url(url) => (name_of(&url), fetch_blob(store, &url).await),
        };
        let read = async {
            Ok::<_, String>((
                if blob.clone()?.size() > MAX_TEXT_BYTES {
                    None
                } else {
                    Some(read_text(&blob.clone()?).await?)
                },
                blob?,
            ))
        };
        match read
            .await
            .map(|(text, blob)| (text.as_deref().map_or(Role::Cluster, Role::of), text, blob))
        {
            Ok((Role::Config, Some(text), _)) => configs.push((name, text)),
            Ok((Role::Task, Some(text), _)) => {
                ui.edit(text);
                ui.go(Route::Validator);
            }
            // A text that the browser has decoded, as from UTF-16, goes on as that text.
            Ok((_, text, blob)) => {
                dumps.push((name, text.and_then(|text| text_blob(&text)).unwrap_or(blob)))
            }
            Err(why) => fail(store, &name, &why),
        }
    }
    if !configs.is_empty() {
        let (names, texts): (Vec<String>, Vec<String>) = configs.into_iter().unzip();
        // Telling its role has parsed it once already in this task.
        sleep(0.0).await;
        load_config(store, &names.join(", "), &texts.join("\n---\n"));
    }
    let loading = if dumps.len() == 1 {
        Loading::ReplaceIfComplete
    } else {
        Loading::Add
    };
    for (name, blob) in dumps {
        let stem = name
            .rsplit_once('.')
            .map_or(name.as_str(), |(stem, _)| stem);
        let named = store.peek(|site| {
            site.managers()
                .iter()
                .find(|known| *known == stem && !store.demo.get_untracked())
                .cloned()
        });
        let manager = named.or(manager.clone().filter(|_| !store.demo.get_untracked()));
        load_cluster(store, Input::Blob(name, blob), manager, loading).await;
    }
}

pub fn text_blob(text: &str) -> Option<Blob> {
    Blob::new_with_str_sequence(&js_sys::Array::of1(&text.into())).ok()
}
