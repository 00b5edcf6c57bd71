//! What only a Determined master's database knows: templates, workspaces and bindings. A template may hold credentials,
//! so none of this is ever shared.

use super::fields::Reply;
use slotwise_document::{Code, Finding};
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub struct Database {
    /// This is `None` until the workspaces are loaded.
    pub workspaces: Option<Vec<Workspace>>,
    /// Each template's config as JSON, by template name.
    pub templates: Option<BTreeMap<String, String>>,
    /// The workspaces that each pool is bound to. A pool that is bound to none is open to all.
    pub bindings: BTreeMap<String, Vec<i64>>,
    /// The bound namespace, by workspace ID and manager name.
    namespaces: BTreeMap<(i64, String), String>,
    /// The workspaces whose namespace bindings are loaded, even if they have none.
    with_known_namespaces: Vec<i64>,
}

#[derive(Clone)]
pub struct Workspace {
    pub id: i64,
    pub name: String,
    pub compute_pool: String,
    pub aux_pool: String,
}

impl Database {
    pub fn is_empty(&self) -> bool {
        self.workspaces.is_none()
            && self.templates.is_none()
            && self.bindings.is_empty()
            && self.with_known_namespaces.is_empty()
    }

    pub fn merge(&mut self, newer: Database) {
        self.workspaces = newer.workspaces.or(self.workspaces.take());
        self.templates = newer.templates.or(self.templates.take());
        self.bindings.extend(newer.bindings);
        let renewed = newer.with_known_namespaces;
        self.namespaces.retain(|(id, _), _| !renewed.contains(id));
        self.namespaces.extend(newer.namespaces);
        self.with_known_namespaces
            .retain(|id| !renewed.contains(id));
        self.with_known_namespaces.extend(renewed);
    }

    pub fn knows_namespaces(&self, workspace: &Workspace) -> bool {
        self.with_known_namespaces.contains(&workspace.id)
    }

    /// The namespace that a workspace is bound to. The master writes "" for the manager that we call `default`.
    pub fn namespace(&self, workspace: &Workspace, manager: &str) -> Option<&str> {
        let bound = |manager: &str| self.namespaces.get(&(workspace.id, manager.to_owned()));
        let mut namespace = bound(manager);
        if namespace.is_none() && manager == "default" {
            namespace = bound("");
        }
        namespace.map(String::as_str)
    }

    /// Reads a reply about workspaces, templates or bindings, and returns its length. `None` for any other reply.
    pub(super) fn read(&mut self, reply: &Reply<'_>) -> Result<Option<usize>, Finding> {
        if let Some(listed) = &reply.workspaces {
            let workspaces = listed.iter().map(|each| Workspace {
                id: each.id,
                name: each.name.clone(),
                compute_pool: each.compute_pool.clone(),
                aux_pool: each.aux_pool.clone(),
            });
            self.workspaces = Some(workspaces.collect());
            return Ok(Some(listed.len()));
        }
        if let Some(listed) = &reply.templates {
            let templates = listed.iter();
            let templates = templates.map(|each| (each.name.clone(), each.config.0.to_owned()));
            self.templates = Some(templates.collect());
            return Ok(Some(listed.len()));
        }
        if let Some(ids) = &reply.bound_workspaces {
            if reply.pool_name.is_empty() {
                let finding = Code::MissingField
                    .anywhere("This list of workspace bindings does not say which resource pool it belongs to.");
                return Err(finding.help("Add `\"resourcePoolName\": \"NAME\"` to the reply."));
            }
            self.bindings.insert(reply.pool_name.clone(), ids.clone());
            return Ok(Some(ids.len()));
        }
        let Some(bindings) = &reply.namespaces else {
            return Ok(None);
        };
        let ids = bindings.values().map(|binding| binding.workspace);
        self.with_known_namespaces
            .extend(ids.chain(reply.workspace));
        for binding in bindings
            .values()
            .filter(|binding| !binding.namespace.is_empty())
        {
            let key = (binding.workspace, binding.manager.clone());
            self.namespaces.insert(key, binding.namespace.clone());
        }
        Ok(Some(bindings.0.len()))
    }
}
