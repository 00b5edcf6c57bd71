//! Why workloads are not running.

use slotwise_api::{WhyAnswer, WhyQuery};
use slotwise_decide::pools::SiteSnapshot;
use slotwise_decide::why;
use slotwise_report as report;

pub fn why(site: SiteSnapshot<'_>, query: &WhyQuery) -> WhyAnswer {
    report::why::answer(why::explain(site, query))
}
