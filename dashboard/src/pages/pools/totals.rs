//! Each cluster's slots, with every node counted once.

use super::card::{node_noun, unit};
use crate::components::Stat;
use crate::components::slots::{SlotBar, SlotLegend};
use crate::ui::Ui;
use crate::words::{count, number};
use leptos::prelude::*;
use slotwise_api::{ClusterTotal, ResourceSlots};

#[component]
pub fn Totals() -> impl IntoView {
    let ui = Ui::current();
    let totals = move || {
        let (mut clusters, options) = (ui.store.pools.read().clusters.clone(), ui.options.get());
        let is_alone = clusters.len() == 1;
        clusters.retain(|total| options.shows_site() && options.shows_manager(&total.manager));
        let panel = |total| view! { <Total total is_alone /> };
        clusters.into_iter().map(panel).collect_view()
    };
    view! { <div class="totals">{totals}</div> }
}

#[component]
fn Total(total: ClusterTotal, is_alone: bool) -> impl IntoView {
    let (slots, manager_type) = (total.slots, total.manager_type.as_deref());
    let (pods, free) = if total.usage_known {
        (
            count(total.pods, manager_type.map_or("pod", |_| "container")),
            number(slots.free),
        )
    } else {
        ("usage unknown".to_owned(), "?".to_owned())
    };
    let (nodes, gpus) = (
        count(total.nodes, node_noun(manager_type)),
        count((total.gpus - total.gpu_parts) as usize, "GPU"),
    );
    let gpus = match total.gpu_parts {
        // The slots are then other accelerators, or CPUs.
        0 if total.gpus == 0 && slots.total > 0 => String::new(),
        0 => format!("{gpus}, "),
        parts => format!("{gpus} and {}, ", count(parts as usize, "GPU slice")),
    };
    let by_resource = total.by_resource.map(|parts| {
        let word =
            |part: &ResourceSlots| format!("{} × {}", number(part.slots.total), part.resource);
        let parts: Vec<String> = parts.iter().map(word).collect();
        view! { <p class="muted wide">{format!("The slots are {}.", parts.join(", "))}</p> }
    });
    let in_pools = format!("{} in pools", unit(total.resource.as_deref()));
    let title = if is_alone {
        "Cluster".to_owned()
    } else {
        total.manager
    };
    view! {
        <section class="panel total" part="total">
            <div>
                <h2>{title}</h2>
                <p class="muted">{format!("{nodes}, {gpus}{pods}")}</p>
            </div>
            <div class="stats">
                <Stat value=free name="free" />
                <Stat value=number(slots.total) name=in_pools />
            </div>
            <div class="wide" hidden=!total.usage_known><SlotBar slots /><SlotLegend slots /></div>
            {by_resource}
        </section>
    }
}
