//! Kubernetes quantities, held exactly as a count of billionths.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/apimachinery/pkg/api/resource/quantity.go`.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(i128);

const ONE: i128 = 1_000_000_000;
const MILLI: i128 = 1_000_000;
/// Kubernetes caps a quantity at this too.
const MAX: i128 = i64::MAX as i128 * ONE;

impl Quantity {
    pub fn parse(text: &str) -> Option<Quantity> {
        Quantity::parse_plain(text.as_bytes()).or_else(|| Quantity::parse_any(text))
    }

    /// The fast path for digits with a common unit. The general path needs 128-bit arithmetic, which is slow in
    /// WebAssembly.
    fn parse_plain(text: &[u8]) -> Option<Quantity> {
        let (digits, unit) = text.split_at(
            text.iter()
                .position(|byte| !byte.is_ascii_digit())
                .unwrap_or(text.len()),
        );
        if digits.is_empty() || digits.len() > 18 {
            return None;
        }
        let nanos: u64 = match unit {
            [] => 1_000_000_000,
            [b'm'] => 1_000_000,
            [b'K', b'i'] => 1_000_000_000 << 10,
            [b'M', b'i'] => 1_000_000_000 << 20,
            [b'G', b'i'] => 1_000_000_000 << 30,
            _ => return None,
        };
        let number = digits
            .iter()
            .fold(0, |number, digit| number * 10 + u64::from(digit - b'0'));
        Some(Quantity((i128::from(number) * i128::from(nanos)).min(MAX)))
    }

    fn parse_any(text: &str) -> Option<Quantity> {
        let text = text.trim_ascii();
        if text.is_empty() {
            return None;
        }
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (number, suffix) = Decimal::split(unsigned)?;
        let unit = Unit::named(suffix)?;
        let scaled = number.digits.saturating_mul(1 << unit.power_of_two);
        let exponent = number.power_of_ten + unit.power_of_ten + i64::from(ONE.ilog10());
        // Any higher power saturates too.
        let power = 10i128.saturating_pow(exponent.unsigned_abs().min(39) as u32);
        let nanos = if exponent >= 0 {
            scaled.saturating_mul(power)
        } else {
            ceil(scaled, power)
        };
        let sign = if text.starts_with('-') { -1 } else { 1 };
        Some(Quantity(sign * nanos.min(MAX)))
    }

    pub fn plus(self, other: Quantity) -> Quantity {
        Quantity((self.0 + other.0).clamp(-MAX, MAX))
    }

    /// Whole units, rounded up. The scheduler counts every resource but CPU in this way.
    pub fn units(self) -> i64 {
        ceil(self.0, ONE).clamp(0, i64::MAX.into()) as i64
    }

    /// Thousandths, rounded up, as the scheduler counts CPU.
    pub fn millis(self) -> i64 {
        ceil(self.0, MILLI).clamp(0, i64::MAX.into()) as i64
    }

    /// The API server rounds each quantity of a pod or node up to thousandths before storing it.
    pub fn as_stored(self) -> Quantity {
        Quantity(ceil(self.0, MILLI) * MILLI)
    }

    pub fn is_whole(self) -> bool {
        self.as_stored().0 % ONE == 0
    }

    pub fn is_negative(self) -> bool {
        self.0 < 0
    }
}

/// Prints whole units if that is exact, and thousandths otherwise.
impl std::fmt::Display for Quantity {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.is_whole() {
            write!(out, "{}", ceil(self.0, ONE))
        } else {
            write!(out, "{}m", ceil(self.0, MILLI))
        }
    }
}

/// `digits` times ten to a power.
#[derive(Default)]
struct Decimal {
    digits: i128,
    power_of_ten: i64,
}

impl Decimal {
    /// The number at the start of the text, rounded up to about twenty digits, and what follows it.
    fn split(text: &str) -> Option<(Decimal, &str)> {
        let mut number = Decimal::default();
        let mut in_fraction = false;
        let mut rounds_up = false;
        let mut length = 0;
        for byte in text.bytes() {
            match byte {
                b'.' if !in_fraction => in_fraction = true,
                b'0'..=b'9' if number.digits < 10 * i128::from(i64::MAX) => {
                    number.digits = number.digits * 10 + i128::from(byte - b'0');
                    number.power_of_ten -= i64::from(in_fraction);
                }
                b'0'..=b'9' => {
                    rounds_up |= byte != b'0';
                    number.power_of_ten += i64::from(!in_fraction);
                }
                _ => break,
            }
            length += 1;
        }
        number.digits += i128::from(rounds_up);
        Some((number, text.get(length..)?))
    }
}

/// What a suffix such as `Gi`, `m` or `e3` multiplies by.
#[derive(Default)]
struct Unit {
    power_of_two: usize,
    power_of_ten: i64,
}

impl Unit {
    fn named(suffix: &str) -> Option<Unit> {
        let rank =
            |letters: &[u8], letter| Some(1 + letters.iter().position(|known| known == letter)?);
        let mut unit = Unit::default();
        match suffix.as_bytes() {
            [] => {}
            [b'n'] => unit.power_of_ten = -9,
            [b'u'] => unit.power_of_ten = -6,
            [b'm'] => unit.power_of_ten = -3,
            [letter] => unit.power_of_ten = 3 * rank(b"kMGTPE", letter)? as i64,
            [letter, b'i'] => unit.power_of_two = 10 * rank(b"KMGTPE", letter)?,
            [b'e' | b'E', ..] => unit.power_of_ten = suffix.get(1..)?.parse::<i32>().ok()?.into(),
            _ => return None,
        }
        Some(unit)
    }
}

fn ceil(number: i128, divisor: i128) -> i128 {
    if let (Ok(number), Ok(divisor)) = (u64::try_from(number), u64::try_from(divisor)) {
        return number.div_ceil(divisor).into();
    }
    let quotient = number / divisor;
    quotient + (number - quotient * divisor).signum()
}

#[cfg(test)]
mod tests {
    use super::Quantity;

    #[test]
    fn is_exact() {
        for (text, millis) in [
            ("0.1", 100),
            ("1500m", 1500),
            ("1n", 1),
            (".5Ki", 512_000),
            ("5.Ki", 5_120_000),
            ("129e6", 129_000_000_000),
            ("1E3", 1_000_000),
            ("+1k", 1_000_000),
            ("1e-999", 1),
            ("1e999", i64::MAX),
        ] {
            assert_eq!(
                Quantity::parse(text).map(Quantity::millis),
                Some(millis),
                "{text}"
            );
        }
        assert_eq!(
            Quantity::parse("9007199254740993").map(Quantity::units),
            Some(9_007_199_254_740_993)
        );
        for text in ["", "4GB", "4K", "4 Gi", "1e3Mi", "1.2.3", "4mi"] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }
}
