//! A pool config: its text, and the platforms that it configures.

use super::{FORMATS, Format, Platform, determined};
use slotwise_api::Settings;
use slotwise_document::{Code, Finding, Findings, Origin, Source, YamlNode, objects};

#[derive(Default)]
pub struct Config {
    pub source: Source,
    /// In the order of `FORMATS`.
    pub platforms: Vec<Box<dyn Platform>>,
}

/// The format of a document, if it is a pool config.
pub fn format_of(document: &YamlNode) -> Option<&'static Format> {
    let objects = objects(std::slice::from_ref(document));
    FORMATS.get(objects.filter_map(format_position).min()?)
}

fn format_position(object: &YamlNode) -> Option<usize> {
    FORMATS
        .iter()
        .position(|format| (format.recognises)(object))
}

impl Config {
    /// Reads each platform that the text has a document for. If one cannot be read, none is loaded.
    pub fn read(text: &str, settings: &Settings, findings: &mut Findings) -> Config {
        let mut source = Source::read(text, Origin::Config, findings);
        // Reading adds the documents that it finds inside strings to the source.
        let documents = std::mem::take(&mut source.documents);
        let objects: Vec<&YamlNode> = objects(&documents).collect();
        let formats: Vec<Option<usize>> = objects.iter().map(|it| format_position(it)).collect();
        let mut platforms = Vec::new();
        for (position, format) in FORMATS.iter().enumerate() {
            if !formats.contains(&Some(position)) {
                continue;
            }
            // An object that no format recognises may still add to this one, as Helm values do.
            let mut own = Vec::new();
            for (object, format) in objects.iter().zip(&formats) {
                if format.is_none_or(|format| format == position) {
                    own.push(*object);
                }
            }
            platforms.push((format.read)(&own, &mut source, settings, findings));
        }
        if platforms.is_empty()
            && let Some(first) = objects.first().copied().or(documents.first())
        {
            findings.add(not_a_config(first));
        }
        source.documents = documents;
        let platforms: Option<Vec<_>> = platforms.into_iter().collect();
        Config {
            source,
            platforms: platforms.unwrap_or_default(),
        }
    }

    pub fn is_loaded(&self) -> bool {
        !self.platforms.is_empty()
    }

    /// The config with only what scheduling reads, as one YAML document for each platform.
    pub fn shareable(&self) -> String {
        let documents: Vec<String> = self.platforms.iter().map(|it| it.shareable()).collect();
        documents.join("---\n")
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
