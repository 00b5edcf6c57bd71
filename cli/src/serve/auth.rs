//! Sign-in through the API server: a TokenReview says who the user is, and a SubjectAccessReview says whether that
//! user may `get` the non-resource URL `/slotwise`. No token is logged.

use super::api::WATCH_TYPE;
use super::feed::Failure;
use super::site_pool::lock;
use crate::api_server::ApiServer;
use crate::print;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use futures::StreamExt;
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec};
use k8s_openapi::api::authorization::v1::{
    NonResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec,
};
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::sync::{OnceCell, Semaphore};

const URL: &str = "/slotwise";
/// How long one review serves its token. An open watch is reviewed again this often.
const REVIEW_LASTS: Duration = Duration::from_secs(5);
const REVIEW_TIMEOUT: Duration = Duration::from_secs(5);
const REVIEWS_AT_ONCE: usize = 32;
const MAX_KEPT_REVIEWS: usize = 10_000;
const MAX_TOKEN_BYTES: usize = 16 << 10;
/// oauth2-proxy and OpenShift's oauth-proxy pass a user's token in this header.
const PROXY_HEADER: &str = "x-forwarded-access-token";

/// The name of a user who has signed in.
#[derive(Clone, PartialEq)]
pub struct User(pub Arc<str>);

#[derive(Clone)]
enum Denial {
    NoToken,
    BadToken,
    NoRole(User),
    CannotAsk,
}

struct Review {
    began_at: Instant,
    result: OnceCell<Result<User, Denial>>,
}

pub struct Reviewer {
    server: ApiServer,
    by_token: Mutex<HashMap<String, Arc<Review>>>,
    turns: Semaphore,
    /// The last review failed, and the log says so.
    is_failing: AtomicBool,
}

impl Reviewer {
    pub fn new(server: ApiServer) -> Arc<Reviewer> {
        Arc::new(Reviewer {
            server,
            by_token: Mutex::default(),
            turns: Semaphore::new(REVIEWS_AT_ONCE),
            is_failing: AtomicBool::new(false),
        })
    }

    async fn user_of(&self, token: &str) -> Result<User, Denial> {
        let review = self.review_of(token);
        let ask = async || {
            let asked = tokio::time::timeout(REVIEW_TIMEOUT, self.ask(token)).await;
            let asked = asked
                .unwrap_or_else(|_| Err(anyhow::anyhow!("the API server did not answer in time")));
            let has_failed_before = self.is_failing.swap(asked.is_err(), Ordering::Relaxed);
            asked.unwrap_or_else(|error| {
                if !has_failed_before {
                    print::warn(&format!(
                        "cannot review tokens, so every request is refused: {error}"
                    ));
                }
                Err(Denial::CannotAsk)
            })
        };
        review.result.get_or_init(ask).await.clone()
    }

    fn review_of(&self, token: &str) -> Arc<Review> {
        let mut by_token = lock(&self.by_token);
        by_token.retain(|_, review| review.began_at.elapsed() < REVIEW_LASTS);
        if let Some(review) = by_token.get(token) {
            return review.clone();
        }
        let review = Arc::new(Review {
            began_at: Instant::now(),
            result: OnceCell::new(),
        });
        if by_token.len() < MAX_KEPT_REVIEWS {
            by_token.insert(token.to_owned(), review.clone());
        }
        review
    }

    async fn ask(&self, token: &str) -> anyhow::Result<Result<User, Denial>> {
        let _turn = self.turns.acquire().await?;
        let spec = TokenReviewSpec {
            token: token.to_owned().into(),
            audiences: None,
        };
        let reviewed = self
            .server
            .create(&TokenReview {
                spec,
                ..Default::default()
            })
            .await?;
        let status = reviewed.status.unwrap_or_default();
        let (Some(true), Some(user)) = (status.authenticated, status.user) else {
            return Ok(Err(Denial::BadToken));
        };
        let name = User(user.username.as_deref().unwrap_or_default().into());
        let spec = SubjectAccessReviewSpec {
            user: user.username,
            uid: user.uid,
            groups: user.groups,
            extra: user.extra,
            non_resource_attributes: Some(NonResourceAttributes {
                path: Some(URL.to_owned()),
                verb: Some("get".to_owned()),
            }),
            resource_attributes: None,
        };
        let reviewed = self
            .server
            .create(&SubjectAccessReview {
                spec,
                ..Default::default()
            })
            .await?;
        let is_allowed = reviewed.status.is_some_and(|status| status.allowed);
        Ok(if is_allowed {
            Ok(name)
        } else {
            Err(Denial::NoRole(name))
        })
    }
}

impl From<Denial> for Failure {
    fn from(denial: Denial) -> Failure {
        let (code, message) = match denial {
            Denial::NoToken => (
                StatusCode::UNAUTHORIZED,
                "This server needs a Kubernetes token.",
            ),
            Denial::BadToken => (
                StatusCode::UNAUTHORIZED,
                "The cluster does not accept the token, which may have expired.",
            ),
            Denial::NoRole(User(name)) => {
                let message = format!(
                    "You may not use Slotwise. Ask an admin to give `{name}` the viewers' role, which allows `get` on `/slotwise`."
                );
                return Failure::new(StatusCode::FORBIDDEN, message);
            }
            Denial::CannotAsk => (
                StatusCode::SERVICE_UNAVAILABLE,
                "Slotwise cannot ask the API server about the token. The log of `slotwise serve` says why.",
            ),
        };
        Failure::new(code, message)
    }
}

fn token_in(headers: &HeaderMap) -> Option<&str> {
    let text = |name| headers.get(name)?.to_str().ok();
    let own = text(header::AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
    let token = match own {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => token,
        _ => text(PROXY_HEADER)?,
    };
    Some(token.trim()).filter(|token| (1..=MAX_TOKEN_BYTES).contains(&token.len()))
}

pub async fn require_viewer(
    State(reviewer): State<Arc<Reviewer>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let token = token_in(request.headers())
        .ok_or(Denial::NoToken)?
        .to_owned();
    let user = reviewer.user_of(&token).await?;
    request.extensions_mut().insert(user);
    let response = next.run(request).await;
    if response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_none_or(|it| it != WATCH_TYPE)
    {
        return Ok(response);
    }
    let until_denied = async move {
        while reviewer.user_of(&token).await.is_ok() {
            tokio::time::sleep(REVIEW_LASTS / 5).await;
        }
    };
    Ok(response.map(|body| Body::from_stream(body.into_data_stream().take_until(until_denied))))
}
