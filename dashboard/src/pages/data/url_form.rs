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
        // The progress, a question or a failure appears at the top of the page.
        window().scroll_to_with_x_and_y(0.0, 0.0);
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
