//! Runs questions on the server's site. Quick questions run on the site itself. The others run on copies, so that a
//! slow question delays no other.

use super::feed::Failure;
use super::follower::Follower;
use axum::http::StatusCode;
use slotwise_policy::Site;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

const KEPT_COPIES: usize = 2;
/// A site that falls too far behind its feeds must be loaded again, so it catches up this often.
const CATCH_UP_EVERY: Duration = Duration::from_secs(1);

pub struct SiteCopy {
    pub site: Site,
    revision: u64,
}

pub struct SitePool {
    follower: Mutex<Follower>,
    idle_copies: Mutex<Vec<SiteCopy>>,
    keeps_up: Once,
}

/// Where a question runs.
#[derive(Clone, Copy)]
pub enum RunsOn {
    Original,
    Copy,
}

/// The last answer to a question that many clients ask.
pub struct Shared<T>(Arc<tokio::sync::Mutex<Option<Computed<T>>>>);

struct Computed<T> {
    value: T,
    revision: u64,
    /// The value has every change from before this time.
    current_at: Instant,
}

impl<T> Default for Shared<T> {
    fn default() -> Shared<T> {
        Shared(Arc::default())
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs work that needs a CPU for long, away from the threads that answer requests.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Failure> {
    let message = "Slotwise could not compute the answer. This is a bug in Slotwise.";
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|_| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, message))
}

impl SitePool {
    pub fn new(follower: Follower) -> Arc<SitePool> {
        Arc::new(SitePool {
            follower: Mutex::new(follower),
            idle_copies: Mutex::default(),
            keeps_up: Once::new(),
        })
    }

    /// The site with every change so far. It is first loaded here, so a server that only passes its feeds on has none.
    fn current(self: &Arc<Self>) -> MutexGuard<'_, Follower> {
        self.keeps_up.call_once(|| {
            let pool = self.clone();
            std::thread::spawn(move || {
                loop {
                    std::thread::sleep(CATCH_UP_EVERY);
                    lock(&pool.follower).catch_up();
                }
            });
        });
        let mut follower = lock(&self.follower);
        follower.catch_up();
        follower
    }

    fn copy_of(&self, follower: &mut Follower) -> SiteCopy {
        let idle = lock(&self.idle_copies).pop();
        let mut copy = idle.unwrap_or_else(|| SiteCopy {
            site: Site::default(),
            revision: 0,
        });
        if copy.revision != follower.revision {
            copy.site.copy_from(&mut follower.site);
            copy.revision = follower.revision;
        }
        copy
    }

    /// A copy that has every change so far. This blocks.
    pub fn take_copy(self: &Arc<Self>) -> SiteCopy {
        self.copy_of(&mut self.current())
    }

    pub fn give_back(&self, copy: SiteCopy) {
        let mut idle = lock(&self.idle_copies);
        if idle.len() < KEPT_COPIES {
            idle.push(copy);
        }
    }

    /// Gives an answer that has every change from before this call, with its revision. All callers that arrive during
    /// one computation share the next.
    pub async fn shared<T: Clone + Send + 'static>(
        self: &Arc<Self>,
        shared: &Shared<T>,
        runs_on: RunsOn,
        work: impl FnOnce(&mut Site) -> T + Send + 'static,
    ) -> Result<(T, u64), Failure> {
        let asked_at = Instant::now();
        let mut last = shared.0.clone().lock_owned().await;
        if let Some(last) = last.as_ref().filter(|last| last.current_at >= asked_at) {
            return Ok((last.value.clone(), last.revision));
        }
        let pool = self.clone();
        blocking(move || {
            let current_at = Instant::now();
            let mut follower = pool.current();
            let revision = follower.revision;
            let value = match (
                last.take().filter(|last| last.revision == revision),
                runs_on,
            ) {
                (Some(unchanged), _) => unchanged.value,
                (None, RunsOn::Original) => work(&mut follower.site),
                (None, RunsOn::Copy) => {
                    let mut copy = pool.copy_of(&mut follower);
                    drop(follower);
                    let value = work(&mut copy.site);
                    pool.give_back(copy);
                    value
                }
            };
            *last = Some(Computed {
                value: value.clone(),
                revision,
                current_at,
            });
            (value, revision)
        })
        .await
    }
}
