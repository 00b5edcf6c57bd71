//! The site that a client would load. It has only the config's scheduling fields, and catches up with the feeds when
//! it is asked to.

use super::agents::Polled;
use super::feed::{Failure, Feed, now};
use super::published::Published;
use slotwise_policy::{DumpReader, Kind, Loading, Site};
use std::sync::Arc;
use tokio::sync::watch::Receiver;

pub struct Follower {
    published: Receiver<Published>,
    agents: Option<Receiver<Polled>>,
    /// Each feed, with the last version that was applied to `site`.
    feeds: Vec<(Arc<Feed>, u64)>,
    pub site: Site,
    /// Grows with each change. It starts at the current time, so that two servers seldom have the same revision.
    pub revision: u64,
}

impl Follower {
    pub fn new(
        mut published: Receiver<Published>,
        mut agents: Option<Receiver<Polled>>,
        feeds: impl Iterator<Item = Arc<Feed>>,
    ) -> Follower {
        published.mark_changed();
        if let Some(agents) = &mut agents {
            agents.mark_changed();
        }
        Follower {
            published,
            agents,
            feeds: feeds.map(|feed| (feed, 0)).collect(),
            site: Site::default(),
            revision: (now() * 1000.0) as u64,
        }
    }

    pub fn catch_up(&mut self) {
        let mut has_changed = self.follow_config();
        has_changed |= self.follow_agents();
        for (feed, version) in &mut self.feeds {
            let before = *version;
            if replay(&mut self.site, feed, version).is_err() {
                // A list fails if its version expires while it is read, and is then tried again.
                while relist(&mut self.site, feed, version)
                    .and_then(|()| replay(&mut self.site, feed, version))
                    .is_err()
                {}
            }
            has_changed |= *version != before;
        }
        self.revision += u64::from(has_changed);
    }

    fn follow_config(&mut self) -> bool {
        let published = self.published.borrow_and_update();
        if !published.has_changed() {
            return false;
        }
        let Published {
            config,
            settings,
            snapshot,
            ..
        } = published.clone();
        drop(published);
        self.site.set_settings(settings);
        if let Some(config) = config {
            self.site.load_config(&config);
        }
        self.site.load_cluster(&snapshot, None);
        true
    }

    fn follow_agents(&mut self) -> bool {
        let Some(polled) = self.agents.as_mut().map(Receiver::borrow_and_update) else {
            return false;
        };
        let is_new = polled.has_changed() && !polled.last_good.is_empty();
        if is_new {
            let mut reader = DumpReader::default();
            reader.push(&polled.last_good);
            self.site
                .load_dump(reader, Some(&polled.manager), Loading::Replace);
        }
        is_new
    }
}

/// Applies events up to the feed's current version. The feed is locked only while text is copied.
fn replay(site: &mut Site, feed: &Feed, version: &mut u64) -> Result<(), Failure> {
    let receiver = feed.subscribe();
    if receiver.borrow().upstream.freshness.current_at().is_none() {
        return Ok(());
    }
    let goal = receiver.borrow().version;
    while *version < goal {
        let events = receiver.borrow().events_after(version)?;
        for event in events.lines() {
            site.apply_event(event.as_bytes(), Some(&feed.manager));
        }
    }
    Ok(())
}

fn relist(site: &mut Site, feed: &Feed, version: &mut u64) -> Result<(), Failure> {
    let (receiver, mut reader) = (feed.subscribe(), DumpReader::default());
    let listed = receiver.borrow().version;
    let mut token = format!("{listed}:");
    while !token.is_empty() {
        let page;
        (page, token) = receiver.borrow().page(&token, None)?;
        reader.push(page.as_bytes());
        drop(reader.end_page());
    }
    site.replace_list(feed.kind, reader, Some(&feed.manager));
    if feed.kind == Kind::Node {
        let server_version = receiver.borrow().server_version.clone();
        site.set_server_version(server_version.as_ref(), Some(&feed.manager));
    }
    *version = listed;
    Ok(())
}
