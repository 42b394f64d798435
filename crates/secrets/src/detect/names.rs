//! What the name of a setting says about its value.

/// A word that ends in one of these names a secret, as in `PGPASSWORD`.
const SECRET_ENDINGS: &[&str] = &["apikey", "mnemonic", "passphrase", "passwd", "password", "secret", "token"];
/// These words name a secret only as a whole word after another, since `PWD` is a folder and `BYPASS` a switch.
const SHORT_SECRETS: &[&str] = &["pass", "pin", "pw", "pwd"];
const SECRET_KEYS: &[&str] = &["access", "account", "api", "encryption", "master", "private", "secret", "signing"];
const PUBLIC_KEYS: &[&str] = &["cache", "foreign", "object", "partition", "primary", "public", "publishable", "sort"];
const HINTS: &[&str] =
    &["auth", "authorization", "cookie", "credential", "credentials", "key", "keys", "pepper", "salt", "secrets"];
/// As the last word, these say that the value is about a secret at most, as in `TOKEN_TTL`.
const DESCRIPTIONS: &str = "alg algorithm arn audience bucket commit digest dir domain email enabled expiration \
    expires expiry field file header host id image issuer length lifetime method mode model name path policy port \
    prefix provider region scope scopes sha size strategy timeout ttl type user username version";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    /// Any value is a secret: `DB_PASSWORD`, `apiKey`.
    Secret,
    /// A value is a secret unless it is a plain word or number: `STRIPE_KEY`, `SECRET_KEY_BASE`.
    LikelySecret,
    /// The value is no secret, even if it looks random: `CLIENT_ID`, `GIT_SHA`.
    Public,
    Unknown,
}

pub fn meaning(name: &str) -> Meaning {
    let words = words(name);
    let words: Vec<_> = words.split_whitespace().collect();
    let is_secret = |word: &str| SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending));
    match words[..] {
        [.., last] if is_secret(last) => Meaning::Secret,
        [.., _, last] if SHORT_SECRETS.contains(&last) => Meaning::Secret,
        [.., kind, "key"] if SECRET_KEYS.contains(&kind) => Meaning::Secret,
        [.., kind, "key"] if PUBLIC_KEYS.contains(&kind) => Meaning::Public,
        [.., last] if DESCRIPTIONS.split(' ').any(|word| word == last) => Meaning::Public,
        _ if words.iter().any(|word| is_secret(word) || HINTS.contains(word)) => Meaning::LikelySecret,
        _ => Meaning::Unknown,
    }
}

/// A name's words in lower case, with spaces between them, whether it is in snake, kebab or camel case.
fn words(name: &str) -> String {
    let mut words = String::new();
    let mut follows_lower_case = false;
    for letter in name.chars() {
        if follows_lower_case && letter.is_ascii_uppercase() {
            words.push(' ');
        }
        words.push(if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
        follows_lower_case = letter.is_ascii_lowercase();
    }
    words
}
