//! One pool: where every slot went.

use super::{detail_heading, node_map, pools};
use crate::erased::{Views, derived, live, memo};
use crate::parts::table::{Cell, Row, slot_cells, table, text, whole};
use crate::parts::{count, note, number, options, panel, select, stat};
use crate::route::Route;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_policy::{Count, PoolDetail};

fn counts(all: &[Count]) -> Vec<Row> {
    all.iter()
        .map(|each| vec![Cell::Prose(each.name.clone()), Cell::Number(each.slots)])
        .collect()
}

fn sharing(detail: &PoolDetail) -> Option<AnyView> {
    let overlap = detail
        .overlap
        .as_ref()
        .filter(|overlap| overlap.shared > 0)?;
    let with: Vec<String> = overlap
        .with
        .iter()
        .take(8)
        .map(|share| format!("`{}` ({})", share.name, number(share.slots)))
        .collect();
    Some(note(&format!(
        "It shares {} of its slots, with {}.",
        number(overlap.shared),
        with.join(", ")
    )))
}

pub fn view(ui: Ui, manager: String, name: String) -> AnyView {
    let (group_by, key) = (
        RwSignal::new(String::new()),
        StoredValue::new((manager, name)),
    );
    let detail = memo(move || {
        let ((manager, name), label) = (key.get_value(), group_by.get());
        ui.store
            .ask(|site| {
                site.explain_pool(
                    &name,
                    Some(&manager),
                    Some(label.as_str()).filter(|label| !label.is_empty()),
                )
            })
            .unwrap_or_default()
    });
    let exists = memo(move || !detail.read().pool.name.is_empty());
    let node = move |name: &str| {
        Cell::Link(
            name.to_owned(),
            Route::Node(key.read_value().0.clone(), name.to_owned()),
        )
    };
    let nodes = memo(move || {
        let row = |each: &slotwise_policy::NodeSlots| {
            let model = text(
                each.group
                    .as_deref()
                    .filter(|_| !group_by.read().is_empty())
                    .unwrap_or(&each.model),
            );
            [
                vec![node(&each.name), model],
                slot_cells(each.slots),
                vec![Cell::Prose(each.cause.clone().unwrap_or_default())],
            ]
            .concat()
        };
        detail.read().nodes.iter().map(row).collect()
    });
    let groups = memo(move || {
        detail
            .read()
            .groups
            .iter()
            .map(|each| {
                [
                    vec![
                        text(each.value.as_deref().unwrap_or("(no label)")),
                        whole(each.nodes as i64),
                    ],
                    slot_cells(each.slots),
                ]
                .concat()
            })
            .collect()
    });
    let holders = memo(move || {
        let user = |user: &Option<String>| text(user.as_deref().unwrap_or_default());
        detail
            .read()
            .holders
            .iter()
            .map(|each| {
                vec![
                    text(&each.pod),
                    text(&each.namespace),
                    user(&each.user),
                    node(&each.node),
                    Cell::Number(each.slots),
                ]
            })
            .collect()
    });
    let pending = memo(move || {
        detail
            .read()
            .pending
            .iter()
            .map(|each| {
                vec![
                    text(&each.name),
                    text(&each.namespace),
                    Cell::Number(each.slots),
                    Cell::Prose(each.reason.clone()),
                ]
            })
            .collect()
    });
    let startable = move || {
        detail
            .read()
            .startable
            .iter()
            .map(|each| {
                stat(
                    number(each.tasks),
                    format!("of {}", count(each.slots as usize, "slot")),
                )
            })
            .joined()
    };
    let title = derived(move || {
        if exists.get() {
            detail.read().pool.label.clone()
        } else {
            key.read_value().1.clone()
        }
    });
    let lead = derived(move || {
        if exists.get() {
            detail.read().pool.description.clone()
        } else {
            "No loaded config has this pool.".to_owned()
        }
    });
    let labels = memo(move || options("No label", detail.read().label_keys.clone()));
    view! {
        {detail_heading(ui, title, lead)}
        <div class="stack" hidden=derived(move || !exists.get())>
            <div class="columns">
                <section class="panel card" part="card">{live(move || pools::figures(&detail.read().pool, false))}{live(move || sharing(&detail.read()))}</section>
                {panel("Tasks that start now", view! { <div class="stats">{live(startable)}</div>{note("Each figure assumes that nothing else starts.")} })}
            </div>
            {panel("Map", node_map::view(ui, detail))}
            <div class="tools">{select("Group nodes by", labels.into(), group_by)}</div>
            <div hidden=derived(move || group_by.read().is_empty())>{table(ui, "Groups", &["Value", "#Nodes", "#Total", "#Used", "#Free", "#Stranded", "#Offline"], "No nodes.", groups)}</div>
            {table(ui, "Nodes", &["Node", "Model or group", "#Total", "#Used", "#Free", "#Stranded", "#Offline", "Cause"], "No node gives this pool a slot.", nodes)}
            {table(ui, "Pending pods", &["Pod", "Namespace", "#Slots", "Reason"], "No pod is waiting.", pending)}
            <div class="columns">
                {table(ui, "Stranded slots", &["Cause", "#Slots"], "No slot is stranded.", memo(move || counts(&detail.read().stranded)))}
                {table(ui, "By namespace", &["Namespace", "#Slots"], "No slot is in use.", memo(move || counts(&detail.read().by_namespace)))}
                {table(ui, "By user", &["User", "#Slots"], "No pod names its user.", memo(move || counts(&detail.read().by_user)))}
            </div>
            {table(ui, "By pod", &["Pod", "Namespace", "User", "Node", "#Slots"], "No slot is in use.", holders)}
        </div>
    }
    .into_any()
}
