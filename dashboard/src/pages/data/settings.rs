//! The switches that an admin sets once for a site.

use crate::components::{Choice, Note, Panel, Select, Switch};
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::{PluginChoice, Rules, Settings};

const ABOUT_STOCK: &str = "Builds pods and finds pools as Determined does today. Either way, each \
    difference gets a warning.";
const ABOUT_PLUGIN: &str = "It lets a pod that asks for a GPU tolerate the taint of that name. GKE \
    and EKS run it, and OpenShift does not. Where the cluster does not show which, it is taken to run.";

const YES: &str = "Yes";
const NO: &str = "No";
const BY_MANAGER: &str = "As set for each manager";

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
        Some(PluginChoice::Everywhere(true)) => YES,
        Some(PluginChoice::Everywhere(false)) => NO,
        Some(PluginChoice::ByManager(_)) => BY_MANAGER,
    });
    let choices = Memo::new(move |_| {
        let mut choices = Choice::none_or("As the cluster shows", &[YES.into(), NO.into()]);
        choices.extend((current.get() == BY_MANAGER).then(|| Choice::named(BY_MANAGER)));
        choices
    });
    let chosen = RwSignal::new(current.get_untracked().to_owned());
    Effect::new(move || chosen.set(current.get().to_owned()));
    Effect::new(move || {
        let name = chosen.get();
        if name != current.get_untracked() {
            let choice = (!name.is_empty()).then(|| PluginChoice::Everywhere(name == YES));
            store.change_settings(|settings| settings.set_toleration(choice));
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
    let set = move |is_on| store.change_settings(|settings| set(settings, is_on));
    view! { <Switch label is_on set /> }
}
