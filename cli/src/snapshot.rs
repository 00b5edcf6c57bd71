//! `slotwise snapshot`, and how old one is.

use crate::args::Inputs;
use crate::inputs::Loaded;
use crate::{Outcome, diagnostics, print};
use anyhow::ensure;
use jiff::Timestamp;

pub async fn run(inputs: &Inputs) -> Outcome {
    ensure!(
        inputs.has_cluster(),
        "a snapshot is of a cluster: pass --live, --context NAME, --master URL or --cluster FILE"
    );
    let Loaded {
        site,
        config,
        diagnostics,
        oldest,
        ..
    } = inputs.load().await?;
    diagnostics::warn(&diagnostics, &config);
    // Saving a snapshot again makes it no newer.
    let saved_at = oldest.unwrap_or_else(Timestamp::now);
    let text: String = site.snapshot(&format!("{saved_at:.0}")).collect();
    print::bytes(text.as_bytes())?;
    Ok(true)
}

/// "3 days old".
pub fn age(saved_at: Timestamp) -> String {
    format!("{} old", time_since(saved_at))
}

/// "3 days".
pub fn time_since(then: Timestamp) -> String {
    let minutes = Timestamp::now().duration_since(then).as_mins().max(0);
    let (count, unit) = match minutes {
        0..120 => (minutes, "minute"),
        120..2880 => (minutes / 60, "hour"),
        _ => (minutes / 1440, "day"),
    };
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}
