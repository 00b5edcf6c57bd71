//! Answers each [`Request`], for the package and the dashboard's worker alike.

use super::staging;
use crate::{Discarded, DumpReader, Site, event_diagnostics, read_options, read_spawn, role_of};
use slotwise_api::*;
use slotwise_cluster::dump::Dump;
use std::collections::BTreeMap;

/// The start of the comment that marks a [`Site::shareable_config`]. Snapshots store the comment,
/// and nothing else marks their config as reduced, so these words must never change.
const REDUCED_CONFIG_HEADER: &str = "# Only the fields";

/// Work that spans several requests.
#[derive(Default)]
pub(crate) struct Unfinished {
    dumps: BTreeMap<DumpId, DumpReader>,
    /// The dumps that have been read to their end, but not loaded.
    staged: BTreeMap<DumpId, Dump>,
    discarded: Vec<Discarded>,
}

impl Unfinished {
    fn dump(&mut self, id: DumpId) -> &mut DumpReader {
        self.dumps.entry(id).or_default()
    }

    fn take_dump(&mut self, id: DumpId) -> DumpReader {
        self.dumps.remove(&id).unwrap_or_default()
    }

    fn stage(&mut self, id: DumpId) -> StagedDump {
        let (answer, dump) = staging::finish(self.take_dump(id));
        self.staged.extend(dump.map(|dump| (id, dump)));
        answer
    }

    fn split(&mut self, id: DumpId, into: DumpId) -> Option<DumpPiece> {
        let (piece, dump) = staging::split_off(self.staged.get_mut(&id)?)?;
        self.staged.insert(into, dump);
        Some(piece)
    }

    fn close(&mut self, id: DumpId) {
        self.dumps.remove(&id);
        for (_, cluster) in self.staged.remove(&id).unwrap_or_default().clusters {
            self.discarded.push(Discarded(cluster));
        }
    }

    /// Frees a small part of the discarded clusters. Returns whether more is left.
    fn free_some(&mut self) -> bool {
        self.discarded.pop_if(|last| !last.free_some());
        !self.discarded.is_empty()
    }
}

