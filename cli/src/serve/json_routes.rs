//! The routes under `/api/v1`. They keep nothing between requests, so any replica can answer any of them.

use super::answers::Answer;
use super::auth::User;
use super::feed::Failure;
use super::freshness::{self, ensure_current};
use super::routes::Served;
use axum::Json;
use axum::body::{Bytes, to_bytes};
use axum::extract::{FromRequestParts, Query, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use slotwise_policy::{
    Availability, CheckOptions, Freshness, NotChecked, Report, Request as Question, ServeReason,
    ServedCluster, ServerStatus, SourceState, TeamsQuery, WhyQuery,
};
use std::convert::Infallible;
use std::time::Duration;

pub const AVAILABILITY: &str = "/api/v1/availability";
pub const MAX_BODY_BYTES: usize = 8 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub fn all() -> Vec<(&'static str, MethodRouter<Served>)> {
    let fixed =
        |question: Question| get(move |State(served), caller| answer(served, caller, question));
    let description = (
        [(header::CONTENT_TYPE, "application/json")],
        include_str!("openapi.json"),
    );
    vec![
        ("/api/v1/pools", fixed(Question::Pools {})),
        ("/api/v1/summary", fixed(Question::Summary {})),
        ("/api/v1/queues", fixed(Question::Queues {})),
        ("/api/v1/pending", get(pending)),
        ("/api/v1/teams", get(teams)),
        ("/api/v1/why", get(why)),
        ("/api/v1/check", post(check)),
        (AVAILABILITY, get(availability)),
        ("/api/v1/status", get(status)),
        ("/api/v1/openapi.json", get(description)),
        ("/api/v1/ask", post(ask)),
    ]
}

/// What the routes read of a request, apart from its body.
struct Caller {
    user: Option<User>,
    headers: HeaderMap,
    uri: Uri,
}

impl FromRequestParts<Served> for Caller {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &Served) -> Result<Caller, Infallible> {
        Ok(Caller {
            user: parts.extensions.get().cloned(),
            headers: parts.headers.clone(),
            uri: parts.uri.clone(),
        })
    }
}

impl Caller {
    fn query<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        let query = Query::try_from_uri(&self.uri);
        query
            .map(|Query(query)| query)
            .map_err(|rejection| bad_request(rejection.body_text()))
    }

    async fn body(&self, served: &Served, request: Request) -> Result<Bytes, Failure> {
        let too_large = || {
            let message = format!(
                "The text is larger than {} MiB, which is the server's limit.",
                MAX_BODY_BYTES >> 20
            );
            Failure::new(StatusCode::PAYLOAD_TOO_LARGE, message)
        };
        let length = self
            .headers
            .get(header::CONTENT_LENGTH)
            .and_then(|it| it.to_str().ok()?.parse::<usize>().ok());
        if length.is_some_and(|length| length > MAX_BODY_BYTES) {
            return Err(too_large());
        }
        let _permit = served.uploads.take(self.user.as_ref())?;
        let read =
            tokio::time::timeout(BODY_TIMEOUT, to_bytes(request.into_body(), MAX_BODY_BYTES)).await;
        let read = read.map_err(|_| {
            Failure::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "The body did not arrive in time.",
            )
        })?;
        read.map_err(|_| too_large())
    }
}

fn bad_request(message: impl Into<String>) -> Failure {
    Failure::new(StatusCode::BAD_REQUEST, message)
}

async fn answer(served: Served, caller: Caller, question: Question) -> Result<Response, Failure> {
    ensure_current(&served).await?;
    let answer = served.answers.ask(question, caller.user.as_ref()).await?;
    Ok(answer.into_response(&caller.headers))
}

async fn teams(State(served): State<Served>, caller: Caller) -> Result<Response, Failure> {
    let TeamsQuery { manager, group_by } = caller.query()?;
    ensure_pods(&served).await?;
    if let Some(name) = &manager
        && !served.answers.loaded().await?.0.managers.contains(name)
    {
        return Err(bad_request(format!(
            "No cluster is loaded for manager `{name}`."
        )));
    }
    answer(served, caller, Question::Teams { manager, group_by }).await
}

