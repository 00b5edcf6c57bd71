//! How one kind of a Kubernetes API is kept current, for the page and `slotwise serve` alike. The
//! caller makes the requests, and says what came of them. Times are in milliseconds.
//!
//! A server need not send bookmarks, so a quiet watch looks like a dead one. But it does end a watch
//! after `timeoutSeconds`, and that end is the evidence that nothing was missed.

use crate::{Freshness, Gap, Kind, Pulse};

/// How long after its end a watch may stay open before it counts as dead.
pub const WATCH_GRACE: f64 = 4000.0;
/// A watch of this many seconds shows soon whether all is well, and soon frees its connection.
pub const BRIEF_WATCH: u32 = 1;
/// A watch that ends sooner than this shows nothing.
const SHORTEST_WATCH: f64 = 700.0;
/// The longest wait before another try, whatever `Retry-After` says.
const RARELY: f64 = 300_000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    List,
    Watch,
}

/// Why a list or a watch came to nothing.
#[derive(Clone, Debug, PartialEq)]
pub enum Setback {
    /// The version is gone.
    Expired,
    /// A watch has outstayed its time.
    Silent,
    Forbidden(Verb),
    Absent,
    /// `why` is a clause.
    Other {
        why: String,
        wait_seconds: u32,
    },
}

impl Setback {
    pub fn because(why: impl ToString) -> Setback {
        Setback::Other {
            why: why.to_string(),
            wait_seconds: 0,
        }
    }

    /// For the status of a response, or of a watch's `ERROR` event.
    pub fn of_status(code: u16, message: &str, verb: Verb, retry_after: u32) -> Setback {
        let other = |why: String, wait_seconds| Setback::Other { why, wait_seconds };
        match code {
            410 => Setback::Expired,
            // The server was restored from a backup, and has no code of its own for that.
            504 if message.contains("Too large resource version") => Setback::Expired,
            // `slotwise serve` refuses a foreign page too, and passes on the verb that it lacks itself.
            403 if message.contains("--allow-") => other(answered(code, message), 10),
            403 if message.contains("to `watch`") => Setback::Forbidden(Verb::Watch),
            403 => Setback::Forbidden(verb),
            404 => Setback::Absent,
            401 => other("the server wants a sign-in (401)".to_owned(), 5),
            429 => other(
                "the server asks for fewer requests (429)".to_owned(),
                retry_after,
            ),
            _ => other(answered(code, message), retry_after),
        }
    }

    /// As a clause.
    pub fn why(&self, kind: Kind) -> String {
        let plural = kind.plural();
        let needs =
            |verb| format!("it needs permission to `{verb}` `{plural}` in the whole cluster");
        match self {
            Setback::Expired => "listing the cluster again".to_owned(),
            Setback::Silent => "the watch has gone silent".to_owned(),
            Setback::Forbidden(Verb::List) => needs("list"),
            Setback::Forbidden(Verb::Watch) => needs("watch"),
            Setback::Absent => format!("the server has no `{plural}` (404)"),
            Setback::Other { why, .. } => why.clone(),
        }
    }
}

fn answered(code: u16, message: &str) -> String {
    const SHOWN: usize = 200;
    let message = message.trim_end().trim_end_matches('.');
    let start: String = message.chars().take(SHOWN).collect();
    let cut = if start.len() < message.len() {
        "…"
    } else {
        ""
    };
    format!("the server answered {code} {start}{cut}")
        .trim_end()
        .to_owned()
}

#[derive(Clone, Debug, PartialEq)]
pub struct Following {
    pub kind: Kind,
    pub pulse: Pulse,
    /// Where to resume. `None` calls for a list.
    version: Option<String>,
    /// Since the last watch that went well.
    failures: u32,
    setback: Option<Setback>,
}

impl Following {
    pub fn new(kind: Kind) -> Following {
        // A page lets the other kinds take turns on one connection.
        let patience = if kind.is_required() {
            22_000.0
        } else {
            120_000.0
        };
        Following {
            kind,
            pulse: Pulse::new(patience),
            version: None,
            failures: 0,
            setback: None,
        }
    }