impl Site {
    /// `bytes` holds a dump's chunk or watch events, and is empty for all other requests.
    pub fn answer(&mut self, request: Request, bytes: &[u8]) -> Response {
        match request {
            Request::LoadSettings { settings } => {
                Response::LoadSettings(self.load_settings(&settings.json()))
            }
            Request::SetSettings { settings } => {
                self.set_settings(settings);
                Response::SetSettings(self.reload_config())
            }
            Request::LoadConfig { text } => Response::LoadConfig(self.accept_config(&text)),
            Request::InspectConfig { text, settings } => {
                Response::InspectConfig(staging::inspect_config(&text, &settings.json()))
            }
            Request::RemoveConfig {} => {
                self.remove_config();
                Response::RemoveConfig(())
            }
            Request::RemoveCluster { manager } => {
                let old = self.remove_cluster(manager.as_deref());
                self.unfinished.discarded.push(old);
                Response::RemoveCluster(())
            }
            Request::Reset {} => {
                self.reset();
                Response::Reset(())
            }

            Request::OpenDump { dump, size } => {
                *self.unfinished.dump(dump) = DumpReader::expecting(size);
                Response::OpenDump(())
            }
            Request::ReadDump { dump } => {
                Response::ReadDump(self.unfinished.dump(dump).push(bytes))
            }
            Request::EndPage { dump } => {
                let end = self.unfinished.dump(dump).end_page().ok();
                Response::EndPage(end.map(|(version, next)| PageEnd { version, next }))
            }
            Request::EndFile { dump } => Response::EndFile(self.unfinished.dump(dump).end_file()),
            Request::LoadDump {
                dump,
                manager,
                loading,
            } => Response::LoadDump(self.accept_dump(dump, manager.as_deref(), loading)),
            Request::StageDump { dump } => Response::StageDump(self.unfinished.stage(dump)),
            Request::SplitDump { dump, into } => {
                Response::SplitDump(self.unfinished.split(dump, into))
            }
            Request::SaveDump { dump } => {
                let file = self.unfinished.staged.get(&dump).map(staging::save);
                Response::SaveDump(JsonFile(file.unwrap_or_default()))
            }
            Request::StageCluster { manager, into } => {
                let dump = staging::of_cluster(self.take_cluster(manager.as_deref()));
                self.unfinished.staged.insert(into, dump);
                Response::StageCluster(())
            }
            Request::ReplaceList {
                dump,
                kind,
                manager,
            } => {
                let reader = self.unfinished.take_dump(dump);
                let old = self.replace_list(kind, reader, manager.as_deref());
                self.unfinished.discarded.push(old);
                Response::ReplaceList(())
            }
            Request::SetServerVersion { version, manager } => {
                self.set_server_version(version.as_ref(), manager.as_deref());
                Response::SetServerVersion(())
            }
            Request::CloseDump { dump } => {
                self.unfinished.close(dump);
                Response::CloseDump(())
            }

            Request::ApplyEvent { manager } => {
                let watched = self.apply_event(bytes, manager.as_deref());
                Response::ApplyEvent(event_diagnostics(&watched))
            }
            Request::ApplyEvents { lengths, manager } => {
                Response::ApplyEvents(self.apply_events(bytes, &lengths, manager.as_deref()))
            }
            Request::ApplyWatch { manager } => {
                Response::ApplyWatch(self.apply_watch(bytes, manager.as_deref()))
            }
            Request::CatchUp {} => {
                Response::CatchUp(self.count_some() || self.unfinished.free_some())
            }

            Request::Overview {} => Response::Overview(self.overview()),
            Request::Summary {} => Response::Summary(self.summary(None)),
            Request::ExplainGpus { query } => Response::ExplainGpus(self.explain_gpus(&query)),
            Request::Pools {} => Response::Pools(self.pools()),
            Request::Check { text, options } => {
                Response::Check(match read_options(&options.json()) {
                    Ok(options) => self.check(&text, &options),
                    Err(refusal) => *refusal,
                })
            }
            Request::CheckFiles { texts, options } => {
                let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
                let withheld_before = std::mem::replace(&mut self.withholds_config, true);
                let reports = self.check_together(&texts, &options);
                self.withholds_config = withheld_before;
                Response::CheckFiles(reports)
            }
            Request::Availability {} => Response::Availability(self.availability()),
            Request::CheckSpawn { spawn } => {
                Response::CheckSpawn(match read_spawn(&spawn.json()) {
                    Ok(spawn) => self.check_spawn(&spawn),
                    Err(refusal) => *refusal,
                })
            }
            Request::Complete { text, offset, kind } => {
                Response::Complete(self.complete(&text, offset, kind))
            }
            Request::ExplainPool {
                name,
                manager,
                group_by,
            } => {
                let detail = self.explain_pool(&name, manager.as_deref(), group_by.as_deref());
                Response::ExplainPool(detail)
            }
            Request::ExplainNode { name, manager } => {
                Response::ExplainNode(self.explain_node(&name, manager.as_deref()))
            }
            Request::Pending {} => Response::Pending(self.pending()),
            Request::ExplainPod {
                namespace,
                name,
                manager,
            } => Response::ExplainPod(self.explain_pod(&namespace, &name, manager.as_deref())),
            Request::Why { query } => Response::Why(self.why(&query)),
            Request::Namespaces { manager } => {
                Response::Namespaces(self.namespaces(manager.as_deref()))
            }
            Request::Queues {} => Response::Queues(self.queues()),
            Request::Teams { manager, group_by } => {
                Response::Teams(self.teams(manager.as_deref(), group_by.as_deref()))
            }
            Request::Plan { changes } => Response::Plan(self.plan(&changes.json())),
            Request::Attention {} => Response::Attention(self.attention()),
            Request::Overlap {} => Response::Overlap(self.overlap()),
            Request::Waste {} => Response::Waste(self.waste()),
            Request::Drift {} => Response::Drift(self.drift()),
            Request::Diff { config, base } => Response::Diff(match base {
                Some(base) => self.diff_from(&base, &config),
                None => self.diff(&config),
            }),
            Request::RoleOf { text } => Response::RoleOf(role_of(&text)),
            Request::Snapshot { saved_at } => {
                Response::Snapshot(JsonFile(self.snapshot(&saved_at).collect()))
            }
        }
    }

    fn overview(&self) -> Overview {
        Overview {
            settings: self.settings().clone(),
            config: self.config().to_owned(),
            decoded_config: self.decoded_config(),
            config_is_reduced: self.config().starts_with(REDUCED_CONFIG_HEADER),
            managers: self.managers().to_vec(),
            spawn_choices: self.spawn_choices(),
        }
    }

    fn reset(&mut self) {
        let mut fresh = Site::default();
        fresh.unfinished = std::mem::take(&mut self.unfinished);
        fresh.unfinished.discarded.extend(self.remove_clusters());
        *self = fresh;
    }

    fn accept_config(&mut self, text: &str) -> Loaded {
        let diagnostics = self.load_config(text);
        Loaded {
            accepted: !text.is_empty() && self.config() == text,
            diagnostics,
            saved_at: None,
            filled: Vec::new(),
        }
    }

