//! Where a command's answers come from: a site that it has loaded, or a server.

use crate::args::Inputs;
use crate::remote::Remote;
use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use slotwise_policy::{Ask, Pools, Site, ask};

pub enum Policy {
    Local(Box<Site>),
    Server(Box<Remote>),
}

impl Policy {
    /// The server of `--server`, or else the site. With a server, the flags have loaded nothing into the site.
    pub fn of(site: Site, inputs: &Inputs) -> Result<Policy> {
        Ok(match &inputs.server {
            Some(url) => Policy::Server(Box::new(Remote::new(url, inputs)?)),
            None => Policy::Local(Box::new(site)),
        })
    }

    pub fn ask<Q: Ask<Answer: DeserializeOwned>>(&mut self, question: Q) -> Result<Q::Answer> {
        match self {
            Policy::Local(site) => Q::answer_in(site.answer(question.into(), &[]))
                .context("the policy answered another question"),
            Policy::Server(remote) => remote.ask(&question.into()),
        }
    }

    pub fn pools(&mut self) -> Result<Pools> {
        self.ask(ask::Pools {})
    }

    /// The managers that run on Kubernetes. Empty for a server, because no context belongs to its managers.
    pub fn managers(&self) -> &[String] {
        match self {
            Policy::Local(site) => site.managers(),
            Policy::Server(_) => &[],
        }
    }
}