    /// The version to watch from. `None` if the next request is a list.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    pub fn failures(&self) -> u32 {
        self.failures
    }

    /// The last one, unless all has been well since.
    pub fn setback(&self) -> Option<&Setback> {
        self.setback.as_ref()
    }

    pub fn is_live(&self, now: f64) -> bool {
        self.pulse.state(now).state == Freshness::Live
    }

    /// The `timeoutSeconds` of the next watch.
    pub fn watch_seconds(&self, now: f64) -> u32 {
        let full = if self.kind.is_required() { 15 } else { 55 };
        match self.is_live(now + f64::from(full) * 1000.0 + WATCH_GRACE) {
            true => full,
            false => BRIEF_WATCH,
        }
    }

    /// A list shows the moment at which it was asked for.
    pub fn listed(&mut self, version: String, asked_at: f64) {
        self.version = Some(version);
        self.confirm(asked_at);
    }

    /// An event or a bookmark has come. After a failure it may be the first of many that were missed.
    pub fn heard(&mut self, version: String, now: f64) {
        self.version = Some(version);
        if self.is_live(now) {
            self.confirm(now);
        }
    }

    /// The server has ended a watch that was from this version.
    pub fn ended(&mut self, from: &str, opened_at: f64, now: f64) -> Result<(), Setback> {
        if now - opened_at >= SHORTEST_WATCH {
            self.caught_up(now);
        } else if self.version() == Some(from) {
            return Err(Setback::because("the server closes the watch at once"));
        }
        Ok(())
    }

    /// A watch has given all that there is.
    pub fn caught_up(&mut self, now: f64) {
        self.failures = 0;
        self.confirm(now);
    }

    fn confirm(&mut self, at: f64) {
        self.setback = None;
        self.pulse.confirm(at);
    }

    /// Returns how long to wait. `chance` is from 0 to 1, so that many clients do not return at once.
    pub fn failed(&mut self, setback: Setback, chance: f64) -> f64 {
        if matches!(setback, Setback::Expired | Setback::Silent) {
            self.version = None;
        }
        let wait = self.wait_after(&setback, chance);
        self.failures += 1;
        // The pulse runs out by itself, unless the list that follows comes first.
        if setback != Setback::Silent {
            self.pulse.fail(setback.why(self.kind));
            self.setback = Some(setback);
        }
        wait
    }

    fn wait_after(&self, setback: &Setback, chance: f64) -> f64 {
        let doubled = |most: u32| f64::from(1 << self.failures.min(most));
        let backoff =
            250.0 * doubled(if self.kind.is_required() { 5 } else { 8 }) * (0.75 + chance / 2.0);
        let wait = match setback {
            Setback::Expired | Setback::Silent => backoff,
            Setback::Other { wait_seconds, .. } => backoff.max(f64::from(*wait_seconds) * 1000.0),
            Setback::Absent if self.kind.is_required() => backoff,
            Setback::Forbidden(_) if self.kind.is_required() => 5000.0 * doubled(3),
            // An API server that is starting refuses for a moment what it gave before.
            _ if self.pulse.current_at().is_some() => 5000.0 * doubled(6),
            _ => RARELY,
        };
        wait.min(RARELY)
    }

    /// Why the kind is not read, or is no longer current.
    pub fn gap(&self, now: f64) -> Option<Gap> {
        match (self.pulse.state(now).state, &self.setback) {
            (Freshness::Stale, _) => Some(Gap::Outdated),
            (Freshness::Failed, Some(Setback::Forbidden(_))) => Some(Gap::Forbidden),
            (Freshness::Failed, Some(Setback::Absent)) => Some(Gap::Absent),
            (Freshness::Failed, _) => Some(Gap::Failing),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed() -> Following {
        let mut pods = Following::new(Kind::Pod);
        pods.listed("1".to_owned(), 0.0);
        pods
    }

    #[test]
    fn silence_makes_it_stale_as_of_the_last_evidence() {
        let mut pods = listed();
        assert_eq!(pods.watch_seconds(0.0), 15);
        assert_eq!(pods.ended("1", 0.0, 15_000.0), Ok(()));
        pods.failed(Setback::Silent, 0.5);
        assert_eq!((pods.is_live(35_000.0), pods.version()), (true, None));
        let state = pods.pulse.state(38_000.0);
        assert_eq!(
            (state.state, state.as_of),
            (Freshness::Stale, Some(15_000.0))
        );
    }

    #[test]
    fn after_a_failure_only_the_end_of_a_watch_makes_it_live() {
        let mut pods = listed();
        assert_eq!(
            pods.failed(Setback::of_status(429, "", Verb::Watch, 3), 0.5),
            3000.0
        );
        assert_eq!(pods.watch_seconds(3000.0), BRIEF_WATCH);
        pods.heard("2".to_owned(), 3100.0);
        assert!(!pods.is_live(3100.0));
        assert!(pods.ended("2", 3000.0, 3200.0).is_err());
        assert_eq!(
            (pods.ended("2", 4000.0, 5000.0), pods.is_live(5000.0)),
            (Ok(()), true)
        );
    }

    #[test]
    fn a_refused_watch_backs_off_without_a_new_list() {
        let mut pods = listed();
        let waits = [(); 5].map(|()| pods.failed(Setback::Forbidden(Verb::Watch), 0.5));
        assert_eq!(waits, [5000.0, 10_000.0, 20_000.0, 40_000.0, 40_000.0]);
        assert_eq!(pods.version(), Some("1"));
        assert!(
            pods.pulse
                .state(1.0)
                .reason
                .is_some_and(|why| why.contains("`watch` `pods`"))
        );
    }
}