    fn reload_config(&mut self) -> Vec<Diagnostic> {
        let config = self.config().to_owned();
        if config.is_empty() {
            return Vec::new();
        }
        self.load_config(&config)
    }

    fn accept_dump(&mut self, id: DumpId, manager: Option<&str>, loading: Loading) -> Loaded {
        let reader = self.unfinished.take_dump(id);
        let saved_at = reader.saved_at().map(str::to_owned);
        let (diagnostics, old) = match self.unfinished.staged.remove(&id) {
            Some(dump) => self.load_finished_dump(dump, manager, loading),
            None => self.load_dump(reader, manager, loading),
        };
        self.unfinished.discarded.extend(old);
        // The cluster of an unknown manager is kept, because a later config may name the manager.
        let is_refusal = |found: &Diagnostic| {
            found.severity == Severity::Error && found.code != "unknown-manager"
        };
        Loaded {
            accepted: !diagnostics.iter().any(is_refusal),
            diagnostics,
            saved_at,
            filled: std::mem::take(&mut self.filled),
        }
    }

    fn apply_events(
        &mut self,
        mut bytes: &[u8],
        lengths: &[usize],
        manager: Option<&str>,
    ) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        for length in lengths {
            let event = bytes.split_off(..*length).unwrap_or_default();
            let watched = self.apply_event(event, manager);
            diagnostics.extend(event_diagnostics(&watched));
        }
        diagnostics
    }

    fn apply_watch(&mut self, bytes: &[u8], manager: Option<&str>) -> Vec<EventOutcome> {
        let lines = bytes.split(|byte| *byte == b'\n');
        let mut outcomes = Vec::new();
        for line in lines.filter(|line| !line.trim_ascii().is_empty()) {
            outcomes.push(self.apply_event(line, manager));
            if !matches!(outcomes.last(), Some(EventOutcome::Version(_))) {
                break;
            }
        }
        outcomes
    }
}

#[cfg(test)]
#[allow(clippy::unwrap_used, clippy::indexing_slicing)]
mod tests {
    use crate::Site;
    use serde_json::{Value, json};

    /// Sends a request through JSON, as JavaScript does.
    fn ask(site: &mut Site, request: Value, bytes: &str) -> Value {
        let request = serde_json::from_str(&request.to_string()).unwrap();
        let answer = site.answer(request, bytes.as_bytes()).into_json().unwrap();
        serde_json::from_str(&answer).unwrap()
    }

    #[test]
    fn a_wrong_argument_is_a_diagnostic() {
        let mut deep = json!(1);
        for _ in 0..100 {
            deep = json!([deep]);
        }
        for wrong in [json!(0), json!("{}"), json!({"unknown": 1}), deep] {
            let mut site = Site::default();
            for request in [
                json!({"check": {"text": "a: 1", "options": wrong}}),
                json!({"checkSpawn": {"spawn": wrong}}),
                json!({"plan": {"changes": wrong}}),
            ] {
                let answer = ask(&mut site, request, "");
                assert_eq!(answer["diagnostics"][0]["code"], "invalid-argument");
            }
            let answer = ask(&mut site, json!({"loadSettings": {"settings": wrong}}), "");
            assert_eq!(answer[0]["code"], "invalid-argument");
        }
    }

    #[test]
    fn a_null_argument_means_the_defaults() {
        let request = json!({"loadSettings": {"settings": null}});
        assert_eq!(ask(&mut Site::default(), request, ""), json!([]));
    }

    #[test]
    fn events_may_span_lines_and_a_bad_event_spoils_no_other() {
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "é"}});
        let added = format!("{:#}", json!({"type": "ADDED", "object": node}));
        let mut site = Site::default();
        let request = json!({"applyEvents": {"lengths": [1, added.len()]}});
        let answer = ask(&mut site, request, &format!("{{{added}"));
        assert_eq!(answer.as_array().unwrap().len(), 1);
        assert!(site.explain_node("é", None).is_some());
    }

    #[test]
    fn a_snapshot_is_answered_as_the_file_itself() {
        let request = json!({"snapshot": {"savedAt": ""}});
        assert_eq!(
            ask(&mut Site::default(), request, "")["kind"],
            "SlotwiseSnapshot"
        );
    }

    #[test]
    fn a_shared_config_is_known_to_be_reduced() {
        let mut site = Site::default();
        site.load_config("resource_manager: {type: kubernetes, max_slots_per_pod: 8}");
        assert!(!site.overview().config_is_reduced);
        site.load_config(&site.shareable_config().unwrap());
        assert!(site.overview().config_is_reduced);
    }
}
