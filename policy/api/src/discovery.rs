//! Finds out which API versions a server has, and which release of Kubernetes the server runs.
//!
//! Slotwise asks for each kind at the newest version that it reads, and after a 404 asks for the next
//! older version. This works through any proxy that passes the lists on, and needs no further permission.

use crate::{AUTOSCALER_STATUS, Kind};
use serde::{Deserialize, Serialize};

/// The API path that answers with a [`ServerVersion`].
pub const SERVER_VERSION_PATH: &str = "/version";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ServerVersion {
    /// Such as `v1.34.1-gke.1000`.
    pub git_version: String,
}

/// A kind at one version of its API group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ApiResource {
    pub kind: Kind,
    pub version: &'static str,
}

impl ApiResource {
    /// The version to ask for if the server does not have this version.
    pub fn older(self) -> Option<ApiResource> {
        let mut versions = self.kind.versions().iter().copied();
        versions.find(|version| *version == self.version)?;
        let version = versions.next()?;
        Some(ApiResource { version, ..self })
    }

    pub fn api_version(self) -> String {
        match self.kind.group() {
            "" => self.version.to_owned(),
            group => format!("{group}/{}", self.version),
        }
    }

    /// The API path that lists the kind. Use it together with [`Kind::field_selector`].
    pub fn path(self) -> String {
        let (version, plural) = (self.api_version(), self.kind.plural());
        match self.kind {
            Kind::ConfigMap => format!("/api/v1/namespaces/{}/{plural}", AUTOSCALER_STATUS.0),
            kind if kind.group().is_empty() => format!("/api/{version}/{plural}"),
            _ => format!("/apis/{version}/{plural}"),
        }
    }
}

#[test]
fn versions_are_tried_from_the_newest_to_the_oldest() {
    let newest = Kind::ResourceSlice.newest();
    let tried = std::iter::successors(Some(newest), |resource| resource.older());
    assert_eq!(
        tried.map(ApiResource::path).collect::<Vec<_>>(),
        ["v1", "v1beta2", "v1beta1"].map(|it| format!("/apis/resource.k8s.io/{it}/resourceslices"))
    );
    assert_eq!(Kind::Pod.newest().older(), None);
}
