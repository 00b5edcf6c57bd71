//! Derives from a site's parts which manager each part belongs to, and which parts are in use.

use super::part::{Part, PartId, are_whole};
use super::parts::Parts;

/// The managers of the config in use.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Managers {
    pub has_config: bool,
    pub kubernetes: Vec<String>,
    pub agents: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Placement {
    InUse,
    /// The part with this label is used instead.
    ReplacedBy(String),
    /// Nothing says which manager's cluster the part is.
    NeedsManager,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClusterLayout {
    /// `None` if the site has only one manager, whatever its name.
    pub manager: Option<String>,
    /// The parts in use, in the order in which they are loaded.
    pub parts: Vec<PartId>,
    /// The parts are a whole cluster, and not only some of its objects.
    pub is_whole: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    pub has_config: bool,
    /// The managers that a cluster's part can belong to.
    pub managers: Vec<String>,
    /// In the order of the managers.
    pub clusters: Vec<ClusterLayout>,
    /// The replies of Determined masters. The policy finds their managers from their pools.
    pub replies: Vec<PartId>,
    placements: Vec<(PartId, Placement)>,
    owners: Vec<(PartId, String)>,
}

impl Layout {
    pub fn of(site: &Parts, managers: &Managers) -> Layout {
        let mut layout = Layout {
            has_config: managers.has_config,
            managers: manager_names(site, managers),
            ..Layout::default()
        };
        let configs = site.configs_in_use();
        for part in &site.parts {
            let mut placement = Placement::InUse;
            if part.is_of_cluster() {
                match owner(site, part, &layout.managers) {
                    Some(manager) => layout.owners.push((part.id, manager.clone())),
                    None => placement = Placement::NeedsManager,
                }
            } else if part.config().is_none() {
                layout.replies.push(part.id);
            } else if !configs.iter().any(|config| config.id == part.id) {
                placement = Placement::ReplacedBy(labels(&configs));
            }
            layout.placements.push((part.id, placement));
        }
        for manager in layout.managers.clone() {
            layout.add_cluster(site, manager);
        }
        layout
    }

    pub fn placement(&self, id: PartId) -> Option<&Placement> {
        let found = self.placements.iter().find(|(part, _)| *part == id);
        found.map(|(_, placement)| placement)
    }

    pub fn is_in_use(&self, id: PartId) -> bool {
        self.placement(id) == Some(&Placement::InUse)
    }

    /// The manager whose cluster the part describes, even if a later part has replaced the part.
    pub fn manager_of(&self, id: PartId) -> Option<&str> {
        let found = self.owners.iter().find(|(part, _)| *part == id);
        found.map(|(_, manager)| manager.as_str())
    }

    fn add_cluster(&mut self, site: &Parts, manager: String) {
        let is_own = |part: &&Part| self.manager_of(part.id) == Some(&manager);
        let own: Vec<&Part> = site.parts.iter().filter(is_own).collect();
        let mut drops = own.chunk_by(|one, other| one.drop == other.drop);
        let whole = drops.rfind(|drop| are_whole(drop)).unwrap_or_default();
        let mut parts = Vec::new();
        for part in &own {
            if !replaces(whole, part) {
                parts.push(part.id);
            } else if let Some(found) = self.placements.iter_mut().find(|it| it.0 == part.id) {
                found.1 = Placement::ReplacedBy(labels(whole));
            }
        }
        if !parts.is_empty() {
            self.clusters.push(ClusterLayout {
                manager: (self.managers.len() > 1).then_some(manager),
                parts,
                is_whole: !whole.is_empty(),
            });
        }
    }
}

pub fn labels(parts: &[&Part]) -> String {
    let labels: Vec<String> = parts.iter().map(|part| part.label()).collect();
    labels.join(", ")
}

/// Without a config, the clusters that have names are the managers.
fn manager_names(site: &Parts, managers: &Managers) -> Vec<String> {
    let mut names = managers.kubernetes.clone();
    if !managers.has_config {
        for name in named_clusters(site) {
            if let Err(position) = names.binary_search(name) {
                names.insert(position, name.clone());
            }
        }
        if names.len() == 1 {
            names.clear();
        }
    }
    if names.is_empty() {
        names.push("default".to_owned());
    }
    names
}

fn named_clusters(site: &Parts) -> impl Iterator<Item = &String> {
    let clusters = site.parts.iter().filter(|part| part.is_of_cluster());
    clusters.filter_map(|part| part.manager.as_ref())
}

/// A part goes to the manager that it names, or else to the manager that its file is named after.
/// A site's only manager takes any other part, unless the part is known as one of several clusters.
fn owner<'a>(site: &Parts, part: &Part, managers: &'a [String]) -> Option<&'a String> {
    let named = |name: &str| managers.iter().find(|known| *known == name);
    if let Some(manager) = part.manager.as_deref().and_then(named) {
        return Some(manager);
    }
    let shares_its_file = site.parts.iter().any(|other| {
        (other.drop, &other.name) == (part.drop, &part.name)
            && other.id != part.id
            && other.is_of_cluster()
    });
    if !shares_its_file && let Some(manager) = named(part.stem()) {
        return Some(manager);
    }
    let is_one_of_several =
        (part.manager.as_ref()).is_some_and(|own| named_clusters(site).any(|other| other != own));
    match managers {
        [only] if !is_one_of_several => Some(only),
        _ => None,
    }
}

/// Whether a cluster's last whole drop takes the place of another of its parts. An earlier part
/// stays only if it has no nodes or pods, and has a kind that the drop lacks. An API has every kind,
/// and takes no additions.
fn replaces(whole: &[&Part], part: &Part) -> bool {
    let Some(first) = whole.first() else {
        return false;
    };
    if first.api().is_some() {
        return first.id != part.id;
    }
    let has_kind = |kind: &String| {
        let mut dumps = whole.iter().filter_map(|part| part.objects());
        dumps.any(|objects| objects.other_kinds.contains(kind))
    };
    let has_its_kinds = (part.objects()).is_none_or(|it| it.other_kinds.iter().all(has_kind));
    part.drop < first.drop && (part.has_nodes() || part.has_pods() || has_its_kinds)
}
