//! `slotwise snapshot`, and the age of a snapshot or a pod in words.

use crate::args::Inputs;
use crate::{Outcome, diagnostics, print};
use jiff::Timestamp;
use slotwise_policy::Kind;

pub async fn run(inputs: &Inputs) -> Outcome {
    let loaded = inputs.load_kinds(&Kind::WATCHED, None).await?;
    diagnostics::warn(&loaded.diagnostics, &loaded.config);
    let saved_at = loaded.saved_at().unwrap_or_else(Timestamp::now);
    let text: String = loaded.site.snapshot(&format!("{saved_at:.0}")).collect();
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
