//! Kubernetes lists, as kubectl prints them.

use crate::YamlNode;

/// Documents, with each List replaced by its items.
pub fn objects(documents: &[YamlNode]) -> impl Iterator<Item = &YamlNode> {
    documents.iter().flat_map(|document| {
        if is_list(document) {
            document.get("items").items()
        } else {
            std::slice::from_ref(document)
        }
    })
}

/// Runs `change` on each of the [`objects`].
pub fn change_objects(documents: &mut [YamlNode], change: &mut dyn FnMut(&mut YamlNode)) {
    for document in documents {
        if is_list(document) {
            document.change(&["items"], &mut |items| items.change_children(change));
        } else {
            change(document);
        }
    }
}

fn is_list(document: &YamlNode) -> bool {
    document.get("items").is_list() && document.get("kind").text().ends_with("List")
}
