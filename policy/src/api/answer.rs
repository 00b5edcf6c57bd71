//! Answers each [`Request`], for the package and the dashboard's worker alike.

use crate::{Discarded, DumpReader, Site, event_diagnostics, read_options, read_spawn, role_of};
use slotwise_api::*;
use slotwise_frontends::classify::role::sort_of;
use std::collections::BTreeMap;

/// How [`Site::shareable_config`] starts.
const REDUCED_CONFIG_HEADER: &str = "# Only the fields";

/// Work that spans several requests.
#[derive(Default)]
pub(crate) struct Unfinished {
    dumps: BTreeMap<DumpId, DumpReader>,
    discarded: Vec<Discarded>,
}

impl Unfinished {
    fn dump(&mut self, id: DumpId) -> &mut DumpReader {
        self.dumps.entry(id).or_default()
    }

    fn take_dump(&mut self, id: DumpId) -> DumpReader {
        self.dumps.remove(&id).unwrap_or_default()
    }

    /// Returns whether more is left.
    fn free_some(&mut self) -> bool {
        self.discarded.pop_if(|last| !last.free_some());
        !self.discarded.is_empty()
    }
}

impl Site {
    /// `bytes` is empty, except for the requests that say what they do with it.
    pub fn answer(&mut self, request: Request, bytes: &[u8]) -> Response {
        match request {
            Request::LoadSettings { json } => Response::LoadSettings(self.load_settings(&json)),
            Request::SetSettings { settings } => {
                self.set_settings(settings);
                Response::SetSettings(self.reload_config())
            }
            Request::LoadConfig { text, afresh } => {
                Response::LoadConfig(self.load(afresh, |site| site.accept_config(&text)))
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
                self.replace_with(Site::default());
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
                afresh,
            } => {
                let reader = self.unfinished.take_dump(dump);
                let accept =
                    |site: &mut Site| site.accept_dump(reader, manager.as_deref(), loading);
                Response::LoadDump(self.load(afresh, accept))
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
            Request::CloseDump { dump } => {
                self.unfinished.dumps.remove(&dump);
                Response::CloseDump(())
            }

            Request::ApplyEvent { manager } => {
                let watched = self.apply_event(bytes, manager.as_deref());
                Response::ApplyEvent(event_diagnostics(&watched))
            }
            Request::ApplyEvents { events, manager } => {
                Response::ApplyEvents(self.apply_events(&events, manager.as_deref()))
            }
            Request::ApplyWatch { manager } => {
                Response::ApplyWatch(self.apply_watch(bytes, manager.as_deref()))
            }
            Request::CatchUp {} => {
                Response::CatchUp(self.count_some() || self.unfinished.free_some())
            }

            Request::Overview {} => Response::Overview(self.overview()),
            Request::Pools {} => Response::Pools(self.pools()),
            Request::Check { text, options } => Response::Check(match read_options(&options) {
                Ok(options) => self.check(&text, &options),
                Err(refusal) => *refusal,
            }),
            Request::CheckSpawn { spawn } => Response::CheckSpawn(match read_spawn(&spawn) {
                Ok(spawn) => self.check_spawn(&spawn),
                Err(refusal) => *refusal,
            }),
            Request::Complete { text, offset } => Response::Complete(self.complete(&text, offset)),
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
            Request::Teams { manager, group_by } => {
                Response::Teams(self.teams(manager.as_deref(), group_by.as_deref()))
            }
            Request::Plan { changes } => Response::Plan(self.plan(&changes)),
            Request::Attention {} => Response::Attention(self.attention()),
            Request::Overlap {} => Response::Overlap(self.overlap()),
            Request::Waste {} => Response::Waste(self.waste()),
            Request::Drift {} => Response::Drift(self.drift()),
            Request::Diff { config, base } => Response::Diff(match base {
                Some(base) => self.diff_from(&base, &config),
                None => self.diff(&config),
            }),
            Request::RoleOf { text } => Response::RoleOf(role_of(&text)),
            Request::SortOf { text } => Response::SortOf(sort_of(&text)),
            Request::Snapshot { saved_at } => {
                Response::Snapshot(self.snapshot(&saved_at).collect())
            }
        }
    }

    fn overview(&self) -> Overview {
        Overview {
            settings: self.settings().clone(),
            config: self.config().to_owned(),
            config_is_reduced: self.config().starts_with(REDUCED_CONFIG_HEADER),
            managers: self.managers().to_vec(),
            spawn_choices: self.spawn_choices(),
        }
    }

    /// With `afresh`, tries the load on an empty site, which replaces this one if it succeeds.
    fn load(&mut self, afresh: bool, accept: impl FnOnce(&mut Site) -> Loaded) -> Loaded {
        if !afresh {
            return accept(self);
        }
        let mut fresh = Site::default();
        fresh.set_settings(self.settings().clone());
        let loaded = accept(&mut fresh);
        if loaded.accepted {
            self.replace_with(fresh);
        }
        loaded
    }

    fn replace_with(&mut self, mut fresh: Site) {
        fresh.unfinished = std::mem::take(&mut self.unfinished);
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

    fn accept_dump(
        &mut self,
        reader: DumpReader,
        manager: Option<&str>,
        loading: Loading,
    ) -> Loaded {
        let saved_at = reader.saved_at().map(str::to_owned);
        let (diagnostics, old) = self.load_dump(reader, manager, loading);
        self.unfinished.discarded.extend(old);
        // A cluster of an unknown manager is kept, for a config that may yet name it.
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

    fn apply_events(&mut self, events: &[String], manager: Option<&str>) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        for event in events {
            let watched = self.apply_event(event.as_bytes(), manager);
            diagnostics.extend(event_diagnostics(&watched));
        }
        diagnostics
    }

    fn apply_watch(&mut self, bytes: &[u8], manager: Option<&str>) -> Vec<Watched> {
        let lines = bytes.split(|byte| *byte == b'\n');
        let mut outcomes = Vec::new();
        for line in lines.filter(|line| !line.trim_ascii().is_empty()) {
            outcomes.push(self.apply_event(line, manager));
            if !matches!(outcomes.last(), Some(Watched::Version(_))) {
                break;
            }
        }
        outcomes
    }
}
