//! The switches that an admin sets once for a site.

use crate::components::{Note, Panel, Switch};
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::{Rules, Settings};

const ABOUT_STOCK: &str = "Builds pods and finds pools as Determined does today. Either way, each \
    difference gets a warning.";
const ABOUT_PLUGIN: &str =
    "GKE and EKS do. It lets a pod that asks for a GPU tolerate the taint of that name.";

#[component]
pub fn SettingsPanel() -> impl IntoView {
    let set_stock = |settings: &mut Settings, is_on| {
        settings.rules = if is_on {
            Rules::Determined038
        } else {
            Rules::Consistent
        };
    };
    view! {
        <Panel title="Settings">
            <Setting label="Follow stock Determined 0.38" get=Settings::is_stock set=set_stock />
            <Note text=ABOUT_STOCK />
            <Setting
                label="The API server runs ExtendedResourceToleration"
                get=|settings| settings.extended_resource_toleration
                set=|settings, is_on| settings.extended_resource_toleration = is_on
            />
            <Note text=ABOUT_PLUGIN />
        </Panel>
    }
}

#[component]
fn Setting(
    label: &'static str,
    get: fn(&Settings) -> bool,
    set: fn(&mut Settings, bool),
) -> impl IntoView {
    let store = Ui::current().store;
    let is_on = Memo::new(move |_| get(&store.overview.read().settings));
    let set = move |is_on| store.change_settings(|settings| set(settings, is_on));
    view! { <Switch label is_on set /> }
}
