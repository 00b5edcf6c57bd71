//! Limits on how much work the server does at once, for all users and for each.

use super::auth::User;
use super::feed::Failure;
use super::site_pool::lock;
use axum::http::StatusCode;
use std::sync::{Arc, Mutex};

pub struct Limit {
    total: usize,
    per_user: usize,
    /// The user of each permit that is held.
    holders: Mutex<Vec<Option<User>>>,
}

/// Gives its place back when it is dropped.
pub struct Permit {
    limit: Arc<Limit>,
    user: Option<User>,
}

impl Limit {
    pub fn new(total: usize, per_user: usize) -> Arc<Limit> {
        Arc::new(Limit {
            total,
            per_user,
            holders: Mutex::default(),
        })
    }

    /// Never waits. Without sign-in there is no user, and only the total applies.
    pub fn take(self: &Arc<Self>, user: Option<&User>) -> Result<Permit, Failure> {
        let mut holders = lock(&self.holders);
        if user.is_some()
            && holders.iter().filter(|it| it.as_ref() == user).count() >= self.per_user
        {
            let message = format!(
                "You have {} questions under way, which is the limit. Try again in a moment.",
                self.per_user
            );
            return Err(Failure::new(StatusCode::TOO_MANY_REQUESTS, message));
        }
        if holders.len() >= self.total {
            return Err(Failure::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "The server is busy. Try again in a moment.",
            ));
        }
        holders.push(user.cloned());
        Ok(Permit {
            limit: self.clone(),
            user: user.cloned(),
        })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut holders = lock(&self.limit.holders);
        if let Some(position) = holders.iter().position(|it| *it == self.user) {
            holders.swap_remove(position);
        }
    }
}

#[test]
fn one_user_cannot_take_every_place() {
    let limit = Limit::new(3, 2);
    let [ada, bo] = ["ada", "bo"].map(|name| User(name.into()));
    let refusal = |user| {
        limit
            .take(Some(user))
            .err()
            .map(|failure| failure.code.as_u16())
    };
    let held = [&ada, &ada].map(|user| limit.take(Some(user)));
    assert_eq!((refusal(&ada), refusal(&bo)), (Some(429), None));
    let last = limit.take(Some(&bo));
    assert_eq!(refusal(&bo), Some(503));
    drop((held, last));
    assert_eq!(refusal(&ada), None);
}
