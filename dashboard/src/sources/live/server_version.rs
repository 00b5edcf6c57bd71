//! Asks an API server which release of Kubernetes it runs.

use crate::sources::http::get;
use crate::store::Store;
use crate::tasks::within;
use slotwise_api::{SERVER_VERSION_PATH, ServerVersion};

/// In milliseconds.
const TIMEOUT: f64 = 5000.0;

/// Returns `None` if the server does not say, as behind a proxy that passes only lists on.
pub async fn read(store: Store, base: &str) -> Option<ServerVersion> {
    let url = format!("{base}{SERVER_VERSION_PATH}");
    let (response, _connection) = get(store, &url, TIMEOUT).await.ok()?;
    let text = within(TIMEOUT, response.text()).await?.ok()?;
    serde_json::from_str(&text).ok()
}
