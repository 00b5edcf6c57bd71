//! Mistakes in a checked file, or in the options of its check, that no adapter finds.

use crate::classify::Class;
use slotwise_cluster::Kind;
use slotwise_document::conform::missing;
use slotwise_document::words::{self, quote};
use slotwise_document::{Code, Finding, YamlNode};
use std::fmt::Display;

/// For a document that is not a workload, a task or any other known object.
pub fn wrong_kind(document: &YamlNode, class: Class) -> Finding {
    let kind = document.get("kind");
    match class {
        Class::Misspelt(meant) => {
            let message = format!(
                "There is no kind {}. Did you mean `{meant}`?",
                quote(kind.text())
            );
            let finding = Code::InvalidValue.at(kind.span, message);
            finding
                .help("A kind must be spelled exactly.")
                .correct(kind.text(), &[meant])
        }
        Class::UnknownKind => missing(document, "kind"),
        _ => unrecognised(document),
    }
}

pub fn unrecognised(document: &YamlNode) -> Finding {
    Code::WrongKind
        .at(document.span, "Slotwise does not recognise this document.")
        .help(
            "Give a Kubernetes manifest, a Determined experiment or task config, or a pool config.",
        )
}

pub fn too_many_workloads(limit: usize) -> Finding {
    let message = format!("This file has more than {limit} workloads, which is the limit.");
    Code::TooLarge
        .anywhere(message)
        .help("Split the file into smaller files.")
}

pub fn unreadable_object(kind: Kind, object: &YamlNode, why: impl Display) -> Finding {
    let name = object.at("metadata.name");
    let message = format!(
        "{} {} cannot be read: {why}.",
        kind.name(),
        quote(name.text())
    );
    let finding = Code::BadObject.at(name.span.or(object.span), message);
    finding.help("Correct the object. Until then, the verdict ignores it.")
}

pub fn unknown_manager(name: &str, managers: &[String]) -> Finding {
    let message = format!(
        "The config has no Kubernetes resource manager named {}, so no pool uses this cluster.",
        quote(name)
    );
    let help = format!("The managers are {}.", words::list_of(managers, "and"));
    Code::UnknownManager.anywhere(message).help(help)
}

/// For a site without a config, whose clusters alone name the managers.
pub fn unknown_cluster(name: &str, loaded: &[&str]) -> Finding {
    let message = format!("No cluster is loaded for manager {}.", quote(name));
    let help = format!("Use {}.", words::list(loaded, "or"));
    Code::UnknownManager.anywhere(message).help(help)
}

pub fn no_hub() -> Finding {
    Code::NoConfig
        .anywhere("No JupyterHub profiles are loaded.")
        .error()
        .help("Load the hub's Helm values or its profile ConfigMaps first.")
}
