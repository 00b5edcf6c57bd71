//! A URL and the button that acts on it.

use leptos::ev::SubmitEvent;
use leptos::prelude::*;

#[component]
pub fn UrlForm(
    label: &'static str,
    example: &'static str,
    button: &'static str,
    submit: impl Fn(String) + 'static,
) -> impl IntoView {
    let url = RwSignal::new(String::new());
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        submit(url.get_untracked().trim().to_owned());
    };
    view! {
        <form class="tools" on:submit=submit>
            <label class="field grow">
                <span>{label}</span>
                <input type="text" required placeholder=example bind:value=url />
            </label>
            <button type="submit">{button}</button>
        </form>
    }
}
