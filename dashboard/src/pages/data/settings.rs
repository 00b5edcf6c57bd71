//! The switches that an admin sets once for a site.

use crate::components::{Choice, Note, Panel, Select, Switch};
use crate::sources::site::change_settings;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::{PluginChoice, Rules, Settings};

const ABOUT_STOCK: &str = "When this is on, Slotwise builds pods and finds pools exactly as Determined 0.38 \
    does. On or off, each difference gets a warning.";
const ABOUT_PLUGIN: &str = "This admission plugin lets a pod that requests a GPU tolerate the taint of the same name. GKE \
    and EKS run it, and OpenShift does not. If Slotwise cannot detect the plugin, it assumes that the plugin runs.";

/// The values of the plugin's choices. "" means that the setting is unset.
const ON: &str = "on";
const OFF: &str = "off";
const BY_MANAGER: &str = "by-manager";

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
            <Setting label="Follow stock Determined 0.38" get=Settings::follows_stock_determined set=set_stock />
            <Note text=ABOUT_STOCK />
            <PluginSetting />
            <Note text=ABOUT_PLUGIN />
        </Panel>
    }
}

#[component]
fn PluginSetting() -> impl IntoView {
    let store = Ui::current().store;
    let current = Memo::new(move |_| match store.overview.read().settings.toleration() {
        None => "",
        Some(PluginChoice::Everywhere(true)) => ON,
        Some(PluginChoice::Everywhere(false)) => OFF,
        Some(PluginChoice::ByManager(_)) => BY_MANAGER,
    });
    let choices = Memo::new(move |_| {
        let mut choices = vec![
            Choice::new("", "Detect from the cluster"),
            Choice::new(ON, "Yes"),
            Choice::new(OFF, "No"),
        ];
        if current.get() == BY_MANAGER {
            choices.push(Choice::new(BY_MANAGER, "As set for each manager"));
        }
        choices
    });
    let chosen = RwSignal::new(current.get_untracked().to_owned());
    Effect::new(move || chosen.set(current.get().to_owned()));
    Effect::new(move || {
        let name = chosen.get();
        if name != current.get_untracked() {
            let choice = (!name.is_empty()).then(|| PluginChoice::Everywhere(name == ON));
            change_settings(store, move |it| it.set_toleration(choice.clone()));
        }
    });
    view! { <Select label="The API server runs ExtendedResourceToleration" choices chosen /> }
}

#[component]
fn Setting(
    label: &'static str,
    get: fn(&Settings) -> bool,
    set: fn(&mut Settings, bool),
) -> impl IntoView {
    let store = Ui::current().store;
    let is_on = Memo::new(move |_| get(&store.overview.read().settings));
    let set = move |is_on| change_settings(store, move |settings| set(settings, is_on));
    view! { <Switch label is_on set /> }
}
