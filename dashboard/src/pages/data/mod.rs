//! The site's parts, loading files, following a live API, the settings, and snapshots.

mod banners;
mod files;
mod live;
mod loader;
mod parts;
mod settings;
mod url_form;

pub use banners::SiteBanners;
pub use loader::Loader;

use crate::components::Heading;
use files::{Files, HowToMakeThem};
use leptos::prelude::*;
use live::{LiveCluster, ThisBrowser};
use parts::PartsPanel;
use settings::SettingsPanel;

const LEAD: &str = "Slotwise needs a cluster's nodes and pods. A pool config is optional. Files are \
    read in this tab, and are not sent anywhere.";

#[component]
pub fn DataPage() -> impl IntoView {
    let loader: Loader = expect_context();
    view! {
        <Heading title="Data" lead=LEAD />
        <PartsPanel />
        <div class="split">
            <Files loader />
            <HowToMakeThem />
            <LiveCluster />
            <SettingsPanel />
            <ThisBrowser />
        </div>
    }
}
