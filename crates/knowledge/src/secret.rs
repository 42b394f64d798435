//! Tells text that looks like a credential, which memory must not keep.

use std::sync::LazyLock;

use regex::Regex;

const SHAPES: &str = r#"(?x-u)
      -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY
    | \b(?: sk-(?:[a-z]+-)*[A-Za-z0-9_-]*[0-9][A-Za-z0-9_-]{12,} | sk-[A-Za-z0-9_-]{24,} | [sr]k_(?:live|test)_[A-Za-z0-9]{12,}
          | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | glpat-[\w-]{16,} | xox[abprs]-[\w-]{10,}
          | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{30,} | hf_[A-Za-z0-9]{24,} | npm_[A-Za-z0-9]{24,}
          | eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,} )
    | ://[\w.-]*:[\w!%*+.=~-]{3,}@
    | (?i: bearer )\ [\w.~+/-]{20,}
    | (?i: password | passwd | secret | token | api[\ _-]?key | access[\ _-]?key ) ["']? (?: \s*[:=]\s* | \ is\ ) ["']?
      (?: [A-Za-z][\w!@\#%*+/-]{4,}[0-9] | [\w!@\#%*+/-]*[0-9][A-Za-z][\w!@\#%*+/-]{4,} )
"#;

static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(SHAPES).expect("a valid pattern"));

pub fn looks_secret(text: &str) -> bool {
    PATTERN.is_match(text)
}

#[cfg(test)]
mod tests {
    use super::looks_secret;

    #[test]
    fn credentials_are_told_from_talk_about_them() {
        let secret =
            ["password: hunter22", "postgres://app:s3cret@db/x", "The API key is a1b2c3d4e5", "AKIAABCDEFGHIJKLMNOP"];
        assert!(secret.into_iter().all(looks_secret));
        let plain =
            ["The token is refreshed hourly", "password: ask Ops", "API_KEY=$OPENAI_KEY", "task-list-for-the-release"];
        assert!(!plain.into_iter().any(looks_secret));
    }
}
