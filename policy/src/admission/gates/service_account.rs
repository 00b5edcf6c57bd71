//! The service account that a pod names must be in its namespace.

use super::Admission;
use crate::assumption::Bearing;
use crate::cluster::records::Lookup;
use crate::cluster::records::rules::ServiceAccount;
use crate::document::Code;
use crate::document::words::{self, quote};
use crate::scheduling::Candidate;
use crate::submission::Template;

pub fn check(template: &Template, _: &Candidate, admission: &mut Admission<'_>) {
    let (catalog, namespace) = (admission.to.catalog, template.namespace());
    let written = ["serviceAccountName", "serviceAccount"].map(|key| template.spec().get(key));
    let Some(account) = written.into_iter().find(|account| !account.is_unset()) else {
        return;
    };
    let name = account.text();
    match catalog.get::<ServiceAccount>(namespace, name) {
        // A controller makes this one in every namespace.
        _ if name == "default" => {}
        Lookup::Found(_) => {}
        Lookup::Unknown => {
            let condition = format!("the service account {} exists", quote(name));
            admission.assume_unloaded(&condition, Bearing::Stops, account.span);
        }
        Lookup::Missing => {
            let accounts = catalog.within::<ServiceAccount>(namespace);
            let names: Vec<&str> = accounts.map(|each| each.metadata.name.as_str()).collect();
            let message = format!(
                "The namespace {} has no service account {}.",
                quote(namespace),
                quote(name)
            );
            let help = format!(
                "Create it there, or use another. The namespace has {}.",
                words::list(&names, "and")
            );
            let finding = Code::UnknownAccount.at(account.span, message).help(help);
            admission
                .findings
                .add(finding.suggest(words::nearest(name, &names)));
        }
    }
}
