//! A dump that the policy is reading.

use super::Policy;
use js_sys::Uint8Array;
use slotwise_api::{DumpId, ask};
use std::sync::atomic::{AtomicU32, Ordering};

static NEXT_ID: AtomicU32 = AtomicU32::new(0);

/// Dropping a dump discards what was read, unless the dump has been loaded.
pub struct Dump {
    policy: Policy,
    pub id: DumpId,
}

impl Dump {
    /// `size` is 0 if it is not known.
    pub fn open(policy: Policy, size: u64) -> Dump {
        let dump = Dump::reserve(policy);
        policy.tell(ask::OpenDump {
            dump: dump.id,
            size,
        });
        dump
    }

    /// A number under which the policy can stage a dump.
    pub fn reserve(policy: Policy) -> Dump {
        let id = DumpId(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        Dump { policy, id }
    }

    /// Resolves to false once the dump is known to be unreadable.
    pub fn read(&self, chunk: Uint8Array) -> impl Future<Output = bool> + use<> {
        self.policy
            .ask_with(ask::ReadDump { dump: self.id }, Some(chunk))
    }
}

impl Drop for Dump {
    fn drop(&mut self) {
        self.policy.tell(ask::CloseDump { dump: self.id });
    }
}