/// An empty list about pods that are not loaded would look like good news.
async fn ensure_pods(served: &Served) -> Result<(), Failure> {
    ensure_current(served).await?;
    if served.answers.loaded().await?.0.has_pods {
        return Ok(());
    }
    Err(Failure::new(
        StatusCode::SERVICE_UNAVAILABLE,
        "The server has no Kubernetes cluster with its pods.",
    ))
}

async fn pending(State(served): State<Served>, caller: Caller) -> Result<Response, Failure> {
    ensure_pods(&served).await?;
    answer(served, caller, Question::Pending {}).await
}

async fn why(State(served): State<Served>, caller: Caller) -> Result<Response, Failure> {
    let query: WhyQuery = caller.query()?;
    if query.name.as_ref().is_some_and(|name| name.contains('/')) {
        return Err(bad_request(
            "Give the kind apart from the name, as in `kind=job&name=train`.",
        ));
    }
    ensure_pods(&served).await?;
    let answer = served
        .answers
        .run(caller.user.as_ref(), move |site| site.why(&query))
        .await?;
    match answer.error {
        Some(error) => Err(bad_request(error)),
        None => Ok(Json(answer.workloads).into_response()),
    }
}

async fn check(
    State(served): State<Served>,
    caller: Caller,
    request: Request,
) -> Result<Response, Failure> {
    let options: CheckOptions = caller.query()?;
    let body = caller.body(&served, request).await?;
    let text = encoding_rs::UTF_8.decode(&body).0.into_owned();
    let options = slotwise_policy::Unchecked::new(&options);
    answer(served, caller, Question::Check { text, options }).await
}

async fn server_status(served: &Served) -> Result<ServerStatus, Failure> {
    let (loaded, revision) = served.answers.loaded().await?;
    let mut managers = [loaded.managers, served.managers.clone()].concat();
    managers.extend(
        served
            .agents
            .as_ref()
            .map(|polled| polled.borrow().manager.clone()),
    );
    managers.sort();
    managers.dedup();
    let cluster = |manager: String| ServedCluster {
        source: freshness::source_of(served, &manager),
        manager,
    };
    Ok(ServerStatus {
        revision: revision.to_string(),
        clusters: managers.into_iter().map(cluster).collect(),
    })
}

async fn status(State(served): State<Served>) -> Result<Json<ServerStatus>, Failure> {
    server_status(&served).await.map(Json)
}

async fn availability(State(served): State<Served>) -> Result<Json<Availability>, Failure> {
    // The sources are read before the counts, so that the counts are at least as new as they say.
    let followed = served
        .managers
        .iter()
        .cloned()
        .chain(served.agents.as_ref().map(|it| it.borrow().manager.clone()));
    let mut managers: Vec<String> = followed.collect();
    if served.has_files {
        managers.push(String::new());
    }
    let worst = SourceState::worst(
        managers
            .iter()
            .map(|manager| freshness::source_of(&served, manager)),
    );
    let source = worst.unwrap_or_else(|| SourceState::failed("no cluster is loaded".to_owned()));
    let counted = match source.state {
        Freshness::Live | Freshness::File => {
            Availability::clone(&*served.answers.availability().await?)
        }
        _ => Availability::default(),
    };
    Ok(Json(Availability { source, ..counted }))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct AskOptions {
    /// A page shows each cluster's state beside an answer, so the answer need not be current.
    page: bool,
}

/// Takes any question of the policy. Only the command line and the pages of the same release use this route.
async fn ask(
    State(served): State<Served>,
    caller: Caller,
    request: Request,
) -> Result<Response, Failure> {
    let AskOptions { page } = caller.query()?;
    let body = caller.body(&served, request).await?;
    // The parser's own message may quote the body.
    let question: Question = serde_json::from_slice(&body)
        .map_err(|_| bad_request("The server does not know this question. Use the same release of Slotwise as the server."))?;
    if !page {
        return answer(served, caller, question).await;
    }
    let is_check = matches!(question, Question::Check { .. });
    let answer = match served.answers.ask(question, caller.user.as_ref()).await {
        Err(failure) if is_check && failure.reason == Some(ServeReason::TookTooLong) => {
            Answer::of(&Report {
                summary: failure.message,
                not_checked: Some(NotChecked::TooLarge),
                ..Report::default()
            })
        }
        answer => answer?,
    };
    Ok(answer.into_response(&caller.headers))
}
