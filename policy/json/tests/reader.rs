//! The reader takes and refuses what serde_json does, and fills structs as Go would.

mod agreement;

use agreement::{check, skip};
use fastrand::Rng;
use slotwise_json::{Error, Raw, Syntax, bytes_equal, json_structs, read};

const SCALARS: [&str; 10] = [
    "null",
    "true",
    "false",
    "0",
    "-0",
    "12",
    "-1.50",
    "2E+3",
    "1e999",
    "18446744073709551616",
];
const TEXTS: [&str; 9] = [
    "a",
    "0123456789abc",
    "é",
    "😀",
    r#"\""#,
    r"\\",
    r"\n",
    r"\u00e9",
    r"\ud83d\ude00",
];
const SPACES: [&str; 6] = ["", "", " ", "\t", "\r\n", "\n                    "];
const DAMAGE: &[u8] = b"{}[],:\"\\ \n\t\x0c\0\x1f\x7f\x80\xff-+.01eEudnt/";

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn string(random: &mut Rng) -> String {
    let inside: String = (0..random.usize(..6))
        .map(|_| pick(random, &TEXTS))
        .collect();
    format!("\"{inside}\"")
}

fn array(random: &mut Rng, depth: usize) -> String {
    let items: Vec<String> = (0..random.usize(..4))
        .map(|_| value(random, depth))
        .collect();
    format!("[{}{}]", pick(random, &SPACES), items.join(","))
}

fn object(random: &mut Rng, depth: usize) -> String {
    let mut fields = Vec::new();
    for _ in 0..random.usize(..4) {
        let (key, space) = (string(random), pick(random, &SPACES));
        fields.push(format!("{key}{space}:{}", value(random, depth)));
    }
    format!("{{{}{}}}", pick(random, &SPACES), fields.join(","))
}

fn value(random: &mut Rng, depth: usize) -> String {
    let json = match random.usize(..4) {
        0 if depth > 0 => array(random, depth - 1),
        1 if depth > 0 => object(random, depth - 1),
        2 => pick(random, &SCALARS).to_owned(),
        _ => string(random),
    };
    format!("{}{json}{}", pick(random, &SPACES), pick(random, &SPACES))
}

#[test]
fn damaged_json_is_judged_as_serde_json_judges_it() {
    let random = &mut Rng::with_seed(1);
    for _ in 0..10_000 {
        let mut bytes = value(random, 3).into_bytes();
        check(&bytes);
        while !bytes.is_empty() && random.usize(..4) > 0 {
            let at = random.usize(..bytes.len());
            match random.usize(..4) {
                0 => bytes[at] = pick(random, DAMAGE),
                1 => bytes.insert(at, pick(random, DAMAGE)),
                2 => bytes.truncate(at),
                _ => _ = bytes.remove(at),
            }
            check(&bytes);
        }
    }
}

#[test]
fn every_byte_is_judged_at_every_place_in_a_block() {
    for sample in [format!("\"{:34}\"", ""), format!("[\n{:34}]", "")] {
        for at in 0..sample.len() {
            for byte in 0..=u8::MAX {
                let mut bytes = sample.clone().into_bytes();
                bytes[at] = byte;
                check(&bytes);
            }
        }
    }
}

#[test]
fn every_beginning_of_an_object_is_cut_off() {
    let random = &mut Rng::with_seed(2);
    for _ in 0..200 {
        let bytes = object(random, 3).into_bytes();
        for length in 0..bytes.len() {
            assert_eq!(skip(&bytes[..length]), Err(Error::CutOff));
            check(&bytes[..length]);
        }
    }
}

#[test]
fn any_depth_is_skipped() {
    let (opening, closing) = ("[{\"a\":".repeat(500_000), "}]".repeat(500_000));
    assert_eq!(skip(format!("{opening}1{closing}").as_bytes()), Ok(()));
    assert_eq!(skip(opening.as_bytes()), Err(Error::CutOff));
}

json_structs! {
    struct Sample<'a> {
        "name" name: String,
        "sizes" sizes: Vec<i64>,
        "ready" ready: Option<bool>,
        "later" later: Raw<'a>,
    }
}

#[test]
fn named_fields_are_read_and_null_is_absent() {
    let json = br#"{"other": {"name": 1}, "n\u0061me": "a", "sizes": [1, null], "ready": null, "later": [ 1 ]}"#;
    let sample: Sample<'_> = read(json).unwrap();
    assert_eq!(sample.name, "a");
    assert_eq!(sample.sizes, [1, 0]);
    assert_eq!(sample.ready, None);
    assert_eq!(sample.later.0, "[ 1 ]");
}

#[test]
fn a_wrong_type_is_told_from_broken_json() {
    for (json, error) in [
        (r#"{"name": 1}"#, Error::WrongType),
        (r#"{"sizes": [1.5]}"#, Error::WrongType),
        (r#"{"ready": "true"}"#, Error::WrongType),
        (r#"{"name": a}"#, Syntax::Value.into()),
        (r#"{"name": "a",}"#, Syntax::Key.into()),
        (r#"{"name": "a"} {}"#, Syntax::TrailingText.into()),
        (r#"{"name": "a"#, Error::CutOff),
    ] {
        assert_eq!(
            read::<Sample<'_>>(json.as_bytes()).err(),
            Some(error),
            "{json}"
        );
    }
}

#[test]
fn same_sees_a_difference_anywhere() {
    for length in 0..20 {
        let text = vec![b'a'; length];
        assert!(bytes_equal(&text, &text));
        assert!(!bytes_equal(&text, &vec![b'a'; length + 1]));
        for at in 0..length {
            let mut other = text.clone();
            other[at] = b'b';
            assert!(!bytes_equal(&text, &other));
        }
    }
}
