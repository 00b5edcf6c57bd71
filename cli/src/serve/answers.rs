//! Answers the policy's questions for the JSON routes, within the server's limits.

use super::auth::User;
use super::feed::Failure;
use super::limits::Limit;
use super::site_pool::{RunsOn, Shared, SitePool, blocking};
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use flate2::write::GzEncoder;
use serde::Serialize;
use slotwise_policy::{Availability, Request, ServeReason, Site};
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

const QUESTIONS_AT_ONCE: usize = 8;
const QUESTIONS_PER_USER: usize = 2;

/// The questions without arguments, whose answers all clients share.
const SHARED: [(Request, RunsOn); 9] = [
    (Request::Overview {}, RunsOn::Original),
    (Request::Pools {}, RunsOn::Original),
    (Request::Summary {}, RunsOn::Original),
    (Request::Queues {}, RunsOn::Copy),
    (Request::Pending {}, RunsOn::Copy),
    (Request::Attention {}, RunsOn::Copy),
    (Request::Overlap {}, RunsOn::Copy),
    (Request::Waste {}, RunsOn::Copy),
    (Request::Drift {}, RunsOn::Copy),
];

/// An answer as JSON. A shared answer is also compressed once, for all clients.
#[derive(Clone)]
pub struct Answer {
    json: Bytes,
    gzipped: Option<Bytes>,
}

impl Answer {
    pub fn of(value: &impl Serialize) -> Answer {
        Answer {
            json: serde_json::to_vec(value).unwrap_or_default().into(),
            gzipped: None,
        }
    }

    fn with_gzip(self) -> Answer {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        let gzipped = encoder
            .write_all(&self.json)
            .and_then(|()| encoder.finish());
        Answer {
            gzipped: gzipped.ok().map(Bytes::from),
            ..self
        }
    }

    pub fn into_response(self, request: &HeaderMap) -> Response {
        let headers = [
            (header::CONTENT_TYPE, "application/json"),
            (header::VARY, "accept-encoding"),
        ];
        match self.gzipped {
            Some(gzipped) if accepts(request, "gzip") => {
                (headers, [(header::CONTENT_ENCODING, "gzip")], gzipped).into_response()
            }
            _ => (headers, self.json).into_response(),
        }
    }
}

/// Whether the client lists this encoding without a weight. The compression layer deals with every other client.
pub fn accepts(request: &HeaderMap, encoding: &str) -> bool {
    let listed = request
        .get(header::ACCEPT_ENCODING)
        .and_then(|value| value.to_str().ok());
    listed.is_some_and(|list| list.split(',').any(|it| it.trim() == encoding))
}

#[derive(Clone)]
pub struct LoadedClusters {
    pub managers: Vec<String>,
    pub has_pods: bool,
}

pub struct Answers {
    pub sites: Arc<SitePool>,
    shared: [Shared<Answer>; SHARED.len()],
    availability: Shared<Arc<Availability>>,
    loaded: Shared<LoadedClusters>,
    limit: Arc<Limit>,
    timeout: Duration,
}

impl Answers {
    pub fn new(sites: Arc<SitePool>, timeout: Duration) -> Answers {
        Answers {
            sites,
            shared: Default::default(),
            availability: Shared::default(),
            loaded: Shared::default(),
            limit: Limit::new(QUESTIONS_AT_ONCE, QUESTIONS_PER_USER),
            timeout,
        }
    }

    pub async fn availability(&self) -> Result<Arc<Availability>, Failure> {
        let work = |site: &mut Site| Arc::new(site.availability());
        Ok(self
            .sites
            .shared(&self.availability, RunsOn::Original, work)
            .await?
            .0)
    }

    /// What is loaded, and the site's revision.
    pub async fn loaded(&self) -> Result<(LoadedClusters, u64), Failure> {
        let work = |site: &mut Site| LoadedClusters {
            managers: site.loaded_managers(),
            has_pods: site.has_pods(),
        };
        self.sites
            .shared(&self.loaded, RunsOn::Original, work)
            .await
    }

    pub async fn ask(&self, request: Request, user: Option<&User>) -> Result<Answer, Failure> {
        if let Some(position) = SHARED.iter().position(|(shared, _)| *shared == request) {
            let work = |site: &mut Site| Answer::of(&site.answer(request, &[])).with_gzip();
            return Ok(self
                .sites
                .shared(&self.shared[position], SHARED[position].1, work)
                .await?
                .0);
        }
        if !is_question(&request) {
            return Err(Failure::new(
                StatusCode::BAD_REQUEST,
                "The server answers only questions, and loads nothing.",
            ));
        }
        self.run(user, |site| Answer::of(&site.answer(request, &[])))
            .await
    }

    /// Runs one user's question on a copy of the site. The policy cannot be interrupted, so a question that takes too
    /// long keeps its place until it ends.
    pub async fn run<T: Send + 'static>(
        &self,
        user: Option<&User>,
        work: impl FnOnce(&mut Site) -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let (permit, sites) = (self.limit.take(user)?, self.sites.clone());
        let (permit, mut copy) = blocking(move || (permit, sites.take_copy())).await?;
        let sites = self.sites.clone();
        let answering = blocking(move || {
            let answer = work(&mut copy.site);
            sites.give_back(copy);
            drop(permit);
            answer
        });
        tokio::time::timeout(self.timeout, answering).await.unwrap_or_else(|_| {
            let message = format!("The answer took longer than {:?}, which is the server's limit. Ask about less at a time.", self.timeout);
            Err(Failure::new(StatusCode::SERVICE_UNAVAILABLE, message).with_reason(ServeReason::TookTooLong))
        })
    }
}

/// Whether the request leaves the site as it is. A new request is refused until it is listed here.
fn is_question(request: &Request) -> bool {
    matches!(
        request,
        Request::Check { .. }
            | Request::CheckFiles { .. }
            | Request::CheckSpawn { .. }
            | Request::Complete { .. }
            | Request::Diff { .. }
            | Request::ExplainGpus { .. }
            | Request::ExplainNode { .. }
            | Request::ExplainPod { .. }
            | Request::ExplainPool { .. }
            | Request::Namespaces { .. }
            | Request::Plan { .. }
            | Request::RoleOf { .. }
            | Request::Teams { .. }
            | Request::Why { .. }
    )
}
