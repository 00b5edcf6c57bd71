//! A pool config: its text, and the platform that reads it.

use super::{FORMATS, Format, Platform, determined};
use slotwise_api::Settings;
use slotwise_document::{Code, Finding, Findings, Origin, Source, YamlNode, objects};
use std::any::Any;

#[derive(Default)]
pub struct Config {
    pub source: Source,
    platform: Option<Box<dyn Platform>>,
}

/// The format of a document, if it is a pool config.
pub fn format_of(document: &YamlNode) -> Option<&'static Format> {
    let objects: Vec<&YamlNode> = objects(std::slice::from_ref(document)).collect();
    format_among(&objects)
}

fn format_among(objects: &[&YamlNode]) -> Option<&'static Format> {
    FORMATS
        .iter()
        .find(|format| objects.iter().copied().any(format.recognises))
}

impl Config {
    /// A text that cannot be read as a config at all has no platform.
    pub fn read(text: &str, settings: &Settings, findings: &mut Findings) -> Config {
        let mut source = Source::read(text, Origin::Config, findings);
        // Reading adds the documents that it finds inside strings to the source.
        let documents = std::mem::take(&mut source.documents);
        let objects: Vec<&YamlNode> = objects(&documents).collect();
        let mut platform = None;
        if let Some(format) = format_among(&objects) {
            platform = (format.read)(&objects, &mut source, settings, findings);
        } else if let Some(first) = objects.first().copied().or(documents.first()) {
            findings.add(not_a_config(first));
        }
        source.documents = documents;
        Config { source, platform }
    }

    pub fn platform(&self) -> Option<&dyn Platform> {
        self.platform.as_deref()
    }

    /// The platform, if it is this one.
    pub fn get<P: Platform>(&self) -> Option<&P> {
        let platform: &dyn Any = self.platform()?;
        platform.downcast_ref()
    }

    pub fn get_mut<P: Platform>(&mut self) -> Option<&mut P> {
        let platform: &mut dyn Any = self.platform.as_deref_mut()?;
        platform.downcast_mut()
    }
}

fn not_a_config(document: &YamlNode) -> Finding {
    let message = match document.get("kind").text() {
        "Node" | "Pod" | "Namespace" => "This is a cluster dump or a manifest, not a pool config.",
        _ if determined::task_kind(document).is_some() => {
            "This is a task's config, not a pool config."
        }
        _ => "This is not a pool config.",
    };
    let help = "Load Determined's `master.yaml` or Helm values, the values of Zero to JupyterHub, or JupyterHub's profile ConfigMaps.";
    Code::WrongKind.at(document.span, message).help(help)
}
