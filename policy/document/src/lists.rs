//! Kubernetes lists, as kubectl prints them.

use crate::YamlNode;

/// Documents, with each List replaced by its items.
pub fn objects(documents: &[YamlNode]) -> impl Iterator<Item = &YamlNode> {
    documents.iter().flat_map(|document| {
        let items = document.get("items");
        if items.is_list() && document.get("kind").text().ends_with("List") {
            items.items()
        } else {
            std::slice::from_ref(document)
        }
    })
}
