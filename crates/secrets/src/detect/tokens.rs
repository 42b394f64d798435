//! Tokens whose issuers give them a well-known prefix.

use super::{Span, prefix_length, runs, values::is_random};

const SHORTEST: usize = 20;

/// The characters that may follow a token's prefix.
#[derive(Clone, Copy)]
enum Tail {
    Alphanumeric,
    UpperCase,
    /// Letters and digits, with `-` and `_` too.
    UrlSafe,
    /// Several such parts, with dots between them.
    Dotted,
}

/// Prefixes, what follows them, and how much of it at least.
const SHAPES: &[(&[&str], Tail, usize)] = &[
    // Anthropic, OpenAI, OpenRouter and many like them.
    (&["sk-"], Tail::UrlSafe, 24),
    // Groq, xAI, Hugging Face, Perplexity and Replicate.
    (&["gsk_", "xai-", "hf_", "pplx-", "r8_"], Tail::Alphanumeric, 30),
    // Stripe.
    (&["sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"], Tail::Alphanumeric, 16),
    // GitHub, GitLab and Docker Hub.
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], Tail::Alphanumeric, 30),
    (&["github_pat_", "glpat-", "gldt-", "glrt-", "dckr_pat_"], Tail::UrlSafe, 20),
    // Slack.
    (&["xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "xapp-"], Tail::UrlSafe, 20),
    // Amazon.
    (&["AKIA", "ASIA"], Tail::UpperCase, 16),
    // Google.
    (&["AIza", "GOCSPX-"], Tail::UrlSafe, 28),
    (&["ya29."], Tail::Dotted, 30),
    // npm, PyPI and RubyGems.
    (&["npm_", "rubygems_"], Tail::Alphanumeric, 36),
    (&["pypi-AgE"], Tail::UrlSafe, 40),
    // DigitalOcean, Linear, Notion, Shopify and Supabase.
    (&["dop_v1_", "lin_api_", "ntn_", "shpat_", "shpss_", "sbp_"], Tail::Alphanumeric, 32),
    // age.
    (&["AGE-SECRET-KEY-"], Tail::UpperCase, 50),
    // SendGrid, Vault, and any JSON Web Token.
    (&["SG.", "hvs.", "eyJ"], Tail::Dotted, 50),
];

pub fn find(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    for run in runs(text, |byte| Tail::Dotted.allows(byte)).filter(|run| run.len() >= SHORTEST) {
        let mut start = run.start;
        while start + SHORTEST <= run.end {
            match starts_word(&text.as_bytes()[..start]).then(|| candidate(&text[start..run.end])).flatten() {
                Some((length, is_token)) => {
                    spans.extend(is_token.then_some(start..start + length));
                    start += length;
                }
                None => start += 1,
            }
        }
    }
    spans
}

/// A word also starts after an escape, such as `\n` in JSON or `%3D` in a URL.
fn starts_word(before: &[u8]) -> bool {
    match before {
        [] | [.., b'\\', _] | [.., b'%', _, _] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

/// If a text starts with a known prefix: the length with its tail, and whether that is a token.
fn candidate(text: &str) -> Option<(usize, bool)> {
    let (prefix, kind, shortest) = SHAPES.iter().find_map(|(prefixes, kind, shortest)| {
        Some((prefixes.iter().find(|prefix| text.starts_with(**prefix))?, kind, shortest))
    })?;
    let rest = &text[prefix.len()..];
    let tail = &rest[..prefix_length(rest, |byte| kind.allows(byte))];
    let tail = tail.trim_end_matches('.');
    let is_plausible = match kind {
        Tail::Alphanumeric => true,
        Tail::UpperCase => !rest[tail.len()..].starts_with(|next: char| next.is_ascii_alphanumeric()),
        Tail::UrlSafe => !is_name(tail),
        Tail::Dotted if *prefix == "eyJ" => tail.contains(".eyJ"),
        Tail::Dotted => is_random(tail),
    };
    let is_example = ["xxxxxx", "XXXXXX", "EXAMPLE"].iter().any(|mark| tail.contains(mark));
    Some((prefix.len() + tail.len(), tail.len() >= *shortest && is_plausible && !is_example))
}

/// Whether it reads as words with separators, such as the CSS class `sk-chasing-dots-animation`.
fn is_name(tail: &str) -> bool {
    let separators = tail.matches(['-', '_']).count();
    let digits = tail.bytes().filter(u8::is_ascii_digit).count();
    separators * 16 > tail.len() && digits < 4 && !is_random(tail)
}

impl Tail {
    fn allows(self, byte: u8) -> bool {
        match self {
            Self::Alphanumeric => byte.is_ascii_alphanumeric(),
            Self::UpperCase => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            Self::UrlSafe => byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_',
            Self::Dotted => Self::UrlSafe.allows(byte) || byte == b'.',
        }
    }
}
