//! Reads as little of a live cluster as the answer needs.
//!
//! The namespace comes first. A workload whose pods all have nodes needs only those nodes as well.
//! A workload that waits competes with every other pod, so its answer needs the whole cluster.

use crate::api_server::ApiServer;
use crate::args::Inputs;
use crate::contexts::{self, list_with_retries};
use anyhow::{Result, anyhow, bail};
use futures::future::{join, join_all};
use serde::Deserialize;
use serde::de::IgnoredAny;
use slotwise_policy::{
    DumpReader, Kind, Site, UnreadReason, WatchError, WhyQuery, WorkloadState, WorkloadStatus,
};
use std::collections::BTreeSet;
use std::iter::successors;

/// Above this number of nodes, one list is cheaper than a request for each node.
const MAX_SINGLE_NODES: usize = 64;

/// The kinds that admit a namespace's pods. A user who cannot list them everywhere may list their own.
const ADMISSION_KINDS: [Kind; 6] = [
    Kind::ResourceQuota,
    Kind::LimitRange,
    Kind::ServiceAccount,
    Kind::PersistentVolumeClaim,
    Kind::ResourceClaimTemplate,
    Kind::LocalQueue,
];

type Listed = Result<Box<DumpReader>, WatchError>;

struct Reader<'a> {
    site: &'a mut Site,
    server: ApiServer,
    manager: Option<&'a str>,
    query: WhyQuery,
    gaps: Vec<(Kind, UnreadReason)>,
}

/// Loads the context's objects into the site. Returns notes on what could not be read.
pub async fn read(
    site: &mut Site,
    inputs: &Inputs,
    context: &str,
    manager: Option<&str>,
    query: &WhyQuery,
) -> Result<Vec<String>> {
    let own_name = manager.or(site.managers().first().map(String::as_str));
    let own_name = own_name.map(str::to_owned);
    if query.manager.is_some() && own_name.is_some() && query.manager != own_name {
        return Ok(Vec::new());
    }
    let mut reader = Reader {
        site,
        server: contexts::server(context, inputs).await?,
        manager,
        query: WhyQuery {
            manager: own_name,
            ..query.clone()
        },
        gaps: Vec::new(),
    };
    reader.read_namespace().await?;
    let mut workloads = reader.workloads();
    if workloads.is_empty() && query.namespace.is_some() {
        reader.read_namespaces().await;
    }
    if !workloads.iter().any(needs_whole_cluster) {
        reader.read_nodes_of(&workloads).await;
        reader.read_claimed_devices().await;
        workloads = reader.workloads();
    }
    if workloads
        .iter()
        .any(|it| needs_whole_cluster(it) || is_unexplained(it))
    {
        reader.read_whole_cluster().await?;
    }
    Ok(reader.notes(context))
}

fn is_unexplained(workload: &WorkloadStatus) -> bool {
    workload.is_partial && !workload.state.is_healthy()
}

fn needs_whole_cluster(workload: &WorkloadStatus) -> bool {
    matches!(
        workload.state,
        WorkloadState::Queued | WorkloadState::Pending | WorkloadState::NoPods
    )
}

/// Kueue's Workloads are among these, because they reveal an operator's job that has no pods yet.
fn is_read_first(kind: Kind) -> bool {
    matches!(kind, Kind::Pod | Kind::Workload) || kind.is_only_for_why()
}

