//! The ServiceAccount admission plugin: the ServiceAccount that a pod names must exist in its namespace.
//!
//! Follows Kubernetes 1.34, `plugin/pkg/admission/serviceaccount/admission.go`.

use super::Admission;
use crate::assumption::Impact;
use crate::submission::Template;
use slotwise_cluster::Kind;
use slotwise_cluster::stores::Lookup;
use slotwise_cluster::stores::admission::ServiceAccount;
use slotwise_document::words::quote;
use slotwise_document::{Code, words};
use slotwise_engine::scheduling::PodInfo;

pub fn validate(template: &Template, _: &PodInfo, admission: &mut Admission<'_>) {
    let (lister, namespace) = (admission.destination.lister, template.namespace());
    let written = ["serviceAccountName", "serviceAccount"].map(|key| template.spec().get(key));
    let Some(account) = written.into_iter().find(|account| !account.is_unset()) else {
        return;
    };
    let name = account.text();
    // A controller creates the ServiceAccount `default` in every namespace.
    if name == "default" {
        return;
    }
    match lister.get::<ServiceAccount>(namespace, name) {
        Lookup::Found(_) => {}
        Lookup::Unknown => {
            let condition = format!("ServiceAccount {} exists", quote(name));
            admission.assume_unloaded(
                Kind::ServiceAccount,
                &condition,
                Impact::MayNotStart,
                account.span,
            );
        }
        Lookup::Missing => {
            let accounts = lister.within::<ServiceAccount>(namespace);
            let names: Vec<&str> = accounts.map(|each| each.metadata.name.as_str()).collect();
            let message = format!(
                "ServiceAccount {} does not exist in namespace {}.",
                quote(name),
                quote(namespace)
            );
            let help = format!(
                "Create the ServiceAccount, or use an existing account. The namespace's ServiceAccounts: {}.",
                words::list(&names, "and")
            );
            let finding = Code::UnknownAccount.at(account.span, message).help(help);
            admission
                .findings
                .add(finding.suggest(words::nearest(name, &names)));
        }
    }
}
