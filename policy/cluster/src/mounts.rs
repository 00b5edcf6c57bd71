//! The volumes of a pod that are backed by a PersistentVolumeClaim, or are an `emptyDir`.
//!
//! The names of ephemeral claims follow Kubernetes 1.34, `staging/src/k8s.io/component-helpers/storage/ephemeral`.

use crate::stores::storage::PersistentVolumeClaim;
use slotwise_json::{Error, Raw};
use std::ops::Range;

api_structs! {
    struct Volume {
        "name" name: String,
        "persistentVolumeClaim" named: Option<ClaimName>,
        "ephemeral" ephemeral: Option<Ephemeral>,
        "emptyDir" empty_dir: Option<EmptyDir>,
    }

    struct EmptyDir {
        "medium" medium: String,
    }

    struct ClaimName {
        "claimName" name: String,
    }

    struct Ephemeral {
        "volumeClaimTemplate" template: Option<PersistentVolumeClaim>,
    }
}

/// One item of a pod's `spec.volumes` that uses a PersistentVolumeClaim.
#[derive(Clone, Debug, PartialEq)]
pub struct Mount {
    pub name: String,
    /// The claim's name. It is empty for an ephemeral volume of a pod that has no name yet.
    pub claim: String,
    pub maker: ClaimCreator,
}

/// Who creates the PersistentVolumeClaim of a volume.
#[derive(Clone, Debug, PartialEq)]
pub enum ClaimCreator {
    /// The claim is created apart from the pod. All replicas share the claim.
    User,
    /// Kubernetes creates a claim for each pod, from this template.
    Pod(Box<PersistentVolumeClaim>),
    StatefulSet(Box<StatefulSetClaims>),
}

/// The claims that a StatefulSet creates from one of its `volumeClaimTemplates`.
#[derive(Clone, Debug, PartialEq)]
pub struct StatefulSetClaims {
    pub template: PersistentVolumeClaim,
    /// The part of each claim's name before the ordinal.
    pub prefix: String,
    pub ordinals: Range<i64>,
}

impl StatefulSetClaims {
    /// The ordinal that a claim of this name belongs to.
    pub fn ordinal_of(&self, claim: &str) -> Option<i64> {
        let digits = claim.strip_prefix(&self.prefix)?;
        let ordinal: i64 = digits.parse().ok()?;
        (self.ordinals.contains(&ordinal) && ordinal.to_string() == digits).then_some(ordinal)
    }
}

impl Mount {
    pub fn template(&self) -> Option<&PersistentVolumeClaim> {
        match &self.maker {
            ClaimCreator::User => None,
            ClaimCreator::Pod(template) => Some(template),
            ClaimCreator::StatefulSet(series) => Some(&series.template),
        }
    }

    pub fn series(&self) -> Option<&StatefulSetClaims> {
        match &self.maker {
            ClaimCreator::StatefulSet(series) => Some(series),
            ClaimCreator::User | ClaimCreator::Pod(_) => None,
        }
    }

    /// The claim's name in one of a StatefulSet's pods, or in any other pod.
    pub fn claim_of(&self, ordinal: Option<i64>) -> String {
        match (self.series(), ordinal) {
            (Some(series), Some(ordinal)) => format!("{}{ordinal}", series.prefix),
            _ => self.claim.clone(),
        }
    }
}

/// The `spec.volumes` that reads back as these mounts and `emptyDir` volumes.
pub fn volumes(mounts: &[Mount], empty_dirs: &[String]) -> Vec<Volume> {
    let mut volumes = Vec::new();
    for mount in mounts {
        let mut volume = Volume {
            name: mount.name.clone(),
            ..Volume::default()
        };
        if let ClaimCreator::Pod(template) = &mount.maker {
            let template = Some(PersistentVolumeClaim::clone(template));
            volume.ephemeral = Some(Ephemeral { template });
        } else {
            let name = mount.claim.clone();
            volume.named = Some(ClaimName { name });
        }
        volumes.push(volume);
    }
    for name in empty_dirs {
        volumes.push(Volume {
            name: name.clone(),
            empty_dir: Some(EmptyDir::default()),
            ..Volume::default()
        });
    }
    volumes
}

/// The names of the `emptyDir` volumes in a pod's `spec.volumes`.
pub fn empty_dirs(volumes: Raw<'_>) -> Result<Box<[String]>, Error> {
    if !volumes.mentions("emptyDir") {
        return Ok(Box::default());
    }
    let mut volumes: Vec<Volume> = volumes.read()?;
    volumes.retain(|volume| volume.empty_dir.is_some());
    Ok(volumes.into_iter().map(|volume| volume.name).collect())
}

/// Picks the volumes that use a claim out of a pod's `spec.volumes`.
pub fn of_pod(pod_name: &str, volumes: Raw<'_>) -> Result<Vec<Mount>, Error> {
    // Most pods have no claim. Both `persistentVolumeClaim` and `volumeClaimTemplate` contain this text.
    if !volumes.mentions("olumeClaim") {
        return Ok(Vec::new());
    }
    let mut mounts = Vec::new();
    for volume in volumes.read::<Vec<Volume>>()? {
        let (claim, maker) = if let Some(named) = volume.named {
            (named.name, ClaimCreator::User)
        } else if let Some(Ephemeral {
            template: Some(template),
        }) = volume.ephemeral
        {
            let claim = if pod_name.is_empty() {
                String::new()
            } else {
                format!("{pod_name}-{}", volume.name)
            };
            (claim, ClaimCreator::Pod(Box::new(template)))
        } else {
            continue;
        };
        mounts.push(Mount {
            name: volume.name,
            claim,
            maker,
        });
    }
    mounts.shrink_to_fit();
    Ok(mounts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mounts_read_back_as_they_are_written() -> Result<(), Error> {
        let volumes = r#"[{"name": "token", "secret": {"secretName": "hidden"}},
            {"name": "home", "persistentVolumeClaim": {"claimName": "ada"}},
            {"name": "bare", "ephemeral": {"volumeClaimTemplate": {}}},
            {"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": {"storageClassName": "",
                "resources": {"requests": {"storage": "1Gi"}}}}}}]"#;
        let mounts = of_pod("p", Raw(volumes))?;
        let claims: Vec<&str> = mounts.iter().map(|mount| mount.claim.as_str()).collect();
        assert_eq!(claims, ["ada", "p-bare", "p-tmp"]);
        let written = serde_json::to_string(&super::volumes(&mounts, &[])).unwrap_or_default();
        assert_eq!(of_pod("p", Raw(&written))?, mounts);
        Ok(())
    }
}
