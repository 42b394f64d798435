use std::fmt;

use crate::wire;

/// An event's place in its session's log, counted from 1.
pub type Seq = u32;

/// Crockford's base 32: safe in a file name, and hard to mistype.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident = $prefix:literal;)*) => {$(
        wire! {
            $(#[$doc])*
            #[derive(Eq, Hash, PartialOrd, Ord)]
            #[serde(transparent)]
            pub struct $name(String);
        }

        impl $name {
            pub fn random() -> Self {
                let digits = (0..14).map(|_| char::from(ALPHABET[fastrand::usize(..ALPHABET.len())]));
                Self(concat!($prefix, "_").chars().chain(digits).collect())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}

ids! {
    SessionId = "ses";
    /// Tiller's own name for a tool call. Providers reuse theirs; this one is unique.
    CallId = "call";
    /// Something in the inbox, such as an approval or a question.
    ItemId = "ask";
    MessageId = "msg";
    RuleId = "rule";
    MemoryId = "mem";
    TaskId = "task";
    TriggerId = "trig";
    GroupId = "grp";
}

wire! {
    /// A moment, in RFC 3339.
    #[derive(Copy, Eq, Hash, PartialOrd, Ord)]
    #[serde(transparent)]
    pub struct Time(#[specta(type = String)] pub jiff::Timestamp);
}

impl Time {
    pub fn now() -> Self {
        Self(jiff::Timestamp::now())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
