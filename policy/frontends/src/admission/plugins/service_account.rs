//! The service account that a pod names must be in its namespace.

use super::Admission;
use crate::assumption::Impact;
use crate::submission::Template;
use slotwise_cluster::records::Lookup;
use slotwise_cluster::records::rules::ServiceAccount;
use slotwise_document::words::quote;
use slotwise_document::{Code, words};
use slotwise_engine::scheduling::PodInfo;

pub fn check(template: &Template, _: &PodInfo, admission: &mut Admission<'_>) {
    let (lister, namespace) = (admission.destination.lister, template.namespace());
    let written = ["serviceAccountName", "serviceAccount"].map(|key| template.spec().get(key));
    let Some(account) = written.into_iter().find(|account| !account.is_unset()) else {
        return;
    };
    let name = account.text();
    match lister.get::<ServiceAccount>(namespace, name) {
        // A controller makes this one in every namespace.
        _ if name == "default" => {}
        Lookup::Found(_) => {}
        Lookup::Unknown => {
            let condition = format!("the service account {} exists", quote(name));
            admission.assume_unloaded(&condition, Impact::MayNotStart, account.span);
        }
        Lookup::Missing => {
            let accounts = lister.within::<ServiceAccount>(namespace);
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
