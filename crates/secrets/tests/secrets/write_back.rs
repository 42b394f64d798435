use std::{path::Path, sync::Arc};

use fastrand::Rng;
use tiller_secrets::{Masker, Secrets, UnknownMask, masks};

use crate::{masker, random};

/// A line of a `.env`, and the secret in it if it has one.
fn line(random: &mut Rng, number: usize) -> (String, Option<String>) {
    let letters = random.choice(["abcXYZ019", "a1!@%^&*()+=/:;,.-_", "é密ñ9z"]).unwrap();
    let letters: Vec<_> = letters.chars().collect();
    let body: String = (0..random.usize(6..40)).map(|_| *random.choice(&letters).unwrap()).collect();
    let secret = format!("s{number}q{body}z");
    let plain: String = secret.chars().filter(char::is_ascii_alphanumeric).chain("7k4m2".chars()).collect();
    match random.usize(..9) {
        0 => (format!("N{number}_SECRET={secret}"), Some(secret)),
        1 => (format!("export N{number}_PASSWORD=\"{secret}\" # note"), Some(secret)),
        2 => (format!("n{number}_api_key = '{secret}'"), Some(secret)),
        3 => (format!("N{number}_URL=postgres://app:{plain}@db/app"), Some(plain)),
        4 => (format!("# was ghp_{plain:7<36}"), Some(plain)),
        5 => (String::new(), None),
        6 => (format!("# A comment, [redacted:{number:012}]"), None),
        _ => (format!("N{number}_PORT={}", random.u16(..)), None),
    }
}

#[test]
fn any_rearrangement_of_masked_lines_is_saved_as_that_of_the_real_ones() {
    for seed in 0..300 {
        let (mut random, masker, path) = (Rng::with_seed(seed), masker(), Path::new(".env"));
        let (lines, secrets): (Vec<_>, Vec<_>) =
            (0..random.usize(1..12)).map(|number| line(&mut random, number)).unzip();
        let ending = random.choice(["\n", "\r\n"]).unwrap();
        let text = lines.join(ending);
        masker.learn_file(path, &text);
        let file = masker.mask_file(path, &text);

        let masked: Vec<_> = file.text.split(ending).collect();
        assert_eq!(masked.len(), lines.len(), "seed {seed}");
        for ((line, masked), secret) in lines.iter().zip(&masked).zip(&secrets) {
            match secret {
                Some(secret) => assert!(!masked.contains(secret) && !masker.mask(line).contains(secret), "{line}"),
                None => assert_eq!(line, masked, "seed {seed}"),
            }
        }
        assert_eq!(masker.mask(&file.text), file.text, "seed {seed}");

        let order: Vec<_> = (0..random.usize(..16)).map(|_| random.usize(..=lines.len())).collect();
        let arranged = |lines: &[&str]| -> String {
            order.iter().flat_map(|index| [lines.get(*index).unwrap_or(&"ADDED=1"), ending]).collect()
        };
        let real: Vec<_> = lines.iter().map(String::as_str).collect();
        assert_eq!(masker.restore(&file, &arranged(&masked)), Ok(arranged(&real)), "seed {seed}");
    }
}

#[test]
fn any_text_at_all_comes_back_byte_for_byte() {
    let (token, line) = (format!("ghp_{}", random(36)), random(64));
    let pieces = [
        "A_SECRET",
        "password",
        "=",
        ":",
        " ",
        "\t",
        "\n",
        "\r",
        "\"",
        "'",
        "\\",
        "#",
        "://",
        "@",
        "/",
        "?",
        "%",
        "é",
        "🙂",
        "\u{feff}",
        "{",
        "[redacted:",
        "]",
        "-----",
        "-----BEGIN ",
        "-----END ",
        "PRIVATE KEY",
        "$",
        "x7",
        &token,
        &line,
    ];
    for seed in 0..3000 {
        let (mut random, masker) = (Rng::with_seed(seed), masker());
        let text: String = (0..random.usize(..40)).map(|_| random.choice(pieces).unwrap()).collect();
        let path = Path::new(random.choice([".env", "a.rs", ".netrc", ".pgpass"]).unwrap());
        masker.learn_file(path, &text);
        let file = masker.mask_file(path, &text);
        assert_eq!(file.text.matches('\n').count(), text.matches('\n').count(), "seed {seed}");
        assert_eq!(masker.restore(&file, &file.text), Ok(text), "seed {seed}");
    }
}

#[test]
fn a_secret_moves_only_into_a_secret_file() {
    let (masker, text) = (masker(), format!("A_SECRET={}\n", random(20)));
    masker.learn_file(".env".as_ref(), &text);
    let masked = masker.mask(&text);
    let restore = |file: &str, new: &str| masker.restore(&masker.mask_file(file.as_ref(), ""), new);
    assert_eq!(restore(".env.local", &masked), Ok(text.clone()));
    let mask = &masked[masks(&masked).next().unwrap()];
    assert_eq!(restore(".env.example", &masked), Err(UnknownMask(mask.into())));
    let invented = format!("[redacted:{}]", "0".repeat(12));
    assert_eq!(restore(".env", &invented), Err(UnknownMask(invented)));
    assert!(restore(".env", "A_SECRET=[redacted]").is_err());
    assert!(restore("log.rs", "const HIDDEN: &str = \"[redacted]\";").is_ok());
}

#[test]
fn a_mask_is_the_same_within_one_home_and_differs_in_another() {
    let [home, other] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let mask = |home: &Path| Masker::new(Arc::new(Secrets::new(home))).mask("DB_PASSWORD=hunter42").into_owned();
    assert_eq!(mask(home.path()), mask(home.path()));
    assert_ne!(mask(home.path()), mask(other.path()));
}
