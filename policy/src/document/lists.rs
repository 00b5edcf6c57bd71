//! Kubernetes lists, as kubectl prints them.

use super::Node;

/// Documents, with each List replaced by its items.
pub fn objects(documents: &[Node]) -> impl Iterator<Item = &Node> {
    documents.iter().flat_map(|document| {
        let items = document.get("items");
        if items.is_list() && document.get("kind").text().ends_with("List") {
            items.items()
        } else {
            std::slice::from_ref(document)
        }
    })
}
