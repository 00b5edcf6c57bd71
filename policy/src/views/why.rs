//! Why workloads are not running.

use slotwise_api::{WhyAnswer, WhyQuery};
use slotwise_decide::pools::SiteSnapshot;

pub fn why(_site: SiteSnapshot<'_>, _query: &WhyQuery) -> WhyAnswer {
    WhyAnswer {
        workloads: Vec::new(),
        nearest: Vec::new(),
        unread: Vec::new(),
        error: None,
    }
}
