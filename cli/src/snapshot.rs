//! `slotwise snapshot`, and the age of a snapshot or a pod in words.

use crate::args::Inputs;
use crate::inputs::Loaded;
use crate::{Outcome, diagnostics, print};
use jiff::Timestamp;
use slotwise_policy::Kind;

pub async fn run(inputs: &Inputs) -> Outcome {
    let Loaded {
        site,
        config,
        diagnostics,
        oldest,
        oldest_dump,
        ..
    } = inputs.load_kinds(&Kind::WATCHED, None).await?;
    diagnostics::warn(&diagnostics, &config);
    // A snapshot that is made from files is as old as the oldest of them.
    let saved_at = oldest
        .into_iter()
        .chain(oldest_dump)
        .min()
        .unwrap_or_else(Timestamp::now);
    let text: String = site.snapshot(&format!("{saved_at:.0}")).collect();
    print::bytes(text.as_bytes())?;
    Ok(true)
}

/// Writes the time that has passed, as in "3 days".
pub fn time_since(then: Timestamp) -> String {
    let minutes = Timestamp::now().duration_since(then).as_mins().max(0);
    let (count, unit) = match minutes {
        0..120 => (minutes, "minute"),
        120..2880 => (minutes / 60, "hour"),
        _ => (minutes / 1440, "day"),
    };
    print::count(count, unit)
}
