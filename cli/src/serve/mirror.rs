//! The site as a viewer has it, for `/metrics`. It catches up with the feeds only when it is asked.

use super::agents::Polled;
use super::feed::{Failure, Feed};
use super::published::Published;
use slotwise_policy::{DumpReader, Loading, Pools, Site, Unscheduled};
use std::sync::Arc;
use tokio::sync::watch::Receiver;

#[derive(Default)]
pub struct Answers {
    pub pools: Pools,
    pub pending: Vec<Unscheduled>,
}

pub struct Mirror {
    pub published: Receiver<Published>,
    pub agents: Option<Receiver<Polled>>,
    /// Each with the version that the site has of it.
    pub feeds: Vec<(Arc<Feed>, u64)>,
    site: Site,
    answers: Arc<Answers>,
}

impl Mirror {
    pub fn new(
        mut published: Receiver<Published>,
        agents: Option<Receiver<Polled>>,
        feeds: impl Iterator<Item = Arc<Feed>>,
    ) -> Mirror {
        published.mark_changed();
        Mirror {
            published,
            agents,
            feeds: feeds.map(|feed| (feed, 0)).collect(),
            site: Site::default(),
            answers: Arc::default(),
        }
    }

    /// If nothing has changed, nothing is counted.
    pub fn answers(&mut self) -> Arc<Answers> {
        let mut has_changed = self.follow_config();
        has_changed |= self.follow_agents();
        for (feed, version) in &mut self.feeds {
            let before = *version;
            if replay(&mut self.site, feed, version).is_err() {
                // A list that is overtaken leaves the old version, and is tried again.
                while relist(&mut self.site, feed, version)
                    .and_then(|()| replay(&mut self.site, feed, version))
                    .is_err()
                {}
            }
            has_changed |= *version != before;
        }
        if has_changed {
            self.answers = Arc::new(Answers {
                pools: self.site.pools(),
                pending: self.site.pending(),
            });
        }
        self.answers.clone()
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
        config
            .into_iter()
            .for_each(|config| drop(self.site.load_config(&config)));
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

/// Up to the version that the feed has at the call. The feed is locked only while its text is copied.
fn replay(site: &mut Site, feed: &Feed, version: &mut u64) -> Result<(), Failure> {
    let receiver = feed.subscribe();
    if receiver.borrow().upstream.pulse.current_at().is_none() {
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
    *version = listed;
    Ok(())
}
