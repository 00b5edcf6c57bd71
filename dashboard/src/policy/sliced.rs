//! The answers that views show, and which of their lists grow with the cluster.

use serde::de::DeserializeOwned;
use slotwise_api::{Diff, Drift, NodeDetail, Plan, PoolDetail, Pools, Report, Summary, WhyAnswer};
use std::sync::Arc;

pub trait Sliced: DeserializeOwned + 'static {
    /// The JSON names of the lists that may come in slices. "" is the answer itself.
    const LISTS: &[&str];
    /// The answer in a form that is cheap to clone.
    type Shared: Clone + Send + Sync;

    fn add_slice(&mut self, list: &str, json: &str) -> serde_json::Result<()>;
    fn share(self) -> Self::Shared;
}

macro_rules! sliced {
    ($($answer:ty { $($list:ident),+ })*) => {$(
        impl Sliced for $answer {
            const LISTS: &[&str] = &[$(stringify!($list)),+];
            type Shared = Arc<Self>;

            fn add_slice(&mut self, list: &str, json: &str) -> serde_json::Result<()> {
                match list {
                    $(stringify!($list) => append(&mut self.$list, json),)+
                    _ => Err(serde::de::Error::unknown_field(list, Self::LISTS)),
                }
            }

            fn share(self) -> Arc<Self> {
                Arc::new(self)
            }
        }
    )*};
}

sliced! {
    Pools { pools }
    PoolDetail { nodes, groups, holders, pending }
    NodeDetail { pods }
    Report { refusals }
    WhyAnswer { workloads }
    Drift { pods }
    Diff { pools }
    Plan { pools, displaced, unblocked, harm, waves, undrainable }
    Summary { teams }
}

fn append<T: DeserializeOwned>(list: &mut Vec<T>, json: &str) -> serde_json::Result<()> {
    list.append(&mut serde_json::from_str(json)?);
    Ok(())
}

impl<T: DeserializeOwned + Send + Sync + 'static> Sliced for Vec<T> {
    const LISTS: &[&str] = &[""];
    type Shared = Arc<Self>;

    fn add_slice(&mut self, _: &str, json: &str) -> serde_json::Result<()> {
        append(self, json)
    }

    fn share(self) -> Arc<Self> {
        Arc::new(self)
    }
}

impl<T: Sliced> Sliced for Option<T> {
    const LISTS: &[&str] = T::LISTS;
    type Shared = Option<T::Shared>;

    fn add_slice(&mut self, list: &str, json: &str) -> serde_json::Result<()> {
        match self {
            Some(answer) => answer.add_slice(list, json),
            None => Ok(()),
        }
    }

    fn share(self) -> Self::Shared {
        self.map(T::share)
    }
}
