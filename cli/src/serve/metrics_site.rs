//! A copy of the site that a client would load, for `/metrics` and `/snapshot.json`. The copy catches
//! up with the feeds only on request.

use super::agents::Polled;
use super::feed::{Failure, Feed};
use super::published::Published;
use slotwise_policy::{DumpReader, Kind, Loading, Pools, Queue, Site, Summary, Unscheduled};
use std::sync::Arc;
use tokio::sync::watch::Receiver;

#[derive(Default)]
pub struct Answers {
    pub pools: Pools,
    /// The summary of each manager.
    pub summaries: Vec<(String, Summary)>,
    pub queues: Vec<Queue>,
    pub pending: Vec<Unscheduled>,
}

pub struct MetricsSite {
    pub published: Receiver<Published>,
    pub agents: Option<Receiver<Polled>>,
    /// Each feed, with the last version that was applied to `site`.
    pub feeds: Vec<(Arc<Feed>, u64)>,
    site: Site,
    answers: Arc<Answers>,
}

impl MetricsSite {
    pub fn new(
        mut published: Receiver<Published>,
        mut agents: Option<Receiver<Polled>>,
        feeds: impl Iterator<Item = Arc<Feed>>,
    ) -> MetricsSite {
        published.mark_changed();
        if let Some(agents) = &mut agents {
            agents.mark_changed();
        }
        MetricsSite {
            published,
            agents,
            feeds: feeds.map(|feed| (feed, 0)).collect(),
            site: Site::default(),
            answers: Arc::default(),
        }
    }

    /// Applies all changes and counts again. If nothing has changed, returns the last answers.
    pub fn answers(&mut self) -> Arc<Answers> {
        if self.catch_up() {
            let pools = self.site.pools();
            let managers = pools.clusters.iter().map(|it| &it.manager);
            self.answers = Arc::new(Answers {
                summaries: managers
                    .map(|it| (it.clone(), self.site.summary(Some(it))))
                    .collect(),
                pools,
                queues: self.site.queues(),
                pending: self.site.pending(),
            });
        }
        self.answers.clone()
    }

    pub fn into_snapshot(mut self, saved_at: &str) -> String {
        self.catch_up();
        self.site.snapshot(saved_at).collect()
    }

    /// Returns whether anything has changed.
    fn catch_up(&mut self) -> bool {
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
        has_changed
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