impl Reader<'_> {
    fn workloads(&mut self) -> Vec<WorkloadStatus> {
        self.site.why(&self.query).workloads
    }

    async fn list(&self, kinds: Vec<Kind>, namespace: Option<&str>) -> Vec<(Kind, Listed)> {
        let lists = kinds
            .iter()
            .map(|&kind| list_with_retries(&self.server, kind, namespace));
        let lists = join_all(lists).await;
        kinds.into_iter().zip(lists).collect()
    }

    fn load(&mut self, kind: Kind, listed: Listed) {
        self.gaps.retain(|(unread, _)| *unread != kind);
        match listed {
            Ok(reader) => drop(self.site.replace_list(kind, *reader, self.manager)),
            Err(error) => self.gaps.push((kind, contexts::unread_reason(&error))),
        }
    }

    async fn read_namespace(&mut self) -> Result<()> {
        let kinds = Kind::ALL.into_iter().filter(|kind| is_read_first(*kind));
        let namespace = self.query.namespace.clone();
        for (kind, listed) in self.list(kinds.collect(), namespace.as_deref()).await {
            match (kind, &listed, &namespace) {
                (Kind::Pod, Err(WatchError::Forbidden(_)), Some(name)) => bail!(
                    "forbidden: you cannot list pods in namespace `{name}`. Name your own namespace with `-n`."
                ),
                (Kind::Pod, Err(WatchError::Forbidden(_)), None) => bail!(
                    "forbidden: you cannot list pods in all namespaces. Name your own namespace with `-n`, in place of `-A`."
                ),
                (Kind::Pod, Err(error), _) => return Err(cannot_list(kind, error)),
                _ => self.load(kind, listed),
            }
        }
        Ok(())
    }

    /// The list tells a mistyped namespace from an empty namespace. Many users may not read it, which needs no note.
    async fn read_namespaces(&mut self) {
        let listed = list_with_retries(&self.server, Kind::Namespace, None).await;
        if listed.is_ok() {
            self.load(Kind::Namespace, listed);
        }
    }

    async fn read_nodes_of(&mut self, workloads: &[WorkloadStatus]) {
        let pods = workloads.iter().flat_map(|workload| &workload.pods);
        let names: BTreeSet<&str> = pods.filter_map(|pod| pod.node.as_deref()).collect();
        let listed = match names.len() {
            0 => return,
            1..=MAX_SINGLE_NODES => self.get_nodes(&names).await,
            _ => list_with_retries(&self.server, Kind::Node, None).await,
        };
        self.load(Kind::Node, listed);
    }

    /// A node that no longer exists is left out, as in a list.
    async fn get_nodes(&self, names: &BTreeSet<&str>) -> Listed {
        let requests = names
            .iter()
            .map(|name| self.server.get(Kind::Node.newest(), name));
        let mut nodes = Vec::new();
        for reply in join_all(requests).await {
            match reply {
                Ok(node) => nodes.push(node),
                Err(WatchError::Absent) => {}
                Err(error) => return Err(error),
            }
        }
        let mut reader = Box::<DumpReader>::default();
        reader.push(br#"{"kind":"NodeList","metadata":{"resourceVersion":"0"},"items":["#);
        reader.push(&nodes.join(&b','));
        reader.push(b"]}");
        reader.end_page().map_err(WatchError::because)?;
        Ok(reader)
    }

    /// Only a ResourceSlice says whether a claimed device is a GPU.
    async fn read_claimed_devices(&mut self) {
        let namespace = self.query.namespace.clone();
        if self.has_claims(namespace.as_deref()).await {
            let claims = self.list(vec![Kind::ResourceClaim], namespace.as_deref());
            let devices = self.list(vec![Kind::ResourceSlice, Kind::DeviceClass], None);
            let (claims, devices) = join(claims, devices).await;
            for (kind, listed) in claims.into_iter().chain(devices) {
                self.load(kind, listed);
            }
        }
    }

    async fn has_claims(&self, namespace: Option<&str>) -> bool {
        #[derive(Deserialize)]
        struct Page {
            items: Vec<IgnoredAny>,
        }
        for resource in successors(Some(Kind::ResourceClaim.newest()), |it| it.older()) {
            let mut bytes = Vec::new();
            let read = |chunk: &[u8]| bytes.extend_from_slice(chunk);
            if self.server.page(resource, namespace, "", read).await != Err(WatchError::Absent) {
                return serde_json::from_slice(&bytes)
                    .is_ok_and(|page: Page| !page.items.is_empty());
            }
        }
        false
    }

    async fn read_whole_cluster(&mut self) -> Result<()> {
        let namespace = self.query.namespace.clone();
        let is_complete =
            |kind: Kind| !kind.affects_scheduling() || (namespace.is_none() && is_read_first(kind));
        let kinds = Kind::ALL.into_iter().filter(|kind| !is_complete(*kind));
        let (lists, version) = join(self.list(kinds.collect(), None), self.server.version()).await;
        self.site.set_server_version(version.as_ref(), self.manager);

        let has_failed = |wanted: Kind| {
            lists
                .iter()
                .any(|(kind, it)| *kind == wanted && it.is_err())
        };
        let (lacks_pods, lacks_workloads) = (has_failed(Kind::Pod), has_failed(Kind::Workload));
        let mut in_namespace_only = Vec::new();
        for (kind, listed) in lists {
            let is_forbidden = matches!(listed, Err(WatchError::Forbidden(_)));
            match (kind, &listed) {
                (_, Err(error)) if kind.is_required() && !is_forbidden => {
                    return Err(cannot_list(kind, error));
                }
                // With only one namespace's pods, the nodes would look emptier than they are.
                (Kind::Node, Ok(_)) if lacks_pods => {}
                // The same holds for a ClusterQueue with only one namespace's Workloads.
                (Kind::ClusterQueue, Ok(_)) if lacks_workloads => {}
                _ if is_forbidden && namespace.is_some() && ADMISSION_KINDS.contains(&kind) => {
                    in_namespace_only.push(kind);
                }
                _ => self.load(kind, listed),
            }
        }
        for (kind, listed) in self.list(in_namespace_only, namespace.as_deref()).await {
            self.load(kind, listed);
        }
        Ok(())
    }

    fn notes(&mut self, context: &str) -> Vec<String> {
        let is_partial = self.workloads().iter().any(is_unexplained);
        let is_forbidden = |kind| self.gaps.contains(&(kind, UnreadReason::Forbidden));
        let mut gaps = self.gaps.clone();
        let mut notes = Vec::new();
        let lacks_rights = is_forbidden(Kind::Node) || is_forbidden(Kind::Pod);
        if lacks_rights && is_partial {
            notes.push(
                "you cannot list the nodes and pods of the whole cluster, so this answer comes from what you can read. \
                 For a full answer, pass `--server` with the URL of your team's Slotwise, or ask an admin to run the same command."
                    .to_owned(),
            );
        }
        if lacks_rights {
            // A user with rights in one namespace gains nothing from a list of all other kinds.
            gaps.retain(|(kind, _)| kind.is_only_for_why());
        }
        notes.extend(contexts::describe_gaps(context, &gaps));
        notes
    }
}

fn cannot_list(kind: Kind, error: &WatchError) -> anyhow::Error {
    anyhow!("cannot list {}: {}", kind.plural(), error.clone().why(kind))
}
